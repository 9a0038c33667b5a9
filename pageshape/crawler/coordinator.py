"""The crawl loop: lease URLs, collect what comes back, commit it."""

from __future__ import annotations

import os
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace

from pageshape import urls
from pageshape.crawler.discovery import Discovery
from pageshape.crawler.fetching import LocalFetcher
from pageshape.crawler.focus import Focus
from pageshape.crawler.jobs import ROBOTS, Fetcher, Visit
from pageshape.crawler.schedule import Schedule
from pageshape.crawler.scope import Scope, plant
from pageshape.crawler.settings import CrawlSettings
from pageshape.crawler.settling import Settler
from pageshape.crawler.warc import WarcLog
from pageshape.drift.alerts import Courier
from pageshape.errors import PageshapeError
from pageshape.interrupts import stop_on_signals
from pageshape.pipeline import teaching
from pageshape.pipeline.keeper import Keeper
from pageshape.pipeline.recorder import Progress, Recorder
from pageshape.records import Summary
from pageshape.store import frontier, locking
from pageshape.times import to_iso

_BATCH_PAGES = 100
_BATCH_SECONDS = 0.4
_IDLE_SECONDS = 1.0
_FOCUSED_REQUESTS = 4  # more at once would outrun what the focus has learned
_COUNT_EVERY = 5.0  # seconds between counts of the frontier


def crawl(
    keeper: Keeper,
    settings: CrawlSettings,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
    fetcher: Fetcher | None = None,
) -> Summary:
    with ExitStack() as stack:
        stack.enter_context(locking.sole_crawler(keeper.store))
        stop = stack.enter_context(stop_on_signals(stop))
        fetcher = stack.enter_context(closing(fetcher or open_fetcher(settings)))
        warc = stack.enter_context(closing(WarcLog(settings.warc))) if settings.warc else None
        run = _Run(keeper, settings, fetcher, warc, progress)
        stack.enter_context(closing(Courier(keeper.store.path, keeper.clock)))
        return run.until(stop)


def open_fetcher(settings: CrawlSettings) -> Fetcher:
    if settings.render and settings.cluster in (None, "local"):
        from pageshape.crawler.browsers import find_browser

        find_browser()
    if settings.cluster:
        from pageshape.crawler.cluster import ClusterFetcher

        return ClusterFetcher(settings)
    return LocalFetcher(settings)


