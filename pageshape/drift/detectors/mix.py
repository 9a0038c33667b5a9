"""`mix` across sites: the categories' shares on the latest sites differ from those on the first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pageshape.drift import populations, statistics
from pageshape.drift.detector import Fetch
from pageshape.drift.populations import PopulationDetector, Windows
from pageshape.drift.statistics import Finding
from pageshape.store.connection import Row


class MixDetector(PopulationDetector):
    kind = "mix"
    windows = Windows(least_reference=50, reference=600, sizes=(30, 60, 100, 140, 180, 250, 400), every=10)

    def update(self, fetch: Fetch) -> None:
        if fetch.sample:
            self.count_site(None, fetch.sample.is_new_site)

    def compare(
        self, before: Sequence[Row], after: Sequence[Row], names: list[str]
    ) -> tuple[Finding, list[Row]]:
        old, _ = populations.by_site(before, populations.share_values(before, names), visits=True)
        new, firsts = populations.by_site(after, populations.share_values(after, names), visits=True)
        sites = (populations.count_sites(before), populations.count_sites(after))
        return statistics.share_shift(old, new, sites), firsts

    def describe(
        self, finding: Finding, category: str | None, names: list[str]
    ) -> tuple[str, dict[str, Any], str]:
        old, new = finding.before.mean(axis=0), finding.after.mean(axis=0)
        summary = (
            f"The mix of categories has changed: {statistics.moved_shares(names, old, new, finding.scores)}"
        )
        most_moved = names[int(np.argmax(np.abs(finding.scores)))]
        return summary, populations.share_details(names, old, new), most_moved


DETECTOR = MixDetector
