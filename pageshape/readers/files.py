"""Reading the file of an item that stands for one saved page."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pageshape.core import urls
from pageshape.core.items import PageItem, PageState
from pageshape.core.limits import MAX_BODY_BYTES
from pageshape.core.times import parse_time
from pageshape.errors import InputError
from pageshape.features.decoding import NotAPageError, gunzip
from pageshape.readers.formats import html
from pageshape.readers.reader import (
    START_BYTES,
    CollectionReader,
    PageReader,
    Reader,
    collection_readers,
    first_bytes,
    page_readers,
    reader_for,
)


def load(item: PageItem) -> PageItem:
    """The same item with `body` in place of `path`."""
    if (path := item.path) is None:
        return item
    if archive := next(
        (one for one in collection_readers() if one.has_name(path) and not one.is_listing), None
    ):
        return _from_archive(item, archive, path)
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


def _from_archive(row: PageItem, reader: CollectionReader, path: Path) -> PageItem:
    """A manifest's row may name an archive. It stands for the page at its URL, or with none for the first."""
    wanted = urls.normalize(row.url)
    try:
        found = next((one for one in reader.read(path) if one.body and wanted in (None, one.url)), None)
    except InputError as error:
        return row.failed(PageState.MISSING, error.reason)
    if found is None:
        return row.failed(PageState.MISSING, f"the archive has no page{f' at {wanted}' if wanted else ''}")
    found = replace(found, url=row.url, given_site=row.given_site) if wanted else found
    at = row.fetched_at or found.fetched_at
    return replace(found, source=row.source, label=row.label, saved_in=row.saved_in, fetched_at=at)


def reader_of(path: Path) -> Reader:
    """The reader that took, or would take, this file."""
    return reader_for(path, collection_readers()) or _reader_of(path, first_bytes(path))


def _reader_of(path: Path, start: bytes) -> PageReader:
    """The content counts for more than the name."""
    readers = page_readers()
    by_content = (reader for reader in readers if reader.recognises(path, start))
    return next(by_content, None) or next((one for one in readers if one.has_name(path)), html.READER)
