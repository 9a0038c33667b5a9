"""The default layout measure: which arrangements of tags a page has, not how many of each."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pageshape.features.arrays import Array, Floats, Ints, Mask, distinct, hash_ints, places_of
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import INLINE, tag_set

_NOISE = (INLINE & ~tag_set("a span")) | tag_set("source option meta link")
MOVED = 0.1  # the distance between two fetches from which a detector may want the earlier one
REBUILT = 0.35  # the distance from which a drawing of one version no longer shows the other
SIMHASH_BYTES = 32
_SPACE = 1 << 16
_LOCAL = 1 << 15


def paths(skeleton: Skeleton) -> Ints:
    """A hash of the whole line of tags from the root to each element."""
    own = hash_ints(skeleton.tags, skeleton.depths << 8)
    closing = np.bincount(skeleton.ends, own, len(skeleton) + 1)[:-1].astype(np.int64)
    return np.cumsum(own - closing)


def shingles(skeleton: Skeleton, within: Mask | None = None) -> Array:
    """The set of a page's arrangements, as ascending 16-bit hashes.

    An element gives its whole path, its last four tags, and its path with the tag of the
    sibling after it. Class names play no part, and a repeat adds nothing.
    """
    tags, parents = skeleton.tags, skeleton.parents
    chosen = places_of((skeleton.body if within is None else within) & ~_NOISE[tags])
    whole = paths(skeleton)[chosen]
    tail, above = tags[chosen], chosen
    for _ in range(3):
        above = parents[above]
        tail = tail * 256 + tags[above]
    after = np.minimum(skeleton.ends[chosen], len(skeleton) - 1)
    differs = (parents[after] == parents[chosen]) & (tags[after] != tags[chosen])
    differs &= ~INLINE[tags[after]] & ~INLINE[tags[chosen]]
    placed = np.concatenate((hash_ints(whole, 1), hash_ints(whole, tags[after] + 3)[differs])) % _LOCAL
    return distinct(np.concatenate((placed, _LOCAL + hash_ints(tail, 2) % _LOCAL)).astype("<u2"))


def local(page: Array) -> Array:
    """Only the last-four-tags shingles, which a new wrapper around the whole page leaves alone."""
    part: Array = page[page >= _LOCAL]
    return part


def unwrapped(tree: Skeleton) -> Skeleton:
    """The same page without each `div` that only wraps: one that has a single child, or is its parent's only one."""
    children = np.bincount(tree.parents[1:], minlength=len(tree))
    wraps = tree.where("div") & (children > 0) & ((children == 1) | (children[tree.parents] == 1))
    columns = (
        tree.tags,
        tree.depths - tree.levels(wraps),
        tree.words,
        tree.roles,
        tree.colspans,
        tree.rowspans,
    )
    return Skeleton(*(one[~wraps] for one in columns))


def from_bytes(data: bytes) -> Array:
    return np.frombuffer(data, "<u2")


def similarities(page: Array, others: Sequence[Array]) -> Floats:
    """The cosine between one set of shingles and each of many."""
    if not others:
        return np.zeros(0)
    present = np.zeros(_SPACE, dtype=bool)
    present[page] = True
    sizes = np.fromiter(map(len, others), np.int64, len(others))
    found = np.concatenate(([0], np.cumsum(present[np.concatenate(others)])))
    ends = np.cumsum(sizes)
    cosines: Floats = (found[ends] - found[ends - sizes]) / np.sqrt(np.maximum(sizes * len(page), 1))
    return cosines


def distance(first: Array, second: Array) -> float:
    """One minus the cosine of two sets of shingles: 0 for one template, 1 for nothing shared."""
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return 1 - shared / (len(first) * len(second)) ** 0.5 if len(first) and len(second) else 1.0


def simhash(page: Array) -> bytes:
    """Return a SimHash of the shingles. Two differ in a share of their bits that follows the sets' angle."""
    noise = hash_ints(page[:, None].astype(np.int64) * 16 + np.arange(SIMHASH_BYTES // 2))
    bits = np.unpackbits(noise.astype("<u2").view(np.uint8), axis=1)
    return np.packbits(2 * bits.sum(axis=0, dtype=np.int32) > len(page)).tobytes()
