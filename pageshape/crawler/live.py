"""Fetching a few named URLs without storing them: a crawl of depth 0 into a scratch database."""

from __future__ import annotations

import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from pageshape import urls
from pageshape.crawler.engine import crawl
from pageshape.crawler.settings import CrawlSettings
from pageshape.items import PageItem, PageState
from pageshape.pipeline.extraction import Purpose, prepare
from pageshape.pipeline.model_store import ModelStore, open_or_create
from pageshape.store import pages
from pageshape.store.compression import decompress
from pageshape.store.connection import Store
from pageshape.workers.pool import Finished
from pageshape.workers.processes import ProcessPool

_DELAY = 0.25


class _RecordingPool(ProcessPool):
    def __init__(self, settings: CrawlSettings) -> None:
        super().__init__("pageshape.crawler.spider:serve", settings, 1, streaming=True)
        self.items: dict[str, PageItem] = {}

    def collect(self, timeout: float) -> list[Finished]:
        tasks = super().collect(timeout)
        self.items |= {one.item.url: one.item for task in tasks for one in task.results if one.item}
        return tasks


def fetch(wanted: Sequence[str], purpose: Purpose) -> dict[str, PageItem]:
    """Each URL's page after redirects, under all the rules of a crawl."""
    settings = CrawlSettings(seeds=wanted, depth=0, delay=_DELAY, adapt=False)
    with (
        _skips_unreported(),
        tempfile.TemporaryDirectory() as folder,
        closing(open_or_create(Path(folder, "live.db"), time.time, empty=True)) as store,
    ):
        pool = _RecordingPool(settings)
        crawl(ModelStore(store, time.time), settings, pool=pool)
        return {url: _fetched(store, pool, url, purpose) for url in wanted}


def _fetched(store: Store, pool: _RecordingPool, url: str, purpose: Purpose) -> PageItem:
    row = pages.final(store, url) or pages.find(store, urls.normalize(url) or url)
    if row is None:
        return PageItem(url).failed(PageState.ERROR, "the host could not be asked now")
    item = PageItem(row["url"], status=row["status"], title=row["title"])
    if row["state"] != PageState.OK:
        return item.failed(PageState(row["state"]), row["detail"])
    seen = pool.items[item.url]
    return prepare(
        replace(item, fetched_at=seen.fetched_at, body=decompress(seen.html), content_type=seen.content_type),
        purpose,
    )


@contextmanager
def _skips_unreported() -> Iterator[None]:
    """The caller names what failed, by the name that the user gave."""

    def is_other(record: logging.LogRecord) -> bool:
        return not getattr(record, "skipped_page", False)

    logger = logging.getLogger("pageshape")
    logger.addFilter(is_other)
    try:
        yield
    finally:
        logger.removeFilter(is_other)
