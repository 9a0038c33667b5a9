"""Feeds the detectors as pages stream in, inside the transaction that stores them."""

from __future__ import annotations

from dataclasses import replace

from pageshape.core.times import DAY, to_iso
from pageshape.drift import populations
from pageshape.drift.detector import Fetch, History, Sample, all_detectors
from pageshape.store import captures, observations, pages, unchecked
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
        self.late_pages = dict.fromkeys(unchecked.late_pages(store))  # to review whole, in the order met
        self._missed = set(unchecked.sites(store))  # a merge brought them, or a killed run
        self._sites: set[str] = set()  # seen since the last `flush`
        self._full_samples: set[tuple[str, int]] = set()

    def before_update(self, site: str, moment: float) -> None:
        for detector in self._detectors:
            detector.before_update(site, moment)

    def update(self, fetch: Fetch) -> None:
        if fetch.site not in self._sites:
            self._sites.add(fetch.site)
            unchecked.add_site(self._store, fetch.site)
        if not fetch.is_latest:  # an archive may yet bring the fetches in between
            self.late_pages[fetch.page] = None
            unchecked.add_late_page(self._store, fetch.page)
        else:
            if fetch.is_revisit:
                self._review(fetch.page, _RECENT_FETCHES)
            fetch = replace(fetch, sample=self._sample(fetch.page, fetch.site, fetch.moment))
        for detector in self._detectors:
            detector.update(fetch)

    def flush(self) -> list[int]:
        """Run the checks that were put off, and return the pages whose whole history was reviewed."""
        reviewed, self.late_pages = list(self.late_pages), {}
        for page in reviewed:
            self._review(page, None)
        for detector in self._detectors:
            if self._missed:
                detector.catch_up(self._missed)
            detector.flush()
        unchecked.clear(self._store, reviewed, self._sites | self._missed)
        self._sites, self._missed = set(), set()
        return reviewed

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
        observations.add(
            store, row, to_iso(moment), period, populations.pack_tags(pages.tag_counts(store, page))
        )
        if not sampled:
            observations.prune(store, site, period, _PERIODS_KEPT)
        return Sample(row.category, bool(row.unsure), not sampled, row.category not in sampled.values())
