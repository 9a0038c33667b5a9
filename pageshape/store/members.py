"""The pages behind each template's profile, with their signatures.

A page that fails stays a member, so that it comes back to the same template. Only `page.template` is cleared.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from pageshape.core import urls
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import HtmlId, PageId, TemplateId

_MEMBERS = "SELECT member.*, site, first_seen_at FROM member CROSS JOIN page ON page.id = member.page"
# An order that looks random, and in which a sample keeps most of its pages as more arrive.
SPREAD = "({} * 2654435761) % 4294967296"


@dataclass(frozen=True)
class Member:
    page: PageId
    template: TemplateId
    signature: bytes
    moved_at: str | None  # when it was last seen as it was, if its markup has changed since it was grouped
    site: str
    first_seen_at: str


@dataclass(frozen=True)
class SampledPage:
    id: PageId
    url: str
    is_entry: bool
    template: TemplateId | None
    html: HtmlId | None
    fetched_at: str
    category: str | None
    signature: bytes | None  # None for a page that has not been placed by its markup


def get(store: Store, page: int) -> Member | None:
    return store.record(Member, f"{_MEMBERS} WHERE page = ?", [page])


def save_all(store: Store, rows: Iterable[tuple[int, int, str | None, bytes]]) -> None:
    """Store rows of a page, its template, `moved_at` and signature. An earlier `moved_at` stays."""
    store.run_many(
        """INSERT INTO member (page, template, moved_at, signature) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET signature = excluded.signature, moved_at = coalesce(moved_at, excluded.moved_at)""",
        rows,
    )


def templates_of(store: Store, pages: Collection[int]) -> dict[int, int]:
    return store.pairs(f"SELECT page, template FROM member WHERE page {IN_LIST}", [as_list(pages)])


def some(store: Store, template: int, limit: int) -> list[Member]:
    return store.records(Member, f"{_MEMBERS} WHERE member.template = ? LIMIT ?", [template, limit])


def remove(store: Store, pages: Collection[int]) -> None:
    store.run(f"DELETE FROM member WHERE page {IN_LIST}", [as_list(pages)])


def move(store: Store, pages: Collection[int], template: int) -> None:
    values = [template, as_list(pages)]
    store.run(f"UPDATE member SET template = ? WHERE page {IN_LIST}", values)
    store.run(f"UPDATE page SET template = ? WHERE id {IN_LIST} AND template NOT NULL", values)


def move_all(store: Store, old: int, new: int) -> None:
    for table in ("member", "page"):
        store.run(f"UPDATE {table} SET template = ? WHERE template = ?", [new, old])


def settle(store: Store, template: int) -> None:
    store.run("UPDATE member SET moved_at = NULL WHERE template = ? AND moved_at NOT NULL", [template])


def sample(store: Store, template: int, limit: int) -> list[Member]:
    return store.records(
        Member,
        f"""{_MEMBERS} WHERE page IN
        (SELECT page FROM member WHERE template = ? ORDER BY {SPREAD.format("page")} LIMIT ?) ORDER BY page""",
        [template, limit],
    )


def unchanged(store: Store, template: int) -> Iterator[Member]:
    """Read in parts, so that the caller may move them."""
    sql = f"{_MEMBERS} WHERE member.template = ? AND page > ? AND moved_at IS NULL ORDER BY page LIMIT 1000"
    after = 0
    while rows := store.records(Member, sql, [template, after]):
        yield from rows
        after = rows[-1].page


def among(store: Store, pages: Collection[int]) -> Iterator[Member]:
    sql = f"{_MEMBERS} WHERE page {IN_LIST}"
    return store.each_record(Member, sql, [as_list(pages)])


def real_pages(store: Store, template: int, limit: int) -> list[SampledPage]:
    """Return a sample of the pages that a template shows, the latest to change first."""
    sql = f"""SELECT id, url, is_entry, page.template, html, fetched_at, category,
        coalesce(signature, (SELECT signature FROM backlog WHERE backlog.page = page.id)) AS signature
        FROM page LEFT JOIN member ON member.page = id
        WHERE id IN (SELECT id FROM page WHERE template = ? ORDER BY {SPREAD.format("id")} LIMIT ?)
        ORDER BY changed_at DESC, id"""
    return store.records(SampledPage, sql, [template, limit])


def site_pages(store: Store, site: str, limit: int) -> list[SampledPage]:
    """Return an even sample of the site's real pages."""
    return store.records(
        SampledPage,
        f"""SELECT id, url, is_entry, template, html, fetched_at, category, NULL AS signature
        FROM page WHERE id IN
        (SELECT id FROM page WHERE site = ? AND state = 'ok' ORDER BY {SPREAD.format("id")} LIMIT ?)
        ORDER BY {SPREAD.format("id")}""",
        [site, limit],
    )


def with_html(store: Store, template: int, host: str | None) -> list[tuple[str, str, HtmlId | None]]:
    """Return the URL, title and kept HTML of each of a template's pages, or of those on one host."""
    rows = store.rows("SELECT url, title, html, site FROM page WHERE template = ? ORDER BY url", [template])
    return [(url, title, html) for url, title, html, site in rows if host in (None, urls.host_of(url, site))]


def titles(store: Store, site: str, limit: int) -> list[tuple[int, str]]:
    """Return the template and title of an even sample of a site's real pages."""
    sql = f"SELECT template, title FROM page WHERE site = ? AND state = 'ok' ORDER BY {SPREAD.format('id')} LIMIT ?"
    return [(template, title) for template, title in store.rows(sql, [site, limit])]
