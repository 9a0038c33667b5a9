"""The stored pages that the user's feeds and item pipelines do not safely have yet."""

from __future__ import annotations

from collections.abc import Collection

from pageshape.store.connection import Store


def add(store: Store, urls: Collection[str]) -> None:
    """Queue the real pages among these URLs, in this order."""
    sql = "REPLACE INTO feed_queue (page) SELECT id FROM page WHERE url = ? AND state = 'ok'"
    store.run_many(sql, ((url,) for url in urls))


def after(store: Store, ticket: int, limit: int) -> dict[int, str]:
    """Return the next URLs by their tickets."""
    sql = "SELECT ticket, url FROM feed_queue JOIN page ON id = page WHERE ticket > ? ORDER BY ticket LIMIT ?"
    return store.pairs(sql, [ticket, limit])


def count(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM feed_queue"))


def remove_up_to(store: Store, ticket: int) -> None:
    store.run("DELETE FROM feed_queue WHERE ticket <= ?", [ticket])
