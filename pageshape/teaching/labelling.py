"""Adding, changing and taking back the user's labels."""

from __future__ import annotations

import logging
import os
import re
import shlex
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from rapidfuzz.distance import OSA

from pageshape.classifier import serialization
from pageshape.classifier.vectors import to_example
from pageshape.core import urls
from pageshape.core.items import PageItem
from pageshape.core.times import to_iso
from pageshape.errors import PageshapeError, UsageError
from pageshape.features.page import PageFeatures
from pageshape.readers.files import load
from pageshape.readers.reading import ReadPage
from pageshape.records import Summary
from pageshape.search import queries
from pageshape.store import labels, models, pages
from pageshape.store.connection import Store
from pageshape.store.labels import LabelCopy
from pageshape.teaching import base_model, drafts, label_pages
from pageshape.teaching.drafts import Draft
from pageshape.teaching.label_pages import Label, LabelItem
from pageshape.teaching.model_store import ModelStore
from pageshape.teaching.reclassification import Moves, Reclassifier

log = logging.getLogger("pageshape")
Page = TypeVar("Page", bound=ReadPage)
REACHES = ("similar", "template", "page")


def category_name(text: str) -> str:
    name = models.plain_name(text)
    if not 0 < len(name) <= 60 or not name.isprintable():
        raise UsageError(f"a category needs a printable name of 1 to 60 characters, not {text!r}")
    return name


def label_name(text: str) -> str:
    """Return the stored form of a category's name, which may be new."""
    if re.search(r"://|\.html?$", text, re.IGNORECASE):
        raise UsageError(f"{text} is a page, and not the name of a category. The name comes first")
    if not any(unicodedata.category(char)[0] in "LNS" for char in text):
        raise UsageError(f"a category's name needs a letter or a digit, and {text!r} has none")
    return category_name(text)


def labelled_items(
    items: Iterable[Page], category: str | None = None, progress: Callable[[Summary], None] | None = None
) -> tuple[list[Page], Summary]:
    """Return the real pages among these, each labelled `category` or else with its own label."""
    found, summary = [], Summary()
    for item in items:
        if item.example is None:
            item.report_skipped(summary)
        else:
            try:
                name = category or label_name(item.label)
            except UsageError as error:
                log.warning("skipped %s: %s", item.name, error if item.label else "no label")
                summary.skipped["unlabelled"] = summary.skipped.get("unlabelled", 0) + 1
            else:
                found.append(replace(item, label=name))
                summary.pages += 1
                summary.categories[name] = summary.categories.get(name, 0) + 1
        if progress:
            progress(summary)
    if not found:
        raise PageshapeError("no page with a label could be read")
    return found, summary


def labelled_urls(store: Store, items: Iterable[PageItem]) -> list[str]:
    """Return the URLs of the labels that these unread items name. Nothing is fetched, and a file may be gone."""
    found = []
    for item in items:
        if not labels.of(store, item.url):
            item = load(item)  # a file may name its own URL
        stored = pages.final(store, item.url)
        spellings = (
            item.url,
            urls.normalize(item.url),
            stored and stored.url,
            Path(os.path.abspath(item.url)).as_uri(),
        )
        if label := next(filter(None, (labels.of(store, url) for url in spellings if url)), None):
            found.append(label.url)
        else:
            log.warning("skipped %s: it has no label", item.name)
    return list(dict.fromkeys(found))


def teach(
    model_store: ModelStore,
    items: Sequence[LabelItem],
    forgotten: Collection[str] = (),
    reach: str = "similar",
    moves: Moves | None = None,
) -> None:
    """Give each item's page its `label`, and take back the labels of the `forgotten` URLs."""
    store = model_store.store

    def save_labels() -> None:
        for url in forgotten:
            labels.delete(store, url)
        for item in items:
            label_pages.save(store, item, reach, to_iso(model_store.store.clock()))

    _publish(model_store, as_labels(items, reach), forgotten, save_labels, moves)


@dataclass(frozen=True)
class Saved:
    """A label with its copy of the page, and with what its category loses if this is its last."""

    label: LabelCopy
    description: str
    synonyms: list[str]


def saved(store: Store, url: str) -> Saved | None:
    if (label := labels.of(store, url)) is None:
        return None
    synonyms = [words for words, name in models.synonyms(store).items() if name == label.category]
    return Saved(labels.contents(store, label.url), models.notes(store).get(label.category, ""), synonyms)


def restore(model_store: ModelStore, earlier: Saved) -> None:
    """Bring a label back, in its old place among the others."""
    store, label = model_store.store, earlier.label
    url, category = label.url, label.category

    def save() -> None:
        labels.restore(store, label)
        if category not in models.names(store):
            models.save_note(store, category, earlier.description)
            for words in set(earlier.synonyms).difference(models.synonyms(store)):
                models.save_synonym(store, words, category)

    example = to_example(PageFeatures.from_bytes(url, label.features))
    _publish(model_store, {url: Label(example, category, label.reach)}, (), save)


