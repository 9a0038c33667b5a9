"""The crawl's queue. A URL stays due until the transaction that stores its page says otherwise.

A host's `root` is the site of the seed from which it was found.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import astuple
from typing import NamedTuple

from pageshape.records import Seed
from pageshape.store.connection import IN_LIST, Row, Store, as_list
from pageshape.urls import sorted_query


class Entry(NamedTuple):
    url: str
    host: int
    kind: str = "page"  # or "sitemap"
    depth: int = 0
    priority: float = 0.0  # lowest first
    pages_without_new_text: int = 0  # in a row, on the way to it
    hops: int = 0  # redirects followed to get here
    anchor: str = ""


def seeds(store: Store) -> list[Seed]:
    return [Seed(*row) for row in store.each("SELECT url, root, scope, max_depth FROM seed")]


def save_seed(store: Store, seed: Seed) -> None:
    store.run("REPLACE INTO seed VALUES (?, ?, ?, ?)", astuple(seed))
    store.set_setting("seeds_version", store.setting("seeds_version", 0) + 1)


def remove_seed(store: Store, url: str) -> bool:
    store.set_setting("seeds_version", store.setting("seeds_version", 0) + 1)
    return store.run("DELETE FROM seed WHERE url = ?", [url]).rowcount > 0


def host_id(store: Store, origin: str, root: str, claim: bool = False) -> int:
    """`claim` moves a host that another seed's crawl found to this root."""
    store.run("INSERT OR IGNORE INTO host (origin, root) VALUES (?, ?)", [origin, root])
    if claim:
        store.run("UPDATE host SET root = ? WHERE origin = ?", [root, origin])
    return int(store.value("SELECT id FROM host WHERE origin = ?", [origin]))


def known_depths(store: Store, urls: Iterable[str]) -> dict[str, int]:
    return store.pairs(f"SELECT url, depth FROM frontier WHERE url {IN_LIST}", [as_list(urls)])


def known_orders(store: Store, queries: Iterable[str]) -> dict[str, str]:
    """For each of these `sorted_query` forms, the URL that was queued first."""
    sql = f"SELECT sorted_query, url FROM frontier WHERE sorted_query {IN_LIST} ORDER BY id DESC"
    return store.pairs(sql, [as_list(queries)])


