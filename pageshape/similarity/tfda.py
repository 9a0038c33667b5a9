"""Tag frequency distribution analysis (Cruz et al. 1998, section 2.1)."""

from __future__ import annotations

import numpy as np

from pageshape.features.arrays import Floats

EPSILON = 0.01
MAX_DISTANCE = 10_000.0


def normalised(weights: Floats) -> Floats:
    """Scale the last axis to sum to 1; equal weights where there is nothing to scale."""
    total = weights.sum(axis=-1, keepdims=True)
    return np.where(total > 0, weights / np.where(total > 0, total, 1), 1 / weights.shape[-1])


def category_weights(mean: Floats, deviation: Floats, epsilon: float = EPSILON) -> Floats:
    """Weights for a page against one category: A / (D + ε), normalised.

    >>> category_weights(np.array([6.0, 2.0]), np.array([0.99, 0.99])).tolist()
    [0.75, 0.25]
    """
    return normalised(mean / (deviation + epsilon))


def pair_weights(
    mean1: Floats, deviation1: Floats, mean2: Floats, deviation2: Floats, epsilon: float = EPSILON
) -> Floats:
    """Weights for two categories: A1 / (D1 + ε) · A2 / (D2 + ε), normalised."""
    return normalised(mean1 / (deviation1 + epsilon) * mean2 / (deviation2 + epsilon))


def distance(first: Floats, second: Floats, weights: Floats) -> Floats:
    """Σ (F1 - F2)² · w over the last axis, with frequencies in percent."""
    result: Floats = ((first - second) ** 2 * weights).sum(axis=-1)
    return result


def between_categories(
    mean1: Floats, deviation1: Floats, mean2: Floats, deviation2: Floats, epsilon: float = EPSILON
) -> float:
    """Artists and Lawyers, from the paper's Table 2:

    >>> artists = np.array([7.40, 5.40, 6.73, 1.14]), np.array([3.57, 2.70, 4.08, 0.80])
    >>> lawyers = np.array([6.95, 2.83, 10.62, 0.53]), np.array([3.22, 2.24, 4.54, 0.90])
    >>> round(between_categories(*artists, *lawyers), 3)
    6.533
    """
    weights = pair_weights(mean1, deviation1, mean2, deviation2, epsilon)
    return float(distance(mean1, mean2, weights))


def between_pages(first: Floats, second: Floats) -> float:
    """Each page is a category of one, with no deviation, so the weights follow F1 · F2.

    >>> between_pages(np.array([50.0, 50.0]), np.array([60.0, 40.0]))
    100.0
    """
    none = np.zeros_like(first)
    return round(between_categories(first, none, second, none), 9)


def to_category(page: Floats, mean: Floats, deviation: Floats) -> float:
    """
    >>> to_category(np.array([4.0, 6.0]), np.array([6.0, 2.0]), np.array([0.99, 0.99]))
    7.0
    """
    return float(distance(page, mean, category_weights(mean, deviation)))
