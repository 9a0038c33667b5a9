"""Bytes to text, the way a browser does it."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from pageshape.core import codings
from pageshape.core.items import PageState
from pageshape.core.limits import MAX_BODY_BYTES

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_MARKUP = re.compile(r"[\s\ufeff]*<[a-zA-Z!?]")
_NOT_PAGES = {
    "a ZIP file; unpack it first": rb"PK\x03\x04",
    "a tar file; unpack it first": rb".{257}ustar[\x00 ]",
    "a compressed file; unpack it first": rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a"
    rb"|\x28\xb5\x2f\xfd|.\x2a\x4d\x18",
    "a web archive": rb"WARC/[01]\.|filedesc://",
    "a MIME message": rb"(?:[\w-]+:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)*?Content-Type: *(?:multipart|message)/",
    "a property list": rb"bplist0",
    "an SQLite database": rb"SQLite format 3",
    "JSON": rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)*\{\s*"[^"]*"\s*:|\s*\[\s*"',
    "a sitemap or feed": rb"(?:\xef\xbb\xbf)?(?:\s*+<[?!][^>]*>)*+\s*<(?:urlset|sitemapindex|rss|feed|rdf:RDF)[\s>]",
    "binary data": rb"%PDF-|%!PS|\x89PNG|GIF8|\xff\xd8\xff|RIFF",
}
_NOT_A_PAGE = re.compile(b"|".join(b"(%s)" % pattern for pattern in _NOT_PAGES.values()), re.DOTALL)
_MEDIA_TYPE = re.compile(r"(?:^|,)\s*([\w.+-]+/[\w.+-]+)")
_UNKNOWN_TYPES = ("", "application/octet-stream", "application/unknown", "unknown/unknown")
_HTML_TYPES = ("text/html", "application/xhtml+xml", *_UNKNOWN_TYPES)
TOO_LARGE = f"larger than {MAX_BODY_BYTES >> 20} MB"


class NotAPageError(Exception):
    """These bytes hold no page; `state` names why."""

    def __init__(self, state: PageState, detail: str) -> None:
        super().__init__(detail)
        self.state = state
        self.detail = detail


def media_type(content_type: str) -> str:
    """Return the type that a browser takes from a Content-Type header: the last valid one, or "" for none.

    >>> [media_type(value) for value in ("text/plain, Text/HTML, */*", "text/html,charset=utf-8", "html")]
    ['text/html', 'text/html', '']
    """
    return str(next(reversed(_MEDIA_TYPE.findall(re.sub(r'"[^"]*"', "", content_type))), "")).lower()


def is_html_type(content_type: str) -> bool:
    return media_type(content_type) in _HTML_TYPES


def is_archived_page_type(content_type: str) -> bool:
    """In an archive, an octet stream is a download."""
    return is_html_type(content_type) and "octet" not in media_type(content_type)


def gunzip(body: bytes) -> codings.Decoded:
    """Undo gzip, if there is any, without ever holding more than the body limit."""
    try:
        decoded = codings.gunzip(body, MAX_BODY_BYTES)
    except ValueError as error:
        raise NotAPageError(PageState.ERROR, str(error)) from None
    if len(decoded.body) > MAX_BODY_BYTES:
        raise NotAPageError(PageState.TOO_LARGE, TOO_LARGE)
    return decoded


def to_text(body: bytes, content_type: str) -> str:
    return html_to_unicode(content_type or None, body)[1]


class Markup(NamedTuple):
    utf8: bytes
    encoding: str  # that it was served in


def decode(body: bytes, content_type: str = "") -> Markup:
    """To UTF-8, as a browser would. Raises `NotAPageError` for what is not HTML."""
    if not is_html_type(content_type):
        raise NotAPageError(PageState.NOT_HTML, f"not HTML ({media_type(content_type)[:80]})")
    if not body or body.isspace():
        raise NotAPageError(PageState.EMPTY, "empty")
    if other := _NOT_A_PAGE.match(body, 0, 4096):
        what, _, advice = list(_NOT_PAGES)[(other.lastindex or 0) - 1].partition(";")
        raise NotAPageError(PageState.NOT_HTML, f"{what}, not HTML{advice and ';'}{advice}")
    encoding, text = html_to_unicode(content_type or None, body)
    start = text[:1024]
    if len(_CONTROL.findall(start)) > len(start) // 50 and not _MARKUP.match(start):
        raise NotAPageError(PageState.NOT_HTML, "binary data, not HTML")
    is_as_served = encoding == "utf-8" and "\ufffd" not in text  # which saves encoding it again
    return Markup(body.removeprefix(BOM_UTF8) if is_as_served else text.encode("utf-8", "replace"), encoding)
