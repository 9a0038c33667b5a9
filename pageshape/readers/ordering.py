"""Putting captures in the order of their dates, so that history replays the same however its files are named."""

from __future__ import annotations

import logging
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import zstandard

from pageshape.core.items import PageItem

log = logging.getLogger("pageshape")
_WORTH_A_NOTE = 20_000  # captures


def by_date(items: Iterable[PageItem], folder: Path | None) -> Iterator[PageItem]:
    """Yield the items with a date, the oldest first, and then the others. Equal ones keep their order.

    Meanwhile they wait, compressed, in a nameless file in `folder`. Without one it is the system's.
    """
    places: list[tuple[float, int, int]] = []
    packer, unpacker = zstandard.ZstdCompressor(1), zstandard.ZstdDecompressor()
    with tempfile.TemporaryFile(dir=folder) as file:
        for item in items:
            start = file.tell()
            size = file.write(packer.compress(pickle.dumps(item)))
            places.append((float("inf") if item.fetched_at is None else item.fetched_at, start, size))
            if len(places) == _WORTH_A_NOTE:
                log.info("Reading all captures first, to store them in the order of their dates")
        for _, start, size in sorted(places):
            file.seek(start)
            yield pickle.loads(unpacker.decompress(file.read(size)))
