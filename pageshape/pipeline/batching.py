"""Gathering pages into batches, for the crawler, `ingest` and `reprocess` alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Batcher(Generic[T]):
    """Large batches write fastest, and old ones keep readers and links waiting.

    Parameters
    ----------
    commit
        Stores one batch. Meanwhile it may add to `pending`, which is the next.
    max_items, max_seconds
        A batch is committed when it is this large, or this long after the one before.
    """

    def __init__(self, commit: Callable[[list[T]], object], max_items: int, max_seconds: float) -> None:
        self.pending: list[T] = []
        self._commit, self._max_items, self._max_seconds = commit, max_items, max_seconds
        self._committed_at = time.monotonic()

    @property
    def waited(self) -> float:
        """Seconds since the last commit."""
        return time.monotonic() - self._committed_at

    def add(self, items: Iterable[T] = ()) -> None:
        """Take these, and commit if a batch is due."""
        self.pending.extend(items)
        if len(self.pending) >= self._max_items or (self.pending and self.waited > self._max_seconds):
            self.flush()

    def flush(self) -> None:
        """Commit one batch now, even if nothing is pending."""
        batch, self.pending = self.pending[: self._max_items], self.pending[self._max_items :]
        self._commit(batch)
        self._committed_at = time.monotonic()
