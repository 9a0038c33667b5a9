"""Pages as they were and as they are: what the drift of categories is measured on, from revisits.

A page gets a baseline when it first changes. Accepting an event adds a later one, which undoing removes again.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pageshape.features.traits import TRAITS
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import PageId

_SAMPLE = 2000  # pages of a site
_CONTENT = f"""tags, json_object({", ".join(f"'{name}', {name}" for name in TRAITS)}) AS traits,
    substr(page.title || ' ' || coalesce(headings_text, ''), 1, 300) AS headings"""
_PAGES = """page CROSS JOIN page_shape ON page_shape.id = page.id
    LEFT JOIN (SELECT id AS text_id, headings AS headings_text FROM page_text) ON text_id = page.id"""
_NOW = (
    f"SELECT page.id AS page, fetched_at AS at, category, unsure, {_CONTENT} FROM {_PAGES} WHERE state = 'ok'"
)
_COLUMNS = "page, at, category, unsure, tags, traits, headings"
_NEWEST = "(SELECT max(id) FROM baseline WHERE baseline.page = page.id AND kind IN ('', :kind))"


@dataclass(frozen=True)
class Snapshot:
    page: PageId
    at: str
    tags: str  # counts, as JSON
    traits: str  # JSON
    headings: str  # with the title


@dataclass(frozen=True)
class Revisited:
    """A real page that has been seen more than once."""

    page: PageId
    url: str
    category: str
    unsure: bool
    baseline: int | None  # None if it has never changed
    category_before: str
    unsure_before: bool


@dataclass(frozen=True)
class SiteDrift:
    site: str
    category: str
    level: float | None  # None if none of its pages was of this category before
    share_before: float
    share_after: float


def keep_first(store: Store, pages: Collection[int]) -> None:
    """Give these pages, which are about to change, their first baseline unless they have one."""
    is_new = "NOT EXISTS (SELECT 1 FROM baseline WHERE baseline.page = page.id AND kind = '')"
    sql = f"INSERT INTO baseline ({_COLUMNS}) {_NOW} AND page.id {IN_LIST} AND {is_new}"
    if pages:
        store.run(sql, [as_list(pages)])


def renew(store: Store, kind: str, event: int, category: str | None) -> None:
    """Make pages as they are the baseline for one kind of event: those that were of a category, or with None all."""
    store.run(
        f"""INSERT OR IGNORE INTO baseline (kind, event, {_COLUMNS}) SELECT :kind, :event, * FROM ({_NOW}
        AND page.id IN (SELECT page FROM baseline)
        AND (:category IS NULL OR :category = (SELECT category FROM baseline WHERE id = {_NEWEST})))""",
        {"kind": kind, "event": event, "category": category},
    )


def withdraw(store: Store, event: int) -> None:
    store.run("DELETE FROM baseline WHERE event = ?", [event])


def relabel(store: Store, page: int, old: str | None, new: str | None, unsure: bool | None) -> None:
    sql = "UPDATE baseline SET category = ?, unsure = ? WHERE page = ? AND category IS ?"
    store.run(sql, [new, unsure, page, old])


def revisited(store: Store, site: str, kind: str) -> list[Revisited]:
    """Return those of an even sample of the site's pages, each with its baseline for this kind of event."""
    sql = f"""SELECT page.id AS page, url, page.category, page.unsure, baseline.id AS baseline,
        coalesce(baseline.category, page.category) AS category_before,
        coalesce(baseline.unsure, page.unsure) AS unsure_before
        FROM (SELECT id AS chosen FROM page WHERE site = :site AND state = 'ok' AND category NOT NULL
            ORDER BY (id * 2654435761) % 4294967296 LIMIT {_SAMPLE})
        CROSS JOIN page ON page.id = chosen LEFT JOIN baseline ON baseline.id = {_NEWEST}
        WHERE fetched_at > first_seen_at OR baseline.id"""
    return store.records(Revisited, sql, {"site": site, "kind": kind})


def by_ids(store: Store, ids: Iterable[int]) -> dict[int, Snapshot]:
    """Return these baselines by their pages."""
    rows = store.records(Snapshot, f"SELECT * FROM baseline WHERE id {IN_LIST}", [as_list(ids)])
    return {row.page: row for row in rows}


def first(store: Store, pages: Collection[int]) -> dict[int, Snapshot]:
    """Return these pages as they first were."""
    ids = store.column(f"SELECT id FROM baseline WHERE kind = '' AND page {IN_LIST}", [as_list(pages)])
    return current(store, pages) | by_ids(store, ids)


def current(store: Store, pages: Collection[int]) -> dict[int, Snapshot]:
    rows = store.records(Snapshot, f"{_NOW} AND page.id {IN_LIST}", [as_list(pages)])
    return {row.page: row for row in rows}


def save_site(store: Store, site: str, rows: list[SiteDrift]) -> None:
    store.run("DELETE FROM site_drift WHERE site = ?", [site])
    store.insert_all("site_drift", rows)


def sites(store: Store) -> list[str]:
    """Return the sites that have revisited pages."""
    return store.column("SELECT DISTINCT site FROM site_drift")


def of_site(store: Store, site: str) -> list[SiteDrift]:
    return store.records(SiteDrift, "SELECT * FROM site_drift WHERE site = ?", [site])


def of_category(store: Store, category: str) -> list[SiteDrift]:
    """Return the sites that had pages of a category, those that have moved most first."""
    sql = "SELECT * FROM site_drift WHERE category = ? AND level NOT NULL ORDER BY level DESC, site"
    return store.records(SiteDrift, sql, [category])


def moved_shares(store: Store) -> list[SiteDrift]:
    return store.records(SiteDrift, "SELECT * FROM site_drift WHERE share_before != share_after")


def mean_shares(store: Store) -> tuple[int, dict[str, tuple[float, float]]]:
    """Return the number of sites, and each category's mean share on them before and after."""
    count = len(sites(store))
    sql = "SELECT category, total(share_before), total(share_after) FROM site_drift GROUP BY 1 ORDER BY 1"
    return count, {name: (before / count, after / count) for name, before, after in store.each(sql)}
