"""Bytes to text, the way a browser does it."""

from __future__ import annotations

import codecs
import re
import zlib

from w3lib.encoding import html_encoding, html_to_unicode, resolve_encoding

from pageshape.limits import MAX_BODY_BYTES

_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_MARKUP = re.compile(rb"\s*(?:\xef\xbb\xbf)?\s*<[a-zA-Z!?]")
_SIGNATURES = (b"%PDF-", b"%!PS", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"PK\x03\x04", b"RIFF")
_HTML_TYPES = ("", "text/html", "application/xhtml+xml", "application/octet-stream")
TOO_LARGE = f"larger than {MAX_BODY_BYTES >> 20} MB"


class NotAPageError(Exception):
    """These bytes hold no page; `state` names why."""

    def __init__(self, state: str, detail: str) -> None:
        super().__init__(detail)
        self.state = state
        self.detail = detail


def is_html_type(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower() in _HTML_TYPES


def gunzip(body: bytes) -> bytes:
    """Undo gzip, if there is any, without ever holding more than the body limit."""
    if body.startswith(b"\x1f\x8b"):
        parts, room = [], MAX_BODY_BYTES + 1
        while room > 0 and body.startswith(b"\x1f\x8b"):
            stream = zlib.decompressobj(wbits=31)
            try:
                parts.append(stream.decompress(body, room))
            except zlib.error as error:
                raise NotAPageError("error", f"damaged gzip data ({error})") from None
            room -= len(parts[-1])
            if room > 0 and not stream.eof:
                raise NotAPageError("error", "the gzip data is cut short")
            body = stream.unused_data
        body = b"".join(parts)
    if len(body) > MAX_BODY_BYTES:
        raise NotAPageError("too-large", TOO_LARGE)
    return body


def decode(body: bytes, content_type: str = "") -> bytes:
    """To UTF-8: by byte order mark, then header, then declaration, then the look of the bytes.

    Bytes that are UTF-8 already are passed on as they are; the parser replaces invalid ones.
    """
    if not is_html_type(content_type):
        raise NotAPageError("not-html", f"not HTML ({content_type.partition(';')[0][:80]})")
    body = gunzip(body)
    if not body or body.isspace():
        raise NotAPageError("empty", "empty")
    if not body.startswith(_BOMS) and "utf-16" not in content_type.lower():
        start = body[:1024]
        if start[:2] in (b"<\x00", b"\x00<"):
            return body.decode("utf-16-le" if start[0] else "utf-16-be", "replace").encode()
        if start.startswith(_SIGNATURES) or (
            len(_CONTROL.findall(start)) > len(start) // 50 and not _MARKUP.match(start)
        ):
            raise NotAPageError("not-html", "binary data, not HTML")
    if (encoding := html_encoding(content_type or None, body)) == "utf-8":
        return body.removeprefix(codecs.BOM_UTF8)
    header = f"text/html; charset={encoding}" if resolve_encoding(encoding) else content_type or None
    return html_to_unicode(header, body)[1].encode("utf-8", "replace")
