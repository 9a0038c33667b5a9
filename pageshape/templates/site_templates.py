"""Placing pages in their sites' templates as they arrive, and keeping the profiles in step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache, partial

import numpy as np

from pageshape.core.items import PageItem
from pageshape.drift.detector import MarkupChange
from pageshape.features.arrays import Memo, pack, unpack
from pageshape.store import members, shifts, templates
from pageshape.store.connection import Store
from pageshape.store.members import Member
from pageshape.store.pages import StoredPage
from pageshape.templates.grouping import Grouper
from pageshape.templates.profile import Profile
from pageshape.templates.signatures import SOURCE_SHIFT, MarkSource, Signature, mark

_MAX_SELECTORS = 600  # whose text a template keeps
_MARKS = Memo(partial(mark, int(MarkSource.SELECTOR)), 20_000)


@lru_cache(maxsize=1)  # a page is placed, and then joins
def _read(signature: bytes) -> tuple[Signature, Profile]:
    read = Signature.from_bytes(signature)
    return read, Profile.of(read)


def _by_mark(selectors: Iterable[str]) -> dict[int, str]:
    return {_MARKS[text]: text for text in selectors}


class SiteTemplates:
    """The profiles that one transaction works on. `flush` saves them."""

    grouper = Grouper()

    def __init__(self, store: Store) -> None:
        self.store = store
        self.sites: set[str] = set()  # whose templates have changed
        self._profiles: dict[int, Profile] = {}
        self._active: dict[str, list[int]] = {}
        self._selectors: dict[int, dict[int, str]] = {}  # by template and mark
        self._changes: Counter[int] = Counter()
        self._resized: set[int] = set()  # which pages have left or been moved to

    def choose(self, site: str, old: StoredPage | None, item: PageItem) -> int | None:
        """A page that is seen again stays where it is, however it has changed, until its site is regrouped."""
        member = members.get(self.store, old.id) if old else None
        present: int | None = member.template if member else old.template if old else None
        if present and old and bool(old.template) != bool(item.template):  # it has failed, or is back
            self._note(site, present)
        if not item.template:
            return None
        if present:
            return present
        if nearest := self.nearest(site, item):
            return nearest
        known = self.active(site)
        known.append(templates.add(self.store, site))
        if len(known) > templates.LARGEST + templates.NEWEST:
            known.remove(min(known[: -templates.NEWEST], key=lambda one: self.profile(one).pages))
        return known[-1]

    def nearest(self, site: str, item: PageItem) -> int | None:
        """The template that the page would join, if it needs no new one."""
        known, (_, page) = self.active(site), _read(item.template)
        place = self.grouper.nearest(page, [self.profile(one) for one in known])
        return None if place is None else known[place]

    def join(
        self, site: str, page: int, template: int, item: PageItem, last_seen: str | None
    ) -> MarkupChange | None:
        """`last_seen` is when the page's stored markup was, if a difference from that is the site's doing."""
        member = members.get(self.store, page)
        if member and member.signature == item.template:
            return None
        after, own = _read(item.template)
        profile, texts = self.profile(template), self._texts(template)
        texts.update(_by_mark(item.selectors))
        change, moved_at = None, None
        if member:
            before = Signature.from_bytes(member.signature)
            if last_seen:
                gone, came = (
                    {texts[one]: profile.share_of(one) for one in sorted(marks) if one in texts}
                    for marks in (before.selectors - after.selectors, after.selectors - before.selectors)
                )
                change = MarkupChange(
                    template, gone, came, before.offered - after.offered, after.tags - before.tags
                )
                moved_at = None if np.array_equal(before.marks, after.marks) else last_seen
            profile -= Profile.of(before)
        self._profiles[template] = profile + own
        members.save(self.store, page, template, item.template, moved_at)
        self._note(site, template)
        return change

    def adopt(self, page: StoredPage, signature: bytes, selectors: bytes) -> int:
        """Place a page that a merge has brought, given its signature and its former template's selectors."""
        item = PageItem(page.url, template=signature, selectors=tuple(unpack(selectors)[0][""]))
        template = self.choose(page.site, page, item)
        assert template
        self.join(page.site, page.id, template, item, None)
        return template

    def remove(self, pages: Collection[int]) -> None:
        """Take pages that are about to be deleted out of their profiles."""
        for member in members.among(self.store, pages):
            template = member.template
            self._profiles[template] = self.profile(template) - Profile.of(
                Signature.from_bytes(member.signature)
            )
            self._note(member.site, template)
            self._resized.add(template)
        members.remove(self.store, pages)

    def move(self, site: str, rows: Iterable[Member], template: int) -> None:
        """Move these members to a template."""
        pages = []
        for member in rows:
            self._transfer(
                site, Profile.of(Signature.from_bytes(member.signature)), member.template, template
            )
            pages.append(member.page)
        members.move(self.store, pages, template)

    def merge(self, site: str, old: int, new: int) -> None:
        self._transfer(site, self.profile(old), old, new)
        members.move_all(self.store, old, new)
        shifts.merge(self.store, old, new)

    def active(self, site: str) -> list[int]:
        """The templates that its pages are compared with, the oldest first."""
        if site not in self._active:
            found = templates.profiles(self.store, templates.active(self.store, site))
            for template, data in found.items():
                self._profiles.setdefault(template, Profile.from_bytes(data))
            self._active[site] = sorted(found)
        return self._active[site]

    def profile(self, template: int) -> Profile:
        if template not in self._profiles:
            data = templates.profiles(self.store, [template]).get(template)
            self._profiles[template] = Profile.from_bytes(data) if data else Profile()
        return self._profiles[template]

    def flush(self) -> None:
        for template, count in self._changes.items():
            profile, texts = self.profile(template), self._texts(template)
            start = profile.marks.searchsorted(MarkSource.SELECTOR << SOURCE_SHIFT)
            commonest = profile.marks[start:][np.argsort(-profile.counts[start:], kind="stable")].tolist()
            kept = sorted([texts[one] for one in commonest if one in texts][:_MAX_SELECTORS])
            templates.save_profile(
                self.store, template, profile.pages, profile.to_bytes(), pack({"": kept}, {})
            )
            templates.add_pending(self.store, template, count)
        for template in self._resized:
            shifts.recount(self.store, template)
        self._changes.clear()
        self._resized.clear()
        self._active.clear()

    def _transfer(self, site: str, part: Profile, old: int, new: int) -> None:
        self._profiles[old], self._profiles[new] = self.profile(old) - part, self.profile(new) + part
        self._texts(new).update(self._texts(old))
        self._note(site, old)
        self._note(site, new)
        self._resized |= {old, new}

    def _texts(self, template: int) -> dict[int, str]:
        if template not in self._selectors:
            data = templates.selectors(self.store, template)
            self._selectors[template] = _by_mark(unpack(data)[0][""] if data else ())
        return self._selectors[template]

    def _note(self, site: str, template: int) -> None:
        self._changes[template] += 1
        self.sites.add(site)
