"""Copies that name one canonical URL are one result of a search."""

from __future__ import annotations

from collections.abc import Iterable

from pageshape.store import pages
from pageshape.store.connection import Store

# The share of their words that copies have in common. Many sites wrongly name their home page
# as every page's canonical URL, so the name alone is not enough.
_OVERLAP, _OVERLAP_WITH_SAME_TITLE = 0.9, 0.5
_MAX_COMPARED = 8  # different pages under one canonical URL


def group(store: Store, written: Iterable[int]) -> None:
    """Give each of these pages that is a copy, or has one, the number of its group. Their text must be saved."""
    for row in pages.with_namesakes(store, written):
        ours, number = set(pages.words(store, row.id)), None
        others = pages.namesakes(store, row, _MAX_COMPARED)
        for other in sorted(others, key=lambda one: one.copy_group is None):  # an existing group comes first
            if number and other.copy_group:
                continue
            theirs = set(pages.words(store, other.id))
            least = _OVERLAP_WITH_SAME_TITLE if row.title == other.title else _OVERLAP
            if len(ours & theirs) >= least * len(ours | theirs):
                number = number or other.copy_group or pages.new_copy_group(store, other.id)
                store.update("page", other.id, {"copy_group": number})
        store.update("page", row.id, {"copy_group": number})
