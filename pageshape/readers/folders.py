"""Folders of saved pages, `wget --mirror` trees included."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from pageshape import urls
from pageshape.pipeline.extraction import Source

_PAGE_NAME = re.compile(r"\.(?:x?html?|shtml|mht|mhtml)(?:\.gz)?$", re.IGNORECASE)
_ASSET_NAME = re.compile(
    r"\.(?:css|js|json|png|jpe?g|gif|svg|ico|pdf|woff2?|txt|xml|orig|csv|md|py)$", re.IGNORECASE
)
_LOOKS_LIKE_HTML = re.compile(
    rb"\s*(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype html|html|head"
    rb"|body)",
    re.IGNORECASE | re.DOTALL,
)


def file_source(path: Path, root: Path | None = None) -> Source:
    """A file's URL: the one that it was mirrored from if a folder is named for a host, else its own."""
    full = Path(os.path.abspath(path))
    top = Path(os.path.abspath(root)) if root else full.parent
    parts = (top.name, *full.relative_to(top).parts)
    for start, folder in enumerate(parts[:-1][:2]):
        if _is_host(folder):
            name, mark, query = "/".join(parts[start + 1 :]).partition("?")
            name = quote(os.fsencode(re.sub(r"(^|/)index\.html$", r"\1", name)))
            if url := urls.from_user(f"{folder}/{name}{mark}{query}"):
                return Source(url, str(path))
    return Source(
        full.as_uri(), str(path), os.fsencode(top.name).decode("utf-8", "replace").lower() or "files"
    )


def _is_host(name: str) -> bool:
    url = urls.from_user(name) if "." in name or ":" in name else None
    return url is not None and (urls.has_public_suffix(url) or url.startswith("http:"))


def walk(folder: Path) -> Iterator[Path]:
    """Files in name order, leaving out hidden folders and the assets that a browser saves."""
    for parent, folders, names in os.walk(folder):
        stems = {os.path.splitext(name)[0] for name in names}
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and re.sub(r"[_-](?:files|Dateien|fichiers|archivos)$", "", name) not in stems - {name}
        )
        for name in sorted(names):
            if not name.startswith("._") and os.path.isfile(path := Path(parent, name)):
                yield path


def is_page(path: Path) -> bool:
    """By its name, or for names such as `item.php?id=3` by its first bytes."""
    if _PAGE_NAME.search(path.name):
        return True
    # Opening and closing a file of a live SQLite database would drop this process's locks on it.
    in_use = path.name.endswith(("-wal", "-shm", ".lock")) or os.path.exists(f"{path}-wal")
    if in_use or _ASSET_NAME.search(path.name):
        return False
    try:
        with path.open("rb") as file:
            return bool(_LOOKS_LIKE_HTML.match(file.read(1024)))
    except OSError:
        return False
