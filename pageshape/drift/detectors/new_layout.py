"""`new-layout`: pages that fit no category, come from several sites, and resemble one another."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from pageshape.core.times import to_iso
from pageshape.drift.detector import Detector, Fetch
from pageshape.similarity import layout
from pageshape.store import events, observations, pages, status
from pageshape.store.connection import Store
from pageshape.store.selection import Selection
from pageshape.store.states import ALL_CATEGORIES, States

KIND = "new-layout"
_ALIKE = 0.6  # layout cosine
_ALREADY_REPORTED = 0.5  # and to a layout that has had its event
_MIN_SITES = 4
_MIN_SHINGLES = 12  # near-empty pages resemble one another for no reason
_RECENT = 5000  # observations
_CHECK_EVERY = 25  # unsure pages
_MAX_CENTRES = 100  # tried in one check
_EXAMPLES = 10
_STATES = States("new_layout", "category")


class NewLayoutDetector(Detector):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._unchecked = 0
        self._now = 0.0
        self._due: list[
            tuple[float, int]
        ] = []  # checks, each with its time and the last observation that it takes

    def update(self, fetch: Fetch) -> None:
        self._now = max(self._now, fetch.moment)
        if fetch.sample:
            self._unchecked += fetch.sample.unsure
            if self._unchecked >= _CHECK_EVERY:
                self._unchecked = 0
                self._due.append((self._now, fetch.sample.id))

    def check(self) -> None:
        if self._due and not observations.is_reclassified(self.store):
            del self._due[:-1]
            return
        while self._due:
            moment, up_to = self._due.pop(0)
            self.store.optimistically(partial(self._check, to_iso(moment), up_to))

    def flush(self) -> None:
        if self._unchecked:
            self._unchecked = 0
            self._due.append((self._now, observations.END))
        self.check()

    def catch_up(self, sites: Collection[str]) -> None:
        """Try every recent page again, now that it has more sites to be like."""
        if (now := status.newest_fetch(self.store)) and observations.is_reclassified(self.store):
            self.store.optimistically(partial(self._check, now, observations.END, tries_all=True))

    def forget(self, deleted: Selection) -> None:
        """Take deleted pages out of the events' examples, and forget their layouts."""
        for event in events.of_kind(self.store, KIND, None):
            left = [url for url in event.details["urls"] if url not in deleted.urls]
            if 1 < len(left) < len(event.details["urls"]):
                events.revise(self.store, event.id, *_describe(len(left), left))
        state = _STATES.get(self.store, ALL_CATEGORIES)
        if reported := state.get("reported"):
            gone = set(pages.layouts(self.store, deleted.pages).values())
            state["reported"] = [one for one in reported if np.array(one, "<u2").tobytes() not in gone]
            _STATES.save(self.store, ALL_CATEGORIES, state)

    def _check(self, now: str, up_to: int, tries_all: bool = False) -> None:
        """Try each page that is new since the last check as the centre of a cluster."""
        unsure = observations.recent_unsure(self.store, _RECENT, up_to)
        rows = [row for row in unsure if len(layout.from_bytes(row.layout)) >= _MIN_SHINGLES]
        if len(rows) < _MIN_SITES:
            return
        state = _STATES.get(self.store, ALL_CATEGORIES)
        shingles = [layout.from_bytes(row.layout) for row in rows]
        free = np.ones(len(rows), dtype=bool)
        for reported in state.get("reported", []):
            free &= layout.similarities(np.array(reported), shingles) < _ALREADY_REPORTED
        fresh = [
            index for index, row in enumerate(rows) if tries_all or row.at >= state.get("checked_at", "")
        ]
        found = []
        for centre in fresh[:_MAX_CENTRES]:
            if not free[centre]:
                continue
            cosines = layout.similarities(shingles[centre], shingles) * free
            by_site = {rows[i].site: rows[i] for i in np.argsort(cosines) if cosines[i] >= _ALIKE}
            if len(by_site) >= _MIN_SITES:
                free &= cosines < _ALREADY_REPORTED
                state.setdefault("reported", []).append(shingles[centre].tolist())
                examples = [row.url for row in reversed(by_site.values())][:_EXAMPLES]
                began = min(row.at for row in by_site.values())
                found.append((*_describe(len(by_site), examples), began))
        with self.store.transaction():
            for summary, details, began in found:
                events.add(self.store, KIND, summary, details, began, now)
            _STATES.save(self.store, ALL_CATEGORIES, state | {"checked_at": now})


def _describe(sites: int, examples: Sequence[str]) -> tuple[str, dict[str, Any]]:
    command = f"pageshape learn NAME {shlex.join(examples)}"
    summary = f"Pages on {sites} sites share a layout that fits no category. To teach it: {command}"
    return summary, {"urls": examples, "command": command}


DETECTOR = NewLayoutDetector
