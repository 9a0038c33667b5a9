"""The one writer: it takes each batch of records through plan and commit, and keeps upkeep going."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.times import DAY, from_iso, is_future, to_iso
from pageshape.drift.detector import Unkept
from pageshape.pipeline import upkeep
from pageshape.pipeline.commit import commit
from pageshape.pipeline.originals import payload_key
from pageshape.pipeline.outcomes import Outcome
from pageshape.pipeline.plan import Batch, BatchPlan, PagePlan, Planner, read_batch
from pageshape.pipeline.prepare import Record
from pageshape.pipeline.upkeep import Report, Task, UpkeepRunner
from pageshape.records import Summary
from pageshape.store import backlog, captures, deletion, influence, models, observations, pages
from pageshape.teaching.model_store import ModelStore
from pageshape.templates.regrouping import Occasion

_TRIES = 3  # at planning without the lock
_MAX_AHEAD = 20_000  # pages that may be committed while upkeep is at one task
_LOGGED_PAGES = 2000  # between checkpoints of the write-ahead log
_MAX_UNKEPT_BYTES = 64 << 20
_MAX_UNRESOLVED = 10_000  # revisit records that wait for their originals
_REMEMBERED = 10_000  # sites

DELETED = "deleted"  # as a reason for skipping
_STAYS_DELETED = "What you have deleted stays out. `pageshape readmit` lets a page or a site in again."

Progress = Callable[[Summary], None]
_Basis = tuple[list[int], list[str]]  # what a plan rests on: the shared state, and that of its pages


class PageWriter:
    """Call `finish` when the records end, and `close` in any case."""

    def __init__(
        self,
        model_store: ModelStore,
        *,
        adapt: bool = True,
        keep_html: bool = True,
        summary: Summary | None = None,
        upkeep_options: upkeep.Options | None = None,
    ) -> None:
        self.store, self.summary = model_store.store, summary or Summary()
        self._model_store, self._keep_html = model_store, keep_html
        self._planner = Planner(model_store, adapt, keep_html)
        self._upkeep = UpkeepRunner(model_store, upkeep_options or upkeep.Options(), self._on_report)
        self._last_before = pages.last_id(self.store)
        self._planned_from: list[int] | None = None  # what the model and templates in memory reflect
        self._ahead = 0  # pages since upkeep's last task began
        self._logged = 0  # pages since the last checkpoint
        self._unkept: dict[int, Unkept] = {}
        self._unresolved: list[Record] = []
        self._day_began: dict[str, float] = {}  # by site
        self._late = 0  # captures that differ from their page, and are older

    @property
    def is_holding_records(self) -> bool:
        """True if a kill now would lose records that the writer has been given."""
        return bool(self._unresolved)

    def write(self, records: Sequence[Record]) -> None:
        """Store these records, in order. A page may come more than once."""
        self._write_in_parts(records, may_wait=True)
        if len(self._unresolved) > _MAX_UNRESOLVED:
            self._resolve()
        self.keep_up()

    def write_together(
        self, records: Callable[[], Sequence[Record]], then: Callable[[Sequence[PagePlan]], None]
    ) -> None:
        """Store fetches of different pages, and call `then` with their plans in the same transaction.

        `records` is called again if the batch has to be planned again, as after a deletion.
        """
        self._store_batch(records, lambda batch: self._planner.decide(batch, may_wait=False), then)

    def reread(self, records: Sequence[Record]) -> Sequence[PagePlan]:
        """Replace what was extracted from pages by these new readings of their kept HTML."""
        plans = self._store_batch(lambda: records, self._planner.decide_to_reread).pages
        self.keep_up()
        return plans

    def keep_up(self, occasion: Occasion = Occasion.STREAM) -> None:
        """Give upkeep its next task, unless it is busy. The writer waits for it only once it is far ahead."""
        is_far_ahead = (
            self._ahead > _MAX_AHEAD
            or sum(len(one.html) for one in self._unkept.values()) > _MAX_UNKEPT_BYTES
        )
        if is_far_ahead or not self._upkeep.is_busy:
            if self._logged > _LOGGED_PAGES:  # only now has neither process a snapshot that pins the log
                self._upkeep.wait()
                self.store.checkpoint()
                self._logged = 0
            self._start_upkeep(occasion)

    def catch_up(self, sites: Collection[str] = (), coming: Sequence[tuple[str, float]] = ()) -> None:
        """Wait until upkeep has followed up all that is committed, and has regrouped these sites."""
        self._start_upkeep(None, sites, coming)
        self._upkeep.wait()

    def finish(self) -> None:
        """Do all the upkeep that is left, and add the run's notes to its summary."""
        self._resolve()
        self._start_upkeep(Occasion.END)
        self._upkeep.wait()
        self.summary.unsure = pages.count_unsure(self.store, self._last_before)
        if DELETED in self.summary.skipped and _STAYS_DELETED not in self.summary.notes:
            self.summary.notes.append(_STAYS_DELETED)
        if self._late:
            self.summary.notes.append(
                f"Of these, {self._late:,} came after a newer capture of the same page, and only joined its history."
                " A part that has gone is noticed only if older captures are ingested first, or in the same command."
            )
            self._late = 0

    def close(self) -> None:
        self._upkeep.close()

    def _resolve(self) -> None:
        unresolved, self._unresolved = self._unresolved, []
        self._write_in_parts(sorted(unresolved, key=lambda record: record.fetched_at or 0), may_wait=False)

    def _write_in_parts(self, records: Sequence[Record], may_wait: bool) -> None:
        for part, days_ending in self._parts(records):
            if days_ending:
                self.catch_up(coming=days_ending)
            self._store_batch(part.copy, lambda batch: self._planner.decide(batch, may_wait))

    def _parts(self, records: Sequence[Record]) -> Iterator[tuple[list[Record], list[tuple[str, float]]]]:
        """Cut the records where one depends on an earlier one, or begins another day of its site's captures.

        Each part comes with the sites and times of the days that it begins. The detectors have to see a site as it
        was at the end of the day before.
        """
        part, days_ending, held = list[Record](), list[tuple[str, float]](), set[object]()
        for record in records:
            site, moment = record.site, record.fetched_at or record.saved_at
            page = urls.without_session(record.url) if urls.session_parameter(record.url) else record.url
            needs: set[object] = {page, record.repeats.url, payload_key(record)} if record.repeats else {page}
            is_new_day = moment is not None and moment - self._day_began.setdefault(site, moment) >= DAY
            if not held.isdisjoint(needs - {None}) or (is_new_day and ("site", site) in held):
                yield part, days_ending
                part, days_ending, held = [], [], set()
            if moment and is_new_day:
                self._day_began[site] = moment
                days_ending.append((site, min(moment, self.store.clock())))
            part.append(record)
            held |= {page, ("site", site), payload_key(record) if record.html else None}
        if part:
            yield part, days_ending
        if len(self._day_began) > _REMEMBERED:
            self._day_began.clear()

    def _store_batch(
        self,
        records: Callable[[], Sequence[Record]],
        decide: Callable[[Batch], BatchPlan],
        then: Callable[[Sequence[PagePlan]], None] = lambda plans: None,
    ) -> BatchPlan:
        """Plan on a snapshot, and commit if nobody has changed what the plan rests on. In the end, plan in the lock."""
        store, tries = self.store, 0
        while True:
            batch, plan, stored_then = self._plan(records, decide)
            with store.transaction():
                if self._basis(batch) != stored_then:
                    if (tries := tries + 1) < _TRIES:
                        continue
                    batch, plan, _ = self._plan(records, decide)
                by_id = commit(store, plan)
                then(plan.pages)
                shared = self._shared_state()
            self._planned_from = shared
            self._count(plan)
            if not self._keep_html:
                with_html = ((page, one.record) for page, one in by_id.items() if one.record.html)
                self._unkept |= {page: Unkept(one.html, one.content_type) for page, one in with_html}
            return plan

    def _plan(
        self, records: Callable[[], Sequence[Record]], decide: Callable[[Batch], BatchPlan]
    ) -> tuple[Batch, BatchPlan, _Basis]:
        is_clear = self.store.in_transaction  # upkeep cannot be waited for in the lock
        while True:
            shared = self._sync()
            with self.store.snapshot():
                plan = decide(batch := read_batch(self.store, records()))
                if is_clear or not self._has_to_wait(batch, plan):
                    self._planned_from = None  # what is in memory now runs ahead of the database
                    self._planner.complete(plan, batch, self.store.meanwhile)
                    return batch, plan, (shared, self._basis(batch)[1])
            self._clear_the_way(batch, plan)
            is_clear = True

    def _shared_state(self) -> list[int]:
        """Return numbers that change with the model, its profiles, or any deletion."""
        return [models.version(self.store), influence.last_id(self.store), deletion.count(self.store)]

    def _sync(self) -> list[int]:
        """Read the model and the templates again, if anyone else has changed them or a plan was dropped."""
        if (shared := self._shared_state()) != self._planned_from:
            self._model_store.sync()
            self._planner.placer.forget()
            self._planned_from = shared = [self._model_store.version or 0, *shared[1:]]
        self._planner.placer.trim()
        return shared

    def _basis(self, batch: Batch) -> _Basis:
        return self._shared_state(), pages.states_of(self.store, [record.url for record in batch.records])

    def _has_to_wait(self, batch: Batch, plan: BatchPlan) -> bool:
        is_in_backlog = any(one.old and one.old.is_in_backlog for one in plan.pages)
        return bool(is_in_backlog or _unsettled_sites(plan) or self._ahead_of_time(batch))

    def _clear_the_way(self, batch: Batch, plan: BatchPlan) -> None:
        """Let upkeep catch up, since detectors take one fetch of a page at a time, against a settled template."""
        if ahead := self._ahead_of_time(batch):
            with self.store.transaction():
                for page, at in ahead.items():
                    captures.bring_back(self.store, page, at)
        self.catch_up(_unsettled_sites(plan))

    def _ahead_of_time(self, batch: Batch) -> dict[int, str]:
        """Return the pages that were stored with a date in the future, each with the latest that can be true."""
        found: dict[int, str] = {}
        for record in batch.records:
            page = stored.page if (stored := batch.stored.get(record.url)) else None
            # If a live fetch is ahead, the clock was wrong then or is wrong now. Only the server's can tell which.
            is_ahead = page is not None and is_future(from_iso(page.fetched_at), batch.now)
            if (
                page
                and is_ahead
                and (record.is_date_confirmed or captures.newest(self.store, page.id).origin)
            ):
                found[page.id] = to_iso(min(record.fetched_at or batch.now, batch.now))
        return found

    def _count(self, plan: BatchPlan) -> None:
        summary = self.summary
        self._ahead += len(plan.pages)
        self._logged += len(plan.pages)
        self._unresolved += plan.unresolved
        if plan.deleted:
            summary.skipped[DELETED] = summary.skipped.get(DELETED, 0) + plan.deleted
        for record in plan.refused:
            record.report_skipped(summary)
        for one in (one for one in plan.pages if one.outcome not in (Outcome.SKIPPED, Outcome.REREAD)):
            if one.record.state not in (PageState.OK, PageState.NOT_MODIFIED):
                one.record.report_skipped(summary)
            elif one.outcome.is_news:
                summary.pages += 1
            else:
                summary.unchanged += 1
            if one.outcome.is_news and one.assignment and (name := one.assignment.category):
                summary.categories[name] = summary.categories.get(name, 0) + 1
            self._late += one.outcome is Outcome.LATE

    def _start_upkeep(
        self, occasion: Occasion | None, sites: Collection[str] = (), coming: Sequence[tuple[str, float]] = ()
    ) -> None:
        task = Task(backlog.last_id(self.store), occasion, sites, coming, self._unkept)
        self._ahead, self._unkept = 0, {}
        self._upkeep.start(task)

    def _on_report(self, report: Report) -> None:
        self.summary.events += report.events
        self._planner.placer.forget(report.regrouped)
        counts = self.summary.categories
        for page, move in report.moves.items():
            if page > self._last_before and move.old and move.new and counts.get(move.old):
                observations.uncount(counts, move.old)
                counts[move.new] = counts.get(move.new, 0) + 1


def _unsettled_sites(plan: BatchPlan) -> set[str]:
    """Return the sites where a page has changed whose template is still provisional."""
    changed = (one.old for one in plan.pages if one.outcome.replaces_page)
    return {old.site for old in changed if old and not old.is_described}
