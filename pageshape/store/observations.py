"""The sample of pages that drift is measured on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pageshape.store import baselines, models
from pageshape.store.connection import Store
from pageshape.store.pages import Assignment, StoredPage
from pageshape.store.rows import PageId
from pageshape.store.states import SITE_MIX

Mark = Sequence[Any]  # a place in the stream: capture time and observation id
START: Mark = ("", 0)
END = 2**62  # an id after all others


@dataclass(slots=True)  # thousands are read for each test, and frozen ones take three times as long to make
class Observation:
    """A page in its site's sample for one period. `tags` are its tags' shares, if they were asked for."""

    id: int
    at: str
    period: int
    site: str
    page: PageId
    category: str
    unsure: bool
    tags: bytes


def in_period(store: Store, site: str, period: int) -> dict[int, str]:
    """Return the pages of a site that are already in this period's sample, with their categories."""
    return store.pairs("SELECT page, category FROM observation WHERE site = ? AND period = ?", [site, period])


def add(store: Store, page: StoredPage, at: str, period: int, tags: bytes) -> int:
    cursor = store.run(
        """INSERT INTO observation (at, period, site, page, digest, category, unsure, model_version, tags)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [
            at,
            period,
            page.site,
            page.id,
            page.digest,
            page.category,
            page.unsure,
            page.model_version,
            tags,
        ],
    )
    return cursor.lastrowid or 0


def stream(
    store: Store, category: str | None, after: Mark, up_to: int, limit: int, newest: bool
) -> list[Observation]:
    """Return the oldest or newest observations after a mark and `up_to` an id, in order.

    Tags come only with a category.
    """
    way, tags = ("DESC" if newest else "ASC"), ("tags" if category else "x'' AS tags")
    sql = f"""SELECT id, at, period, site, page, category, unsure, {tags} FROM observation
        WHERE {"category = :category AND" if category else ""} at >= :at AND (at, id) > (:at, :id) AND +id <= :up_to
        ORDER BY at {way}, id {way} LIMIT :limit"""
    rows = store.records(
        Observation,
        sql,
        {"category": category, "at": after[0], "id": after[1], "up_to": up_to, "limit": limit},
    )
    return rows[::-1] if newest else rows


def between(store: Store, start: str, end: str) -> list[Observation]:
    return store.records(
        Observation, "SELECT * FROM observation WHERE at >= ? AND at < ? ORDER BY at, id", [start, end]
    )


def is_reclassified(store: Store) -> bool:
    """Return True if no page awaits a model that the user has changed."""
    sql = "SELECT 1 FROM page WHERE model_version < ? LIMIT 1"
    return not store.value(sql, [models.oldest_valid_version(store)])


def relabel(store: Store, page: StoredPage, assignment: Assignment) -> None:
    """Give a page's past observations its new category, so that teaching is not taken for drift."""
    old, new = page.category, assignment.category
    if old == new and page.unsure == assignment.unsure:
        return
    if new is None:
        store.run("DELETE FROM observation WHERE page = ?", [page.id])
    else:
        store.run(
            """UPDATE observation SET category = ?, unsure = ?, model_version = ?
            WHERE page = ? AND (digest = ? OR category = ?)""",
            [new, assignment.unsure, assignment.model_version, page.id, page.digest, old],
        )
    baselines.relabel(store, page.id, old, new, assignment.unsure)
    reference = SITE_MIX.get(store, page.site)
    if old != new and reference.get("counts") and page.id <= reference["last_page"]:
        counts = reference["counts"]
        if old and counts.get(old, 0) > 0:
            uncount(counts, old)
            if new is not None:
                counts[new] = counts.get(new, 0) + 1
            SITE_MIX.save(store, page.site, reference)


def uncount(counts: dict[str, int], category: str) -> None:
    """Take one page off a category's count. At zero the name goes, as the category may have been deleted."""
    if left := counts.pop(category) - 1:
        counts[category] = left


def prune(store: Store, site: str, period: int, keep: int) -> None:
    """Keep a site's first period and its last `keep`."""
    store.run(
        """DELETE FROM observation WHERE site = ?1 AND period <= ?2 - ?3
        AND period > (SELECT min(period) FROM observation WHERE site = ?1)""",
        [site, period, keep],
    )
