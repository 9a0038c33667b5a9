"""A `redesign` event, which changes of markup and changes of stylesheets add their pages to."""

from __future__ import annotations

import math
from typing import Any

from pageshape.core.times import DAY, from_iso
from pageshape.features.arrangement import layout_tables, sibling_groups
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.tags import HEADINGS, tag_set
from pageshape.features.visual import boxes, comparison
from pageshape.records import Event
from pageshape.store import events, looks
from pageshape.store.connection import Store
from pageshape.store.looks import Look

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
    for event in reversed(events.of_kind(store, KIND, site)):
        examples = event.details["examples"]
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
        parts = differences(**details["layout"]) or ["it has much the same things, arranged anew"]
    if first["category_before"] != first["category_after"]:
        parts.append(f"{first['category_before']} became {first['category_after']}")
    what = "its look" if first.get("cause") == "stylesheets" else "layout"
    return f"{site} changed {what}{': ' if parts else ''}{'; '.join(parts)}. See {seen[0]['url']}"


def difference(store: Store, before: Look, after: Look) -> comparison.Difference:
    old, new = (
        comparison.Seen(look.traits, boxes.unpack(looks.boxes(store, look.id))) for look in (before, after)
    )
    return comparison.compare(old, new, is_same_html=before.digest == after.digest)


def pictures(
    store: Store, before: Look | None, after: Look | None, seen: comparison.Difference | None = None
) -> Change:
    """What two drawings add to a change."""
    if before is None or after is None:
        return {}
    words = (seen or difference(store, before, after)).words
    return {"look_before": before.id, "look_after": after.id, "seen": words}


# Each thing's name for one and for several, and how much it says about a page's look.
_THINGS = {
    "menu_links": ("link in the menu", "links in the menu", 1.5),
    "side_columns": ("side column", "side columns", 2.0),
    "cards": ("card", "cards", 1.5),
    "forms": ("form", "forms", 1.2),
    "pictures": ("picture", "pictures", 1.0),
    "videos": ("video", "videos", 1.0),
    "tables": ("table", "tables", 1.2),
    "layout_tables": ("table used for layout", "tables used for layout", 1.2),
    "headings": ("heading", "headings", 0.8),
    "lists": ("list", "lists", 0.6),
    "footer_links": ("link in the footer", "links in the footer", 0.6),
}
_NOTICEABLE = 1.3  # times as many
_COLUMN = 0.04  # of the words. What is set aside with fewer is a box or an advert
_SHOWN = 4


def inventory(tree: Skeleton) -> dict[str, int]:
    shown = tree.body & ~tree.inside(tree.roles == Role.OVERLAY)
    links, pictures = tree.where("a") & shown, tree.where("img") & shown & (tree.roles != Role.ICON)
    in_footer = tree.inside(tree.roles == Role.FOOTER)
    sides = (tree.roles == Role.SIDEBAR) & shown & (tree.text >= _COLUMN * tree.text[0])
    groups = sibling_groups(tree, tree.main)
    is_labelled = (tree.totals(pictures | HEADINGS[tree.tags]) > 0) & (tree.totals(links) > 0)
    is_cards = (groups.mean(is_labelled) > 0.7) & (groups.mean(tree.text) < 150)
    arranging = layout_tables(tree)
    counts = {
        "menu_links": links
        & tree.inside((tree.roles == Role.HEADER) | (tree.roles == Role.NAVIGATION))
        & ~in_footer,
        "side_columns": sides & (tree.levels(sides) == 1),
        "cards": groups.sizes * is_cards,
        "forms": tree.where("form") & shown,
        "pictures": pictures,
        "videos": tag_set("video")[tree.tags] & shown,
        "tables": tree.where("table") & shown & ~arranging,
        "layout_tables": tree.where("table") & shown & arranging,
        "headings": HEADINGS[tree.tags] & tree.main,
        "lists": tag_set("ul ol dl")[tree.tags] & tree.main,
        "footer_links": links & in_footer,
    }
    return {name: int(values.sum()) for name, values in counts.items()}


def differences(before: dict[str, int], after: dict[str, int]) -> list[str]:
    """The most striking first.

    >>> before = {"cards": 0, "side_columns": 1, "menu_links": 40}
    >>> differences(before, {"cards": 12, "side_columns": 0, "menu_links": 9})
    ['12 cards, where there were none', '9 links in the menu, down from 40', 'no side column any more']
    """

    def size(name: str) -> float:
        return abs(math.log((after[name] + 1) / (before[name] + 1)))

    moved = sorted(
        (name for name in before if size(name) >= math.log(_NOTICEABLE)),
        key=lambda name: -size(name) * _THINGS[name][2],
    )
    return [_phrase(name, before[name], after[name]) for name in moved[:_SHOWN]]


def _phrase(name: str, old: int, new: int) -> str:
    one, several, _ = _THINGS[name]
    if not new:
        return f"no {one if old == 1 else several} any more"
    now = f"{new:,} {one if new == 1 else several}"
    return (
        f"{now}, {'up' if new > old else 'down'} from {old:,}"
        if old
        else f"{now}, where there {'was' if new == 1 else 'were'} none"
    )
