"""`new-layout`: pages that fit no category, come from several sites, and resemble one another."""

from __future__ import annotations

import shlex

import numpy as np

from pageshape.records import Event
from pageshape.similarity import layout
from pageshape.store import events, observations
from pageshape.store.connection import Store

_ALIKE = 0.6  # layout cosine
_SITES = 4
_LEAST_SHINGLES = 12  # near-empty pages resemble one another for no reason
_RECENT = 5000  # observations


def check(store: Store, now: str) -> int:
    rows = [
        row for row in observations.recent_unsure(store, _RECENT) if len(row["layout"]) >= 2 * _LEAST_SHINGLES
    ]
    if len(rows) < _SITES:
        return 0
    state = observations.state(store, "new-layout")
    shingles = [layout.from_bytes(row["layout"]) for row in rows]
    free = np.ones(len(rows), dtype=bool)
    for reported in state.get("reported", []):
        free &= layout.similarities(np.array(reported), shingles) < _ALIKE - 0.1
    fresh = [i for i, row in enumerate(rows) if row["at"] >= state.get("checked_at", "")][:100]
    raised = 0
    for centre in fresh:
        if not free[centre]:
            continue
        cosines = layout.similarities(shingles[centre], shingles) * free
        members = {rows[i]["site"]: rows[i] for i in np.argsort(cosines) if cosines[i] >= _ALIKE}
        if len(members) >= _SITES:
            free &= cosines < _ALIKE - 0.1
            state.setdefault("reported", []).append(shingles[centre].tolist())
            examples = [row["url"] for row in reversed(members.values())][:10]
            command = f"pageshape learn NAME {shlex.join(examples)}"
            summary = (
                f"Pages on {len(members)} sites share a layout that fits no category. To teach it: {command}"
            )
            began = min(row["at"] for row in members.values())
            details = {"urls": examples, "command": command}
            events.add(store, Event(0, "new-layout", None, None, began, now, summary, False, details))
            raised += 1
    observations.save_state(store, "new-layout", state | {"checked_at": now})
    return raised
