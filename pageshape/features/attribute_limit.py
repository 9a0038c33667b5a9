"""Finding a tag with too many attributes before libxml2 does, whose time grows with their square."""

from __future__ import annotations

import re

from pageshape.core.limits import MAX_ATTRIBUTES

_ATTRIBUTE = r"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_RAW_TEXT = "|".join(
    rf"(?i:{tag}(?=[\s/>])(?:{_ATTRIBUTE}){{0,{MAX_ATTRIBUTES}}}+[\s/]*+>(?:[^<]++|<(?!/{tag}))*+)"
    for tag in ("script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes")
)
# Reads markup as the tokenizer does, and stops at a tag that has too many attributes.
_WITHIN_LIMIT = re.compile(
    rf"""(?:[^<]*+<(?:/|(?=[sStTxXiInN])(?:{_RAW_TEXT})
        |[a-zA-Z][^\s/>]*+(?:{_ATTRIBUTE}){{0,{MAX_ATTRIBUTES}}}+[\s/]*+(?:>|\Z)
        |!--(?:-?>|(?s:.*?)(?:--!?>|\Z))|[!?][^>]*+|(?![a-zA-Z])))*+[^<]*+""".encode(),
    re.VERBOSE,
)
_SEPARATORS = b" \t\n\r\f\v/\"'"  # one comes before every attribute
_SHORT = 2 * MAX_ATTRIBUTES  # bytes, too few for more attributes than that


def is_exceeded(data: bytes) -> bool:
    """Return True if a tag in this HTML has more than `MAX_ATTRIBUTES`."""
    return not (_has_only_small_tags(data) or _WITHIN_LIMIT.fullmatch(data))


def _has_only_small_tags(data: bytes) -> bool:
    """Hop through the page from one sure end of a tag to another. False means only that it has to be read in full."""
    start = data.find(b"<")
    while 0 <= start < len(data) - _SHORT:
        end = data.rfind(b">", start, start + _SHORT)
        if end >= 0 and (quote := _open_quote(data, start, end)):
            end = data.rfind(b">", start, quote)
        if end < 0:  # one long tag, or a long stretch of script
            stretch = data[start : (end := data.find(b">", start))]
            separators = len(stretch) - len(stretch.translate(None, _SEPARATORS))
            if end < 0 or separators > MAX_ATTRIBUTES:
                return False
        if _open_quote(data, start, end):
            return False
        start = data.find(b"<", end)
    return True


def _open_quote(data: bytes, start: int, end: int) -> int:
    """Return the place of a quote that may begin a value in which `end` lies, or 0 if there is none."""
    for mark in (b'"', b"'"):
        quote = data.rfind(mark, start, end)
        if quote > 0 and data[start:quote].rstrip().endswith(b"="):
            return quote
    return 0
