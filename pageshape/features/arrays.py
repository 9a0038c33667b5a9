"""Array types, stable hashing, and the packing of arrays into bytes."""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Mapping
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


def hash_text(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


def hash_ints(values: Array, salt: Array | int = 0) -> Ints:
    """Hash integers, with a salt, to 31 well-spread bits. The same on every platform."""
    mixed = (values.astype(np.int64) + 1) * -0x61C8864680B583EB + salt
    mixed = (mixed ^ (mixed >> 29)) * -0x40A7B892E31B1A47
    result: Ints = (mixed >> 32) & 0x7FFFFFFF
    return result


def runs(ordered: Array) -> Ints:
    """Where each run of equal values starts. Sorting and this are quicker than `numpy.unique`."""
    return run_edges(ordered)[:-1]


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
        if array.dtype.kind in "iu" and array.size and array.min() >= 0:
            array = array.astype(np.min_scalar_type(array.max()))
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
