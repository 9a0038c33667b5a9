"""What a page in the browser may request. It has no network of its own: every answer comes from here."""

from __future__ import annotations

import asyncio
import base64
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pageshape.core import urls
from pageshape.core.messages import Message
from pageshape.screenshots import chromium

MAX_REQUESTS = 150  # that are sent for one page
_POLLS = 2  # like requests with no scrolling between them
_MAX_URLS = 10 * MAX_REQUESTS  # that it may ask for, most of them answered from the cache
_STATIC = ("Script", "Stylesheet", "Other")  # the last is a worker's script, or an icon
_ALLOWED = (*_STATIC, "XHR", "Fetch")  # images and fonts add no elements
_BROWSERS_OWN = re.compile(
    r"host|user-agent|accept-encoding|connection|content-length|(?:sec|proxy|if)-.*", re.IGNORECASE
)
_NOT_RELAYED = (
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "set-cookie",
    "refresh",
    "content-disposition",
)
_HOOKS = chromium.script("page_hooks")

# A URL, the headers that the page gave it, and whether its answer may be cached.
Fetch = Callable[[str, Mapping[str, str], bool], Awaitable[Message | None]]


class RequestGuard:
    """Answers one page's requests: its own with `document`, and those that are allowed through `fetch`."""

    def __init__(self, url: str, document: Message, fetch: Fetch) -> None:
        self._url, self._fetch = urls.normalize(url), fetch
        self._document: Message | None = document
        self._answers: dict[tuple[str, ...], asyncio.Future[Message | None]] = {}
        self.page: Any = None
        self.session: Any = None
        self.main_frame = ""
        self._asked = Counter[str]()  # requests since the last scrolling, by their URL without its numbers
        self._is_closed = self._is_scrolling = False
        self.open = 0  # requests, not counting those that only poll
        self.active_at = time.monotonic()  # when one of those last began or ended
        self.moved_to = ""  # where the page's scripts tried to take the browser
        self.error = ""  # the first that its scripts raised
        self.dropped = ""  # the first request to its own site that was no GET, with its method
        self.opened: list[str] = []  # the URLs of the windows that clicks tried to open

    async def attach(self, page: Any, request: object) -> None:
        """Through the DevTools protocol, because Playwright's own routes are not asked about a redirect's target."""
        self.page = page
        page.on("pageerror", self._note_error)
        await page.add_init_script(_HOOKS)
        self.session = await page.context.new_cdp_session(page)
        self.main_frame = (await self.session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self.session.on("Fetch.requestPaused", self._route)
        await self.session.send("Fetch.enable")
        self.session.on("Page.windowOpen", self._note_window)
        await self.session.send("Page.enable")

    @contextmanager
    def scrolling(self) -> Iterator[None]:
        """Meanwhile a request that differs only in its numbers is no poll, unless it was one before."""
        self._asked = Counter({form: count for form, count in self._asked.items() if count > _POLLS})
        self._is_scrolling = True
        try:
            yield
        finally:
            self._is_scrolling = False

    def close(self) -> None:
        """From now on the page gets only answers that it has had, and going elsewhere means nothing."""
        self._is_closed = True

    def _note_window(self, event: dict[str, Any]) -> None:
        if self._is_closed:
            self.opened.append(event["url"])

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
                response = self._navigate(asked) if paused["frameId"] == self.main_frame else None
            elif asked["method"] == "OPTIONS":
                response = _preflight(headers)
            elif asked["method"] != "GET":
                is_own = kind in _ALLOWED and urls.site_of(asked["url"]) == urls.site_of(self._url or "")
                if is_own and not (self.dropped or self._is_closed):
                    self.dropped = f"{asked['method']} {asked['url'].partition('?')[0][:200]}"
            elif kind in _ALLOWED and not _is_needless(asked["headers"]):
                response = await self._answer(asked["url"], headers, kind in _STATIC)
        with suppress(Exception):  # the page may have closed meanwhile
            await reply(self.session, paused["requestId"], response)

    def _navigate(self, asked: dict[str, Any]) -> Message | None:
        document, self._document = self._document, None
        if document is None and asked["method"] == "GET" and not self._is_closed:
            target = urls.normalize(asked["url"])
            self.moved_to = target if target and target != self._url else self.moved_to
        return document

    async def _answer(self, url: str, headers: dict[str, str], static: bool) -> Message | None:
        """A request is sent once for a page. One that differs only in its query's numbers is a poll."""
        key = (url, headers.get("Accept", ""), headers.get("Authorization", ""))
        if key not in self._answers:
            if len(self._answers) >= _MAX_URLS or self._is_closed:
                return None
            self._answers[key] = asyncio.ensure_future(self._fetch(url, headers, static))
        path, _, query = url.partition("?")
        form = f"{path}?{re.sub(r'[0-9]+', '', query)}"
        self._asked[form] += not self._is_scrolling
        if self._asked[form] > 1:
            return await self._answers[key]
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


def _is_needless(headers: Mapping[str, str]) -> bool:
    """Return True for a picture, and for what is only fetched in case a later page wants it."""
    named = {name.lower(): value for name, value in headers.items()}
    purpose = named.get("sec-purpose") or named.get("purpose", "")
    return named.get("accept", "").startswith("image/") or "prefetch" in purpose


def _preflight(headers: Mapping[str, str]) -> Message:
    """Only a GET can follow, and its own answer decides whether the page may read it."""
    allowed = {
        "Origin": headers.get("Origin", "*"),
        "Headers": headers.get("Access-Control-Request-Headers", "*"),
        "Credentials": "true",
    }
    return Message(204, [(f"Access-Control-Allow-{name}", value) for name, value in allowed.items()], b"")
