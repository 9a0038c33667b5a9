"""What the drift detectors remember between runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pageshape.store import mentions
from pageshape.store.connection import Store

ALL_CATEGORIES = ""


@dataclass(frozen=True)
class States:
    """One detector's states: a dict for each site, category, page, template, event or selector.

    A state is deleted and merged with its subject. Ids in it must keep the types that the store gave them.
    """

    detector: str
    subject: Literal["site", "category", "page", "template", "event", "selector"]

    def get(self, store: Store, key: str | int) -> dict[str, Any]:
        row = store.row(
            f"SELECT state, id_places FROM detector_state WHERE {self._is_of}", [self.detector, key]
        )
        return mentions.unpack(*row) if row else {}

    def save(self, store: Store, key: str | int, state: Mapping[str, Any]) -> None:
        """Store the state of one subject, or delete it if it is empty."""
        store.run(f"DELETE FROM detector_state WHERE {self._is_of}", [self.detector, key])
        if state:
            sql = (
                f"INSERT INTO detector_state (detector, {self.subject}, state, id_places) VALUES (?, ?, ?, ?)"
            )
            number = store.run(sql, [self.detector, key, *mentions.pack(state)]).lastrowid or 0
            mentions.save(store, "detector_state", number, state)

    def subjects(self, store: Store) -> list[Any]:
        sql = f"SELECT {self.subject} FROM detector_state WHERE detector = ? AND {self.subject} NOT NULL"
        return store.column(sql, [self.detector])

    @property
    def _is_of(self) -> str:
        return f"detector = ? AND {self.subject} = ?"


# The reference for a site's mix: `counts` by category, of its pages up to `last_page`. Teaching keeps it in step.
SITE_MIX = States("site_mix", "site")


def rename_category(store: Store, old: str, new: str | None) -> None:
    """Let a category's drift go on under a new name. In a merge, the other category's does, if it has any."""
    for detector in store.column("SELECT detector FROM detector_state WHERE category = ?", [old]):
        states = States(detector, "category")
        moved = states.get(store, old)
        states.save(store, old, {})
        if new is not None:
            own = states.get(store, new)
            states.save(store, new, own if own.get("levels") else moved)
    for site in SITE_MIX.subjects(store) if new is not None else ():
        reference = SITE_MIX.get(store, site)
        for counts in (reference.get("counts", {}), reference.get("undo", {}).get("counts", {})):
            if old in counts:
                counts[new] = counts.get(new, 0) + counts.pop(old)
        SITE_MIX.save(store, site, reference)
