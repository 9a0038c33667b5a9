"""Extracting stored pages again from their kept HTML, with no network."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator

from pageshape.core.items import PageItem
from pageshape.features import version
from pageshape.operations.stored_items import with_kept_html
from pageshape.pipeline.batching import Batcher
from pageshape.pipeline.page_rows import PageRows
from pageshape.pipeline.prepare import prepare
from pageshape.records import Reprocessing
from pageshape.store import pages, templates
from pageshape.store.pages import StoredPage
from pageshape.teaching import reclassification
from pageshape.teaching.model_store import ModelStore
from pageshape.templates import regrouping

log = logging.getLogger("pageshape")
_BATCH_PAGES = 64
_BATCH_SECONDS = 1.0

Read = Callable[[Iterable[PageItem]], Iterable[PageItem]]


class Reprocessor:
    """One pass over the outdated pages, or with `everything` over all. Each batch commits on its own."""

    def __init__(self, model_store: ModelStore, everything: bool = False) -> None:
        self.tally = Reprocessing()
        self._model_store, self._store = model_store, model_store.store
        self._newest = version.VERSION if everything else version.VERSION - 1

    def steps(self, read: Read = lambda items: map(prepare, items)) -> Iterator[None]:
        """Yields after each page. `read` extracts items in order, and outside the write lock."""
        batcher = Batcher(self._commit, _BATCH_PAGES, _BATCH_SECONDS)
        for item in read(self._unread()):
            batcher.add([item])
            yield
        if batcher.pending:
            batcher.flush()
        for site in templates.pending_sites(self._store):
            regrouping.settle(self._store, [site], regrouping.Occasion.END)
            yield
        reclassification.pool(self._model_store)

    def _unread(self) -> Iterator[PageItem]:
        for number in range(self._newest, 0, -1):  # so that a page that is done is not met again
            after = 0
            while rows := pages.with_html(self._store, number, after, _BATCH_PAGES):
                after = rows[-1].id
                for row in rows:
                    try:
                        yield with_kept_html(self._store, row)
                    except ValueError as error:
                        if self._row_if_current(row.url, str(row.html)):
                            self._fail(row.url, f"its kept HTML is damaged ({error})")

    def _commit(self, items: list[PageItem]) -> None:
        with self._model_store.transaction():
            rows = PageRows(self._model_store)
            for item in items:
                if not (row := self._row_if_current(item.url, item.copy_id)):
                    continue
                if item.html:
                    self.tally.pages += 1
                    self.tally.changed += rows.refresh(row, item)
                else:
                    self._fail(item.url, item.detail)
            rows.flush()

    def _row_if_current(self, url: str, html: str) -> StoredPage | None:
        """The page's row, unless it has been fetched again or deleted meanwhile."""
        row = pages.find(self._store, url)
        return row if row and str(row.html) == html else None

    def _fail(self, url: str, reason: str) -> None:
        log.warning("left %s as it was: %s", url, reason)
        self.tally.failed += 1
