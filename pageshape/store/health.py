"""Whether the crawler is alive and the data fresh. It reads a few rows, so it can be asked often."""

from __future__ import annotations

from pageshape.core.times import DAY, describe, from_iso, to_iso
from pageshape.store import frontier, locking, seeds
from pageshape.store.connection import Store

_MAX_AGE = DAY
_MAX_SILENCE = 300.0  # seconds; a crawler reports every few, unless it waits for the database


def problems(store: Store, now: float, max_age: float | None = None) -> list[str]:
    crawler, is_running = store.setting("crawler", {}), locking.is_crawling(store)
    found = []
    heard = crawler.get("heartbeat_at")
    if is_running and now - from_iso(heard) > _MAX_SILENCE:
        found.append(f"the crawler has been silent since {heard}")
    elif not is_running and crawler.get("running"):
        found.append(f"the crawler died; it was last heard at {heard}")
    elif not is_running and crawler.get("watch"):
        found.append(f"the watching crawler was stopped at {heard}")
    if is_running and (left_out := crawler.get("left_out")):
        found.append(f"the crawler leaves out {left_out:,} of its sites or seeds; its log says why")

    sql = "SELECT fetched_at FROM page WHERE state = 'ok' AND fetched_at < ? ORDER BY fetched_at DESC LIMIT 1"
    newest = store.value(sql, [to_iso(now + DAY)])  # a mistyped date must not pass for fresh
    limit = _MAX_AGE if max_age is None else max_age
    if newest is None:
        is_starting = is_running and now - from_iso(crawler["started_at"]) < limit
        if not is_starting or store.value("SELECT 1 FROM page WHERE state != 'redirect' LIMIT 1"):
            found.append("no real page is stored; `pageshape status` shows any errors")
    elif (age := now - from_iso(newest)) > limit and not (
        max_age is None and is_running and _is_resting(store, newest, now)
    ):
        found.append(f"the data is stale: the last page was fetched {describe(age)} ago, at {newest}")
    return found


def _is_resting(store: Store, newest: str, now: float) -> bool:
    """On a site that seldom changes, days can pass with nothing due and nothing failing."""
    has_failed = store.value(
        "SELECT 1 FROM page WHERE fetched_at > ? AND state IN ('error', 'blocked')", [newest]
    )
    return not has_failed and not frontier.count_due(store, seeds.depths(store), now)
