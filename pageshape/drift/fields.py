"""What a scraper reads from a page with a selector, and how that can break."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from parsel import Selector, css2xpath

from pageshape.templates.signatures import Signature

WATCHED = "watched"  # as a role: a selector of the user's
ROLES = (
    "price",
    "title",
    "record",
    "link",
    WATCHED,
    "main",
    "date",
    "author",
    "next",
)  # the most telling first
_DIFFERING = (
    "price",
    "title",
    "link",
    "main",
    WATCHED,
)  # a date or an author may well be the same everywhere
_LEAST_ROWS, _LEFT = 5, 0.25  # of a listing; and the share of them at which it has lost its rows
_LEAST_DISTINCT = 3  # values on one page, before they can be said to have become alike
_VALUE_LENGTH, _MATCHES_READ = 200, 100
_HOLDS_VALUE = (
    "descendant-or-self::*/@*[name()='src' or name()='content' or name()='value' or name()='datetime']"
)
_NO_VALUES = ("undefined", "null", "nan", "[object object]", "invalid date")  # what broken scripts print
_NAME = re.compile(r"\[[^\]]*\]|[.#][^\s.#\[>,:+~]+")


class State(StrEnum):
    HOLDS = "holds"
    GONE = "gone"
    BLANK = "blank"
    ALIKE = "alike"
    FEW = "few"


@dataclass(frozen=True)
class Reading:
    """What a selector finds on one page."""

    matches: int
    values: tuple[str, ...]  # of the first matches, without the blank ones

    @classmethod
    def of(cls, document: Selector, selector: str, role: str) -> Reading:
        found = document.root.xpath(css2xpath(selector))
        values = (" ".join(_value(one, role).split())[:_VALUE_LENGTH] for one in found[:_MATCHES_READ])
        return cls(len(found), tuple(filter(None, values)))

    @classmethod
    def recalled(cls, signature: Signature, selector: str, role: str) -> Reading | None:
        """Return what a page's signature knows of a part, for when its HTML is not kept."""
        part = signature.parts.get(role)
        if part is None or {selector, *selector.split(", ")}.isdisjoint(part.selectors):
            return None
        return cls(part.records or 1, (part.sample,) if part.sample else ())

    @property
    def first(self) -> str:
        return self.values[0] if self.values else ""


def _value(match: Any, role: str) -> str:
    if isinstance(match, str):
        return str(match)
    if role in ("link", "next"):
        return str(match.get("href", "")).removesuffix("#")
    text = "".join(match.xpath("descendant::text()[not(parent::script or parent::style)]"))
    if text.strip().lower() in _NO_VALUES:
        return ""
    return text if text.strip() else "".join(match.xpath(_HOLDS_VALUE)[:1]) or match.get("href", "")


@dataclass(frozen=True)
class Step:
    """One page's going over to another state for one selector. A mere name has no `role`."""

    selector: str
    state: State
    role: str = ""
    value: str = ""  # that it has now, if that may be the same everywhere
    rows: tuple[int, int] = (0, 0)  # before and after
    earlier_values: tuple[str, ...] = ()
    stood_for: str = ""  # the part that a mere name was a good selector for, on this page


def step_between(selector: str, role: str, before: Reading, after: Reading) -> Step | None:
    """Return what has become of a field, or None if it is as it was.

    A new value is a step towards `ALIKE`. Only other pages can show whether it is one.

    >>> prices = Reading(12, ("£1", "£2", "£3") * 4)
    >>> [step_between("b", "price", prices, now).state.value for now in (Reading(0, ()), Reading(12, ()))]
    ['gone', 'blank']
    """
    rows = (before.matches, after.matches)
    if before == after:
        return None
    if not after.matches:
        return Step(selector, State.GONE, role)
    if before.values and len(after.values) <= _LEFT * min(after.matches, len(before.values)):
        return Step(selector, State.BLANK, role)
    if (
        role in ("record", WATCHED)
        and before.matches >= _LEAST_ROWS
        and after.matches <= _LEFT * before.matches
    ):
        return Step(selector, State.FEW, role, rows=rows)
    if role in _DIFFERING and before.values and after.values:
        distinct = tuple(dict.fromkeys(before.values))[:_LEAST_DISTINCT]
        if len(distinct) == _LEAST_DISTINCT <= len(after.values) and len(set(after.values)) == 1:
            return Step(selector, State.ALIKE, role, after.first, rows, distinct)
        if before.first != after.first and (len(distinct) < _LEAST_DISTINCT or len(set(after.values)) > 1):
            return Step(selector, State.ALIKE, role, after.first, rows, (before.first,))
    return (
        Step(selector, State.HOLDS, role, after.first, rows) if after.values or not before.matches else None
    )


def is_muted(selector: str, muted: str) -> bool:
    """Return True if a selector is the muted one, or has all of its classes, ids and attributes.

    >>> is_muted("div.promo a", ".promo"), is_muted("div.promo-code", ".promo"), is_muted("h1", "h1")
    (True, False, True)
    """
    return any(
        selector == one.strip()
        or (bool(names := set(_NAME.findall(one))) and names <= set(_NAME.findall(selector)))
        for one in muted.split(",")
    )
