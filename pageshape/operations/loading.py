"""Reading items in order: from files on several cores, from the database, or from the web."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Generic, TypeVar

from pageshape.core import credentials
from pageshape.core.items import PageItem, PageState, missing
from pageshape.core.workers.pool import MAX_WORKERS, WorkerPool, cores, map_in_order
from pageshape.core.workers.processes import ProcessPool
from pageshape.operations.stored_items import stored_item
from pageshape.pipeline.prepare import Record, to_record
from pageshape.pipeline.worker_model import WorkerModel
from pageshape.readers import spans
from pageshape.readers.files import load
from pageshape.readers.reading import Purpose, ReadPage, read
from pageshape.store.connection import Store

if TYPE_CHECKING:  # workers import this file, and most never need the learner
    from pageshape.teaching.model_store import ModelStore

Page = TypeVar("Page", bound=PageItem)
_ITEMS_PER_TASK = 8
_SPAN_WEIGHT = 6  # tasks that it counts as, among those under way
_WORTH_WORKERS = 64  # items
_URLS_AT_ONCE = 500


@dataclass(frozen=True)
class Job(Generic[Page]):
    """What becomes of each item: it is read for a `purpose`, and then `finish`ed. A worker does both."""

    purpose: Purpose
    finish: Callable[[ReadPage], Page]


def read_all(items: Iterable[PageItem], purpose: Purpose, store: Store | None = None) -> Iterator[ReadPage]:
    """Yield each item, read for `purpose`. A URL is looked up in `store`, and fetched if it is not there."""
    return run_job(Job(purpose, _as_it_is), items, store)


def _as_it_is(page: ReadPage) -> ReadPage:
    return page


def prepare_all(
    items: Iterable[PageItem],
    store: Store | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    open_models: Callable[[], ModelStore] | None = None,
) -> Iterator[Record]:
    """Yield each item's record. If there are workers, they score it with the model that `open_models` gives."""
    models: list[WorkerModel] = []

    def on_pool(pool: WorkerPool) -> None:
        models.extend([WorkerModel(open_models(), pool)] if open_models else [])

    for record in run_job(Job(Purpose.STORE, to_record), items, store, workers, cluster, on_pool):
        for model in models:
            model.note(record)
        yield record


def run_job(
    job: Job[Page],
    items: Iterable[PageItem],
    store: Store | None,
    workers: int | None = None,
    cluster: str | None = None,
    on_pool: Callable[[WorkerPool], None] = lambda pool: None,
) -> Iterator[Page]:
    """Yield what the job makes of each item, in order. Workers are started only for many items."""
    rest = iter(items)
    first = list[PageItem]()
    for item in rest:
        first.append(item)
        if item.span or len(first) == _WORTH_WORKERS:
            break
    is_much = len(first) == _WORTH_WORKERS or any(item.span for item in first)
    pending = _with_urls_read(chain(first, rest), store, job.purpose)
    size = workers or min(cores(), MAX_WORKERS)
    task = f"{__name__}:{read_task.__name__}"
    pool: WorkerPool
    if cluster:
        from pageshape.core.workers.cluster import ClusterPool

        pool = ClusterPool(task, job, cluster, workers)
        pending = map(load, pending)  # the bytes travel, so that workers need no shared disk
    elif size > 1 and is_much and not all(item.is_only_url for item in first):
        pool = ProcessPool(task, job, size)
    else:
        for item in pending:
            yield from read_task(job, [item], is_engine=True)
        return
    with closing(pool):
        if any(item.state is PageState.PENDING for item in first):
            on_pool(pool)
        yield from _by_workers(pool, pending, job)


def _by_workers(pool: WorkerPool, items: Iterator[PageItem], job: Job[Page]) -> Iterator[Page]:
    """Yield the pool's results in order. If a worker cannot see an archive, later spans carry their bytes."""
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
            yield from read_task(job, [item], is_engine=True)
        else:
            yield item


def read_task(job: Job[Page], items: Sequence[PageItem], is_engine: bool = False) -> list[Page]:
    """Load, read and finish some items. This is what a worker runs."""
    if (span := items[0].span) and (is_engine or items[0].body is not None or spans.is_within_reach(span)):
        items = spans.read(items[0])
    return [job.finish(read(load(item), job.purpose)) for item in items]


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
