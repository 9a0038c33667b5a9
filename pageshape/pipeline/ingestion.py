"""The crawl's pipeline over saved pages."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing

from pageshape.drift.alerts import AlertSender
from pageshape.interrupts import stop_on_signals
from pageshape.pipeline.extraction import Capture
from pageshape.pipeline.model_store import ModelStore
from pageshape.pipeline.writer import PageWriter, Progress
from pageshape.readers.formats.html import MISSING
from pageshape.records import Summary

_BATCH_PAGES = 64
_BATCH_SECONDS = 1.0


def ingest(
    open_model_store: Callable[[], ModelStore],
    captures: Iterable[Capture],
    adapt: bool,
    progress: Progress | None,
) -> Summary:
    """The database is opened, and if need be created, only once there is something to store."""
    summary = Summary()
    with ExitStack() as stack:
        stop = stack.enter_context(stop_on_signals())
        writer = None
        for batch in _batches(captures, summary, stop):
            if writer is None:
                writer = PageWriter(model_store := open_model_store(), adapt, summary=summary)
                stack.enter_context(closing(AlertSender(model_store.store.path, model_store.clock)))
            writer.record(batch)
            if progress:
                progress(summary)
        if writer:
            writer.finish()
        summary.interrupted = stop.is_set()
    return summary


def _batches(captures: Iterable[Capture], summary: Summary, stop: threading.Event) -> Iterator[list[Capture]]:
    batch: list[Capture] = []
    started = time.monotonic()
    for capture in captures:
        if capture.state == MISSING or (capture.is_stored and not capture.shape):
            capture.skip(summary)
        elif capture.is_stored:
            summary.unchanged += 1
        else:
            batch.append(capture)
        if stop.is_set():
            break
        if len(batch) >= _BATCH_PAGES or (batch and time.monotonic() - started > _BATCH_SECONDS):
            yield batch
            batch, started = [], time.monotonic()
    if batch:
        yield batch
