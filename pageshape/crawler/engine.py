"""The crawl loop: lease URLs, collect what comes back, commit it."""

from __future__ import annotations

import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace

from pageshape.crawler.fetches import ROBOTS, Fetcher, FetchResult
from pageshape.crawler.fetching import LocalFetcher
from pageshape.crawler.heartbeat import Heartbeat
from pageshape.crawler.links.discovery import Discovery
from pageshape.crawler.links.focus import Focus
from pageshape.crawler.links.scope import Scope, add_seeds
from pageshape.crawler.outcomes.handler import OutcomeHandler
from pageshape.crawler.scheduler import Scheduler
from pageshape.crawler.settings import CrawlSettings
from pageshape.crawler.warc import WarcLog
from pageshape.drift.alerts import AlertSender
from pageshape.errors import PageshapeError
from pageshape.interrupts import stop_on_signals
from pageshape.pipeline import labels
from pageshape.pipeline.model_store import ModelStore
from pageshape.pipeline.writer import PageWriter, Progress
from pageshape.records import Summary
from pageshape.store import frontier, locking

_BATCH_PAGES = 250
_BATCH_SECONDS = 0.4
_IDLE_SECONDS = 1.0
_FOCUSED_REQUESTS = 4  # more at once would outrun what the focus has learned


def crawl(
    model_store: ModelStore,
    settings: CrawlSettings,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
    fetcher: Fetcher | None = None,
) -> Summary:
    with ExitStack() as stack:
        stack.enter_context(locking.sole_crawler(model_store.store))
        stop = stack.enter_context(stop_on_signals(stop))
        fetcher = stack.enter_context(closing(fetcher or open_fetcher(settings)))
        warc = stack.enter_context(closing(WarcLog(settings.warc))) if settings.warc else None
        run = _Run(model_store, settings, fetcher, warc, progress)
        stack.enter_context(closing(AlertSender(model_store.store.path, model_store.clock)))
        return run.until(stop)


def open_fetcher(settings: CrawlSettings) -> Fetcher:
    if settings.render and settings.cluster in (None, "local"):
        from pageshape.browser.chromium import find_browser

        find_browser()
    if settings.cluster:
        from pageshape.workers.cluster import ClusterFetcher

        return ClusterFetcher(settings)
    return LocalFetcher(settings)


