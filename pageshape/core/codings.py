"""Undoing gzip, deflate, Brotli and Zstandard within a size limit, and noticing a stream that is cut."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import NamedTuple

import brotli
import zstandard

GZIP_MAGIC = b"\x1f\x8b"
_SLICE = 4096


class Decoded(NamedTuple):
    body: bytes  # longer than the limit if there is more
    is_cut: bool = False


def _gzip(data: bytes, room: int) -> Decoded:
    """Members are fed in slices, as zlib copies all that follows each one."""
    body, offset = bytearray(), 0
    while len(body) < room and (not offset or data.startswith(GZIP_MAGIC, offset)):
        stream = zlib.decompressobj(31)
        while not stream.eof and len(body) < room and (part := data[offset : offset + _SLICE]):
            body += stream.decompress(part, room - len(body))
            offset += len(part) - len(stream.unused_data)
    return Decoded(bytes(body), not stream.eof)


def _deflate(data: bytes, room: int) -> Decoded:
    """Servers send it with and without zlib's header."""
    has_header = data[0] & 15 == 8 and int.from_bytes(data[:2]) % 31 == 0
    stream = zlib.decompressobj(15 if has_header else -15)
    return Decoded(stream.decompress(data, room), not stream.eof)


def _brotli(data: bytes, room: int) -> Decoded:
    stream = brotli.Decompressor()
    body = stream.process(data, output_buffer_limit=room)
    while len(body) < room and (more := stream.process(b"", output_buffer_limit=room)):
        body += more
    return Decoded(body, not stream.is_finished())


def _zstd(data: bytes, room: int) -> Decoded:
    body = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(room)
    if len(body) >= room:
        return Decoded(body)
    stream = zstandard.ZstdDecompressor().decompressobj()  # it has no limit, but tells where a frame ends
    stream.decompress(data)
    return Decoded(body, not stream.eof)


_DECODERS: dict[str, Callable[[bytes, int], Decoded]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
ACCEPTED = "gzip, deflate, br, zstd"


def decompress(body: bytes, content_encoding: str, limit: int) -> Decoded:
    """Undo the codings that a Content-Encoding header lists. Raises ValueError for damaged data.

    Markup that does not decode is taken as it is: archives often keep the header beside a decoded body.

    >>> decompress(zlib.compress(b"<p>Tea"), "deflate", 99), decompress(b"<p>Tea", "gzip", 99).body
    (Decoded(body=b'<p>Tea', is_cut=False), b'<p>Tea')
    """
    is_cut = False
    for name in reversed(content_encoding.lower().replace(",", " ").split()):
        if name not in _DECODERS or not body or len(body) > limit:
            continue
        is_markup = body[:200].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
        try:
            decoded = _DECODERS[name](body, limit + 1)
        except (zlib.error, brotli.error, zstandard.ZstdError) as error:
            if is_markup or (_DECODERS[name] is _gzip and not body.startswith(GZIP_MAGIC)):
                continue
            raise ValueError(f"damaged {name} data ({error})") from None
        if not (is_markup and decoded.is_cut and len(decoded.body) <= limit):
            body, is_cut = decoded.body, is_cut or decoded.is_cut
        if is_cut and not body:
            raise ValueError(f"the {name} data is cut short")
    return Decoded(body, is_cut)


def gunzip(body: bytes, limit: int) -> Decoded:
    """For a file that may be gzipped, whatever its name or headers say."""
    return decompress(body, "gzip", limit) if body.startswith(GZIP_MAGIC) else Decoded(body)
