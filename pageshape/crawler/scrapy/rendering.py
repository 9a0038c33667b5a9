"""`--render`: handing a response to the browser, and reading what its scripts make of it."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response

from pageshape.core.items import PageState
from pageshape.core.times import HOUR
from pageshape.crawler.fetches import FetchRequest, FetchResult
from pageshape.crawler.scrapy.responses import cookies_of, moved_by_script, read_response, to_message
from pageshape.crawler.scrapy.subresources import AssetCache, SubresourceFetcher
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.decoding import is_html_type
from pageshape.screenshots import chromium, scripts
from pageshape.screenshots.guard import RequestGuard

_TABS = 6  # in each worker
_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"


def browser_settings() -> dict[str, Any]:
    return {
        "DOWNLOAD_HANDLERS_BASE": {"http": _HANDLER, "https": _HANDLER},
        "PLAYWRIGHT_LAUNCH_OPTIONS": chromium.launch_options(),
        "PLAYWRIGHT_MAX_PAGES_PER_CONTEXT": _TABS,
    }


class Renderer:
    def __init__(self, spider: Spider, settings: CrawlSettings) -> None:
        self._spider, self._settings = spider, settings
        self._cache = AssetCache(min(settings.min_interval, HOUR))
        self._tabs = asyncio.Semaphore(_TABS)

    async def read(self, wanted: FetchRequest, response: Response) -> FetchResult:
        """The result as it is after the page's scripts, if it has any, have run."""
        message = to_message(response)
        scripted = response.status == 200 and b"<script" in response.body.lower()
        if not scripted or not is_html_type(message.header("Content-Type")):
            return read_response(wanted, response, self._settings)
        async with self._tabs:  # the time limit starts when a tab is free
            fetcher = SubresourceFetcher(self._spider, wanted, self._settings, self._cache)
            fetcher.cookies.keep(wanted.url, cookies_of(response))
            guard = RequestGuard(wanted.url, message, fetcher.fetch)
            html = await self._run_scripts(wanted, guard, fetcher)
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        rendered = HtmlResponse(
            wanted.url,
            headers=headers,
            body=html.encode("utf-8", "replace"),
            request=response.request,
            flags=response.flags,
        )
        result = read_response(wanted, rendered, self._settings)
        if guard.moved_to:
            return moved_by_script(result, guard.moved_to)
        if result.item and result.item.state is PageState.NEEDS_JAVASCRIPT:
            detail = ": ".join(filter(None, ("still empty after its scripts ran", guard.error)))
            return replace(result, item=replace(result.item, detail=detail))
        return result

    async def _run_scripts(
        self, wanted: FetchRequest, guard: RequestGuard, fetcher: SubresourceFetcher
    ) -> str:
        meta = {
            "playwright": True,
            "playwright_include_page": True,
            "playwright_context_kwargs": {"service_workers": "block", "accept_downloads": False},
            "playwright_page_init_callback": guard.attach,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},  # `load` may never come
            "download_slot": "browser",
        }
        request = Request(wanted.url, meta=meta)
        engine: Any = self._spider.crawler.engine
        seconds = self._settings.timeout + (fetcher.max_wait if wanted.delay else 0)
        try:
            async with asyncio.timeout(seconds + scripts.STALL_SECONDS):
                await engine.download_async(request)
                page = request.meta["playwright_page"]
                await scripts.wait_until_quiet(page, guard, wanted.delay, seconds)
                return await scripts.serialise(page, wanted.url)
        except Exception:
            if guard.moved_to:  # leaving can break off whatever was being asked of the page
                return ""
            raise
        finally:
            fetcher.close()
            if page := request.meta.get("playwright_page"):
                await page.close()
