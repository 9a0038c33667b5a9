"""The evidence that a template is changing: what its pages have lost and gained when they were seen again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

MIN_PAGES, ENOUGH_PAGES = 3, 8  # that must show a change
NEARLY_ALL = 0.9  # of a template's pages, that had a part or lacked it
_LASTING = 24  # fetches, after which the least number of pages will do
_VISITS = 16  # remembered
_MAX_MOVES = 80  # selectors that are followed at once, each way
_MAX_REPORTED = 200


@dataclass
class Visit:
    """The latest sight of one page. If it never had a part that is going, neither list names that."""

    page: int
    url: str
    moved: list[str] = field(default_factory=list)  # the selectors for which it has gone over to the new side
    kept: list[str] = field(default_factory=list)  # and those for which it is on the old
    # Of the last fetch in which something moved:
    together: list[str] = field(default_factory=list)
    at: str = ""
    last_old_at: str = ""
    html_before: int | None = None
    html_after: int | None = None


@dataclass
class Evidence:
    """One template's. `moves` and `reported` say of each selector whether it has gone, or else come."""

    moves: dict[str, bool] = field(default_factory=dict)  # on some pages, lately
    roles: dict[str, str] = field(default_factory=dict)  # the parts that those were in
    fetches: int = 0  # since the first of them
    visits: list[Visit] = field(default_factory=list)  # oldest first
    reported: dict[str, bool] = field(default_factory=dict)
    counting: dict[str, Any] = field(
        default_factory=dict
    )  # the last event, its first selector, and its pages

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Evidence:
        return cls(**{**state, "visits": [Visit(**one) for one in state.get("visits", [])]})

    def to_state(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    def follow(self, selector: str, is_gone: bool, usual: float) -> bool:
        """A page has lost or gained it, against the `usual` share of its template's. Says whether that counts."""
        # After an event the profile lags behind, until all the pages have been seen again.
        is_news = self.reported[selector] != is_gone if selector in self.reported else usual >= NEARLY_ALL
        if is_news and list(self.moves.values()).count(is_gone) < _MAX_MOVES:
            self.moves.setdefault(selector, is_gone)
        return self.moves.get(selector) == is_gone

    def visit(self, page: int, url: str, moved: list[str], has: Callable[[str], bool]) -> Visit:
        """Record a sight of a page, in which these selectors have `moved`."""
        visit = next((one for one in self.visits if one.page == page), Visit(page, url))
        visit.kept = [one for one, is_gone in self.moves.items() if one not in moved and has(one) == is_gone]
        visit.moved = [one for one in dict.fromkeys(visit.moved + moved) if one not in visit.kept]
        visit.together = moved or [one for one in visit.together if one in visit.moved]
        self.visits = [*(one for one in self.visits if one is not visit), visit][-_VISITS:]
        self.fetches += 1
        return visit

    def ready(self, size: int) -> list[str]:
        """The selectors that have moved on the latest pages of a template of this `size`."""
        needed = min(max(size - size // 5, MIN_PAGES), ENOUGH_PAGES)
        spare = int(needed >= ENOUGH_PAGES - 1)  # among enough pages, one may lag behind

        def is_ready(selector: str) -> bool:
            verdicts = self._verdicts(selector)
            is_lasting = self.fetches >= _LASTING and all(verdicts) and len(verdicts) >= MIN_PAGES
            is_half = sum(verdicts) >= ENOUGH_PAGES  # of those remembered, as in a rollout that has stalled
            return is_lasting or is_half or sum(verdicts[-needed - spare :]) >= needed

        if not (ready := set(filter(is_ready, self.moves))):
            return []
        # What moved in the same fetches, on all but one of the pages, belongs to this event and not to the next.
        fetches = [visit.together for visit in self.visits if not ready.isdisjoint(visit.moved)]
        least = max(len(fetches) - 1, MIN_PAGES)
        return [one for one in self.moves if one in ready or sum(one in moved for moved in fetches) >= least]

    def mark_reported(self, selectors: list[str]) -> None:
        earlier = [pair for pair in self.reported.items() if pair[0] not in selectors]
        self.reported = dict([*earlier, *((one, self.moves.pop(one)) for one in selectors)][-_MAX_REPORTED:])

    def drop_stale(self) -> None:
        """Stop following what no remembered page has shown."""
        self.moves = {
            selector: is_gone for selector, is_gone in self.moves.items() if any(self._verdicts(selector))
        }
        self.roles = {selector: role for selector, role in self.roles.items() if selector in self.moves}
        for visit in self.visits:
            for selectors in (visit.moved, visit.kept, visit.together):
                selectors[:] = [one for one in selectors if one in self.moves]
        if not self.moves:
            self.visits, self.fetches = [], 0

    def _verdicts(self, selector: str) -> list[bool]:
        """Whether it has moved, for each page that could show it."""
        return [selector in one.moved for one in self.visits if selector in one.moved or selector in one.kept]
