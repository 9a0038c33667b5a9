"""The fourth step: following up what has been committed.

Upkeep adds pages to their templates' profiles, tells the drift detectors, regroups and describes templates,
reads pages within their sites, pools categories, and packs HTML. What is left to do is always in the database, so a
kill loses nothing. Each job computes on a snapshot and writes in short transactions. In a long run it has a process of
its own.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pageshape.core.items import PageState
from pageshape.core.times import DAY
from pageshape.core.workers.pool import cores
from pageshape.core.workers.processes import ProcessPool, Send, Tasks, read_ahead
from pageshape.drift.detector import Fetch, Unkept
from pageshape.drift.monitor import Monitor
from pageshape.errors import PageshapeError
from pageshape.records import Move
from pageshape.search import copies
from pageshape.similarity import layout
from pageshape.store import backlog, captures, dictionaries, kept_html, members, opening, templates
from pageshape.store.backlog import Entry
from pageshape.teaching.model_store import ModelStore
from pageshape.teaching.reclassification import Reclassifier
from pageshape.templates import regrouping
from pageshape.templates.membership import MarkupChange, Membership
from pageshape.templates.regrouping import Occasion

log = logging.getLogger("pageshape")
_ENTRIES_AT_ONCE = 250
_LATE_PAGES_AT_ONCE = 25
_REGROUPED_AT_ONCE = 2000  # pages, in whole sites


@dataclass(frozen=True)
class Options:
    keep_fetches: int = 50  # of a crawled page's history
    erases: bool = False  # what it deletes is overwritten in the file
    # Seconds of upkeep from which a process of its own is worth the second that it takes to start.
    # With None it never gets one.
    worker_after: float | None = 3.0


@dataclass(frozen=True)
class Task:
    up_to: int  # the last entry of the backlog to take
    occasion: Occasion | None  # with None, only the backlog is done, and what is asked for below
    sites: Collection[str] = ()  # to regroup, however few of their pages are news
    coming: Sequence[tuple[str, float]] = ()  # the sites and times of fetches that are about to be committed
    unkept: Mapping[int, Unkept] = field(default_factory=dict)  # by page


@dataclass(frozen=True)
class Report:
    events: int
    moves: Mapping[int, Move]  # by page
    regrouped: list[str]  # sites


class Upkeep:
    def __init__(self, model_store: ModelStore, options: Options) -> None:
        self._model_store, self._store, self._options = model_store, model_store.store, options
        self._monitor = Monitor(self._store)
        self._sites: set[str] = set()  # that have had news since they were last looked at
        self._waiting: dict[str, None] = {}  # sites that are due to be regrouped, the earliest first

    def run(self, task: Task) -> Report:
        store, events, reclassifier = self._store, self._monitor.events, Reclassifier(self._model_store)
        while store.optimistically(partial(self._take_entries, task)):
            self._monitor.check()
        reclassifier.read_sites([site for site, _ in task.coming])
        for site, moment in task.coming:
            self._monitor.before_update(site, moment)
        due = self._due(task)
        for site in due:
            regrouping.regroup(store, site)
        if task.occasion:
            for site in dictionaries.sites_to_pack(
                store, None if task.occasion is Occasion.END else self._sites
            ):
                store.optimistically(partial(dictionaries.pack, store, site))
            is_stream = task.occasion is Occasion.STREAM
            reclassifier.read_sites(self._sites if is_stream else None, is_stream)
            self._sites = set()
            reclassifier.pool(task.occasion.share)
        for site in due:  # after pooling, because a template may be named after its category
            regrouping.describe(store, site)
        if task.occasion in (Occasion.PAUSE, Occasion.END):
            self._review_late_pages()
            self._monitor.flush()
        return Report(self._monitor.events - events, reclassifier.moves.by_page, due)

    def _due(self, task: Task) -> list[str]:
        """Return the sites to regroup now. In a stream they take turns with the backlog, which alerts wait for."""
        store, due = self._store, regrouping.due(self._store, task.sites, Occasion.END)
        if task.occasion is Occasion.STREAM:
            self._waiting |= dict.fromkeys(
                regrouping.due(store, sorted(self._sites - self._waiting.keys()), task.occasion)
            )
            pages = 0
            while self._waiting and pages < _REGROUPED_AT_ONCE:
                del self._waiting[site := next(iter(self._waiting))]
                due.append(site)
                pages += templates.count_members(store, site)
        elif task.occasion:
            due += regrouping.due(store, templates.pending_sites(store), task.occasion)
            self._waiting.clear()
        return list(dict.fromkeys(due))

    def _take_entries(self, task: Task) -> bool:
        """Follow up the oldest few entries of the backlog. False if there are none."""
        store = self._store
        if not (entries := _of_one_visit(backlog.oldest(store, task.up_to, _ENTRIES_AT_ONCE))):
            return False
        membership = Membership(store)
        changes = self._join_templates(entries, membership)
        fetches = [
            Fetch.of(one, changes.get(one.page), task.unkept.get(one.page)) for one in entries if one.moment
        ]
        self._monitor.read(fetches)
        with store.transaction():
            backlog.remove_up_to(store, entries[-1].id)
            membership.save()
            copies.group(store, [one.page for one in entries if one.signature])
            self._monitor.update(fetches)
            for entry in entries:
                if entry.moment and entry.previous_at:
                    self._prune(entry)
        self._sites.update(one.site for one in entries)
        return True

    def _join_templates(
        self, entries: Sequence[Entry], membership: Membership
    ) -> dict[int, MarkupChange | None]:
        """Returns how the markup of each page that has a new signature has changed."""
        known = {
            one.page: one
            for one in members.among(self._store, [one.page for one in entries if one.previous_at])
        }
        changes: dict[int, MarkupChange | None] = {}
        for entry in entries:
            member = known.get(entry.page)
            if entry.signature and entry.template:
                last_seen = entry.previous_at if entry.is_comparable else None
                selectors = entry.selectors.splitlines()
                changes[entry.page] = membership.join(
                    entry.page, entry.template, entry.signature, selectors, member, last_seen
                )
            has_failed_or_is_back = entry.previous_at and bool(entry.previous_template) != bool(
                entry.template
            )
            if has_failed_or_is_back and (template := member.template if member else entry.previous_template):
                membership.note(template)
        membership.pack()
        return changes

    def _prune(self, entry: Entry) -> None:
        if entry.is_live:
            captures.prune(self._store, entry.page, self._options.keep_fetches)
        if not backlog.is_late(self._store, entry.page):  # else the detectors may yet need any of its HTML
            # A redesign is confirmed by the next real page, and until then may need the old HTML.
            is_real = entry.state in (PageState.OK, PageState.NOT_MODIFIED)
            kept_html.prune(self._store, entry.page, keep_previous=entry.has_moved or not is_real)

    def _review_late_pages(self) -> None:
        """Have the detectors read the whole history of each page that has gained captures out of order."""
        store = self._store
        while late := backlog.late_pages(store, _LATE_PAGES_AT_ONCE):
            with store.transaction():
                for page in late:
                    self._monitor.review_whole(page)
                    captures.mark_repeats(store, page)
                    kept_html.prune(store, page, keep_previous=self._has_just_moved(page))
                backlog.remove_late_pages(store, late)

    def _has_just_moved(self, page: int) -> bool:
        real = [fetch for fetch in captures.of_page(self._store, page) if fetch.state == PageState.OK]
        layouts = [layout.from_bytes(fetch.layout) for fetch in real if fetch.layout]
        return len(layouts) > 1 and bool(real[-1].layout) and layout.distance(*layouts[-2:]) > layout.MOVED


def _of_one_visit(entries: Sequence[Entry]) -> Sequence[Entry]:
    """Cut the entries short before a page comes twice, or a day after a revisit, so that detectors see each apart."""
    pages: set[int] = set()
    revisited_at = None
    for place, entry in enumerate(entries):
        if entry.page in pages or (revisited_at and (entry.moment or 0) - revisited_at >= DAY):
            return entries[:place]
        pages.add(entry.page)
        revisited_at = revisited_at or (entry.moment if entry.previous_at else None)
    return entries


class UpkeepRunner:
    """Runs upkeep's tasks one at a time: here at first, and in a process of its own once that is worth it.

    `on_report` gets what came of each. If that process fails, its task is done here.
    """

    def __init__(
        self, model_store: ModelStore, options: Options, on_report: Callable[[Report], None]
    ) -> None:
        self._model_store, self._options, self._on_report = model_store, options, on_report
        self._here: Upkeep | None = None
        self._pool: ProcessPool | None = None
        self._task: Task | None = None  # that the process is working on
        self._seconds_left = options.worker_after if cores() > 1 else None

    @property
    def is_busy(self) -> bool:
        self._collect(0)
        return self._task is not None

    def start(self, task: Task) -> None:
        """Begin a task, after waiting for the one before."""
        self.wait()
        if self._seconds_left is not None and self._seconds_left <= 0 and task.occasion is Occasion.STREAM:
            path = self._model_store.store.path.resolve()
            self._pool = ProcessPool(f"{__name__}:serve", (path, self._options), 1, streaming=True)
            self._seconds_left = None
            self._here = None  # the checks that it has put off are noted in the database
        if self._pool:
            self._task = task
            self._pool.submit([task])
            return
        started = time.thread_time()
        self._here = self._here or Upkeep(self._model_store, self._options)
        self._on_report(self._here.run(task))
        if self._seconds_left is not None:
            self._seconds_left -= time.thread_time() - started

    def wait(self) -> None:
        while self._task:
            self._model_store.store.meanwhile()
            self._collect(0.005)

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = self._task = None

    def _collect(self, timeout: float) -> None:
        if not (self._pool and (task := self._task)):
            return
        try:
            finished = self._pool.collect(timeout)
        except PageshapeError as error:
            log.debug("upkeep goes on without a process of its own: %s", error)
            finished = None
        if finished is None or any(one.lost for one in finished):
            self.close()
            self.start(task)
        elif finished:
            self._task = None
            self._on_report(finished[0].results[0])


def serve(setup: tuple[Path, Options], tasks: Tasks, send: Send) -> None:
    """Run upkeep's tasks, as the main loop of its own process."""
    path, options = setup
    with ExitStack() as stack:
        store = stack.enter_context(closing(opening.open_store(path)))
        if options.erases:
            stack.enter_context(store.erasing())
        upkeep = Upkeep(ModelStore(store), options)
        for number, (task,) in read_ahead(tasks):
            send(number, [upkeep.run(task)])
