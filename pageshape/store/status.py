"""The state of a database and of its crawl, and whether that is healthy."""

from __future__ import annotations

from typing import Any

from pageshape.core import urls
from pageshape.core.times import DAY, describe, from_iso, to_iso
from pageshape.records import Status
from pageshape.store import frontier, labels, locking, look_queue, looks, models, pages, seeds
from pageshape.store.connection import Store
from pageshape.store.events import IS_OPEN

_MAX_ERROR_ROWS = 200
_MAX_AGE = DAY
_MAX_SILENCE = 300.0  # seconds; a crawler reports every few, unless it waits for the database


def newest_fetch(store: Store) -> str | None:
    newest: str | None = store.value("SELECT max(fetched_at) FROM page")
    return newest


def read(store: Store, now: float, features_version: int) -> Status:
    states = store.pairs("SELECT state, count(*) FROM page GROUP BY 1 ORDER BY 2 DESC")
    newest, version = newest_fetch(store), models.version(store)
    next_due = store.value("SELECT min(due_at) FROM frontier WHERE due_at > 0")
    depths = seeds.depths(store)
    is_running, crawler = locking.is_crawling(store), store.setting("crawler", {})
    return Status(
        pages=states.get("ok", 0),
        sites=store.value("SELECT count(*) FROM site_tally WHERE category = ''"),
        labels=labels.count(store),
        states=states,
        categories=store.pairs(
            "SELECT category, count(*) FROM page WHERE category NOT NULL GROUP BY 1 ORDER BY 2 DESC"
        ),
        frontier={
            "seeds": store.value("SELECT count(*) FROM seed"),
            "due": frontier.count_due(store, depths, now),
            "later": frontier.count_later(store, depths, now),
        },
        errors=_errors(store, now),
        crawler={
            **crawler,
            "running": is_running,
            "died": bool(crawler.get("running")) and not is_running,
            "shard": store.setting("shard"),
            "next_due_at": next_due and to_iso(next_due),
        },
        model_version=version,
        outdated=pages.count_outdated(store, models.oldest_valid_version(store)),
        oldest_fetch=store.value("SELECT min(fetched_at) FROM page"),
        newest_fetch=newest,
        age_seconds=None if newest is None else round(max(0, now - from_iso(newest))),
        open_events=store.value(f"SELECT count(*) FROM event WHERE {IS_OPEN}"),
        unsent_alerts=store.value("SELECT count(*) FROM alert"),
        unsure=store.pairs("SELECT category, count(*) FROM page WHERE unsure GROUP BY 1 ORDER BY 2 DESC"),
        to_reprocess=pages.count_with_html(store, below=features_version),
        without_html=pages.count_without_html(store),
        looks=looks.counts(store) | ({"waiting": waiting} if (waiting := look_queue.count(store)) else {}),
    )


def _errors(store: Store, now: float) -> list[dict[str, Any]]:
    """List why pages failed, by host, and the hosts that are being left alone."""
    groups: dict[tuple[str, str, str], dict[str, Any]] = {}
    for url, state, detail in store.each(
        "SELECT url, state, detail FROM page WHERE state NOT IN ('ok', 'redirect')"
    ):
        host = urls.origin(url).partition("://")[2] or "files"
        first = {"host": host, "state": state, "reason": detail, "pages": 0, "example": url}
        groups.setdefault((host, state, detail), first)["pages"] += 1
    deferred = [
        {
            "host": origin.partition("://")[2],
            "state": "deferred",
            "reason": problem,
            "pages": 0,
            "example": origin,
        }
        for origin, problem in store.each(
            """SELECT origin, problem FROM host WHERE failures > 0 AND (pending OR ready_at > ?)
            AND root IN (SELECT root FROM seed)""",
            [now],
        )
    ]
    return [*deferred, *sorted(groups.values(), key=lambda row: -row["pages"])][:_MAX_ERROR_ROWS]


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
    """Return True if nothing is due and nothing fails, which on a quiet site can last for days."""
    has_failed = store.value(
        "SELECT 1 FROM page WHERE fetched_at > ? AND state IN ('error', 'blocked')", [newest]
    )
    return not has_failed and not frontier.count_due(store, seeds.depths(store), now)
