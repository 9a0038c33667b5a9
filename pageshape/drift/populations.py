"""What the detectors of drift across sites share: a sample in which each site counts once."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pageshape.drift import statistics
from pageshape.drift.category_events import ACROSS_SITES, Subject
from pageshape.drift.detector import Detector
from pageshape.drift.statistics import Finding
from pageshape.features.arrays import Floats
from pageshape.features.tags import TAGS
from pageshape.records import Event
from pageshape.similarity import tfda
from pageshape.store import events, models, observations
from pageshape.store.connection import Store
from pageshape.store.events import HIGH, LOW
from pageshape.store.observations import Observation

_SITES_NAMED = 200


@dataclass(frozen=True)
class Windows:
    """Sizes in sites. The reference grows to its full size and then stays fixed."""

    least_reference: int
    reference: int
    sizes: tuple[int, ...]
    every: int  # new sites between tests


@dataclass(frozen=True)
class Test:
    """The reference against one window of the newest sites."""

    finding: Finding
    firsts: list[Observation]  # the first observation behind each row of `finding.after`
    before: list[Observation]
    after: list[Observation]
    names: list[str]  # of the categories


_VISIT_ROWS = 50
_ROWS_READ = 4  # for each site wanted, at first


def pack_tags(counts: dict[str, int]) -> bytes:
    values = np.array([counts.get(tag, 0) for tag in TAGS], float)
    return bytes((100 * values / values.sum()).astype("<f2").tobytes())


def by_site(
    rows: Sequence[Observation], values: Floats, visits: bool = False
) -> tuple[Floats, list[Observation]]:
    """The mean of each site's rows, and its first row, in order of appearance.

    With `visits`, rows are merged only within short stretches of the stream. Otherwise a long
    reference would merge more of them than a short window, and large sites' share would differ.
    """
    places: dict[tuple[str, int], int] = {}
    keys = [(row.site, row.id // _VISIT_ROWS if visits else 0) for row in rows]
    index = np.array([places.setdefault(key, len(places)) for key in keys])
    order = np.argsort(index, kind="stable")
    starts = np.flatnonzero(np.diff(index[order], prepend=-1))
    means = np.add.reduceat(values[order], starts) / np.bincount(index)[:, None]
    return means, [rows[first] for first in order[starts]]


def tag_values(rows: Sequence[Observation]) -> Floats:
    return np.frombuffer(b"".join(row.tags for row in rows), "<f2").reshape(len(rows), -1).astype(float)


def share_values(rows: Sequence[Observation], names: Sequence[str]) -> Floats:
    places = {name: place for place, name in enumerate(names)}
    values: Floats = np.eye(len(names))[[places[row.category] for row in rows]]
    return values


def _visit_rows(rows: Sequence[Observation], sites: int) -> int:
    """How many of these rows cover this many sites. A site in another period counts again."""
    seen: set[tuple[str, int]] = set()
    for count, row in enumerate(rows):
        seen.add((row.site, row.period))
        if len(seen) > sites:
            return count
    return len(rows)


def _read(
    store: Store, category: str | None, since: Any, up_to: int, sites: int, newest: bool
) -> list[Observation]:
    for size in (_ROWS_READ * sites, 20 * sites):
        rows = observations.stream(store, category, since, up_to, size, newest)
        rows = rows[::-1] if newest else rows
        count = _visit_rows(rows, sites)
        if count < len(rows) or len(rows) < size:
            break
    return rows[:count]


class PopulationDetector(Detector):
    """Tests the newest sites against the earliest. A subclass says what is compared, and words the event.

    A population is one category's pages, or with None those of every category.
    """

    kind: str
    windows: Windows

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._new_sites: Counter[str | None] = Counter()  # since each population's last test
        self._due: list[tuple[str | None, int]] = []  # tests, each with the last observation that it takes

    def count_site(self, category: str | None, is_new: bool, observation: int) -> None:
        self._new_sites[category] += is_new
        if self._new_sites[category] >= self.windows.every:
            del self._new_sites[category]
            self._due.append((category, observation))

    def check(self) -> None:
        if self._due and not observations.is_reclassified(self.store):
            self._due = list(dict(self._due).items())  # only each one's last waits
            return
        while self._due:
            self.store.optimistically(partial(self._check, *self._due.pop(0)))

    def flush(self) -> None:
        self._due += [(category, observations.END) for category in +self._new_sites]
        self._new_sites.clear()
        self.check()

    def catch_up(self, sites: Collection[str]) -> None:
        self._new_sites.update(models.names(self.store) if self.kind == "profile" else [None])
        self.flush()

    def undo(self, event: Event) -> None:
        if (subject := Subject.of(self.store, event)) and event.kind == self.kind:
            self._check(subject.category, observations.END, may_raise=False)

    def compare(
        self, before: Sequence[Observation], after: Sequence[Observation], names: list[str]
    ) -> tuple[Finding, list[Observation]]:
        """The test's finding, and the first of `after` for each of its rows. `names` are the categories."""
        raise NotImplementedError

    def tests(
        self, earliest: list[Observation], latest: list[Observation], names: list[str]
    ) -> Iterator[Test]:
        """`earliest` is oldest first, and `latest` newest first. The two may overlap."""
        for before, after in self._splits(earliest, latest):
            yield Test(*self.compare(before, after, names), before, after, names)

    def describe(self, test: Test, category: str | None) -> tuple[str, dict[str, Any], str]:
        """The event's summary, details and category. The details have its `cause`."""
        raise NotImplementedError

    def _check(self, category: str | None, up_to: int, may_raise: bool = True) -> None:
        subject, windows = Subject(self.store, category, ACROSS_SITES), self.windows
        reference = subject.reference()
        since = (
            (reference.detected_at, reference.details.get("observation", observations.END))
            if reference
            else observations.START
        )
        latest = _read(self.store, category, since, up_to, windows.sizes[-1], newest=True)
        sites, tests = count_sites(latest), []
        if len(latest) >= windows.least_reference + windows.sizes[0] and sites >= windows.sizes[0]:
            earliest = _read(self.store, category, since, up_to, windows.reference, newest=False)
            tests = list(self.tests(earliest, latest, sorted({row.category for row in (*earliest, *latest)})))
        test = max(tests, key=lambda one: one.finding.level, default=None)
        may_be_news = may_raise and test and test.finding.level >= 1 and not subject.unsettled()
        found = self.describe(test, category) if test and may_be_news else None
        with self.store.transaction():
            if test is None:
                subject.record(sites)
                return
            subject.record(sites, test.finding.level, latest[0].at)
            if found:
                self._add_event(subject, test, latest[0], *found)

    def _add_event(
        self,
        subject: Subject,
        test: Test,
        newest: Observation,
        summary: str,
        details: dict[str, Any],
        about: str,
    ) -> None:
        severity, finding = LOW if details["cause"] == "other-sites" else HIGH, test.finding
        if subject.is_news(severity):
            began = test.firsts[statistics.onset(finding.before, finding.after, finding.scores)].at
            unsure = Counter(row.category for row in test.after if row.unsure)
            summary += statistics.guesses(unsure, Counter(row.category for row in test.after), [about])
            details |= {
                "unsure": dict(unsure),
                "compared": {"before": _extent(test.before), "after": _extent(test.after)},
                "sites": list(dict.fromkeys(row.site for row in test.after))[-_SITES_NAMED:],
                "observation": newest.id,
            }
            events.add(
                self.store, self.kind, summary, details, began, newest.at, category=about, severity=severity
            )

    def _splits(
        self, earliest: list[Observation], latest: list[Observation]
    ) -> Iterator[tuple[list[Observation], list[Observation]]]:
        """The reference and the newest rows, both oldest first, for each size of window that fits."""
        for sites in self.windows.sizes:
            after = latest[: _visit_rows(latest, sites)][::-1]
            start = (after[0].at, after[0].id)
            before = earliest[: bisect_left(earliest, start, key=lambda row: (row.at, row.id))]
            if count_sites(before) < self.windows.least_reference:
                return
            yield before, after


