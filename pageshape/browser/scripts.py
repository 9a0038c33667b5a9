"""Waiting for a page's scripts, and taking the document that they built."""

from __future__ import annotations

import asyncio
import time
from typing import Any

from pageshape.browser.guard import RequestGuard

_QUIET_SECONDS = 0.5
_TIMER_SECONDS = 3.0  # for what is drawn later, with no request
STALL_SECONDS = 10.0  # for a slow request of a page that has something to show
_LEAST_TEXT = 40  # characters
_MEASURE = "[document.getElementsByTagName('*').length, document.body?.innerText.trim().length ?? 0]"
# A router may have changed the address that relative links start from.
_SERIALISE = """url => {
    if (location.href.split('#')[0] !== url && !document.querySelector('base[href]'))
        document.head?.append(Object.assign(document.createElement('base'), {href: location.href}));
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '';
    return doctype + (document.documentElement?.outerHTML ?? '');
}"""


async def wait_until_quiet(page: Any, guard: RequestGuard, delay: float, seconds: float) -> None:
    """Wait until the page has stopped asking and growing. An empty one is given longer."""
    started = grew_at = time.monotonic()
    most = 0
    while not guard.moved_to and (now := time.monotonic()) < started + seconds:
        elements, characters = await page.evaluate(_MEASURE)
        quiet = now - guard.active_at
        if elements > most and quiet < _TIMER_SECONDS:
            most, grew_at = elements, now
        is_empty = characters < _LEAST_TEXT
        if guard.open:
            if not is_empty and quiet > STALL_SECONDS + delay:
                return
        elif min(quiet, now - grew_at) > (_TIMER_SECONDS if is_empty else _QUIET_SECONDS):
            return
        await asyncio.sleep(0.1)


async def serialise(page: Any, url: str) -> str:
    return str(await page.evaluate(_SERIALISE, url))
