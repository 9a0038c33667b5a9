"""Running a page's scripts in Chromium, which gets no network of its own."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response

from pageshape.crawler.browsers import find_browser
from pageshape.crawler.jobs import Job
from pageshape.crawler.relay import Assets, Relay
from pageshape.crawler.responses import header
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.decoding import is_html_type
from pageshape.times import HOUR

_SETTLE_MS = 5000
_TABS = 6  # in each worker
_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
    " --force-webrtc-ip-handling-policy=disable_non_proxied_udp"
    " --proxy-server=http://no-network.invalid --proxy-bypass-list=<-loopback>"
)


def browser_settings() -> dict[str, Any]:
    return {
        "DOWNLOAD_HANDLERS_BASE": {"http": _HANDLER, "https": _HANDLER},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {
            "executable_path": find_browser(),
            "args": [*_FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND"],
        },
        "PLAYWRIGHT_MAX_PAGES_PER_CONTEXT": _TABS,
    }


async def _settle(page: Any, relay: Relay) -> None:
    with suppress(Exception):  # a page that never goes quiet is taken as it stands
        await page.wait_for_load_state("networkidle", timeout=_SETTLE_MS)
    while relay.is_waiting:
        while relay.is_waiting:
            await asyncio.sleep(0.1)
        await asyncio.sleep(0.5)  # for its scripts to use the last answer


class Renderer:
    def __init__(self, spider: Spider, settings: CrawlSettings) -> None:
        self._spider, self._settings = spider, settings
        self._assets = Assets(min(settings.min_interval, HOUR))
        self._tabs = asyncio.Semaphore(_TABS)

    async def render(self, job: Job, response: Response) -> Response:
        """The response after its scripts have run; as it was if it has none."""
        scripted = response.status == 200 and b"<script" in response.body.lower()
        if not scripted or not is_html_type(header(response, "Content-Type")):
            return response
        async with self._tabs:  # the time limit starts when a tab is free
            html = await self._draw(job, response)
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        return HtmlResponse(job.url, headers=headers, body=html.encode("utf-8", "replace"))

    async def _draw(self, job: Job, response: Response) -> str:
        from scrapy_playwright.page import PageMethod

        relay = Relay(self._spider, job, response, self._settings, self._assets)
        seconds = self._settings.timeout + relay.patience * bool(job.delay)
        meta = {
            "playwright": True,
            "playwright_include_page": True,
            "playwright_context_kwargs": {"service_workers": "block", "accept_downloads": False},
            "playwright_page_init_callback": relay.attach,
            "playwright_page_goto_kwargs": {"timeout": 1000 * seconds},
            "playwright_page_methods": [PageMethod(_settle, relay)],
            "download_slot": "browser",
        }
        request = Request(job.url, meta=meta)
        engine: Any = self._spider.crawler.engine
        try:
            drawn = await asyncio.wait_for(engine.download_async(request), seconds)
        finally:
            if page := request.meta.get("playwright_page"):
                await page.close()
            await relay.close()
        return str(drawn.text)
