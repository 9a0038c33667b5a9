"""The crawl loop: lease URLs, collect what comes back, commit it."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from pageshape.core import urls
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
from pageshape.crawler.monitoring import CloseConditions, Heartbeat
from pageshape.crawler.outcomes.handler import OutcomeHandler, Sorted
from pageshape.crawler.scheduler import Scheduler
from pageshape.crawler.screenshots import CrawlLooking
from pageshape.crawler.settings import CrawlSettings
from pageshape.crawler.warc import WarcLog
from pageshape.errors import PageshapeError, UsageError
from pageshape.pipeline import upkeep
from pageshape.pipeline.batching import Batcher
from pageshape.pipeline.plan import PagePlan
from pageshape.pipeline.prepare import Record
from pageshape.pipeline.worker_model import WorkerModel
from pageshape.pipeline.writer import PageWriter, Progress
from pageshape.records import Summary, Template
from pageshape.screenshots.looker import can_look
from pageshape.store import deletion, frontier, locking, pages, seeds
from pageshape.teaching.model_store import ModelStore
from pageshape.templates import descriptions
from pageshape.templates.regrouping import Occasion
from pageshape.templates.url_patterns import GOOD_F1

log = logging.getLogger("pageshape")
STOPPED = "shutdown"  # Scrapy's word for a run that was stopped
_BATCH_PAGES = 250
_BATCH_SECONDS = 0.4
_IDLE_SECONDS = 1.0  # between commits when nothing comes back
_POLL_SECONDS = 0.1
# With this few requests open, a batch waits only this long: the workers need its links.
_FEW_OPEN, _FEW_OPEN_SECONDS = 3, 0.05
_REFILL_SECONDS = 0.01  # between looks at the workers while a batch is planned and committed
_FOCUSED_REQUESTS = 4  # more at once would outrun what the focus has learned


@dataclass
class Outputs:
    """Who hears of each batch, besides the database."""

    progress: Progress | None
    warc: WarcLog | None = None
    items: ItemExporter | None = None


class Chores(Protocol):
    """Work on the stored pages, for the time that fetching can spare."""

    def work(self, is_busy: bool) -> bool:
        """Take a short turn if one is due, and say whether there is more to do right away."""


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
        self._model_store, self._store, self._clock = model_store, model_store.store, model_store.store.clock
        settings = replace(settings, shard=shards.claim(self._store, settings.shard))
        self._settings, self._pool, self._outputs, self._summary = settings, pool, outputs, summary
        self.writer = PageWriter(
            model_store,
            adapt=settings.adapt,
            keep_html=settings.keep_html,
            summary=summary,
            upkeep_options=upkeep.Options(settings.keep_fetches, erases=settings.retention is not None),
        )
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
        scope = self.scope = Scope(self._store, settings, secrets, other_seeds, can_render)
        seeding.note_waiting(self.scope.waiting, self._summary, "add --forget-settings to go without")
        has_seeds = scope.seeds or scope.waiting or settings.shard
        if not has_seeds and (settings.seeds or not settings.watch):
            raise PageshapeError("nothing to crawl: give at least one http(s) URL or domain name")
        self._scheduler = Scheduler(self._store, settings, scope, self._focus.rank if self._focus else None)
        self._discovery = Discovery(self._store, scope)
        self._outcomes = OutcomeHandler(self._store, self._scheduler, self._discovery, settings, self._focus)
        self._heartbeat = Heartbeat(self._store, settings.watch, self._started)
        self._deletions = deletion.count(self._store)
        self._open_frontier(scope)
        self._notes_said, self._is_asked_to_stop = 0, False
        self._batcher = Batcher(self._commit, _BATCH_PAGES, _BATCH_SECONDS)
        self._task_size = 1 if self._focus else fetching.task_size(settings)
        self._max_open = _FOCUSED_REQUESTS if self._focus else settings.concurrency * self._task_size
        self._refill_at = 0.0
        self._worker_model = WorkerModel(model_store, pool, with_item_through)
        self._looking: CrawlLooking | None = None
        if settings.look and can_look(settings.cluster, summary):
            self._looking = CrawlLooking(self.writer, settings, self._scheduler)

    def close(self) -> None:
        self.writer.close()
        if self._looking:
            self._looking.close()

    def run(self, stop: threading.Event, chores: Chores) -> None:
        scheduler, batcher = self._scheduler, self._batcher
        batcher.flush()
        conditions, closed_by = CloseConditions(self._settings, self._started), None
        # A focus has to learn from each batch before it chooses more.
        with self._store.filling_waits(lambda: None if self._focus or stop.is_set() else self._refill()):
            while not stop.is_set() and not (closed_by := conditions.reached(self._summary, self._clock())):
                self._send_requests()
                batcher.pending += scheduler.take_refused()
                has_work = bool(batcher.pending)
                has_chores = chores.work(is_busy=has_work or scheduler.open > 0)
                is_looking = self._looking is not None and self._looking.work(
                    is_busy=bool(has_work or scheduler.leases),
                    is_idle=not has_work and scheduler.has_no_pages,
                )
                if scheduler.is_finished and not batcher.pending and not is_looking:
                    break
                if len(batcher.pending) < _BATCH_PAGES and (scheduler.open or not batcher.pending):
                    now = self._clock()
                    wait = 0.0 if has_chores else min(scheduler.next_moment(now) - now, _POLL_SECONDS)
                    self._collect(max(wait, 0.001))
                batcher.add()
                if self._cannot_wait(batcher):
                    batcher.flush()
                if self._is_asked_to_stop:
                    stop.set()
        self._summary.interrupted = stop.is_set()
        self._collect(0)
        batcher.pending += scheduler.take_refused()
        while batcher.pending:
            batcher.flush()
        self.writer.finish()
        self._commit([], is_last=True)
        self._report(STOPPED if stop.is_set() else closed_by or "finished")

    def _send_requests(self) -> None:
        if len(self._batcher.pending) < _BATCH_PAGES:
            for requests in self._scheduler.lease(self._clock(), self._task_size, self._max_open):
                self._pool.submit(requests)

    def _refill(self) -> None:
        """Keep the workers fetching while a batch is planned and committed. What comes back joins the next."""
        if time.monotonic() > self._refill_at:
            self._collect(0)
            self._send_requests()
            self._refill_at = time.monotonic() + _REFILL_SECONDS

    def _template(self) -> Template:
        """Return the template to focus on, which has to be of a site that this run can reach."""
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
        """Return True if the batch should be committed early, because the workers need its links."""
        if not batcher.pending:
            return batcher.waited > _IDLE_SECONDS
        still_open = self._scheduler.open
        is_starved = not still_open or (still_open < _FEW_OPEN and batcher.waited > _FEW_OPEN_SECONDS)
        return bool(
            is_starved or self._focus or any(map(self._scheduler.may_lead_ahead, batcher.pending[-8:]))
        )

    def _collect(self, timeout: float) -> None:
        for result in fetching.results_of(self._pool.collect(timeout)):
            self._batcher.pending.append(result)
            self._scheduler.on_result(result, self._clock())
            if result.item:
                self._worker_model.note(result.item)
            failure = {f"pageshape/failure_count/{result.failure.name.lower()}": 1} if result.failure else {}
            for name, amount in {**result.stats, **failure}.items():
                self._summary.stats[name] = self._summary.stats.get(name, 0) + amount

    def _commit(self, results: list[FetchResult], is_last: bool = False) -> None:
        """Sort the results in one short transaction, plan their pages outside the lock, and store them in another."""
        batch = self._sort(results)

        def records() -> list[Record]:
            self._notice_deletions()
            return batch.records()

        def settle(plans: Sequence[PagePlan]) -> None:
            self._outcomes.settle(batch, {one.record.url: one.outcome.is_news for one in plans})
            self._after_storing(list(batch.stored.values()))

        self.writer.write_together(records, settle)
        self._beat(is_last)
        self._announce(list(batch.stored.values()))
        if not is_last:
            self.writer.keep_up(Occasion.STREAM if results or self._scheduler.hosts else Occasion.PAUSE)

    def _sort(self, results: list[FetchResult]) -> Sorted:
        now, scheduler = self._clock(), self._scheduler
        with self._store.transaction():
            if now < self._committed_at - frontier.CLOCK_SLACK:
                frontier.correct_clock(self._store, now)
                scheduler.turn_back(self._committed_at - now)
            self._committed_at = now
            self._is_asked_to_stop = locking.is_asked_to_stop(self._store)
            self._notice_seeds()
            self._notice_deletions()
            resources = [result for result in results if result.request.kind is RequestType.RESOURCE]
            rest = [result for result in results if result.request.kind is not RequestType.RESOURCE]
            batch = self._outcomes.sort(scheduler.without_cancelled(rest))
            if self._looking:
                self._looking.handle(resources)
        if self._outputs.warc:  # before the pages' commit, so that a kill repeats records and loses no page
            self._outputs.warc.write(list(batch.stored.values()), batch.others + resources)
        return batch

    def _after_storing(self, stored: list[FetchResult]) -> None:
        """Do the rest of the transaction that stores a batch."""
        now = self._clock()
        if self._looking:
            self._looking.on_stored(stored)
        if self._outputs.items:
            self._outputs.items.queue([result.request.url for result in stored])
        if self._settings.watch:
            frontier.make_due(self._store, now)
        self._batcher.pending += self._scheduler.take_refused()
        in_hand = {result.request.host for result in self._batcher.pending}
        self._scheduler.rotate(now, self._discovery.touched, in_hand)
        self._discovery.touched.clear()

    def _beat(self, is_last: bool) -> None:
        if is_last and self._settings.watch and self._scheduler.out_of_budget:
            self._summary.notes.append(
                f"Watching has ended, because the budget of {self._settings.max_pages:,} pages is spent."
                " Nothing is being watched now. To watch for good, start it again with no budget."
            )
        if self._heartbeat.beat(self._summary, self._clock(), is_last, self._count_waiting) and self._focus:
            with self._store.transaction():
                self._focus.save()

    def _announce(self, stored: list[FetchResult]) -> None:
        outputs = self._outputs
        for result in stored:
            if result.status in (401, 403) and result.request.url in self.scope.seeds:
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
        self._discovery.left_out.report(
            self._summary, self.scope.depths, self._started, self._settings.render
        )
        if finish_reason.startswith("CLOSESPIDER"):
            self._summary.notes.append(f"Stopped by {finish_reason}.")
        self._summary.stats["finish_reason"] = finish_reason.lower()

    def _notice_seeds(self) -> None:
        if (version := self._store.setting("seeds_version")) != self._seeds_version:
            self._seeds_version = version
            self.scope.read()
            self.scope.mark_hosts(self.scope.roots)
            seeding.note_waiting(self.scope.waiting, self._summary, "add --forget-settings to go without")

    def _notice_deletions(self) -> None:
        """After a deletion, drop what is in memory or on its way back, so that the page stays out."""
        if (count := deletion.count(self._store)) != self._deletions:
            self._deletions = count
            self._scheduler.cancel_deleted()
            self._discovery.clear_cache()
            if self._focus:
                self._focus.load()

    def _count_waiting(self) -> int:
        return frontier.count_due(self._store, self.scope.depths)
