"""pageshape inside your own Scrapy project: ADDONS = {"pageshape.Addon": 500}"""

from __future__ import annotations

import threading
import time
from contextlib import ExitStack, closing
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import Settings
from twisted.internet.task import LoopingCall

from pageshape import urls
from pageshape.crawler.responses import header
from pageshape.drift.alerts import AlertSender
from pageshape.features.decoding import is_html_type
from pageshape.items import PageItem
from pageshape.pipeline.batching import Batcher
from pageshape.pipeline.extraction import prepare
from pageshape.pipeline.model_store import ModelStore, open_or_create
from pageshape.pipeline.writer import PageWriter
from pageshape.store.opening import default_path

_BATCH_PAGES = 50
_BATCH_SECONDS = 2.0


class Addon:
    """Classifies and stores every HTML response. `PAGESHAPE_DB` names the database."""

    def update_settings(self, settings: Settings) -> None:
        settings["EXTENSIONS"][_StoringExtension] = 500


class _StoringExtension:
    def __init__(self, crawler: Crawler) -> None:
        store = open_or_create(default_path(crawler.settings.get("PAGESHAPE_DB")), time.time)
        self._writer = PageWriter(
            ModelStore(store, time.time),
            adapt=crawler.settings.getbool("PAGESHAPE_ADAPT", True),
            keep_html=crawler.settings.getbool("PAGESHAPE_KEEP_HTML", True),
        )
        self._resources = ExitStack()
        self._resources.enter_context(closing(store))
        self._resources.enter_context(store.waiting_for_locks(threading.Event()))
        self._resources.enter_context(closing(AlertSender(store.path, time.time)))
        self._batcher = Batcher(self._writer.write, _BATCH_PAGES, _BATCH_SECONDS)
        self._timer = LoopingCall(self._batcher.add)  # so that a batch is committed in a lull too
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._received, signals.response_received)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _opened(self) -> None:
        self._timer.start(_BATCH_SECONDS, now=False)

    def _received(self, response: Response, request: Request) -> None:
        url, content_type = urls.normalize(response.url), header(response, "Content-Type")
        if url and is_html_type(content_type) and not url.endswith("/robots.txt"):
            item = PageItem(
                url,
                fetched_at=time.time(),
                status=response.status,
                body=response.body,
                content_type=content_type,
            )
            self._batcher.add([prepare(item)])

    def _closed(self) -> None:
        if self._timer.running:
            self._timer.stop()
        with self._resources:
            self._batcher.flush()
            self._writer.finish()
