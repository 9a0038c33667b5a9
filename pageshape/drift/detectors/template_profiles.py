"""`profile`, for a category with too few sites to test: its templates' tags, against the same pages' at first."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from pageshape.core.times import DAY, from_iso, to_iso
from pageshape.drift import populations
from pageshape.drift.detector import Detector, Fetch
from pageshape.drift.statistics import Finding
from pageshape.features.arrays import Floats
from pageshape.features.tags import TAGS
from pageshape.records import Event
from pageshape.store import events, members, observations, shifts, status, templates
from pageshape.store.connection import Store
from pageshape.store.selection import Selection
from pageshape.store.shifts import SiteShift
from pageshape.store.states import States
from pageshape.templates.profile import Profile, tag_moments

_FAR = 0.25  # between the roots of the tags' shares, beyond what the pages' own spread explains
MIN_SITES = 3  # for an event. One site's change is its `template` or `redesign` event
_CLEAR_MOVE = 0.02  # in one tag's root
STATES = States("template_profiles", "category")


@dataclass(frozen=True)
class _Site:
    name: str
    level: float
    before: Floats  # the roots of its tags' shares
    after: Floats


class TemplateProfilesDetector(Detector):
    """Judges a category at most once for each day of captures, and when the stream pauses."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._due: set[str] = set()
        self._first = self._last = 0.0  # capture times since the last check

    def before_update(self, site: str, moment: float) -> None:
        if self._due and moment - self._first >= DAY:
            self.flush()

    def update(self, fetch: Fetch) -> None:
        if template := fetch.revisited_template:
            tags = fetch.markup.tags if fetch.markup else np.zeros(len(TAGS))
            if category := shifts.add(
                self.store, template, members.mark_revisited(self.store, fetch.page), tags
            ):
                self._first = self._first if self._due else fetch.moment
                self._last = max(self._last, fetch.moment)
                self._due.add(category)

    def flush(self) -> None:
        if self._due and observations.is_reclassified(self.store):
            shifts.fill_categories(self.store)
            for category in sorted(self._due):
                if not populations.STATES.get(self.store, category).get("levels"):
                    self.store.optimistically(partial(self._check, category, to_iso(self._last)))
            self._due.clear()

    def catch_up(self, sites: Collection[str]) -> None:
        if newest := status.newest_fetch(self.store):
            self._due.update(shifts.categories(self.store, sites))
            self._last = max(self._last, from_iso(newest))

    def accept(self, event: Event) -> None:
        """The templates as they stand become the reference."""
        state = STATES.get(self.store, key := str(event.category))
        if state.get("event") == event.id and event.category:
            shifts.fill_categories(self.store)
            taken = {
                row.template: shifts.tags_of(row) for row in shifts.of_category(self.store, event.category)
            }
            for template, tags in taken.items():
                shifts.add(self.store, template, 0, -tags)
            undo = {
                "event": state.pop("event"),
                "shifts": [[one, tags.tolist()] for one, tags in taken.items()],
            }
            STATES.save(self.store, key, state | {"collecting": True, "undo": undo})

    def undo(self, event: Event) -> None:
        state = STATES.get(self.store, key := str(event.category))
        if state.get("undo", {}).get("event") == event.id:
            for template, tags in state.pop("undo")["shifts"]:
                if templates.get(self.store, template):
                    shifts.add(self.store, template, 0, np.array(tags))
            STATES.save(self.store, key, state | {"event": event.id, "collecting": False})

    def forget(self, deleted: Selection) -> None:
        for event in events.of_kind(self.store, "profile", None) if deleted.emptied_sites else ():
            if named := event.details.get("sites"):
                left = [site for site in named if site not in deleted.emptied_sites]
                events.revise(self.store, event.id, event.summary, event.details | {"sites": left})

    def _check(self, category: str, now: str) -> None:
        by_site = groupby(shifts.of_category(self.store, category), lambda row: row.site)
        if not (sites := [_site(name, list(rows)) for name, rows in by_site]):
            return
        state = STATES.get(self.store, key := category)
        level = sorted(site.level for site in sites)[len(sites) // 2]  # which half of the sites reach
        earlier = state.get("levels", [])
        populations.add_level(state, now, level)
        state["sites"] = len(sites)
        with self.store.transaction():
            if level >= 1 and len(sites) >= MIN_SITES and not state.get("event"):
                calm = [index for index, (_, one) in enumerate(earlier) if one < populations.REARM_BELOW]
                began = [*earlier[calm[-1] + 1 if calm else 0 :], [now]][0][0]
                summary, details = _describe(category, sites)
                state["event"] = events.add(
                    self.store, "profile", summary, details, began, now, category=category
                )
            elif level < populations.REARM_BELOW:
                events.end(self.store, state.pop("event", None), now)
            STATES.save(self.store, key, state)


def _site(name: str, rows: list[SiteShift]) -> _Site:
    """A site's templates count by their pages that have been seen again."""
    profiles = [Profile.from_bytes(row.profile) for row in rows]
    pages = np.array([row.pages for row in rows])
    sizes = np.array([one.pages for one in profiles], float)
    mean, deviation = tag_moments(np.array([one.tag_sums for one in profiles]), sizes)
    total = np.array([shifts.tags_of(row) for row in rows])
    shift, before = total / pages[:, None], np.maximum(mean - total / sizes[:, None], 0)
    levels = np.linalg.norm(shift, axis=1) / (_FAR + np.linalg.norm(deviation, axis=1) / np.sqrt(pages))
    weights = pages / pages.sum()
    return _Site(name, float(weights @ levels), weights @ before, weights @ np.maximum(before + shift, 0))


def _describe(category: str, sites: list[_Site]) -> tuple[str, dict[str, Any]]:
    moved = [site for site in sites if site.level >= 1]
    before, after = np.array([site.before for site in moved]), np.array([site.after for site in moved])
    scores = (after - before).mean(axis=0) / _CLEAR_MOVE
    tags, details = populations.describe_tags(Finding(1, scores, 100 * before**2, 100 * after**2))
    summary = f"{category} pages have changed on {len(moved)} of {len(sites)} sites: {tags or 'each in its own way'}"
    return summary, details | {"sites": [site.name for site in moved]}


DETECTOR = TemplateProfilesDetector
