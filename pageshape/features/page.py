"""The record that extraction yields, and its stored form."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from pageshape.features.arrays import Array, pack, unpack
from pageshape.features.signals import Bag
from pageshape.features.skeleton import Skeleton
from pageshape.features.text import Anchors, Terms


@dataclass(frozen=True, eq=False)
class PageFeatures:
    """All that is needed to classify, compare and draw a page without its HTML."""

    url: str
    language: str
    skeleton: Skeleton
    terms: Terms
    anchors: Anchors
    bags: dict[str, Bag]
    measures: dict[str, float]

    def to_bytes(self) -> bytes:
        arrays: dict[str, Array] = {"terms": np.diff(self.terms.terms, prepend=0)}
        arrays["counts"] = self.terms.counts
        for part in (self.skeleton, self.anchors):
            prefix = "" if part is self.skeleton else "a_"
            arrays |= {prefix + field.name: getattr(part, field.name) for field in fields(part)}
        arrays["bag_terms"] = np.concatenate([np.diff(t, prepend=0) for t, _ in self.bags.values()])
        arrays["bag_counts"] = np.concatenate([counts for _, counts in self.bags.values()])
        sizes = {name: len(terms) for name, (terms, _) in self.bags.items()}
        return pack({"language": self.language, "bags": sizes, "measures": self.measures}, arrays)

    @classmethod
    def from_bytes(cls, url: str, data: bytes) -> PageFeatures:
        header, arrays = unpack(data)
        bags, start = {}, 0
        for name, size in header["bags"].items():
            part = slice(start, start := start + size)
            bags[name] = (np.cumsum(arrays["bag_terms"][part]), arrays["bag_counts"][part])
        return cls(
            url,
            header["language"],
            Skeleton(*(arrays[field.name] for field in fields(Skeleton))),
            Terms(np.cumsum(arrays["terms"]), arrays["counts"]),
            Anchors(*(arrays[f"a_{field.name}"] for field in fields(Anchors))),
            bags,
            header["measures"],
        )


def pack_skeleton(skeleton: Skeleton) -> bytes:
    return pack({}, {field.name: getattr(skeleton, field.name) for field in fields(Skeleton)})


def unpack_skeleton(data: bytes) -> Skeleton:
    return Skeleton(**unpack(data)[1])
