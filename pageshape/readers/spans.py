"""Archives that workers read for themselves, a span of bytes at a time, from a path or a URL."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import IO, cast
from urllib.parse import quote

from pageshape.core.codings import GZIP_MAGIC
from pageshape.core.items import PageItem, PageState, SavedIn, Span, unread
from pageshape.errors import UnreadableError
from pageshape.readers import locations
from pageshape.readers.formats import archives
from pageshape.readers.locations import is_remote
from pageshape.readers.warc_records import next_exchange, next_start
from pageshape.store.archive_progress import Progress

SPAN_BYTES = 4 << 20
_MAX_WHOLE = 256 << 20  # of an archive that cannot be split, and goes to one worker


def is_remote_archive(name: str) -> bool:
    """Return True for a URL whose path names an archive, or whose query does, as in `?file=a.warc.gz`."""
    is_url = is_remote(name) and not name.startswith("file:")
    return is_url and any(archives.READER.has_name(Path(part)) for part in re.split("[?&]", name))


class Planner:
    """Splits archives into the spans that are left to read.

    Parameters
    ----------
    done
        What an unfinished run has stored of each archive, by its `Span.key`.
    takes_files
        Whether archives on this machine are split too, and not only those at URLs.
    """

    def __init__(self, done: Mapping[str, Progress], takes_files: bool) -> None:
        self._done, self.takes_files = done, takes_files
        self.resumed = 0  # archives that were passed over, whole or in part

    def spans(self, location: str) -> Iterator[PageItem]:
        """Yield an item for each span that is left to read, and at least one. A path must be absolute."""
        whole = Span(location, 0, 0, 0)
        try:
            size, version, has_ranges = locations.stat(location)
            whole, start = Span(location, size, 0, size, version), 0
            last = self._done.get(whole.key)
            if last and (size or version) and (last.size, last.version) == (size, version):
                whole, start = replace(whole, is_resumed=True), last.done
                self.resumed += 1
            if whole.is_resumed and start == size:
                yield _item(replace(whole, start=size))
            elif has_ranges and _can_split(whole):
                edges = [*range(start, size, SPAN_BYTES), size]
                yield from (_item(replace(whole, start=first, end=end)) for first, end in pairwise(edges))
            elif 0 < size <= _MAX_WHOLE:
                yield _item(whole)
            else:  # its pages would not fit in one answer, so they are read here and sent
                yield from _whole(whole)
                yield _item(replace(whole, start=size))
        except UnreadableError as error:
            yield _failure(replace(whole, end=0), error)


def read(item: PageItem) -> list[PageItem]:
    """Return the span's pages, not yet parsed; and then the item with nothing left of its span, or as a failure."""
    span = item.span
    assert span
    if span.start == span.end:
        return [item]
    try:
        found = list(_pages(span, item.body))
    except UnreadableError as error:
        return [_failure(span, error)]
    return [*found, replace(item, body=None, span=replace(span, start=span.end))]


def is_within_reach(span: Span) -> bool:
    """Return True if this machine sees the file that was planned."""
    path = span.location
    return is_remote(path) or (os.path.isfile(path) and os.path.getsize(path) == span.size)


def with_bytes(item: PageItem) -> PageItem:
    """Add the span's bytes, for a worker that does not see this machine's files."""
    span = item.span
    assert span
    if is_remote(span.location) or span.start == span.end:
        return item
    try:
        with locations.opened(span.location, span.size) as file:
            return replace(item, body=_records_of(file, span).read())
    except UnreadableError as error:
        return _failure(replace(span, end=span.start), error)


def _item(span: Span) -> PageItem:
    return PageItem(span.name, span=span)


def _failure(span: Span, error: UnreadableError) -> PageItem:
    return replace(unread(span.name, f"it could not be read ({error})"), span=span)


def _can_split(whole: Span) -> bool:
    """Return True if it is large and has a gzip member for each record, which can be found from any place."""
    if whole.size <= SPAN_BYTES:
        return False
    with locations.opened(whole.location, whole.size) as file:
        is_zipped = file.read(2) == GZIP_MAGIC
        return is_zipped and next_start(_Window(file, 0, SPAN_BYTES).stream, 1, is_zipped=True) is not None


def _pages(span: Span, sent: bytes | None) -> Iterator[PageItem]:
    if sent is not None:
        yield from _read(io.BytesIO(sent), span)
    elif span.end - span.start == span.size:
        yield from _whole(span)
    else:
        with locations.opened(span.location, span.size) as file:
            window = _records_of(file, span)
            yield from _read(window.stream, span)
            if window.failure:
                raise window.failure


def _records_of(file: IO[bytes], span: Span) -> _Window:
    """Return the records that belong to the span. The last may end far beyond it."""
    if span.end - span.start == span.size:
        return _Window(file, 0, span.size)
    nearby = _Window(file, 0, span.end + (1 << 16)).stream
    first = next_start(nearby, span.start, is_zipped=True) if span.start else 0
    if first is None or first >= span.end:
        return _Window(file, 0, 0)
    start = (next_exchange(file, span.start) or span.size) if span.start else 0
    return _Window(file, start, next_exchange(file, span.end) or span.size)


def _whole(span: Span) -> Iterator[PageItem]:
    with locations.downloaded(span.location) as path, locations.opened(str(path), 0) as file:
        yield from _read(file, span)


def _read(stream: IO[bytes], span: Span) -> Iterator[PageItem]:
    # A page is drawn from where it was saved and never from the web, so a remote one gets a place that cannot exist.
    nowhere = Path(os.devnull, quote(span.name, safe="")[-200:], "archive")
    path = nowhere if is_remote(span.location) else Path(span.location)
    for item in archives.read_stream(stream, span.name):
        # Where the server gave no length, damage may be a download that broke off.
        is_cut = item.state is PageState.MISSING and not span.size
        yield replace(item, saved_in=SavedIn(path, path.parent), is_unread=item.is_unread or is_cut)


class _Window:
    """A part of a file, as a file. It keeps a failure to read, which would else be taken for damage."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._end, self._place = file, start, end, start
        self.failure: Exception | None = None

    @property
    def stream(self) -> IO[bytes]:
        return cast(IO[bytes], self)

    def seek(self, offset: int) -> None:
        self._place = self._start + offset

    def tell(self) -> int:
        return self._place - self._start

    def read(self, size: int = -1) -> bytes:
        left = max(0, self._end - self._place)
        try:
            self._file.seek(self._place)
            data = self._file.read(left if size < 0 else min(size, left))
        except Exception as error:
            self.failure = error
            raise
        self._place += len(data)
        return data
