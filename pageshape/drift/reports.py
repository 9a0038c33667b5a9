"""What operators ask of drift: where things stand, how two periods differ, and to accept a change."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from pageshape.drift import populations, statistics
from pageshape.drift.category_events import ACROSS_SITES, FROM_REVISITS, Subject
from pageshape.drift.detector import all_detectors
from pageshape.drift.detectors.mix import MixDetector
from pageshape.drift.detectors.profile import ProfileDetector
from pageshape.drift.detectors.revisits import MIN_SITES
from pageshape.errors import NotFoundError, PageshapeError
from pageshape.records import Change, Event, Trend
from pageshape.similarity import tfda
from pageshape.store import events, models, observations
from pageshape.store.connection import Store
from pageshape.store.observations import Observation

OVERALL = "(overall mix)"
_MOVING = 0.8  # of the threshold
_LEVELS_SHOWN = 60
_LEAST_SITES = 5  # on each side, before tags are compared


def _subject(store: Store, category: str) -> tuple[Subject, dict[str, Any]]:
    """Return the test that a category is judged by, and its state.

    That is the one with an event that stands; or else the one from revisits, unless only the other has an answer.
    """
    subjects = [
        Subject(store, None if category == OVERALL else category, one)
        for one in (FROM_REVISITS, ACROSS_SITES)
    ]

    def rank(subject: Subject) -> tuple[bool, ...]:
        state = subject.state()
        is_enough = state.get("sites", 0) >= MIN_SITES and bool(state.get("is_measured"))
        return (
            bool(subject.unsettled()),
            is_enough,
            bool(state.get("levels")),
            subject.basis == ACROSS_SITES and not state.get("levels"),
        )

    chosen = max(subjects, key=rank)
    return chosen, chosen.state()


def levels(store: Store, category: str) -> list[tuple[str, float]]:
    return [(at, level) for at, level in _subject(store, category)[1].get("levels", [])]


def marks(store: Store, category: str) -> list[tuple[str, str, int]]:
    """Return when each of a category's events "began" and was "accepted", with its id."""
    accepted, found = events.times_accepted(store), _subject(store, category)[0].events()
    began = [(one.began_at, "began", int(one.id)) for one in found]
    return began + [(accepted[one.id], "accepted", int(one.id)) for one in found if one.accepted]


def trends(store: Store) -> list[Trend]:
    return [_trend(name, *_subject(store, name)) for name in (*models.names(store), OVERALL)]


def _trend(name: str, subject: Subject, state: dict[str, Any]) -> Trend:
    history = [level for _, level in state.get("levels", [])][-_LEVELS_SHOWN:]
    windows = (MixDetector if name == OVERALL else ProfileDetector).windows
    needed, sites, basis = windows.least_reference + windows.sizes[0], state.get("sites", 0), subject.basis
    if subject.unsettled():
        return Trend(name, "drifted", sites, history[-1] if history else None, history, basis)
    if not history:
        note = f"needs a second visit to {'some' if name == OVERALL else 'its'} pages, or {needed} sites"
        return Trend(name, "too little data", sites, None, history, basis, note)
    if not state.get("is_measured"):
        so_far = (
            f"{sites} of {needed} sites so far"
            if basis == ACROSS_SITES
            else "it is judged again at the next visit"
        )
        return Trend(
            name, "collecting", sites, None, history, basis, f"a new reference is being collected: {so_far}"
        )
    if history[-1] < _MOVING:
        return Trend(name, "stable", sites, history[-1], history, basis)
    note = f"an event needs {MIN_SITES} sites; see the site's own events" if sites < MIN_SITES else ""
    return Trend(name, "moving", sites, history[-1], history, basis, note)


def accept(store: Store, number: int, undo: bool) -> None:
    with store.transaction():
        if _event(store, number).accepted == undo:
            events.set_accepted(store, number, not undo)
            store.revise()
            event = _event(store, number)
            for detector in all_detectors(store):
                (detector.undo if undo else detector.accept)(event)
            if subject := Subject.of(store, event):
                for basis in (FROM_REVISITS, ACROSS_SITES):
                    replace(subject, basis=basis).supersede()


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
