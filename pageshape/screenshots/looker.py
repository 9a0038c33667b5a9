"""Working through the queue of pages to draw, a short step at a time."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pageshape.core.items import PageState
from pageshape.core.times import Clock
from pageshape.core.workers.cluster import ClusterPool
from pageshape.core.workers.pool import Finished, WorkerPool, cores
from pageshape.core.workers.processes import ProcessPool
from pageshape.errors import PageshapeError
from pageshape.features.decoding import to_text
from pageshape.features.visual.drawings import Drawing, Job, Limits
from pageshape.records import Summary
from pageshape.screenshots import planning
from pageshape.screenshots.chromium import find_browser
from pageshape.screenshots.gathering import Gathered, gather
from pageshape.screenshots.results import Results, Subject
from pageshape.screenshots.saved import SavedResources
from pageshape.screenshots.site_cache import Key, SiteCache
from pageshape.screenshots.worker import Setup, draw_task
from pageshape.similarity import layout
from pageshape.store import captures, kept_html, look_queue, looks, pages
from pageshape.store.connection import Store
from pageshape.store.look_queue import QueuedPage
from pageshape.store.pages import StoredPage

log = logging.getLogger("pageshape")
_WINDOW = 48  # pages in hand. Those of different sites wait for their stylesheets side by side
_TURN_SECONDS = 0.1
_IDLE_SECONDS = 120.0  # after which the browsers are closed
_MAX_WORKERS = 4  # by default: each has a browser


@dataclass(frozen=True)
class Workers:
    """Where drawing is done. `yields`: at a low priority."""

    count: int | None = None
    cluster: str | None = None
    yields: bool = False
    limits: Limits = field(default_factory=Limits)

    def open(self) -> WorkerPool:
        task = f"{draw_task.__module__}:{draw_task.__name__}"
        if self.cluster:
            return ClusterPool(task, Setup(self.limits, yields=False), self.cluster, self.count)
        size = self.count or min(cores(), _MAX_WORKERS)
        return ProcessPool(task, Setup(self.limits, self.yields), size, lazy=True)


def can_look(cluster: str | None, summary: Summary) -> bool:
    """If not, the summary says how to turn looking on. A cluster's workers say so themselves."""
    try:
        if cluster in (None, "local"):
            find_browser("Looking")
    except PageshapeError as error:
        summary.notes.append(f"No page was drawn. {error}; then run `pageshape look`.")
        return False
    return True


@dataclass(eq=False)
class _Turn:
    subject: Subject
    began: float
    gathered: Gathered = field(default_factory=Gathered)
    awaited: set[Key] = field(default_factory=set)
    images: tuple[str, ...] = ()  # that the browser has asked for
    was_lost: bool = False  # once, with its worker


