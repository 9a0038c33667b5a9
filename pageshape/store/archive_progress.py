"""How far an unfinished `ingest` has got in each archive that workers read."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from pageshape.core.items import Span
from pageshape.store.connection import IN_LIST, Store, as_list


class Progress(NamedTuple):
    size: int
    version: str
    done: int  # bytes


def read(store: Store) -> dict[str, Progress]:
    rows = store.each("SELECT archive, size, version, done FROM archive_progress")
    return {key: Progress(*values) for key, *values in rows}


def save(store: Store, spans: Collection[Span]) -> None:
    """Note that each archive is stored up to the end of its span."""
    with store.transaction():
        store.run_many(
            "REPLACE INTO archive_progress (archive, size, version, done) VALUES (?, ?, ?, ?)",
            ((one.key, one.size, one.version, one.end) for one in spans),
        )


def clear_all(store: Store) -> None:
    store.run("DELETE FROM archive_progress")


def clear(store: Store, keys: Collection[str]) -> None:
    store.run(f"DELETE FROM archive_progress WHERE archive {IN_LIST}", [as_list(keys)])
