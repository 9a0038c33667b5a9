"""`redesign`: a page's layout jumps and stays. Pages that jump together make one event."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.times import from_iso
from pageshape.drift import deploys, redesigns
from pageshape.drift.deploys import ROLLOUT, Deploy, Example
from pageshape.drift.detector import Detector, History
from pageshape.drift.redesigns import EXAMPLES, SUBJECT, together
from pageshape.features.arrays import Array
from pageshape.features.page import PageFeatures, unpack_skeleton
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import TAGS
from pageshape.similarity import layout
from pageshape.store import captures, events, hosts, kept_html, looks, observations, pages, templates
from pageshape.store.captures import Capture
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.store.selection import Selection
from pageshape.store.states import States

# The distance between local shingles, beyond what the page usually moves between captures.
JUMP = 0.35
_MEMORY = 6  # earlier captures that the new layout must be unlike
_CONFIRMING = 2  # captures that must show it
_LASTING = 5  # captures, after which a layout that was only a variant before is a change
_MIN_PAGES = 3  # pages, unless one is the entry page or the site has few
_MAX_WAITING = 50  # changes of a site that have made no event yet
_LAST_JUMPS = States("redesign", "page")
_WAITING = States("redesign", "site")


@dataclass(frozen=True)
class Jump:
    index: int  # of the first capture with the new layout
    distance: float
    confirmed_by: int


def find_jump(layouts: Sequence[Array], first: int = 1) -> Jump | None:
    """Return the earliest lasting change in a page's captures, from index `first` on."""
    steps = [layout.distance(a, b) for a, b in pairwise(layouts)]
    for index in range(max(first, 1), len(layouts) - _CONFIRMING + 1):
        if steps[index - 1] < JUMP:
            continue
        start = max(0, index - _MEMORY)
        usual_step = float(np.median(steps[start : index - 1])) if index - start > 3 else 0.0
        before, after = layouts[start:index], layouts[index : index + _LASTING]
        apart = 1 - np.array(
            [layout.similarities(new, before) for new in after]
        )  # a row for each later capture
        distance = float(apart[:_CONFIRMING].min())
        if distance >= JUMP + usual_step and steps[index] < distance / 2:
            return Jump(index, distance, index + _CONFIRMING - 1)
        is_unusual = (apart.min(axis=0) >= JUMP).mean() > 0.5
        if len(after) == _LASTING and is_unusual and max(steps[index : index + _LASTING - 1]) < JUMP / 2:
            return Jump(index, float(apart[:, -1].min()), index + _LASTING - 1)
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
        state = _LAST_JUMPS.get(self.store, page.id)
        layouts = [layout.local(layout.from_bytes(source.layout or b"")) for source in sources]
        if "before" in state and self._is_rolled_back(page, state, layouts, fetches):
            return
        first = 1 + sum(
            (one.fetched_at, one.id) < tuple(state.get("since", observations.START)) for one in fetches
        )
        while jump := find_jump(layouts, first if history.is_whole else max(first, len(layouts) - _LASTING)):
            start, first = jump.index, jump.index + 1
            last_old, first_new, confirming = fetches[start - 1], fetches[start], fetches[jump.confirmed_by]
            state = {"since": [first_new.fetched_at, first_new.id], "before": sources[start - 1].id}
            _LAST_JUMPS.save(self.store, page.id, state)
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
            if not _is_only_wrapped(self.store, page, change):
                self._report(page, change, confirming.fetched_at)

    def forget(self, deleted: Selection) -> None:
        """Take deleted pages out of the waiting changes, and out of the events with what was compared of them."""
        for event in events.naming(self.store, deleted.urls):
            deploy = Deploy.of(self.store, event)
            for change in (one for one in deploy.changes if one.subject == SUBJECT):
                examples = change.details["examples"]
                if left := [one for one in examples if one["url"] not in deleted.urls]:
                    compared = change.details if left[0] is examples[0] else {"tags": []}
                    change.details = compared | {"pages": change.details["pages"] - len(examples) + len(left)}
                    redesigns.revise(deploy, change, left)
        for site in deleted.sites:
            self._set_waiting(site, [one for one in self._waiting(site) if one["url"] not in deleted.urls])

    def _is_rolled_back(
        self, page: StoredPage, state: dict[str, Any], layouts: list[Array], fetches: list[Capture]
    ) -> bool:
        """Return True if a page has its layout of before its last jump again. That ends the redesign that names it.

        After the user has accepted a redesign, going back is one of its own.
        """
        store, first_old = self.store, fetches[-_CONFIRMING]
        if first_old.fetched_at <= state["since"][0] or not (old := captures.layout(store, state["before"])):
            return False
        if (
            1 - layout.similarities(layout.local(layout.from_bytes(old)), layouts[-_CONFIRMING:]).min()
            >= JUMP / 2
        ):
            return False
        for deploy, change in deploys.standing(store, page.site, SUBJECT, urls.host_of(page.url, page.site)):
            is_named = any(one["url"] == page.url for one in change.details["examples"])
            if is_named or abs(from_iso(change.began_at) - from_iso(state["since"][0])) < ROLLOUT:
                if deploy.event.accepted:
                    return False
                if is_named:
                    deploy.end(change, first_old.fetched_at)
        _LAST_JUMPS.save(store, page.id, {"since": [first_old.fetched_at, first_old.id]})
        self._set_waiting(page.site, [one for one in self._waiting(page.site) if one["url"] != page.url])
        return True

    def _new_version(self, change: Example) -> None:
        template = templates.get(self.store, change["template"] or 0)
        if (
            template
            and abs(from_iso(template.changed_at or "1970-01-01T00:00:00Z") - from_iso(change["began_at"]))
            >= ROLLOUT
        ):
            templates.next_version(self.store, template.id, change["last_old_at"], change["began_at"])

    def _waiting(self, site: str) -> list[Example]:
        return list(_WAITING.get(self.store, site).get("pages", []))

    def _set_waiting(self, site: str, changes: list[Example]) -> None:
        _WAITING.save(self.store, site, {"pages": changes} if changes else {})

    def _report(self, page: StoredPage, change: Example, now: str) -> None:
        """Add the change to its rollout's event, raise one, or wait for more pages to agree."""
        store, site, host = self.store, page.site, urls.host_of(page.url, page.site)
        if redesigns.join(store, site, host, change):
            self._new_version(change)
            return
        waiting = self._waiting(site)
        group = [
            change,
            *(one for one in waiting if urls.host_of(one["url"], site) == host and together(one, change)),
        ]
        agreeing = sum(one["template"] == change["template"] for one in group)
        if not page.is_entry and agreeing < _pages_needed(store, site, host):
            self._set_waiting(site, [*waiting, change][-_MAX_WAITING:])
            return
        self._set_waiting(site, [one for one in waiting if one not in group])
        for one in group:
            self._new_version(one)
        details = {"pages": len(group), **_compare(store, page, change), "examples": group[:EXAMPLES]}
        redesigns.report(store, site, host, details, now)


