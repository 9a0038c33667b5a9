"""The workers that fetch: a Scrapy spider in each of a few processes, here or on a Dask cluster."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pageshape.core.workers.cluster import ClusterPool, is_abandoned
from pageshape.core.workers.pool import Finished, WorkerPool, cores
from pageshape.core.workers.processes import ProcessPool
from pageshape.crawler.fetches import Failure, FetchRequest, FetchResult, failed
from pageshape.crawler.outcomes.retry import asks_for_pause
from pageshape.crawler.politeness import unpaced_requests
from pageshape.crawler.scrapy import scrapy_options
from pageshape.crawler.settings import CrawlSettings
from pageshape.screenshots.chromium import find_browser, sandbox_warning

log = logging.getLogger("pageshape")
_MAX_WORKERS = 4  # by default; past this the one writer is the limit
_CLUSTER_TASK_SIZE = 32
_CLOSING_SECONDS = 10.0  # for the user's middlewares and extensions
_on_worker = threading.local()


def task_size(settings: CrawlSettings) -> int:
    """The most requests in one task. A host is in one cluster task at a time, so its delay holds."""
    return _CLUSTER_TASK_SIZE if settings.cluster else 1


def open_pool(settings: CrawlSettings) -> WorkerPool:
    renders_here = settings.render and settings.cluster in (None, "local")
    if renders_here and (warning := sandbox_warning(find_browser())):  # its absence is one clear error
        log.warning("%s", warning)
    if settings.cluster:
        shared = replace(
            settings, seeds=(), guest_seeds=(), headers={}, site_headers={}, workers=1, cluster=None
        )
        return ClusterPool(f"{__name__}:{fetch_task.__name__}", shared, settings.cluster, settings.workers)
    size = settings.workers or (1 if settings.render else min(cores(), _MAX_WORKERS))
    grace = _CLOSING_SECONDS if scrapy_options.has_components(settings.scrapy) else 0.0
    return ProcessPool(
        "pageshape.crawler.scrapy.spider:serve",
        settings,
        size,
        streaming=True,
        lazy=settings.delay > 0,
        grace=grace,
    )


def results_of(tasks: Iterable[Finished]) -> list[FetchResult]:
    """A dead worker's requests count as failed tries, so a page that kills workers is given up in the end."""
    results: list[FetchResult] = []
    for one in tasks:
        results += [failed(request, Failure.WORKER_DIED) for request in one.task] if one.lost else one.results
    return results


def fetch_task(settings: CrawlSettings, requests: Sequence[FetchRequest]) -> list[FetchResult]:
    """On a Dask worker: one host's requests, at that host's pace, through this thread's own spider."""
    pool, waiting, results = _own_pool(settings), list(requests), list[FetchResult]()
    delay = requests[0].delay

    def running() -> int:
        return len(requests) - len(waiting) - len(results)

    while waiting and not any(map(asks_for_pause, results)):
        if running() < (1 if delay else unpaced_requests(settings)):
            time.sleep(delay)  # before the first too: Dask reruns a dead worker's task at once
            if is_abandoned():
                break
            pool.submit([waiting.pop(0)])
        else:
            results += results_of(pool.collect(1.0))
    while running() > 0:
        results += results_of(pool.collect(1.0))
    return results + [FetchResult(request, time.time(), untried=True) for request in waiting]


def _own_pool(settings: CrawlSettings) -> WorkerPool:
    if getattr(_on_worker, "settings", None) != settings:
        if hasattr(_on_worker, "pool"):
            _on_worker.pool.close()
        _on_worker.pool, _on_worker.settings = open_pool(settings), settings
    pool: WorkerPool = _on_worker.pool
    return pool
