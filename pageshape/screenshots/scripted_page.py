"""Using a page as a visitor would while its scripts run, and taking the document and the links that they made."""

from __future__ import annotations

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pageshape.screenshots import chromium
from pageshape.screenshots.guard import RequestGuard

_QUIET_SECONDS = 0.5
_TIMER_SECONDS = 3.0  # for what is drawn later, with no request
STALL_SECONDS = 10.0  # for a slow request of a page that has something to show
_LEAST_TEXT = 40  # characters
MAX_LOADS, _WINDOWS = (
    10,
    30,
)  # times that a page may grow at its end; and the windows scrolled one by one before each
MAX_CLICKS, _CLICK_SECONDS = 100, 4
_STEPS = f"const unshadow = () => {chromium.script('unshadow')};\n{chromium.script('rendered')}"


@dataclass
class Rendered:
    html: str = ""
    links: list[tuple[str, str, bool]] = field(
        default_factory=list
    )  # URL, text and nofollow, of all that were seen
    clicked: list[tuple[str, str]] = field(
        default_factory=list
    )  # where other things led when they were clicked
    is_endless: bool = False  # it was still growing when the scrolling stopped
    unclicked: int = 0


class ScriptedPage:
    """`delay` is that between its host's requests, and `seconds` the time that it has."""

    def __init__(self, guard: RequestGuard, delay: float, seconds: float) -> None:
        self._guard, self._delay, self._deadline = guard, delay, time.monotonic() + seconds
        self._world = 0

    async def read(self, url: str) -> Rendered:
        guard = self._guard
        made = await guard.session.send("Page.createIsolatedWorld", {"frameId": guard.main_frame})
        self._world = made["executionContextId"]
        await chromium.evaluate(guard.session, _STEPS + "0", contextId=self._world)
        await self._wait_until_quiet()
        found = Rendered(is_endless=await self._scroll())
        found.html, found.links = await self._step("serialise", url), await self._step("links")
        guard.close()
        with suppress(Exception):  # what it has so far is good, whatever a click does
            async with asyncio.timeout(_CLICK_SECONDS + 1):
                found.clicked, found.unclicked = await self._step("click", MAX_CLICKS, 1000 * _CLICK_SECONDS)
                found.links = await self._step("links")
        found.clicked += [(target, "") for target in guard.opened]
        return found

    async def _step(self, name: str, *arguments: object) -> Any:
        call = f"steps.{name}(...{json.dumps(arguments)})"
        return await chromium.evaluate(self._guard.session, call, contextId=self._world, awaitPromise=True)

    async def _scroll(self) -> bool:
        """Scroll to the end, again and again while it grows. Returns True if it has not stopped growing."""
        for _ in range(MAX_LOADS):
            if self._guard.moved_to or time.monotonic() > self._deadline:
                break
            with self._guard.scrolling():
                if not await self._step("scrollDown", _WINDOWS):
                    return False
            await self._wait_until_quiet(since=time.monotonic() - _QUIET_SECONDS / 2)
        return not self._guard.moved_to and bool(await self._step("scrollDown", 1))

    async def _wait_until_quiet(self, since: float | None = None) -> None:
        """Wait until the page has stopped asking and growing. An empty one is given longer."""
        guard, started = self._guard, time.monotonic()
        grew_at, most = since or started, None
        while not guard.moved_to and (now := time.monotonic()) < self._deadline:
            elements, characters = await self._step("measure")
            quiet = now - guard.active_at
            if most is not None and elements > most and min(quiet, now - started) < _TIMER_SECONDS:
                grew_at = now
            most, is_empty = max(elements, most or 0), characters < _LEAST_TEXT
            if guard.open:
                if not is_empty and quiet > STALL_SECONDS + self._delay:
                    return
            elif min(quiet, now - grew_at) > (_TIMER_SECONDS if is_empty and not since else _QUIET_SECONDS):
                return
            await asyncio.sleep(0.1)
