"""Reading the file of an item that stands for one saved page."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pageshape import urls
from pageshape.features.decoding import NotAPageError, gunzip
from pageshape.items import PageItem, PageState
from pageshape.limits import MAX_BODY_BYTES
from pageshape.readers.formats import html
from pageshape.readers.reader import START_BYTES, PageReader, page_readers
from pageshape.times import parse_time


def load(item: PageItem) -> PageItem:
    """The same item with `body` in place of `path`."""
    if (path := item.path) is None:
        return item
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BODY_BYTES + 1)
        modified = path.stat().st_mtime_ns
    except OSError as error:
        if item.status is not None and not 200 <= item.status < 300:  # a failure needs no body
            return replace(item, path=None, body=b"")
        return item.failed(PageState.MISSING, (error.strerror or "unreadable").lower())
    item = replace(item, path=None, copy_id=f"{path.resolve()} {modified}", saved_at=modified / 1e9)
    if item.status is not None and not 200 <= item.status < 300:
        return replace(item, body=b"")
    try:
        data, is_cut = gunzip(data)
        saved = _reader_of(path, data[:START_BYTES]).unwrap(data)
    except NotAPageError as refusal:
        return item.failed(refusal.state, refusal.detail)
    except ValueError as error:
        return item.failed(PageState.NOT_HTML, str(error))
    if saved.date:
        with suppress(ValueError):
            item = replace(item, saved_at=parse_time(saved.date))
    item = replace(item, body=saved.body, content_type=saved.content_type, truncated=is_cut)
    if not urls.is_web(item.url) and (url := urls.normalize(saved.url)):
        return replace(item, url=url, given_site="")
    return item


def _reader_of(path: Path, start: bytes) -> PageReader:
    """The content counts for more than the name."""
    readers = page_readers()
    by_content = (reader for reader in readers if reader.recognises(path, start))
    return next(by_content, None) or next((one for one in readers if one.has_name(path)), html.READER)
