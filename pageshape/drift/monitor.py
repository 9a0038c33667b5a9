"""Feeds the detectors as pages stream in, inside the transaction that stores them."""

from __future__ import annotations

from dataclasses import replace

from pageshape.drift import populations
from pageshape.drift.detector import Fetch, History, Sample, all_detectors
from pageshape.store import captures, observations, pages
from pageshape.store.connection import Store
from pageshape.times import DAY, to_iso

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
        self._out_of_order: dict[int, None] = {}  # pages, in the order met
        self._full_samples: set[tuple[str, int]] = set()

    def before_update(self, site: str, moment: float) -> None:
        for detector in self._detectors:
            detector.before_update(site, moment)

    def update(self, fetch: Fetch) -> None:
        if not fetch.is_latest:  # an archive may yet bring the fetches in between
            self._out_of_order[fetch.page] = None
        else:
            if fetch.is_revisit:
                self._review(fetch.page, _RECENT_FETCHES)
            fetch = replace(fetch, sample=self._sample(fetch.page, fetch.site, fetch.moment))
        for detector in self._detectors:
            detector.update(fetch)

    def flush(self) -> None:
        for page in self._out_of_order:
            self._review(page, None)
        self._out_of_order.clear()
        for detector in self._detectors:
            detector.flush()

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
        if page in sampled or row["category"] is None:
            return None
        observations.add(
            store, row, to_iso(moment), period, populations.pack_tags(pages.tag_counts(store, page))
        )
        if not sampled:
            observations.prune(store, site, period, _PERIODS_KEPT)
        return Sample(
            row["category"], bool(row["unsure"]), not sampled, row["category"] not in sampled.values()
        )
