"""What a redesign changed, in the words of someone who looks at the page."""

from __future__ import annotations

import math

from pageshape.features.repeats import sibling_groups
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.tables import layout_tables
from pageshape.features.tags import HEADINGS, tag_set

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
