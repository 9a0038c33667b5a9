"""`profile`: a category's tag frequencies on its latest sites differ from those on its first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pageshape.drift import populations, statistics
from pageshape.drift.detector import Fetch
from pageshape.drift.populations import PopulationDetector, Test, Windows
from pageshape.drift.statistics import Finding
from pageshape.store.connection import Row


class ProfileDetector(PopulationDetector):
    kind = "profile"
    windows = Windows(least_reference=30, reference=150, sizes=(20, 40, 80, 160), every=8)

    def update(self, fetch: Fetch) -> None:
        if fetch.sample:
            self.count_site(fetch.sample.category, fetch.sample.is_new_category)

    def compare(
        self, before: Sequence[Row], after: Sequence[Row], names: list[str]
    ) -> tuple[Finding, list[Row]]:
        old, _ = populations.by_site(before, populations.tag_values(before))
        new, firsts = populations.by_site(after, populations.tag_values(after))
        return statistics.tag_shift(old, new), firsts

    def describe(self, test: Test, category: str | None) -> tuple[str, dict[str, Any], str]:
        moved, details = populations.describe_tags(test.finding)
        return f"{category} pages have changed: {moved}", details, str(category)


DETECTOR = ProfileDetector
