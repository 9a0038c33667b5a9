"""The `probe` table: the hosts that have been asked for a URL that cannot exist, and their error pages."""

from __future__ import annotations

from dataclasses import dataclass

from pageshape.store.connection import Store
from pageshape.store.rows import HtmlId, PageId


@dataclass(frozen=True)
class CrawledPage:
    id: PageId
    url: str
    html: HtmlId | None
    depth: int  # in the frontier


def was_answered(store: Store, host: int) -> bool:
    return bool(store.value("SELECT 1 FROM probe WHERE host = ?", [host]))


def save(store: Store, host: int, fingerprint: bytes | None) -> None:
    """Store a host's answer to a URL that cannot exist. Without a `fingerprint`, pages cannot be compared with it."""
    store.run("REPLACE INTO probe VALUES (?, ?)", [host, fingerprint])


def fingerprint(store: Store, host: int) -> bytes | None:
    found: bytes | None = store.value("SELECT fingerprint FROM probe WHERE host = ?", [host])
    return found


def crawled_pages(store: Store, origin: str, least_words: int, most_words: int) -> list[CrawledPage]:
    """Return the origin's real pages of about this size, each with its `depth` in the frontier."""
    sql = """SELECT page.id, page.url, html, frontier.depth FROM page CROSS JOIN frontier ON frontier.url = page.url
        WHERE page.url >= ?1 || '/' AND page.url < ?1 || '0' AND state = 'ok' AND words BETWEEN ?2 AND ?3"""
    return store.records(CrawledPage, sql, [origin, least_words, most_words])
