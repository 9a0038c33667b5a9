"""The TFDA term: how far a page's tags are from each category's means, in deviations.

Cruz et al. weigh each category's tags by its own means and deviations, which makes the distances to different
categories incomparable. Here the deviations of all categories are pooled, and tags that vary together, as `ul` and
`li` do, count as one. That is the Mahalanobis distance of Fisher's discriminant.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pageshape.classifier.profiles import LOG_SHARES, Moments
from pageshape.features.arrays import Array, Floats

_LEAST_VARIANCE = 0.005
_SHRINKAGE = 0.1  # of the correlations, towards none
_HALF_WAY = 20.0  # squared deviations beyond the nearest category, at which the distance is a half


class Correlations:
    """How tags vary together within a category. It is worked out again whenever its pages have grown by a tenth."""

    def __init__(self, products: Array | None = None, pages: int = 0) -> None:
        self.products = np.eye(LOG_SHARES, dtype=np.float32) if products is None else products  # their mean
        self.pages = pages
        self._waiting: list[Floats] = []
        self._inverse: Array | None = None

    def update(self, residual: Floats) -> None:
        """Add a page's difference from its category's mean."""
        self._waiting.append(residual)
        if len(self._waiting) < max(50, self.pages // 10):
            return
        rows, self._waiting, self._inverse = np.array(self._waiting, np.float32), [], None
        self.products = (self.products * self.pages + rows.T @ rows) / np.float32(self.pages + len(rows))
        self.pages += len(rows)

    @property
    def inverse(self) -> Array:
        if self._inverse is None:
            deviations = np.sqrt(self.products.diagonal() + _LEAST_VARIANCE)
            trust = (1 - _SHRINKAGE) * self.pages / (self.pages + LOG_SHARES)
            correlations = trust * self.products / np.outer(deviations, deviations)
            np.fill_diagonal(correlations, 1)
            self._inverse = np.linalg.inv(correlations).astype(np.float32)
        return self._inverse


class TagDistance:
    """The term for one moment's profiles. `replace` follows a profile as it moves."""

    def __init__(self, profiles: Sequence[Moments], correlations: Correlations) -> None:
        self._correlations = correlations
        self._means = np.array([one.mean for one in profiles], np.float32).reshape(-1, LOG_SHARES)
        self._squares = np.array([one.squares for one in profiles]).reshape(-1, LOG_SHARES)
        self._pages = np.array([one.weight for one in profiles])
        self._table: tuple[Array, Array, Array] | None = None

    def replace(self, index: int, profile: Moments) -> None:
        self._means[index], self._squares[index], self._pages[index] = (
            profile.mean,
            profile.squares,
            profile.weight,
        )
        self._table = None

    def squared_deviations(self, log_shares: Floats) -> Floats:
        """Return the squared Mahalanobis distance to each category; infinity for one that has no profile."""
        page = log_shares.astype(np.float32) / self._fitted()[0]
        return self._but_for_a_constant(log_shares) + float(page @ self._correlations.inverse @ page)

    def distances(self, log_shares: Floats) -> Floats:
        """Return a distance from 0 to 1 for each category. All are 0 if none has a profile."""
        if not self._pages.any():
            return np.zeros(len(self._pages))
        squares = self._but_for_a_constant(log_shares)
        return np.asarray(1 - _HALF_WAY / (_HALF_WAY + squares - squares.min()))

    def _but_for_a_constant(self, log_shares: Floats) -> Floats:
        deviations, weights, lengths = self._fitted()
        squares = lengths - 2 * weights @ (log_shares.astype(np.float32) / deviations)
        return np.where(self._pages > 0, squares.astype(float), np.inf)

    def _fitted(self) -> tuple[Array, Array, Array]:
        """Return the pooled deviations, each category's weights, and the squared length of its means."""
        if self._table is None:
            variances = self._squares.sum(axis=0) / max(1, self._pages.sum()) + _LEAST_VARIANCE
            deviations = np.sqrt(variances).astype(np.float32)
            means = self._means / deviations
            weights = means @ self._correlations.inverse
            self._table = deviations, weights, np.einsum("ij,ij->i", weights, means)
        return self._table