def _pages_needed(store: Store, site: str, host: str) -> int:
    """Return how many pages must agree. Only one that has been seen again can show a change."""
    return min(_MIN_PAGES, (hosts.count_revisited(store, site, host, 2 * _MIN_PAGES) + 1) // 2)


def _skeletons(store: Store, page: StoredPage, change: Example) -> tuple[Skeleton, Skeleton] | None:
    """Return a page on both sides of its change. None if the old layout is pruned."""
    before, after = (captures.skeleton(store, change[f"capture_{side}"]) for side in ("before", "after"))
    if before is None:
        return None
    try:
        if after:
            return unpack_skeleton(before), unpack_skeleton(after)
        return unpack_skeleton(before), PageFeatures.from_bytes(
            "", pages.packed_features(store, page.id)
        ).skeleton
    except ValueError:
        return None


def _is_only_wrapped(store: Store, page: StoredPage, change: Example) -> bool:
    """Return True if wrappers explain a jump, as they can on a page with few levels."""
    if (sides := _skeletons(store, page, change)) is None:
        return False
    return (
        layout.distance(*(layout.local(layout.shingles(layout.unwrapped(one))) for one in sides)) < JUMP / 3
    )


def _compare(store: Store, page: StoredPage, change: Example) -> dict[str, Any]:
    """Return the tags that moved, and what a reader would count on each side."""
    if (sides := _skeletons(store, page, change)) is None:
        return {"tags": []}
    old, new = sides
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
