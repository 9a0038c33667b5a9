"""Fetching a few named URLs without storing them: a crawl of depth 0 into a scratch database."""

from __future__ import annotations

import logging
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from pageshape import urls
from pageshape.crawler.engine import crawl
from pageshape.crawler.fetches import FetchRequest, FetchResult
from pageshape.crawler.fetching import LocalFetcher
from pageshape.crawler.settings import CrawlSettings
from pageshape.pipeline.extraction import Capture, Source
from pageshape.pipeline.model_store import ModelStore, open_or_create
from pageshape.store import pages

_DELAY = 0.25


class _Keeping(LocalFetcher):
    def __init__(self, settings: CrawlSettings) -> None:
        super().__init__(settings)
        self.captures: dict[str, Capture] = {}

    def submit(self, jobs: Sequence[FetchRequest]) -> None:
        super().submit([replace(job, keep_html=True) for job in jobs])

    def collect(self, timeout: float) -> list[FetchResult]:
        visits = super().collect(timeout)
        self.captures |= {v.job.url: v.capture for v in visits if v.capture and v.capture.shape}
        return visits


def fetch(wanted: Sequence[str]) -> dict[str, Capture]:
    """Each URL's page after redirects, under all the rules of a crawl."""
    settings = CrawlSettings(seeds=wanted, depth=0, delay=_DELAY, adapt=False)
    fetcher, found = _Keeping(settings), {}

    def quiet(record: logging.LogRecord) -> bool:  # the caller names what failed
        return not str(record.msg).startswith("skipped")

    logging.getLogger("pageshape").addFilter(quiet)
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(open_or_create(Path(folder, "live.db"), time.time, empty=True)) as store,
        ):
            crawl(ModelStore(store, time.time), settings, fetcher=fetcher)
            for url in wanted:
                row = pages.final(store, url) or pages.find(store, urls.normalize(url) or url)
                if row is None:
                    found[url] = Capture(Source(url), "error", "the host could not be asked now")
                else:
                    failure = Capture(
                        Source(row["url"], status=row["status"]), row["state"], row["detail"], row["title"]
                    )
                    found[url] = fetcher.captures.get(row["url"], failure)
    finally:
        logging.getLogger("pageshape").removeFilter(quiet)
    return found
