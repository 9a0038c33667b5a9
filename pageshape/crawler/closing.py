"""Scrapy's CLOSESPIDER_* conditions, over all workers. Those that count pages are `max_pages`."""

from __future__ import annotations

from pageshape.core.items import PageState
from pageshape.crawler.settings import CrawlSettings
from pageshape.records import Summary


class CloseConditions:
    def __init__(self, settings: CrawlSettings, now: float) -> None:
        self._settings, self._started = settings, now
        self._items, self._item_at, self._total_then = 0, now, 0

    def reached(self, summary: Summary, now: float) -> str | None:
        """The setting that ends the run, if one does."""
        if (items := summary.pages + summary.unchanged) > self._items:
            self._items, self._item_at, self._total_then = items, now, summary.total
        measured = {
            "CLOSESPIDER_TIMEOUT": now - self._started,
            "CLOSESPIDER_ERRORCOUNT": summary.skipped.get(PageState.ERROR, 0),
            "CLOSESPIDER_TIMEOUT_NO_ITEM": now - self._item_at,
            "CLOSESPIDER_PAGECOUNT_NO_ITEM": summary.total - self._total_then,
        }
        return next(
            (name for name, value in measured.items() if 0 < self._settings.scrapy_number(name) <= value),
            None,
        )
