"""A `redesign` event, which changes of markup and changes of stylesheets add their pages to."""

from __future__ import annotations

from typing import Any

from pageshape.core.times import DAY, from_iso
from pageshape.drift import layout_words
from pageshape.features.visual import boxes, comparison
from pageshape.records import Event
from pageshape.store import events, looks
from pageshape.store.connection import Row, Store

KIND = "redesign"
ROLLOUT = 7 * DAY
EXAMPLES = 5
_SEEN_WORDS = 4

Change = dict[str, Any]  # one page's, as an event's `examples` hold it


def together(one: Change, other: Change) -> bool:
    """Whether two pages could have changed in one rollout, given when each was seen."""
    latest_old = max(from_iso(change["last_old_at"]) for change in (one, other))
    earliest_new = min(from_iso(change["began_at"]) for change in (one, other))
    return latest_old < earliest_new + ROLLOUT and (one["url"] != other["url"] or _is_same(one, other))


def _is_same(one: Change, other: Change) -> bool:
    """Of one page's changes. Its stylesheets can change twice between two fetches."""
    drawings = {change.get("look_after") for change in (one, other)} - {None}
    return bool(one["began_at"] == other["began_at"] and len(drawings) < 2)


def join(store: Store, site: str, change: Change) -> bool:
    """Add the change to its rollout's event, if there is one."""
    for event in reversed(events.listed(store, site=site)):
        examples = event.details["examples"] if event.kind == KIND else []
        own = [one for one in examples if one["url"] == change["url"]]
        if examples and all(together(one, change) for one in (examples[0], *own)):
            if own:
                revise(store, event, [change | one if one is own[0] else one for one in examples])
            else:  # one that has pictures is worth a place
                room = EXAMPLES - bool(change.get("look_after"))
                revise(store, event, [*examples[:room], change][:EXAMPLES], more_pages=1)
            return True
        if own:  # the page has changed again since this one, and so since any earlier one
            return False
    return False


def revise(store: Store, event: Event, examples: list[Change], more_pages: int = 0) -> None:
    # What was compared of the markup is the first example's.
    compared = event.details if examples[0]["url"] == event.details["examples"][0]["url"] else {"tags": []}
    details = compared | {"pages": event.details["pages"] + more_pages, "examples": examples}
    events.revise(store, event.id, summary(event.site or "", details), details)


def summary(site: str, details: dict[str, Any]) -> str:
    """In what a visitor sees, if any of the pages was drawn on both sides, and else in what the HTML holds."""
    first = details["examples"][0]
    seen = sorted(details["examples"], key=lambda one: -len(one.get("seen", ())))
    parts = list(dict.fromkeys(words for one in seen for words in one.get("seen", ())))[:_SEEN_WORDS]
    if details.get("layout") and not parts:
        parts = layout_words.differences(**details["layout"]) or [
            "it has much the same things, arranged anew"
        ]
    if first["category_before"] != first["category_after"]:
        parts.append(f"{first['category_before']} became {first['category_after']}")
    what = "its look" if first.get("cause") == "stylesheets" else "layout"
    return f"{site} changed {what}{': ' if parts else ''}{'; '.join(parts)}. See {seen[0]['url']}"


def difference(store: Store, before: Row, after: Row) -> comparison.Difference:
    old, new = (
        comparison.Seen(dict(look), boxes.unpack(looks.boxes(store, look["id"]))) for look in (before, after)
    )
    return comparison.compare(old, new, is_same_html=before["digest"] == after["digest"])


def pictures(
    store: Store, before: Row | None, after: Row | None, seen: comparison.Difference | None = None
) -> Change:
    """What two drawings add to a change."""
    if before is None or after is None:
        return {}
    words = (seen or difference(store, before, after)).words
    return {"look_before": before["id"], "look_after": after["id"], "seen": words}
