"""Copies that name one canonical URL are one result."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from pageshape.store import pages
from pageshape.store.connection import Row, Store

# The share of their words that copies have in common. Many sites wrongly name their home page
# as every page's canonical URL, so the name alone is not enough.
_OVERLAP, _OVERLAP_WITH_SAME_TITLE = 0.9, 0.5
_MAX_COMPARED = 20  # different pages under one canonical URL


def without_copies(store: Store, ranked: Sequence[Row]) -> list[Row]:
    """The canonical page stands for its copies if it is among the results, and else the best of them."""
    named = pages.canonical_urls(store, [row["id"] for row in ranked])

    @cache
    def words(page: int) -> set[str]:
        return set(pages.words(store, page))

    def is_copy(one: Row, other: Row) -> bool:
        ours, theirs = words(one["id"]), words(other["id"])
        least = _OVERLAP_WITH_SAME_TITLE if one["title"] == other["title"] else _OVERLAP
        return len(ours & theirs) >= least * len(ours | theirs)

    kept: dict[str, list[Row]] = {}
    copies = set()
    for row in sorted(ranked, key=lambda row: row["id"] in named):
        group = kept.setdefault(named.get(row["id"], row["url"]), [])
        if any(is_copy(row, other) for other in group[:_MAX_COMPARED]):
            copies.add(row["id"])
        else:
            group.append(row)
    return [row for row in ranked if row["id"] not in copies]
