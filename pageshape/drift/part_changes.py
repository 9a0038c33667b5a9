"""A change of a template's parts: the evidence from its pages, and putting it into words."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lxml import etree
from parsel import Selector, css2xpath

from pageshape.store.connection import Store
from pageshape.templates import matching

MIN_PAGES, ENOUGH_PAGES = 3, 8  # that must show a change
NEARLY_ALL = 0.9  # of a template's pages, that had a part or lacked it
_LASTING = 24  # fetches, after which the least number of pages will do
_VISITS = 16  # remembered
_MAX_MOVES = 80  # selectors that are followed at once, each way
_MAX_REPORTED = 200
_NAMED = 3  # selectors of each sort, in a summary
_SNIPPET = 500  # characters
_LEAD = 80  # of them, before the place of the change

# a page's `url`, `html_before` and `html_after`; `before` and `after` are added here
Example = dict[str, Any]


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
    # The last event, its first selector, and its pages.
    counting: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Evidence:
        return cls(**{**state, "visits": [Visit(**one) for one in state.get("visits", [])]})

    def to_state(self) -> dict[str, Any]:
        state = vars(self) | {"visits": list(map(vars, self.visits))}
        return {name: value for name, value in state.items() if value}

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


@dataclass(frozen=True)
class Comparison:
    """One page, if its HTML is kept, on both sides of a change."""

    before: Selector | None
    after: Selector | None

    @classmethod
    def of(cls, store: Store, example: Mapping[str, Any]) -> Comparison:
        return cls(matching.kept(store, example["html_before"]), matching.kept(store, example["html_after"]))

    def replacements(self, gone: Sequence[str], came: Sequence[str]) -> dict[str, str]:
        """For each selector that has gone, the new one that finds the same text or stands in the same place."""
        if self.before is None or self.after is None:
            return {gone[0]: came[0]} if len(gone) == len(came) == 1 else {}
        free = {
            selector: element for selector in came if (element := _first(self.after, selector)) is not None
        }
        olds = {
            selector: element for selector in gone if (element := _first(self.before, selector)) is not None
        }
        found: dict[str, str] = {}
        for key in (lambda element: (_place(element), _text(element)), _content, _place):
            for selector, old in olds.items():
                alike = (one for one, new in free.items() if key(old) and key(old) == key(new))
                if selector not in found and (new := next(alike, None)):
                    found[selector] = new
                    del free[new]
        return found

    def in_order(self, selectors: Collection[str], is_gone: bool) -> list[str]:
        """Those that hold most text come first, so a block comes before what is in it."""
        document = self.before if is_gone else self.after

        def size(selector: str) -> int:
            element = None if document is None else _first(document, selector)
            return 0 if element is None else len(_text(element))

        return sorted(selectors, key=lambda selector: (-size(selector), selector))

    def snippets(self, old: str | None, new: str | None) -> dict[str, str]:
        """The HTML where one selector matched or the other matches, and the same place on the other side."""
        if self.before is None or self.after is None:
            return {}
        before, after = _first(self.before, old), _first(self.after, new)
        if before is not None and after is not None:
            return {"before": _html(before), "after": _html(after)}
        if before is not None:
            return {"before": _html(before), "after": _around(self.after, before)}
        return {} if after is None else {"before": _around(self.before, after), "after": _html(after)}


def _first(document: Selector, selector: str | None) -> Any:
    """The element, also for a selector that ends in `::text` or `::attr(…)`."""
    found = [] if selector is None else document.root.xpath(css2xpath(selector))
    return next((one if etree.iselement(one) else one.getparent() for one in found[:1]), None)


def _text(element: Any) -> str:
    return " ".join("".join(element.itertext()).split())


def _content(element: Any) -> tuple[str, int] | None:
    """The number of elements tells it from a wrapper that has the same text."""
    return (text, sum(1 for _ in element.iter())) if (text := _text(element)) else None


def _place(element: Any) -> tuple[int, ...]:
    """Its position among its siblings, and each of its ancestors' among theirs."""
    line = [element, *element.iterancestors()]
    return tuple(sum(1 for _ in one.itersiblings(etree.Element, preceding=True)) for one in line[-2::-1])


def _html(element: Any, limit: int = _SNIPPET) -> str:
    text = " ".join(etree.tostring(element, encoding="unicode", method="html", with_tail=False).split())
    return text if len(text) <= limit else f"{text[:limit]}…"


def _around(document: Selector, other: Any) -> str:
    """What stands where an element of another version of the page does, with the end of what is before it."""
    at = document.root
    for position in _place(other):
        if not (children := list(at.iterchildren(etree.Element))):
            break
        at = children[min(position, len(children) - 1)]
    lead = next((_html(one, 10**6) for one in at.itersiblings(etree.Element, preceding=True)), "")
    return (f"…{lead[-_LEAD:]}" if len(lead) > _LEAD else lead) + _html(at, _SNIPPET - _LEAD)


def describe(change: Mapping[str, Any]) -> str:
    """One template's entry in an event's details, as a sentence.

    >>> change = {"name": "product", "pages": 8, "checked": 8, "gone": ["p.price"], "came": ["b.amount", "nav.tabs"]}
    >>> describe(change | {"replaced": {"p.price": "b.amount"}, "back": []})
    'product pages: `p.price` is gone from 8 of 8; `b.amount` is in its place; `nav.tabs` has appeared'
    """
    gone, came, count = change["gone"], list(change["came"]), f"{change['pages']} of {change['checked']}"
    clauses = []
    if gone:
        clauses.append(f"`{gone[0]}` is gone from {count}")
        if new := change["replaced"].get(gone[0]):
            came.remove(new)
            clauses.append(f"`{new}` is {'back ' if new in change['back'] else ''}in its place")
        if gone[1:]:
            clauses.append(f"{_listed(gone[1:], 'is', 'are')} gone too")
    back, new = (
        [one for one in came if one in change["back"]],
        [one for one in came if one not in change["back"]],
    )
    clauses += [f"{_listed(back, 'is', 'are')} back"] if back else []
    clauses += [f"{_listed(new, 'has', 'have')} appeared"] if new else []
    if not gone:
        clauses[0] += f" on {count}"
    return f"{change['name']} pages: {'; '.join(clauses)}"


def _listed(selectors: Sequence[str], singular: str, plural: str) -> str:
    names = [f"`{selector}`" for selector in selectors[:_NAMED]]
    if len(selectors) > _NAMED:
        names.append(f"{len(selectors) - _NAMED} more")
    return (
        f"{names[0]} {singular}" if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]} {plural}"
    )
