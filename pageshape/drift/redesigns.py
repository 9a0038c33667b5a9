"""A redesign: one change of a deploy, which changes of markup and of stylesheets add their pages to."""

from __future__ import annotations

import math
from typing import Any

from pageshape.core.times import from_iso
from pageshape.drift import deploys
from pageshape.drift.deploys import ROLLOUT, Change, Deploy, Example
from pageshape.features.arrangement import layout_tables, sibling_groups
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.tags import HEADINGS, tag_set
from pageshape.features.visual import boxes, comparison
from pageshape.store import looks
from pageshape.store.connection import Store
from pageshape.store.events import HIGH
from pageshape.store.looks import Look
from pageshape.store.rows import EventId, TemplateId

KIND = "redesign"
SUBJECT = "layout"
EXAMPLES = 5
_SEEN_WORDS = 4


def together(one: Example, other: Example) -> bool:
    """Whether two pages could have changed in one rollout, given when each was seen."""
    latest_old = max(from_iso(change["last_old_at"]) for change in (one, other))
    earliest_new = min(from_iso(change["began_at"]) for change in (one, other))
    return latest_old < earliest_new + ROLLOUT and (one["url"] != other["url"] or _is_same(one, other))


def _is_same(one: Example, other: Example) -> bool:
    """Of one page's changes. Its stylesheets can change twice between two fetches."""
    drawings = {change.get("look_after") for change in (one, other)} - {None}
    return bool(one["began_at"] == other["began_at"] and len(drawings) < 2)


def report(store: Store, site: str, host: str, details: dict[str, Any], now: str) -> EventId:
    examples = details["examples"]
    first = min(examples, key=lambda one: one["began_at"])
    text, times = summary(host, details), (first["last_old_at"], first["began_at"])
    change = Change(KIND, SUBJECT, "", HIGH, text, *times, details, _templates(examples))
    if _asks_to_sign_in(examples):
        change.kind, change.details = (
            "unavailable",
            details | {"cause": "sign-in", "serves": ["a sign-in form"]},
        )
    return deploys.report(store, site, host, change, now, examples[0]["category_after"])


def join(store: Store, site: str, host: str, example: Example) -> EventId | None:
    """Add a page to the redesign that is being rolled out, if there is one. Returns its event."""
    for deploy, change in deploys.standing(store, site, SUBJECT, host):
        examples = change.details["examples"]
        own = [one for one in examples if one["url"] == example["url"]]
        if all(together(one, example) for one in (examples[0], *own)):
            if own:
                revise(deploy, change, [example | one if one is own[0] else one for one in examples])
            else:  # one that has pictures is worth a place
                room = EXAMPLES - bool(example.get("look_after"))
                change.details["pages"] += 1
                change.templates = list(dict.fromkeys(change.templates + _templates([example])))
                revise(deploy, change, [*examples[:room], example][:EXAMPLES])
            return EventId(deploy.event.id)
        if own:  # the page has changed again since this one, and so since any earlier one
            break
    return None


def revise(deploy: Deploy, change: Change, examples: list[Example]) -> None:
    change.details["examples"] = examples
    change.summary = summary(deploy.event.host or "", change.details)
    deploy.save()


def _templates(examples: list[Example]) -> list[TemplateId]:
    return list(dict.fromkeys(one["template"] for one in examples if one.get("template")))


def _asks_to_sign_in(examples: list[Example]) -> bool:
    """Return True if the new layout is a sign-in form, served at the pages' own URLs."""
    return all(one["category_before"] != one["category_after"] == "login" for one in examples)


def summary(host: str, details: dict[str, Any]) -> str:
    """In what a visitor sees, if any of the pages was drawn on both sides, and else in what the HTML holds."""
    first = details["examples"][0]
    if _asks_to_sign_in(details["examples"]):
        return f"{first['category_before']} pages on {host} now ask visitors to sign in"
    seen = sorted(details["examples"], key=lambda one: -len(one.get("seen", ())))
    parts = list(dict.fromkeys(words for one in seen for words in one.get("seen", ())))[:_SEEN_WORDS]
    if details.get("layout") and not parts:
        parts = differences(**details["layout"]) or ["it has much the same things, arranged anew"]
    if first["category_before"] != first["category_after"]:
        parts.append(f"{first['category_before']} became {first['category_after']}")
    what = "its look" if first.get("cause") == "stylesheets" else "layout"
    return f"{host} changed {what}{': ' if parts else ''}{'; '.join(parts)}"


def difference(store: Store, before: Look, after: Look) -> comparison.Difference:
    old, new = (
        comparison.Seen(look.traits, boxes.unpack(looks.boxes(store, look.id))) for look in (before, after)
    )
    return comparison.compare(old, new, is_same_html=before.digest == after.digest)


def pictures(
    store: Store, before: Look | None, after: Look | None, seen: comparison.Difference | None = None
) -> Example:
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
    shown = tree.body & ~tree.overlay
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
