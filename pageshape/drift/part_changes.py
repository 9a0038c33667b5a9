"""Putting a change of a template's parts into words, with the HTML on both sides of it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from lxml import etree
from parsel import Selector, css2xpath

from pageshape.drift.fields import WATCHED, State
from pageshape.store.connection import Store
from pageshape.templates import matching

_NAMED = 3  # selectors of each sort, in a summary
_SNIPPET = 500  # characters
_LEAD = 80  # of them, before the place of the change
_WHOLE = 10**6
_QUOTED = 40  # characters of a value
_CALLED = {
    "main": "the main content",
    "record": "the list's record",
    "link": "the record's link",
    "next": "the link to the next page",
    WATCHED: "your selector",
}


@dataclass(frozen=True)
class Comparison:
    """One page, if its HTML is kept, on both sides of a change."""

    before: Selector | None
    after: Selector | None

    @classmethod
    def of(cls, store: Store, example: Mapping[str, Any]) -> Comparison:
        return cls(*(matching.kept(store, example.get(side)) for side in ("html_before", "html_after")))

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
        for key in (lambda element: (_place(element), _text(element)), _content, _place_and_size):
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
        if before is None and after is None:
            return {}
        pair = (
            _in_place_of(self.before, after) if before is None else before,
            _in_place_of(self.after, before) if after is None else after,
        )
        if _html(pair[0]) == _html(pair[1]):
            return _first_difference(*pair)
        return {
            "before": _with_lead(pair[0]) if before is None else _html(before),
            "after": _with_lead(pair[1]) if after is None else _html(after),
        }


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


def _place_and_size(element: Any) -> tuple[tuple[int, ...], int]:
    """The size is in powers of eight elements, which tells a heading from a wrapper of the whole page."""
    return _place(element), sum(1 for _ in element.iter()).bit_length() // 3


def _html(element: Any, limit: int = _SNIPPET) -> str:
    text = " ".join(etree.tostring(element, encoding="unicode", method="html", with_tail=False).split())
    return text if len(text) <= limit else f"{text[:limit]}…"


def _in_place_of(document: Selector, other: Any) -> Any:
    """What stands where an element of another version of the page does."""
    at = document.root
    for position in _place(other):
        if not (children := list(at.iterchildren(etree.Element))):
            break
        at = children[min(position, len(children) - 1)]
    return at


def _with_lead(element: Any) -> str:
    """Return an element's HTML, led by the end of its previous sibling's."""
    lead = next((_html(one, _WHOLE) for one in element.itersiblings(etree.Element, preceding=True)), "")
    return (f"…{lead[-_LEAD:]}" if len(lead) > _LEAD else lead) + _html(element, _SNIPPET - _LEAD)


def _first_difference(before: Any, after: Any) -> dict[str, str]:
    """Return the HTML round the first difference between two elements, or else between their ancestors."""
    for pair in zip((before, *before.iterancestors()), (after, *after.iterancestors()), strict=False):
        old, new = (_html(one, _WHOLE) for one in pair)
        if old != new:
            start = max(0, alike_length(old, new) - _LEAD)
            sides = {"before": old, "after": new}
            return {
                side: f"{'…' * bool(start)}{html[start : start + _SNIPPET]}{'…' * (len(html) > start + _SNIPPET)}"
                for side, html in sides.items()
            }
    return {}


def alike_length(first: str, second: str) -> int:
    """Return the number of characters with which both begin."""
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def describe(change: Mapping[str, Any]) -> str:
    """One template's entry in an event's details, as a sentence.

    >>> change = {"name": "product", "pages": 8, "checked": 8, "gone": ["p.price"], "came": ["b.amount", "nav.tabs"]}
    >>> broken = [{"part": "price", "selector": "p.price", "state": "gone"}]
    >>> describe(change | {"replaced": {"p.price": "b.amount"}, "back": [], "broken": broken})
    'product pages: the price `p.price` is gone from 8 of 8; `b.amount` is in its place; `nav.tabs` has appeared'
    """
    came, count, clauses = list(change["came"]), f"{change['pages']} of {change['checked']}", list[str]()
    broken = change["broken"] or [{"selector": one, "state": State.GONE} for one in change["gone"][:1]]
    for one in broken[:_NAMED]:
        clauses.append(
            f"{called(one.get('part', ''), one['selector'])} {_fault(one, '' if clauses else count)}"
        )
        if new := change["replaced"].get(one["selector"]):
            came = [other for other in came if other != new]
            clauses.append(f"`{new}` is {'back ' if new in change['back'] else ''}in its place")
    told = {form for one in broken[:_NAMED] for form in (one["selector"], one["selector"].split()[-1])}
    if gone := [one for one in change["gone"] if one not in told]:
        clauses.append(
            f"{_listed(gone, 'is', 'are')} gone{' too' if broken[0]['state'] == State.GONE else ''}"
        )
    back, new = (
        [one for one in came if one in change["back"]],
        [one for one in came if one not in change["back"]],
    )
    clauses += [f"{_listed(back, 'is', 'are')} back"] if back else []
    clauses += [f"{_listed(new, 'has', 'have')} appeared"] if new else []
    if not broken:
        clauses[0] += f" on {count}"
    return f"{pages_of(change['name'])}: {'; '.join(clauses)}"


def pages_of(template: str, noun: str = "pages") -> str:
    """
    >>> pages_of("product"), pages_of("pages 7")
    ('product pages', 'pages of the template “pages 7”')
    """
    is_unclear = "pages" in template.split() or template[-1:].isdigit()
    return f"{noun} of the template “{template}”" if is_unclear else f"{template} {noun}"


def called(role: str, selector: str) -> str:
    return f"{_CALLED.get(role, f'the {role}')} `{selector}`" if role else f"`{selector}`"


def _fault(broken: Mapping[str, Any], count: str) -> str:
    if broken["state"] == State.GONE:
        return f"is gone from {count}" if count else "is gone"
    where = f" on {count}" if count else ""
    if broken["state"] == State.FEW:
        return f"has lost its rows{where} ({broken['rows'][1]} a page, was {broken['rows'][0]})"
    if broken["state"] == State.ALIKE:
        value = broken["value"] if len(broken["value"]) <= _QUOTED else f"{broken['value'][:_QUOTED]}…"
        return f"is now always “{value}”{where}"
    return f"is blank{where}"


def _listed(selectors: Sequence[str], singular: str, plural: str) -> str:
    names = [f"`{selector}`" for selector in selectors[:_NAMED]]
    if len(selectors) > _NAMED:
        names.append(f"{len(selectors) - _NAMED} more")
    return (
        f"{names[0]} {singular}" if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]} {plural}"
    )
