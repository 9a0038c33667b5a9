"""Giving a page a provisional template as it arrives. Regrouping has the last word."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

from pageshape.store import templates
from pageshape.store.connection import Store
from pageshape.templates.grouping import GROUPER, KNOWN_PAGES, Outline, is_typical
from pageshape.templates.profile import Profile

_TRIED_FIRST = 12  # of the largest templates
_PLAINLY_ALIKE = 0.9  # a cosine of markup, above which the full affinity agrees for 99 pages in 100
_SETTLED = 100  # pages; one more hardly changes such a profile, so it waits until it is read again
_REMEMBERED = 16_000  # templates


class Candidate:
    """A template that pages may join. One that a page has just started has no `id` until it is committed."""

    def __init__(self, site: str, number: int | None, profile: Profile) -> None:
        self.site, self.id, self.pages = site, number, profile.pages
        self.profile = profile.compact()

    @cached_property
    def outline(self) -> Outline:
        return GROUPER.outline(replace(self.profile))  # a copy, so that what it works out is not kept

    def add(self, page: Profile) -> None:
        self.pages += 1
        if self.pages <= _SETTLED:
            self.profile += page
            vars(self).pop("outline", None)


class Placer:
    """Holds the templates of the sites that pages were last placed in. It only reads the database."""

    def __init__(self, store: Store) -> None:
        self._store, self._size = store, 0
        self._sites: OrderedDict[str, list[Candidate]] = OrderedDict()  # each with its oldest template first

    def nearest(self, site: str, page: Profile) -> Candidate | None:
        """Return the template that a page would join, if it needs no new one."""
        known = self._candidates(site)
        large = sorted((one for one in known if one.pages >= KNOWN_PAGES), key=lambda one: -one.pages)
        if typical := next((one for one in large[:_TRIED_FIRST] if is_typical(page, one.profile)), None):
            return typical
        if not (cosines := GROUPER.kin(GROUPER.outline(page), [one.outline for one in known])):
            return None
        if cosines[likeliest := max(cosines, key=cosines.__getitem__)] > _PLAINLY_ALIKE:
            return known[likeliest]
        kin = [known[index] for index in cosines]
        affinities = GROUPER.affinities([page, *(one.profile for one in kin)], 1)[0, 1:]
        return kin[affinities.argmax()] if affinities.max() > 0 else None

    def place(self, site: str, page: Profile) -> Candidate:
        """Add a page to its nearest template, or start one with it."""
        if nearest := self.nearest(site, page):
            nearest.add(page)
            return nearest
        known = self._candidates(site)
        known.append(started := Candidate(site, None, page))
        if len(known) > templates.LARGEST + templates.NEWEST:
            known.remove(min(known[: -templates.NEWEST], key=attrgetter("pages")))
        else:
            self._size += 1
        return started

    def forget(self, sites: Iterable[str] | None = None) -> None:
        """Read these sites' templates again when they are next needed; or with None, every site's."""
        for site in list(self._sites) if sites is None else sites:
            self._size -= 1 + len(self._sites.pop(site)) if site in self._sites else 0

    def trim(self) -> None:
        """Forget the sites that have waited longest, if too much is held. Call it between batches."""
        while self._size > _REMEMBERED:
            self.forget([next(iter(self._sites))])

    def _candidates(self, site: str) -> list[Candidate]:
        if site not in self._sites:
            stored = sorted(templates.profiles(self._store, templates.active(self._store, site)).items())
            self._sites[site] = [Candidate(site, number, Profile.from_bytes(data)) for number, data in stored]
            self._size += 1 + len(stored)
        self._sites.move_to_end(site)
        return self._sites[site]
