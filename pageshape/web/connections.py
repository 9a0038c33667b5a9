"""The request threads' connections. Each request has one to itself, so a slow one holds up no other."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pageshape.database import Database


class Pool:
    """Opens another connection when all are in use, and keeps `idle` of them for later."""

    def __init__(self, path: Path, idle: int, reclassify_limit: int = 0) -> None:
        self._path, self._idle, self._reclassify_limit = path, idle, reclassify_limit
        self._free: list[Database] = []
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self) -> Iterator[Database]:
        with self._lock:
            db = (
                self._free.pop()
                if self._free
                else Database(self._path, reclassify_limit=self._reclassify_limit)
            )
        try:
            yield db
        finally:
            with self._lock:
                if is_kept := len(self._free) < self._idle:
                    self._free.append(db)
            if not is_kept:
                db.close()

    def close(self) -> None:
        with self._lock:
            while self._free:
                self._free.pop().close()
