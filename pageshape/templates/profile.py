"""A template's running profile: how often its pages have each mark, and the moments of their tags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from pageshape.features.arrays import Floats, Ints, pack, places_of, runs, steps, unpack
from pageshape.features.tags import TAGS
from pageshape.templates.marks import SOURCE_SHIFT, MarkSource
from pageshape.templates.signatures import Signature

RARE = 0.02  # marks on fewer of a template's pages than this are left out of comparisons
_KIND_STARTS = np.arange(len(MarkSource) + 1) << SOURCE_SHIFT
_MAX_MARKS = 4000  # past this, the rarest are forgotten


@dataclass(frozen=True, eq=False)
class Profile:
    """Sums, so that pages can be added and taken away, and templates joined, in any order.

    A mark's mean is its share of the pages, and its deviation follows from that.

    >>> one, other = (Profile.of(Signature(np.array(m), np.ones(len(TAGS)), {})) for m in ([3, 5], [5]))
    >>> (one + other).shares.tolist(), (one + other - one).marks.tolist()
    ([0.5, 1.0], [5])
    """

    pages: int = 0
    marks: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # ascending
    counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    tag_sums: Floats = field(default_factory=lambda: np.zeros((2, len(TAGS))))  # and of their squares

    @classmethod
    def of(cls, page: Signature) -> Profile:
        tags = page.tags
        return cls(1, page.marks, np.ones(len(page.marks), np.int64), np.array([tags, tags**2]))

    def compact(self) -> Profile:
        """Return the same profile in half the memory."""
        marks, counts = (cast(Ints, values.astype(np.int32)) for values in (self.marks, self.counts))
        return Profile(self.pages, marks, counts, self.tag_sums.astype(np.float32))

    @classmethod
    def total(cls, parts: Sequence[Profile]) -> Profile:
        """Return the sum of these profiles."""
        if len(parts) == 1:
            return parts[0]
        marks = np.concatenate([one.marks for one in parts])
        counts = np.concatenate([one.counts for one in parts])
        order = marks.argsort(kind="stable")
        starts = runs(marks[order])
        marks, counts = marks[order[starts]], np.add.reduceat(counts[order], starts)
        kept = places_of(counts > 0)
        if len(kept) > _MAX_MARKS:
            kept = np.sort(np.argsort(-counts, kind="stable")[:_MAX_MARKS])
        tag_sums = np.add.reduce([one.tag_sums for one in parts])
        return cls(sum(one.pages for one in parts), marks[kept], counts[kept], tag_sums)

    def __add__(self, other: Profile) -> Profile:
        return Profile.total((self, other))

    def __neg__(self) -> Profile:
        return Profile(-self.pages, self.marks, -self.counts, -self.tag_sums)

    def __sub__(self, other: Profile) -> Profile:
        return self + -other

    @cached_property
    def shares(self) -> Floats:
        return self.counts / max(self.pages, 1)

    @cached_property
    def constant_marks(self) -> int:
        """How many marks nearly all of its pages have."""
        return int(np.count_nonzero(self.shares >= 1 - RARE))

    def usual(self, kinds: range) -> tuple[Ints, Floats]:
        """Return the marks of these kinds that are not `RARE`, and their shares."""
        marks, shares, starts = self._usual
        part = slice(starts[kinds.start], starts[kinds.stop])
        return marks[part], shares[part]

    @cached_property
    def _usual(self) -> tuple[Ints, Floats, list[int]]:
        kept = self.counts >= RARE * self.pages
        marks = self.marks[kept]
        return marks, np.minimum(self.shares[kept], 1), marks.searchsorted(_KIND_STARTS).tolist()

    def share_of(self, mark: int) -> float:
        return float(self.shares[self.marks == mark].sum())

    def to_bytes(self) -> bytes:
        used = places_of(self.tag_sums[0] > 1e-6)
        arrays = {"m": steps(self.marks), "c": self.counts, "t": used}
        return pack({"pages": self.pages}, arrays | {"s": self.tag_sums[:, used].astype(np.float32)}, level=1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Profile:
        header, arrays = unpack(data)
        tag_sums = np.zeros((2, len(TAGS)))
        tag_sums[:, arrays["t"]] = arrays["s"]
        return cls(header["pages"], np.cumsum(arrays["m"]), arrays["c"], tag_sums)


def tag_moments(sums: Floats, pages: Floats) -> tuple[Floats, Floats]:
    """Return the means and deviations of the tags, for stacked `tag_sums`."""
    mean = sums[:, 0] / pages[:, None]
    return mean, np.sqrt(np.maximum(sums[:, 1] / pages[:, None] - mean**2, 0))
