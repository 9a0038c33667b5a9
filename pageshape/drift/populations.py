"""Drift across sites: a category's `profile`, and the overall `mix`. Each site counts once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pageshape.drift import statistics
from pageshape.drift.statistics import Finding
from pageshape.features import tfda
from pageshape.features.arrays import Floats
from pageshape.features.tags import TAGS
from pageshape.records import Event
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
    test: Callable[[Floats, Floats], Finding]


PROFILE = Plan(30, 150, (20, 40, 80, 160), statistics.tag_shift)
MIX = Plan(50, 600, (30, 60, 100, 150, 200, 400), statistics.share_shift)
_ROWS_READ = 4  # for each site wanted, at first


def pack_tags(counts: dict[str, int]) -> bytes:
    values = np.array([counts.get(tag, 0) for tag in TAGS], float)
    return (100 * values / values.sum()).astype("<f2").tobytes()


def by_site(rows: Sequence[Row], values: Floats) -> tuple[Floats, list[Row]]:
    """The mean of each site's rows, and its first row, in order of appearance."""
    places: dict[str, int] = {}
    index = np.array([places.setdefault(row["site"], len(places)) for row in rows])
    order = np.argsort(index, kind="stable")
    starts = np.flatnonzero(np.diff(index[order], prepend=-1))
    means = np.add.reduceat(values[order], starts) / np.bincount(index)[:, None]
    return means, [rows[first] for first in order[starts]]


def tag_values(rows: Sequence[Row]) -> Floats:
    return (
        np.frombuffer(b"".join(row["tags"] for row in rows), "<f2")
        .reshape(len(rows), -1)
        .astype(float)
    )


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
    state = observations.state(store, key)
    since = state.get("since", observations.START)
    latest = _read(store, category, since, plan.windows[-1], newest=True)
    state["sites"] = len({row["site"] for row in latest})
    best: tuple[Finding, list[Row]] | None = None
    names: list[str] = []
    if len(latest) >= plan.least_reference + plan.windows[0] and state["sites"] >= plan.windows[0]:
        earliest = _read(store, category, since, plan.reference, newest=False)
        names = sorted({row["category"] for row in (*earliest, *latest)})
        old, new = (
            tag_values(rows) if category else share_values(rows, names)
            for rows in (earliest, latest)
        )
        for window in plan.windows:
            size = _visit_rows(latest, window)
            edge = (latest[size - 1]["at"], latest[size - 1]["id"])
            kept = sum((row["at"], row["id"]) < edge for row in earliest)
            if len({row["site"] for row in earliest[:kept]}) < plan.least_reference:
                break
            after, firsts = by_site(latest[:size][::-1], new[:size][::-1])
            finding = plan.test(by_site(earliest[:kept], old[:kept])[0], after)
            if best is None or finding.level > best[0].level:
                best = (finding, firsts)
    raised = 0
    if best is not None:
        finding, firsts = best
        state["levels"] = [*state.get("levels", []), [latest[0]["at"], round(finding.level, 3)]][
            -_LEVELS_KEPT:
        ]
        if finding.level >= 1 and not state.get("event"):
            began = firsts[statistics.onset(finding.before, finding.after, finding.scores)]["at"]
            summary, details = (
                describe_tags(finding) if category else _describe_shares(finding, names)
            )
            details |= {"sites_before": len(finding.before), "sites_after": len(finding.after)}
            kind, subject = (
                ("profile", f"{category} pages have changed")
                if category
                else ("mix", "The mix of categories has changed")
            )
            event = Event(
                0,
                kind,
                category or names[int(np.argmax(np.abs(finding.scores)))],
                None,
                began,
                latest[0]["at"],
                f"{subject}: {summary}",
                False,
                details,
            )
            state |= {"event": events.add(store, event), "mark": [latest[0]["at"], latest[0]["id"]]}
            raised = 1
        elif finding.level < _REARM_BELOW:
            state.pop("event", None)
    observations.save_state(store, key, state)
    return raised


def describe_tags(finding: Finding) -> tuple[str, dict[str, Any]]:
    old, new = (side.mean(axis=0) for side in (finding.before, finding.after))
    weights = [
        tfda.category_weights(side.mean(axis=0), side.std(axis=0))
        for side in (finding.before, finding.after)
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


def _describe_shares(finding: Finding, names: Sequence[str]) -> tuple[str, dict[str, Any]]:
    old, new = finding.before.mean(axis=0), finding.after.mean(axis=0)
    return statistics.moved_shares(names, old, new, finding.scores), share_details(names, old, new)


def share_details(names: Sequence[str], old: Floats, new: Floats) -> dict[str, Any]:
    sides = {"before": old, "after": new}
    return {
        side: dict(zip(names, values.round(3).tolist(), strict=True))
        for side, values in sides.items()
    }


def reset(store: Store, event: Event) -> None:
    """Accepting an event: what came after its detection becomes the reference."""
    key = f"profile {event.category}" if event.kind == "profile" else "mix"
    state = observations.state(store, key)
    if state.get("event") == event.id:
        observations.save_state(store, key, {"since": state["mark"]})
