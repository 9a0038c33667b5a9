"""TFDA distances that involve the stored profiles of categories."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pageshape.features.arrays import Floats
from pageshape.features.page import PageFeatures
from pageshape.features.tags import TAGS
from pageshape.records import Category
from pageshape.similarity import tfda


def between(first: Category, second: Category) -> float:
    return tfda.between_categories(*_tag_arrays(first), *_tag_arrays(second))


def from_page(page: PageFeatures, category: Category) -> float:
    return tfda.to_category(page.skeleton.frequencies, *_tag_arrays(category))


def distance_matrix(categories: Sequence[Category]) -> dict[str, dict[str, float]]:
    profiles = {one.category: _tag_arrays(one) for one in categories}
    return {
        name: {other: round(tfda.between_categories(*a, *b), 3) for other, b in profiles.items()}
        for name, a in profiles.items()
    }


def _tag_arrays(category: Category) -> tuple[Floats, Floats]:
    """Means and deviations, in the order of `TAGS`."""
    rows = [category.tags.get(tag, {}) for tag in TAGS]
    return np.array([r.get("mean", 0.0) for r in rows]), np.array([r.get("deviation", 0.0) for r in rows])
