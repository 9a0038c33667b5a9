"""`value`: a field that the user watches for changes has a new value on some pages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from pageshape.core.times import HOUR, from_iso
from pageshape.drift.part_changes import alike_length
from pageshape.store import events
from pageshape.store.connection import Store
from pageshape.store.selectors import StoredSelector

KIND = "value"
_RECALLED = 50  # of a site's events
_LISTED = 500  # pages in one event
_QUOTED, _KEPT = 80, 500  # characters of a value: in the summary, and in the details
_LEAD = 20  # characters before the first difference


@dataclass(frozen=True)
class NewValue:
    url: str
    before: str
    after: str
    at: str


def report(
    store: Store, selector: StoredSelector, host: str, subject: str, changes: Sequence[NewValue]
) -> None:
    """Raise an event, or add to one of the same visit that nobody has had yet. It ends those of earlier visits."""
    began, now = changes[0].at, changes[-1].at
    examples, joined = [_example(one) for one in changes], None
    for event in events.latest(store, selector.site, KIND, _RECALLED):
        if event.details["selector"]["id"] != selector.id or event.host != host or event.ended_at:
            continue
        earlier = event.details["examples"]
        if from_iso(began) - from_iso(event.began_at) > HOUR or {one["url"] for one in earlier} & {
            one.url for one in changes
        }:
            events.end(store, event.id, began)
        elif not joined and len(earlier) < _LISTED and events.is_untold(store, event.id):
            examples, joined = earlier + examples, event.id
    first = examples[0]
    more = f" (and changed on {len(examples) - 1:,} more)" if examples[1:] else ""
    before, after = (_short(first[side], _QUOTED) for side in ("before", "after"))
    summary = f"On {host}, {subject} went from “{before}” to “{after}” at {first['url']}{more}"
    details = {
        "selector": {"id": selector.id, "selector": selector.css, "name": selector.name},
        "examples": examples,
    }
    if joined:
        events.revise(store, joined, summary, details)
    else:
        events.add(store, KIND, summary, details, began, now, site=selector.site, host=host)


def _example(change: NewValue) -> dict[str, str]:
    """Show both values from where they differ. A listing's have a line for each record."""
    lines = zip_longest(change.before.split("\n"), change.after.split("\n"), fillvalue="")
    before, after = next((old, new) for old, new in lines if old != new)
    same = alike_length(before, after)
    if same > _QUOTED - _LEAD:
        before, after = (f"…{one[same - _LEAD :]}" for one in (before, after))
    return {"url": change.url, "before": _short(before, _KEPT), "after": _short(after, _KEPT)}


def _short(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
