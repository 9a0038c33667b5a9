"""How two sets of pages differ, in what a reader would see."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pageshape.features.arrays import Floats
from pageshape.features.tags import TAGS
from pageshape.features.words import STOP_WORDS, split
from pageshape.store.baselines import Snapshot

BySite = Mapping[str, Sequence[Snapshot]]

_PRESENCE_MOVE = 0.4  # in the share of pages that have a thing
_NOTICEABLE = 1.5  # times as many
_TOLD = 3  # traits, and words
_COMMON_WORD, _RARE_WORD = 0.5, 0.1  # of the sites
_SAY_NOTHING = frozenset[str]().union(*STOP_WORDS.values())


@dataclass(frozen=True)
class _Thing:
    """`having` follows "they now" and "they no longer". A page has the thing from a count of `least`."""

    plural: str
    having: str = ""
    least: int = 1
    weight: float = 1.0  # how much it says about a page's look


_THINGS = {
    "layout_tables": _Thing("tables for layout", "use tables for layout", weight=1.5),
    "data_tables": _Thing("tables of data", "have tables of data"),
    "sidebars": _Thing("", "have a sidebar", weight=1.5),
    "cards": _Thing("cards", "show a grid of cards", 4, 1.5),
    "gallery_images": _Thing("", "have a gallery", 6),
    "images": _Thing("pictures", "have pictures", weight=1.2),
    "videos": _Thing("videos", "have a video"),
    "login_forms": _Thing("", "have a sign-in form", weight=1.5),
    "forms": _Thing("forms", "have a form"),
    "prices": _Thing("prices", "show prices"),
    "code_blocks": _Thing("blocks of code", "show code"),
    "comments": _Thing("", "have comments"),
    "pagination": _Thing("", "have links to further pages", weight=0.8),
    "declares_dark": _Thing("", "ask for a dark theme", weight=1.5),
    "words": _Thing("words"),
    "links": _Thing("links", weight=0.9),
    "headings": _Thing("headings", "have headings", weight=0.7),
    "lists": _Thing("lists", "have lists", weight=0.5),
}


def tag_shares(page: Snapshot) -> Floats:
    counts = json.loads(page.tags)
    values = np.array([counts.get(tag, 0) for tag in TAGS], float)
    shares: Floats = values / max(values.sum(), 1e-9)
    return shares


def describe(before: BySite, after: BySite, are_the_same: bool = True) -> tuple[str, dict[str, Any]]:
    """Return a clause that follows "they", and the figures behind it. Each site counts once.

    Unless the two sides `are_the_same` sites, it does not speak of a change.
    """
    old, new = _traits(before), _traits(after)
    found = [
        one
        for name in _THINGS
        if name in old and name in new and (one := _phrase(name, old[name], new[name], are_the_same))
    ]
    found.sort(key=lambda one: -one[0])
    phrases = [phrase for _, _, phrase in found[:_TOLD]] or [
        "have much the same things on them, arranged otherwise"
    ]
    words = _new_words(before, after)
    if words:
        phrases.append(
            f"{'now ' * are_the_same}say {_joined([f'“{word}”' for word in words])} in their headings"
        )
    traits = [
        {"trait": name, "before": round(old[name][0], 1), "after": round(new[name][0], 1)}
        for _, name, _ in found
    ]
    return _joined(phrases), {"traits": traits, "words": words}


def _traits(pages: BySite) -> dict[str, tuple[float, float]]:
    """Return each thing's usual count, and the share of pages that have it."""
    by_site = [[json.loads(page.traits) for page in own] for own in pages.values()]
    found = {}
    for name, thing in _THINGS.items():
        counts = [
            own for site in by_site if (own := [page[name] for page in site if page.get(name) is not None])
        ]
        if counts:
            having = np.mean([np.mean(np.array(own) >= thing.least) for own in counts])
            found[name] = float(np.median([np.median(own) for own in counts])), float(having)
    return found


def _phrase(
    name: str, old: tuple[float, float], new: tuple[float, float], are_the_same: bool = True
) -> tuple[float, str, str] | None:
    """Return how striking a thing's change is, its name, and the words for it.

    >>> _phrase("images", (31, 1.0), (9, 1.0))[2], _phrase("layout_tables", (0, 0.1), (2, 0.9))[2]
    ('have fewer pictures (9 a page, was 31)', 'now use tables for layout')
    """
    thing, move = _THINGS[name], new[1] - old[1]
    if thing.having and abs(move) >= _PRESENCE_MOVE:
        is_outright = new[1] >= 0.75 if move > 0 else new[1] <= 0.25
        starts = ("now", "no longer") if is_outright and are_the_same else ("more often", "less often")
        return 3 * abs(move) * thing.weight, name, f"{starts[move < 0]} {thing.having}"
    ratio = math.log((new[0] + 2) / (old[0] + 2))
    if thing.plural and abs(ratio) > math.log(_NOTICEABLE) and abs(new[0] - old[0]) > 1:
        counts = f"{new[0]:,.0f} a page, {'was' if are_the_same else 'against'} {old[0]:,.0f}"
        amount = f"{'more' if ratio > 0 else 'fewer'} {thing.plural} ({counts})"
        return abs(ratio) * thing.weight, name, f"have {amount}"
    return None


def _new_words(before: BySite, after: BySite) -> list[str]:
    old, new = _sites_by_word(before), _sites_by_word(after)
    common = (word for word, sites in new.most_common() if sites >= max(2, _COMMON_WORD * len(after)))
    return [word for word in common if old[word] <= _RARE_WORD * len(before)][:_TOLD] if old else []


def _sites_by_word(pages: BySite) -> Counter[str]:
    words = ({word for page in own for word in split(page.headings)} - _SAY_NOTHING for own in pages.values())
    return Counter(word for own in words for word in sorted(own) if word.isalpha() and len(word.encode()) > 2)


def most_typical(pages: BySite, limit: int) -> list[Snapshot]:
    """Return the pages whose tags are nearest to the mean of these, each of another site."""
    roots = {site: np.sqrt([tag_shares(page) for page in own]) for site, own in pages.items() if own}
    if not roots:
        return []
    middle = np.mean([own.mean(axis=0) for own in roots.values()], axis=0)
    distances = {site: np.linalg.norm(own - middle, axis=1) for site, own in roots.items()}
    nearest = sorted(distances, key=lambda site: distances[site].min())[:limit]
    return [pages[site][int(distances[site].argmin())] for site in nearest]


def _joined(phrases: Sequence[str]) -> str:
    return (
        phrases[0]
        if len(phrases) == 1
        else f"{', '.join(phrases[:-1])}{',' * (' ' in phrases[0])} and {phrases[-1]}"
    )
