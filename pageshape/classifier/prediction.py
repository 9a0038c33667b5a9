"""What the classifier makes of one page."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pageshape.classifier.profiles import TagCounts
from pageshape.features.arrays import Floats

# Nearness is a logistic function of distance: a half at this distance, and this steep.
_HALF_NEAR, _NEARNESS_SLOPE = 0.55, 22.0


@dataclass(frozen=True, eq=False)
class Scores:
    """The costly part of a prediction. It leaves out the profiles and α, which change from page to page."""

    tags: TagCounts
    margins: Floats  # a row for each half, and a column for each category that has a margin
    cosines: Floats  # distances, for the same categories
    by_lessons: Floats | None  # on the margins' scale, for every category
    shape: bytes
    is_close: bool  # the margins leave so much doubt that the page's site may decide


@dataclass(frozen=True, eq=False)
class Prediction:
    """A page's distance to every category. Each array follows `categories`."""

    categories: list[Any]
    distances: Floats
    structure: Floats
    content: Floats
    probabilities: Floats
    unsure: bool
    fits_none: bool = False  # it is far from every category
    is_close: bool = False  # as for `Scores`
    shape: bytes | None = None  # see `similarity.shapes`

    @property
    def nearest(self) -> int:
        return int(self.distances.argmin())

    @property
    def category(self) -> Any:
        return self.categories[self.nearest]

    def parts(self, index: int) -> dict[str, Any]:
        found = {"distance": self.distances, "structure": self.structure, "content": self.content}
        return {name: round(float(values[index]), 4) for name, values in found.items()}

    @property
    def closeness(self) -> Floats:
        """From 0 to 1, for ranking. A page can be much like one category and more like another."""
        nearness = 1 / (1 + np.exp(_NEARNESS_SLOPE * (np.minimum(self.distances, 1) - _HALF_NEAR)))
        return np.asarray(np.sqrt(self.probabilities * nearness))

    @property
    def confidence(self) -> float:
        return float(self.probabilities[self.nearest])
