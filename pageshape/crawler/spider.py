"""The Scrapy spider. It fetches what the SQLite frontier hands it, and yields pages."""

from __future__ import annotations

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from scrapy.settings import default_settings

from pageshape.crawler.fetches import FetchRequest, Kind
from pageshape.crawler.middlewares import AddressGuard, guard_meta
from pageshape.crawler.rendering import Renderer, browser_settings
from pageshape.crawler.responses import read_failure, read_response
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.decoding import is_html_type
from pageshape.items import PageItem
from pageshape.limits import MAX_BODY_BYTES
from pageshape.workers.processes import Send, Tasks

# The engine does robots.txt, pacing, retries, redirects, depth and scope, because Scrapy's
# own versions keep their state in memory, and its robots middleware lets requests through.
_MIDDLEWARES_KEPT = (
    "DownloadTimeout",
    "DefaultHeaders",
    "UserAgent",
    "HttpCompression",
    "HttpProxy",
    "HttpCache",
)


def scrapy_settings(settings: CrawlSettings) -> dict[str, Any]:
    stock = default_settings.DOWNLOADER_MIDDLEWARES_BASE
    kept: dict[Any, Any] = {
        k: v for k, v in stock.items() if k.endswith(tuple(f"{n}Middleware" for n in _MIDDLEWARES_KEPT))
    }
    handlers = default_settings.DOWNLOAD_HANDLERS_BASE
    values = {
        "USER_AGENT": settings.user_agent,
        "DOWNLOADER_MIDDLEWARES_BASE": {**kept, AddressGuard: 990},
        "SPIDER_MIDDLEWARES_BASE": {},
        "EXTENSIONS_BASE": {},  # the telnet console and remote control would open ports
        "DOWNLOAD_HANDLERS_BASE": {scheme: handlers[scheme] for scheme in ("http", "https")},
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "DOWNLOAD_TIMEOUT": settings.timeout,
        "DOWNLOAD_MAXSIZE": MAX_BODY_BYTES,
        "DOWNLOAD_WARNSIZE": 0,
        "CONCURRENT_REQUESTS": 4 * settings.concurrency,
        "CONCURRENT_REQUESTS_PER_DOMAIN": settings.concurrency,
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
        "TWISTED_DNS_RESOLVER": "scrapy.resolver.CachingHostnameResolver",
        "LOG_ENABLED": False,
    }
    if settings.render:
        values |= browser_settings()
    return values | {k: v for k, v in settings.scrapy.items() if k != "DEFAULT_REQUEST_HEADERS"}


class ShapeSpider(Spider):
    """Yields a `PageItem` for each page. The engine gets its answer once the item has been scraped."""

    name = "pageshape"

    def __init__(self, options: CrawlSettings, tasks: Tasks, send: Send) -> None:
        super().__init__()
        self._options, self._tasks, self._send = options, tasks, send
        self._renderer = Renderer(self, options) if options.render else None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider.on_headers_received, signals.headers_received)
        crawler.signals.connect(spider.on_item_scraped, signals.item_scraped)
        crawler.signals.connect(spider.on_item_dropped, signals.item_dropped)
        crawler.signals.connect(spider.on_item_error, signals.item_error)
        return spider

    async def start(self) -> AsyncIterator[Request]:
        loop = asyncio.get_running_loop()
        inbox: asyncio.Queue[tuple[int, FetchRequest]] = asyncio.Queue()

        def listen() -> None:
            for number, (wanted,) in self._tasks:
                loop.call_soon_threadsafe(inbox.put_nowait, (number, wanted))
            os._exit(0)  # the engine has finished, or died; nothing here needs saving

        threading.Thread(target=listen, daemon=True).start()
        while True:
            number, wanted = await inbox.get()
            try:
                yield self._request_for(number, wanted)
            except ValueError as error:
                self._send(number, [read_failure(wanted, error)])

    def _request_for(self, number: int, wanted: FetchRequest) -> Request:
        return Request(
            wanted.spelling or wanted.url,
            self.parse,
            headers=wanted.headers,
            meta={"task": number, "fetch": wanted, **guard_meta(wanted.trusted, self._options.proxy)},
            errback=self._download_failed,
            dont_filter=True,
        )

    async def parse(self, response: Response) -> AsyncIterator[PageItem]:
        wanted = response.meta["fetch"]
        try:
            if self._renderer and wanted.kind is Kind.PAGE:
                result = await self._renderer.read(wanted, response)
            else:
                result = read_response(wanted, response, self._options)
        except Exception as error:  # the engine waits for an answer to every request
            result = read_failure(wanted, error)
        if result.item is None:
            self._send(response.meta["task"], [result])
        else:
            response.meta["result"] = result
            yield result.item

    def _download_failed(self, failure: Any) -> None:
        meta = failure.request.meta
        self._send(meta["task"], [read_failure(meta["fetch"], failure.value)])

    def on_item_scraped(self, item: object, response: Response) -> None:
        """A pipeline that returns something else has had its copy, and the page is stored as it was."""
        result = response.meta.pop("result")
        self._send(
            response.meta["task"], [replace(result, item=item) if isinstance(item, PageItem) else result]
        )

    def on_item_dropped(self, response: Response) -> None:
        self._send(response.meta["task"], [replace(response.meta.pop("result"), item=None)])

    def on_item_error(self, response: Response, failure: Any) -> None:
        self._send(response.meta["task"], [read_failure(response.meta["fetch"], failure.value)])

    def on_headers_received(self, headers: Headers, request: Request) -> None:
        wanted = request.meta.get("fetch")
        content_type = (headers.get("Content-Type") or b"").decode("latin-1")
        if wanted and wanted.kind is Kind.PAGE and not wanted.is_seed and not is_html_type(content_type):
            raise StopDownload(fail=False)


def serve(settings: CrawlSettings, tasks: Tasks, send: Send) -> None:
    """Run the spider in this process until the tasks end. Each task is one request."""
    values = scrapy_settings(settings)
    logs = bool(values["LOG_ENABLED"])
    process = AsyncCrawlerProcess(values | {"LOG_INSTALL_ROOT_HANDLER": logs})
    if not logs:
        logging.disable(logging.CRITICAL)
    running = process.crawl(ShapeSpider, settings, tasks, send)
    process.start(install_signal_handlers=False)
    running.result()