class _Run:
    def __init__(
        self,
        keeper: Keeper,
        settings: CrawlSettings,
        fetcher: Fetcher,
        warc: WarcLog | None,
        progress: Progress | None,
    ) -> None:
        self.keeper, self.store, self.clock = keeper, keeper.store, keeper.clock
        self.settings, self.fetcher, self.warc, self.progress = settings, fetcher, warc, progress
        self.recorder = Recorder(keeper, settings.adapt, settings.keep_fetches)
        self.focus = Focus(self.store, settings.focus, self.clock()) if settings.focus else None
        self.named = {
            seed.url for seed in plant(self.store, settings.seeds, settings.scope, settings.depth)
        }
        self.recorder.summary.skipped |= {"invalid": n} if (n := _invalid(settings)) else {}
        self.seeds_version = self.store.setting("seeds_version")
        self.earlier = (
            {seed.url for seed in frontier.seeds(self.store)} - self.named
            if settings.seeds
            else set()
        )
        scope = self._scope()
        if not scope.seeds and (settings.seeds or not settings.watch):
            raise PageshapeError(
                "nothing to crawl: give at least one URL, as in `pageshape crawl"
                " https://example.com`"
            )
        self.schedule = Schedule(
            self.store, settings, scope, self.focus.rank if self.focus else None
        )
        self.discovery = Discovery(self.store, scope)
        self.settler = Settler(self.recorder, self.schedule, self.discovery, settings, self.focus)
        self.started = self.clock()
        self.counted = (0.0, 0)
        self.rate = 0.0
        with self.store.transaction():
            if settings.refresh:
                frontier.refresh(self.store, scope.roots)
            self._follow_patterns(scope)
            frontier.make_due(self.store, self.started)
            frontier.reopen(self.store, scope.roots)
        keeper.sync()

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
        """The named seeds, and any added since. A watch, or a crawl that names none, takes all."""
        seeds = [
            s
            for s in frontier.seeds(self.store)
            if self.settings.watch or s.url not in self.earlier
        ]
        if self.settings.depth is not None:
            seeds = [replace(seed, depth=self.settings.depth) for seed in seeds]
        return Scope(self.settings, seeds, self.store.setting("moved_seeds", {}))

    def until(self, stop: threading.Event) -> Summary:
        schedule, fetcher = self.schedule, self.fetcher
        most = _FOCUSED_REQUESTS if self.focus else self.settings.concurrency * fetcher.batch
        answers: list[Visit] = []
        committed = self._commit([])
        while not stop.is_set():
            for jobs in schedule.lease(self.clock(), 1 if self.focus else fetcher.batch, most):
                fetcher.submit(jobs)
            answers, schedule.refused = answers + schedule.refused, []
            if (
                not schedule.open
                and not answers
                and (schedule.out_of_budget or not (schedule.hosts or self.settings.watch))
            ):
                break
            if schedule.open or not answers:
                now = self.clock()
                answers += self._collect(min(max(schedule.next_moment(now) - now, 0.001), 0.1))
            waited = time.monotonic() - committed
            starved = not schedule.open or self.focus or (schedule.open < 3 and waited > 0.05)
            starved = starved or any(map(schedule.may_lead_ahead, answers[-8:]))
            if waited > _IDLE_SECONDS or (
                answers and (starved or len(answers) >= _BATCH_PAGES or waited > _BATCH_SECONDS)
            ):
                committed, answers = self._commit(answers), []
        self._commit(answers + schedule.refused + self._collect(0), last=True)
        self.recorder.summary.interrupted = stop.is_set()
        return self.recorder.summary

    def _collect(self, timeout: float) -> list[Visit]:
        visits = self.fetcher.collect(timeout)
        for visit in visits:
            self.schedule.answered(visit, self.clock())
            if visit.job.kind != ROBOTS and (
                visit.location or visit.listed is not None or not self.settler.is_final(visit)
            ):
                self.schedule.refund(visit.job)
        return visits

    def _commit(self, visits: list[Visit], last: bool = False) -> float:
        now = self.clock()
        if self.warc:
            self.warc.write(visits)
        with self.store.transaction():
            self.settler.settle(visits)
            if (version := self.store.setting("seeds_version")) != self.seeds_version:
                self.seeds_version = version
                self.schedule.scope = self.discovery.scope = self._scope()
            if self.settings.watch:
                frontier.make_due(self.store, now)
            self.schedule.rotate(now, self.discovery.touched)
            self.discovery.touched.clear()
            if last or (not visits and not self.schedule.hosts):
                self.recorder.finish()
            self._report(now, last)
        if not last:
            teaching.reclassify(self.keeper, limit=1)
        if self.progress:
            self.progress(self.recorder.summary)
        return time.monotonic()

    def _report(self, now: float, last: bool) -> None:
        summary, (counted_at, total) = self.recorder.summary, self.counted
        if (
            last
            or now - counted_at > _COUNT_EVERY
            or (summary.total < 1000 and summary.total > total)
        ):
            self.rate, self.counted = (
                (summary.total - total) / max(now - counted_at, 1e-3),
                (now, summary.total),
            )
            summary.waiting = frontier.waiting(
                self.store, self.schedule.scope.roots, self.settings.depth
            )
            state = {
                "running": not last,
                "pid": os.getpid(),
                "watch": self.settings.watch,
                "started_at": to_iso(self.started),
                "heartbeat_at": to_iso(now),
                "fetched": summary.total,
                "pages_per_second": round(
                    summary.total / max(now - self.started, 1)
                    if now - self.started < 60
                    else self.rate,
                    2,
                ),
            }
            self.store.set_setting("crawler", state)
            if self.focus:
                self.focus.save()


def _invalid(settings: CrawlSettings) -> int:
    return sum(urls.from_user(text) is None for text in settings.seeds)
