"""HTML files, gzipped or not, as browsers and `wget` save them."""

from __future__ import annotations

import re
from pathlib import Path

from pageshape.readers.reader import PageReader, SavedPage

_ASSET_NAME = re.compile(
    r"\.(?:css|js|json|png|jpe?g|gif|svg|ico|pdf|woff2?|txt|xml|orig|csv|md|py)$", re.IGNORECASE
)
_LOOKS_LIKE_HTML = re.compile(
    rb"\s*(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype html|html|head"
    rb"|body)",
    re.IGNORECASE | re.DOTALL,
)
_SAVED_FROM = re.compile(
    rb"<!--\s*(?:saved from url=\(\d+\)|Page saved with SingleFile\s+url: )(\S+?)\s*(?:-->|\s)"
)
_SAVED_ON = re.compile(
    rb"Page saved with SingleFile.{0,2500}?saved date: \w+ ([^\n(]+?) GMT([+-]\d{4})", re.DOTALL
)


def _looks_like_html(path: Path, start: bytes) -> bool:
    """For names such as `item.php?id=3`."""
    return not _ASSET_NAME.search(path.name) and bool(_LOOKS_LIKE_HTML.match(start, 0, 1024))


def _unwrap(data: bytes) -> SavedPage:
    source, date = _SAVED_FROM.search(data, 0, 2000), _SAVED_ON.search(data, 0, 4000)
    return SavedPage(
        data,
        url=source[1].decode("utf-8", "replace") if source else "",
        date=b" ".join(date.groups()).decode("latin-1") if date else "",
    )


READER = PageReader(extensions=r"(?:x?html?|shtml)(?:\.gz)?", recognises=_looks_like_html, unwrap=_unwrap)
