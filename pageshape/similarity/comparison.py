"""Every measure between two pages, by name; and TFDA distances to the stored profiles of categories."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from pageshape.errors import UsageError
from pageshape.features.arrays import Floats
from pageshape.features.page import PageFeatures
from pageshape.features.tags import TAG_CLASSES, TAGS
from pageshape.records import Category, Distance
from pageshape.similarity import distances, tfda
from pageshape.similarity.sources import SOURCES, Collection, check_weights, class_terms

_STRUCTURAL = {
    "edit": distances.sequence_distance,
    "tree": distances.tree_distance,
    "grid": distances.grid_distance,
}
_FORMULAS = {"lists": ("ul", "ol", "dl"), **{group: (group,) for group in distances.GROUPS}}
PAIRWISE = ("tfda", *_FORMULAS, *_STRUCTURAL)  # Cruz's; the sources compare many pages at once
MEASURES = (*PAIRWISE, *SOURCES, "mix")


def compare(
    first: PageFeatures,
    second: PageFeatures,
    measures: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
    query: str = "",
) -> list[Distance]:
    """`weights` may name parametric functions, for the formulas, and sources, for `mix`."""
    parametric = {k: v for k, v in (weights or {}).items() if k in distances.WEIGHTS}
    mix = {k: v for k, v in (weights or {}).items() if k not in distances.WEIGHTS}
    usable = [m for m in MEASURES if (query or not m.startswith("query")) and (mix or m != "mix")]
    pair = Collection([first, second])

    def measure(name: str) -> Distance:
        trees = (first.skeleton, second.skeleton)
        if name == "tfda":
            return Distance(name, tfda.between_pages(*(tree.frequencies for tree in trees)))
        if name in _FORMULAS:
            codes = [[distances.encode(tree, group) for tree in trees] for group in _FORMULAS[name]]
            return Distance(name, round(sum(distances.distance(a, b, parametric) for a, b in codes), 9))
        if name in _STRUCTURAL:
            try:
                return Distance(name, _STRUCTURAL[name](*trees))
            except distances.UnmeasurableError as error:
                return Distance(name, None, str(error))
        if name in TAG_CLASSES and not any(len(class_terms(p, name)[0]) for p in pair.pages):
            return Distance(name, 0.0, "neither page has any")
        similarity = pair.mixed(0, mix if name == "mix" else {name: 1}, query)[1]
        return Distance(name, abs(float(np.round(1 - similarity, 9))))

    if mix:
        check_weights(mix, query)
    for name in measures:
        if name not in MEASURES:
            raise UsageError(f"no measure named {name!r}; there are: {', '.join(MEASURES)}")
    return [measure(name) for name in measures or usable]


def as_score(found: Distance) -> float | None:
    """From 0 to 1, higher being nearer, whether or not the distance has a bound."""
    if found.distance is None:
        return None
    return 1 - found.distance if found.measure == "grid" else 1 / (1 + found.distance)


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
