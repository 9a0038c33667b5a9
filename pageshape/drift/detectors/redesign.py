"""`redesign`: a page's layout jumps and stays. Pages that jump together make one event."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pageshape.core.items import PageState
from pageshape.core.times import from_iso
from pageshape.drift import redesigns
from pageshape.drift.detector import Detector, History
from pageshape.drift.redesigns import EXAMPLES, KIND, ROLLOUT, Change, together
from pageshape.features.arrays import Array
from pageshape.features.page import PageFeatures, unpack_skeleton
from pageshape.features.tags import TAGS
from pageshape.similarity import layout
from pageshape.store import captures, events, kept_html, looks, observations, pages, sites, templates
from pageshape.store.captures import Capture
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.store.selection import Selection
from pageshape.store.states import States

# The distance between local shingles, beyond what the page usually moves between captures.
JUMP = 0.35
_MEMORY = 6  # earlier captures that the new layout must be unlike
_CONFIRMING = 2  # captures that must show it
_MIN_PAGES = 3  # pages, unless one is the entry page or the site has few
_MAX_WAITING = 50  # changes of a site that have made no event yet
_LAST_JUMPS = States("redesign", "page")
_WAITING = States("redesign", "site")


@dataclass(frozen=True)
class Jump:
    index: int  # of the first capture with the new layout
    distance: float


def find_jump(layouts: Sequence[Array], first: int = 1) -> Jump | None:
    """Return the earliest lasting change in a page's captures, from index `first` on."""
    steps = [layout.distance(a, b) for a, b in pairwise(layouts)]
    for index in range(max(first, 1), len(layouts) - _CONFIRMING + 1):
        if steps[index - 1] < JUMP:
            continue
        start = max(0, index - _MEMORY)
        before, after = layouts[start:index], layouts[index : index + _CONFIRMING]
        distance = min(1 - float(layout.similarities(new, before).max()) for new in after)
        usual_step = float(np.median(steps[start : index - 1])) if index - start > 3 else 0.0
        if distance >= JUMP + usual_step and steps[index] < distance / 2:
            return Jump(index, distance)
    return None


class RedesignDetector(Detector):
    def review(self, history: History) -> None:
        page = history.page
        fetches: list[Capture] = []
        sources: list[Capture] = []  # the fetch that holds each one's layout
        for fetch in history.fetches:
            if fetch.state == PageState.OK and (fetch.layout or sources):
                fetches.append(fetch)
                sources.append(fetch if fetch.layout else sources[-1])
        if len(fetches) <= _CONFIRMING or len({source.layout for source in sources}) < 2:
            return
        since = tuple(_LAST_JUMPS.get(self.store, page.id).get("since", observations.START))
        start = sum((fetch.fetched_at, fetch.id) < since for fetch in fetches)
        layouts = [layout.local(layout.from_bytes(source.layout or b"")) for source in sources]
        while jump := find_jump(
            layouts[start:], 1 if history.is_whole else len(layouts) - start - _CONFIRMING
        ):
            start += jump.index
            last_old = fetches[start - 1]
            first_new = fetches[start]
            confirming = fetches[start + _CONFIRMING - 1]
            _LAST_JUMPS.save(self.store, page.id, {"since": [first_new.fetched_at, first_new.id]})
            change = {
                "url": page.url,
                "template": page.template,
                "last_old_at": last_old.fetched_at,
                "began_at": first_new.fetched_at,
                "distance": round(jump.distance, 2),
                "category_before": last_old.category,
                "category_after": confirming.category,
                "capture_before": sources[start - 1].id,
                "capture_after": sources[start].id,
                "html_before": kept_html.real_version_between(
                    self.store, page.id, sources[start - 1], last_old
                ),
                "html_after": kept_html.real_version_between(self.store, page.id, first_new, first_new),
                **redesigns.pictures(self.store, *looks.around(self.store, page.id, first_new.id)),
            }
            self._report(page, change, confirming.fetched_at)

    def forget(self, deleted: Selection) -> None:
        """Take deleted pages out of the waiting changes and the events' examples."""
        for site in deleted.sites:
            self._set_waiting(site, [one for one in self._waiting(site) if one["url"] not in deleted.urls])
            for event in events.of_kind(self.store, KIND, site):
                examples = event.details["examples"]
                left = [one for one in examples if one["url"] not in deleted.urls]
                if left and left != examples:
                    redesigns.revise(self.store, event, left, more_pages=len(left) - len(examples))

    def _new_version(self, change: Change) -> None:
        template = templates.get(self.store, change["template"] or 0)
        if (
            template
            and abs(from_iso(template.changed_at or "1970-01-01T00:00:00Z") - from_iso(change["began_at"]))
            >= ROLLOUT
        ):
            templates.next_version(self.store, template.id, change["last_old_at"], change["began_at"])

    def _waiting(self, site: str) -> list[Change]:
        return list(_WAITING.get(self.store, site).get("pages", []))

    def _set_waiting(self, site: str, changes: list[Change]) -> None:
        _WAITING.save(self.store, site, {"pages": changes} if changes else {})

    def _report(self, page: StoredPage, change: Change, now: str) -> None:
        """Add the change to its rollout's event, raise one, or wait for more pages to agree."""
        store, site = self.store, page.site
        if redesigns.join(store, site, change):
            self._new_version(change)
            return
        waiting = self._waiting(site)
        group = [change, *(one for one in waiting if together(one, change))]
        agreeing = sum(one["template"] == change["template"] for one in group)
        if not page.is_entry and agreeing < _pages_needed(store, site):
            self._set_waiting(site, [*waiting, change][-_MAX_WAITING:])
            return
        self._set_waiting(site, [])
        for one in group:
            self._new_version(one)
        details = {"pages": len(group), **_compare(store, page, change), "examples": group[:EXAMPLES]}
        began = min(one["began_at"] for one in group)
        summary = redesigns.summary(site, details)
        events.add(store, KIND, summary, details, began, now, category=change["category_after"], site=site)


def _pages_needed(store: Store, site: str) -> int:
    """Return how many pages must agree. Only one that has been seen again can show a change."""
    return min(_MIN_PAGES, (sites.count_revisited(store, site, 2 * _MIN_PAGES) + 1) // 2)


def _compare(store: Store, page: StoredPage, change: Change) -> dict[str, Any]:
    """Return the tags that moved, and what a reader would count on each side. Empty if the old layout is pruned."""
    before, after = (captures.skeleton(store, change[f"capture_{side}"]) for side in ("before", "after"))
    if before is None:
        return {"tags": []}
    try:
        old = unpack_skeleton(before)
        new = (
            unpack_skeleton(after)
            if after
            else PageFeatures.from_bytes("", pages.packed_features(store, page.id)).skeleton
        )
    except ValueError:
        return {"tags": []}
    moves = new.frequencies - old.frequencies
    tags = [
        {
            "tag": TAGS[tag],
            "before": round(float(old.frequencies[tag]), 2),
            "after": round(float(new.frequencies[tag]), 2),
        }
        for tag in np.argsort(-np.abs(moves))[:8]
        if abs(moves[tag]) >= 1
    ]
    return {
        "tags": tags,
        "layout": {"before": redesigns.inventory(old), "after": redesigns.inventory(new)},
    }


DETECTOR = RedesignDetector
