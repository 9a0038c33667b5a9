"""A `crawl`: the engine with its workers and outputs, and the chores that are done beside it."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

from pageshape.core.interrupts import stop_on_signals
from pageshape.core.times import HOUR
from pageshape.core.workers.pool import WorkerPool
from pageshape.crawler import fetching, seeding
from pageshape.crawler.engine import STOPPED, Engine, Outputs
from pageshape.crawler.item_export import ItemExporter
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.monitoring import MetricsServer
from pageshape.crawler.scrapy import scrapy_options
from pageshape.crawler.settings import CrawlSettings
from pageshape.crawler.warc import WarcLog
from pageshape.drift.alerts import AlertSender
from pageshape.operations import delete
from pageshape.operations.reprocess import Reprocessor
from pageshape.pipeline.writer import PageWriter, Progress
from pageshape.records import Summary
from pageshape.store import locking, models, pages
from pageshape.store.connection import LockedError
from pageshape.teaching.model_store import ModelStore
from pageshape.teaching.reclassification import Reclassifier

log = logging.getLogger("pageshape")
_TURN_SECONDS = 0.1
_BUSY_SHARE = 0.08  # of the time, while requests are open: enough to get on, and the crawl keeps the rest
_RECHECK_SECONDS = 1.0  # when there was nothing to do
_SWEEPS_PER_RETENTION = 10  # and at least one an hour


def crawl(
    model_store: ModelStore,
    settings: CrawlSettings,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
    pool: WorkerPool | None = None,
) -> Summary:
    store = model_store.store
    with ExitStack() as stack:
        stack.enter_context(locking.sole_crawler(store))
        stop = stack.enter_context(stop_on_signals(stop))
        stack.enter_context(store.waiting_for_locks(stop))
        if settings.retention is not None:
            stack.enter_context(store.erasing())
        summary, outputs = Summary(), Outputs(progress)
        for name, ours in scrapy_options.overridden(settings.scrapy, vars(settings)).items():
            log.warning("scrapy.%s has no effect, because %s is set too", name, ours)
        renders = seeding.needs_browser(store, settings)
        pool = stack.enter_context(closing(pool or fetching.open_pool(replace(settings, render=renders))))
        if settings.metrics:
            stack.enter_context(
                closing(MetricsServer(settings.metrics, store.path, summary, model_store.store.clock))
            )
        if settings.warc:
            outputs.warc = stack.enter_context(closing(WarcLog(settings.warc)))
        if scrapy_options.wants_items(settings.scrapy):
            outputs.items = items = ItemExporter(store, settings, summary)
            stack.callback(
                lambda: items.close(is_finished=summary.stats.get("finish_reason", STOPPED) != STOPPED)
            )
        try:
            engine = stack.enter_context(
                closing(Engine(model_store, settings, pool, outputs, summary, renders))
            )
            stack.enter_context(closing(AlertSender(store.path, model_store.store.clock)))
            chores = _Chores(model_store, engine.writer, settings, engine.scope)
            engine.run(stop, chores)
            if not stop.is_set():
                chores.finish(stop)
        except LockedError:  # what could not be committed stays due
            if not stop.is_set():
                raise
        summary.interrupted = stop.is_set()
        return summary


class _Chores:
    """Reprocessing, reclassifying and retention, in the time that fetching can spare."""

    def __init__(
        self, model_store: ModelStore, writer: PageWriter, settings: CrawlSettings, scope: Scope
    ) -> None:
        self._model_store, self._retention, self._scope = model_store, settings.retention, scope
        self._reprocessing = Reprocessor(writer).steps()
        self._turn = self._tasks()
        self._rest_until = self._recheck_at = 0.0
        self._swept_at = model_store.store.clock()  # the crawl gets a chance to see old pages again first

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
        """Apply the whole retention, as a run ends by itself. The other chores can wait for the next."""
        if self._retention is not None:
            for _ in delete.expire(self._model_store, self._retention, self._scope.will_visit):
                if stop.is_set():
                    return

    def _run_until(self, deadline: float) -> bool:
        """Work until the deadline. Returns False if the tasks came to an end first."""
        for _ in self._turn:
            if time.monotonic() > deadline:
                break
        else:
            return False
        return True

    def _tasks(self) -> Iterator[object]:
        """Yield after each step. Reprocessing may take days, so the other chores are done between its pages."""
        yield from self._urgent_tasks()
        checked = time.monotonic()
        for step in self._reprocessing:
            yield step
            if time.monotonic() - checked > _RECHECK_SECONDS:
                yield from self._urgent_tasks()
                checked = time.monotonic()

    def _urgent_tasks(self) -> Iterator[object]:
        now = self._model_store.store.clock()
        if self._retention is not None:
            interval = min(HOUR, self._retention / _SWEEPS_PER_RETENTION)
            if now - self._swept_at > interval:
                self._swept_at = now
                yield from delete.expire(self._model_store, self._retention, self._scope.will_visit)
        if pages.outdated(store := self._model_store.store, models.version(store), 1):
            yield from Reclassifier(self._model_store).steps()
