"""The crawl's queue. A URL stays due until the transaction that stores its page says otherwise.

A host's `root` is the site of the seed from which it was found. A URL that is on trial, because
it may be a file or one of endless combinations, is held back until others of its trial have proved to be pages.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pageshape.core.times import DAY
from pageshape.core.urls import sorted_query, token_form
from pageshape.store.connection import IN_LIST, Store, as_list

CLOCK_SLACK = 5.0  # seconds by which a stored time may lie ahead without the clock having been set back
_NO_VALIDATORS = "etag = NULL, modified = NULL, checksum = NULL"  # so that the page is read in full


class Entry(NamedTuple):
    url: str
    host: int
    kind: str = "page"  # or "sitemap"
    depth: int = 0
    priority: float = 0.0  # lowest first
    pages_without_new_text: int = 0  # in a row, on the way to it
    hops: int = 0  # redirects followed to get here
    anchor: str = ""
    trial: str | None = None
    due_at: float | None = 0.0  # None while its trial holds it back


@dataclass(frozen=True)
class StoredHost:
    id: int
    origin: str
    root: str
    in_scope: bool
    lent_by: str | None
    ready_at: float
    asked_at: float
    failures: int
    failing_since: float | None
    problem: str
    asked_to_wait: bool
    robots: str
    robots_at: float


@dataclass(frozen=True)
class StoredEntry:
    """An `Entry` that is in the frontier, with what its visits so far have shown."""

    id: int
    url: str
    host: int
    kind: str
    depth: int
    priority: float
    pages_without_new_text: int
    hops: int
    anchor: str
    trial: str | None
    interval: float | None  # seconds between visits; None until it has been visited
    due_at: float | None
    attempts: int
    moved_to: str | None
    etag: str | None
    modified: str | None
    checksum: int | None


@dataclass(frozen=True)
class Answer:
    """What a URL gave. All but `is_judged` are None if no page is stored for it."""

    is_judged: bool
    state: str | None
    redirect: str | None
    digest: int | None


@dataclass(frozen=True)
class HeldTrial:
    host: int
    trial: str
    urls: int
    example: str


def host_row(store: Store, origin: str) -> StoredHost | None:
    return store.record(StoredHost, "SELECT * FROM host WHERE origin = ?", [origin])


def save_host(
    store: Store, origin: str, root: str, in_scope: bool = True, lent_by: str | None = None
) -> StoredHost:
    """Add a host, or move it to another root. The root that it is `lent_by` gets it back when it is next crawled."""
    return store.records(
        StoredHost,
        """INSERT INTO host (origin, root, in_scope, lent_by) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (origin)
        DO UPDATE SET root = ?2, in_scope = ?3, lent_by = ?4, pending = 1 RETURNING *""",
        [origin, root, in_scope, lent_by],
    )[0]


def take_back_hosts(store: Store, roots: Collection[str]) -> None:
    sql = f"UPDATE host SET root = lent_by, lent_by = NULL WHERE lent_by NOT NULL AND lent_by {IN_LIST}"
    store.run(sql, [as_list(roots)])


def known_depths(store: Store, urls: Iterable[str]) -> dict[str, int]:
    return store.pairs(f"SELECT url, depth FROM frontier WHERE url {IN_LIST}", [as_list(urls)])


def entry_of(store: Store, url: str) -> StoredEntry | None:
    return store.record(StoredEntry, "SELECT * FROM frontier WHERE url = ?", [url])


def remove_entry(store: Store, entry: int) -> None:
    store.run("DELETE FROM frontier WHERE id = ?", [entry])


def moves(store: Store) -> dict[str, str]:
    """Return the permanent redirects of seeds, and of the URLs that those lead to."""
    return store.pairs("SELECT url, moved_to FROM frontier WHERE moved_to NOT NULL")


def hosts_of(store: Store, roots: Collection[str]) -> list[StoredHost]:
    return store.records(StoredHost, f"SELECT * FROM host WHERE root {IN_LIST}", [as_list(roots)])


def set_in_scope(store: Store, host: int, in_scope: bool) -> None:
    """Take a host into the scope or out of it.

    Out of scope, a host keeps its queue, and is asked only for sitemaps that others name anew.
    """
    store.update("host", host, {"in_scope": in_scope, "pending": in_scope})
    if not in_scope:
        store.run("DELETE FROM frontier WHERE kind = 'sitemap' AND host = ?", [host])


def known_orders(store: Store, queries: Iterable[str]) -> dict[str, str]:
    """Return, for each of these `sorted_query` forms, the URL that was queued first."""
    sql = f"SELECT sorted_query, url FROM frontier WHERE sorted_query {IN_LIST} ORDER BY id DESC"
    return store.pairs(sql, [as_list(queries)])


def answers_by_token_form(store: Store, form: str, limit: int) -> list[Answer]:
    """Return the newest entries with this `token_form`, each with what it gave; all NULL if no page is stored."""
    sql = """SELECT interval NOT NULL OR due_at IS NULL AS is_judged, state, redirect,
        coalesce(steady_digest, digest) AS digest FROM frontier LEFT JOIN page USING (url)
        WHERE token_form = ? ORDER BY frontier.id DESC LIMIT ?"""
    return store.records(Answer, sql, [form, limit])


def root_of(store: Store, host: int) -> str:
    return str(store.value("SELECT root FROM host WHERE id = ?", [host]))


def add(store: Store, entries: Sequence[Entry]) -> None:
    store.run_many(
        """INSERT OR IGNORE INTO frontier
        (url, host, kind, depth, priority, pages_without_new_text, hops, anchor, trial, due_at, sorted_query,
        token_form) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [(*entry, sorted_query(entry.url), token_form(entry.url)) for entry in entries],
    )
    for host in {entry.host for entry in entries}:
        store.run("UPDATE host SET pending = 1 WHERE id = ? AND NOT pending", [host])


