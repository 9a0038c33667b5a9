"""Grouping a site's pages afresh, which merges and splits its templates and undoes the order of the crawl."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from operator import add

from pageshape.store import looks, members, templates
from pageshape.store.connection import Store
from pageshape.store.members import Member
from pageshape.templates import descriptions
from pageshape.templates.grouping import is_typical
from pageshape.templates.profile import Profile
from pageshape.templates.signatures import Signature
from pageshape.templates.site_templates import SiteTemplates

SAMPLE = 400  # pages of a site, shared evenly between its templates
_MAX_PENDING = 50_000
_UNDER_WAY = 0.25  # of a template's pages in a new design
_FAIR_SHARE = 0.5  # of what the largest group has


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
                for template, values in descriptions.describe(store, site).items():
                    templates.save_description(store, template, values)


def _regroup(held: SiteTemplates, site: str) -> None:
    store = held.store
    # One that has not been grouped yet gets its turn, even if it is no longer among the newest.
    fresh = [row.id for row in templates.living(store, site) if row.members and not row.name]
    active = sorted({*held.active(site), *fresh[-SAMPLE // 2 :]})
    quota = _quota([held.profile(template).pages for template in active])
    rows = [row for template in active for row in members.sample(store, template, quota)]
    pages = [Profile.of(Signature.from_bytes(row.signature)) for row in rows]
    groups = held.grouper.group(pages).tolist()

    def new_id(inside: list[Placing]) -> int:
        return templates.revive(store, site, [one.page for one in inside]) or templates.add(store, site)

    sample = [Placing(row.page, row.template, row.first_seen_at, row.moved_at) for row in rows]
    assigned = assign(sample, groups, new_id)
    found, spread = defaultdict(list), defaultdict(set)
    for page, group, template in zip(pages, groups, assigned, strict=True):
        found[template].append(page)
        spread[template].add(group)
    profiles = {template: reduce(add, own) for template, own in found.items()}
    moves = {
        template: [(row, new) for row, new in zip(rows, assigned, strict=True) if row.template == template]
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
    moves: dict[int, list[tuple[Member, int]]],
    profiles: dict[int, Profile],
    sampled: set[int],
) -> None:
    """`moves` has each template's sample, and where each page of it belongs."""
    heirs = {old: Counter(new for _, new in own) for old, own in moves.items()}
    # Where the pages go that are not moved one by one. A template that no page belongs to is merged away.
    rest = {old: old if old in profiles else heirs[old].most_common(1)[0][0] for old in moves}
    leaving: dict[int, list[Member]] = defaultdict(list)  # all are read before any is moved
    for old, own in moves.items():
        parts = [new for new, count in heirs[old].most_common() if count > 1]
        has_split = old in sampled and len(parts) > 1
        others = _follow(held, old, {row.page for row, _ in own}, parts, profiles) if has_split else []
        for row, new in own + others:
            if new != rest[old]:
                leaving[new].append(row)
    for new, rows in leaving.items():
        held.move(site, rows, new)
    for old, new in rest.items():
        if new != old:
            held.merge(site, old, new)
            templates.retire(held.store, old, new, next(row.page for row, heir in moves[old] if heir == new))


def _follow(
    held: SiteTemplates, template: int, done: set[int], heirs: list[int], profiles: dict[int, Profile]
) -> list[tuple[Member, int]]:
    """The sample has split, so each of the template's other pages goes to the nearest of the parts."""
    found = []
    known = [*(profiles[heir] for heir in heirs), *(one for key, one in profiles.items() if key not in heirs)]
    for row in members.unchanged(held.store, template):
        if row.page not in done:
            page = Profile.of(Signature.from_bytes(row.signature))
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


@dataclass(frozen=True)
class Placing:
    """A page in the sample that was clustered."""

    page: int
    template: int
    first_seen_at: str
    moved_at: str | None  # if its markup has changed since it was last grouped: when the old was last seen


def assign(
    members: Sequence[Placing], groups: Sequence[int], new_id: Callable[[list[Placing]], int]
) -> list[int]:
    """A template for each member.

    A template's id stays with the bulk of its pages, and where several meet, the oldest wins.
    Pages whose markup has changed are still their template's, in a new version: they draw new pages to it,
    and leave it only for a group that was there before they changed.
    """
    grouped = defaultdict(list)
    for member, group in zip(members, groups, strict=True):
        grouped[group].append(member)
    homes = _homes(members, groups)
    found: dict[int, int] = {}
    for group, inside in grouped.items():
        changed = [member for member in inside if member.moved_at]
        unchanged = [member for member in inside if not member.moved_at]
        owners = [template for template, home in homes.items() if home == group]
        since = min((member.first_seen_at for member in unchanged), default="")
        # Changed pages that have become like an existing template.
        leaving = [member for member in changed if owners and since <= str(member.moved_at)]
        if changed and not leaving:  # the group is a new version
            template = Counter(member.template for member in changed).most_common(1)[0][0]
        else:
            template = min(owners) if owners else -1 - group  # a new one
        found |= {member.page: member.template for member in changed}
        found |= {member.page: template for member in (*unchanged, *leaving)}
    # While a redesign is rolled out, what is left of the old design is too little to merge or split by.
    sizes = Counter(member.template for member in members)
    away = Counter(
        member.template
        for member, group in zip(members, groups, strict=True)
        if member.moved_at and found[member.page] == member.template and homes.get(member.template) != group
    )
    held = {template for template, count in away.items() if count >= _UNDER_WAY * sizes[template]}
    assigned = [member.template if member.template in held else found[member.page] for member in members]
    ids = {
        new: new_id([member for member, own in zip(members, assigned, strict=True) if own == new])
        for new in dict.fromkeys(assigned)
        if new < 0
    }
    return [ids.get(template, template) for template in assigned]


def _homes(members: Sequence[Placing], groups: Sequence[int]) -> dict[int, int]:
    """For each template, the group with its oldest unchanged page, among those that have a fair share of them."""
    counts: dict[int, Counter[int]] = defaultdict(Counter)
    for member, group in sorted(zip(members, groups, strict=True), key=lambda pair: pair[0].page):
        if not member.moved_at:
            counts[member.template][group] += 1
    return {
        template: next(group for group, count in found.items() if count >= _FAIR_SHARE * max(found.values()))
        for template, found in counts.items()
    }
