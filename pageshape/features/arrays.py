"""Array types, stable hashing, and the packing of arrays into bytes."""

from __future__ import annotations

import itertools
import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Array = NDArray[Any]
V = TypeVar("V")

TERM_BITS = 20
TERM_MASK = (1 << TERM_BITS) - 1
ODD = -0x61C8864680B583EB  # a multiplier that spreads bits well


def hash_text(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


def hash_texts(texts: Iterable[str]) -> Ints:
    """Return the `hash_text` of each text, without a Python call for each."""
    encoded = map(str.encode, texts, itertools.repeat("utf-8"), itertools.repeat("replace"))
    return np.fromiter(map(zlib.crc32, encoded), np.int64)


def hash_ints(values: Array, salt: Array | int = 0) -> Ints:
    """Hash integers, with a salt, to 31 well-spread bits. The same on every platform."""
    mixed = (values.astype(np.int64, copy=False) + 1) * ODD + salt
    mixed = (mixed ^ (mixed >> 29)) * -0x40A7B892E31B1A47
    result: Ints = (mixed >> 32) & 0x7FFFFFFF
    return result


def places_of(marks: Array) -> Ints:
    """Return the marked positions. `numpy.flatnonzero` takes nearly three times as long on a page's arrays."""
    return marks.nonzero()[0]


def count(marks: Array) -> int:
    """How many are marked. `sum` takes five times as long."""
    return int(np.count_nonzero(marks))


def windows(data: bytes) -> Ints:
    """The eight bytes from each place on, as one number, without a copy."""
    return np.ndarray(len(data) - 7, "<i8", data, strides=(1,))


def numbered(texts: Iterable[str]) -> tuple[list[str], Ints]:
    """The distinct texts, after an empty one; and each text's place among those."""
    numbers = defaultdict(itertools.count(1).__next__, {"": 0})
    places = np.fromiter(map(numbers.__getitem__, texts), np.int64)
    return list(numbers), places


def expanded(sizes: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """For groups of these sizes that lie end to end: the places of the chosen groups' members, and the choice of each.

    >>> [one.tolist() for one in expanded(np.array([2, 0, 1]), np.array([2, 0, 1, 0]))]
    [[2, 0, 1, 0, 1], [0, 1, 1, 3, 3]]
    """
    counts = sizes.take(chosen)
    choices = np.arange(len(chosen)).repeat(counts)
    return np.arange(len(choices)) + (sizes.cumsum().take(chosen) - counts.cumsum()).take(choices), choices


def runs(ordered: Array) -> Ints:
    """Where each run of equal values starts. Sorting and this are quicker than `numpy.unique`."""
    return run_edges(ordered)[:-1]


def distinct(values: Array) -> Array:
    """Return the distinct values in order. `numpy.unique` takes several times as long on a page's."""
    ordered = np.sort(values)
    return ordered.take(runs(ordered))


def run_edges(ordered: Array) -> Ints:
    """The same, and where the last run ends."""
    is_edge = np.empty(len(ordered) + 1, dtype=bool)
    is_edge[0] = is_edge[-1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    return is_edge.nonzero()[0]


def steps(values: Array) -> Array:
    """Each value less the one before, which `cumsum` undoes. Quicker than `numpy.diff`."""
    found = values.copy()
    found[1:] -= values[:-1]
    return found


class Memo(dict[str, V], Generic[V]):
    """A bounded cache of a function of strings, whose hits cost one dictionary look-up."""

    def __init__(self, function: Callable[[str], V], size: int = 100_000) -> None:
        super().__init__()
        self._function = function
        self._size = size

    def __missing__(self, key: str) -> V:
        if len(self) >= self._size:
            self.clear()
        value = self._function(key)
        if len(key) < 400:
            self[key] = value
        return value


def pack(header: Mapping[str, Any], arrays: Mapping[str, Array], level: int = 4, usual: bytes = b"") -> bytes:
    """Plain numbers and JSON in one zlib stream, whose checksum exposes damage.

    Integers take the narrowest type that holds them, and the bytes of each array are grouped
    by significance, which compresses far better. `usual` is text that the stream need not spell out.
    """
    index, parts = [], []
    for name, array in arrays.items():
        # All the values' bits together need as wide a type as the largest, and have a sign if any has.
        if array.dtype.kind in "iu" and array.size and (bits := np.bitwise_or.reduce(array, None)) >= 0:
            array = array.astype(np.min_scalar_type(bits))
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        index.append((name, array.dtype.str, array.shape))
        parts.append(array.reshape(-1).view(np.uint8).reshape(-1, array.itemsize).T.tobytes())
    start = json.dumps([header, index], separators=(",", ":")).encode()
    packer = zlib.compressobj(level, zdict=usual) if usual else zlib.compressobj(level)
    return packer.compress(b"".join((start, b"\n", *parts))) + packer.flush()


def unpack(data: bytes, widen: bool = True, usual: bytes = b"") -> tuple[dict[str, Any], dict[str, Array]]:
    """The inverse of `pack`; `widen` makes integers int64. Raises ValueError on damaged data."""
    try:
        unpacker = zlib.decompressobj(zdict=usual)
        raw = unpacker.decompress(data)
        if not unpacker.eof:
            raise ValueError("the data is cut short")
        offset = raw.index(b"\n") + 1
        header, index = json.loads(raw[:offset])
        arrays = {}
        for name, kind, shape in index:
            dtype, size = np.dtype(kind), 1
            for extent in shape:
                size *= extent
            planes = np.frombuffer(raw, np.uint8, size * dtype.itemsize, offset)
            offset += planes.size
            planes = planes.reshape(dtype.itemsize, -1)
            # Stacking is many times quicker for a model's tables, and transposing for a page's small arrays.
            interleaved = np.stack(list(planes), axis=1) if size > 10_000 else planes.T.copy()
            array = interleaved.view(dtype).reshape(shape)
            arrays[name] = array.astype(np.int64) if widen and dtype.kind in "iu" else array
    except (zlib.error, TypeError) as error:
        raise ValueError(str(error)) from None
    return header, arrays
