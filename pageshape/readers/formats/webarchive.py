"""Safari's web archives: a page and its resources in a property list."""

from __future__ import annotations

import plistlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pageshape.core.messages import Message, Resource
from pageshape.readers.reader import PageReader, SavedPage


def _unwrap(data: bytes) -> SavedPage:
    try:
        page = plistlib.loads(data)["WebMainResource"]
        content_type = f"{page['WebResourceMIMEType']}; charset={page.get('WebResourceTextEncodingName', '')}"
        return SavedPage(
            memoryview(page["WebResourceData"]).tobytes(), content_type, str(page["WebResourceURL"])
        )
    except Exception:  # plistlib raises whatever its input happens to cause
        raise ValueError("a damaged Safari web archive") from None


def _resources(path: Path) -> Iterator[Resource]:
    """The page itself comes first."""
    with suppress(Exception):
        archive = plistlib.loads(path.read_bytes())
        for one in (archive["WebMainResource"], *archive.get("WebSubresources", ())):
            headers = [("Content-Type", str(one["WebResourceMIMEType"]))]
            yield Resource(
                str(one["WebResourceURL"]), 0.0, Message(200, headers, bytes(one["WebResourceData"]))
            )


READER = PageReader(extensions="webarchive", unwrap=_unwrap, resources=_resources)
