"""What a worker does with a page to draw. It keeps one browser, and replaces it after any failure."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pageshape.errors import PageshapeError
from pageshape.features.visual.drawings import Drawing, Job, Limits
from pageshape.screenshots import chromium

if TYPE_CHECKING:
    from pageshape.screenshots.tab import Tab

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

        from pageshape.screenshots.tab import Tab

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
    return to_drawing(measured, await tab.screenshot(measured["height"]))


def _line(error: Exception) -> str:
    return (str(error).strip().partition("\n")[0] or type(error).__name__)[:200]
