"""Which pages are behind each template's profile, and keeping the two in step."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pageshape.features.arrays import Memo, pack, unpack
from pageshape.store import members, templates
from pageshape.store.connection import Store
from pageshape.store.members import Member
from pageshape.store.templates import ProfileUpdate
from pageshape.templates.marks import SOURCE_SHIFT, MarkSource, mark
from pageshape.templates.profile import Profile
from pageshape.templates.signatures import Signature

_MAX_SELECTORS = 600  # whose text a template keeps
_MARKS = Memo(partial(mark, int(MarkSource.SELECTOR)), 20_000)


@dataclass(frozen=True)
class MarkupChange:
    """How a page differs from its last real version."""

    template: int
    # Stable names, as selectors, each with the share of the template's pages that had it.
    gone: dict[str, float]
    came: dict[str, float]
    before: Signature
    after: Signature


class Membership:
    """Changes to some templates' members. They are worked out in memory, and `save` writes them all."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._parts: dict[int, list[Profile]] = {}  # of each profile, which is their sum
        self._selectors: dict[int, set[str]] = {}
        self._has_new_selectors: set[int] = set()
        self._changes: Counter[int] = Counter()
        self._joined: list[tuple[int, int, str | None, bytes]] = []
        self._moved: dict[int, list[int]] = defaultdict(list)  # pages, by their new template
        self._removed: list[int] = []
        self._updates: list[ProfileUpdate] = []

    def join(
        self,
        page: int,
        template: int,
        signature: bytes,
        selectors: Iterable[str],
        member: Member | None,
        last_seen: str | None = None,
    ) -> MarkupChange | None:
        """Add a page to a template; or, if it is a `member` already, give it a new signature there.

        `last_seen` is when its earlier markup was, if a difference from that is the site's doing.
        """
        if member and member.signature == signature:
            return None
        template = member.template if member else template
        after, change, moved_at = Signature.from_bytes(signature), None, None
        self._add_selectors(template, selectors)
        if member:
            before = Signature.from_bytes(member.signature)
            if last_seen:
                change = self._difference(template, before, after)
                moved_at = None if np.array_equal(before.marks, after.marks) else last_seen
            self._add(template, -Profile.of(before))
        self._add(template, Profile.of(after))
        self._joined.append((page, template, moved_at, signature))
        self.note(template)
        return change

    def remove(self, pages: Collection[int]) -> None:
        """Take pages that are about to be deleted out of their profiles."""
        for member in members.among(self._store, pages):
            self._add(member.template, -_profile_of(member))
            self._removed.append(member.page)
            self.note(member.template)

    def move(self, rows: Iterable[Member], template: int) -> None:
        """Move these members to a template."""
        for member in rows:
            self._transfer(_profile_of(member), member.template, template)
            self._moved[template].append(member.page)

    def note(self, template: int) -> None:
        """Count one of the template's pages as having come, gone or changed."""
        self._changes[template] += 1

    def profile(self, template: int) -> Profile:
        self._add(template)
        self._parts[template] = [Profile.total(self._parts[template])]
        return self._parts[template][0]

    def pack(self) -> None:
        """Work out the rows to save. That is the costly part, so call it before taking the lock."""
        for template, count in self._changes.items():
            profile = self.profile(template)
            selectors = self._commonest_selectors(template) if template in self._has_new_selectors else None
            self._updates.append(ProfileUpdate(template, profile.pages, profile.to_bytes(), selectors, count))
        self._changes.clear()

    def save(self) -> None:
        """Write all the changes. Call it once, in a transaction."""
        self.pack()
        members.save_all(self._store, self._joined)
        for template, pages in self._moved.items():
            members.move(self._store, pages, template)
        if self._removed:
            members.remove(self._store, self._removed)
        templates.save_profiles(self._store, self._updates)

    def _add(self, template: int, *parts: Profile) -> None:
        if template not in self._parts:
            data = templates.profiles(self._store, [template]).get(template)
            self._parts[template] = [Profile.from_bytes(data) if data else Profile()]
        self._parts[template] += parts

    def _transfer(self, part: Profile, old: int, new: int) -> None:
        self._add(old, -part)
        self._add(new, part)
        self._add_selectors(new, self._selectors_of(old))
        self._changes.update((old, new))

    def _difference(self, template: int, before: Signature, after: Signature) -> MarkupChange:
        profile, texts = self.profile(template), {_MARKS[text]: text for text in self._selectors_of(template)}
        gone, came = (
            {texts[one]: profile.share_of(one) for one in sorted(marks) if one in texts}
            for marks in (before.selectors - after.selectors, after.selectors - before.selectors)
        )
        return MarkupChange(template, gone, came, before, after)

    def _selectors_of(self, template: int) -> set[str]:
        if template not in self._selectors:
            self._selectors[template] = set(unpack_selectors(templates.selectors(self._store, template)))
        return self._selectors[template]

    def _add_selectors(self, template: int, selectors: Iterable[str]) -> None:
        known = self._selectors_of(template)
        count = len(known)
        known.update(selectors)
        if len(known) > count:
            self._has_new_selectors.add(template)

    def _commonest_selectors(self, template: int) -> bytes:
        kept = sorted(self._selectors[template])
        if len(kept) > _MAX_SELECTORS:
            profile, texts = self.profile(template), {_MARKS[text]: text for text in kept}
            start = profile.marks.searchsorted(MarkSource.SELECTOR << SOURCE_SHIFT)
            commonest = profile.marks[start:][np.argsort(-profile.counts[start:], kind="stable")].tolist()
            kept = sorted([texts[one] for one in commonest if one in texts][:_MAX_SELECTORS])
        return pack({"": kept}, {}, level=1)


def unpack_selectors(data: bytes | None) -> list[str]:
    """Return the text of the stable names that is stored with a template's profile."""
    return list(unpack(data)[0][""]) if data else []


def _profile_of(member: Member) -> Profile:
    return Profile.of(Signature.from_bytes(member.signature))
