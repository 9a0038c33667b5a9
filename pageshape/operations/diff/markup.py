"""What two versions of a page's HTML show: parts that were lost, and names that have changed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from parsel import Selector

from pageshape.drift.fields import Reading, State, step_between
from pageshape.drift.part_changes import Comparison
from pageshape.features.decoding import NotAPageError, decode
from pageshape.features.parsed import ParsedPage
from pageshape.templates import elements, matching
from pageshape.templates.signatures import signature_of

_OF_RECORDS = ("link", "next", "price", "date", "author", "pictures")
_QUOTED = 200  # characters


@dataclass(frozen=True)
class Version:
    document: Selector
    names: frozenset[str]  # selectors for the classes, ids and landmarks that a person has named
    offered: Mapping[str, str]  # the page's own best selector for each part

    @classmethod
    def of(cls, url: str, html: str) -> Version | None:
        try:
            page = ParsedPage(decode(html.encode("utf-8", "replace"), "text/html; charset=utf-8").utf8, url)
        except NotAPageError:
            return None
        signature, names = signature_of(page)
        offered = {role: part.selectors[0] for role, part in signature.parts.items() if part.selectors}
        return cls(matching.parse_text(html), frozenset(names), offered)

    def find(self, selector: str) -> list[Any]:
        return [elements.holder(one) for one in matching.compiled(selector)(self.document.root)]


@dataclass
class MarkupChanges:
    lost: dict[str, tuple[str, str]] = field(
        default_factory=dict
    )  # by part: its value, and what is there now
    renamed: dict[str, str] = field(default_factory=dict)  # selectors, the new by the old
    gone: dict[str, str] = field(
        default_factory=dict
    )  # elements that nothing stands in for, with their texts
    values: dict[str, tuple[str, str]] = field(default_factory=dict)  # of the parts that have another


def compare(
    before: Version, after: Version, parts: Mapping[str, str], parts_after: Mapping[str, str]
) -> MarkupChanges:
    """`parts` are the first version's selectors. A part is not lost if another selector finds its value."""
    pair, gone = Comparison(before.document, after.document), before.names - after.names
    came = pair.in_order(after.names - before.names, is_gone=False)
    changes = MarkupChanges(renamed=pair.replacements(pair.in_order(gone, is_gone=True), came))
    inside_lost = set[Any]()
    for role, selector in parts.items():
        old, new = (Reading.of(one.document, selector, role) for one in (before, after))
        step = step_between(selector, role, old, new)
        if (
            step
            and step.state == State.GONE
            and old.values
            and (other := _successor(selector, role, old, after, changes, parts_after))
        ):
            if not any(name in selector for name in changes.renamed):
                changes.renamed[selector] = other
            step = step_between(other, role, old, new := Reading.of(after.document, other, role))
        if step and step.state == State.ALIKE:
            changes.values[role] = old.first, new.first
        if not old.values or step is None or step.state in (State.HOLDS, State.ALIKE):
            continue
        now = {State.GONE: "gone", State.BLANK: "blank"}.get(step.state, _rows(new))
        changes.lost[role] = (_rows(old) if role == "record" else old.first, now)
        inside_lost.update(inner for one in before.find(selector) for inner in one.iter())
    # A wrapper that held only a lost part has gone with it.
    values = {elements.line(one) for one in inside_lost if isinstance(one.tag, str)}
    removed: dict[Any, str] = {}  # each element by one of its names
    for name in sorted(gone - changes.renamed.keys(), key=lambda one: (one.isalnum(), one)):
        own = (
            one for one in before.find(name) if one not in inside_lost and elements.line(one) not in values
        )
        if (element := next(own, None)) is not None:
            removed.setdefault(element, name)
    outermost = (one for one in removed if removed.keys().isdisjoint(one.iterancestors()))
    changes.gone = {removed[one]: elements.line(one)[:_QUOTED] for one in outermost}
    if "record" in changes.lost:
        changes.lost = {role: one for role, one in changes.lost.items() if role not in _OF_RECORDS}
    return changes


def _rows(reading: Reading) -> str:
    return "1 row" if reading.matches == 1 else f"{reading.matches:,} rows"


def _successor(
    selector: str,
    role: str,
    old: Reading,
    after: Version,
    changes: MarkupChanges,
    parts_after: Mapping[str, str],
) -> str | None:
    """Return a selector that finds the part now: its own with the new names, or one that finds the same value."""
    respelled = selector
    for name, new in changes.renamed.items():
        respelled = ", ".join(
            " ".join(new if step == name else step for step in form.split(" "))
            for form in respelled.split(", ")
        )
    if respelled != selector and Reading.of(after.document, respelled, role).matches:
        return respelled
    others = filter(None, (parts_after.get(role), after.offered.get(role), *changes.renamed.values()))
    return next((one for one in others if Reading.of(after.document, one, role).first == old.first), None)
