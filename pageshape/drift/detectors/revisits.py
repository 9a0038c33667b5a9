"""`profile` and `mix`, from revisits: the same pages, on several sites, are no longer as they were.

Each site is summed up on its own, against its pages' baselines. A category's level then comes from those rows.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

import numpy as np

from pageshape.core.times import DAY, from_iso, to_iso
from pageshape.drift import category_events, category_wording, populations, statistics
from pageshape.drift.category_events import FROM_REVISITS, Subject
from pageshape.drift.category_wording import tag_shares
from pageshape.drift.detector import Detector, Fetch
from pageshape.drift.statistics import Finding
from pageshape.records import Event
from pageshape.store import baselines, captures, events, observations, pages, status
from pageshape.store.baselines import Revisited, SiteDrift, Snapshot
from pageshape.store.connection import Store
from pageshape.store.events import HIGH
from pageshape.store.selection import Selection

MIN_SITES = 3  # for an event. One site's change is its own `template` or `redesign` event
_FAR = 0.25  # between the roots of the tags' shares, beyond what the pages' own spread explains
_CLEAR_MOVE = 0.02  # in one tag's root
_UNDER_WAY = 0.8  # the level from which a change has begun
_PAGES = 40  # of one category on a site
_SHARE_MOVE, _SHARE_SCORE = 0.05, 2.5  # over the sites: its mean, and that in standard errors
_DESCRIBED, _EXAMPLES = 60, 3  # sites

Pairs = list[tuple[Snapshot, Snapshot]]  # pages before and after


class RevisitsDetector(Detector):
    """Judges a site at most once for each day of captures, and when the stream pauses."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._due: set[str] = set()  # sites
        self._first = self._last = 0.0  # capture times since the last check

    def before_update(self, site: str, moment: float) -> None:
        if self._due and moment - self._first >= DAY:
            self.flush()

    def update(self, fetch: Fetch) -> None:
        if fetch.is_revisit:
            self._first = self._first if self._due else fetch.moment
            self._last = max(self._last, fetch.moment)
            self._due.add(fetch.site)

    def flush(self) -> None:
        if self._due and observations.is_reclassified(self.store):
            self._judge(sorted(self._due), to_iso(self._last))
            self._due.clear()

    def catch_up(self, names: Collection[str]) -> None:
        if newest := status.newest_fetch(self.store):
            self._due.update(names)
            self._last = max(self._last, from_iso(newest))

    def accept(self, event: Event) -> None:
        """The pages as they stand become the reference."""
        subject = Subject.of(self.store, event)
        if subject and subject.basis == FROM_REVISITS and subject.reference() == event:
            baselines.renew(self.store, event.kind, event.id, subject.category)
            self._sum_up_all()

    def undo(self, event: Event) -> None:
        if (subject := Subject.of(self.store, event)) and subject.basis == FROM_REVISITS:
            baselines.withdraw(self.store, event.id)
            self._sum_up_all()
            self._check(subject.category, "", may_raise=False)

    def forget(self, deleted: Selection) -> None:
        category_events.forget(self.store, deleted)

    def _sum_up_all(self) -> None:
        for site in baselines.sites(self.store):
            _sum_up(self.store, site)

    def _judge(self, names: Iterable[str], now: str) -> None:
        categories = {
            name for site in names for name in self.store.optimistically(partial(_sum_up, self.store, site))
        }
        for category in (*sorted(categories), None) if categories else ():
            self.store.optimistically(partial(self._check, category, now))

    def _check(self, category: str | None, now: str, may_raise: bool = True) -> None:
        store, subject = self.store, Subject(self.store, category, FROM_REVISITS)
        count, level, moved, about = _profile_level(store, category) if category else _mix_level(store)
        if not count:
            return
        found = None
        if may_raise and level >= 1 and len(moved) >= MIN_SITES and subject.is_news(HIGH):
            found = (
                _describe_profile(store, about, moved, count)
                if category
                else _describe_mix(store, about, moved)
            )
        earlier = subject.state().get("levels", [])
        calm = [index for index, (_, one) in enumerate(earlier) if one < _UNDER_WAY]
        began = (
            [*earlier[calm[-1] + 1 if calm else 0 :], [now]][0][0]
            if subject.state().get("is_measured")
            else now
        )
        with store.transaction():
            subject.record(count, level, now)
            if found:
                events.add(store, subject.kind, *found, min(began, now), now, category=about)


def _sum_up(store: Store, site: str) -> set[str]:
    """Work out and save how far a site's pages have moved. Returns the categories that this bears on."""
    by_category = defaultdict(list)
    for page in baselines.revisited(store, site, "profile"):
        by_category[page.category_before].append(page)
    levels = {category: _site_level(store, own[:_PAGES]) for category, own in by_category.items()}
    sample = baselines.revisited(store, site, "mix")
    before = Counter(page.category_before for page in sample)
    after = Counter(page.category if _has_changed_kind(page) else page.category_before for page in sample)
    rows = [
        SiteDrift(site, name, levels.get(name), before[name] / len(sample), after[name] / len(sample))
        for name in sorted({*levels, *before, *after})
    ]
    if rows != (stored := baselines.of_site(store, site)):
        with store.transaction():
            baselines.save_site(store, site, rows)
    return {row.category for row in (*rows, *stored)}


def _has_changed_kind(page: Revisited) -> bool:
    """Two guesses that differ are no change."""
    return page.category != page.category_before and not (page.unsure and page.unsure_before)


