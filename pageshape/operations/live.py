"""Fetching a few named URLs without storing them: a crawl of depth 0 into a scratch database."""

from __future__ import annotations

import logging
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from pageshape.core import credentials, urls
from pageshape.core.items import PageState
from pageshape.core.times import from_iso
from pageshape.crawler.settings import CrawlSettings
from pageshape.operations.crawl import crawl
from pageshape.operations.stored_items import with_kept_html
from pageshape.readers.reading import Purpose, ReadPage, read
from pageshape.store import pages
from pageshape.store.connection import Store
from pageshape.teaching.model_store import ModelStore, open_or_create

_DELAY = 0.25


def fetch(wanted: Mapping[str, str], purpose: Purpose) -> dict[str, ReadPage]:
    """Return each URL's page after redirects, under all the rules of a crawl. `wanted` gives each one's login."""
    seeds = [credentials.with_login(url, login) for url, login in wanted.items()]
    settings = CrawlSettings(seeds=seeds, depth=0, delay=_DELAY, adapt=False)
    with (
        _skips_unreported(),
        tempfile.TemporaryDirectory() as folder,
        closing(open_or_create(Path(folder, "live.db"), time.time, empty=True)) as store,
    ):
        crawl(ModelStore(store), settings)
        return {url: _fetched(store, url, purpose) for url in wanted}


def _fetched(store: Store, url: str, purpose: Purpose) -> ReadPage:
    row = pages.final(store, url) or pages.find(store, urls.normalize(url) or url)
    if row is None:
        return ReadPage(url).failed(PageState.ERROR, "the host could not be asked now")
    item = ReadPage(row.url, status=row.status, title=row.title)
    if row.state != PageState.OK:
        return item.failed(PageState(row.state), row.detail)
    return read(replace(with_kept_html(store, row), fetched_at=from_iso(row.fetched_at)), purpose)


@contextmanager
def _skips_unreported() -> Iterator[None]:
    """Silence the warnings of skipped pages. The caller reports them, by the names that the user gave."""

    def is_other(record: logging.LogRecord) -> bool:
        return not hasattr(record, "state")

    logger = logging.getLogger("pageshape")
    logger.addFilter(is_other)
    try:
        yield
    finally:
        logger.removeFilter(is_other)
