"""Safari's web archives: a page and its resources in a property list."""

from __future__ import annotations

import plistlib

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


READER = PageReader(extensions="webarchive", unwrap=_unwrap)
