"""How the stored pages of one host are doing. A host is as `urls.host_of` gives it."""

from __future__ import annotations

from dataclasses import dataclass

from pageshape.store.connection import Store

_ON_HOST = """page INDEXED BY page_by_site WHERE site = :site AND (url NOT GLOB 'http*'
    OR lower(substr(url || '/', instr(url, '://') + 3, length(:host) + 1)) = :host || '/')"""


@dataclass(frozen=True)
class Failing:
    state: str
    is_entry: bool
    changed_at: str
    fetched_at: str


def count_working(
    store: Store, site: str, host: str, up_to: int, since: str = "", known_by: str | None = None
) -> int:
    """Count the real pages that have been fetched `since`, and were first seen before any `known_by`."""
    sql = f"""SELECT count(*) FROM (SELECT 1 FROM {_ON_HOST} AND state = 'ok' AND fetched_at >= :since
        AND coalesce(first_seen_at < :known_by, 1) LIMIT :up_to)"""
    return int(
        store.value(sql, {"site": site, "host": host, "since": since, "known_by": known_by, "up_to": up_to})
    )


def has_working_entry(store: Store, site: str, host: str) -> bool:
    sql = f"SELECT 1 FROM {_ON_HOST} AND state = 'ok' AND is_entry LIMIT 1"
    return bool(store.value(sql, {"site": site, "host": host}))


def failing_since(store: Store, site: str, host: str, since: str) -> list[Failing]:
    """Return some of the pages that once worked, and have failed when they were fetched since then."""
    sql = f"""SELECT * FROM {_ON_HOST} AND state NOT IN ('ok', 'redirect', 'disallowed') AND fetched_at >= :since
        AND EXISTS (SELECT 1 FROM capture WHERE capture.page = page.id AND capture.state = 'ok') LIMIT 1000"""
    return store.records(Failing, sql, {"site": site, "host": host, "since": since})


def last_worked(store: Store, site: str, host: str) -> str:
    """Return when the real page that was fetched last was fetched, or nothing."""
    sql = f"SELECT max(fetched_at) FROM {_ON_HOST} AND state = 'ok'"
    return store.value(sql, {"site": site, "host": host}) or ""


def count_revisited(store: Store, site: str, host: str, up_to: int) -> int:
    sql = f"""SELECT count(*) FROM (SELECT 1 FROM {_ON_HOST} AND state = 'ok'
        AND (SELECT count(*) FROM capture WHERE capture.page = page.id) > 1 LIMIT :up_to)"""
    return int(store.value(sql, {"site": site, "host": host, "up_to": up_to}))


def new_urls(store: Store, site: str, host: str, after: str, limit: int) -> list[str]:
    """Return some of the real pages that were first seen after a time."""
    sql = f"SELECT url FROM {_ON_HOST} AND state = 'ok' AND first_seen_at > :after LIMIT :limit"
    return store.column(sql, {"site": site, "host": host, "after": after, "limit": limit})
