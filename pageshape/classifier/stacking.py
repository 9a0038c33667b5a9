"""How much each term counts, learned from test-then-train results."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from pageshape.features.arrays import Floats


class Terms(NamedTuple):
    """A page's distances to every category, each from 0 to 1: two of structure, and then two of content."""

    layout: Floats
    tfda: Floats
    wording: Floats
    cosine: Floats


TERMS = Terms._fields
_PRIOR = np.array([5.5, 0.5, 8.0, 2.0])
_FLOOR = 0.05  # no term ever drops out altogether
_PULL = 0.15  # towards the prior, which matters only while there are few results
_WINDOW = 2000
_EVERY = 50


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Floats = raised / raised.sum(axis=-1, keepdims=True)
    return shares


class Stacker:
    """Probabilities are softmax(-Σ weight · term). The weights maximise recent likelihood.

    Their sum is the sharpness of `confidence`, and structure's part of it is α.
    """

    def __init__(self) -> None:
        self.weights = _PRIOR.copy()
        self.anchor = _PRIOR.copy()
        self.pull = _PULL
        self._results: deque[Floats] = deque(maxlen=_WINDOW)
        self._pending = 0

    @property
    def sharpness(self) -> float:
        return float(self.weights.sum())

    @property
    def alpha(self) -> float:
        return float(self.weights[:2].sum() / self.weights.sum())

    def halves(self, terms: Terms) -> Floats:
        """Return a row of structure distances and one of content distances: each a weighted mean of its two terms."""
        layout, tfda, wording, cosine = self.weights.tolist()
        structure = (layout * terms.layout + tfda * terms.tfda) / (layout + tfda)
        return np.array([structure, (wording * terms.wording + cosine * terms.cosine) / (wording + cosine)])

    def record(self, found: Terms, truth: int) -> None:
        """Note a page's terms from before it was learned, with the index of its true category."""
        terms = np.array(found)
        self._results.append((terms - terms[:, truth : truth + 1]).T)
        self._pending += 1
        if self._pending >= max(_EVERY, len(self._results) // 4):
            self.refit()

    def refit(self) -> None:
        if not self._pending:
            return
        self._pending = 0
        width = max(map(len, self._results))
        gaps = np.zeros((len(self._results), width, len(TERMS)))
        absent = np.full(gaps.shape[:2], -np.inf)
        for row, result in enumerate(self._results):
            gaps[row, : len(result)], absent[row, : len(result)] = result, 0
        for _ in range(8):  # Newton's method on the terms that are not held at the floor
            shares = softmax(absent - gaps @ self.weights)
            expected = np.einsum("nk,nkt->nt", shares, gaps)
            slope = self.pull * (self.weights - self.anchor) - expected.sum(axis=0)
            flat = gaps.reshape(-1, len(TERMS))
            curve = flat.T @ (flat * shares.reshape(-1, 1)) - expected.T @ expected
            curve += self.pull * np.eye(len(TERMS))
            free = (self.weights > _FLOOR) | (slope < 0)
            step = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
            self.weights[free] = np.maximum(self.weights[free] - step.clip(-2, 2), _FLOOR)

    def resume(self, weights: Floats, labels: int) -> None:
        """Go on from saved weights, trusting them as far as the labels behind them warrant."""
        self.weights, self.anchor = weights.copy(), weights.copy()
        self.pull = _PULL + min(labels / 200, 4)
