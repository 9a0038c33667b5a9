"""Scores for categories with too few labels for the margin learner.

A category taught late has met almost no counter-examples, and ten labels cannot place its
threshold. So each category keeps a few sketches: random projections from which no word can be
read back. A few-shot category is a ridge regression of its sketches against all others, scaled by
its leave-one-out scores so that it competes fairly with the margins of the others.
"""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from pageshape.classifier.vectors import Vector
from pageshape.features.arrays import Array, Floats, hash_ints

WIDTH = 2048
KEPT = 40  # sketches for each category
KEPT_WHILE_FEW_SHOT = 150
_RIDGE = 4.0
_SCALE = 250.0  # sketches are stored as int8
_PER_DEVIATION = 0.5  # of the others' scores; two deviations reach the boundary
_SPAN = 2.6  # at most this much from the others' mean to that of the category's own pages


def sketch(halves: tuple[Vector, Vector]) -> Floats:
    """A count sketch of each half."""
    parts = []
    for vector in halves:
        hashed = hash_ints(vector.ids)
        parts.append(np.bincount(hashed % WIDTH, vector.values * (hashed >> 20 & 2) - vector.values, WIDTH))
    return np.array(parts, float)


class Memory:
    def __init__(self) -> None:
        self.sketches: dict[Hashable, list[Array]] = {}

    def remember(self, label: Hashable, halves: tuple[Vector, Vector], seen: int, room: int) -> None:
        """Reservoir sampling, with a hash in place of a random draw so that a rebuild gives the same model."""
        kept = self.sketches.setdefault(label, [])
        del kept[room:]
        place = len(kept) if len(kept) < room else int(hash_ints(np.array([seen]))[0]) % seen
        if place < room:
            kept[place : place + 1] = [(sketch(halves) * _SCALE).round().clip(-127, 127).astype(np.int8)]

    def others(self, label: Hashable) -> int:
        return sum(len(kept) for other, kept in self.sketches.items() if other != label)

    def fit(self, categories: list[Hashable], alpha: float) -> tuple[Floats, Floats]:
        """Weights (half, WIDTH, category) and offsets (half, category) that turn sketches to scores."""
        labels = [label for label, kept in self.sketches.items() for _ in kept]
        data = np.array([one for kept in self.sketches.values() for one in kept], np.float32)
        data = data.transpose(1, 0, 2) / np.float32(_SCALE)
        # Ridge regression in its dual form, for each half; its inverse also gives the leave-one-out scores.
        grams = (data @ data.transpose(0, 2, 1)).astype(float)
        inverse = np.linalg.inv(grams + _RIDGE * np.eye(len(labels)))
        own = np.array([[label == one for one in categories] for label in labels])
        duals = inverse @ own
        held_out = own - duals / np.einsum("hii->hi", inverse)[:, :, None]
        fitted = grams @ duals
        weights, offsets = np.zeros((2, WIDTH, len(categories))), np.zeros((2, len(categories)))
        shares = np.array([alpha, 1 - alpha])
        for k in range(len(categories)):  # scale each so that the other categories' pages score about -1
            mine, rest = own[:, k], held_out[:, ~own[:, k], k]
            centre, spread = rest.mean(axis=1), rest.std(axis=1) + 1e-9
            typical = held_out[:, mine, k] if mine.sum() > 2 else 0.8 * fitted[:, mine, k]
            reach = shares @ ((typical.mean(axis=1) - centre) / spread)
            noise = (shares @ (rest / spread[:, None])).std() + 1e-9
            gain = min(_PER_DEVIATION / noise, _SPAN / max(reach, 1e-9)) / spread
            weights[:, :, k] = np.einsum("hnw,hn->hw", data, duals[:, :, k]) * gain[:, None]
            offsets[:, k] = -1 - centre * gain
        return weights, offsets