def _pairs(store: Store, revisited: list[Revisited]) -> Pairs:
    """Return those of these pages that have ever changed."""
    before = baselines.by_ids(store, [page.baseline for page in revisited if page.baseline])
    return [(before[page], now) for page, now in baselines.current(store, before).items()] if before else []


def _site_level(store: Store, revisited: list[Revisited]) -> float:
    """Return the length of the pages' mean shift, against what would be far. Unchanged pages count as no shift."""
    shifts = [np.sqrt(tag_shares(new)) - np.sqrt(tag_shares(old)) for old, new in _pairs(store, revisited)]
    if not shifts:
        return 0.0
    every = np.pad(shifts, ((0, len(revisited) - len(shifts)), (0, 0)))
    error = np.linalg.norm(every.std(axis=0)) / math.sqrt(len(every))
    return round(float(np.linalg.norm(every.mean(axis=0)) / (_FAR + error)), 3)


def sites_needed(count: int) -> int:
    """Return how many of a category's sites must have moved: half of a few, and a quarter of many.

    >>> [sites_needed(count) for count in (1, 2, 4, 10, 50, 500)]
    [1, 2, 3, 5, 13, 125]
    """
    return min(count, max(MIN_SITES, min(math.ceil(count / 2), max(10, math.ceil(count / 4)))))


def _profile_level(store: Store, category: str) -> tuple[int, float, list[str], str]:
    """Return the number of sites, the level, the sites that have moved, and the category that it is about."""
    rows = baselines.of_category(store, category)
    level = rows[sites_needed(len(rows)) - 1].level if rows else None
    return len(rows), level or 0.0, [row.site for row in rows if (row.level or 0) >= 1], category


def _mix_level(store: Store) -> tuple[int, float, list[str], str]:
    """Return the same for the mix. A category's share must have moved far, and the same way on several sites."""
    count, moves = len(baselines.sites(store)), defaultdict[str, dict[str, float]](dict)
    for row in baselines.moved_shares(store):
        moves[row.category][row.site] = row.share_after - row.share_before
    found: list[tuple[float, float, list[str], str]] = [(0.0, 0.0, [], "")]
    for category, by_site in moves.items():
        every = np.pad(list(by_site.values()), (0, count - len(by_site)))
        mean, error = float(every.mean()), float(every.std()) / math.sqrt(max(count - 1, 1))
        moved = [site for site, move in by_site.items() if move * np.sign(mean) >= _SHARE_MOVE]
        level = min(abs(mean) / max(_SHARE_MOVE, _SHARE_SCORE * error), len(moved) / min(count, MIN_SITES))
        found.append((round(level, 3), mean, moved, category))
    level, _, moved, category = max(found)
    return count, level, moved, category


def _describe_profile(
    store: Store, category: str, moved: list[str], count: int
) -> tuple[str, dict[str, Any]]:
    pairs = {}
    for site in moved[:_DESCRIBED]:
        own = [
            page for page in baselines.revisited(store, site, "profile") if page.category_before == category
        ]
        pairs[site] = _pairs(store, own[:_PAGES])
    before, after = (
        {site: [one[side] for one in own] for site, own in pairs.items() if own} for side in (0, 1)
    )
    words, details = category_wording.describe(before, after)
    old, new = (
        np.array([np.mean(list(map(tag_shares, own)), axis=0) for own in side.values()])
        for side in (before, after)
    )
    if before:
        scores = (np.sqrt(new) - np.sqrt(old)).mean(axis=0) / _CLEAR_MOVE
        details |= populations.describe_tags(Finding(1, scores, 100 * old, 100 * new))[1]
    earlier = {one.page: one for own in before.values() for one in own}
    typical = [(earlier[page.page], page) for page in category_wording.most_typical(after, _EXAMPLES)]
    summary = f"The same {category} pages have changed, on {len(moved)} of {count} sites: they {words}"
    return summary, details | {"cause": "changed-pages", "sites": moved} | _examples(store, typical)


def _describe_mix(store: Store, category: str, moved: list[str]) -> tuple[str, dict[str, Any]]:
    count, shares = baselines.mean_shares(store)
    names, (old, new) = list(shares), np.array(list(shares.values())).T
    changed: list[Revisited] = []
    for site in moved[:_EXAMPLES]:
        own = filter(_has_changed_kind, baselines.revisited(store, site, "mix"))
        changed += [page for page in own if category in (page.category, page.category_before)][:1]
    summary = (
        f"The mix of categories has changed: {statistics.moved_shares(names, old, new, new - old)}."
        f" The same pages have changed category, on {len(moved)} of {count} sites"
    )
    details = populations.share_details(names, old, new) | {"cause": "changed-sites", "sites": moved}
    return summary, details | _examples(store, _pairs(store, changed))


def _examples(store: Store, pairs: Pairs) -> dict[str, Any]:
    rows = pages.by_ids(store, [old.page for old, _ in pairs])
    examples = [
        {
            "url": rows[old.page].url,
            "last_old_at": old.at,
            "capture_before": captures.last_with_layout(store, old.page, old.at),
            "capture_after": captures.last_with_layout(store, new.page, new.at),
            "html_after": rows[old.page].html,
        }
        for old, new in pairs
    ]
    urls = [one["url"] for one in examples]
    return {"examples": examples, "typical": {"before": urls, "after": urls}}


DETECTOR = RevisitsDetector
