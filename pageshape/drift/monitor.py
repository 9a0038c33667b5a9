"""Feeds the detectors as upkeep follows the stream of stored pages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pageshape.core.times import DAY, to_iso
from pageshape.drift import populations
from pageshape.drift.detector import Fetch, History, Sample, all_detectors
from pageshape.store import backlog, captures, events, observations, pages
from pageshape.store.connection import Store

PERIOD = 30 * DAY
PAGES_PER_SITE = 20  # in the sample, each period
_PERIODS_KEPT = 24
_RECENT_FETCHES = 24  # read for a page that is seen again
_REMEMBERED = 10_000  # sites


class Monitor:
    """All that matters is in the database; what is held here only saves work."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._detectors = all_detectors(store)
        self._missed = set(backlog.unchecked_sites(store))  # a merge brought them, or a killed run
        self._sites: set[str] = set()  # seen since the last `flush`
        self._full_samples: set[tuple[str, int]] = set()
        self.events = 0  # that it has raised

    def before_update(self, site: str, moment: float) -> None:
        with self._counting():
            for detector in self._detectors:
                detector.before_update(site, moment)

    def read(self, fetches: Sequence[Fetch]) -> None:
        """Let the detectors do what needs no lock, before `update` is given these."""
        with self._counting():
            for detector in self._detectors:
                for fetch in fetches:
                    detector.before_update(fetch.site, fetch.moment)
                detector.read(fetches)

    def update(self, fetches: Sequence[Fetch]) -> None:
        """Give these fetches to the detectors. Needs a transaction."""
        backlog.add_unchecked_sites(self._store, {fetch.site for fetch in fetches} - self._sites)
        self._sites.update(fetch.site for fetch in fetches)
        with self._counting():
            sampled = []
            for fetch in fetches:
                sample = None
                if fetch.is_latest:
                    if fetch.is_revisit:
                        self._review(fetch.page, _RECENT_FETCHES)
                    sample = self._sample(fetch.page, fetch.site, fetch.moment)
                else:  # an archive may yet bring the fetches in between
                    backlog.add_late_page(self._store, fetch.page)
                sampled.append(replace(fetch, sample=sample) if sample else fetch)
            for detector in self._detectors:
                detector.update_all(sampled)

    def check(self) -> None:
        with self._counting():
            for detector in self._detectors:
                detector.check()

    def review_whole(self, page: int) -> None:
        """Have a page's whole history looked at. Needs a transaction."""
        with self._counting():
            self._review(page, None)

    def flush(self) -> None:
        """Run the checks that were put off until the stream pauses."""
        with self._counting():
            for detector in self._detectors:
                if self._missed:
                    detector.catch_up(self._missed)
                detector.flush()
        if checked := self._sites | self._missed:
            with self._store.transaction():
                backlog.remove_unchecked_sites(self._store, checked)
        self._sites, self._missed = set(), set()

    @contextmanager
    def _counting(self) -> Iterator[None]:
        before = events.last_id(self._store)
        yield
        self.events += events.last_id(self._store) - before

    def _review(self, page: int, limit: int | None) -> None:
        if row := pages.by_ids(self._store, [page]).get(page):
            history = History(row, captures.of_page(self._store, page, limit), is_whole=limit is None)
            for detector in self._detectors:
                detector.review(history)

    def _sample(self, page: int, site: str, moment: float) -> Sample | None:
        """Add the page to its site's sample for this period, if there is room."""
        store, period = self._store, int(moment // PERIOD)
        if (site, period) in self._full_samples:
            return None
        sampled = observations.in_period(store, site, period)
        if len(sampled) >= PAGES_PER_SITE:
            if len(self._full_samples) >= _REMEMBERED:
                self._full_samples.clear()
            self._full_samples.add((site, period))
            return None
        row = pages.by_ids(store, [page])[page]
        if page in sampled or row.category is None:
            return None
        number = observations.add(
            store, row, to_iso(moment), period, populations.pack_tags(pages.tag_counts(store, page))
        )
        if not sampled:
            observations.prune(store, site, period, _PERIODS_KEPT)
        return Sample(
            number, row.category, row.fits_no_kind, not sampled, row.category not in sampled.values()
        )
