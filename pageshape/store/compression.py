"""How HTML is compressed, on its way to the store and in it."""

from __future__ import annotations

import zstandard

_LEVEL = 6


def compress(body: bytes) -> bytes:
    return zstandard.ZstdCompressor(_LEVEL, write_checksum=True).compress(body)


def decompress(data: bytes) -> bytes:
    return zstandard.ZstdDecompressor().decompress(data)
