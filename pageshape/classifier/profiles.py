"""Running tag means and deviations: a category's profile."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pageshape.features.arrays import Array, Floats
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import TAGS
from pageshape.similarity import tfda

_ROWS = ("", "main ", "words ")  # of `TagCounts.table`, as the prefixes of its names
_NAMES = [f"{row}{tag}" for row in _ROWS for tag in TAGS]
LOG_SHARES = len(_NAMES)
_LEAST_SHARE = 0.1  # percent; added so that an absent tag has a logarithm


@dataclass(frozen=True, eq=False)
class TagCounts:
    """For each tag: its elements in the page, those in the main region, and the words that those hold."""

    table: Array = field(default_factory=lambda: np.zeros((len(_ROWS), len(TAGS)), np.int32))

    @classmethod
    def of(cls, tree: Skeleton) -> TagCounts:
        main = tree.tags[tree.main]
        rows = (
            tree.tag_counts,
            np.bincount(main, None, len(TAGS)),
            np.bincount(main, tree.words[tree.main], len(TAGS)),
        )
        return cls(np.array(rows, np.int32))

    @classmethod
    def from_names(cls, counts: Mapping[str, int]) -> TagCounts:
        return cls(np.array([counts.get(name, 0) for name in _NAMES]).reshape(len(_ROWS), -1))

    def by_name(self) -> dict[str, int]:
        return {name: count for name, count in zip(_NAMES, self.table.ravel().tolist(), strict=True) if count}

    @property
    def frequencies(self) -> Floats:
        """Each tag's share of all elements, in percent."""
        return np.asarray(self.table[0] * (100.0 / max(1, int(self.table[0].sum()))))

    @cached_property
    def log_shares(self) -> Floats:
        """The logarithm of each count's share of its row."""
        shares = 100.0 * self.table / np.maximum(self.table.sum(axis=1, keepdims=True), 1)
        return np.asarray(np.log(shares.ravel() + _LEAST_SHARE))


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted mean and squared deviations of many values at once (Chan's pairwise update)."""

    count: int = 0
    weight: float = 0.0
    mean: Floats = field(default_factory=lambda: np.zeros(len(TAGS)))
    squares: Floats = field(default_factory=lambda: np.zeros(len(TAGS)))

    @classmethod
    def of(cls, rows: Floats) -> Moments:
        mean = rows.mean(axis=0)
        return cls(len(rows), float(len(rows)), mean, ((rows - mean) ** 2).sum(axis=0))

    def __add__(self, other: Moments) -> Moments:
        if not (self.weight and other.weight):
            return other if other.weight else self
        weight = self.weight + other.weight
        step = other.mean - self.mean
        share = other.weight / weight
        squares = self.squares + other.squares + step**2 * self.weight * share
        return Moments(self.count + other.count, weight, self.mean + step * share, squares)

    def updated(self, values: Floats, fading: float = 1.0) -> Moments:
        faded = Moments(self.count, self.weight * fading, self.mean, self.squares * fading)
        return faded + Moments(1, 1.0, values, np.zeros_like(values))

    def by_tag(self) -> dict[str, list[float]]:
        """The mean, deviation and TFDA weight of each tag that occurs."""
        table = np.array([self.mean, self.deviation, self.tfda_weights]).T
        return {TAGS[tag]: table[tag].tolist() for tag in np.flatnonzero(self.mean)}

    @property
    def deviation(self) -> Floats:
        """The population standard deviation, as `numpy.std` gives it."""
        return np.sqrt(self.squares / (self.weight or 1))

    @property
    def tfda_weights(self) -> Floats:
        return tfda.category_weights(self.mean, self.deviation)

    def to_row(self) -> Floats:
        return np.concatenate(([self.count, self.weight], self.mean, self.squares))

    @classmethod
    def from_row(cls, row: Floats) -> Moments:
        mean, squares = np.split(row[2:], 2)
        return cls(int(row[0]), float(row[1]), mean, squares)


@dataclass(frozen=True, eq=False)
class Profile:
    """The moments of a category's tag `frequencies`, which people read, and of the `log_shares` that classify."""

    frequencies: Moments = field(default_factory=Moments)
    log_shares: Moments = field(default_factory=lambda: Moments.from_row(np.zeros(2 + 2 * LOG_SHARES)))

    @property
    def count(self) -> int:
        return self.frequencies.count

    def __add__(self, other: Profile) -> Profile:
        return Profile(self.frequencies + other.frequencies, self.log_shares + other.log_shares)

    def updated(self, tags: TagCounts, fading: float = 1.0) -> Profile:
        """Return it with one more page. One whose main region is not known moves only the frequencies."""
        logs = self.log_shares.updated(tags.log_shares, fading) if tags.table[1].any() else self.log_shares
        return Profile(self.frequencies.updated(tags.frequencies, fading), logs)

    def to_row(self) -> Floats:
        return np.concatenate((self.frequencies.to_row(), self.log_shares.to_row()))

    @classmethod
    def from_row(cls, row: Floats) -> Profile:
        """Read what `to_row` gave, or only its first part. Raises ValueError for any other length."""
        first, rest = np.split(row, [2 + 2 * len(TAGS)])
        if len(first) < 2 + 2 * len(TAGS) or len(rest) not in (0, 2 + 2 * LOG_SHARES):
            raise ValueError("a profile has the wrong size")
        return cls(*(Moments.from_row(part) for part in (first, rest) if len(part)))
