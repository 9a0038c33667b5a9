"""The spider that gives stored pages to the user's item pipelines and feeds. It makes no request."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exporters import CsvItemExporter
from scrapy.extensions.feedexport import FeedExporter
from scrapy.settings.default_settings import FEED_EXPORTERS_BASE

from pageshape.core.files import as_spreadsheet_text
from pageshape.core.workers.processes import Send, Tasks
from pageshape.crawler import feeds
from pageshape.crawler.item_export import Answer, Problem
from pageshape.crawler.scrapy import scrapy_options
from pageshape.crawler.scrapy.process import StatsGrowth, received, run_spider

_SETTINGS = {
    "EXTENSIONS_BASE": {
        "scrapy.extensions.corestats.CoreStats": 0,
        "scrapy.extensions.feedexport.FeedExporter": 0,
    },
    "FEED_EXPORTERS_BASE": FEED_EXPORTERS_BASE | {"csv": f"{__name__}.CsvExporter"},
    "DOWNLOADER_MIDDLEWARES_BASE": {},
    "SPIDER_MIDDLEWARES_BASE": {},
    "DOWNLOAD_HANDLERS_BASE": {},  # a request from here would pass no robots.txt and no address check
    "DOWNLOADER_MIDDLEWARES": {},
    "SPIDER_MIDDLEWARES": {},
    "DOWNLOAD_HANDLERS": {},
}
_OF_FEEDS = ("scrapy.utils.signal", "scrapy.extensions.feedexport")  # loggers


class CsvExporter(CsvItemExporter):
    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        cell = super().serialize_field(field, name, value)
        return as_spreadsheet_text(cell) if isinstance(cell, str) else cell


class _Errors(logging.Handler):
    """Scrapy only logs what goes wrong in a pipeline or a feed."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.problems: list[Problem] = []

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        item = record.args.get("item") if isinstance(record.args, dict) else None
        is_fatal = record.name in _OF_FEEDS and item is None
        what = (
            f"an item pipeline failed on {item.get('url')}" if isinstance(item, dict) else record.getMessage()
        )
        if record.name == _OF_FEEDS[0]:
            what = "a feed or an extension failed"
        message = f"{what[:300]}: {type(error).__name__}: {error}" if error else what[:300]
        self.problems.append(Problem(message, is_fatal))

    def take(self) -> list[Problem]:
        problems, self.problems = self.problems, []
        return problems


class ItemSpider(Spider):
    """A task is a list of items, and is answered with the errors so far once they have all been through."""

    name = "pageshape"

    def __init__(self, scrapy: Mapping[str, Any], tasks: Tasks, send: Send, errors: _Errors) -> None:
        super().__init__()
        self._scrapy, self._tasks, self._send, self._errors = scrapy, tasks, send, errors
        self._done = asyncio.Semaphore(0)
        self.closing_task = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        for signal in (signals.item_scraped, signals.item_dropped, signals.item_error):
            crawler.signals.connect(spider.on_item_done, signal)
        return spider

    def on_item_done(self) -> None:
        self._done.release()

    async def start(self) -> AsyncIterator[dict[str, Any]]:
        async for number, items in received(self._tasks):
            if None in items:
                self.closing_task = number
                return
            for item in items:
                yield item
            for _ in items:
                await self._done.acquire()
            self._flush()
            self._send(number, [Answer(self._errors.take(), feeds.ends(self._scrapy), {})])

    def _flush(self) -> None:
        exporter = self.crawler.get_extension(FeedExporter)
        for slot in exporter.slots if exporter else ():
            if slot.file and not slot.feed_options.get("postprocessing"):
                try:
                    slot.file.flush()
                except OSError as error:
                    self._errors.problems.append(Problem(f"cannot write the feed {slot.uri}: {error}", True))


def serve(scrapy: Mapping[str, Any], tasks: Tasks, send: Send) -> None:
    """The task `[None]` closes the pipelines and feeds, and is answered with the stats too."""
    logging.getLogger().addHandler(errors := _Errors())
    crawler = run_spider(
        ItemSpider, scrapy_options.for_items(scrapy) | _SETTINGS, scrapy, tasks, send, errors
    )
    problems = errors.take()
    if not (number := getattr(crawler.spider, "closing_task", 0)):
        raise RuntimeError("; ".join(one.message for one in problems) or "the item pipelines closed early")
    counts = StatsGrowth(crawler.stats).take()
    counts.pop("elapsed_time_seconds", None)
    send(number, [Answer(problems, feeds.ends(scrapy), counts)])
