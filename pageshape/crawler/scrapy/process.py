"""Running a spider in a worker process, on tasks that come from the engine."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.statscollectors import StatsCollector

from pageshape.core.workers.processes import Tasks


def run_spider(spider: type[Spider], settings: Mapping[str, Any], *arguments: Any) -> Crawler:
    """Returns when the spider has closed. The user's components may be in the working directory."""
    sys.path.append(os.getcwd())
    logs = bool(settings["LOG_ENABLED"])
    logging.getLogger("scrapy.crawler").setLevel(logging.WARNING)  # it lists the settings, passwords included
    process = AsyncCrawlerProcess({**settings, "LOG_INSTALL_ROOT_HANDLER": logs})
    if not logs:
        logging.disable(logging.INFO)
        logging.getLogger().addHandler(logging.NullHandler())
    crawler = process.create_crawler(spider)
    running = process.crawl(crawler, *arguments)
    process.start(install_signal_handlers=False)
    running.result()
    return crawler


async def received(
    tasks: Tasks, on_end: Callable[[], object] = lambda: None
) -> AsyncIterator[tuple[int, Sequence[Any]]]:
    """The tasks, without blocking the reactor. `on_end` is called in another thread."""
    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[tuple[int, Sequence[Any]] | None] = asyncio.Queue()

    def listen() -> None:
        for task in tasks:
            loop.call_soon_threadsafe(inbox.put_nowait, task)
        on_end()
        loop.call_soon_threadsafe(inbox.put_nowait, None)

    threading.Thread(target=listen, daemon=True).start()
    while task := await inbox.get():
        yield task


class StatsGrowth:
    """Scrapy's counters as differences, which the engine can add up over all its workers."""

    def __init__(self, stats: StatsCollector) -> None:
        self._stats = stats
        self._sent: dict[str, float] = {}

    def take(self) -> dict[str, float]:
        now = {
            name: value for name, value in self._stats.get_stats().items() if isinstance(value, int | float)
        }
        grown = {
            name: value - self._sent.get(name, 0)
            for name, value in now.items()
            if value != self._sent.get(name)
        }
        self._sent = now
        return grown
