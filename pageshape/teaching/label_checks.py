"""What is wrong with new labels, or worth a warning."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence

from rapidfuzz.distance import OSA

from pageshape.classifier import serialization
from pageshape.core.items import PageItem
from pageshape.errors import PageshapeError, UsageError
from pageshape.store import labels, pages
from pageshape.store.connection import Store
from pageshape.teaching.model_store import ModelStore

REACHES = ("similar", "template", "page")


def check_reach(reach: str) -> None:
    if reach not in REACHES:
        raise UsageError(f"no reach named {reach!r}; there are: {', '.join(REACHES)}")


def review(model_store: ModelStore | None, items: Sequence[PageItem], reach: str) -> list[str]:
    """Warnings about these labelled items. Without a model store, there is no database yet."""
    store = model_store.store if model_store else None
    for item in items if reach == "template" else ():
        if not (store and (row := pages.final(store, item.url)) and row["template"]):
            raise PageshapeError(
                f"{item.name} is not stored, so it has no template; crawl or ingest it first"
            )
    model = model_store.sync() if model_store else serialization.load(serialization.starter_bytes())
    found = [*_near_names(model.categories, (item.label for item in items)), *_conflicts(store, items)]
    return list(dict.fromkeys(found))


def _near_names(known: Collection[str], names: Iterable[str]) -> Iterator[str]:
    earlier = list(known)
    for name in dict.fromkeys(names):
        if name not in known:
            if near := next((other for other in earlier if is_near(name, other)), None):
                yield (
                    f"{name!r} is a new category, and its name is much like {near!r}. If they are one,"
                    f" merge it: pageshape category merge {shlex.join([name, near])}"
                )
            earlier.append(name)


def is_near(name: str, other: str) -> bool:
    """Whether one may be a plural or a slip of the other. Numbers tell names apart on purpose.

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


def _conflicts(store: Store | None, items: Sequence[PageItem]) -> Iterator[str]:
    saved = labels.index(store) if store else []
    by_url = {row["url"]: (row["category"], row["digest"]) for row in saved}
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
