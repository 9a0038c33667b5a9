"""Fetching and extraction on a Dask cluster. The frontier and the model stay with the coordinator."""

from __future__ import annotations

import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from pageshape.crawler.fetches import FetchRequest, FetchResult
from pageshape.crawler.fetching import LocalFetcher, lost
from pageshape.crawler.politeness import UNPACED_REQUESTS
from pageshape.crawler.settings import CrawlSettings
from pageshape.errors import PageshapeError
from pageshape.pipeline.extraction import Capture, Purpose
from pageshape.readers.formats.html import Item, load, read_items
from pageshape.workers.processes import cores

log = logging.getLogger("pageshape")
_CONNECT_SECONDS = 10
_NOISY_LOGGERS = ("distributed", "distributed.client", "tornado.application", "asyncio")  # print tracebacks
_on_worker = threading.local()


def _connect(address: str, workers: int | None, stack: ExitStack) -> Any:
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise PageshapeError(
            '--cluster needs the `cluster` extra: in the checkout, pip install ".[cluster]"'
        ) from None
    target: Any = address
    if address == "local":
        options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
        http = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
        size = {"n_workers": workers or cores(), "threads_per_worker": 2}
        target = stack.enter_context(LocalCluster(**size, **options, scheduler_kwargs=http))
    elif address.startswith("tls://"):
        _check_certificates()
    for name in _NOISY_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = stack.enter_context(Client(target, timeout=_CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        hint = ". Is this machine's certificate from the scheduler's CA?" * ("SSLEOF" in repr(error))
        raise PageshapeError(f"cannot reach the Dask scheduler at {address}: {error}{hint}") from None
    if not client.nthreads():
        log.warning("the scheduler at %s has no workers yet; waiting for one to join", address)
    return client


def _check_certificates() -> None:
    import dask.config

    for key, needed in (("ca-file", True), ("client.cert", True), ("client.key", False)):
        variable = f"DASK_DISTRIBUTED__COMM__TLS__{key.replace('.', '__').replace('-', '_').upper()}"
        path = dask.config.get(f"distributed.comm.tls.{key}", None)
        if needed and not path:
            raise PageshapeError(f"a tls:// scheduler needs certificates: set {variable}")
        if path and "\n" not in path and not os.path.isfile(path):  # or it is the PEM text itself
            raise PageshapeError(f"no file at {path} (from {variable})")


def _is_abandoned() -> bool:
    """Whether the coordinator that wanted this task has gone. Dask does not stop a running one."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"


def _own_fetcher(settings: CrawlSettings) -> LocalFetcher:
    if getattr(_on_worker, "settings", None) != settings:
        if hasattr(_on_worker, "fetcher"):
            _on_worker.fetcher.close()
        _on_worker.fetcher, _on_worker.settings = LocalFetcher(settings), settings
    fetcher: LocalFetcher = _on_worker.fetcher
    return fetcher


def fetch_batch(jobs: Sequence[FetchRequest], settings: CrawlSettings) -> list[FetchResult]:
    """The task: one host's jobs, at that host's pace, through this thread's Scrapy process."""
    fetcher, waiting, visits = _own_fetcher(settings), list(jobs), list[FetchResult]()
    delay = jobs[0].delay

    def running() -> int:
        return len(jobs) - len(waiting) - len(visits)

    while waiting and not any(visit.transient or visit.retry_after for visit in visits):
        if running() < (1 if delay else UNPACED_REQUESTS):
            time.sleep(delay)  # before the first too: Dask reruns a dead worker's task at once
            if _is_abandoned():
                break
            fetcher.submit([waiting.pop(0)])
        else:
            visits += fetcher.collect(1.0)
    while running() > 0:
        visits += fetcher.collect(1.0)
    return visits + [FetchResult(job, time.time(), untried=True) for job in waiting]


class ClusterFetcher:
    """A host is in one task at a time, so its delay holds across machines."""

    batch = 32

    def __init__(self, settings: CrawlSettings) -> None:
        self._stack = ExitStack()
        self._address = settings.cluster or "local"
        self._client = _connect(self._address, settings.workers, self._stack)
        self._settings = replace(settings, seeds=(), headers={}, site_headers={}, workers=1)
        self._jobs: dict[Any, Sequence[FetchRequest]] = {}
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def submit(self, jobs: Sequence[FetchRequest]) -> None:
        self._check()
        future = self._client.submit(fetch_batch, _Sealed(jobs), self._settings, pure=False)
        self._jobs[future] = jobs
        future.add_done_callback(self._done.put)

    def collect(self, timeout: float) -> list[FetchResult]:
        from distributed import KilledWorker

        visits: list[FetchResult] = []
        with suppress(queue.Empty):
            while True:
                future = self._done.get(not visits, timeout)
                jobs = self._jobs.pop(future)
                try:
                    visits += future.result()
                except KilledWorker:
                    visits += [lost(job, "the cluster's workers died on it") for job in jobs]
                except Exception as error:
                    raise _failure(self._address, error) from None
        self._check()
        return visits

    def _check(self) -> None:
        if self._client.status != "running":
            raise _failure(self._address, ConnectionError("the scheduler went away"))

    def close(self) -> None:
        self._stack.close()


class _Sealed(tuple[Any, ...]):
    """Dask looks inside plain lists and tuples for its own objects, which is slow."""


class ClusterPool:
    """Extraction of saved pages. Bytes travel with the task, so workers need no shared disk."""

    def __init__(self, address: str, purpose: Purpose, workers: int | None) -> None:
        self._stack = ExitStack()
        self._address, self._purpose = address, purpose
        self._client = _connect(address, workers, self._stack)
        self.width = max(1, len(self._client.nthreads()))

    def start(self, items: list[Item]) -> Callable[[], list[Capture]]:
        future = self._client.submit(read_items, _Sealed(map(load, items)), self._purpose, pure=False)

        def wait() -> list[Capture]:
            try:
                return list(future.result())
            except Exception as error:
                raise _failure(self._address, error) from None

        return wait

    def close(self) -> None:
        self._stack.close()


def _failure(address: str, error: Exception) -> PageshapeError:
    reason = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return PageshapeError(f"the cluster at {address} failed ({reason}). Run this again to resume")
