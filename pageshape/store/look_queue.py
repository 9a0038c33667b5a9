"""The pages that wait to be drawn, or to have their drawing checked. A row stays until its result is stored."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.pages import StoredPage


@dataclass(frozen=True)
class QueuedPage(StoredPage):
    ticket: int
    is_asked: bool  # the user named it


def add(store: Store, pages: Iterable[int], is_asked: bool = False) -> None:
    """Queue pages to be drawn. Those that the user `is_asked` for are drawn even if they seem unchanged."""
    store.run_many(
        """INSERT INTO look_queue SELECT NULL, id, site, ?2 FROM page WHERE id = ?1
        ON CONFLICT DO UPDATE SET is_asked = is_asked OR ?2""",
        [(page, is_asked) for page in pages],
    )


def renew(store: Store, page: int) -> None:
    """Queue a page under a new ticket, so that a drawing which is under way does not count for it."""
    store.run(
        """REPLACE INTO look_queue SELECT NULL, id, site, EXISTS (SELECT 1 FROM look_queue WHERE page = ?1 AND is_asked)
        FROM page WHERE id = ?1""",
        [page],
    )


def after(store: Store, ticket: int, limit: int) -> list[QueuedPage]:
    """Return the queued pages that follow this ticket."""
    return store.records(
        QueuedPage,
        """SELECT ticket, is_asked, page.* FROM look_queue CROSS JOIN page ON page.id = look_queue.page
        WHERE ticket > ? ORDER BY ticket LIMIT ?""",
        [ticket, limit],
    )


def of_site(store: Store, site: str) -> list[StoredPage]:
    sql = "SELECT page.* FROM look_queue AS queued CROSS JOIN page ON id = page WHERE queued.site = ?"
    return store.records(StoredPage, sql, [site])


def holds(store: Store, page: int, url: str) -> bool:
    """Return True if this page still waits to be drawn. The URL is checked, since a deleted page's id may be reused."""
    sql = "SELECT 1 FROM look_queue JOIN page ON id = page WHERE id = ? AND url = ? AND state = 'ok'"
    return bool(store.value(sql, [page, url]))


def has_site(store: Store, site: str) -> bool:
    return bool(store.value("SELECT 1 FROM look_queue WHERE site = ? LIMIT 1", [site]))


def remove(store: Store, ticket: int) -> None:
    store.run("DELETE FROM look_queue WHERE ticket = ?", [ticket])


def crawled_sites(store: Store) -> set[str]:
    """Return the sites that have crawled pages waiting to be drawn."""
    return set(
        store.column(
            "SELECT DISTINCT page.site FROM look_queue CROSS JOIN page ON id = page WHERE source IS NULL"
        )
    )


def entry_page(store: Store, site: str) -> StoredPage | None:
    """Return a site's entry page, or else its first page, if it can be drawn."""
    return store.record(
        StoredPage,
        """SELECT * FROM page WHERE html NOT NULL AND id = (
            SELECT coalesce(min(id) FILTER (WHERE is_entry), min(id)) FROM page WHERE site = ? AND state = 'ok')""",
        [site],
    )


def add_undrawn(store: Store, site: str) -> None:
    """Queue all the site's pages that can be drawn, and have not been."""
    sql = "SELECT id FROM page WHERE site = ? AND state = 'ok' AND html NOT NULL AND look IS NULL ORDER BY id"
    add(store, store.column(sql, [site]))


def count_without_html(store: Store, sites: Collection[str]) -> int:
    sql = f"SELECT count(*) FROM page WHERE site {IN_LIST} AND state = 'ok' AND html IS NULL"
    return int(store.value(sql, [as_list(sites)]))


def count(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM look_queue"))


def drawn_before(store: Store, site: str, time: str) -> list[str]:
    """Return the site's drawn pages that were last fetched before then."""
    return store.column(
        "SELECT url FROM page WHERE site = ? AND look NOT NULL AND fetched_at < ?", [site, time]
    )


def visit_drawn_by(store: Store, site: str, latest: float) -> None:
    """Bring the next visits to drawn pages forward to `latest`, because that is when stylesheets are checked."""
    drawn = "SELECT url FROM page WHERE site = ?1 AND look NOT NULL"
    store.run(f"UPDATE frontier SET due_at = ?2 WHERE url IN ({drawn}) AND due_at > ?2", [site, latest])
