"""What has been committed, and upkeep has yet to follow up. It is stored so that a kill loses none of it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import HtmlId, PageId, TemplateId


@dataclass(frozen=True)
class NewEntry:
    """A fetch of a page; or, with no `moment`, a new reading of the same fetch."""

    page: PageId
    moment: float | None
    state: str  # of the fetch, which for an unchanged page may be "not-modified"
    is_latest: bool  # if not, it only joined the history
    is_live: bool  # it is no saved copy
    has_moved: bool  # the page's layout differs much from the one before
    # The page as it was before, if it was stored.
    previous_at: str | None
    previous_template: TemplateId | None
    previous_html: HtmlId | None
    is_comparable: bool  # a difference from its earlier signature is the site's doing
    signature: bytes | None  # if it is a real page, and has a new one
    selectors: str


@dataclass(frozen=True)
class Entry(NewEntry):
    id: int
    url: str
    site: str
    template: TemplateId | None  # as it is now


def add_all(store: Store, entries: Sequence[NewEntry]) -> None:
    store.insert_all("backlog", entries)


def oldest(store: Store, up_to: int, limit: int) -> list[Entry]:
    sql = """SELECT backlog.*, url, site, template FROM backlog CROSS JOIN page ON page.id = page
        WHERE backlog.id <= ? ORDER BY backlog.id LIMIT ?"""
    return store.records(Entry, sql, [up_to, limit])


def last_id(store: Store) -> int:
    return int(store.value("SELECT max(id) FROM backlog") or 0)


def remove_up_to(store: Store, entry: int) -> None:
    store.run("DELETE FROM backlog WHERE id <= ?", [entry])


def late_pages(store: Store, limit: int) -> list[int]:
    """Return some of the pages whose history has gained captures out of order."""
    return store.column("SELECT page FROM late_page LIMIT ?", [limit])


def is_late(store: Store, page: int) -> bool:
    return bool(store.value("SELECT 1 FROM late_page WHERE page = ?", [page]))


def add_late_page(store: Store, page: int) -> None:
    store.run("INSERT OR IGNORE INTO late_page VALUES (?)", [page])


def remove_late_pages(store: Store, pages: Collection[int]) -> None:
    store.run(f"DELETE FROM late_page WHERE page {IN_LIST}", [as_list(pages)])


def unchecked_sites(store: Store) -> list[str]:
    """Return the sites whose pages the detectors have seen since they last ran the checks that they put off."""
    return store.column("SELECT site FROM unchecked_site")


def add_unchecked_sites(store: Store, sites: Iterable[str]) -> None:
    store.run_many("INSERT OR IGNORE INTO unchecked_site VALUES (?)", [(site,) for site in sites])


def remove_unchecked_sites(store: Store, sites: Collection[str]) -> None:
    store.run(f"DELETE FROM unchecked_site WHERE site {IN_LIST}", [as_list(sites)])
