"""What a worker does with a page to draw. It keeps one browser, and replaces it after any failure."""

from __future__ import annotations

import asyncio
import base64
import json
import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from pageshape.core import urls
from pageshape.core.messages import Message
from pageshape.errors import PageshapeError
from pageshape.features.visual.drawings import (
    MAX_HEIGHT,
    SCREEN,
    SHOT_HEIGHT,
    SHOT_SCALE,
    WIDTH,
    Drawing,
    Job,
    Limits,
)
from pageshape.screenshots import chromium
from pageshape.screenshots.guard import reply

_UNSHADOW, _PREPARE, _MEASURE = map(chromium.script, ("unshadow", "prepare", "measure"))
_SIZES = {"width": WIDTH, "screen": SCREEN, "maxHeight": MAX_HEIGHT}
_HEADERS = [("Cache-Control", "no-store"), ("Access-Control-Allow-Origin", "*")]
_QUIET_SECONDS = 0.2
_LEAST_AREA = 40 * 40  # of an image that is worth a request
_QUALITY = 62
# Nothing moves, whatever lies on top can be found by pointing, a video is a grey box, and there is no icon to ask for.
_OUR_RULES = """<link rel=icon href="data:,"><style>*, ::before, ::after {
    transition: none !important; animation-duration: 0s !important; animation-delay: 0s !important;
    animation-iteration-count: 1 !important; scroll-behavior: auto !important;
    backdrop-filter: none !important; pointer-events: auto !important }
:not([hidden]) { content-visibility: visible !important }
video { background-color: #b9bfc8 } video::-webkit-media-controls { display: none !important }</style>"""
# A long page would be laid out again and again while it is parsed. prepare.js takes this away.
_CURTAIN = "<style data-pageshape-curtain>html { display: none !important }</style>"
_LONG = 150_000  # characters
_DOCTYPE = re.compile(
    r"(?:[\s\ufeff]++|<!--.*?-->|<\?[^>]*+>)*+(?:<!doctype[^>]*+>)?", re.IGNORECASE | re.DOTALL
)
# With scripts off and no cookies, sites need not be kept apart, and one renderer can serve page after page.
_FLAGS = (
    "--disable-site-isolation-trials",
    "--renderer-process-limit=1",
    "--disable-remote-fonts",
    "--allow-running-insecure-content",
    "--disable-features=RenderDocument,HttpsUpgrades,Translate,MediaRouter,OptimizationHints,PaintHolding,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI",
)
_PAGES_PER_BROWSER = 300  # so that what it leaks stays bounded
_START_SECONDS = 60.0
_WATCH_SECONDS = 0.5
_MAX_WANTED = 12  # images for a page
_own = threading.local()  # a Dask worker has several threads


class Tab:
    """It is used for page after page, which saves starting a process for each."""

    def __init__(self, page: Any, session: Any) -> None:
        self._page, self._session = page, session
        self._job = Job("", "", {})
        self._document: Message | None = None
        self._missing: list[str] = []  # images, as the page spells them
        self._requests = 0
        self.has_crashed = False  # what it was asked is then never answered
        for event in ("crash", "close"):
            page.on(event, lambda _: setattr(self, "has_crashed", True))

    @classmethod
    async def open(cls, browser: Any) -> Self:
        context = await browser.new_context(
            viewport={"width": WIDTH, "height": SCREEN},
            java_script_enabled=False,
            bypass_csp=True,  # a page's own policy may not know the origin that a saved copy is drawn at
            accept_downloads=False,
            reduced_motion="reduce",
        )
        page = await context.new_page()
        tab = cls(page, session := await context.new_cdp_session(page))
        session.on("Fetch.requestPaused", tab._route)
        await session.send("Fetch.enable")
        return tab

    async def load(self, job: Job) -> list[str]:
        """Returns the images that its screenshot would lack, the largest and highest first."""
        self._job, self._missing = job, []
        headers = [("Content-Type", "text/html; charset=utf-8"), *_HEADERS]
        self._document = Message(200, headers, _with_our_rules(job.html).encode("utf-8", "replace"))
        await self._page.goto(job.url, timeout=0)
        if await self._run(f"{_UNSHADOW}; {_PREPARE}.activate()"):
            await self._wait_until_quiet()
        asked = self._requests
        await self._run(f"{_PREPARE}.reveal({json.dumps(_SIZES)})")
        await self._run("document.documentElement.scrollHeight")
        if asked != self._requests:  # for the backgrounds of what was hidden
            await self._wait_until_quiet()
        given = _SIZES | {"missing": self._missing, "leastArea": _LEAST_AREA}
        absent = await self._run(f"{_PREPARE}.greyOut({json.dumps(given)})")
        shown = sorted(
            (-area * (2 - top / SHOT_HEIGHT), url)
            for url, top, area in absent
            if top < SHOT_HEIGHT and area >= _LEAST_AREA
        )
        return list(dict.fromkeys(filter(None, (urls.normalize(url) for _, url in shown))))

    async def measure(self) -> dict[str, Any]:
        held, placed = await self._run(f"{_PREPARE}.countText()")
        measured = json.loads(await self._run(f"({_MEASURE})({json.dumps(_SIZES)})"))
        return dict(measured, held_text=held, placed_text=placed)

    async def screenshot(self) -> bytes:
        height = await self._run("document.documentElement.scrollHeight")
        # A page that runs from right to left has its window at the right end of any overflow.
        left = await self._run("scrollTo(-1e7, 0); { const far = Math.abs(scrollX); scrollTo(0, 0); far }")
        clip = {"x": left, "y": 0, "width": WIDTH, "height": min(max(height, SCREEN), SHOT_HEIGHT)}
        options = {"format": "webp", "quality": _QUALITY, "captureBeyondViewport": height > SCREEN}
        shot = await self._session.send(
            "Page.captureScreenshot", options | {"clip": clip | {"scale": SHOT_SCALE}}
        )
        return base64.b64decode(shot["data"])

    async def _run(self, script: str) -> Any:
        return await chromium.evaluate(self._session, script)

    async def _wait_until_quiet(self) -> None:
        seen = -1
        while seen != self._requests:
            seen = self._requests
            await self._run("document.documentElement.scrollHeight")  # new rules may want images
            await asyncio.sleep(_QUIET_SECONDS)

    async def _route(self, paused: dict[str, Any]) -> None:
        self._requests += 1
        with suppress(Exception):  # the page may have gone meanwhile
            await reply(self._session, paused["requestId"], self._answer(paused))

    def _answer(self, paused: dict[str, Any]) -> Message | None:
        url, kind = paused["request"]["url"], paused["resourceType"]
        if kind == "Document":  # only the first: no frame, and no refresh
            document, self._document = self._document, None
            return document
        if kind not in ("Stylesheet", "Image"):
            return None
        if (found := self._job.resources.get(urls.normalize(url) or "")) is None:
            self._missing.append(url)
            return None
        return Message(found.status, [*found.headers, *_HEADERS], found.body)


