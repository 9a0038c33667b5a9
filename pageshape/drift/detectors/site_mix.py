"""`mix` within one site: its standing pages now, against its first full crawl."""

from __future__ import annotations

from typing import Any

import numpy as np

from pageshape.drift import statistics
from pageshape.drift.detectors.populations import share_details
from pageshape.records import Event
from pageshape.store import events, frontier, observations, pages, sites
from pageshape.store.connection import Store
from pageshape.times import DAY, from_iso

_LEAST_PAGES = 20
_LEAST_MOVE = 0.2  # of the site's pages, from some categories to others
_THRESHOLD = 3.0
_FIRST_CRAWL = 30 * DAY  # a site too large ever to finish gets its reference after this long


def check(store: Store, site: str, now: str) -> int:
    """Take a census as of capture time `now`. Returns the events raised."""
    if sites.count_pages(store, site, _LEAST_PAGES) < _LEAST_PAGES:
        return 0
    key = f"census {site}"
    state, counts = observations.state(store, key), sites.category_counts(store, site)
    first = state.setdefault("first_at", now)
    revisited = state.pop("revisited", False)
    # Pages come in bursts by section, so the first day's finds only ever complete the reference.
    young = from_iso(now) - from_iso(first) < DAY and not revisited
    unfinished = frontier.has_unvisited(store, site) and from_iso(now) - from_iso(first) < _FIRST_CRAWL
    raised = 0
    if not state.get("settled") and (young or unfinished or state.get("unfinished") or "counts" not in state):
        state |= {"counts": counts, "last_page": pages.last_id(store), "unfinished": unfinished}
    elif counts and any(state["counts"].values()):
        state["settled"] = True
        raised = _compare(store, site, state, counts, now)
    observations.save_state(store, key, state)
    return raised


def note_revisit(store: Store, site: str) -> None:
    state = observations.state(store, f"census {site}")
    if state and not state.get("settled") and not state.get("revisited"):
        observations.save_state(store, f"census {site}", state | {"revisited": True})


def _compare(store: Store, site: str, state: dict[str, Any], counts: dict[str, int], now: str) -> int:
    names = sorted({*counts, *state["counts"]})
    before, after = (
        np.array([side.get(name, 0) for name in names], float) for side in (state["counts"], counts)
    )
    old, new = before / before.sum(), after / after.sum()
    scores = statistics.share_scores(old, int(before.sum()), new, int(after.sum()))
    move = float(np.abs(new - old).sum()) / 2
    if move < _LEAST_MOVE / 2:
        state.pop("event", None)
        state.pop("began_at", None)
        return 0
    began = state.setdefault("began_at", now)
    if state.get("event") or move < _LEAST_MOVE or np.abs(scores).max() < _THRESHOLD:
        return 0
    summary = (
        f"The mix of categories on {site} has changed: {statistics.moved_shares(names, old, new, scores)}"
    )
    category = names[int(np.argmax(np.abs(new - old) + 1e-6 * (new > old)))]
    state["event"] = events.add(
        store, Event(0, "mix", category, site, began, now, summary, False, share_details(names, old, new))
    )
    return 1


def reset(store: Store, site: str) -> None:
    """Accepting an event: the site as it stands becomes the reference."""
    state = observations.state(store, f"census {site}")
    fresh = {"counts": sites.category_counts(store, site), "last_page": pages.last_id(store), "settled": True}
    observations.save_state(store, f"census {site}", fresh | {"first_at": state["first_at"]})
