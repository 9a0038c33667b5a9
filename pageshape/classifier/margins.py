"""The two tables of terms by category: centroids for the tf-idf cosine, and the margin learner's weights."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from pageshape.classifier.vectors import Vector
from pageshape.features.arrays import Array, Floats

_STRUCTURE_SHARE = 0.42  # of the joint score of both halves
_JOINT = 0.3  # of the score that each half answers for


def joined(halves: Sequence[Array] | Array) -> Array:
    """Return one score for each category, from those of structure and of content."""
    return np.asarray(_STRUCTURE_SHARE * halves[0] + (1 - _STRUCTURE_SHARE) * halves[1])


class Centroids:
    """Sums of content vectors: a row for each term, a column for each category."""

    def __init__(self, sums: np.typing.NDArray[np.float32] | None = None) -> None:
        self.sums = np.zeros((1, 0), np.float32) if sums is None else sums
        self._squares = np.einsum("ij,ij->j", self.sums, self.sums).astype(float)

    def reserve(self, rows: int, columns: int) -> None:
        height, width = self.sums.shape
        if rows > height or columns > width:
            more = rows * 5 // 4 - height if rows > height else 0
            self.sums = np.pad(self.sums, ((0, more), (0, columns - width)))
            self._squares = np.pad(self._squares, (0, columns - width))

    def add(self, words: Vector, column: int) -> None:
        rows, first = np.unique(words.rows, return_index=True)
        self.sums = _writable(self.sums)
        before = self.sums[rows, column]
        self.sums[rows, column] = after = before + words.values[first]
        self._squares[column] += float(after @ after - before @ before)

    def distances(self, words: Vector) -> Floats:
        """Return one minus the cosine between the page's words and each centroid."""
        if not self.sums.shape[1]:
            return np.zeros(0)
        products = words.values @ self.sums.take(words.rows, 0)
        lengths = np.sqrt(self._squares * float(words.values @ words.values))
        cosines: Floats = products / np.maximum(lengths, 1e-12)
        return 1 - cosines


class Margins:
    """Diagonal AROW, one against the rest (Crammer, Kulesza and Dredze 2009).

    A row is a term and a column is a prototype. Merged categories keep a prototype each.
    """

    def __init__(self) -> None:
        self.owners: list[Hashable] = []
        self.weights = np.zeros((1, 0), np.float32)
        # Beyond the prior of 1. A compact model has one column for all prototypes, until it learns.
        self.precision = np.zeros((1, 0), np.float32)

    def reserve(self, rows: int) -> None:
        if rows > len(self.weights):
            more = ((0, rows * 5 // 4 - len(self.weights)), (0, 0))
            self.weights, self.precision = np.pad(self.weights, more), np.pad(self.precision, more)

    def add(self, owner: Hashable) -> None:
        self._own_tables()
        self.owners.append(owner)
        more = ((0, 0), (0, 1))
        self.weights, self.precision = np.pad(self.weights, more), np.pad(self.precision, more)

    def remove(self, owner: Hashable) -> None:
        self._own_tables()
        kept = [i for i, other in enumerate(self.owners) if other != owner]
        self.owners = [self.owners[i] for i in kept]
        self.weights, self.precision = self.weights.take(kept, 1), self.precision.take(kept, 1)

    def scores(self, vector: Vector) -> Array:
        scores: Array = vector.values @ self.weights.take(vector.rows, 0)
        return scores

    def by_category(self, halves: tuple[Vector, Vector], categories: list[Hashable]) -> Floats:
        """Return a row of scores for each half. A merged category has the best of its prototypes'."""
        scores = np.array([self.scores(half) for half in halves], float)
        if self.owners == categories:
            return scores
        best = np.full((len(categories), 2), -np.inf)
        np.maximum.at(best, [categories.index(owner) for owner in self.owners], scores.T)
        return best.T

    def update(
        self, halves: tuple[Vector, Vector], label: Hashable, also: Hashable, C: float, importance: float
    ) -> None:
        """Take one AROW step. `importance` multiplies `C` for the label, and the category `also` is left as it is.

        Each half answers partly for its own score, so that it can also stand alone.
        """
        self._own_tables()
        weights = [self.weights.take(half.rows, 0) for half in halves]
        alone = [half.values @ taken for half, taken in zip(halves, weights, strict=True)]
        joint = joined(alone)
        own = np.array([owner == label for owner in self.owners])
        signs = np.array([0.0 if owner in (label, also) else -1.0 for owner in self.owners])
        signs[np.argmax(np.where(own, joint, -np.inf))] = 1.0
        regulariser = 1 / (C * np.where(own, importance, 1.0))
        gain = (np.abs(signs) / regulariser).astype(np.float32)
        for half, taken, score in zip(halves, weights, alone, strict=True):
            loss = np.maximum(0, 1 - signs * (_JOINT * joint + (1 - _JOINT) * score))
            precision = self.precision.take(half.rows, 0)
            direction = half.values[:, None] / (1 + precision)
            step = signs * loss / (half.values @ direction + regulariser)
            self.weights[half.rows] = taken + direction * step.astype(np.float32)
            self.precision[half.rows] = precision + (half.values**2)[:, None] * gain

    def _own_tables(self) -> None:
        """Get ready to change them. Those of a loaded model are shared, and so read-only."""
        if self.precision.shape != self.weights.shape:
            self.precision = self.precision.repeat(len(self.owners), axis=1)
        self.weights, self.precision = _writable(self.weights), _writable(self.precision)


def _writable(table: Array) -> Array:
    return table if table.flags.writeable else table.copy()
