"""The crawl's pipeline over saved pages."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from typing import Protocol

from pageshape.core.interrupts import stop_on_signals
from pageshape.core.items import PageItem, PageState, Span
from pageshape.drift.alerts import AlertSender
from pageshape.pipeline.batching import Batcher
from pageshape.pipeline.prepare import Record
from pageshape.pipeline.writer import PageWriter, Progress
from pageshape.readers.formats.archives import without_pages
from pageshape.records import Summary
from pageshape.store import archive_progress

_BATCH_PAGES = 64
_BATCH_SECONDS = 1.0


class Waves(Protocol):
    """Draws what has been stored, at the end and whenever the next item would replace some of it."""

    def ends_wave(self, item: PageItem) -> bool: ...

    def add(self, item: PageItem) -> None: ...

    def draw(self, writer: PageWriter, stop: threading.Event) -> None: ...


class _Archives:
    """Records how far each archive that comes in spans is stored, until a run has read them all."""

    def __init__(self) -> None:
        self._reached: dict[str, Span] = {}  # and not yet saved
        self._read: set[str] = set()
        self._failed: set[str] = set()
        self._latest_with_pages = self._latest_damaged = ""  # archives' names

    def note_page(self, item: PageItem) -> None:
        if item.state is PageState.MISSING:
            self._latest_damaged = item.url
        elif item.copy_id and not item.only_if_known:
            self._latest_with_pages = item.copy_id

    def note(self, item: PageItem, summary: Summary) -> bool:
        """Take in the end of a span. False if it could not be read; a later run then goes on from there."""
        span, is_read = item.span, item.state is not PageState.MISSING
        assert span
        (self._read if is_read else self._failed).add(span.key)
        if span.key not in self._failed:
            self._reached[span.key] = span
            if span.end == span.size and not span.is_resumed and self._latest_with_pages != span.name:
                without_pages(span.name, self._latest_damaged == span.name).report_skipped(summary)
        return is_read

    def save(self, writer: PageWriter) -> None:
        if self._reached and not writer.is_holding_records:
            archive_progress.save(writer.store, self._reached.values())
            self._reached = {}

    def close(self, writer: PageWriter, is_stopped: bool) -> None:
        if is_stopped or self._failed:
            self.save(writer)
        elif self._read:
            archive_progress.clear(writer.store, self._read)


def ingest(
    items: Iterable[Record],
    open_writer: Callable[[Summary], PageWriter],
    progress: Progress | None,
    summary: Summary,
    waves: Waves | None = None,
) -> Summary:
    """Store the records in batches.

    The database is opened, and if need be created, only once there is something to store.
    """
    writer: PageWriter | None = None
    with ExitStack() as stack:

        def commit(batch: list[Record]) -> None:
            nonlocal writer
            if writer is None:
                writer = stack.enter_context(closing(open_writer(summary)))
                stack.enter_context(closing(AlertSender(writer.store.path, writer.store.clock)))
            writer.write(batch)
            if progress:
                progress(summary)

        stop = stack.enter_context(stop_on_signals())
        batcher = Batcher(commit, _BATCH_PAGES, _BATCH_SECONDS)

        def finish() -> None:
            if batcher.pending:
                batcher.flush()
            if writer:
                writer.finish()
            if writer and waves:
                waves.draw(writer, stop)

        archives = _Archives()
        for item in items:
            if item.span and archives.note(item, summary):
                batcher.flush()
                assert writer
                archives.save(writer)
                if stop.is_set():
                    break
                continue
            archives.note_page(item)
            if waves and waves.ends_wave(item):
                finish()
            if waves:
                waves.add(item)
            if item.is_stored and item.state is PageState.OK:
                summary.unchanged += 1
            elif item.is_stored or item.state is PageState.MISSING:
                item.report_skipped(summary)
            else:
                batcher.add([item])
            if stop.is_set():
                break
        finish()
        summary.interrupted = stop.is_set()
        if writer:
            archives.close(writer, summary.interrupted)
    return summary
