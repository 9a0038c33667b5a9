"""The crawl loop: lease URLs, collect what comes back, commit it."""

from __future__ import annotations

import logging
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from pageshape.core import urls
from pageshape.core.interrupts import stop_on_signals
from pageshape.core.items import PageState
from pageshape.core.times import to_iso
from pageshape.core.workers.pool import WorkerPool
from pageshape.crawler import fetching, seeding
from pageshape.crawler.fetches import FetchResult, RequestType, with_item_through
from pageshape.crawler.item_export import ItemExporter
from pageshape.crawler.links import shards
from pageshape.crawler.links.discovery import Discovery
from pageshape.crawler.links.focus import Focus, SearchFocus, TemplateFocus
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.monitoring import CloseConditions, Heartbeat, MetricsServer
from pageshape.crawler.outcomes.handler import OutcomeHandler
from pageshape.crawler.scheduler import Scheduler
from pageshape.crawler.scrapy import scrapy_options
from pageshape.crawler.screenshots import CrawlLooking
from pageshape.crawler.settings import CrawlSettings
from pageshape.crawler.warc import WarcLog
from pageshape.drift.alerts import AlertSender
from pageshape.errors import PageshapeError, UsageError
from pageshape.operations.background import Background
from pageshape.pipeline.batching import Batcher
from pageshape.pipeline.worker_model import WorkerModel
from pageshape.pipeline.writer import PageWriter, Progress
from pageshape.records import Summary, Template
from pageshape.screenshots.looker import can_look
from pageshape.store import deletion, frontier, locking, pages, seeds
from pageshape.store.connection import LockedError
from pageshape.teaching.model_store import ModelStore
from pageshape.templates import descriptions
from pageshape.templates.url_patterns import GOOD_F1

log = logging.getLogger("pageshape")
_STOPPED = "shutdown"  # Scrapy's word for a run that was stopped
_BATCH_PAGES = 250
_BATCH_SECONDS = 0.4
_IDLE_SECONDS = 1.0  # between commits when nothing comes back
_POLL_SECONDS = 0.1
# With this few requests open, a batch waits only this long: the workers need its links.
_FEW_OPEN, _FEW_OPEN_SECONDS = 3, 0.05
_TEACHING_SECONDS = 20.0  # after a label, another is expected for this long
_PAGES_WHILE_TAUGHT, _ROOM_SECONDS = 32, 0.003
_FOCUSED_REQUESTS = 4  # more at once would outrun what the focus has learned


@dataclass
class Outputs:
    """Who hears of each batch, besides the database."""

    progress: Progress | None
    warc: WarcLog | None = None
    items: ItemExporter | None = None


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
        summary, outputs = Summary(), Outputs(progress)
        for name, ours in scrapy_options.overridden(settings.scrapy, vars(settings)).items():
            log.warning("scrapy.%s has no effect, because %s is set too", name, ours)
        renders = seeding.needs_browser(store, settings)
        pool = stack.enter_context(closing(pool or fetching.open_pool(replace(settings, render=renders))))
        if settings.metrics:
            stack.enter_context(
                closing(MetricsServer(settings.metrics, store.path, summary, model_store.clock))
            )
        if settings.warc:
            outputs.warc = stack.enter_context(closing(WarcLog(settings.warc)))
        if scrapy_options.wants_items(settings.scrapy):
            outputs.items = items = ItemExporter(store, settings, summary)
            stack.callback(
                lambda: items.close(is_finished=summary.stats.get("finish_reason", _STOPPED) != _STOPPED)
            )
        try:
            engine = stack.enter_context(
                closing(Engine(model_store, settings, pool, outputs, summary, renders))
            )
            stack.enter_context(closing(AlertSender(store.path, model_store.clock)))
            engine.run(stop)
        except LockedError:  # what could not be committed stays due
            if not stop.is_set():
                raise
        summary.interrupted = stop.is_set()
        return summary


