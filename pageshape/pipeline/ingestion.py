"""The crawl's pipeline over saved pages."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing

from pageshape.drift.alerts import AlertSender
from pageshape.interrupts import stop_on_signals
from pageshape.items import PageItem, PageState
from pageshape.pipeline.batching import Batcher
from pageshape.pipeline.writer import PageWriter, Progress
from pageshape.records import Summary

_BATCH_PAGES = 64
_BATCH_SECONDS = 1.0


def ingest(
    items: Iterable[PageItem], open_writer: Callable[[Summary], PageWriter], progress: Progress | None
) -> Summary:
    """The database is opened, and if need be created, only once there is something to store."""
    summary = Summary()
    writer: PageWriter | None = None
    with ExitStack() as stack:

        def commit(batch: list[PageItem]) -> None:
            nonlocal writer
            if writer is None:
                writer = open_writer(summary)
                stack.enter_context(closing(AlertSender(writer.store.path, writer.clock)))
            writer.write(batch)
            if progress:
                progress(summary)

        stop = stack.enter_context(stop_on_signals())
        batcher = Batcher(commit, _BATCH_PAGES, _BATCH_SECONDS)
        for item in items:
            if item.is_stored and item.state is PageState.OK:
                summary.unchanged += 1
            elif item.is_stored or item.state is PageState.MISSING:
                item.report_skipped(summary)
            else:
                batcher.add([item])
            if stop.is_set():
                break
        if batcher.pending:
            batcher.flush()
        if writer:
            writer.finish()
        summary.interrupted = stop.is_set()
    return summary
