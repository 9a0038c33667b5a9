"""What a running crawl tells `status` about itself."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable

from pageshape.core.times import to_iso
from pageshape.records import Summary
from pageshape.store.connection import Store

_EVERY = 5.0  # seconds
_SMALL = 1000  # pages; until then every batch is reported
_RECENT = 60.0  # seconds over which the rate is taken


class Heartbeat:
    def __init__(self, store: Store, watch: bool, started: float) -> None:
        self._store, self._watch, self._started = store, watch, started
        self._at, self._total = 0.0, 0
        self._count_after = 0.0
        self._marks: deque[tuple[float, int]] = deque()  # times and totals, from the first page on

    def beat(self, summary: Summary, now: float, last: bool, waiting: Callable[[], int]) -> bool:
        """Record that the crawl is alive, if it is time to; and say whether it was."""
        if not (last or now - self._at > _EVERY or self._total < summary.total < _SMALL):
            return False
        if last or time.monotonic() > self._count_after:
            before = time.monotonic()
            summary.waiting = waiting()
            # Counting a huge frontier is slow, so it gets at most a fiftieth of the time.
            self._count_after = before + 50 * (time.monotonic() - before)
        state = {
            "running": not last,
            "stopped": summary.interrupted,
            "pid": os.getpid(),
            "watch": self._watch,
            "started_at": to_iso(self._started),
            "heartbeat_at": to_iso(now),
            "fetched": summary.total,
            "left_out": len(summary.unread),
            "pages_per_second": round(self._rate(now, summary.total), 2),
        }
        self._store.set_setting("crawler", state)
        self._at, self._total = now, summary.total
        return True

    def _rate(self, now: float, total: int) -> float:
        if total:
            self._marks.append((now, total))
        while len(self._marks) > 2 and self._marks[1][0] < now - _RECENT:
            self._marks.popleft()
        since, base = self._marks[0] if self._marks else (now, 0)
        return (total - base) / (now - since) if now > since else 0.0
