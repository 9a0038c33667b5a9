"""Upkeep during a crawl: reprocessing, reclassifying and retention, in the time that fetching can spare."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator

from pageshape.core.times import HOUR
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.settings import CrawlSettings
from pageshape.operations import delete
from pageshape.operations.reprocess import Reprocessor
from pageshape.teaching import reclassification
from pageshape.teaching.model_store import ModelStore

_TURN_SECONDS = 0.1
_BUSY_SHARE = 0.08  # of the time, while requests are open: enough to get on, and the crawl keeps the rest
_RECHECK_SECONDS = 1.0  # when there was nothing to do
_SWEEPS_PER_RETENTION = 10  # and at least one an hour


class Background:
    def __init__(self, model_store: ModelStore, settings: CrawlSettings, scope: Scope) -> None:
        self._model_store, self._retention, self._scope = model_store, settings.retention, scope
        self._reprocessing = Reprocessor(model_store).steps()
        self._turn = self._tasks()
        self._rest_until = self._recheck_at = 0.0
        self._swept_at = model_store.clock()  # the crawl gets a chance to see old pages again first

    def work(self, is_busy: bool) -> bool:
        """Take a short turn if one is due, and say whether there is more to do right away."""
        started = time.monotonic()
        if started < self._recheck_at or (is_busy and started < self._rest_until):
            return False
        is_finished = not self._run_until(started + _TURN_SECONDS)
        ended = time.monotonic()
        self._rest_until = started + (ended - started) / _BUSY_SHARE
        if is_finished:
            self._turn, self._recheck_at = self._tasks(), ended + _RECHECK_SECONDS
        return not is_finished

    def finish(self, stop: threading.Event) -> None:
        """A run that ends by itself applies the retention whole. The rest can wait for the next."""
        if self._retention is not None:
            for _ in delete.expire(self._model_store, self._retention, self._scope.will_visit):
                if stop.is_set():
                    return

    def _run_until(self, deadline: float) -> bool:
        """False if the tasks came to an end first."""
        for _ in self._turn:
            if time.monotonic() > deadline:
                break
        else:
            return False
        return True

    def _tasks(self) -> Iterator[object]:
        """Reprocessing may take days, so the others are looked at between its pages."""
        yield from self._urgent_tasks()
        checked = time.monotonic()
        for step in self._reprocessing:
            yield step
            if time.monotonic() - checked > _RECHECK_SECONDS:
                yield from self._urgent_tasks()
                checked = time.monotonic()

    def _urgent_tasks(self) -> Iterator[object]:
        now = self._model_store.clock()
        if self._retention is not None:
            interval = min(HOUR, self._retention / _SWEEPS_PER_RETENTION)
            if now - self._swept_at > interval:
                self._swept_at = now
                yield from delete.expire(self._model_store, self._retention, self._scope.will_visit)
        yield from reclassification.steps(self._model_store)
