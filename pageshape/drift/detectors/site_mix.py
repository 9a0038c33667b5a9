"""`mix` within one site: its standing pages now, against its first full crawl."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from pageshape.core.times import DAY, from_iso, to_iso
from pageshape.drift import deploys, statistics
from pageshape.drift.deploys import Change, Deploy
from pageshape.drift.detector import Detector, Fetch
from pageshape.drift.populations import share_details
from pageshape.records import Event
from pageshape.store import baselines, frontier, observations, sites
from pageshape.store.connection import Store
from pageshape.store.events import HIGH, LOW
from pageshape.store.selection import Selection
from pageshape.store.states import SITE_MIX

SUBJECT = "mix"
_MIN_PAGES = 20
_MIN_MOVE = 0.2  # of the site's pages, from some categories to others
_THRESHOLD = 3.0  # of a share's z score
_FIRST_CRAWL = 30 * DAY  # a site too large ever to finish gets its reference after this long
_REMEMBERED = 10_000  # sites


class SiteMixDetector(Detector):
    """Counts a site's categories at most once for each day of captures."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._uncounted: dict[str, tuple[float, float]] = {}  # first and last capture since the count

    def before_update(self, site: str, moment: float) -> None:
        if len(self._uncounted) > _REMEMBERED:
            self.flush()
        first, last = self._uncounted.get(site, (moment, moment))
        if moment - first >= DAY and observations.is_reclassified(self.store):
            self._check(site, to_iso(last))
            first = moment
        self._uncounted[site] = (first, max(last, moment))

    def update(self, fetch: Fetch) -> None:
        if not fetch.is_revisit:
            return
        state = SITE_MIX.get(self.store, fetch.site)
        if state and not state.get("settled") and not state.get("revisited"):
            SITE_MIX.save(self.store, fetch.site, state | {"revisited": True})

    def flush(self) -> None:
        if observations.is_reclassified(self.store):
            for site, (_, last) in self._uncounted.items():
                self._check(site, to_iso(last))
            self._uncounted.clear()

    def catch_up(self, names: Collection[str]) -> None:
        for site in set(names).difference(self._uncounted):
            if newest := sites.newest_fetch(self.store, site):
                self._uncounted[site] = (from_iso(newest), from_iso(newest))

    def accept(self, event: Event) -> None:
        """The site as it stands becomes the reference."""
        if event.site and any(one.subject == SUBJECT for one in Deploy.of(self.store, event).changes):
            before = SITE_MIX.get(self.store, event.site)
            before.pop("undo", None)
            state = {
                "counts": sites.category_counts(self.store, event.site),
                "last_page": sites.last_page(self.store, event.site),
                "settled": True,
                "first_at": before.get("first_at", event.began_at),
                "undo": before | {"accepted": event.id},
            }
            SITE_MIX.save(self.store, event.site, state)

    def undo(self, event: Event) -> None:
        before = SITE_MIX.get(self.store, event.site or "").get("undo", {})
        if event.site and before.pop("accepted", None) == event.id:
            SITE_MIX.save(self.store, event.site, before)

    def forget(self, deleted: Selection) -> None:
        """Deleting is not drift, so the pages leave the reference too."""
        states = {site: SITE_MIX.get(self.store, site) for site in deleted.sites}
        for page in deleted.pages.values():
            counts = states[page.site].get("counts", {})
            if page.category and counts.get(page.category) and page.id <= states[page.site]["last_page"]:
                observations.uncount(counts, page.category)
        for site, state in states.items():
            SITE_MIX.save(self.store, site, state)

    def _check(self, site: str, now: str) -> None:
        """Count the site's categories as of capture time `now`."""
        if sites.count_pages(self.store, site, _MIN_PAGES) >= _MIN_PAGES:
            self.store.optimistically(partial(self._count, site, now))

    def _count(self, site: str, now: str) -> None:
        store = self.store
        state, counts = SITE_MIX.get(store, site), sites.category_counts(store, site)
        age = from_iso(now) - from_iso(state.setdefault("first_at", now))
        revisited = state.pop("revisited", False)
        # Pages come in bursts by section, so the first day's finds only ever complete the reference.
        is_first_day = age < DAY and not revisited
        unfinished = frontier.has_unvisited(store, site) and age < _FIRST_CRAWL
        is_collecting = is_first_day or unfinished or state.get("unfinished") or "counts" not in state
        if is_reference := is_collecting and not state.get("settled"):
            state |= {"counts": counts, "last_page": sites.last_page(store, site), "unfinished": unfinished}
        with store.transaction():
            if not is_reference and counts and any(state["counts"].values()):
                state["settled"] = True
                self._compare(site, state, counts, now)
            SITE_MIX.save(store, site, state)

    def _compare(self, site: str, state: dict[str, Any], counts: dict[str, int], now: str) -> None:
        names = sorted({*counts, *state["counts"]})
        before = np.array([state["counts"].get(name, 0) for name in names], float)
        after = np.array([counts.get(name, 0) for name in names], float)
        old, new = before / before.sum(), after / after.sum()
        scores = statistics.share_scores(old, int(before.sum()), new, int(after.sum()))
        move = float(np.abs(new - old).sum()) / 2
        told = [one for one in deploys.standing(self.store, site, SUBJECT) if not one[0].event.accepted]
        if move < _MIN_MOVE / 2:
            for deploy, change in told:
                deploy.end(change, now)
            state.pop("began_at", None)
            state["calm_at"] = now
            return
        began = state.setdefault("began_at", now)
        if told or move < _MIN_MOVE or np.abs(scores).max() < _THRESHOLD:
            return
        added = sites.count_since(self.store, site, state["last_page"])
        # New pages explain the move unless some category has lost about that many of its old ones.
        is_changed = np.maximum(before - after, 0).sum() >= move * after.sum() / 2
        why = "Pages that it already had have changed or gone" if is_changed else f"{added:,} of them are new"
        summary = (
            f"The mix of categories on {site} has changed: {statistics.moved_shares(names, old, new, scores)}."
            f" This compares its {after.sum():,.0f} pages now with the {before.sum():,.0f} of its reference. {why}"
        )
        unsure = sites.unsure_counts(self.store, site)
        summary += statistics.guesses(unsure, counts, statistics.most_moved(names, old, new, scores))
        moves = np.abs(new - old) + 1e-6 * (new > old)  # of two that moved as far, the one that grew wins
        most_moved = names[int(np.argmax(moves))]
        details = share_details(names, old, new) | {
            "compared": {
                "before": {"pages": int(before.sum())},
                "after": {"pages": int(after.sum()), "new": added},
            },
            "unsure": unsure,
            "cause": "changed-pages" if is_changed else "other-pages",
        }
        sample = baselines.revisited(self.store, site, "")
        surely_other = sum(
            one.category != one.category_before and not (one.unsure or one.unsure_before) for one in sample
        )
        severity = (
            HIGH if is_changed and surely_other >= max(_MIN_PAGES / 2, _MIN_MOVE * len(sample)) else LOW
        )
        change = Change(
            "mix", SUBJECT, "", severity, summary, state.get("calm_at", state["first_at"]), began, details
        )
        deploys.report(self.store, site, None, change, now, most_moved)


DETECTOR = SiteMixDetector
