"""What operators ask of drift: where things stand, how two periods differ, and to accept a change."""

from __future__ import annotations

from typing import Any

import numpy as np

from pageshape.drift import populations, statistics
from pageshape.drift.detector import all_detectors
from pageshape.drift.detectors import template_profiles
from pageshape.drift.detectors.mix import MixDetector
from pageshape.drift.detectors.profile import ProfileDetector
from pageshape.errors import NotFoundError, PageshapeError
from pageshape.records import Change, Event, Trend
from pageshape.similarity import tfda
from pageshape.store import events, models, observations
from pageshape.store.connection import Store
from pageshape.store.observations import Observation
from pageshape.store.states import ALL_CATEGORIES

OVERALL = "(overall mix)"
_MOVING = 0.8  # of the threshold
_LEAST_SITES = 5  # on each side, before tags are compared


def _state(store: Store, category: str) -> tuple[str, dict[str, Any]]:
    """What it is judged by, and that detector's state."""
    across = populations.STATES.get(store, ALL_CATEGORIES if category == OVERALL else category)
    within = template_profiles.STATES.get(store, category)
    return ("templates", within) if within and not across.get("levels") else ("sites", across)


def levels(store: Store, category: str) -> list[tuple[str, float]]:
    return [(at, level) for at, level in _state(store, category)[1].get("levels", [])]


def trends(store: Store) -> list[Trend]:
    return [_trend(name, *_state(store, name)) for name in (*models.names(store), OVERALL)]


def _trend(name: str, basis: str, state: dict[str, Any]) -> Trend:
    history, sites = [level for _, level in state.get("levels", [])], state.get("sites", 0)
    windows = (MixDetector if name == OVERALL else ProfileDetector).windows
    needed = windows.least_reference + windows.sizes[0]
    if not history:
        note = f"needs {needed} sites" + ("" if name == OVERALL else ", or a second visit to its pages")
        return Trend(name, "too little data", sites, None, history, basis, note)
    if state.get("collecting"):
        so_far = (
            f"{sites} of {needed} sites so far"
            if basis == "sites"
            else "it is judged again at the next visit"
        )
        return Trend(
            name, "collecting", sites, None, history, basis, f"a new reference is being collected: {so_far}"
        )
    if state.get("event") or history[-1] >= 1:
        return Trend(name, "drifted", sites, history[-1], history, basis)
    return Trend(name, "moving" if history[-1] >= _MOVING else "stable", sites, history[-1], history, basis)


def accept(store: Store, number: int, undo: bool) -> None:
    with store.transaction():
        if (event := _event(store, number)).accepted == undo:
            events.mark(store, [number], "accepted", not undo)
            store.revise()
            for detector in all_detectors(store):
                (detector.undo if undo else detector.accept)(event)


def mark_seen(store: Store, number: int, seen: bool) -> None:
    with store.transaction():
        events.mark(store, [_event(store, number).id], "seen", seen)


def _event(store: Store, number: int) -> Event:
    if number < 1 or (event := events.get(store, number)) is None:
        raise NotFoundError(f"no event {number}; `pageshape drift` lists them")
    return event


def compare_periods(store: Store, first: tuple[str, str], second: tuple[str, str]) -> list[Change]:
    sides = [observations.between(store, *period) for period in (first, second)]
    for period, rows in zip((first, second), sides, strict=True):
        if not rows:
            raise PageshapeError(f"no classified pages were captured from {period[0]} to {period[1]}")
    names = sorted({row.category for rows in sides for row in rows})
    old, new = (
        populations.by_site(rows, populations.share_values(rows, names))[0].mean(axis=0) for rows in sides
    )
    return [
        _change(name, [[row for row in rows if row.category == name] for rows in sides], old[k], new[k])
        for k, name in enumerate(names)
    ]


def _change(name: str, sides: list[list[Observation]], old: float, new: float) -> Change:
    before, after = (
        populations.by_site(rows, populations.tag_values(rows))[0] if rows else np.zeros((0, 0))
        for rows in sides
    )
    distance, tags = None, "too little data"
    if len(before) and len(after):
        distance = round(
            tfda.between_categories(before.mean(0), before.std(0), after.mean(0), after.std(0)), 3
        )
    if min(len(before), len(after)) >= _LEAST_SITES:
        tags = populations.describe_tags(statistics.tag_shift(before, after))[0] or "no tag moved clearly"
    shares = [round(float(share), 3) for share in (old, new)]
    unsure = [
        round(share * sum(row.unsure for row in rows) / max(1, len(rows)), 3)
        for share, rows in zip(shares, sides, strict=True)
    ]
    return Change(name, len(before), len(after), shares[0], shares[1], distance, tags, *unsure)
