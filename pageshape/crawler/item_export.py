"""Handing stored pages to Scrapy's item pipelines and feeds.

They run in one process of their own, after the commit: only then has a page its category and
template, and a feed is one file however many workers fetch.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pageshape.core.items import PageState
from pageshape.core.workers.processes import ProcessPool
from pageshape.crawler import feeds
from pageshape.crawler.settings import CrawlSettings
from pageshape.errors import PageshapeError
from pageshape.records import Summary
from pageshape.store import feed_queue, pages
from pageshape.store.connection import LockedError, Store

log = logging.getLogger("pageshape")
_SERVE = "pageshape.crawler.scrapy.item_spider:serve"
_ENDS = "feed_ends"  # a setting
_BATCH = 250  # items
_MAX_BEHIND = 8  # batches, before the crawl waits for slow pipelines
_MAX_WAIT = 600.0  # seconds, for one batch or for closing


class Problem(NamedTuple):
    message: str
    is_fatal: bool  # a feed would lack every later page


class Answer(NamedTuple):
    """What the process says once a task's items have all been through."""

    problems: list[Problem]
    ends: feeds.Ends  # of the feeds' files, with those items in them
    stats: Mapping[str, float]  # only on closing


class ItemExporter:
    """A page is queued in the transaction that stores it, and leaves the queue once every feed has it.

    After a kill, the files are cut back to where they ended at that moment, and the queue is written again.
    """

    def __init__(self, store: Store, settings: CrawlSettings, summary: Summary) -> None:
        """Raises if a pipeline or a feed cannot be opened. The `summary` gets their stats when they close."""
        scrapy, self._store, self._summary = settings.scrapy, store, summary
        feeds.cut_back(scrapy, store.setting(_ENDS, {}), feed_queue.count(store))
        feeds.check(scrapy, pages.view_columns(store))
        store.set_setting(_ENDS, feeds.ends(scrapy))
        listed = feeds.listed(scrapy)
        self._is_whole_meanwhile = all(feed.grows_by_lines for feed in listed)
        self._is_resumable = not settings.watch and any(feed.is_one_run for feed in listed)
        self._pool = ProcessPool(_SERVE, feeds.without_second_header(scrapy), 1, streaming=True)
        self._open: dict[int, int] = {}  # the last ticket of each task
        self._sent, self._is_broken = 0, False
        self._done: tuple[int, feeds.Ends] | None = None  # and not yet saved
        try:
            self._exchange([], 0)
        except PageshapeError as error:
            self._pool.close()
            raise PageshapeError(f"the item pipelines or feeds cannot start: {error}") from None

    def queue(self, urls: Collection[str]) -> None:
        """Call this in the transaction that stores these pages."""
        feed_queue.add(self._store, urls)
        if self._is_whole_meanwhile:
            self._save_progress()

    def export(self) -> None:
        """Hand over what has been queued, in this run or in one that did not finish."""
        while waiting := feed_queue.after(self._store, self._sent, _BATCH):
            self._sent, rows = max(waiting), pages.view_rows(self._store, list(waiting.values()))
            self._exchange([row for row in rows if row["state"] == PageState.OK], _MAX_BEHIND)
        self._collect(_MAX_BEHIND)

    def close(self, is_finished: bool) -> None:
        """If the run is not finished, a feed that the next will replace needs all these items again."""
        try:
            if not self._is_broken:
                self._exchange([None], 0)
                if is_finished or not self._is_resumable:
                    with suppress(LockedError):  # they are written again, as after a kill
                        self._save_progress()
        finally:
            self._pool.close()

    def _save_progress(self) -> None:
        if self._done:
            with self._store.transaction():
                feed_queue.remove_up_to(self._store, self._done[0])
                self._store.set_setting(_ENDS, self._done[1])
            self._done = None

    def _exchange(self, task: Sequence[Any], may_stay_open: int) -> None:
        self._open[self._pool.submit(task)] = self._sent
        self._collect(may_stay_open)

    def _collect(self, may_stay_open: int) -> None:
        self._is_broken, deadline = True, time.monotonic() + _MAX_WAIT
        while (tasks := self._pool.collect(float(len(self._open) > may_stay_open))) or len(
            self._open
        ) > may_stay_open:
            if time.monotonic() > deadline:
                raise PageshapeError(f"an item pipeline or a feed has hung for {_MAX_WAIT:.0f} s")
            for task in tasks:
                if task.lost:
                    raise PageshapeError(f"the item pipelines and feeds stopped: {task.lost}")
                (answer,) = task.results
                for problem in answer.problems:
                    if problem.is_fatal:
                        raise PageshapeError(problem.message)
                    log.error("%s", problem.message)
                self._done = self._open.pop(task.number), answer.ends
                self._summary.stats |= answer.stats
        self._is_broken = False
