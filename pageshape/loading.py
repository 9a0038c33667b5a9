"""Reading items in order: from files on several cores, from the database, or from the web."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby, islice

from pageshape.items import Navigation, PageItem, PageState
from pageshape.pipeline.extraction import Purpose, prepare
from pageshape.pipeline.stored_items import stored_item
from pageshape.readers.files import load
from pageshape.store.connection import Store
from pageshape.workers.pool import WorkerPool, cores, map_in_order
from pageshape.workers.processes import ProcessPool

_ITEMS_PER_TASK = 8
_WORTH_WORKERS = 64  # items
_URLS_AT_ONCE = 500
_MAX_WORKERS = 8


def read_all(
    items: Iterable[PageItem],
    store: Store | None = None,
    purpose: Purpose = Purpose.STORE,
    workers: int | None = None,
    cluster: str | None = None,
) -> Iterator[PageItem]:
    """Each item, read for `purpose`. A URL is looked up in `store`, and fetched if it is not there."""
    rest = iter(items)
    first = list(islice(rest, _WORTH_WORKERS))
    pending = _with_urls_read(chain(first, rest), store, purpose)
    size = workers or min(cores(), _MAX_WORKERS)
    task = f"{__name__}:{read_task.__name__}"
    pool: WorkerPool
    if cluster:
        from pageshape.workers.cluster import ClusterPool

        pool = ClusterPool(task, purpose, cluster, workers)
        pending = map(load, pending)  # the bytes travel, so that workers need no shared disk
    elif size > 1 and len(first) == _WORTH_WORKERS and not all(item.is_only_url for item in first):
        pool = ProcessPool(task, purpose, size)
    else:
        for item in pending:
            yield from read_task(purpose, [item])
        return
    with closing(pool):
        yield from map_in_order(pool, _chunks(pending, _ITEMS_PER_TASK), lambda item: item.name)


def read_task(purpose: Purpose, items: Sequence[PageItem]) -> list[PageItem]:
    """What a worker does. Links are left out: they are of no use without a crawl, and costly to send."""
    return [replace(prepare(load(item), purpose), navigation=Navigation()) for item in items]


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
        from pageshape.crawler.live import fetch

        found |= fetch(unknown, purpose)
    for asked in wanted:
        item = found[asked.url] or asked.failed(PageState.MISSING, "not in the database")
        site = asked.given_site or item.given_site
        yield replace(item, source=asked.source, label=asked.label, given_site=site, requested_url=asked.url)
