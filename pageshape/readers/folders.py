"""Folders of saved pages, `wget --mirror` trees included."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from pageshape.core import urls
from pageshape.core.files import UPLOADS
from pageshape.core.items import PageItem, SavedIn


def file_item(path: Path, root: Path | None = None) -> PageItem:
    """A file, under the URL that it was mirrored from if a folder is named for a host, else its own."""
    full = Path(os.path.abspath(path))
    top = Path(os.path.abspath(root)) if root else full.parent
    parts = (top.name, *full.relative_to(top).parts)
    saved_in = SavedIn(full, top)
    if top.parent.name.endswith(UPLOADS):  # its folder is named by its digest, and says nothing to anyone
        address = f"file:///uploads/{quote(os.fsencode(full.name))}?{top.name[:8]}"
        return PageItem(address, full.name, "uploads", path=path, saved_in=saved_in)
    for start, folder in enumerate(parts[:-1][:2]):
        if _is_host(folder):
            name, mark, query = "/".join(parts[start + 1 :]).partition("?")
            name = quote(os.fsencode(re.sub(r"(^|/)index\.html$", r"\1", name)))
            if url := urls.from_user(f"{folder}/{name}{mark}{query}"):
                return PageItem(url, str(path), path=path, saved_in=saved_in)
    site = os.fsencode(top.name).decode("utf-8", "replace").lower() or "files"
    return PageItem(full.as_uri(), str(path), site, path=path, saved_in=saved_in)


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
