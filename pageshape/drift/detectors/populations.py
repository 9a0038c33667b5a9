"""Drift across sites: a category's `profile`, and the overall `mix`. Each site counts once."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pageshape.drift import statistics
from pageshape.drift.statistics import Finding
from pageshape.features.arrays import Floats
from pageshape.features.tags import TAGS
from pageshape.records import Event
from pageshape.similarity import tfda
from pageshape.store import events, observations
from pageshape.store.connection import Row, Store

_REARM_BELOW = 0.5
_LEVELS_KEPT = 60


@dataclass(frozen=True)
class Plan:
    """Sizes in sites. The reference grows to its full size and then stays fixed."""

    least_reference: int
    reference: int
    windows: tuple[int, ...]
    every: int  # new sites between tests


PROFILE = Plan(30, 150, (20, 40, 80, 160), 8)
MIX = Plan(50, 600, (30, 60, 100, 140, 180, 250, 400), 10)
_VISIT_ROWS = 50
_ROWS_READ = 4  # for each site wanted, at first


def pack_tags(counts: dict[str, int]) -> bytes:
    values = np.array([counts.get(tag, 0) for tag in TAGS], float)
    return bytes((100 * values / values.sum()).astype("<f2").tobytes())


def by_site(rows: Sequence[Row], values: Floats, visits: bool = False) -> tuple[Floats, list[Row]]:
    """The mean of each site's rows, and its first row, in order of appearance.

    With `visits`, rows are merged only within short stretches of the stream. Otherwise a long
    reference would merge more of them than a short window, and large sites' share would differ.
    """
    places: dict[tuple[str, int], int] = {}
    keys = [(row["site"], row["id"] // _VISIT_ROWS * visits) for row in rows]
    index = np.array([places.setdefault(key, len(places)) for key in keys])
    order = np.argsort(index, kind="stable")
    starts = np.flatnonzero(np.diff(index[order], prepend=-1))
    means = np.add.reduceat(values[order], starts) / np.bincount(index)[:, None]
    return means, [rows[first] for first in order[starts]]


def tag_values(rows: Sequence[Row]) -> Floats:
    return np.frombuffer(b"".join(row["tags"] for row in rows), "<f2").reshape(len(rows), -1).astype(float)


def share_values(rows: Sequence[Row], names: Sequence[str]) -> Floats:
    values: Floats = np.eye(len(names))[[names.index(row["category"]) for row in rows]]
    return values


def _visit_rows(rows: Sequence[Row], sites: int) -> int:
    """How many of these rows cover this many sites. A site in another period counts again."""
    seen: set[tuple[str, int]] = set()
    for count, row in enumerate(rows):
        seen.add((row["site"], row["period"]))
        if len(seen) > sites:
            return count
    return len(rows)


def _read(store: Store, category: str | None, since: Any, sites: int, newest: bool) -> list[Row]:
    for size in (_ROWS_READ * sites, 20 * sites):
        rows = observations.stream(store, category, since, size, newest)
        rows = rows[::-1] if newest else rows
        count = _visit_rows(rows, sites)
        if count < len(rows) or len(rows) < size:
            break
    return rows[:count]


def check(store: Store, category: str | None) -> int:
    """Test one category's profile, or with None the overall mix. Returns the events raised."""
    key, plan = (f"profile {category}", PROFILE) if category else ("mix", MIX)
    state, raised = observations.state(store, key), 0
    since = state.get("since", observations.START)
    latest = _read(store, category, since, plan.windows[-1], newest=True)
    state["sites"] = _sites(latest)
    if len(latest) >= plan.least_reference + plan.windows[0] and state["sites"] >= plan.windows[0]:
        earliest = _read(store, category, since, plan.reference, newest=False)
        names = [] if category else sorted({row["category"] for row in (*earliest, *latest)})
        if findings := list(_test_windows(plan, earliest, latest, names)):
            finding, firsts = max(findings, key=lambda pair: pair[0].level)
            now = latest[0]["at"]
            state["levels"] = [*state.get("levels", []), [now, round(finding.level, 3)]][-_LEVELS_KEPT:]
            if finding.level >= 1 and not state.get("event"):
                began = firsts[statistics.onset(finding.before, finding.after, finding.scores)]["at"]
                event = _event(finding, category, names, began, now)
                state |= {"event": events.add(store, event), "mark": [now, latest[0]["id"]]}
                raised = 1
            elif finding.level < _REARM_BELOW:
                state.pop("event", None)
    observations.save_state(store, key, state)
    return raised


