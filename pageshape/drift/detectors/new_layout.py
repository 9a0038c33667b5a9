"""`new-layout`: a group of like pages that fit no category has grown large enough to deserve a name."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from pageshape.core.times import to_iso
from pageshape.drift import groups
from pageshape.drift.detector import Detector, Fetch
from pageshape.records import Event, Group
from pageshape.store import events, misfits, observations, pages, status
from pageshape.store.connection import Store
from pageshape.store.selection import Selection

KIND = "new-layout"
# Most sites have a sitemap or a thank-you page, so a group needs more than a page on each of a few sites.
_LEAST_SITES, _LEAST_PAGES = 4, 8
_LEAST_PAGES_OF_FEW_SITES = 30
_CHECK_EVERY = 25  # sampled pages that fit no category; or as many again as have been checked


class NewLayoutDetector(Detector):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._checked = self._unchecked = 0
        self._now = 0.0

    def update(self, fetch: Fetch) -> None:
        self._now = max(self._now, fetch.moment)
        self._unchecked += bool(fetch.sample and fetch.sample.fits_no_kind)

    def check(self) -> None:
        if self._unchecked >= max(_CHECK_EVERY, self._checked):
            self.flush()

    def flush(self) -> None:
        if self._unchecked and observations.is_reclassified(self.store):
            self._checked, self._unchecked = self._checked + self._unchecked, 0
            self.store.optimistically(partial(self._check, to_iso(self._now)))

    def catch_up(self, sites: Collection[str]) -> None:
        if (now := status.newest_fetch(self.store)) and observations.is_reclassified(self.store):
            self.store.optimistically(partial(self._check, now))

    def forget(self, deleted: Selection) -> None:
        """Take deleted pages out of the events' examples, with the words that came from them."""
        for event in events.of_kind(self.store, KIND, None):
            left = [url for url in event.details["urls"] if url not in deleted.urls]
            if 1 < len(left) < len(event.details["urls"]):
                sites = list(dict.fromkeys(pages.sites_of(self.store, left).values()))
                events.revise(self.store, event.id, *_describe(Group(0, len(left), sites, [], left)))

    def _check(self, now: str) -> None:
        found, earlier = groups.find(self.store), events.of_kind(self.store, KIND, None)
        with self.store.transaction():
            for like in found:
                group, urls = like.record(), [one.url for one in like.members]
                least = _LEAST_PAGES if len(group.sites) >= _LEAST_SITES else _LEAST_PAGES_OF_FEW_SITES
                if group.pages >= least and not any(_is_about(event, group, urls) for event in earlier):
                    began = min(one.fetched_at for one in like.members)
                    events.add(self.store, KIND, *_describe(group), min(began, now), now, severity=events.LOW)


def end_taught(store: Store, now: str) -> None:
    """End the events where most of the example pages have come to fit a category."""
    for event in events.of_kind(store, KIND, None):
        urls = event.details["urls"]
        if not event.ended_at and 2 * misfits.count_among(store, urls) < len(urls):
            with store.transaction():
                events.end(store, event.id, max(now, event.detected_at))


def _is_about(event: Event, group: Group, urls: Sequence[str]) -> bool:
    has_same_words = bool(group.words) and group.words[0] in event.details.get("words", ())
    return has_same_words or not set(urls).isdisjoint(event.details["urls"])


def _describe(group: Group) -> tuple[str, dict[str, Any]]:
    command = f"pageshape learn NAME {shlex.join(group.examples)}"
    where = group.sites[0] if len(group.sites) == 1 else f"{len(group.sites)} sites"
    words = f" Their telling words are {', '.join(group.words)}." if group.words else ""
    summary = f"{group.pages:,} like pages on {where} fit no category.{words} To teach it: {command}"
    return summary, {"urls": group.examples, "words": group.words, "command": command}


DETECTOR = NewLayoutDetector
