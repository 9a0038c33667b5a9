"""Grouping a site's pages afresh, which merges and splits its templates and undoes the order of the crawl."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum
from functools import reduce
from operator import add

from pageshape.store import looks, members, templates
from pageshape.store.connection import Row, Store
from pageshape.templates import identity, template_descriptions
from pageshape.templates.grouping import is_typical
from pageshape.templates.identity import Member
from pageshape.templates.profile import Profile
from pageshape.templates.signatures import Signature
from pageshape.templates.site_templates import SiteTemplates

SAMPLE = 400  # pages of a site, shared evenly between its templates
_MAX_PENDING = 50_000


class Occasion(Enum):
    """How many of a site's pages must have come or changed: a number, and a share. So the work stays linear."""

    STREAM = (16, 0.5)
    PAUSE = (1, 0.05)
    END = (1, 0.0)


def settle(store: Store, sites: Iterable[str], occasion: Occasion, budget: float = math.inf) -> None:
    """Regroup and describe those of these sites that are due, until they have come to `budget` pages."""
    least, share = occasion.value
    for site in sites:
        if budget <= 0:
            return
        with store.transaction():
            pending, size = templates.count_pending(store, site)
            if pending >= min(max(least, share * size), _MAX_PENDING):
                budget -= size
                if size > 1:
                    _regroup(SiteTemplates(store), site)
                    looks.share(store, site)
                for template, values in template_descriptions.describe(store, site).items():
                    templates.save_description(store, template, values)


def _regroup(held: SiteTemplates, site: str) -> None:
    store = held.store
    # One that has not been grouped yet gets its turn, even if it is no longer among the newest.
    fresh = [row["id"] for row in templates.living(store, site) if row["members"] and not row["name"]]
    active = sorted({*held.active(site), *fresh[-SAMPLE // 2 :]})
    quota = _quota([held.profile(template).pages for template in active])
    rows = [row for template in active for row in members.sample(store, template, quota)]
    pages = [Profile.of(Signature.from_bytes(row["signature"])) for row in rows]
    groups = held.grouper.group(pages).tolist()

    def new_id(inside: list[Member]) -> int:
        return templates.revive(store, site, [one.page for one in inside]) or templates.add(store, site)

    sample = [Member(row["page"], row["template"], row["first_seen_at"], row["moved_at"]) for row in rows]
    assigned = identity.assign(sample, groups, new_id)
    found, spread = defaultdict(list), defaultdict(set)
    for page, group, template in zip(pages, groups, assigned, strict=True):
        found[template].append(page)
        spread[template].add(group)
    profiles = {template: reduce(add, own) for template, own in found.items()}
    moves = {
        template: [(row, new) for row, new in zip(rows, assigned, strict=True) if row["template"] == template]
        for template in active
    }
    _apply(held, site, moves, profiles, {one for one in active if held.profile(one).pages > quota})
    for template, own in spread.items():
        if len(own) == 1 and sum(own == theirs for theirs in spread.values()) == 1:  # no change is under way
            members.settle(store, template)
    held.flush()


def _apply(
    held: SiteTemplates,
    site: str,
    moves: dict[int, list[tuple[Row, int]]],
    profiles: dict[int, Profile],
    sampled: set[int],
) -> None:
    """`moves` has each template's sample, and where each page of it belongs."""
    heirs = {old: Counter(new for _, new in own) for old, own in moves.items()}
    # Where the pages go that are not moved one by one. A template that no page belongs to is merged away.
    rest = {old: old if old in profiles else heirs[old].most_common(1)[0][0] for old in moves}
    leaving: dict[int, list[Row]] = defaultdict(list)  # all are read before any is moved
    for old, own in moves.items():
        parts = [new for new, count in heirs[old].most_common() if count > 1]
        has_split = old in sampled and len(parts) > 1
        others = _follow(held, old, {row["page"] for row, _ in own}, parts, profiles) if has_split else []
        for row, new in own + others:
            if new != rest[old]:
                leaving[new].append(row)
    for new, rows in leaving.items():
        held.move(site, rows, new)
    for old, new in rest.items():
        if new != old:
            held.merge(site, old, new)
            templates.retire(
                held.store, old, new, next(row["page"] for row, heir in moves[old] if heir == new)
            )


def _follow(
    held: SiteTemplates, template: int, done: set[int], heirs: list[int], profiles: dict[int, Profile]
) -> list[tuple[Row, int]]:
    """The sample has split, so each of the template's other pages goes to the nearest of the parts."""
    found = []
    known = [*(profiles[heir] for heir in heirs), *(one for key, one in profiles.items() if key not in heirs)]
    for row in members.unchanged(held.store, template):
        if row["page"] not in done:
            page = Profile.of(Signature.from_bytes(row["signature"]))
            nearest = next((heir for heir in heirs if is_typical(page, profiles[heir])), None)
            nearest = (
                nearest
                or heirs[int(held.grouper.affinities([page, *known], 1)[0, 1 : 1 + len(heirs)].argmax())]
            )
            if nearest != template:
                found.append((row, nearest))
    return found


def _quota(sizes: Sequence[int]) -> int:
    """The most pages that each template may give, for `SAMPLE` in all."""
    left = SAMPLE
    for place, size in enumerate(sorted(sizes)):
        if size > (share := left // (len(sizes) - place)):
            return share
        left -= size
    return SAMPLE
