"""`profile`: a category's tag frequencies on its latest sites differ from those on its first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pageshape.drift import category_wording, populations, statistics
from pageshape.drift.detector import Fetch
from pageshape.drift.populations import PopulationDetector, Test, Windows
from pageshape.drift.statistics import Finding
from pageshape.store import baselines, pages
from pageshape.store.baselines import Snapshot
from pageshape.store.observations import Observation

_BORNE_OUT = 4.5  # a tag's z
_TYPICAL = 3  # pages on each side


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
        if statistics.largest_shifts(tags)[self.windows.least_reference - 1 :].max() < _BORNE_OUT:
            return  # no step would be borne out, which saves loading ADWIN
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
        before = _by_site(test.before, baselines.first(self.store, {row.page for row in test.before}))
        after = _by_site(test.after, baselines.current(self.store, {row.page for row in test.after}))
        in_both = _moved_themselves(test)
        words, details = category_wording.describe(before, after, are_the_same=bool(in_both))
        typical = {}
        for side, own in (("before", before), ("after", after)):
            chosen = pages.by_ids(
                self.store, [one.page for one in category_wording.most_typical(own, _TYPICAL)]
            )
            typical[side] = [row.url for row in chosen.values()]
        details |= populations.describe_tags(test.finding)[1] | {"typical": typical}
        sites = populations.count_sites(test.after)
        if in_both:
            summary = f"The {category} pages of the same {in_both} sites have changed: they {words}"
            return summary, details | {"cause": "changed-sites"}, str(category)
        summary = (
            f"Other sites have come, whose {category} pages differ from the earlier sites': they {words}."
            f" This compares the latest {sites} sites with the first {populations.count_sites(test.before)}"
        )
        return summary, details | {"cause": "other-sites"}, str(category)


def _by_site(rows: Sequence[Observation], snapshots: dict[int, Snapshot]) -> dict[str, list[Snapshot]]:
    found = defaultdict(list)
    for row in rows:
        if row.page in snapshots:
            found[row.site].append(snapshots[row.page])
    return found


def _moved_themselves(test: Test) -> int:
    """Return how many sites are on both sides, if their own move is half of the whole; and else 0."""
    tag, sides = int(np.abs(test.finding.scores).argmax()), []
    for rows in (test.before, test.after):
        means, firsts = populations.by_site(rows, populations.tag_values(rows))
        sides.append({row.site: mean[tag] for row, mean in zip(firsts, means, strict=True)})
    own = [share - sides[0][site] for site, share in sides[1].items() if site in sides[0]]
    whole = np.mean(list(sides[1].values())) - np.mean(list(sides[0].values()))
    return len(own) if whole and sum(own) / len(sides[1]) / whole >= 0.5 else 0


DETECTOR = ProfileDetector
