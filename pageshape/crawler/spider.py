"""The Scrapy spider. It fetches what the SQLite frontier hands it, and emits features."""

from __future__ import annotations

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from scrapy.settings import default_settings

from pageshape.crawler.fetches import PAGE, FetchRequest, FetchResult
from pageshape.crawler.middlewares import AddressGuard, guard_meta
from pageshape.crawler.rendering import Renderer, browser_settings
from pageshape.crawler.responses import read_failure, read_response
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.decoding import is_html_type
from pageshape.limits import MAX_BODY_BYTES

# The coordinator does robots.txt, pacing, retries, redirects, depth and scope, because Scrapy's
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
    name = "pageshape"

    def __init__(
        self, options: CrawlSettings, jobs: Iterable[FetchRequest], send: Callable[[FetchResult], None]
    ) -> None:
        super().__init__()
        self._options, self._jobs, self._send = options, jobs, send
        self._renderer = Renderer(self, options) if options.render else None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider._stop_unless_html, signals.headers_received)
        return spider

    async def start(self) -> AsyncIterator[Request]:
        loop = asyncio.get_running_loop()
        inbox: asyncio.Queue[FetchRequest] = asyncio.Queue()

        def listen() -> None:
            for job in self._jobs:
                loop.call_soon_threadsafe(inbox.put_nowait, job)
            os._exit(0)  # the coordinator has finished, or died; nothing here needs saving

        threading.Thread(target=listen, daemon=True).start()
        while True:
            job = await inbox.get()
            try:
                yield self.request_for(job)
            except ValueError as error:
                self._send(read_failure(job, error))

    def request_for(self, job: FetchRequest) -> Request:
        meta = {"job": job, **guard_meta(job.trusted, self._options.proxy)}
        return Request(
            job.spelling or job.url,
            self.parse,
            headers=job.headers,
            meta=meta,
            errback=self._failed,
            dont_filter=True,
        )

    async def parse(self, response: Response) -> None:
        job = response.meta["job"]
        try:
            if self._renderer and job.kind == PAGE:
                visit = await self._renderer.read(job, response)
            else:
                visit = read_response(job, response, self._options)
        except Exception as error:  # the coordinator waits for an answer to every job
            visit = read_failure(job, error)
        self._send(visit)

    def _failed(self, failure: Any) -> None:
        self._send(read_failure(failure.request.meta["job"], failure.value))

    def _stop_unless_html(self, headers: Headers, request: Request) -> None:
        job = request.meta.get("job")
        content_type = (headers.get("Content-Type") or b"").decode("latin-1")
        if job and job.kind == PAGE and not job.is_seed and not is_html_type(content_type):
            raise StopDownload(fail=False)


def serve(settings: CrawlSettings, jobs: Iterable[FetchRequest], send: Callable[[Any], None]) -> None:
    """Run the spider in this process until the jobs end."""
    values = scrapy_settings(settings)
    logs = bool(values["LOG_ENABLED"])
    process = AsyncCrawlerProcess(values | {"LOG_INSTALL_ROOT_HANDLER": logs})
    if not logs:
        logging.disable(logging.CRITICAL)
    task = process.crawl(ShapeSpider, settings, jobs, lambda visit: send((visit.job.key, visit)))
    process.start(install_signal_handlers=False)
    task.result()
