"""What operators ask of drift: where things stand, how two periods differ, and to accept a change."""

from __future__ import annotations

import numpy as np

from pageshape.drift import statistics
from pageshape.drift.detectors import populations, site_mix
from pageshape.errors import NotFoundError, PageshapeError
from pageshape.records import Change, Trend
from pageshape.similarity import tfda
from pageshape.store import events, models, observations
from pageshape.store.connection import Row, Store

OVERALL = "(overall mix)"
_LEAST_SITES = 5  # on each side, before tags are compared


def levels(store: Store, category: str) -> list[tuple[str, float]]:
    key = "mix" if category == OVERALL else f"profile {category}"
    return [(at, level) for at, level in observations.state(store, key).get("levels", [])]


def trends(store: Store) -> list[Trend]:
    found = []
    for name in (*models.names(store), OVERALL):
        state = observations.state(store, "mix" if name == OVERALL else f"profile {name}")
        history = [level for _, level in state.get("levels", [])]
        status = (
            "too little data"
            if not history
            else "drifted"
            if state.get("event")
            else "moving"
            if history[-1] >= 0.8
            else "stable"
        )
        found.append(Trend(name, status, state.get("sites", 0), history[-1] if history else None, history))
    return found


def accept(store: Store, number: int) -> None:
    with store.transaction():
        if (event := events.get(store, number)) is None:
            raise NotFoundError(f"no event {number}; `pageshape drift` lists them")
        events.mark(store, [number], "accepted")
        if event.kind == "mix" and event.site and not event.accepted:
            site_mix.reset(store, event.site)
        elif event.kind in ("mix", "profile") and not event.site:
            populations.reset(store, event)


def compare_periods(store: Store, first: tuple[str, str], second: tuple[str, str]) -> list[Change]:
    sides = [observations.between(store, *period) for period in (first, second)]
    for period, rows in zip((first, second), sides, strict=True):
        if not rows:
            raise PageshapeError(f"no classified pages were captured from {period[0]} to {period[1]}")
    names = sorted({row["category"] for rows in sides for row in rows})
    old, new = (
        populations.by_site(rows, populations.share_values(rows, names))[0].mean(axis=0) for rows in sides
    )
    return [
        _change(name, [[row for row in rows if row["category"] == name] for rows in sides], old[k], new[k])
        for k, name in enumerate(names)
    ]


def _change(name: str, sides: list[list[Row]], old: float, new: float) -> Change:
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
    return Change(name, len(before), len(after), round(float(old), 3), round(float(new), 3), distance, tags)
