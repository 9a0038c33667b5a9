"""The life of an event about a category, or about the mix of all of them.

Only the events say where a category stands. It has drifted while one is neither accepted nor ended, and its reference
is the last one that was accepted. So a trend and its events cannot disagree.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pageshape.records import Event
from pageshape.store import events
from pageshape.store.connection import Store
from pageshape.store.events import HIGH
from pageshape.store.selection import Selection
from pageshape.store.states import ALL_CATEGORIES, States

ACROSS_SITES, FROM_REVISITS = "sites", "templates"  # as `Trend.basis` has them
STATES = {ACROSS_SITES: States("population", "category"), FROM_REVISITS: States("revisits", "category")}
CALM = 0.5  # the level below which an event ends
_EACH_LEVEL_KEPT = 60  # of the newest. Of older ones, each day's last is


@dataclass(frozen=True)
class Subject:
    """A category, or with None the mix, as one of the two tests sees it."""

    store: Store
    category: str | None
    basis: str

    @classmethod
    def of(cls, store: Store, event: Event) -> Subject | None:
        """Return None for an event that is about something else."""
        if event.site or not (event.kind == "mix" or (event.kind == "profile" and event.category)):
            return None
        return cls(store, event.category if event.kind == "profile" else None, _basis_of(event))

    @property
    def kind(self) -> str:
        return "profile" if self.category else "mix"

    def events(self) -> list[Event]:
        """Return those of both tests, the oldest first."""
        return events.of_category(self.store, self.kind, self.category)

    def unsettled(self) -> list[Event]:
        return [one for one in self.events() if _is_unsettled(one) and _basis_of(one) == self.basis]

    def reference(self) -> Event | None:
        """Return the accepted event that it is measured from. To accept new sites is not to accept changed pages."""
        accepted = [one for one in self.events() if one.accepted and not one.ended_at]
        return next((one for one in reversed(accepted) if self.basis in (ACROSS_SITES, _basis_of(one))), None)

    def state(self) -> dict[str, Any]:
        """Return its `levels`; and since its reference, how many `sites` it has had and whether it `is_measured`."""
        state = STATES[self.basis].get(self.store, self.category or ALL_CATEGORIES)
        reference = one.id if (one := self.reference()) else None
        is_current = state.get("reference") == reference
        return state if is_current else {"levels": state.get("levels", []), "reference": reference}

    def record(self, sites: int, level: float | None = None, at: str = "") -> None:
        """Store a measurement, or only how many sites there are so far. A calm level ends its events."""
        state = self.state()
        state["sites"] = sites
        if level is not None:
            # One that older captures brought about still rests on the newer ones, so it is not dated before those.
            at = max([at, *(one[0] for one in state.get("levels", [])[-1:])])
            levels: list[list[Any]] = [
                *(one for one in state.get("levels", []) if one[0] != at),
                [at, round(level, 3)],
            ]
            by_day = {one[0][:10]: one for one in levels[:-_EACH_LEVEL_KEPT]}
            state |= {"levels": [*by_day.values(), *levels[-_EACH_LEVEL_KEPT:]], "is_measured": True}
            for event in self.unsettled() if level < CALM else ():
                events.end(self.store, event.id, max(at, event.detected_at))
        STATES[self.basis].save(self.store, self.category or ALL_CATEGORIES, state)

    def is_news(self, severity: str) -> bool:
        """Return True unless an event that stands has told of it, with at least this severity."""
        return not any(_is_unsettled(one) and one.severity in (HIGH, severity) for one in self.events())

    def supersede(self) -> None:
        """End the events that the reference has overtaken."""
        if reference := self.reference():
            for event in self.unsettled():
                is_earlier = event.id < reference.id
                if is_earlier or (self.basis == FROM_REVISITS and not self.state().get("is_measured")):
                    events.end(self.store, event.id, max(reference.detected_at, event.detected_at))


def forget(store: Store, deleted: Selection) -> None:
    """Take deleted pages and sites out of the events. One goes with the last of its sites."""
    for event in (*events.of_category(store, "profile", None), *events.of_category(store, "mix", None)):
        details = dict(event.details)
        if "sites" in details:
            details["sites"] = [site for site in details["sites"] if site not in deleted.emptied_sites]
        if "examples" in details:
            details["examples"] = [one for one in details["examples"] if one["url"] not in deleted.urls]
        if "typical" in details:
            sides = details["typical"].items()
            details["typical"] = {
                side: [url for url in own if url not in deleted.urls] for side, own in sides
            }
        if event.details.get("sites") and not details["sites"]:
            events.remove(store, event.id)
        elif details != event.details:
            events.revise(store, event.id, event.summary, details)


def _is_unsettled(event: Event) -> bool:
    return not (event.accepted or event.ended_at)


def _basis_of(event: Event) -> str:
    return FROM_REVISITS if "sites" in event.details and "compared" not in event.details else ACROSS_SITES
