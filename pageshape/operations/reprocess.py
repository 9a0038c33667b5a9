"""Extracting stored pages again from their kept HTML, with no network."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator

from pageshape.core.items import PageItem
from pageshape.features import version
from pageshape.operations.stored_items import with_kept_html
from pageshape.pipeline.batching import Batcher
from pageshape.pipeline.prepare import Record, prepare
from pageshape.pipeline.writer import PageWriter
from pageshape.records import Reprocessing
from pageshape.store import pages

log = logging.getLogger("pageshape")
_BATCH_PAGES = 64
_BATCH_SECONDS = 1.0

Read = Callable[[Iterable[PageItem]], Iterable[Record]]


class Reprocessor:
    """One pass over the outdated pages, or with `everything` over all. Each batch commits on its own, and the
    caller has the writer finish.
    """

    def __init__(self, writer: PageWriter, everything: bool = False) -> None:
        self.tally = Reprocessing()
        self._writer, self._store = writer, writer.store
        self._newest = version.VERSION if everything else version.VERSION - 1

    def steps(self, read: Read = lambda items: map(prepare, items)) -> Iterator[None]:
        """Yields after each page. `read` extracts items in order, and outside the write lock."""
        batcher = Batcher(self._commit, _BATCH_PAGES, _BATCH_SECONDS)
        for item in read(self._unread()):
            batcher.add([item])
            yield
        if batcher.pending:
            batcher.flush()

    def _unread(self) -> Iterator[PageItem]:
        for number in range(self._newest, 0, -1):  # so that a page that is done is not met again
            after = 0
            while rows := pages.with_html(self._store, number, after, _BATCH_PAGES):
                after = rows[-1].id
                for row in rows:
                    try:
                        yield with_kept_html(self._store, row)
                    except ValueError as error:
                        if self._is_current(row.url, str(row.html)):
                            self._fail(row.url, f"its kept HTML is damaged ({error})")

    def _commit(self, records: list[Record]) -> None:
        for record in records:
            if not record.html and self._is_current(record.url, record.copy_id):
                self._fail(record.url, record.detail)
        for one in self._writer.reread([record for record in records if record.html]):
            self.tally.pages += one.is_reread
            if one.old and one.assignment:
                self.tally.changed += (one.old.state, one.old.category) != (
                    one.record.state,
                    one.assignment.category,
                )

    def _is_current(self, url: str, html: str) -> bool:
        """Return False if the page has been fetched again or deleted meanwhile."""
        row = pages.find(self._store, url)
        return row is not None and str(row.html) == html

    def _fail(self, url: str, reason: str) -> None:
        log.warning("left %s as it was: %s", url, reason)
        self.tally.failed += 1