def mark_listed(store: Store, listed: Sequence[str]) -> None:
    """Note that a sitemap or feed names these URLs."""
    store.run(f"UPDATE frontier SET is_listed = 1 WHERE url {IN_LIST} AND NOT is_listed", [as_list(listed)])


def move_up(store: Store, url: str, depth: int, refetch: bool) -> None:
    """Lower a URL's depth, because a shorter way to it was found. With `refetch`, its links follow."""
    again = f", due_at = min(due_at, 0), {_NO_VALIDATORS}" if refetch else ""
    changed = store.column(
        f"""UPDATE frontier SET priority = priority - depth + ?1, depth = ?1 {again}
        WHERE url = ?2 AND depth > ?1 RETURNING host""",
        [depth, url],
    )
    _mark_pending(store, changed)


def count_pattern(store: Store, host: int, pattern: str, more: int) -> int:
    """Add to a number that is kept for a host's URLs of one pattern, and return what it was before."""
    sql = """INSERT INTO url_pattern VALUES (?1, ?2, ?3)
        ON CONFLICT DO UPDATE SET urls = urls + ?3 RETURNING urls - ?3"""
    return int(store.value(sql, [host, pattern, more]))


def pattern_count(store: Store, origin: str, pattern: str) -> int:
    sql = "SELECT urls FROM url_pattern WHERE host = (SELECT id FROM host WHERE origin = ?) AND pattern = ?"
    return int(store.value(sql, [origin, pattern]) or 0)


def pattern_counts(store: Store, host: int, patterns: Iterable[str]) -> dict[str, int]:
    sql = f"SELECT pattern, urls FROM url_pattern WHERE host = ? AND pattern {IN_LIST}"
    return store.pairs(sql, [host, as_list(patterns)])


