"""`mix` across sites: the categories' shares on the latest sites differ from those on the first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pageshape.drift import populations, statistics
from pageshape.drift.detector import Fetch
from pageshape.drift.populations import PopulationDetector, Test, Windows
from pageshape.drift.statistics import Finding
from pageshape.store.observations import Observation


class MixDetector(PopulationDetector):
    kind = "mix"
    windows = Windows(least_reference=50, reference=600, sizes=(30, 45, 70, 100, 150, 230, 350), every=10)

    def update(self, fetch: Fetch) -> None:
        if fetch.sample:
            self.count_site(None, fetch.sample.is_new_site, fetch.sample.id)

    def compare(
        self, before: Sequence[Observation], after: Sequence[Observation], names: list[str]
    ) -> tuple[Finding, list[Observation]]:
        old, _ = populations.by_site(before, populations.share_values(before, names), visits=True)
        new, firsts = populations.by_site(after, populations.share_values(after, names), visits=True)
        sites = (populations.count_sites(before), populations.count_sites(after))
        return statistics.share_shift(old, new, sites), firsts

    def describe(self, test: Test, category: str | None) -> tuple[str, dict[str, Any], str]:
        finding, names = test.finding, test.names
        old, new = finding.before.mean(axis=0), finding.after.mean(axis=0)
        most_moved = int(np.argmax(np.abs(finding.scores)))
        in_both, own_change = _within_sites(test, names[most_moved])
        sites = populations.count_sites(test.after)
        if own_change / (new[most_moved] - old[most_moved]) >= 0.5:
            cause, why = "changed-sites", f"The sites themselves have changed: {in_both} of them were in both"
        elif 2 * in_both < sites:
            cause = "other-sites"
            why = f"The list of sites has changed, not the sites: {sites - in_both} of {sites} are new"
        else:
            cause = "other-sites"
            why = f"The list of sites has changed: the {in_both} that were in both are much as they were"
        summary = (
            f"The mix of categories has changed: {statistics.moved_shares(names, old, new, finding.scores)}."
            f" This compares {populations.describe_extent(test.after)} with {populations.describe_extent(test.before)}."
            f" {why}"
        )
        details = populations.share_details(names, old, new) | {"cause": cause, "sites_in_both": in_both}
        return summary, details, names[most_moved]


def _within_sites(test: Test, category: str) -> tuple[int, float]:
    """How many sites are on both sides, and how much of the change in a category's share they made themselves."""
    sides = []
    for rows in (test.before, test.after):
        shares, firsts = populations.by_site(
            rows, np.array([[row.category == category] for row in rows], float)
        )
        sides.append({row.site: share for row, (share,) in zip(firsts, shares, strict=True)})
    changes = [share - sides[0][site] for site, share in sides[1].items() if site in sides[0]]
    return len(changes), sum(changes) / len(sides[1])


DETECTOR = MixDetector
