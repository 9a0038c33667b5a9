"""Fetching a rendered page's own requests through Scrapy's downloader.

They pass the same checks as any other: the address guard, robots.txt, the host's pace, the size
limit, and headers for the seed's site only.
"""

from __future__ import annotations

import asyncio
import time
from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response

from pageshape.core import urls
from pageshape.core.messages import Message
from pageshape.crawler import robots
from pageshape.crawler.cookies import Cookies
from pageshape.crawler.fetches import FetchRequest
from pageshape.crawler.links import actions
from pageshape.crawler.scrapy.middlewares import guard_meta
from pageshape.crawler.scrapy.responses import cookies_of, to_message
from pageshape.crawler.settings import CrawlSettings
from pageshape.screenshots.guard import MAX_REQUESTS

_CACHED_BYTES = 32 << 20
_CACHED_FILES = 2000


class AssetCache:
    """Scripts and styles, kept so that a site's pages do not each ask for them again.

    They are kept by the origin of the page that asked, as its headers and trust went with them.
    """

    def __init__(self, lifetime: float) -> None:
        self._lifetime, self._size = lifetime, 0
        self._kept: OrderedDict[tuple[str, str], tuple[float, Message]] = OrderedDict()

    def get(self, origin: str, url: str) -> Message | None:
        at, response = self._kept.get((origin, url), (0.0, None))
        return response if time.monotonic() - at < self._lifetime else None

    def put(self, origin: str, url: str, response: Message) -> None:
        if response.status != 200 or "no-store" in response.header("Cache-Control").lower():
            return
        if old := self._kept.pop((origin, url), None):
            self._size -= len(old[1].body)
        self._kept[origin, url] = time.monotonic(), response
        self._size += len(response.body)
        while self._size > _CACHED_BYTES or len(self._kept) > _CACHED_FILES:
            self._size -= len(self._kept.popitem(last=False)[1][1].body)


@dataclass
class _Slot:
    """One host's requests, one at a time."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    last: float = field(default_factory=time.monotonic)  # when it last answered


class SubresourceFetcher:
    """Fetches for one page."""

    def __init__(
        self, spider: Spider, page: FetchRequest, settings: CrawlSettings, cache: AssetCache
    ) -> None:
        self._engine: Any = spider.crawler.engine
        self._page, self._settings, self._cache = page, settings, cache
        self._origin = urls.origin(page.url)
        self._home = robots.Rules(page.robots, page.headers.get("User-Agent") or settings.user_agent)
        self.cookies = Cookies(settings.cookies)  # those that are set while this page loads
        self._rules: dict[str, asyncio.Future[robots.Rules | None]] = {}
        self._slots: defaultdict[str, _Slot] = defaultdict(_Slot)
        self._requests = 0
        self.max_wait = min(max(60.0, 10 * page.delay), 600.0)  # seconds, for the host's delays in all
        self._deadline = time.monotonic() + self.max_wait

    def close(self) -> None:
        """Ask for nothing more: the host's next pause starts now."""
        self._requests = MAX_REQUESTS

    async def fetch(self, url: str, headers: Mapping[str, str], is_static: bool) -> Message | None:
        """A redirect goes back to the browser, which then knows where relative URLs start from."""
        if is_static and (cached := self._cache.get(self._origin, url)):
            return cached
        if not (canonical := urls.normalize(url)):
            return None
        if self._page.is_signed_in and not is_static and actions.is_action(canonical):  # as a prefetch may be
            return None
        rules = await self._rules_of(urls.origin(canonical))
        if rules is None or not rules.allow(canonical):
            return None
        response = await self._get(url, canonical, headers, rules.delay)
        if response and is_static:
            self._cache.put(self._origin, url, response)
        return response

    async def _get(
        self, url: str, canonical: str, headers: Mapping[str, str], delay: float
    ) -> Message | None:
        host = urls.hostname(canonical)
        same_host = host == urls.hostname(self._page.url)
        meta = guard_meta(
            self._settings.allow_private or (self._page.trusted and same_host), self._settings.proxy
        )
        if urls.origin(canonical) == self._origin:
            cookies = (self._page.headers.get("Cookie"), headers.get("Cookie"))  # the crawl's, and a script's
            headers = {**self._page.headers, **headers}
            if any(cookies):
                headers["Cookie"] = "; ".join(filter(None, cookies))
        request = Request(url, headers=self.cookies.added_to(headers, canonical, replace=True), meta=meta)
        if (
            response := await self._paced(request, host, max(delay, self._page.delay) if same_host else delay)
        ) is None:
            return None
        self.cookies.keep(canonical, cookies_of(response))
        return to_message(response)

    async def _paced(self, request: Request, host: str, delay: float) -> Response | None:
        if not delay:
            return await self._download(request)
        slot = self._slots[host]
        async with slot.lock:
            if slot.last + delay > self._deadline or self._requests >= MAX_REQUESTS:
                return None
            await asyncio.sleep(slot.last + delay - time.monotonic())
            try:
                return await self._download(request)
            finally:
                slot.last = time.monotonic()

    async def _download(self, request: Request) -> Response | None:
        self._requests += 1
        if self._requests > MAX_REQUESTS:
            return None
        response: Response = await self._engine.download_async(request)
        return response

    async def _rules_of(self, origin: str) -> robots.Rules | None:
        if origin == self._origin:
            return self._home
        if origin not in self._rules:
            self._rules[origin] = asyncio.ensure_future(self._read_rules(origin))
        return await self._rules[origin]

    async def _read_rules(self, origin: str) -> robots.Rules | None:
        url: str | None = f"{origin}/robots.txt"
        response = None
        for _ in range(robots.LEAST_REDIRECTS + 1):
            if not url or not (response := await self._get(url, url, {}, 0.0)) or not response.location:
                break
            url = urls.resolver(url)(response.location)
        if response is None or robots.is_unreachable(response.status):
            return None
        text = robots.decode(response.body) if response.status < 300 else ""
        return robots.Rules(text, self._settings.user_agent)
