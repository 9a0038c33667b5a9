"""Handing stored pages to Scrapy's item pipelines and feeds.

They run in one process of their own, after the commit: only then has a page its category and
template, and a feed is one file however many workers fetch.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pageshape.errors import PageshapeError
from pageshape.workers.processes import ProcessPool

log = logging.getLogger("pageshape")
_MAX_BEHIND = 8  # batches, before the crawl waits for slow pipelines
_MAX_WAIT = 600.0  # seconds, for one batch or for closing


class Problem(NamedTuple):
    message: str
    is_fatal: bool  # a feed would lack every later page


class ItemExporter:
    def __init__(self, scrapy: Mapping[str, Any], stats: dict[str, Any]) -> None:
        """Raises if a pipeline or a feed cannot be opened. `stats` gets theirs when they close."""
        self._pool = ProcessPool("pageshape.crawler.item_spider:serve", scrapy, 1, streaming=True)
        self._stats, self._open, self._is_broken = stats, 0, False
        try:
            self._exchange([], 0)
        except PageshapeError as error:
            self._pool.close()
            raise PageshapeError(f"the item pipelines or feeds cannot start: {error}") from None

    def export(self, items: Sequence[dict[str, Any]]) -> None:
        if items:
            self._exchange(items, _MAX_BEHIND)

    def close(self) -> None:
        try:
            if not self._is_broken:
                self._exchange([None], 0)
        finally:
            self._pool.close()

    def _exchange(self, task: Sequence[Any], may_stay_open: int) -> None:
        self._pool.submit(task)
        self._open, self._is_broken = self._open + 1, True
        deadline = time.monotonic() + _MAX_WAIT
        while (
            answers := self._pool.collect(float(self._open > may_stay_open))
        ) or self._open > may_stay_open:
            if time.monotonic() > deadline:
                raise PageshapeError(f"an item pipeline or a feed has hung for {_MAX_WAIT:.0f} s")
            for answer in answers:
                if answer.lost:
                    raise PageshapeError(f"the item pipelines and feeds stopped: {answer.lost}")
                self._open -= 1
                for problem in answer.results[0]:
                    if problem.is_fatal:
                        raise PageshapeError(problem.message)
                    log.error("%s", problem.message)
                self._stats |= answer.results[1]
        self._is_broken = False