def _sites(rows: Sequence[Row]) -> int:
    return len({row["site"] for row in rows})


def _test_windows(
    plan: Plan, earliest: list[Row], latest: list[Row], names: list[str]
) -> Iterator[tuple[Finding, list[Row]]]:
    """Each window of the newest rows against the reference before it: shares of `names`, or tags."""
    old, new = (share_values(rows, names) if names else tag_values(rows) for rows in (earliest, latest))
    for window in plan.windows:
        size = _visit_rows(latest, window)
        edge = (latest[size - 1]["at"], latest[size - 1]["id"])
        kept = bisect_left(earliest, edge, key=lambda row: (row["at"], row["id"]))
        sites = (_sites(earliest[:kept]), _sites(latest[:size]))
        if sites[0] < plan.least_reference:
            return
        before = by_site(earliest[:kept], old[:kept], visits=bool(names))[0]
        after, firsts = by_site(latest[:size][::-1], new[:size][::-1], visits=bool(names))
        yield (
            (statistics.share_shift(before, after, sites) if names else statistics.tag_shift(before, after)),
            firsts,
        )


def _event(finding: Finding, category: str | None, names: list[str], began: str, now: str) -> Event:
    if category:
        moved, details = describe_tags(finding)
        return Event(
            0,
            "profile",
            category,
            None,
            began,
            now,
            f"{category} pages have changed: {moved}",
            False,
            details,
        )
    old, new = finding.before.mean(axis=0), finding.after.mean(axis=0)
    summary = f"The mix of categories has changed: {statistics.moved_shares(names, old, new, finding.scores)}"
    most = names[int(np.argmax(np.abs(finding.scores)))]
    return Event(0, "mix", most, None, began, now, summary, False, share_details(names, old, new))


def describe_tags(finding: Finding) -> tuple[str, dict[str, Any]]:
    old, new = (side.mean(axis=0) for side in (finding.before, finding.after))
    weights = [
        tfda.category_weights(side.mean(axis=0), side.std(axis=0)) for side in (finding.before, finding.after)
    ]
    scores = np.abs(finding.scores)
    moved = [
        {
            "tag": TAGS[tag],
            "before": round(float(old[tag]), 2),
            "after": round(float(new[tag]), 2),
            "weight_before": round(float(weights[0][tag]), 4),
            "weight_after": round(float(weights[1][tag]), 4),
        }
        for tag in np.argsort(-scores * np.sqrt(np.abs(new - old)))[:8]
        if scores[tag] >= 2.5
    ]
    form = "<{tag}> {before:.1f}% → {after:.1f}% (weight {weight_before:.3f} → {weight_after:.3f})"
    return ", ".join(form.format(**tag) for tag in moved[:3]), {"tags": moved}


def share_details(names: Sequence[str], old: Floats, new: Floats) -> dict[str, Any]:
    sides = {"before": old, "after": new}
    return {side: dict(zip(names, values.round(3).tolist(), strict=True)) for side, values in sides.items()}


def reset(store: Store, event: Event) -> None:
    """Accepting an event: what came after its detection becomes the reference."""
    key = f"profile {event.category}" if event.kind == "profile" else "mix"
    state = observations.state(store, key)
    if state.get("event") == event.id:
        observations.save_state(store, key, {"since": state["mark"]})