def _with_our_rules(html: str) -> str:
    """After the doctype, which has to come first. Adding them later would have the page styled twice."""
    start = found.end() if (found := _DOCTYPE.match(html)) else 0
    return html[:start] + _OUR_RULES + (_CURTAIN if len(html) > _LONG else "") + html[start:]


@dataclass(frozen=True)
class Setup:
    limits: Limits
    yields: bool  # it runs at a low priority, beside a crawl on the same machine


class _OverLimitError(Exception):
    pass


def draw_task(setup: Setup, jobs: Sequence[Job]) -> list[Drawing]:
    if not hasattr(_own, "browser"):
        _own.browser, _own.runner = _Browser(), asyncio.Runner()
        if setup.yields and hasattr(os, "nice"):
            os.nice(10)
    return [_own.runner.run(_own.browser.draw(job, setup.limits)) for job in jobs]


class _Browser:
    def __init__(self) -> None:
        self._playwright: Any = None
        self._process: Any = None  # psutil's
        self._tab: Tab | None = None
        self._drawn, self._note = 0, ""

    async def draw(self, job: Job, limits: Limits) -> Drawing:
        """A crash may be the fault of an earlier page, so it gets a second try."""
        problem = ""
        for _ in range(2):
            try:
                tab = self._tab or await asyncio.wait_for(self._start(), _START_SECONDS)
            except Exception as error:
                await self._stop()
                reason = (
                    str(error)
                    if isinstance(error, PageshapeError)
                    else f"Chromium did not start ({_line(error)})"
                )
                return Drawing(problem=reason, is_fatal=True)
            try:
                drawing = await self._within(limits, asyncio.ensure_future(_draw(tab, job)))
            except Exception as error:
                await self._stop()
                if isinstance(error, _OverLimitError):
                    return Drawing(problem=str(error))
                problem = f"the browser failed ({_line(error)})"
                continue
            self._drawn += 1
            if self._drawn % _PAGES_PER_BROWSER == 0:
                await self._stop()
            return replace(drawing, note=self._note)
        return Drawing(problem=problem)

    async def _within(self, limits: Limits, drawing: asyncio.Future[Drawing]) -> Drawing:
        clock = asyncio.get_running_loop().time
        deadline = clock() + limits.seconds
        try:
            while not (await asyncio.wait([drawing], timeout=min(_WATCH_SECONDS, limits.seconds)))[0]:
                if self._tab and self._tab.has_crashed:
                    raise RuntimeError("its tab crashed")
                if clock() > deadline:
                    raise _OverLimitError(f"it took over {limits.seconds:g} s to draw")
                if self._largest_process() > limits.memory:
                    raise _OverLimitError(f"it took over {limits.memory >> 20:,} MB to draw")
            return drawing.result()
        finally:
            drawing.cancel()

    async def _start(self) -> Tab:
        options = chromium.launch_options(*_FLAGS, purpose="Looking")
        import psutil
        from playwright.async_api import async_playwright

        self._playwright = await async_playwright().start()
        browser = await self._playwright.chromium.launch(**options)
        found = await (await browser.new_browser_cdp_session()).send("SystemInfo.getProcessInfo")
        self._process = psutil.Process(
            next(one["id"] for one in found["processInfo"] if one["type"] == "browser")
        )
        self._tab, self._note = await Tab.open(browser), chromium.sandbox_warning(options["executable_path"])
        return self._tab

    def _processes(self) -> list[Any]:
        with suppress(Exception):  # it has ended
            return [self._process, *self._process.children(recursive=True)]
        return []

    def _largest_process(self) -> int:
        sizes = [0]
        for process in self._processes():
            with suppress(Exception):
                sizes.append(process.memory_info().rss)
        return max(sizes)

    async def _stop(self) -> None:
        """A browser that hangs does not close when it is asked to."""
        for process in self._processes():
            with suppress(Exception):
                process.kill()
        with suppress(Exception):
            await asyncio.wait_for(self._playwright.stop(), _START_SECONDS)
        self._playwright = self._process = self._tab = None


async def _draw(tab: Tab, job: Job) -> Drawing:
    from pageshape.features.visual.measuring import to_drawing

    lacking = await tab.load(job)
    if job.may_ask and (wanted := [url for url in lacking if url not in job.tried][:_MAX_WANTED]):
        return Drawing(wanted=tuple(wanted))
    measured = await tab.measure()
    return to_drawing(measured, await tab.screenshot())


def _line(error: Exception) -> str:
    return (str(error).strip().partition("\n")[0] or type(error).__name__)[:200]
