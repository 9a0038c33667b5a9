"""Running a page's scripts in Chromium, which gets no network of its own.

Every request that the page makes is answered through Scrapy's downloader, after the same checks
as any other: the address guard, robots.txt, the size limit, and headers for the seed's site only.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response

from pageshape import urls
from pageshape.crawler import robots
from pageshape.crawler.browsers import find_browser
from pageshape.crawler.jobs import Job
from pageshape.crawler.responses import header
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.decoding import is_html_type

_SHAPING = ("script", "xhr", "fetch", "stylesheet")  # images and fonts add no elements
_MAX_REQUESTS = 150  # for one page
_SETTLE_MS = 5000
_NOT_RELAYED = (b"content-encoding", b"content-length", b"transfer-encoding", b"set-cookie")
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
        "PLAYWRIGHT_MAX_PAGES_PER_CONTEXT": 4,
    }


class _Relay:
    """Answers one page's requests."""

    def __init__(
        self, spider: Spider, job: Job, document: Response, settings: CrawlSettings
    ) -> None:
        self._engine: Any = spider.crawler.engine
        self._job, self._document, self._settings = job, document, settings
        self._rules: dict[str, asyncio.Future[robots.Rules | None]] = {}
        self._home = robots.Rules(job.robots, settings.user_agent)
        self._requests = 0
        self._served = False

    async def attach(self, page: Any, request: Request) -> None:
        await page.route("**", self._route)

    async def _route(self, route: Any) -> None:
        asked, response = route.request, None
        with suppress(Exception):  # a request that fails is one that the page goes without
            if asked.is_navigation_request():
                response, self._served = None if self._served else self._document, True
            elif asked.resource_type in _SHAPING and asked.method == "GET":
                response = await self._get(asked.url, polite=True)
        with suppress(Exception):  # the page may have closed meanwhile
            if response is None:
                await route.abort("aborted")
            else:
                headers = {
                    name.decode("latin-1"): values[-1].decode("latin-1")
                    for name, values in response.headers.items()
                    if values and name.lower() not in _NOT_RELAYED
                }
                await route.fulfill(status=response.status, headers=headers, body=response.body)

    async def _get(self, url: str, polite: bool) -> Response | None:
        job = self._job
        for _ in range(robots.MAX_REDIRECTS + 1):
            self._requests += 1
            canonical = urls.normalize(url)
            if (
                not canonical
                or self._requests > _MAX_REQUESTS
                or (polite and not await self._allowed(canonical))
            ):
                return None
            at_home = urls.origin(canonical) == urls.origin(job.url)
            same_host = urls.hostname(canonical) == urls.hostname(job.url)
            meta: dict[str, Any] = {
                "trusted": self._settings.allow_private or (job.trusted and same_host)
            }
            if self._settings.proxy:
                meta["proxy"] = self._settings.proxy
            request = Request(url, headers=job.headers if at_home else None, meta=meta)
            response: Response = await self._engine.download_async(request)
            if not 300 <= response.status < 400:
                return response
            url = response.urljoin(header(response, "Location"))
        return None

    async def _allowed(self, url: str) -> bool:
        origin = urls.origin(url)
        if origin == urls.origin(self._job.url):
            return self._home.allow(url)
        if origin not in self._rules:
            self._rules[origin] = asyncio.ensure_future(self._read_rules(origin))
        rules = await self._rules[origin]
        return rules is not None and rules.allow(url)

    async def _read_rules(self, origin: str) -> robots.Rules | None:
        response = await self._get(f"{origin}/robots.txt", polite=False)
        if response is None or response.status >= 500 or response.status == 429:
            return None
        text = robots.decode(response.body) if response.status < 300 else ""
        return robots.Rules(text, self._settings.user_agent)


async def _settle(page: Any) -> None:
    with suppress(Exception):  # a page that never goes quiet is taken as it stands
        await page.wait_for_load_state("networkidle", timeout=_SETTLE_MS)


async def render(spider: Spider, job: Job, response: Response, settings: CrawlSettings) -> Response:
    """The response after its scripts have run; as it was if it has none."""
    from scrapy_playwright.page import PageMethod

    scripted = response.status == 200 and b"<script" in response.body.lower()
    if not scripted or not is_html_type(header(response, "Content-Type")):
        return response
    meta = {
        "playwright": True,
        "playwright_include_page": True,
        "playwright_context_kwargs": {"service_workers": "block", "accept_downloads": False},
        "playwright_page_init_callback": _Relay(spider, job, response, settings).attach,
        "playwright_page_methods": [PageMethod(_settle)],
        "download_slot": "browser",
    }
    request = Request(job.url, meta=meta)
    engine: Any = spider.crawler.engine
    try:
        drawn = await asyncio.wait_for(engine.download_async(request), settings.timeout)
    finally:
        if page := request.meta.get("playwright_page"):
            await page.close()
    headers = response.headers.copy()
    headers["Content-Type"] = "text/html; charset=utf-8"
    return HtmlResponse(job.url, headers=headers, body=drawn.text.encode("utf-8", "replace"))
