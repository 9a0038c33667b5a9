"""What a page in the browser may request. It has no network of its own: every answer comes from here."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pageshape import urls

MAX_REQUESTS = 150  # that are sent for one page
_MAX_URLS = 10 * MAX_REQUESTS  # that it may ask for, most of them answered from the cache
_STATIC = ("script", "stylesheet")
_ALLOWED = (*_STATIC, "xhr", "fetch")  # images and fonts add no elements


@dataclass(frozen=True)
class Resource:
    status: int
    headers: dict[str, str]
    body: bytes


Fetch = Callable[[str, bool], Awaitable[Resource | None]]  # a URL, and whether its answer may be cached


class RequestGuard:
    """Answers one page's requests: its own with `document`, and those that are allowed through `fetch`."""

    def __init__(self, url: str, document: Resource, fetch: Fetch) -> None:
        self._url, self._fetch = url, fetch
        self._document: Resource | None = document
        self._answers: dict[str, asyncio.Future[Resource | None]] = {}
        self._asked: set[str] = set()
        self.open = 0  # requests, not counting those that only poll
        self.active_at = time.monotonic()  # when one of those last began or ended
        self.moved_to = ""  # where the page's scripts tried to take the browser
        self.error = ""  # the first that its scripts raised

    async def attach(self, page: Any, request: object) -> None:
        page.on("pageerror", self._note_error)
        await page.route("**", self._route)

    def _note_error(self, error: Exception) -> None:
        self.error = self.error or str(error)[:200]

    async def _route(self, route: Any) -> None:
        asked, response = route.request, None
        with suppress(Exception):  # a request that fails is one that the page goes without
            if asked.is_navigation_request():
                response = self._navigate(asked)
            elif asked.resource_type in _ALLOWED and asked.method == "GET":
                response = await self._answer(asked.url, asked.resource_type in _STATIC)
        with suppress(Exception):  # the page may have closed meanwhile
            if response is None:
                await route.abort("aborted")
            else:
                await route.fulfill(status=response.status, headers=response.headers, body=response.body)

    def _navigate(self, asked: Any) -> Resource | None:
        document, self._document = self._document, None
        if document is None and asked.frame.parent_frame is None and asked.method == "GET":
            target = urls.normalize(asked.url)
            self.moved_to = target if target and target != self._url else self.moved_to
        return document

    async def _answer(self, url: str, static: bool) -> Resource | None:
        """A URL is fetched once for a page. One that differs only in its query's numbers is a poll."""
        if url not in self._answers:
            if len(self._answers) >= _MAX_URLS:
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
