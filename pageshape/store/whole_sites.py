"""All of a site's pages at once: for its audit, and to compare it with another host or date."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pageshape.store import links
from pageshape.store.connection import Store
from pageshape.store.rows import CaptureId, HtmlId, LookId, PageId, TemplateId


@dataclass(frozen=True)
class Node:
    """A stored URL, as links see it."""

    id: PageId
    url: str
    canonical: str | None
    state: str
    detail: str
    redirect: str | None
    is_entry: bool
    is_listed: bool  # in a sitemap or feed


@dataclass(frozen=True)
class PageThen:
    """A page as its last fetch up to some moment found it. What was not kept is None."""

    id: PageId
    url: str
    capture: CaptureId
    is_current: bool  # it has not changed since
    is_last_fetch: bool
    state: str
    detail: str
    category: str | None  # if that was sure
    template: TemplateId | None  # today's, or its last
    title: str | None
    main_words: int | None
    noindex: bool | None
    layout: bytes | None
    html: HtmlId | None
    look: LookId | None  # its own


def nodes(store: Store, site: str) -> list[Node]:
    sql = """SELECT page.id, url, canonical, state, detail, redirect, is_entry, coalesce(is_listed, 0) AS is_listed
        FROM page LEFT JOIN frontier USING (url) WHERE site = ? ORDER BY url"""
    return store.records(Node, sql, [site])


def unfetched(store: Store, site: str, host: str) -> set[str]:
    """Return the URLs that a crawl of this host has queued, or has seen links to, and has not stored."""
    sql = """SELECT url FROM frontier WHERE kind = 'page'
        AND host IN (SELECT id FROM host WHERE origin IN ('http://' || ?1, 'https://' || ?1))"""
    if not (known := set(store.column(sql, [host]))):
        return known
    for _, frame, own in links.targets_of_site(store, site):
        known.update(target for target, _ in (*frame, *own))
    return known.difference(store.column("SELECT url FROM page WHERE site = ?", [site]))


def files(store: Store, site: str) -> set[str]:
    """Return the site's URLs that a crawl has fetched and not stored, as it does a file that works."""
    sql = """SELECT url FROM frontier WHERE host IN (SELECT id FROM host WHERE root = ?) AND interval NOT NULL
        AND NOT EXISTS (SELECT 1 FROM page WHERE page.url = frontier.url)"""
    return set(store.column(sql, [site]))


def at(store: Store, site: str, moment: str) -> list[PageThen]:
    """Return the site's pages that had been fetched by a moment."""

    def last(column: str, having: str = "") -> str:
        return f"""(SELECT {column} FROM capture WHERE page = page.id AND fetched_at <= :moment
            AND {having or f"{column} NOT NULL"} ORDER BY fetched_at DESC, id DESC LIMIT 1)"""

    current_layout = "(SELECT layout FROM page_shape WHERE id = page.id)"
    earlier_layout = last(
        f"iif(has_current_layout, {current_layout}, layout)", "(layout NOT NULL OR has_current_layout)"
    )
    sql = f"""SELECT page.id, url, seen.id AS capture, is_current, page.fetched_at <= :moment AS is_last_fetch,
        iif(is_current, page.state, seen.state) AS state, iif(is_current, page.detail, seen.detail) AS detail,
        iif(is_current, iif(page.unsure, NULL, page.category), iif(seen.unsure, NULL, seen.category)) AS category,
        coalesce(page.template, (SELECT template FROM member WHERE page = page.id)) AS template,
        iif(is_current, page.title, {last("title")}) AS title,
        iif(is_current, page.main_words, {last("main_words")}) AS main_words,
        {last("noindex_tag")} OR coalesce({last("noindex_header")}, 0) AS noindex,
        iif(is_current, {current_layout}, {earlier_layout}) AS layout,
        iif(page.fetched_at <= :moment, page.html,
            (SELECT id FROM html WHERE page = page.id AND checksum = {last("checksum")})) AS html,
        (SELECT max(id) FROM look WHERE page = page.id AND outcome = 'drawn' AND shows_at <= :moment
            AND (checked_at >= {last("fetched_at", "changed")} OR (is_current AND id = page.look))) AS look
        FROM (SELECT *, changed_at <= :moment AS is_current FROM page WHERE site = :site) AS page
        JOIN capture AS seen ON seen.id = {last("id")} ORDER BY url"""
    return store.records(PageThen, sql, {"site": site, "moment": moment})


def fetch_times(store: Store, site: str) -> tuple[str, str, bool]:
    """Return the times of a stored site's first and last fetch, and whether any page was fetched twice."""
    sql = (
        "SELECT min(first_seen_at), max(fetched_at), max(fetched_at > first_seen_at) FROM page WHERE site = ?"
    )
    first, last, has_revisits = store.rows(sql, [site])[0]
    return first, last, bool(has_revisits)


def measured(store: Store, template: int, columns: Sequence[str]) -> list[Sequence[Any]]:
    """Return the id, URL and signature of each of a template's pages, and then these columns of `page`."""
    sql = f"""SELECT id, url, signature, {", ".join(columns)} FROM page LEFT JOIN member ON member.page = id
        WHERE page.template = ? ORDER BY url"""
    return list(store.rows(sql, [template]))
