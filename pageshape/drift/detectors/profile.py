"""`profile`: a category's tag frequencies on its latest sites differ from those on its first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pageshape.drift import populations, statistics
from pageshape.drift.detector import Fetch
from pageshape.drift.populations import PopulationDetector, Test, Windows
from pageshape.drift.statistics import Finding
from pageshape.store.observations import Observation

_BORNE_OUT = 4.5  # a tag's z


class ProfileDetector(PopulationDetector):
    kind = "profile"
    windows = Windows(least_reference=30, reference=150, sizes=(20, 40, 80, 160), every=4)

    def update(self, fetch: Fetch) -> None:
        if fetch.sample:
            self.count_site(fetch.sample.category, fetch.sample.is_new_category, fetch.sample.id)

    def compare(
        self, before: Sequence[Observation], after: Sequence[Observation], names: list[str]
    ) -> tuple[Finding, list[Observation]]:
        old, _ = populations.by_site(before, populations.tag_values(before))
        new, firsts = populations.by_site(after, populations.tag_values(after))
        return statistics.tag_shift(old, new), firsts

    def tests(
        self, earliest: list[Observation], latest: list[Observation], names: list[str]
    ) -> Iterator[Test]:
        """ADWIN finds a sudden change sooner than the shortest window does. Some tag must bear it out."""
        yield from super().tests(earliest, latest, names)
        rows = list({row.id: row for row in (*earliest, *reversed(latest))}.values())
        tags, firsts = populations.by_site(rows, populations.tag_values(rows))
        reference = min(self.windows.reference, len(tags) - self.windows.sizes[0])
        if reference < self.windows.least_reference:
            return
        if (step := statistics.sudden_change(tags, reference)) and step >= self.windows.least_reference:
            finding = statistics.tag_shift(tags[:step], tags[step:])
            if np.abs(finding.scores).max() >= _BORNE_OUT:
                cut = rows.index(firsts[step])
                yield Test(
                    replace(finding, level=max(finding.level, 1)),
                    firsts[step:],
                    rows[:cut],
                    rows[cut:],
                    names,
                )

    def describe(self, test: Test, category: str | None) -> tuple[str, dict[str, Any], str]:
        moved, details = populations.describe_tags(test.finding)
        return f"{category} pages have changed: {moved}", details, str(category)


DETECTOR = ProfileDetector
