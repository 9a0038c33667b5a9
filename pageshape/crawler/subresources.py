"""Fetching a rendered page's own requests through Scrapy's downloader.

They pass the same checks as any other: the address guard, robots.txt, the host's pace, the size
limit, and headers for the seed's site only.
"""

from __future__ import annotations

import asyncio
import time
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response

from pageshape import urls
from pageshape.browser.guard import MAX_REQUESTS, Resource
from pageshape.crawler import robots
from pageshape.crawler.fetches import FetchRequest
from pageshape.crawler.middlewares import guard_meta
from pageshape.crawler.outcomes.redirects import MAX_RESOURCE_HOPS
from pageshape.crawler.responses import header
from pageshape.crawler.settings import CrawlSettings

_NOT_RELAYED = (b"content-encoding", b"content-length", b"transfer-encoding", b"set-cookie")
_CACHED_BYTES = 32 << 20
_CACHED_FILES = 2000


def to_resource(response: Response) -> Resource:
    headers = {
        name.decode("latin-1"): values[-1].decode("latin-1")
        for name, values in response.headers.items()
        if values and name.lower() not in _NOT_RELAYED
    }
    return Resource(response.status, headers, response.body)


class AssetCache:
    """Scripts and styles, kept so that a site's pages do not each ask for them again.

    They are kept by the origin of the page that asked, as its headers and trust went with them.
    """

    def __init__(self, lifetime: float) -> None:
        self._lifetime, self._size = lifetime, 0
        self._kept: OrderedDict[tuple[str, str], tuple[float, Response]] = OrderedDict()

    def get(self, origin: str, url: str) -> Response | None:
        at, response = self._kept.get((origin, url), (0.0, None))
        return response if time.monotonic() - at < self._lifetime else None

    def put(self, origin: str, url: str, response: Response) -> None:
        if response.status != 200 or "no-store" in header(response, "Cache-Control").lower():
            return
        if old := self._kept.pop((origin, url), None):
            self._size -= len(old[1].body)
        self._kept[origin, url] = time.monotonic(), response.replace(request=None)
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
        self._home = robots.Rules(page.robots, settings.user_agent)
        self._rules: dict[str, asyncio.Future[robots.Rules | None]] = {}
        self._slots: defaultdict[str, _Slot] = defaultdict(_Slot)
        self._requests = 0
        self.max_wait = min(max(60.0, 10 * page.delay), 600.0)  # seconds, for the host's delays in all
        self._deadline = time.monotonic() + self.max_wait

    def close(self) -> None:
        """Ask for nothing more: the host's next pause starts now."""
        self._requests = MAX_REQUESTS

    async def fetch(self, url: str, is_static: bool) -> Resource | None:
        if is_static and (cached := self._cache.get(self._origin, url)):
            return to_resource(cached)
        if (response := await self._get(url, polite=True)) is None:
            return None
        if is_static:
            self._cache.put(self._origin, url, response)
        return to_resource(response)

    async def _get(self, url: str, polite: bool) -> Response | None:
        for _ in range(MAX_RESOURCE_HOPS + 1):
            if not (canonical := urls.normalize(url)):
                return None
            host, delay = urls.hostname(canonical), 0.0
            if polite:
                rules = await self._rules_of(urls.origin(canonical))
                if rules is None or not rules.allow(canonical):
                    return None
                delay = rules.delay
            same_host = host == urls.hostname(self._page.url)
            trusted = self._settings.allow_private or (self._page.trusted and same_host)
            meta = guard_meta(trusted, self._settings.proxy)
            headers = self._page.headers if urls.origin(canonical) == self._origin else None
            if same_host:
                delay = max(delay, self._page.delay)
            response = await self._paced(Request(url, headers=headers, meta=meta), host, delay)
            if response is None or not 300 <= response.status < 400:
                return response
            url = response.urljoin(header(response, "Location"))
        return None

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
        response = await self._get(f"{origin}/robots.txt", polite=False)
        if response is None or robots.is_unreachable(response.status):
            return None
        text = robots.decode(response.body) if response.status < 300 else ""
        return robots.Rules(text, self._settings.user_agent)
