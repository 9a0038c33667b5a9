"""Which template each group of a fresh clustering is, so that ids last through merges, splits and redesigns."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_UNDER_WAY = 0.25  # of a template's pages in a new design
_FAIR_SHARE = 0.5  # of what the largest group has


@dataclass(frozen=True)
class Member:
    """A page in the sample that was clustered."""

    page: int
    template: int
    first_seen_at: str
    moved_at: str | None  # if its markup has changed since it was last grouped: when the old was last seen


def assign(
    members: Sequence[Member], groups: Sequence[int], new_id: Callable[[list[Member]], int]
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


def _homes(members: Sequence[Member], groups: Sequence[int]) -> dict[int, int]:
    """For each template, the group with its oldest unchanged page, among those that have a fair share of them."""
    counts: dict[int, Counter[int]] = defaultdict(Counter)
    for member, group in sorted(zip(members, groups, strict=True), key=lambda pair: pair[0].page):
        if not member.moved_at:
            counts[member.template][group] += 1
    return {
        template: next(group for group, count in found.items() if count >= _FAIR_SHARE * max(found.values()))
        for template, found in counts.items()
    }
