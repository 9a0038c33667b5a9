"""When a change on some pages is a change of their template.

It must be broad: most of the pages that were seen lately show it. And it must last: where few pages can show it, or
it has come and gone before, one of them has to show it again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pageshape.core.times import DAY, from_iso
from pageshape.drift.fields import State, Step
from pageshape.store.rows import EventId

FEW_PAGES, ENOUGH_PAGES = 2, 8
NEARLY_ALL = 0.9  # of a template's pages, that had a name or lacked it
_WINDOW = 2 * ENOUGH_PAGES
_LASTING = 24  # sights, after which a change is broad if all the pages that are revisited show it
_MOST_SIGHTS = 9  # that a variant needs
_VARIANTS_REMEMBERED = 60 * DAY
_MAX_NAMES = 80  # that are followed at once, each way
_MAX_KNOWN = 200
_EXAMPLES = 3


def sights_needed(pages: int, returns: int) -> int:
    """Return how often in a row one page must show a change that `pages` show, and that has gone away so often.

    >>> [sights_needed(*one) for one in ((8, 0), (1, 0), (8, 1), (1, 2), (1, 30))]
    [1, 2, 3, 5, 9]
    """
    return min(_MOST_SIGHTS, max(2 * returns + 1, 1 + (pages <= FEW_PAGES)))


def is_recent(at: str, now: str) -> bool:
    """Return True if what was last seen `at` still counts as a variant."""
    return from_iso(now) - from_iso(at) < _VARIANTS_REMEMBERED


@dataclass
class Move:
    """A selector's going over to a state, on the pages that were seen lately."""

    selector: str
    state: str
    role: str
    value: str
    rows: Sequence[int]
    coverage: float  # the share of the template's pages that can show it
    last_old_at: str
    began_at: str
    earlier_values: list[str] = field(default_factory=list)
    sights: dict[str, int] = field(default_factory=dict)  # in a row, by page; 0 if it does not show it
    examples: list[dict[str, Any]] = field(default_factory=list)
    stood_for: list[str] = field(default_factory=list)  # a mere name's part, on each page where it was one
    undoes: bool = False  # what an event has told of
    is_broad: bool = False  # or has been. Then a large template's other pages cannot crowd these out

    @property
    def pages(self) -> int:
        return sum(map(bool, self.sights.values()))

    @property
    def is_mere_edit(self) -> bool:
        """True while it is only one page's new value."""
        return self.state == State.ALIKE and len(self.earlier_values) < 2

    def is_shown_by(self, step: Step) -> bool:
        if self.state == State.FEW and step.state in (State.HOLDS, State.ALIKE):
            return 2 * step.rows[1] <= self.rows[0]
        if self.state == State.HOLDS and step.state == State.ALIKE:
            return self.value != step.value
        return step.state == self.state and (self.state != State.ALIKE or self.value == step.value)

    def see(self, page: str, step: Step | None) -> None:
        """Note a sight of a page. Without a `step`, it is as it was."""
        if self.is_broad and len(self.sights) >= ENOUGH_PAGES and page not in self.sights:
            return
        before = self.sights.pop(page, 0)
        self.sights[page] = before + 1 if (self.is_shown_by(step) if step else before) else 0
        self.sights = dict(list(self.sights.items())[-_WINDOW:])
        if step and self.sights[page]:
            self.stood_for = [*self.stood_for, *filter(None, [step.stood_for])][-_WINDOW:]
            self.earlier_values = list(dict.fromkeys([*self.earlier_values, *step.earlier_values]))[
                :ENOUGH_PAGES
            ]

    def is_broad_in(self, size: int) -> bool:
        """`size` is the template's number of pages."""
        size, shown = max(1, round(size * self.coverage)), list(map(bool, self.sights.values()))
        if self.state == State.ALIKE and len(self.earlier_values) < max(2, self.pages / 2):
            return False
        needed = min(max(size - size // 5, min(size, FEW_PAGES + 1)), ENOUGH_PAGES)
        spare = int(needed >= ENOUGH_PAGES - 1)  # among enough pages, one may lag behind
        on_all_revisited = all(shown) and (size <= FEW_PAGES or sum(self.sights.values()) >= _LASTING)
        latest = shown[-needed - spare :]
        if (
            self.coverage < NEARLY_ALL
        ):  # it may only have passed to other pages, as a price does with the stock
            latest = [sights > 1 for sights in self.sights.values()]
        return on_all_revisited or sum(shown) >= ENOUGH_PAGES or sum(latest) >= needed


@dataclass
class Known:
    """The state that a selector has settled in, after a move."""

    state: str
    role: str
    at: str
    value: str = ""
    rows: Sequence[int] = (0, 0)
    event: EventId | None = None  # that has told of it. With None, it is as it was at first
    returns: int = 0  # how often it has gone back to that
    variant: str = ""  # the state that it has come back from


@dataclass
class Evidence:
    """One template's, on one of its hosts."""

    moves: list[Move] = field(default_factory=list)
    known: dict[str, Known] = field(default_factory=dict)
    counting: dict[str, Any] = field(default_factory=dict)  # the move that an event still counts pages for

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Evidence:
        known = {one["selector"]: Known(**one["known"]) for one in state.get("known", [])}
        return cls([Move(**one) for one in state.get("moves", [])], known, state.get("counting", {}))

    def to_state(self) -> dict[str, Any]:
        parts_last = sorted(self.known.items(), key=lambda pair: bool(pair[1].role))
        known = [{"selector": selector, "known": vars(one)} for selector, one in parts_last]
        state = {
            "moves": list(map(vars, self.moves)),
            "known": known[-_MAX_KNOWN:],
            "counting": self.counting,
        }
        return {name: value for name, value in state.items() if value}

    @property
    def fields(self) -> dict[str, str]:
        """The selectors that have broken or may have, with their roles. The template may no longer publish them."""
        broken = {selector: one.role for selector, one in self.known.items() if one.role and one.event}
        return broken | {
            move.selector: move.role for move in self.moves if move.role and not move.is_mere_edit
        }

    def is_return(self, selector: str, state: str) -> bool:
        """Return True if going over to this state would undo what an event has told of."""
        known = self.known.get(selector)
        if known is None or known.event is None:
            return False
        return state == (State.GONE if known.state == State.HOLDS else State.HOLDS)

    def as_news(self, step: Step, at: str) -> Step | None:
        """Return a step as it stands against the selector's known state, or None if the page only follows that."""
        known = self.known.get(step.selector)
        if known is None or not (known.event or is_recent(known.at, at)):
            return step
        if known.state == State.FEW and step.state != State.GONE and 2 * step.rows[1] <= known.rows[0]:
            return None
        if step.state == known.state and (step.state != State.ALIKE or step.value == known.value):
            return None
        if (
            step.state == State.ALIKE and known.event and known.state != State.HOLDS
        ):  # it has a value of its own again
            return Step(step.selector, State.HOLDS, step.role, known.value)
        return step

    def begin(self, step: Step, undoes: bool, coverage: float, last_old_at: str, at: str) -> None:
        """Follow a move from this step on, unless it is followed already."""
        same = next(
            (one for one in self.moves if (one.selector, one.state) == (step.selector, step.state)), None
        )
        if same and (same.is_shown_by(step) or same.pages > 1):
            return
        if same:  # one page's new value gives way to the next one's
            self.moves.remove(same)
        if step.role or sum(one.state == step.state for one in self.moves) < _MAX_NAMES:
            known = self.known.get(step.selector)
            value = known.value if known and step.state == State.HOLDS else step.value  # that it has to leave
            self.moves.append(
                Move(
                    step.selector,
                    step.state,
                    step.role,
                    value,
                    step.rows,
                    coverage,
                    last_old_at,
                    at,
                    undoes=undoes,
                )
            )

    def see(
        self, page: str, steps: Mapping[str, Step], example: dict[str, Any], size: int, at: str
    ) -> list[Move]:
        """Note a sight of a page in a template of `size` pages. Returns the moves that it has made certain."""
        certain, doubtful = list[Move](), list[Move]()
        for move in self.moves:
            move.see(page, step := steps.get(move.selector))
            if (
                step
                and move.sights.get(page) == 1
                and len(move.examples) < _EXAMPLES
                and not move.is_mere_edit
            ):
                move.examples.append(example)
            if (move.is_broad and 2 * move.pages < len(move.sights)) or not move.pages:
                self._drop(move, at)
                continue
            is_broad_now = move.is_broad_in(size)
            move.is_broad |= is_broad_now
            if is_broad_now and not move.role and 2 * len(move.stood_for) >= move.pages > FEW_PAGES:
                move.role = move.stood_for[0]
            has_lasted = max(move.sights.values()) >= sights_needed(move.pages, self._returns(move))
            (certain if is_broad_now and has_lasted else doubtful).append(move)
        self.moves = doubtful
        return certain

    def settle(self, move: Move, event: EventId | None, at: str, is_return: bool = False) -> None:
        """Note the state that a certain move has led to, and any event that tells of it."""
        before = self.known.pop(move.selector, None)
        returns = (before.returns if before and is_recent(before.at, at) else 0) + is_return
        role = move.role or (before.role if before else "")
        variant = (before.state if is_return else before.variant) if before else ""
        self.known[move.selector] = Known(
            move.state, role, at, move.value, move.rows, event, returns, variant
        )

    def _returns(self, move: Move) -> int:
        known = self.known.get(move.selector)
        if known is None or known.event or known.variant != move.state:
            return 0
        return known.returns if is_recent(known.at, move.began_at) else 0

    def _drop(self, move: Move, at: str) -> None:
        """A move has not lasted. If it was broad, it is a variant that needs longer next time."""
        known = self.known.get(move.selector)
        if move.is_broad and not (known and known.event):
            returns = self._returns(move) + 1
            state = State.GONE if move.state == State.HOLDS else State.HOLDS
            self.known.pop(move.selector, None)
            self.known[move.selector] = Known(state, move.role, at, returns=returns, variant=move.state)
