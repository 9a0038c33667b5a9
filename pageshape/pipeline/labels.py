"""Adding, changing and taking back the user's labels."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pageshape import urls
from pageshape.errors import PageshapeError, UsageError
from pageshape.items import PageItem
from pageshape.pipeline import base_model, label_pages, reclassification
from pageshape.pipeline.label_pages import Label
from pageshape.pipeline.model_store import FEW_LABELS, Draft, ModelStore, build
from pageshape.readers.files import load
from pageshape.records import Summary
from pageshape.store import models, pages
from pageshape.store.connection import Store
from pageshape.times import to_iso

log = logging.getLogger("pageshape")


def category_name(text: str) -> str:
    name = models.plain_name(text)
    if not 0 < len(name) <= 60 or not name.isprintable():
        raise UsageError(f"a category needs a printable name of 1 to 60 characters, not {text!r}")
    return name


def labelled_items(
    items: Iterable[PageItem], category: str | None = None, progress: Callable[[Summary], None] | None = None
) -> tuple[list[PageItem], Summary]:
    """The real pages among these, each labelled `category` or else with its own label."""
    found, summary = [], Summary()
    for item in items:
        if item.example is None:
            item.report_skipped(summary)
        else:
            try:
                name = category or category_name(item.label)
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
    """The labels that these unread items name. Nothing is fetched, and a file may be gone."""
    found = []
    for item in items:
        if not models.label_of(store, item.url):
            item = load(item)  # a file may name its own URL
        stored = pages.final(store, item.url)
        spellings = (
            item.url,
            urls.normalize(item.url),
            stored and stored["url"],
            Path(os.path.abspath(item.url)).as_uri(),
        )
        if label := next(filter(None, (models.label_of(store, url) for url in spellings if url)), None):
            found.append(label["url"])
        else:
            log.warning("skipped %s: it has no label", item.name)
    return list(dict.fromkeys(found))


def teach(model_store: ModelStore, items: Sequence[PageItem], forgotten: Collection[str] = ()) -> None:
    """Give each item's page its `label`, and take back the labels of the `forgotten` URLs."""
    store = model_store.store
    new = {item.url: Label(item.example, item.label) for item in items if item.example}

    def draft() -> Draft:
        only_adds = not forgotten and not any(models.label_of(store, url) for url in new)
        if not only_adds or len(new) > FEW_LABELS // 10 or models.count_labels(store) <= FEW_LABELS:
            return build(base_model.current(store), without(store, {*new, *forgotten}) | new)
        model = model_store.sync()  # a few more among many are not worth a rebuild
        model_store.version = None  # it is about to differ from the saved one
        for label in new.values():
            model.learn_one(label.example, label.category)
            model.fit_until_correct(label.example, label.category)
        return Draft(model, new)

    def save_labels() -> None:
        for url in forgotten:
            models.delete_label(store, url)
        for item in items:
            label_pages.save(store, item, to_iso(model_store.clock()))

    def update_their_pages() -> None:
        model_store.drop_ended_categories()
        reclassification.reassign(
            model_store, [row for url in (*new, *forgotten) if (row := pages.final(store, url))]
        )

    model_store.sync()  # after an upgrade, the starter may have other categories
    model_store.publish(draft, save_labels, update_their_pages)


def without(store: Store, left_out: Collection[str]) -> dict[str, Label]:
    """The stored labels, but for those of these URLs."""
    return {url: label for url, label in label_pages.read_all(store).items() if url not in left_out}
