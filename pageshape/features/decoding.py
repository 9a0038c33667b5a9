"""Bytes to text, the way a browser does it."""

from __future__ import annotations

import re
import zlib

from w3lib.encoding import html_to_unicode

from pageshape.items import PageState
from pageshape.limits import MAX_BODY_BYTES

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_MARKUP = re.compile(r"[\s\ufeff]*<[a-zA-Z!?]")
_SIGNATURES = (b"%PDF-", b"%!PS", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"PK\x03\x04", b"RIFF")
_HTML_TYPES = ("", "text/html", "application/xhtml+xml", "application/octet-stream")
TOO_LARGE = f"larger than {MAX_BODY_BYTES >> 20} MB"


class NotAPageError(Exception):
    """These bytes hold no page; `state` names why."""

    def __init__(self, state: PageState, detail: str) -> None:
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
                raise NotAPageError(PageState.ERROR, f"damaged gzip data ({error})") from None
            room -= len(parts[-1])
            if room > 0 and not stream.eof:
                raise NotAPageError(PageState.ERROR, "the gzip data is cut short")
            body = stream.unused_data
        body = b"".join(parts)
    if len(body) > MAX_BODY_BYTES:
        raise NotAPageError(PageState.TOO_LARGE, TOO_LARGE)
    return body


def to_text(body: bytes, content_type: str) -> str:
    return html_to_unicode(content_type or None, body)[1]


def decode(body: bytes, content_type: str = "") -> bytes:
    """To UTF-8, as a browser would. Raises `NotAPageError` for what is not HTML."""
    if not is_html_type(content_type):
        raise NotAPageError(PageState.NOT_HTML, f"not HTML ({content_type.partition(';')[0][:80]})")
    body = gunzip(body)
    if not body or body.isspace():
        raise NotAPageError(PageState.EMPTY, "empty")
    text = to_text(body, content_type)
    start = text[:1024]
    is_noisy = len(_CONTROL.findall(start)) > len(start) // 50 and not _MARKUP.match(start)
    if is_noisy or body.startswith(_SIGNATURES):
        raise NotAPageError(PageState.NOT_HTML, "binary data, not HTML")
    return text.encode("utf-8", "replace")
