"""The Scrapy spider. It fetches what the SQLite frontier hands it, and yields pages."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from scrapy.settings import default_settings

from pageshape.core.limits import MAX_BODY_BYTES, MAX_RESOURCE_BYTES, MAX_SITEMAP_BYTES
from pageshape.core.workers.processes import Send, Tasks
from pageshape.crawler.fetches import FetchRequest, FetchResult, RequestType
from pageshape.crawler.scrapy import scrapy_options
from pageshape.crawler.scrapy.middlewares import (
    AddressGuard,
    Decompression,
    guard_meta,
    read_headers_as_browsers_do,
)
from pageshape.crawler.scrapy.process import StatsGrowth, received, run_spider
from pageshape.crawler.scrapy.rendering import Renderer, browser_settings
from pageshape.crawler.scrapy.responses import read_failure, read_response
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.decoding import is_html_type
from pageshape.pipeline.prepare import Record

# The engine does robots.txt, pacing, retries, redirects, cookies, depth and scope, because Scrapy's
# own versions keep their state in one process's memory, and its robots middleware lets requests through.
_MIDDLEWARES_KEPT = (
    "httpauth",
    "downloadtimeout",
    "defaultheaders",
    "useragent",
    "httpproxy",
    "stats",
    "httpcache",
)
_SIDE_SECONDS = 15.0  # for a resource or a probe, while its host's pages may be waiting
_OF_HTML = (RequestType.PAGE, RequestType.PROBE)


def scrapy_settings(settings: CrawlSettings) -> dict[str, Any]:
    stock = default_settings.DOWNLOADER_MIDDLEWARES_BASE
    kept: dict[Any, Any] = {
        name: place for name, place in stock.items() if name.split(".")[2] in _MIDDLEWARES_KEPT
    }
    handlers = default_settings.DOWNLOAD_HANDLERS_BASE
    values = {
        "USER_AGENT": settings.user_agent,
        "DOWNLOADER_MIDDLEWARES_BASE": {**kept, Decompression: 590, AddressGuard: 990},
        "SPIDER_MIDDLEWARES_BASE": {Reply: 0},
        "EXTENSIONS_BASE": {},  # the telnet console and remote control would open ports
        "DOWNLOAD_HANDLERS_BASE": {scheme: handlers[scheme] for scheme in ("http", "https")},
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "DOWNLOAD_TIMEOUT": settings.timeout,
        "DOWNLOAD_MAXSIZE": MAX_BODY_BYTES,
        "DOWNLOAD_WARNSIZE": 0,
        "CONCURRENT_REQUESTS": 4 * settings.concurrency,
        "CONCURRENT_REQUESTS_PER_DOMAIN": settings.concurrency,
        "CONCURRENT_ITEMS": 1,  # Scrapy starts this many tasks for every response
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
        "TWISTED_DNS_RESOLVER": "scrapy.resolver.CachingHostnameResolver",
    }
    if settings.render:
        values |= browser_settings()
    return values | scrapy_options.for_fetching(settings.scrapy)


class ShapeSpider(Spider):
    """Yields a `Record` for each page, which `Reply` takes back to the engine."""

    name = "pageshape"

    def __init__(self, options: CrawlSettings, tasks: Tasks, send: Send) -> None:
        super().__init__()
        self._options, self._tasks, self._send = options, tasks, send
        self._renderer = Renderer(self, options) if options.render else None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider.on_headers_received, signals.headers_received)
        return spider

    async def start(self) -> AsyncIterator[Request]:
        async for number, (wanted,) in received(self._tasks, self._on_end):
            try:
                yield self._request_for(number, wanted)
            except ValueError as error:
                self.reply(number, read_failure(wanted, error))

    def _on_end(self) -> None:
        """The engine has finished, or died. Only components of the user's may have something to save."""
        if not scrapy_options.has_components(self._options.scrapy):
            os._exit(0)

    def _request_for(self, number: int, wanted: FetchRequest) -> Request:
        meta = {"task": number, "fetch": wanted, **guard_meta(wanted.trusted, self._options.proxy)}
        if (
            wanted.kind is RequestType.SITEMAP or wanted.is_seed
        ) and "DOWNLOAD_MAXSIZE" not in self._options.scrapy:
            meta["download_maxsize"] = MAX_SITEMAP_BYTES
        if wanted.kind is RequestType.RESOURCE:
            meta["download_maxsize"] = MAX_RESOURCE_BYTES
        if wanted.kind in (RequestType.RESOURCE, RequestType.PROBE):
            meta["download_timeout"] = min(self._options.timeout, _SIDE_SECONDS)
        url = wanted.spelling or wanted.url
        return Request(
            url, self.parse, headers=wanted.headers, meta=meta, errback=self._failed, dont_filter=True
        )

    async def parse(self, response: Response) -> AsyncIterator[Record]:
        wanted = response.meta["fetch"]
        if self._renderer and wanted.render and wanted.kind in _OF_HTML:
            result = await self._renderer.read(wanted, response)
        else:
            result = read_response(wanted, response, self._options)
        response.meta["result"] = result
        if result.item:
            yield result.item

    def reply(self, number: int, result: FetchResult) -> None:
        # Scrapy's scheduler only passes requests on here, so its counts would mislead.
        stats = {name: n for name, n in self._stats.take().items() if not name.startswith("scheduler/")}
        self._send(number, [replace(result, stats=stats)])

    @cached_property
    def _stats(self) -> StatsGrowth:
        return StatsGrowth(self.crawler.stats)

    def _failed(self, failure: Any) -> None:
        meta = failure.request.meta
        self.reply(meta["task"], read_failure(meta["fetch"], failure.value))

    def on_headers_received(self, headers: Headers, request: Request) -> None:
        wanted = request.meta.get("fetch")
        content_type = (headers.get("Content-Type") or b"").decode("latin-1")
        if wanted and wanted.kind in _OF_HTML and not wanted.is_seed and not is_html_type(content_type):
            raise StopDownload(fail=False)


class Reply:
    """The last spider middleware. The engine waits for an answer to every request, whatever became of its item."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_spider_output(
        self, response: Response | None, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        if response is None:  # the output of the errback, which has answered already
            return
        meta, items = response.meta, []
        try:
            items = [item async for item in result if isinstance(item, Record)]
            answer = replace(meta.pop("result"), item=items[-1] if items else None)
        except Exception as error:
            answer = read_failure(meta["fetch"], error)
        self._reply(response, answer)
        for item in items:
            yield item

    def process_spider_exception(self, response: Response, exception: Exception) -> tuple[()]:
        self._reply(response, read_failure(response.meta["fetch"], exception))
        return ()

    def _reply(self, response: Response, result: FetchResult) -> None:
        spider = self._crawler.spider
        assert isinstance(spider, ShapeSpider)
        spider.reply(response.meta["task"], result)


def serve(settings: CrawlSettings, tasks: Tasks, send: Send) -> None:
    """Run the spider in this process until the tasks end. Each task is one request."""
    read_headers_as_browsers_do()
    if settings.scrapy.get("HTTPCACHE_ENABLED"):  # it saves each request's headers
        os.umask(0o077)
    run_spider(ShapeSpider, scrapy_settings(settings), settings, tasks, send)
