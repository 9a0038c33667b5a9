"""pageshape inside your own Scrapy project: ADDONS = {"pageshape.Addon": 500}"""

from __future__ import annotations

import asyncio
import queue
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.utils.asyncio import is_asyncio_available, run_in_thread

from pageshape.core import urls
from pageshape.core.items import PageItem
from pageshape.core.messages import to_item
from pageshape.core.times import to_iso
from pageshape.crawler.scrapy.responses import dated_item, to_message
from pageshape.drift.alerts import AlertSender
from pageshape.features.decoding import is_html_type
from pageshape.pipeline.prepare import to_record
from pageshape.pipeline.writer import PageWriter
from pageshape.readers.reading import Purpose, ReadPage, read
from pageshape.store import pages
from pageshape.store.opening import default_path
from pageshape.teaching.classifying import classify
from pageshape.teaching.model_store import ModelStore, open_or_create

T = TypeVar("T")
_BATCH_PAGES = 50
_IN_META = ("category", "confidence", "template", "unsure", "state")


class _Task(NamedTuple):
    item: PageItem
    is_capture: bool  # if not, as for the answer to a POST, it is only classified
    answer: Future[dict[str, Any]]


class Addon:
    """Classifies and stores every HTML response, and says what it is in `response.meta["pageshape"]`.

    `PAGESHAPE_DB` names the database.
    """

    def update_settings(self, settings: Settings) -> None:
        # Responses pass low numbers last: after redirects, retries and decompression.
        settings["DOWNLOADER_MIDDLEWARES"][_ClassifyingMiddleware] = 10


class _ClassifyingMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._stats, self._writer = crawler.stats, _WritingThread(crawler.settings)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        url, message = urls.normalize(response.url), to_message(response)
        found: dict[str, Any] = dict.fromkeys(_IN_META) | {"state": "not-html"}
        if url and is_html_type(message.header("Content-Type")) and not url.endswith("/robots.txt"):
            item = replace(
                dated_item(url, request, response, time.time()), truncated="dataloss" in response.flags
            )
            is_capture = request.method == "GET" and not message.is_partial
            found = await _result(self._writer.submit(to_item(item, message), is_capture))
            self._stats.inc_value(f"pageshape/category_count/{found['category'] or found['state']}")
        request.meta["pageshape"] = found
        return response

    async def _closed(self) -> None:
        await _result(self._writer.close())


async def _result(future: Future[T]) -> T:
    return await (asyncio.wrap_future(future) if is_asyncio_available() else run_in_thread(future.result))


class _WritingThread:
    """Parses and stores away from the reactor. The pages that arrive meanwhile share the next transaction."""

    def __init__(self, settings: Settings) -> None:
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._ended, opened = Future[None](), Future[None]()
        threading.Thread(target=self._run, args=(settings, opened), daemon=True).start()
        opened.result()  # so that a database that cannot be used stops the project at once

    def submit(self, item: PageItem, is_capture: bool) -> Future[dict[str, Any]]:
        self._tasks.put(_Task(item, is_capture, future := Future[dict[str, Any]]()))
        return future

    def close(self) -> Future[None]:
        self._tasks.put(None)
        return self._ended

    def _run(self, settings: Settings, opened: Future[None]) -> None:
        try:
            with ExitStack() as stack:
                store = stack.enter_context(
                    closing(open_or_create(default_path(settings.get("PAGESHAPE_DB")), time.time))
                )
                stack.enter_context(store.waiting_for_locks(threading.Event()))
                stack.enter_context(closing(AlertSender(store.path, time.time)))
                writer = PageWriter(
                    model_store := ModelStore(store),
                    adapt=settings.getbool("PAGESHAPE_ADAPT", True),
                    keep_html=settings.getbool("PAGESHAPE_KEEP_HTML", True),
                )
                stack.callback(writer.close)
                opened.set_result(None)
                while self._write_next(writer, model_store):
                    pass
                writer.finish()
        except Exception as error:
            (self._ended if opened.done() else opened).set_exception(error)
        else:
            self._ended.set_result(None)

    def _write_next(self, writer: PageWriter, model_store: ModelStore) -> bool:
        """False once the spider has closed."""
        taken = [self._tasks.get()]
        with suppress(queue.Empty):
            while len(taken) < _BATCH_PAGES:
                taken.append(self._tasks.get_nowait())
        batch = [task for task in taken if task and task.answer.set_running_or_notify_cancel()]
        try:
            read_pages = {task.answer: read(task.item, Purpose.STORE) for task in batch}
            writer.write([to_record(read_pages[task.answer]) for task in batch if task.is_capture])
            rows = {
                row["url"]: row for row in pages.view_rows(writer.store, [task.item.url for task in batch])
            }
            answers = [
                _meta(
                    model_store, read_pages[task.answer], rows.get(task.item.url) if task.is_capture else None
                )
                for task in batch
            ]
        except Exception as error:  # Scrapy logs it, and calls the errbacks
            for task in batch:
                task.answer.set_exception(error)
        else:
            for task, answer in zip(batch, answers, strict=True):
                task.answer.set_result(answer)
        return None not in taken


def _meta(model_store: ModelStore, item: ReadPage, row: Mapping[str, Any] | None) -> dict[str, Any]:
    """Say what this response is. The stored `row` tells that, unless it is of another or a newer response."""
    if row and not (item.copy_id and row["changed_at"] > to_iso(item.fetched_at or 0)):
        return {name: row[name] for name in _IN_META}
    model = model_store.sync()
    if item.example is None or not model.categories:
        return dict.fromkeys(_IN_META) | {"state": item.state.value}
    (found,) = classify(model, model_store.store, [item], "default", explain=False)
    return {name: getattr(found, name, None) for name in _IN_META}
