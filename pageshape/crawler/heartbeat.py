"""What a running crawl tells `status` about itself."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from pageshape.records import Summary
from pageshape.store.connection import Store
from pageshape.times import to_iso

_EVERY = 5.0  # seconds
_SMALL = 1000  # pages; until then every batch is reported
_RECENT = 60.0  # seconds after which the rate is the latest, and no longer the mean


class Heartbeat:
    def __init__(self, store: Store, watch: bool, started: float) -> None:
        self._store, self._watch, self._started = store, watch, started
        self._at, self._total = 0.0, 0
        self._count_after = 0.0

    def beat(self, summary: Summary, now: float, last: bool, waiting: Callable[[], int]) -> bool:
        """Record that the crawl is alive, if it is time to; and say whether it was."""
        if not (last or now - self._at > _EVERY or self._total < summary.total < _SMALL):
            return False
        if last or time.monotonic() > self._count_after:
            before = time.monotonic()
            summary.waiting = waiting()
            # Counting a huge frontier is slow, so it gets at most a fiftieth of the time.
            self._count_after = before + 50 * (time.monotonic() - before)
        since, base = (self._at, self._total) if now - self._started > _RECENT else (self._started, 0)
        state = {
            "running": not last,
            "pid": os.getpid(),
            "watch": self._watch,
            "started_at": to_iso(self._started),
            "heartbeat_at": to_iso(now),
            "fetched": summary.total,
            "pages_per_second": round((summary.total - base) / max(now - since, 1), 2),
        }
        self._store.set_setting("crawler", state)
        self._at, self._total = now, summary.total
        return True
