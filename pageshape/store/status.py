"""The state of a database and of its crawl."""

from __future__ import annotations

from typing import Any

from pageshape.core import urls
from pageshape.core.times import from_iso, to_iso
from pageshape.records import Status
from pageshape.store import frontier, labels, locking, look_queue, looks, models, pages, seeds
from pageshape.store.connection import Store

_MAX_ERROR_ROWS = 200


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
        outdated=pages.count_outdated(store, version),
        oldest_fetch=store.value("SELECT min(fetched_at) FROM page"),
        newest_fetch=newest,
        age_seconds=None if newest is None else round(max(0, now - from_iso(newest))),
        open_events=store.value(
            "SELECT count(*) FROM event WHERE NOT (accepted OR seen) AND ended_at IS NULL"
        ),
        unsent_alerts=store.value("SELECT count(*) FROM alert"),
        to_reprocess=pages.count_with_html(store, below=features_version),
        without_html=pages.count_without_html(store),
        looks=looks.counts(store) | ({"waiting": waiting} if (waiting := look_queue.count(store)) else {}),
    )


def _errors(store: Store, now: float) -> list[dict[str, Any]]:
    """Why pages failed, by host; and hosts that are being left alone."""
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
