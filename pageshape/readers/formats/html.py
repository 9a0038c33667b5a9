"""HTML files, gzipped or not, as browsers and `wget` save them."""

from __future__ import annotations

import os
import re
from pathlib import Path

from pageshape.readers.reader import PageReader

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


def _looks_like_html(path: Path) -> bool:
    """For names such as `item.php?id=3`."""
    # Opening and closing a file of a live SQLite database would drop this process's locks on it.
    in_use = path.name.endswith(("-wal", "-shm", ".lock")) or os.path.exists(f"{path}-wal")
    if in_use or _ASSET_NAME.search(path.name):
        return False
    try:
        with path.open("rb") as file:
            return bool(_LOOKS_LIKE_HTML.match(file.read(1024)))
    except OSError:
        return False


def _unwrap(data: bytes) -> tuple[bytes, str, str]:
    saved = _SAVED_FROM.search(data, 0, 2000)
    return data, "", saved[1].decode("utf-8", "replace") if saved else ""


READER = PageReader(extensions=r"(?:x?html?|shtml)(?:\.gz)?", recognises=_looks_like_html, unwrap=_unwrap)