def _extent(rows: Sequence[Observation]) -> dict[str, Any]:
    return {"pages": len(rows), "sites": count_sites(rows), "from": rows[0].at, "to": rows[-1].at}


def describe_extent(rows: Sequence[Observation]) -> str:
    days = " to ".join(dict.fromkeys((rows[0].at[:10], rows[-1].at[:10])))
    return f"{len(rows):,} pages of {count_sites(rows):,} sites ({days})"


def count_sites(rows: Sequence[Observation]) -> int:
    return len({row.site for row in rows})


def describe_tags(finding: Finding) -> tuple[str, dict[str, Any]]:
    old, new = (side.mean(axis=0) for side in (finding.before, finding.after))
    weights = [
        tfda.category_weights(side.mean(axis=0), side.std(axis=0)) for side in (finding.before, finding.after)
    ]
    scores = np.abs(finding.scores)
    moved = [
        {
            "tag": TAGS[tag],
            "before": round(float(old[tag]), 2),
            "after": round(float(new[tag]), 2),
            "weight_before": round(float(weights[0][tag]), 4),
            "weight_after": round(float(weights[1][tag]), 4),
        }
        for tag in np.argsort(-scores * np.sqrt(np.abs(new - old)))[:8]
        if scores[tag] >= 2.5
    ]
    form = "<{tag}> {before:.1f}% → {after:.1f}% (weight {weight_before:.3f} → {weight_after:.3f})"
    return ", ".join(form.format(**tag) for tag in moved[:3]), {"tags": moved}


def share_details(names: Sequence[str], old: Floats, new: Floats) -> dict[str, Any]:
    sides = {"before": old, "after": new}
    return {side: dict(zip(names, values.round(3).tolist(), strict=True)) for side, values in sides.items()}