class Looker:
    """
    Parameters
    ----------
    takes
        Says by a queued page's row whether it is this run's. The others stay in the queue.
    cache
        Has the resources of pages from the web. Whoever gives it has to fetch what it wants.
    """

    def __init__(
        self,
        store: Store,
        clock: Clock,
        summary: Summary,
        workers: Workers,
        takes: Callable[[StoredPage], bool],
        cache: SiteCache | None = None,
    ) -> None:
        self._store, self._clock, self._summary, self._workers = store, clock, summary, workers
        self._takes, self._cache = takes, cache
        self._saved, self._results = SavedResources(store), Results(store, clock, summary)
        self._pool: WorkerPool | None = None
        self._busy_at = 0.0
        self._ticket = 0  # the last that was read from the queue
        self._waiting: list[_Turn] = []
        self._drawing: dict[int, _Turn] = {}
        self.problem = ""  # why no more pages can be drawn in this run
        self.restyled: set[str] = set()  # sites whose stylesheets were found to have changed

    def step(self, timeout: float = 0.0) -> bool:
        """Store what has been drawn, waiting so long for it, and start more. False if there is nothing left to do."""
        if self.problem:
            return False
        try:
            for finished in self._collect(timeout):
                self._receive(finished)
            has_more = self._start_more()
        except _NoDrawingError as error:
            self.problem = f"Drawing stopped: {error}. The pages stay queued."
            self._summary.notes.append(self.problem)
            return False
        if has_more or self._waiting or self._drawing:
            self._busy_at = time.monotonic()
            return True
        if self._pool and time.monotonic() - self._busy_at > _IDLE_SECONDS:
            self._pool.close()
            self._pool = None
        return False

    def rewind(self) -> None:
        """Read the queue from its start again, as more of it may be this run's now. Nothing is in hand."""
        self._ticket = 0

    def close(self) -> None:
        self._saved.close()
        if self._pool:
            self._pool.close()

    def _collect(self, timeout: float) -> list[Finished]:
        with _workers_may_fail():
            return self._pool.collect(timeout) if self._pool and self._drawing else []

    def _submit(self, turn: _Turn, job: Job) -> None:
        with _workers_may_fail():
            self._pool = self._pool or self._workers.open()
            self._drawing[self._pool.submit([job])] = turn

    def _start_more(self) -> bool:
        """Returns whether there may be more in the queue."""
        deadline = time.monotonic() + _TURN_SECONDS
        room = _WINDOW - len(self._waiting) - len(self._drawing)
        rows = look_queue.after(self._store, self._ticket, room) if room > 0 else []
        for row in rows:
            if any(turn.subject.page.id == row.id for turn in (*self._waiting, *self._drawing.values())):
                break  # it has been seen again meanwhile, and is checked once this drawing is stored
            self._ticket = row.ticket
            if self._takes(row) and (subject := self._subject(row)):
                self._waiting.append(_Turn(subject, self._clock()))
        for turn in list(self._waiting):
            workers = self._pool.size if self._pool else 1
            if time.monotonic() > deadline or len(self._drawing) >= 2 * workers:
                break
            if self._cache is None or turn.awaited.isdisjoint(self._cache.open):
                self._prepare(turn)
        return bool(rows)

    def _subject(self, page: QueuedPage) -> Subject | None:
        try:
            kept = kept_html.read(self._store, page.html) if page.state == PageState.OK else None
        except ValueError:
            log.warning("could not draw %s: its kept HTML is damaged", page.url)
            kept = None
        if kept is None or not look_queue.holds(self._store, page.id, page.url):
            with self._store.transaction():
                look_queue.remove(self._store, page.ticket)
            return None
        capture, shingles = captures.newest(self._store, page.id), pages.layouts(self._store, [page.id])
        return Subject(page, to_text(kept.body, kept.content_type), capture.id, shingles[page.id])

    def _prepare(self, turn: _Turn) -> None:
        page, html = turn.subject.page, turn.subject.html
        if not look_queue.holds(self._store, page.id, page.url):
            self._waiting.remove(turn)
            self._finish(turn, None)
            return
        cached = self._cache.supply(page, turn.began) if self._cache and not page.source else None
        try:
            turn.gathered = gathered = gather(html, cached or self._saved.supply(page, html), turn.images)
        except PageshapeError:
            raise
        except Exception as error:  # one bad page never stops a run
            self._waiting.remove(turn)
            self._finish(
                turn, Drawing(problem=f"it could not be read ({type(error).__name__}: {error})"[:300])
            )
            return
        if cached and gathered.is_waiting:
            turn.awaited = cached.awaited
            return
        self._waiting.remove(turn)
        if self._results.is_current(turn.subject, gathered):
            self._finish(turn, None)
        else:
            self._submit(turn, replace(gathered.job, may_ask=cached is not None and not turn.images))

    def _receive(self, finished: Finished) -> None:
        turn = self._drawing.pop(finished.number)
        drawing: Drawing = Drawing(problem=finished.lost) if finished.lost else finished.results[0]
        if drawing.is_fatal:
            raise _NoDrawingError(drawing.problem)
        if drawing.note and drawing.note not in self._summary.notes:
            self._summary.notes.append(drawing.note)
        if drawing.wanted or (finished.lost and not turn.was_lost):
            turn.images, turn.was_lost = turn.images or drawing.wanted, turn.was_lost or bool(finished.lost)
            self._waiting.insert(0, turn)
        else:
            self._finish(turn, drawing)

    def _finish(self, turn: _Turn, drawing: Drawing | None) -> None:
        """With no drawing, the one that the page has still stands."""
        store, page = self._store, turn.subject.page
        with store.transaction():
            is_wanted = look_queue.holds(store, page.id, page.url)
            look_queue.remove(store, page.ticket)
            if is_wanted and self._is_rebuilt(turn.subject):
                look_queue.renew(store, page.id)
            elif is_wanted and drawing is None:
                self._results.keep(turn.subject, turn.gathered)
            elif is_wanted and drawing:
                if self._results.store(turn.subject, turn.gathered, drawing):
                    self.restyled.add(page.site)
                if drawing.problem and not page.is_asked:
                    planning.try_another(store, page.site, page.template)
            if not look_queue.has_site(store, page.site):
                looks.share(store, page.site)
                if self._cache:
                    self._cache.trim(page.site, self._clock())

    def _is_rebuilt(self, subject: Subject) -> bool:
        """Whether the page has been fetched again meanwhile, and is now quite another."""
        now = pages.layouts(self._store, [subject.page.id])[subject.page.id]
        return (
            now != subject.layout
            and layout.distance(*map(layout.from_bytes, (subject.layout, now))) > layout.REBUILT
        )


class _NoDrawingError(Exception):
    """No page can be drawn, which must not end a crawl."""


@contextmanager
def _workers_may_fail() -> Iterator[None]:
    try:
        yield
    except PageshapeError as error:
        raise _NoDrawingError(str(error)) from None
