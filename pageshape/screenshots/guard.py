"""What a page in the browser may request. It has no network of its own: every answer comes from here."""

from __future__ import annotations

import asyncio
import base64
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from pageshape.core import urls
from pageshape.core.messages import Message

MAX_REQUESTS = 150  # that are sent for one page
_MAX_URLS = 10 * MAX_REQUESTS  # that it may ask for, most of them answered from the cache
_STATIC = ("Script", "Stylesheet")
_ALLOWED = (*_STATIC, "XHR", "Fetch")  # images and fonts add no elements
_BROWSERS_OWN = re.compile(
    r"host|user-agent|accept-encoding|connection|content-length|(?:sec|proxy|if)-.*", re.IGNORECASE
)
_NOT_RELAYED = ("content-encoding", "content-length", "transfer-encoding", "set-cookie", "refresh")
_OPEN_SHADOWS = """{
    const attach = Element.prototype.attachShadow;
    Element.prototype.attachShadow = function (options) { return attach.call(this, {...options, mode: 'open'}); };
}"""

# A URL, the headers that the page gave it, and whether its answer may be cached.
Fetch = Callable[[str, Mapping[str, str], bool], Awaitable[Message | None]]


class RequestGuard:
    """Answers one page's requests: its own with `document`, and those that are allowed through `fetch`."""

    def __init__(self, url: str, document: Message, fetch: Fetch) -> None:
        self._url, self._fetch = url, fetch
        self._document: Message | None = document
        self._answers: dict[tuple[str, ...], asyncio.Future[Message | None]] = {}
        self._session: Any = None
        self._main_frame = ""
        self._asked: set[str] = set()
        self.open = 0  # requests, not counting those that only poll
        self.active_at = time.monotonic()  # when one of those last began or ended
        self.moved_to = ""  # where the page's scripts tried to take the browser
        self.error = ""  # the first that its scripts raised

    async def attach(self, page: Any, request: object) -> None:
        """Through the DevTools protocol, because Playwright's own routes are not asked about a redirect's target."""
        page.on("pageerror", self._note_error)
        await page.add_init_script(_OPEN_SHADOWS)
        self._session = await page.context.new_cdp_session(page)
        self._main_frame = (await self._session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self._session.on("Fetch.requestPaused", self._route)
        await self._session.send("Fetch.enable")

    def _note_error(self, error: Exception) -> None:
        self.error = self.error or str(error)[:200]

    async def _route(self, paused: dict[str, Any]) -> None:
        asked, kind, response = paused["request"], paused["resourceType"], None
        headers = {
            name.title(): value
            for name, value in asked["headers"].items()
            if not _BROWSERS_OWN.fullmatch(name)
        }
        with suppress(Exception):  # a request that fails is one that the page goes without
            if kind == "Document":
                response = self._navigate(asked) if paused["frameId"] == self._main_frame else None
            elif asked["method"] == "OPTIONS":
                response = _preflight(headers)
            elif kind in _ALLOWED and asked["method"] == "GET":
                response = await self._answer(asked["url"], headers, kind in _STATIC)
        with suppress(Exception):  # the page may have closed meanwhile
            await reply(self._session, paused["requestId"], response)

    def _navigate(self, asked: dict[str, Any]) -> Message | None:
        document, self._document = self._document, None
        if document is None and asked["method"] == "GET":
            target = urls.normalize(asked["url"])
            self.moved_to = target if target and target != self._url else self.moved_to
        return document

    async def _answer(self, url: str, headers: dict[str, str], static: bool) -> Message | None:
        """A request is sent once for a page. One that differs only in its query's numbers is a poll."""
        key = (url, headers.get("Accept", ""), headers.get("Authorization", ""))
        if key not in self._answers:
            if len(self._answers) >= _MAX_URLS:
                return None
            self._answers[key] = asyncio.ensure_future(self._fetch(url, headers, static))
        path, _, query = url.partition("?")
        form = f"{path}?{re.sub(r'[0-9]+', '', query)}"
        if form in self._asked:
            return await self._answers[key]
        self._asked.add(form)
        self.open, self.active_at = self.open + 1, time.monotonic()
        try:
            return await self._answers[key]
        finally:
            self.open, self.active_at = self.open - 1, time.monotonic()


async def reply(session: Any, request: str, response: Message | None) -> None:
    """Answer a paused request, or with None fail it."""
    if response is None:
        await session.send("Fetch.failRequest", {"requestId": request, "errorReason": "Aborted"})
        return
    headers = [
        {"name": name, "value": value} for name, value in response.headers if name.lower() not in _NOT_RELAYED
    ]
    answer = {"responseCode": response.status, "responsePhrase": "-", "responseHeaders": headers}
    body = base64.b64encode(response.body).decode()
    await session.send("Fetch.fulfillRequest", {"requestId": request, "body": body, **answer})


def _preflight(headers: Mapping[str, str]) -> Message:
    """Only a GET can follow, and its own answer decides whether the page may read it."""
    allowed = {
        "Origin": headers.get("Origin", "*"),
        "Headers": headers.get("Access-Control-Request-Headers", "*"),
        "Credentials": "true",
    }
    return Message(204, [(f"Access-Control-Allow-{name}", value) for name, value in allowed.items()], b"")
