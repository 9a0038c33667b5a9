"""Zstandard for HTML: alone on its way to the store, and there with a dictionary of its site's pages."""

from __future__ import annotations

import zstandard

_LEVEL = 3


class Dictionary:
    """Sample pages as they are. What another page shares with them costs it a few bytes."""

    def __init__(self, samples: bytes) -> None:
        self.prepared = zstandard.ZstdCompressionDict(samples, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        self.prepared.precompute_compress(level=_LEVEL)


def compress(body: bytes, dictionary: Dictionary | None = None) -> bytes:
    prepared = dictionary.prepared if dictionary else None
    return zstandard.ZstdCompressor(_LEVEL, prepared, write_checksum=True).compress(body)


def decompress(data: bytes, dictionary: Dictionary | None = None) -> bytes:
    """Raises ValueError if the data is damaged."""
    try:
        return zstandard.ZstdDecompressor(dictionary.prepared if dictionary else None).decompress(data)
    except (zstandard.ZstdError, TypeError) as error:
        raise ValueError(str(error)) from None
