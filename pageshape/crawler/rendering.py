"""Running a page's scripts in Chromium, which gets no network of its own."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from typing import Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response

from pageshape.browser.chromium import find_browser
from pageshape.browser.guard import Assets, Relay
from pageshape.crawler.fetches import FetchRequest, FetchResult
from pageshape.crawler.responses import header, read_response
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.decoding import is_html_type
from pageshape.pipeline.extraction import Capture
from pageshape.times import HOUR

_QUIET_SECONDS = 0.5
_TIMER_SECONDS = 3.0  # for what is drawn later, with no request
_STALL_SECONDS = 10.0  # for a slow request of a page that has something to show
_LEAST_TEXT = 40  # characters
_MEASURE = "[document.getElementsByTagName('*').length, document.body?.innerText.trim().length ?? 0]"
# A router may have changed the address that relative links start from.
_SERIALISE = """url => {
    if (location.href.split('#')[0] !== url && !document.querySelector('base[href]'))
        document.head?.append(Object.assign(document.createElement('base'), {href: location.href}));
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '';
    return doctype + (document.documentElement?.outerHTML ?? '');
}"""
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


async def _settle(page: Any, relay: Relay, delay: float, seconds: float) -> None:
    """Wait until the page has stopped asking and growing. An empty one is given longer."""
    started = grew_at = time.monotonic()
    most = 0
    while not relay.moved_to and (now := time.monotonic()) < started + seconds:
        elements, characters = await page.evaluate(_MEASURE)
        quiet = now - relay.active_at
        if elements > most and quiet < _TIMER_SECONDS:
            most, grew_at = elements, now
        is_empty = characters < _LEAST_TEXT
        if relay.open:
            if not is_empty and quiet > _STALL_SECONDS + delay:
                return
        elif min(quiet, now - grew_at) > (_TIMER_SECONDS if is_empty else _QUIET_SECONDS):
            return
        await asyncio.sleep(0.1)


class Renderer:
    def __init__(self, spider: Spider, settings: CrawlSettings) -> None:
        self._spider, self._settings = spider, settings
        self._assets = Assets(min(settings.min_interval, HOUR))
        self._tabs = asyncio.Semaphore(_TABS)

    async def read(self, job: FetchRequest, response: Response) -> FetchResult:
        """The visit as it is after the page's scripts, if it has any, have run."""
        scripted = response.status == 200 and b"<script" in response.body.lower()
        if not scripted or not is_html_type(header(response, "Content-Type")):
            return read_response(job, response, self._settings)
        async with self._tabs:  # the time limit starts when a tab is free
            relay = Relay(self._spider, job, response, self._settings, self._assets)
            html = await self._draw(job, relay)
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        drawn = HtmlResponse(job.url, headers=headers, body=html.encode("utf-8", "replace"))
        visit = read_response(job, drawn, self._settings)
        assert visit.capture
        if target := relay.moved_to:
            moved = Capture(visit.capture.source, "redirect", f"a script moves it to {target}")
            return replace(visit, capture=moved, location=target)
        if visit.capture.state == "needs-javascript":
            detail = "still empty after its scripts ran" + f": {relay.error}" * bool(relay.error)
            return replace(visit, capture=replace(visit.capture, detail=detail))
        return visit

    async def _draw(self, job: FetchRequest, relay: Relay) -> str:
        meta = {
            "playwright": True,
            "playwright_include_page": True,
            "playwright_context_kwargs": {"service_workers": "block", "accept_downloads": False},
            "playwright_page_init_callback": relay.attach,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},  # `load` may never come
            "download_slot": "browser",
        }
        request = Request(job.url, meta=meta)
        engine: Any = self._spider.crawler.engine
        seconds = self._settings.timeout + relay.patience * bool(job.delay)
        try:
            async with asyncio.timeout(seconds + _STALL_SECONDS):
                await engine.download_async(request)
                page = request.meta["playwright_page"]
                await _settle(page, relay, job.delay, seconds)
                return str(await page.evaluate(_SERIALISE, job.url))
        except Exception:
            if relay.moved_to:  # leaving can break off whatever was being asked of the page
                return ""
            raise
        finally:
            relay.close()
            if page := request.meta.get("playwright_page"):
                await page.close()