def add(store: Store, entries: Sequence[Entry]) -> None:
    store.run_many(
        """INSERT OR IGNORE INTO frontier
        (url, host, kind, depth, priority, pages_without_new_text, hops, anchor, sorted_query)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [(*entry, sorted_query(entry.url)) for entry in entries],
    )
    for host in {entry.host for entry in entries}:
        store.run("UPDATE host SET pending = 1 WHERE id = ? AND NOT pending", [host])


def move_up(store: Store, url: str, depth: int, refetch: bool) -> None:
    """A shorter way to a URL was found. With `refetch`, its links get their new depths too."""
    again = ", due_at = 0, etag = NULL, modified = NULL" if refetch else ""
    changed = store.column(
        f"""UPDATE frontier SET priority = priority - depth + ?1, depth = ?1 {again}
        WHERE url = ?2 AND depth > ?1 RETURNING host""",
        [depth, url],
    )
    _mark_pending(store, changed)


def count_pattern(store: Store, host: int, pattern: str, more: int) -> int:
    """Add to the number of URLs that have this pattern, and return what it was before."""
    sql = """INSERT INTO url_pattern VALUES (?1, ?2, ?3)
        ON CONFLICT DO UPDATE SET urls = urls + ?3 RETURNING urls - ?3"""
    return int(store.value(sql, [host, pattern, more]))


def make_due(store: Store, now: float) -> None:
    sql = "UPDATE frontier SET due_at = 0 WHERE due_at > 0 AND due_at <= ? RETURNING host"
    _mark_pending(store, store.column(sql, [now]))


def make_url_due(store: Store, url: str) -> None:
    sql = "UPDATE frontier SET due_at = 0 WHERE url = ? RETURNING host"
    _mark_pending(store, store.column(sql, [url]))


def reread_robots(store: Store, root: str) -> None:
    store.run("UPDATE host SET robots_at = 0 WHERE root = ?", [root])


def refresh(store: Store, roots: Collection[str], in_full: bool = False) -> None:
    """Make every URL of these sites due. `in_full` forgoes conditional requests."""
    hosts = f"SELECT id FROM host WHERE root {IN_LIST}"
    validators = ", etag = NULL, modified = NULL" if in_full else ""
    store.run(f"UPDATE frontier SET due_at = 0 {validators} WHERE host IN ({hosts})", [as_list(roots)])
    for root in roots:
        reread_robots(store, root)


def reopen(store: Store, roots: Collection[str]) -> None:
    """At the start of a run: look at every host again, and forget our own back-off."""
    store.run(
        f"""UPDATE host SET pending = 1, failures = iif(asked_to_wait, 1, 0),
        ready_at = iif(failures AND NOT asked_to_wait, 0, ready_at)
        WHERE root {IN_LIST}""",
        [as_list(roots)],
    )


def retry_failed(store: Store, url: str) -> None:
    """A seed that gave no page is tried again whenever it is named."""
    store.run(
        """UPDATE frontier SET due_at = 0 WHERE url = ?1
        AND (SELECT state FROM page WHERE url = ?1) NOT IN ('ok', 'redirect')""",
        [url],
    )


def pending_hosts(
    store: Store, roots: Collection[str], before: float, skip: Iterable[int], limit: int
) -> list[Row]:
    return store.rows(
        f"""SELECT * FROM host WHERE pending AND ready_at <= ? AND root {IN_LIST}
        AND id NOT {IN_LIST} ORDER BY ready_at LIMIT ?""",
        [before, as_list(roots), as_list(skip), limit],
    )


def due(store: Store, host: int, max_depth: int | None, limit: int, newest: bool = False) -> list[Row]:
    return store.rows(
        f"""SELECT * FROM frontier WHERE host = ?1 AND due_at = 0 AND (?2 IS NULL OR depth <= ?2)
        ORDER BY {"id DESC" if newest else "priority, id"} LIMIT ?3""",
        [host, max_depth, limit],
    )


def update_entry(store: Store, entry: int, values: Mapping[str, object]) -> None:
    store.update("frontier", entry, values)


def update_host(store: Store, host: int, values: Mapping[str, object]) -> None:
    store.update("host", host, values)


def waiting(store: Store, roots: Collection[str], max_depth: int | None) -> int:
    sql = f"""SELECT count(*) FROM frontier WHERE due_at = 0 AND (?2 IS NULL OR depth <= ?2)
        AND kind = 'page' AND host IN (SELECT id FROM host WHERE root {IN_LIST.replace("?", "?1")})"""
    return int(store.value(sql, [as_list(roots), max_depth]))


def has_unvisited(store: Store, site: str) -> bool:
    """Whether a first crawl of this site is still under way."""
    return bool(
        store.value(
            """SELECT 1 FROM frontier WHERE due_at = 0 AND interval IS NULL AND kind = 'page'
            AND host IN (SELECT id FROM host WHERE root = ? AND pending) LIMIT 1""",
            [site],
        )
    )


def _mark_pending(store: Store, hosts: Iterable[int]) -> None:
    store.run_many("UPDATE host SET pending = 1 WHERE id = ?", [(host,) for host in set(hosts)])


def ready_at(store: Store, netloc: str) -> float:
    """When a host may next be asked, over http or https."""
    sql = "SELECT max(ready_at) FROM host WHERE origin IN ('http://' || ?1, 'https://' || ?1)"
    return float(store.value(sql, [netloc]) or 0)


def drop_validators(store: Store, url: str) -> None:
    """After a failure the next answer must be a whole page, not a 304."""
    store.run("UPDATE frontier SET etag = NULL, modified = NULL WHERE url = ?", [url])


def entry_ids(store: Store, urls: Iterable[str]) -> dict[str, int]:
    return store.pairs(f"SELECT url, id FROM frontier WHERE url {IN_LIST}", [as_list(urls)])


def origins(store: Store, hosts: Iterable[int]) -> dict[int, str]:
    return store.pairs(f"SELECT id, origin FROM host WHERE id {IN_LIST}", [as_list(hosts)])
