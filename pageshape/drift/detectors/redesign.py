"""`redesign`: a page's layout jumps and stays. Pages that jump together make one event."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pageshape.features.arrays import Array
from pageshape.features.page import unpack_skeleton
from pageshape.features.tags import TAGS
from pageshape.records import Event
from pageshape.similarity import layout
from pageshape.store import events, observations, pages, sites
from pageshape.store.connection import Row, Store
from pageshape.times import DAY, from_iso

# The distance between local shingles, before the page's own restlessness is added.
JUMP = 0.35
_MEMORY = 6  # earlier captures that the new layout must be unlike
_CONFIRMING = 2  # captures that must show it
_MIN_PAGES = 3  # pages, unless one is the entry page or the site has few
_ROLLOUT = 7 * DAY
_EXAMPLES = 5


@dataclass(frozen=True)
class Jump:
    index: int  # of the first capture with the new layout
    distance: float


def find_jump(layouts: Sequence[Array], first: int = 1) -> Jump | None:
    """The earliest lasting change in a page's captures, from index `first` on."""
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


def check(store: Store, page: Row, history: Sequence[Row], whole: bool) -> int:
    """`history` is the page's captures, oldest first. Returns the events raised.

    Unless it is `whole`, only the newest can start a change: the oldest have lost their context.
    """
    captures: list[Row] = []
    sources: list[Row] = []  # the capture that holds each one's layout
    for capture in history:
        if capture["state"] == "ok" and (capture["layout"] or sources):
            captures.append(capture)
            sources.append(capture if capture["layout"] else sources[-1])
    if len(captures) <= _CONFIRMING or len({source["layout"] for source in sources}) < 2:
        return 0
    key, raised = f"layout {page['id']}", 0
    since = tuple(observations.state(store, key).get("since", observations.START))
    start = sum((capture["fetched_at"], capture["id"]) < since for capture in captures)
    layouts = [layout.local(layout.from_bytes(source["layout"])) for source in sources]
    while jump := find_jump(layouts[start:], 1 if whole else len(layouts) - start - _CONFIRMING):
        start += jump.index
        observations.save_state(store, key, {"since": [captures[start]["fetched_at"], captures[start]["id"]]})
        change = {
            "url": page["url"],
            "template": page["template"],
            "last_old_at": captures[start - 1]["fetched_at"],
            "began_at": captures[start]["fetched_at"],
            "distance": round(jump.distance, 2),
            "category_before": captures[start - 1]["category"],
            "category_after": captures[start + _CONFIRMING - 1]["category"],
            "capture_before": sources[start - 1]["id"],
            "capture_after": sources[start]["id"],
        }
        raised += _report(store, page, change, captures[start + _CONFIRMING - 1]["fetched_at"])
    return raised


def _together(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether two pages could have changed in one rollout, given when each was seen."""
    latest_old = max(from_iso(change["last_old_at"]) for change in (one, other))
    earliest_new = min(from_iso(change["began_at"]) for change in (one, other))
    return latest_old < earliest_new + _ROLLOUT and (
        one["url"] != other["url"] or one["began_at"] == other["began_at"]
    )


def _report(store: Store, page: Row, change: dict[str, Any], now: str) -> int:
    site = page["site"]
    for event in reversed(events.listed(store, site=site)):
        if event.kind == "redesign" and _together(event.details["examples"][0], change):
            examples = [*event.details["examples"], change][:_EXAMPLES]
            more = {"pages": event.details["pages"] + 1, "examples": examples}
            events.set_details(store, event.id, event.details | more)
            return 0
    key = f"redesign {site}"
    waiting = observations.state(store, key).get("pages", [])
    group = [change, *(one for one in waiting if _together(one, change))]
    agreeing = sum(one["template"] == change["template"] for one in group)
    if not page["is_entry"] and agreeing < _pages_needed(store, site):
        observations.save_state(store, key, {"pages": [*waiting, change][-50:]})
        return 0
    observations.save_state(store, key, {})
    events.add(store, _event(site, group, _moved_tags(store, page, change), now))
    return 1


def _pages_needed(store: Store, site: str) -> int:
    """Only a page that has been seen again can show a change."""
    return min(_MIN_PAGES, (sites.count_revisited(store, site, 2 * _MIN_PAGES) + 1) // 2)


def _event(site: str, group: list[dict[str, Any]], moved: list[dict[str, Any]], now: str) -> Event:
    change = group[0]
    tags = ", ".join("<{tag}> {before:.0f}% → {after:.0f}%".format(**tag) for tag in moved[:3])
    amount = f"distance {change['distance']:.2f}" + f": {tags}" * bool(tags)
    before, after = change["category_before"], change["category_after"]
    became = f"; {before} became {after}" * (before != after)
    summary = f"{site} changed layout ({amount}){became}; see {change['url']}"
    details = {"pages": len(group), "tags": moved, "examples": group[:_EXAMPLES]}
    began = min(one["began_at"] for one in group)
    return Event(0, "redesign", after, site, began, now, summary, False, details)


def _moved_tags(store: Store, page: Row, change: dict[str, Any]) -> list[dict[str, Any]]:
    before, after = (pages.sketch(store, change[f"capture_{side}"]) for side in ("before", "after"))
    if before is None:
        return []
    old = unpack_skeleton(before).frequencies
    counts = pages.tag_counts(store, page["id"])
    new = (
        unpack_skeleton(after).frequencies
        if after
        else np.array([counts.get(tag, 0) for tag in TAGS]) * 100 / sum(counts.values())
    )
    return [
        {"tag": TAGS[tag], "before": round(float(old[tag]), 2), "after": round(float(new[tag]), 2)}
        for tag in np.argsort(-np.abs(new - old))[:8]
        if abs(new[tag] - old[tag]) >= 1
    ]
