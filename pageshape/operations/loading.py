"""Reading items in order: from files on several cores, from the database, or from the web."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING

from pageshape.core import credentials
from pageshape.core.items import PageItem, PageState, missing
from pageshape.core.workers.pool import WorkerPool, cores, map_in_order
from pageshape.core.workers.processes import ProcessPool
from pageshape.operations.stored_items import stored_item
from pageshape.pipeline.prepare import Purpose, prepare
from pageshape.pipeline.worker_model import WorkerModel
from pageshape.readers import spans
from pageshape.readers.files import load
from pageshape.store.connection import Store

if TYPE_CHECKING:  # workers import this file, and most never need the learner
    from pageshape.teaching.model_store import ModelStore

_ITEMS_PER_TASK = 8
_SPAN_WEIGHT = 6  # tasks that it counts as, among those under way
_WORTH_WORKERS = 64  # items
_URLS_AT_ONCE = 500
_MAX_WORKERS = 8


def read_all(
    items: Iterable[PageItem],
    store: Store | None = None,
    purpose: Purpose = Purpose.STORE,
    workers: int | None = None,
    cluster: str | None = None,
    model_store: Callable[[], ModelStore | None] = lambda: None,
) -> Iterator[PageItem]:
    """Each item, read for `purpose`. A URL is looked up in `store`, and fetched if it is not there.

    Once `model_store` gives one, workers classify with its model.
    """
    rest = iter(items)
    first = list[PageItem]()
    for item in rest:
        first.append(item)
        if item.span or len(first) == _WORTH_WORKERS:
            break
    is_much = len(first) == _WORTH_WORKERS or any(item.span for item in first)
    pending = _with_urls_read(chain(first, rest), store, purpose)
    size = workers or min(cores(), _MAX_WORKERS)
    task = f"{__name__}:{read_task.__name__}"
    pool: WorkerPool
    if cluster:
        from pageshape.core.workers.cluster import ClusterPool

        pool = ClusterPool(task, purpose, cluster, workers)
        pending = map(load, pending)  # the bytes travel, so that workers need no shared disk
    elif size > 1 and is_much and not all(item.is_only_url for item in first):
        pool = ProcessPool(task, purpose, size)
    else:
        for item in pending:
            yield from read_task(purpose, [item], is_engine=True)
        return
    with closing(pool):
        worker_model = WorkerModel(model_store, pool)
        for item in _by_workers(pool, pending, purpose):
            worker_model.note(item)
            yield item


def _by_workers(pool: WorkerPool, items: Iterator[PageItem], purpose: Purpose) -> Iterator[PageItem]:
    """Once a worker has not seen an archive of this machine, the spans of those are sent with their bytes."""
    sends_bytes = False

    def tasks() -> Iterator[list[PageItem]]:
        for is_span, run in groupby(items, lambda item: item.span is not None):
            for task in _chunks(run, 1 if is_span else _ITEMS_PER_TASK):
                yield [spans.with_bytes(task[0])] if is_span and sends_bytes else task

    def weight(task: Sequence[PageItem]) -> int:
        return _SPAN_WEIGHT if task[0].span else 1

    for item in map_in_order(pool, tasks(), lambda item: item.name, weight):
        if item.span and item.state is PageState.PENDING and item.span.start < item.span.end:
            sends_bytes = True
            yield from read_task(purpose, [item], is_engine=True)
        else:
            yield item


def read_task(purpose: Purpose, items: Sequence[PageItem], is_engine: bool = False) -> list[PageItem]:
    """What a worker does."""
    if (span := items[0].span) and (is_engine or items[0].body is not None or spans.is_within_reach(span)):
        items = spans.read(items[0])
    return [item if item.span else prepare(load(item), purpose) for item in items]


def _chunks(items: Iterator[PageItem], size: int) -> Iterator[list[PageItem]]:
    while chunk := list(islice(items, size)):
        yield chunk


def _with_urls_read(items: Iterable[PageItem], store: Store | None, purpose: Purpose) -> Iterator[PageItem]:
    for is_url, run in groupby(items, lambda item: item.is_only_url):
        if is_url:
            for chunk in _chunks(run, _URLS_AT_ONCE):
                yield from _look_up(chunk, store, purpose)
        else:
            yield from run


def _look_up(wanted: Sequence[PageItem], store: Store | None, purpose: Purpose) -> Iterator[PageItem]:
    found = {item.url: stored_item(store, item.url, purpose) if store else None for item in wanted}
    if unknown := [url for url, item in found.items() if item is None and not url.startswith("file:")]:
        from pageshape.operations.live import fetch

        logins = {item.url: item.login for item in wanted}
        found |= fetch({url: logins[url] for url in unknown}, purpose)
    for asked in wanted:
        item = found[asked.url] or asked.failed(PageState.MISSING, "not in the database")
        if item.state is not PageState.OK and credentials.hide(item.url) != item.url:
            item = missing(item.url, item.detail)  # a failure is not worth storing a signature for
        site = asked.given_site or item.given_site
        yield replace(item, source=asked.source, label=asked.label, given_site=site, requested_url=asked.url)
