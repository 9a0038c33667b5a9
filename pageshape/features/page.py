"""A page's features, and their stored form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from pageshape.features.arrays import Array, Ints, pack, steps, unpack
from pageshape.features.measures import MEASURES
from pageshape.features.signals import Bag
from pageshape.features.skeleton import Skeleton
from pageshape.features.text import Anchors, Terms

_SKELETON_ARRAYS = ("tags", "depths", "words", "roles", "colspans", "rowspans")
_SLOTS = [measure.slot for measure in MEASURES.values()]
# Primes the compression of stored features, so it never changes.
USUAL_INDEX = (
    b'[{"version":2,"language":"en","bags":{"main_names":0,"names":0,"declared":0,"fields":1,"phrases":0,'
    b'"links":8}},[["terms","<u4",[55]],["counts","|u1",[11,55]],["tags","|u1",[18]],["depths","|u1",[18]],'
    b'["words","|u1",[18]],["roles","|u1",[18]],["colspans","|u1",[18]],["rowspans","|u1",[18]],'
    b'["a_targets","<u4",[10]],["a_groups","|u1",[10]],["a_lengths","|u1",[10]],["a_terms","|u1",[54]],'
    b'["bag_terms","<u4",[9]],["bag_counts","|u1",[9]],["measures","<u4",[101]]]]'
)


def to_slots(measures: Mapping[str, float]) -> Ints:
    """Each measure in thousandths, at its slot."""
    slots = _SLOTS[: len(measures)]
    thousandths = np.zeros(slots[-1] + 1, np.int64)
    thousandths[slots] = np.rint(1000 * np.fromiter(measures.values(), float))
    return thousandths


def from_slots(thousandths: Ints) -> dict[str, float]:
    """Whole numbers come out as `int`. Measures that were declared later are left out."""
    values = [value / 1000 if value % 1000 else value // 1000 for value in thousandths.tolist()]
    return {name: values[slot] for name, slot in zip(MEASURES, _SLOTS, strict=True) if slot < len(values)}


@dataclass(frozen=True, eq=False)
class PageFeatures:
    """All that is needed to classify, compare and draw a page without its HTML.

    Features of an earlier `version` lack the bags and measures that have been declared since.
    """

    url: str
    version: int
    language: str
    skeleton: Skeleton
    terms: Terms
    anchors: Anchors
    bags: dict[str, Bag]  # by the name of their block
    measures: dict[str, float]  # in the order of their slots

    def to_bytes(self) -> bytes:
        """Sorted terms are stored as differences, which are small."""
        arrays: dict[str, Array] = {
            "terms": steps(self.terms.terms),
            "counts": self.terms.counts,
            **_skeleton_arrays(self.skeleton),
            **{f"a_{field.name}": getattr(self.anchors, field.name) for field in fields(Anchors)},
            "bag_terms": np.concatenate([steps(terms) for terms, _ in self.bags.values()]),
            "bag_counts": np.concatenate([counts for _, counts in self.bags.values()]),
            "measures": to_slots(self.measures),
        }
        sizes = {name: len(terms) for name, (terms, _) in self.bags.items()}
        return pack(
            {"version": self.version, "language": self.language, "bags": sizes}, arrays, usual=USUAL_INDEX
        )

    @classmethod
    def from_bytes(cls, url: str, data: bytes) -> PageFeatures:
        """Raises ValueError if the data is damaged."""
        header, arrays = unpack(data, usual=USUAL_INDEX)
        bags, start = {}, 0
        for name, size in header["bags"].items():
            part = slice(start, start + size)
            bags[name] = (arrays["bag_terms"][part].cumsum(), arrays["bag_counts"][part])
            start += size
        return cls(
            url,
            header.get("version", 1),  # format 1 did not record it
            header["language"],
            Skeleton(*(arrays[name] for name in _SKELETON_ARRAYS)),
            Terms(np.cumsum(arrays["terms"]), arrays["counts"]),
            Anchors(*(arrays[f"a_{field.name}"] for field in fields(Anchors))),
            bags,
            from_slots(arrays["measures"]),
        )


def _skeleton_arrays(skeleton: Skeleton) -> dict[str, Array]:
    return {name: getattr(skeleton, name) for name in _SKELETON_ARRAYS}


def pack_skeleton(skeleton: Skeleton) -> bytes:
    return pack({}, _skeleton_arrays(skeleton))


def unpack_skeleton(data: bytes) -> Skeleton:
    return Skeleton(**unpack(data)[1])
