"""Grouping a site's pages afresh, which merges and splits its templates and undoes the order of the crawl."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from pageshape.store import looks, members, templates
from pageshape.store.connection import Store
from pageshape.store.rows import TemplateId
from pageshape.templates import descriptions
from pageshape.templates.grouping import GROUPER, is_typical
from pageshape.templates.membership import Membership
from pageshape.templates.profile import Profile
from pageshape.templates.signatures import Signature

SAMPLE = 400  # pages of a site, shared evenly between its templates
_MAX_PENDING = 50_000
_MOVED_AT_ONCE = 200  # pages
_UNDER_WAY = 0.25  # of a template's pages in a new design
_FAIR_SHARE = 0.5  # of what the largest group has


class Occasion(Enum):
    """How many of a site's pages must have come or changed: a number, and a share. So the work stays linear."""

    STREAM = (16, 0.75)
    PAUSE = (1, 0.05)
    END = (1, 0.0)

    def __init__(self, least: int, share: float) -> None:
        self.least, self.share = least, share


def due(store: Store, sites: Iterable[str], occasion: Occasion) -> list[str]:
    """Return those of these sites of which enough pages have come or changed."""
    least, share = occasion.least, occasion.share
    pending = {site: count for site in sites if (count := templates.count_pending(store, site)) >= least}
    return [
        site
        for site, count in pending.items()
        if count >= min(share * templates.count_members(store, site), _MAX_PENDING)
    ]


def settle(store: Store, site: str) -> None:
    """Regroup a site's pages, and describe its templates. Both are worked out before the lock is taken."""
    regroup(store, site)
    describe(store, site)


def regroup(store: Store, site: str) -> None:
    """Do the first half of `settle`. The site stays due until it is described."""
    store.optimistically(lambda: _regroup(store, site))


def describe(store: Store, site: str) -> None:
    store.optimistically(lambda: descriptions.renew(store, site))


@dataclass(frozen=True)
class _Regrouping:
    """What is to be done. An id below 0 stands for a template that is yet to be made."""

    revived: dict[int, int | None]  # for each of those, any retired template whose id comes back
    leaving: dict[int, list[int]]  # pages, by their new template
    merged: dict[int, tuple[int, int]]  # templates that no page belongs to, each with its heir and an anchor
    settled: list[int]  # in which no change is under way


def _regroup(store: Store, site: str) -> None:
    """Apply a new grouping, a few pages in each transaction. If that is cut short, the site is still due."""
    if templates.count_members(store, site) < 2:
        return
    plan, ids = _plan(store, site), dict[int, int]()
    if plan.revived:
        with store.transaction():
            for new, retired in plan.revived.items():
                ids[new] = retired or templates.add(store, site)
                templates.revive(store, ids[new])
    moves = [(page, ids.get(new, new)) for new, pages in plan.leaving.items() for page in pages]
    for start in range(0, len(moves), _MOVED_AT_ONCE):
        _move(store, dict(moves[start : start + _MOVED_AT_ONCE]))
    for old, (new, anchor) in plan.merged.items():
        _merge(store, old, ids.get(new, new), anchor)
    with store.transaction():
        for template in plan.settled:
            members.settle(store, ids.get(template, template))
        looks.share(store, site)


def _move(store: Store, destinations: dict[int, int]) -> None:
    membership = Membership(store)
    for member in members.among(store, destinations):
        membership.move([member], destinations[member.page])
    membership.pack()
    with store.transaction():
        membership.save()


def _merge(store: Store, old: int, new: int, anchor: int) -> None:
    while len(rows := members.some(store, old, _MOVED_AT_ONCE + 1)) > _MOVED_AT_ONCE:
        _move(store, {member.page: new for member in rows})
    membership = Membership(store)
    membership.move(rows, new)
    membership.pack()
    with store.transaction():
        membership.save()
        members.move_all(store, old, new)  # those that have no signature, or are still in the backlog
        templates.retire(store, old, new, anchor)


def _plan(store: Store, site: str) -> _Regrouping:
    """Cluster an even sample of the site's pages, and work out what follows for the others."""
    living = {row.id: row for row in templates.living(store, site) if row.members}
    # One that has not been grouped yet gets its turn, even if it is no longer among the newest.
    fresh = [row.id for row in living.values() if not row.name]
    active = sorted(living.keys() & {*templates.active(store, site), *fresh[-SAMPLE // 2 :]})
    quota = _quota([living[template].members for template in active])
    rows = [row for template in active for row in members.sample(store, template, quota)]
    pages = [Profile.of(Signature.from_bytes(row.signature)) for row in rows]
    groups, revived = GROUPER.group(pages).tolist(), dict[int, int | None]()

    def new_id(inside: list[Placing]) -> int:
        revived[new := -1 - len(revived)] = templates.anchored_at(store, site, [one.page for one in inside])
        return new

    assigned = assign(
        [Placing(row.page, row.template, row.first_seen_at, row.moved_at) for row in rows], groups, new_id
    )
    found, spread, heirs = defaultdict(list), defaultdict(set), defaultdict[int, dict[int, int]](dict)
    for row, page, group, template in zip(rows, pages, groups, assigned, strict=True):
        found[template].append(page)
        spread[template].add(group)
        heirs[row.template][row.page] = template
    profiles = {template: Profile.total(own) for template, own in found.items()}

    leaving, merged = defaultdict[int, list[int]](list), {}
    for old, sampled in heirs.items():
        counts = Counter(sampled.values()).most_common()
        rest = old if old in profiles else counts[0][0]  # where the pages go that are not moved one by one
        parts = [new for new, count in counts if count > 1]
        has_split = living[TemplateId(old)].members > quota and len(parts) > 1
        others = _follow(store, old, sampled.keys(), parts, profiles) if has_split else {}
        for number, new in (sampled | others).items():
            if new != rest:
                leaving[new].append(number)
        if rest != old:
            merged[old] = rest, next(page for page, heir in sampled.items() if heir == rest)
    shared = Counter(map(frozenset, spread.values()))
    settled = [template for template, own in spread.items() if len(own) == 1 and shared[frozenset(own)] == 1]
    return _Regrouping(revived, leaving, merged, settled)


def _follow(
    store: Store, template: int, done: Container[int], heirs: list[int], profiles: dict[int, Profile]
) -> dict[int, int]:
    """The sample has split, so find the nearest of the parts for each of the template's other pages."""
    found: dict[int, int] = {}
    known = [*(profiles[heir] for heir in heirs), *(one for key, one in profiles.items() if key not in heirs)]
    for row in members.unchanged(store, template):
        if row.page not in done:
            page = Profile.of(Signature.from_bytes(row.signature))
            nearest = next((heir for heir in heirs if is_typical(page, profiles[heir])), None)
            nearest = (
                nearest or heirs[int(GROUPER.affinities([page, *known], 1)[0, 1 : 1 + len(heirs)].argmax())]
            )
            if nearest != template:
                found[row.page] = nearest
    return found


def _quota(sizes: Sequence[int]) -> int:
    """Return the most pages that each template may give, for `SAMPLE` in all."""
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
    """Return a template for each member.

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
    """Return each template's group: the one with its oldest unchanged page, among those with a fair share."""
    counts: dict[int, Counter[int]] = defaultdict(Counter)
    for member, group in sorted(zip(members, groups, strict=True), key=lambda pair: pair[0].page):
        if not member.moved_at:
            counts[member.template][group] += 1
    return {
        template: next(group for group, count in found.items() if count >= _FAIR_SHARE * max(found.values()))
        for template, found in counts.items()
    }