def release_held(store: Store, host: int, trial: str, limit: int) -> int:
    """Make the first few URLs of a trial due, and say how many there were."""
    first = (
        "SELECT id FROM frontier WHERE host = ? AND trial = ? AND due_at IS NULL ORDER BY priority LIMIT ?"
    )
    hosts = store.column(
        f"UPDATE frontier SET due_at = 0 WHERE id IN ({first}) RETURNING host", [host, trial, limit]
    )
    _mark_pending(store, hosts)
    return len(hosts)


def held(store: Store, roots: Collection[str]) -> list[HeldTrial]:
    """Return each trial that holds URLs back, with their number and one of them."""
    sql = f"""SELECT host, trial, count(*) AS urls, min(url) AS example FROM frontier INDEXED BY frontier_held
        WHERE due_at IS NULL AND host IN (SELECT id FROM host WHERE in_scope AND root {IN_LIST}) GROUP BY host, trial"""
    return store.records(HeldTrial, sql, [as_list(roots)])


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
    validators = f", {_NO_VALIDATORS}" if in_full else ""
    store.run(
        f"UPDATE frontier SET due_at = 0 {validators} WHERE due_at NOT NULL AND host IN ({hosts})",
        [as_list(roots)],
    )
    for root in roots:
        reread_robots(store, root)


def reread_links(store: Store, roots: Collection[str]) -> None:
    """Have these sites' pages read in full when they next fall due, also if they have not changed."""
    sql = f"UPDATE frontier SET {_NO_VALIDATORS} WHERE host IN (SELECT id FROM host WHERE root {IN_LIST})"
    store.run(sql, [as_list(roots)])


def reopen(store: Store, roots: Collection[str]) -> None:
    """Make a starting run look at every host again, and forget our own back-off."""
    store.run(
        f"""UPDATE host SET pending = 1, failures = iif(asked_to_wait, 1, 0),
        ready_at = iif(failures AND NOT asked_to_wait, 0, ready_at)
        WHERE root {IN_LIST}""",
        [as_list(roots)],
    )


def correct_clock(store: Store, now: float) -> None:
    """Bring back the times that were noted while the clock was ahead. Each pause keeps its length."""
    ahead = store.column(
        """UPDATE host SET ready_at = ready_at - (asked_at - ?1), asked_at = ?1, failing_since = min(failing_since, ?1)
        WHERE asked_at > ?1 + ?2 RETURNING id""",
        [now, CLOCK_SLACK],
    )
    store.run("UPDATE host SET robots_at = 0 WHERE robots_at > ?", [now + CLOCK_SLACK])
    # A URL waits for its interval, or for a Retry-After of up to a day.
    sql = f"""UPDATE frontier SET due_at = 0 WHERE due_at > ?1 AND due_at > ?1 + coalesce(interval, 0)
        AND (due_at > ?1 + ?2 OR host {IN_LIST}) RETURNING host"""
    _mark_pending(store, store.column(sql, [now + CLOCK_SLACK, DAY, as_list(ahead)]))


def retry_failed(store: Store, url: str) -> None:
    """Make a seed that gave no page due again, and take it off any trial."""
    store.run("UPDATE frontier SET trial = NULL, due_at = coalesce(due_at, 0) WHERE url = ?", [url])
    store.run(
        """UPDATE frontier SET due_at = 0 WHERE url = ?1
        AND (SELECT state FROM page WHERE url = ?1) NOT IN ('ok', 'redirect')""",
        [url],
    )


def retry_blocked(store: Store, seed: str) -> None:
    """If a seed was refused, as after a wrong password, make all the refused pages of its site due."""
    store.run(
        """UPDATE frontier SET due_at = 0 WHERE url IN (SELECT url FROM page WHERE state = 'blocked'
        AND site = (SELECT site FROM page WHERE url = ? AND state = 'blocked'))""",
        [seed],
    )


def pending_hosts(store: Store, before: float) -> Iterator[tuple[int, str]]:
    """Yield the id and root of each host that may have a due URL and is ready by then, the earliest first."""
    sql = "SELECT id, root FROM host WHERE pending AND ready_at <= ? ORDER BY ready_at"
    return ((number, root) for number, root in store.each(sql, [before]))


