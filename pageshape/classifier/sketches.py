"""Pages as short random projections, from which no word can be read back."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from pageshape.classifier.vectors import Example, Vector, Vocabulary
from pageshape.features.arrays import Array, Floats, hash_ints
from pageshape.features.blocks import BLOCKS

WIDTH = 2048  # of each half
KEPT = 24  # sketches for each category
KEPT_WHILE_FEW_SHOT = 150
_SCALE = 250.0  # they are stored as int8
_DIRECTIONS = 64
_RIDGE = 0.008  # for each sketch
# A few pages tell more of their kind by what they call themselves, and less by their measures, than many do.
_EMPHASIS = {"nesting": 0.75, "main_names": 1.2, "phrases": 1.2, "cues": 1.5, "url_grams": 1.2}
_BLOCK_EMPHASIS, _DENSE_EMPHASIS = np.array([_EMPHASIS.get(block.name, 1.0) for block in BLOCKS]), 0.72


def project(ids: Array, values: Array, width: int) -> Floats:
    """A count sketch, which keeps dot products but for noise."""
    hashed = hash_ints(ids)
    return np.bincount(hashed % width, values * (hashed >> 20 & 2) - values, width).astype(float)


def sketch(example: Example, halves: tuple[Vector, Vector]) -> Floats:
    parts = []
    for half in halves:
        emphasis = np.full(len(half.ids), _DENSE_EMPHASIS)
        emphasis[: len(half.kept)] = _BLOCK_EMPHASIS[example.blocks[half.kept]]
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


@dataclass(frozen=True, eq=False)
class Background:
    """The usual page, and the directions in which pages of one kind differ most: size, language, software."""

    centre: Array
    directions: Array
    damping: Array

    def telling(self, sketches: Array) -> Array:
        """How these differ from the usual page, without what says little about their kind (as in Fisher's LDA)."""
        centred = sketches - self.centre
        return np.asarray(centred - (centred @ self.directions.T * self.damping) @ self.directions)


class Memory:
    """A few sketches of each category's labelled pages."""

    def __init__(self) -> None:
        self.sketches: dict[Hashable, list[Array]] = {}
        self.unnamed: list[list[Array]] = []  # of categories that are gone, kept for the background
        self._background: Background | None = None
        self._added = 0

    def remember(self, label: Hashable, page: Floats, seen: int, room: int) -> None:
        """Reservoir sampling, with a hash in place of a random draw so that a rebuild gives the same model."""
        kept = self.sketches.setdefault(label, [])
        del kept[room:]
        place = len(kept) if len(kept) < room else int(hash_ints(np.array([seen]))[0]) % seen
        if place < room:
            kept[place : place + 1] = [packed(page)]
            self._added += 1
            if self._added > len(self) // 20:
                self._background = None

    def __len__(self) -> int:
        return sum(map(len, self._groups()))

    @property
    def background(self) -> Background:
        if self._background is None:
            groups = [unpacked(np.array(kept[:KEPT])) for kept in self._groups() if kept]
            groups = groups or [np.zeros((1, 2 * WIDTH), np.float32)]
            residuals = np.concatenate([group - group.mean(axis=0) for group in groups])
            spreads, mixes = np.linalg.eigh(residuals @ residuals.T)
            chosen = np.flatnonzero(spreads > 1e-3)[-_DIRECTIONS:]
            spreads = spreads[chosen]
            self._background = Background(
                np.concatenate(groups).mean(axis=0),
                mixes[:, chosen].T @ residuals / np.sqrt(spreads)[:, None],
                spreads / (spreads + _RIDGE * len(residuals)),
            )
            self._added = 0
        return self._background

    def _groups(self) -> Iterable[list[Array]]:
        return (*self.sketches.values(), *self.unnamed)
