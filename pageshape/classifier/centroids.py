"""The content term of Tombros and Ali: tf-idf cosine to each category's centroid."""

from __future__ import annotations

import numpy as np

from pageshape.classifier.vectors import Vector
from pageshape.features.arrays import Floats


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
        before = self.sums[rows, column]
        self.sums[rows, column] = after = before + words.values[first]
        self._squares[column] += float(after @ after - before @ before)

    def cosines(self, words: Vector) -> Floats:
        products = words.values @ self.sums.take(words.rows, 0)
        lengths = np.sqrt(self._squares * float(words.values @ words.values))
        cosines: Floats = products / np.maximum(lengths, 1e-12)
        return cosines