def host_by_id(store: Store, host: int) -> StoredHost:
    return store.records(StoredHost, "SELECT * FROM host WHERE id = ?", [host])[0]


_DUE_ON_HOST = """SELECT * FROM frontier WHERE host = ?1 AND due_at = 0 AND (?2 IS NULL OR depth <= ?2)
    AND (kind = 'sitemap' OR (SELECT in_scope FROM host WHERE id = ?1))"""


def due(
    store: Store, host: int, max_depth: int | None, limit: int, newest: bool = False
) -> list[StoredEntry]:
    order = "id DESC" if newest else "priority, id"
    return store.records(StoredEntry, f"{_DUE_ON_HOST} ORDER BY {order} LIMIT ?3", [host, max_depth, limit])


def due_matching(
    store: Store, host: int, max_depth: int | None, limit: int, regex: str, since: int
) -> list[StoredEntry]:
    """Return a host's due entries that match the regex, from the id `since` on."""
    sql = f"{_DUE_ON_HOST} AND id >= ?5 AND url REGEXP ?4 ORDER BY priority, id LIMIT ?3"
    return store.records(StoredEntry, sql, [host, max_depth, limit, regex, since])


def last_id(store: Store) -> int:
    return int(store.value("SELECT max(id) FROM frontier") or 0)


def update_entry(store: Store, entry: int, values: Mapping[str, object]) -> None:
    store.update("frontier", entry, values)


def update_host(store: Store, host: int, values: Mapping[str, object]) -> None:
    store.update("host", host, values)


def count_due(store: Store, depths: Mapping[str, int | None], until: float = 0.0) -> int:
    """Count the pages due by `until` that a crawl of these roots will fetch, each root to its depth."""
    return _count(store, depths, "due_at = 0") + (
        _count(store, depths, "due_at > 0 AND due_at <= ?2", until) if until else 0
    )


def count_later(store: Store, depths: Mapping[str, int | None], now: float) -> int:
    return _count(store, depths, "due_at > 0 AND due_at > ?2", now)


def count_too_deep(store: Store, depths: Mapping[str, int | None]) -> int:
    limited = {root: depth for root, depth in depths.items() if depth is not None}
    return _count(store, dict.fromkeys(limited), "due_at = 0") - _count(store, limited, "due_at = 0")


def _count(store: Store, depths: Mapping[str, int | None], when: str, *values: float) -> int:
    sql = f"""WITH wanted AS MATERIALIZED (
            SELECT host.id, value AS max_depth FROM json_each(?1) CROSS JOIN host ON host.root = key WHERE in_scope)
        SELECT count(*) FROM frontier JOIN wanted ON wanted.id = host
        WHERE {when} AND kind = 'page' AND (max_depth IS NULL OR depth <= max_depth)"""
    return int(store.value(sql, [json.dumps(depths), *values]))


def has_unvisited(store: Store, site: str) -> bool:
    """Return True if a first crawl of this site is still under way."""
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
    """Return when a host may next be asked, over http or https."""
    sql = "SELECT max(ready_at) FROM host WHERE origin IN ('http://' || ?1, 'https://' || ?1)"
    return float(store.value(sql, [netloc]) or 0)


def drop_validators(store: Store, *urls: str) -> None:
    """Make the next answer for each of these URLs a whole page, and not a 304."""
    store.run_many(f"UPDATE frontier SET {_NO_VALIDATORS} WHERE url = ?", [(url,) for url in urls])


def entry_ids(store: Store, urls: Iterable[str]) -> dict[str, int]:
    return store.pairs(f"SELECT url, id FROM frontier WHERE url {IN_LIST}", [as_list(urls)])


def origins(store: Store, hosts: Iterable[int]) -> dict[int, str]:
    return store.pairs(f"SELECT id, origin FROM host WHERE id {IN_LIST}", [as_list(hosts)])