class _Run:
    def __init__(
        self,
        model_store: ModelStore,
        settings: CrawlSettings,
        fetcher: Fetcher,
        warc: WarcLog | None,
        progress: Progress | None,
    ) -> None:
        self.model_store, self.store, self.clock = model_store, model_store.store, model_store.clock
        self.settings, self.fetcher, self.warc, self.progress = settings, fetcher, warc, progress
        self.writer = PageWriter(model_store, settings.adapt, settings.keep_fetches)
        self.focus = Focus(self.store, settings.focus, self.clock()) if settings.focus else None
        added = add_seeds(self.store, settings.seeds, settings.scope, settings.depth)
        if invalid := len(settings.seeds) - len(added):
            self.writer.summary.skipped["invalid"] = invalid
        self.seeds_version = self.store.setting("seeds_version")
        self.left_out = set()  # a watch, or a crawl that names no seed, takes them all
        if settings.seeds and not settings.watch:
            self.left_out = {seed.url for seed in set(frontier.seeds(self.store)).difference(added)}
        scope = self._scope()
        if not scope.seeds and (settings.seeds or not settings.watch):
            raise PageshapeError("nothing to crawl: give at least one http(s) URL or domain name")
        self.schedule = Scheduler(self.store, settings, scope, self.focus.rank if self.focus else None)
        self.discovery = Discovery(self.store, scope)
        self.outcomes = OutcomeHandler(self.writer, self.schedule, self.discovery, settings, self.focus)
        self.heartbeat = Heartbeat(self.store, settings.watch, self.clock())
        with self.store.transaction():
            if settings.refresh:
                frontier.refresh(self.store, scope.roots)
            self._follow_patterns(scope)
            frontier.make_due(self.store, self.clock())
            frontier.reopen(self.store, scope.roots)
        model_store.sync()

    def _follow_patterns(self, scope: Scope) -> None:
        """Links that other patterns kept out were never queued, so their pages are read again."""
        patterns = [list(self.settings.include), list(self.settings.exclude)]
        before = self.store.setting("patterns", {})
        changed = [root for root in scope.roots if before.get(root, patterns) != patterns]
        frontier.refresh(self.store, changed, in_full=True)
        after = {root: value for root, value in before.items() if root not in scope.roots}
        self.store.set_setting(
            "patterns", after | dict.fromkeys(scope.roots if any(patterns) else (), patterns)
        )

    def _scope(self) -> Scope:
        seeds = [seed for seed in frontier.seeds(self.store) if seed.url not in self.left_out]
        if self.settings.depth is not None:
            seeds = [replace(seed, depth=self.settings.depth) for seed in seeds]
        return Scope(self.settings, seeds, self.store.setting("moved_seeds", {}))

    def until(self, stop: threading.Event) -> Summary:
        schedule, fetcher = self.schedule, self.fetcher
        most = _FOCUSED_REQUESTS if self.focus else self.settings.concurrency * fetcher.batch
        answers: list[FetchResult] = []
        committed = self._commit([])
        while not stop.is_set():
            for jobs in schedule.lease(self.clock(), 1 if self.focus else fetcher.batch, most):
                fetcher.submit(jobs)
            answers, schedule.refused = answers + schedule.refused, []
            finished = schedule.out_of_budget or not (schedule.hosts or self.settings.watch)
            if finished and not schedule.open and not answers:
                break
            if schedule.open or not answers:
                now = self.clock()
                answers += self._collect(min(max(schedule.next_moment(now) - now, 0.001), 0.1))
            if self._should_commit(answers, time.monotonic() - committed):
                committed, answers = self._commit(answers), []
        self._commit(answers + schedule.refused + self._collect(0), last=True)
        self.writer.summary.interrupted = stop.is_set()
        return self.writer.summary

    def _should_commit(self, answers: list[FetchResult], waited: float) -> bool:
        """Large batches write fastest, but the links in a batch cannot be followed until it is in."""
        if not answers:
            return waited > _IDLE_SECONDS
        starved = not self.schedule.open or (self.schedule.open < 3 and waited > 0.05)
        urgent = self.focus or any(map(self.schedule.may_lead_ahead, answers[-8:]))
        return bool(starved or urgent or len(answers) >= _BATCH_PAGES or waited > _BATCH_SECONDS)

    def _collect(self, timeout: float) -> list[FetchResult]:
        visits = self.fetcher.collect(timeout)
        for visit in visits:
            self.schedule.answered(visit, self.clock())
            if visit.job.kind != ROBOTS and (
                visit.location or visit.listed is not None or not self.outcomes.is_final(visit)
            ):
                self.schedule.refund(visit.job)
        return visits

    def _commit(self, visits: list[FetchResult], last: bool = False) -> float:
        now = self.clock()
        if self.warc:
            self.warc.write(visits)
        with self.store.transaction():
            self.outcomes.settle(visits)
            if (version := self.store.setting("seeds_version")) != self.seeds_version:
                self.seeds_version = version
                self.schedule.scope = self.discovery.scope = self._scope()
            if self.settings.watch:
                frontier.make_due(self.store, now)
            self.schedule.rotate(now, self.discovery.touched)
            self.discovery.touched.clear()
            if last or (not visits and not self.schedule.hosts):
                self.writer.finish()
            beaten = self.heartbeat.beat(self.writer.summary, now, last, self._waiting)
            if beaten and self.focus:
                self.focus.save()
        if not last:
            labels.reclassify(self.model_store, limit=1)
        if self.progress:
            self.progress(self.writer.summary)
        return time.monotonic()

    def _waiting(self) -> int:
        return frontier.waiting(self.store, self.schedule.scope.roots, self.settings.depth)
