"""The nearest-neighbour test and its significance (Tombros and Ali 2005, section 3.3)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from pageshape.errors import PageshapeError
from pageshape.features.arrays import Floats
from pageshape.features.page import PageFeatures
from pageshape.records import NeighbourScore
from pageshape.similarity.sources import Collection, check_weights


def wilcoxon(first: Floats, second: Floats) -> float:
    """The two-sided p-value of the signed-rank test on paired scores."""
    from scipy import stats

    return 1.0 if np.allclose(first, second) else float(stats.wilcoxon(first, second).pvalue)


class NeighbourTest:
    """Pages with one label are relevant to one query, and the label is that query."""

    def __init__(self, pages: Sequence[PageFeatures], labels: Sequence[str], size: int = 5) -> None:
        if len(set(labels)) < 2 or len(pages) <= size:
            raise PageshapeError(f"the test needs more than {size} pages, under at least two labels")
        self._labels, self._size = np.array(labels), size
        collection = Collection(pages)
        self._matrix = cache(
            lambda source: np.array(
                [collection.similarities(i, source, labels[i]) for i in range(len(pages))]
            )
        )

    def per_page(self, weights: Mapping[str, float]) -> Floats:
        """Relevant pages among each page's nearest. Ties share the places that are left."""
        check_weights(weights, "each page's label")
        scores = np.round(sum(weight * self._matrix(name) for name, weight in weights.items()), 12)
        np.fill_diagonal(scores, -1)
        relevant = self._labels[:, None] == self._labels
        edge = np.sort(scores, axis=1)[:, [-self._size]]
        above, tied = scores > edge, scores == edge
        places_left = self._size - above.sum(axis=1)
        tied_relevant = (tied & relevant).sum(axis=1) / tied.sum(axis=1)
        counts: Floats = (above & relevant).sum(axis=1) + places_left * tied_relevant
        return counts

    def score(self, weights: Mapping[str, float]) -> NeighbourScore:
        """Significance is against content alone, paired by query."""
        ours, baseline = self.per_page(weights), self.per_page({"content": 1})
        by_query = [
            [values[self._labels == label].mean() for label in np.unique(self._labels)]
            for values in (ours, baseline)
        ]
        name = (
            next(iter(weights)) if len(weights) == 1 else ",".join(f"{k}={v:g}" for k, v in weights.items())
        )
        return NeighbourScore(name, round(float(ours.mean()), 4), wilcoxon(*map(np.array, by_query)))