class Engine:
    """One run. It is the only writer of the frontier, and the workers only fetch, extract and score."""

    def __init__(
        self,
        model_store: ModelStore,
        settings: CrawlSettings,
        pool: WorkerPool,
        outputs: Outputs,
        summary: Summary,
        can_render: bool,
    ) -> None:
        self._model_store, self._store, self._clock = model_store, model_store.store, model_store.clock
        settings = replace(settings, shard=shards.claim(self._store, settings.shard))
        self._settings, self._pool, self._outputs, self._summary = settings, pool, outputs, summary
        self._writer = PageWriter(
            model_store,
            adapt=settings.adapt,
            keep_html=settings.keep_html,
            keep_fetches=settings.keep_fetches,
            summary=summary,
        )
        self._worker_model = WorkerModel(lambda: model_store, pool, with_item_through)
        self._started = self._committed_at = self._clock()
        self._focus: Focus | None = None
        template = self._template() if settings.template else None
        if template:
            self._focus = TemplateFocus(self._store, template)
        elif settings.focus:
            self._focus = SearchFocus(self._store, settings.focus, self._started)
        secrets, other_seeds = seeding.start_run(
            self._store, settings, template.site if template else None, summary
        )
        self._seeds_version = self._store.setting("seeds_version")
        scope = self._scope = Scope(self._store, settings, secrets, other_seeds, can_render)
        seeding.note_waiting(self._scope.waiting, self._summary, "add --forget-settings to go without")
        has_seeds = scope.seeds or scope.waiting or settings.shard
        if not has_seeds and (settings.seeds or not settings.watch):
            raise PageshapeError("nothing to crawl: give at least one http(s) URL or domain name")
        self._scheduler = Scheduler(self._store, settings, scope, self._focus.rank if self._focus else None)
        self._discovery = Discovery(self._store, scope)
        self._outcomes = OutcomeHandler(self._writer, self._scheduler, self._discovery, settings, self._focus)
        self._heartbeat = Heartbeat(self._store, settings.watch, self._started)
        self._background = Background(model_store, settings, scope)
        self._deletions = deletion.count(self._store)
        self._open_frontier(scope)
        self._notes_said, self._is_asked_to_stop = 0, False
        self._model_version: int | None = None
        self._teaching_until = 0.0
        self._looking: CrawlLooking | None = None
        if settings.look and can_look(settings.cluster, summary):
            self._looking = CrawlLooking(self._store, self._clock, settings, self._scheduler, summary)

    def close(self) -> None:
        if self._looking:
            self._looking.close()

    def run(self, stop: threading.Event) -> None:
        scheduler = self._scheduler
        task_size = 1 if self._focus else fetching.task_size(self._settings)
        max_open = _FOCUSED_REQUESTS if self._focus else self._settings.concurrency * task_size
        batcher = Batcher(self._commit_batch, _BATCH_PAGES, _BATCH_SECONDS)
        batcher.flush()
        conditions, closed_by = CloseConditions(self._settings, self._started), None
        while not stop.is_set() and not (closed_by := conditions.reached(self._summary, self._clock())):
            for requests in scheduler.lease(self._clock(), task_size, max_open):
                self._pool.submit(requests)
            results = scheduler.take_refused()
            has_work = bool(results or batcher.pending)
            is_busy = has_work or scheduler.open > 0
            # The next label would outdate again whatever was reclassified now.
            has_upkeep = not (is_busy and self._is_being_taught) and self._background.work(is_busy)
            is_looking = self._looking is not None and self._looking.work(
                is_busy=bool(has_work or scheduler.leases), is_idle=not has_work and scheduler.has_no_pages
            )
            if scheduler.is_finished and not has_work and not is_looking:
                break
            if scheduler.open or not has_work:
                now = self._clock()
                wait = 0.0 if has_upkeep else min(scheduler.next_moment(now) - now, _POLL_SECONDS)
                results += self._collect(max(wait, 0.001))
            batcher.add(results)
            if self._cannot_wait(batcher):
                batcher.flush()
            if self._is_asked_to_stop:
                stop.set()
        self._summary.interrupted = stop.is_set()
        self._commit(batcher.pending + scheduler.take_refused() + self._collect(0), last=True)
        self._report(_STOPPED if stop.is_set() else closed_by or "finished")
        if not stop.is_set():
            self._background.finish(stop)

    def _template(self) -> Template:
        """It has to be of a site that this run can reach."""
        named = {urls.site_of(url) for seed in self._settings.seeds if (url := urls.from_user(seed))}
        template = descriptions.named(self._store, str(self._settings.template), named)
        if template.site not in (named or {seed.site for seed in seeds.listed(self._store)}):
            raise UsageError(
                f"template {template.template} is on {template.site}; give a URL of that site to crawl"
            )
        if template.regex_f1 < GOOD_F1:
            note = f"URLs tell {template.name} pages from others only in part (F1 {template.regex_f1:.2f})."
            self._summary.notes.append(note)
        return template

    def _open_frontier(self, scope: Scope) -> None:
        with self._store.transaction():
            frontier.correct_clock(self._store, self._clock())
            frontier.take_back_hosts(self._store, scope.roots)
            if self._settings.refresh:
                frontier.refresh(self._store, scope.roots)
            scope.note_rules()
            scope.mark_hosts(scope.roots)
            self._discovery.trials.resume(scope.roots)
            if retention := self._settings.retention:
                now = self._clock()
                halfway = to_iso(max(0.0, now - retention / 2))
                deletion.make_due_in_time(
                    self._store, scope.roots, halfway, now + self._settings.max_interval
                )
            frontier.make_due(self._store, self._clock())
            frontier.reopen(self._store, scope.roots)

    def _cannot_wait(self, batcher: Batcher[FetchResult]) -> bool:
        """The links in a batch cannot be followed until it is committed."""
        if not batcher.pending:
            return batcher.waited > _IDLE_SECONDS
        still_open = self._scheduler.open
        is_starved = not still_open or (still_open < _FEW_OPEN and batcher.waited > _FEW_OPEN_SECONDS)
        return bool(
            is_starved or self._focus or any(map(self._scheduler.may_lead_ahead, batcher.pending[-8:]))
        )

    def _collect(self, timeout: float) -> list[FetchResult]:
        results = fetching.results_of(self._pool.collect(timeout))
        for result in results:
            self._scheduler.on_result(result, self._clock())
            if result.item:
                self._worker_model.note(result.item)
            failure = {f"pageshape/failure_count/{result.failure.name.lower()}": 1} if result.failure else {}
            for name, amount in {**result.stats, **failure}.items():
                self._summary.stats[name] = self._summary.stats.get(name, 0) + amount
        return results

    @property
    def _is_being_taught(self) -> bool:
        return time.monotonic() < self._teaching_until

    def _commit_batch(self, results: list[FetchResult]) -> None:
        """While someone is giving labels, in short transactions with room for theirs between."""
        while self._is_being_taught and len(results) > _PAGES_WHILE_TAUGHT:
            self._commit(results[:_PAGES_WHILE_TAUGHT])
            results = results[_PAGES_WHILE_TAUGHT:]
            time.sleep(_ROOM_SECONDS)
        self._commit(results)

    def _commit(self, results: list[FetchResult], last: bool = False) -> None:
        now, scheduler = self._clock(), self._scheduler
        with self._model_store.transaction():
            if now < self._committed_at - frontier.CLOCK_SLACK:
                frontier.correct_clock(self._store, now)
                scheduler.turn_back(self._committed_at - now)
            self._committed_at = now
            if self._model_version not in (None, self._model_store.version):
                self._teaching_until = time.monotonic() + _TEACHING_SECONDS
            self._model_version = self._model_store.version
            self._is_asked_to_stop = locking.is_asked_to_stop(self._store)
            self._notice_seeds()
            self._notice_deletions()
            resources = [result for result in results if result.request.kind is RequestType.RESOURCE]
            rest = [result for result in results if result.request.kind is not RequestType.RESOURCE]
            stored, others = self._outcomes.handle(scheduler.without_cancelled(rest))
            if self._looking:
                self._looking.handle(resources)
                self._looking.on_stored(stored)
            if self._outputs.items:
                self._outputs.items.queue([result.request.url for result in stored])
            if self._outputs.warc:  # before the commit, so that a kill repeats records and loses none
                self._outputs.warc.write(stored, others + resources)
            if self._settings.watch:
                frontier.make_due(self._store, now)
            scheduler.rotate(now, self._discovery.touched)
            self._discovery.touched.clear()
            if last or (not results and not scheduler.hosts):
                self._writer.finish(is_end=last)
            if self._heartbeat.beat(self._summary, now, last, self._count_waiting) and self._focus:
                self._focus.save()
        self._announce(stored)

    def _announce(self, stored: list[FetchResult]) -> None:
        outputs = self._outputs
        for result in stored:
            if result.status in (401, 403) and result.request.url in self._scope.seeds:
                seeding.note_refusal(self._store, result.request.url, self._summary)
        if stored and log.isEnabledFor(logging.DEBUG):
            rows = pages.view_rows(self._store, [result.request.url for result in stored])
            rows = [row for row in rows if row["state"] == PageState.OK]
            for row in rows:
                how = "new or changed" if row["changed_at"] == row["fetched_at"] else "unchanged"
                log.debug("fetched %s: %s, %s", row["url"], row["category"], how, extra={"url": row["url"]})
        if outputs.items:
            outputs.items.export()
        if self._settings.watch:  # its summary may be months away
            for note in self._summary.notes[self._notes_said :]:
                log.warning("%s", note)
            self._notes_said = len(self._summary.notes)
        if outputs.progress:
            outputs.progress(self._summary)

    def _report(self, finish_reason: str) -> None:
        self._discovery.left_out.report(self._summary, self._scope.depths, self._started)
        if finish_reason.startswith("CLOSESPIDER"):
            self._summary.notes.append(f"Stopped by {finish_reason}.")
        self._summary.stats["finish_reason"] = finish_reason.lower()

    def _notice_seeds(self) -> None:
        if (version := self._store.setting("seeds_version")) != self._seeds_version:
            self._seeds_version = version
            self._scope.read()
            self._scope.mark_hosts(self._scope.roots)
            seeding.note_waiting(self._scope.waiting, self._summary, "add --forget-settings to go without")

    def _notice_deletions(self) -> None:
        """What is in memory, or on its way back, must not bring a deleted page into the file again."""
        if (count := deletion.count(self._store)) != self._deletions:
            self._deletions = count
            self._scheduler.cancel_deleted()
            self._discovery.clear_cache()
            if self._focus:
                self._focus.load()

    def _count_waiting(self) -> int:
        return frontier.count_due(self._store, self._scope.depths)