def _publish(
    model_store: ModelStore,
    new: Mapping[str, Label],
    forgotten: Collection[str],
    save_labels: Callable[[], None],
    moves: Moves | None = None,
) -> None:
    store = model_store.store

    def update_their_pages() -> None:
        labels.stamp(store, new, model_store.version)
        model_store.drop_ended_categories()
        Reclassifier(model_store, moves).reassign(
            [row for url in (*new, *forgotten) if (row := labels.page_of(store, url))]
        )

    model_store.sync()  # after an upgrade, the starter may have other categories
    model_store.publish(lambda: draft(model_store, new, forgotten), save_labels, update_their_pages)


def as_labels(items: Iterable[LabelItem], reach: str) -> dict[str, Label]:
    """Return the items as labels, by URL. Of two for one page, the later counts."""
    return {item.url: Label(item.example, item.label, reach) for item in items if item.example}


def draft(model_store: ModelStore, new: Mapping[str, Label], forgotten: Collection[str] = ()) -> Draft:
    """Return the model with these labels and without those."""
    model_store.sync()
    store, now, gone = model_store.store, model_store.draft, {*new, *forgotten}
    before = {row.url: (row.category, row.reach) for row in labels.index(store)}
    after = {url: one for url, one in before.items() if url not in gone}
    after |= {url: (label.category, label.reach) for url, label in new.items()}
    is_in_margins = any(url in before and url not in now.lessons for url in gone)
    ended = {name for name, _ in before.values()} - {name for name, _ in after.values()}
    frees_a_name = any(base_model.last_adopted(store).get(name) is False for name in ended)
    if is_in_margins or frees_a_name or now.is_outgrown(after):
        return drafts.build(store, label_pages.without(store, gone) | dict(new))
    return now.amended(new, forgotten)


def check_reach(reach: str) -> None:
    if reach not in REACHES:
        raise UsageError(f"no reach named {reach!r}; there are: {', '.join(REACHES)}")


def review(model_store: ModelStore | None, items: Sequence[LabelItem], reach: str) -> list[str]:
    """Return warnings about these labelled items. Without a model store, there is no database yet."""
    store = model_store.store if model_store else None
    for item in items if reach == "template" else ():
        if not (store and (row := pages.final(store, item.url)) and row.template):
            raise PageshapeError(
                f"{item.name} is not stored, so it has no template; crawl or ingest it first"
            )
    model = model_store.sync() if model_store else serialization.load(serialization.starter_bytes())
    found = [*_near_names(store, model.categories, (item.label for item in items)), *_conflicts(store, items)]
    return list(dict.fromkeys(found))


def categories_meant(store: Store | None, name: str) -> list[str]:
    """Return the categories that a search reads this name as. Empty if it is a category's own name."""
    known = models.names(store) if store else serialization.load(serialization.starter_bytes()).categories
    return [] if name in known else [one for one in queries.categories_meant(store, name) if one in known]


def _near_names(store: Store | None, known: Collection[str], names: Iterable[str]) -> Iterator[str]:
    earlier = list(known)
    for name in dict.fromkeys(names):
        if name not in known:
            near = next((other for other in earlier if is_near(name, other)), None)
            if not near and (meant := categories_meant(store, name)):
                yield (
                    f"{name!r} is a new category, and search has read that word as {' or '.join(meant)} until now."
                    f" If you meant that, merge it: pageshape category merge {shlex.join([name, meant[0]])}"
                )
            elif near:
                yield (
                    f"{name!r} is a new category, and its name is much like {near!r}. If they are one,"
                    f" merge it: pageshape category merge {shlex.join([name, near])}"
                )
            earlier.append(name)


def is_near(name: str, other: str) -> bool:
    """Return True if one name may be a plural or a slip of the other. Numbers tell names apart on purpose.

    >>> [is_near(*pair) for pair in [("forums", "forum"), ("galleries", "gallery"), ("log-in", "login")]]
    [True, True, True]
    >>> [is_near(*pair) for pair in [("car", "cart"), ("level 1", "level 2"), ("fourm", "forum")]]
    [False, False, True]
    """
    first, second = ("".join(filter(str.isalnum, text)) for text in (name, other))
    if list(filter(str.isdigit, first)) != list(filter(str.isdigit, second)):
        return False
    first, second = (re.sub(r"(?:ies|y|s|pages?)$", "", text) or text for text in (first, second))
    return OSA.distance(first, second) <= min(len(first), len(second)) // 5


def _conflicts(store: Store | None, items: Sequence[LabelItem]) -> Iterator[str]:
    saved = labels.index(store) if store else []
    by_url = {row.url: (row.category, row.digest) for row in saved}
    for item in items:
        if (before := by_url.get(item.url)) and before[0] != item.label:
            yield f"{item.name} was labelled {before[0]}; the later label, {item.label}, replaces that"
        by_url[item.url] = item.label, item.digest
    copies: dict[int, dict[str, str]] = {}
    for url, (category, digest) in by_url.items():
        copies.setdefault(digest, {})[category] = url
    for item in items:
        if len(same := copies.get(item.digest, {})) > 1:
            listed = " and ".join(f"{url} ({category})" for category, url in same.items())
            yield f"{listed} are the same page, and their labels conflict; `forget` the wrong one"
