"""Tests of the newest sites against a reference made of the earliest."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pageshape.features.arrays import Array, Floats, Ints
from pageshape.similarity import tfda

# Thresholds on z. They are high because the tests are repeated as sites arrive, on every tag or category.
_ONE_TAG, _THREE_TAGS = 6.0, 4.2
_SHARE_THRESHOLD = 4.25
_ADWIN_DELTA = 1e-4
_LEAST_MOVE = 0.04  # in a share


@dataclass(frozen=True)
class Finding:
    """`level` reaches 1 at the threshold. `scores` has a signed z for each column."""

    level: float
    scores: Floats
    before: Floats
    after: Floats


def _ranks(tags: Floats) -> Floats:
    """Return twice the rank of each value in its column. Equal values share the mean of theirs."""
    order = tags.T.argsort(axis=1) + len(tags) * np.arange(tags.shape[1])[:, None]
    ordered, places = tags.T.ravel()[order], np.arange(order.size)
    is_first = np.ones(order.shape, dtype=bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = places[is_first.ravel()]
    sizes = np.diff(starts, append=order.size)
    ranks = np.empty(order.size)
    ranks[order.ravel()] = (2 * (starts % len(tags)) + sizes).repeat(sizes)
    return ranks.reshape(order.shape).T


def largest_shifts(tags: Floats) -> Floats:
    """Return the largest z that `tag_shift` finds if the rows are cut after the first, the second, and so on."""
    return np.asarray(np.abs(_shifts(tags, np.arange(1, len(tags)))).max(axis=1))


def _shifts(tags: Floats, cuts: Ints) -> Floats:
    """Return, for a cut before each of these rows, the rank-sum z of each tag that enough sites use on either side."""
    used = tags.any(axis=0)  # most tags never are
    ranks, before = _ranks(tags[:, used]), cuts[:, None]
    after = len(tags) - before

    def means(values: Array) -> tuple[Floats, Floats]:
        running = values.cumsum(axis=0)
        return running[cuts - 1] / before, (running[-1] - running[cuts - 1]) / after

    (old_rank, new_rank), (old_use, new_use) = means(ranks), means(tags[:, used] > 0)
    spread = ranks.std(axis=0) * np.sqrt(1 / before + 1 / after)
    shifts = np.zeros((len(cuts), tags.shape[1]))
    shifts[:, used] = ((old_use > 0.2) | (new_use > 0.3)) * (new_rank - old_rank) / np.maximum(spread, 1e-9)
    return shifts


def tag_shift(before: Floats, after: Floats) -> Finding:
    """Rank-sum z for each tag that enough sites use. Several tags must move, or one very far."""
    (scores,) = _shifts(np.vstack((before, after)), np.array([len(before)]))
    largest = np.sort(np.abs(scores))[::-1]
    return Finding(max(largest[0] / _ONE_TAG, largest[2] / _THREE_TAGS), scores, before, after)


def sudden_change(tags: Floats, reference: int) -> int | None:
    """The row at which ADWIN last finds a step in the TFDA distance from the first `reference` rows.

    It is replayed, because its state cannot be saved in a form that later releases of river will read.
    """
    from river.drift import ADWIN  # which takes over a second

    mean, deviation = tags[:reference].mean(axis=0), tags[:reference].std(axis=0)
    detector, found = ADWIN(delta=_ADWIN_DELTA, clock=1), None
    for row, distance in enumerate(
        tfda.distance(tags, mean, tfda.category_weights(mean, deviation)).tolist()
    ):
        detector.update(distance)
        if detector.drift_detected:
            found = row + 1 - int(detector.width)
    return found


def share_shift(before: Floats, after: Floats, sites: tuple[int, int]) -> Finding:
    """The signed root of a G-test for each category's share. A row is one visit's shares."""
    old, new = before.mean(axis=0), after.mean(axis=0)
    scores = share_scores(old, sites[0], new, sites[1]) * (np.abs(new - old) >= _LEAST_MOVE)
    return Finding(float(np.abs(scores).max() / _SHARE_THRESHOLD), scores, before, after)


def share_scores(old: Floats, old_count: int, new: Floats, new_count: int) -> Floats:
    pooled = (old * old_count + new * new_count) / (old_count + new_count)

    def divergence(share: Floats) -> Floats:
        sides, expected = np.array([share, 1 - share]), np.array([pooled, 1 - pooled])
        ratios = np.maximum(sides, 1e-12) / np.maximum(expected, 1e-12)
        return np.asarray((sides * np.log(ratios)).sum(axis=0))

    g = 2 * (old_count * divergence(old) + new_count * divergence(new))
    scores: Floats = np.sign(new - old) * np.sqrt(np.maximum(g, 0))
    return scores


def onset(before: Floats, after: Floats, scores: Floats) -> int:
    """The row of `after` from which it lies, along the direction that moved, on the new side."""
    strongest = np.abs(scores) >= 0.6 * np.abs(scores).max()
    direction = scores * strongest / (np.vstack((before, after)).std(axis=0) + 1e-9)
    old, new = (before @ direction).mean(), after @ direction
    past_midpoint = new - (old + new.mean()) / 2
    from_here_on = np.cumsum(past_midpoint[::-1])[::-1]
    return int(np.argmax(from_here_on))


def moved_shares(names: Sequence[str], old: Floats, new: Floats, scores: Floats) -> str:
    """
    >>> moved_shares(["forum", "links"], np.array([0.1, 0.0]), np.array([0.0, 0.3]), np.array([-3, 5]))
    'links 0% → 30% (new), forum 10% → 0% (vanished)'
    """
    parts = []
    for k in map(names.index, most_moved(names, old, new, scores)):
        note = ""
        if not old[k]:
            note = " (new)"
        elif not new[k] and scores[k] <= -3:
            note = " (vanished)"
        parts.append(f"{names[k]} {old[k]:.0%} → {new[k]:.0%}{note}")
    return ", ".join(parts)


def guesses(unsure: Mapping[str, int], pages: Mapping[str, int], names: Iterable[str]) -> str:
    """Say how many pages of these categories are unsure, as a further sentence of an event; or nothing if none is.

    >>> guesses({"forum": 3}, {"forum": 40, "links": 9}, ["forum", "links"])
    '. Of the later pages, 37 are surely forum and 3 only probably'
    """
    parts = [
        f"{pages[name] - unsure[name]:,} are surely {name} and {unsure[name]:,} only probably"
        for name in names
        if unsure.get(name)
    ]
    return f". Of the later pages, {'; '.join(parts)}" if parts else ""


def most_moved(names: Sequence[str], old: Floats, new: Floats, scores: Floats) -> list[str]:
    """Return the few categories whose shares have moved most surely."""
    return [names[k] for k in np.argsort(-np.abs(scores))[:4] if abs(new[k] - old[k]) >= 0.02]
