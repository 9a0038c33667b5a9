"""Runs the detectors as pages stream in, inside the transaction that stores them."""

from __future__ import annotations

from collections import Counter

from pageshape.drift.detectors import availability, new_layout, populations, redesign, site_mix
from pageshape.store import observations, pages
from pageshape.store.connection import Store
from pageshape.times import DAY, to_iso

PERIOD = 30 * DAY
PAGES_PER_SITE = 20  # in the sample, each period
_PERIODS_KEPT = 24
_HISTORY = 24  # captures read for a page
# New sites between checks.
_EVERY = {"mix": populations.MIX.every, "profile": populations.PROFILE.every, "unsure": 25}
_CENSUS_GAP = DAY


class Monitor:
    """All that matters is in the database; what is held here only spaces out the checks."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._raised = 0
        self._news: Counter[tuple[str, str | None]] = Counter()
        self._revisited: dict[int, None] = {}
        self._uncounted: dict[str, tuple[float, float]] = {}  # first and last time since a census
        self._full: set[tuple[str, int]] = set()
        self._now = ""

    def before(self, site: str, moment: float) -> None:
        """A capture is about to be stored: close the site's census for the day before."""
        first, last = self._uncounted.get(site, (moment, moment))
        if moment - first >= _CENSUS_GAP and observations.is_reclassified(self._store):
            self._raised += site_mix.check(self._store, site, to_iso(last))
            first = moment
        self._uncounted[site] = (first, max(last, moment))

    def saw(self, page: int, site: str, moment: float, revisit: bool, latest: bool) -> None:
        self._now = max(self._now, to_iso(moment))
        if revisit:
            site_mix.note_revisit(self._store, site)
            if latest:
                self._check_page(page)
            else:  # an archive may yet bring the captures in between
                self._revisited[page] = None
        if latest and (site, period := int(moment // PERIOD)) not in self._full:
            self._observe(page, site, period, to_iso(moment))

    def _check_page(self, page: int, captures: int = _HISTORY) -> None:
        row, history = (pages.by_ids(self._store, [page])[page], pages.captures(self._store, page, captures))
        self._raised += redesign.check(self._store, row, history, captures < 0) + availability.check(
            self._store, row, history
        )

    def _observe(self, page: int, site: str, period: int, at: str) -> None:
        store = self._store
        sample = observations.in_period(store, site, period)
        if len(sample) >= PAGES_PER_SITE:
            self._full = (self._full if len(self._full) < 10_000 else set()) | {(site, period)}
            return
        row = pages.by_ids(store, [page])[page]
        if page in sample or row["category"] is None:
            return
        observations.add(store, row, at, period, populations.pack_tags(pages.tag_counts(store, page)))
        if not sample:
            observations.prune(store, site, period, _PERIODS_KEPT)
        self._news["mix", None] += not sample
        self._news["profile", row["category"]] += row["category"] not in sample.values()
        self._news["unsure", None] += row["unsure"]
        self._check_populations(final=False)

    def _check_populations(self, final: bool) -> None:
        due = [key for key, count in self._news.items() if count >= (1 if final else _EVERY[key[0]])]
        if due and observations.is_reclassified(self._store):
            for kind, category in due:
                del self._news[kind, category]
                found = (
                    new_layout.check(self._store, self._now)
                    if kind == "unsure"
                    else populations.check(self._store, category)
                )
                self._raised += found

    def check(self, final: bool = False) -> int:
        """The events raised since the last call. `final` means that the stream has paused."""
        if final or len(self._revisited) > 10_000:
            for page in self._revisited:
                self._check_page(page, captures=-1)
            self._revisited.clear()
        if final:
            self._check_populations(final=True)
        if (final or len(self._uncounted) > 10_000) and observations.is_reclassified(self._store):
            for site, (_, last) in self._uncounted.items():
                self._raised += site_mix.check(self._store, site, to_iso(last))
            self._uncounted.clear()
        raised, self._raised = self._raised, 0
        return raised
