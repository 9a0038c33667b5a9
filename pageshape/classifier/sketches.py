"""Pages as short random projections, from which no word can be read back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable

import numpy as np

from pageshape.classifier.vectors import Example, Vector, Vocabulary
from pageshape.features.arrays import Array, Floats, hash_ints
from pageshape.features.blocks import BLOCKS

WIDTH = 2048  # of each half
KEPT = 24  # sketches for each category
KEPT_WHILE_FEW_SHOT = 150
_SCALE = 250.0  # they are stored as int8
RIDGE = 4.0  # about a fifth of a sketch's squared length


def project(ids: Array, values: Array, width: int) -> Floats:
    """A count sketch, which keeps dot products but for noise."""
    hashed = hash_ints(ids)
    return np.bincount(hashed % width, values * (hashed >> 20 & 2) - values, width).astype(float)


def sketch(example: Example, halves: tuple[Vector, Vector], vocabulary: Vocabulary) -> Floats:
    """Return the page's two vectors as one projection, with the blocks weighed for learning from few pages."""
    parts, given = [], vocabulary.emphasis
    by_block = np.array([given.get(block.name, 1.0) for block in BLOCKS])
    for half, measures in zip(halves, (len(example.measures), 0), strict=True):
        emphasis, terms = np.full(len(half.ids), given["derived"]), len(half.kept)
        emphasis[:terms] = by_block[example.blocks[half.kept]]
        emphasis[terms : terms + measures] = given["measures"]
        parts.append(project(half.ids, half.values * emphasis, WIDTH))
    return np.concatenate(parts)


def of_measures(example: Example, vocabulary: Vocabulary, width: int) -> Floats:
    """Of length 1 for a typical page."""
    count = len(example.measures)
    ids, scores = vocabulary.dense_ids(example.measures)[:count], vocabulary.standardised(example)
    return project(ids, scores / np.sqrt(max(count, 1)), width)


def packed(values: Floats) -> Array:
    return (values * _SCALE).round().clip(-127, 127).astype(np.int8)


def unpacked(values: Array) -> Array:
    return np.asarray(values / np.float32(_SCALE), np.float32)


class Background:
    """Sketches of pages that a new category is not like. They show what is usual, and so what tells of nothing."""

    def __init__(self, rows: Array) -> None:
        self.centre = rows.mean(axis=0) if len(rows) else np.zeros(2 * WIDTH, np.float32)
        self._rows = rows - self.centre
        self._inverse = np.linalg.inv(self._rows @ self._rows.T + RIDGE * np.eye(len(rows), dtype=np.float32))

    def residuals(self, sketches: Array) -> Array:
        """Return what is left of these sketches after ridge regression on the background's."""
        centred = sketches - self.centre
        return np.asarray(centred - (centred @ self._rows.T @ self._inverse) @ self._rows)


class Memory:
    """A few sketches of each category's labelled pages."""

    def __init__(self) -> None:
        self.sketches: dict[Hashable, list[Array]] = {}
        self.unnamed: list[list[Array]] = []  # of categories that are gone, kept for the background
        self._background: tuple[set[Hashable], Background] | None = None
        self._added = 0

    def remember(self, label: Hashable, page: Callable[[], Floats], seen: int, room: int) -> None:
        """Reservoir sampling, with a hash in place of a random draw so that a rebuild gives the same model."""
        kept = self.sketches.setdefault(label, [])
        del kept[room:]
        place = len(kept) if len(kept) < room else int(hash_ints(np.array([seen]))[0]) % seen
        if place < room:
            kept[place : place + 1] = [packed(page())]
            self._added += 1
            if self._added > len(self) // 20:
                self._background = None

    def __len__(self) -> int:
        return sum(map(len, self._groups()))

    def background(self, without: Collection[Hashable]) -> Background:
        """Return the background of all categories but these. It is kept until a twentieth of the sketches are new."""
        names = self.sketches.keys() - without
        if self._background is None or self._background[0] != names:
            groups = [*(kept for name, kept in self.sketches.items() if name in names), *self.unnamed]
            rows = np.array([one for kept in groups for one in kept[:KEPT]]).reshape(-1, 2 * WIDTH)
            self._background, self._added = (names, Background(unpacked(rows))), 0
        return self._background[1]

    def _groups(self) -> Iterable[list[Array]]:
        return (*self.sketches.values(), *self.unnamed)
