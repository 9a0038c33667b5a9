"""A rendered page's own requests, answered through Scrapy's downloader.

They pass the same checks as any other: the address guard, robots.txt, the host's pace, the size
limit, and headers for the seed's site only.
"""

from __future__ import annotations

import asyncio
import re
import time
from collections import OrderedDict, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response

from pageshape import urls
from pageshape.crawler import robots
from pageshape.crawler.fetches import FetchRequest
from pageshape.crawler.middlewares import guard_meta
from pageshape.crawler.responses import header
from pageshape.crawler.settings import CrawlSettings

_STATIC = ("script", "stylesheet")
_SHAPING = (*_STATIC, "xhr", "fetch")  # images and fonts add no elements
_MAX_REQUESTS = 150  # for one page
_NOT_RELAYED = (b"content-encoding", b"content-length", b"transfer-encoding", b"set-cookie")
_CACHED_BYTES = 32 << 20
_CACHED_FILES = 2000


class Assets:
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
class _Turns:
    """One host's requests, one at a time."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    last: float = field(default_factory=time.monotonic)  # when it last answered


class Relay:
    """Answers one page's requests."""

    def __init__(
        self, spider: Spider, job: FetchRequest, document: Response, settings: CrawlSettings, assets: Assets
    ) -> None:
        self._engine: Any = spider.crawler.engine
        self._job, self._settings, self._assets = job, settings, assets
        self._origin = urls.origin(job.url)
        self._document: Response | None = document
        self._home = robots.Rules(job.robots, settings.user_agent)
        self._rules: dict[str, asyncio.Future[robots.Rules | None]] = {}
        self._turns: defaultdict[str, _Turns] = defaultdict(_Turns)
        self._requests = 0
        self._answers: dict[str, asyncio.Future[Response | None]] = {}
        self._asked: set[str] = set()
        self.patience = min(max(60.0, 10 * job.delay), 600.0)  # seconds, for waiting its turn
        self._deadline = time.monotonic() + self.patience
        self.open = 0  # requests, not counting those that only poll
        self.active_at = time.monotonic()  # when one of those last began or ended
        self.moved_to = ""  # where the page's scripts tried to take the browser
        self.error = ""  # the first that its scripts raised

    async def attach(self, page: Any, request: Request) -> None:
        page.on("pageerror", self._note_error)
        await page.route("**", self._route)

    def _note_error(self, error: Exception) -> None:
        self.error = self.error or str(error)[:200]

    def close(self) -> None:
        """Ask for nothing more: the host's next pause starts now."""
        self._requests = _MAX_REQUESTS

    async def _route(self, route: Any) -> None:
        asked, response = route.request, None
        with suppress(Exception):  # a request that fails is one that the page goes without
            if asked.is_navigation_request():
                response = self._navigate(asked)
            elif asked.resource_type in _SHAPING and asked.method == "GET":
                response = await self._answer(asked.url, asked.resource_type in _STATIC)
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

    def _navigate(self, asked: Any) -> Response | None:
        document, self._document = self._document, None
        if document is None and asked.frame.parent_frame is None and asked.method == "GET":
            target = urls.normalize(asked.url)
            self.moved_to = target if target and target != self._job.url else self.moved_to
        return document

    async def _answer(self, url: str, static: bool) -> Response | None:
        """A URL is fetched once for a page. One that differs only in its query's numbers is a poll."""
        if url not in self._answers:
            if len(self._answers) >= 10 * _MAX_REQUESTS:
                return None
            self._answers[url] = asyncio.ensure_future(self._fetch(url, static))
        path, _, query = url.partition("?")
        form = f"{path}?{re.sub(r'[0-9]+', '', query)}"
        if form in self._asked:
            return await self._answers[url]
        self._asked.add(form)
        self.open, self.active_at = self.open + 1, time.monotonic()
        try:
            return await self._answers[url]
        finally:
            self.open, self.active_at = self.open - 1, time.monotonic()

    async def _fetch(self, url: str, static: bool) -> Response | None:
        if static and (kept := self._assets.get(self._origin, url)):
            return kept
        if (response := await self._get(url, polite=True)) and static:
            self._assets.put(self._origin, url, response)
        return response

    async def _get(self, url: str, polite: bool) -> Response | None:
        for _ in range(robots.MAX_REDIRECTS + 1):
            if not (canonical := urls.normalize(url)):
                return None
            host, delay = urls.hostname(canonical), 0.0
            if polite:
                rules = await self._rules_of(urls.origin(canonical))
                if rules is None or not rules.allow(canonical):
                    return None
                delay = rules.delay
            same_host = host == urls.hostname(self._job.url)
            trusted = self._settings.allow_private or (self._job.trusted and same_host)
            meta = guard_meta(trusted, self._settings.proxy)
            headers = self._job.headers if urls.origin(canonical) == self._origin else None
            delay = max(delay, self._job.delay * same_host)
            response = await self._in_turn(Request(url, headers=headers, meta=meta), host, delay)
            if response is None or not 300 <= response.status < 400:
                return response
            url = response.urljoin(header(response, "Location"))
        return None

    async def _in_turn(self, request: Request, host: str, delay: float) -> Response | None:
        if not delay:
            return await self._download(request)
        turns = self._turns[host]
        async with turns.lock:
            if turns.last + delay > self._deadline or self._requests >= _MAX_REQUESTS:
                return None
            await asyncio.sleep(turns.last + delay - time.monotonic())
            try:
                return await self._download(request)
            finally:
                turns.last = time.monotonic()

    async def _download(self, request: Request) -> Response | None:
        self._requests += 1
        if self._requests > _MAX_REQUESTS:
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
