"""Reading the file of an item that stands for one saved page."""

from __future__ import annotations

from dataclasses import replace

from pageshape import urls
from pageshape.items import PageItem, PageState
from pageshape.limits import MAX_BODY_BYTES
from pageshape.readers.formats import html
from pageshape.readers.reader import page_readers


def load(item: PageItem) -> PageItem:
    """The same item with `body` in place of `path`."""
    if (path := item.path) is None:
        return item
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BODY_BYTES + 1)
        copy_id = f"{path.resolve()} {path.stat().st_mtime_ns}"
    except OSError as error:
        if item.status is not None and not 200 <= item.status < 300:  # a failure needs no body
            return replace(item, path=None, body=b"")
        return item.failed(PageState.MISSING, (error.strerror or "unreadable").lower())
    reader = next((reader for reader in page_readers() if reader.has_name(path)), html.READER)
    body, content_type, address = reader.unwrap(data)
    item = replace(item, path=None, body=body, content_type=content_type, copy_id=copy_id)
    if not urls.is_web(item.url) and (url := urls.normalize(address)):
        return replace(item, url=url, given_site="")
    return item
