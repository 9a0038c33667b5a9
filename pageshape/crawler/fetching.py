"""Fetching on this machine: a Scrapy spider in each of a few worker processes."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence

from pageshape.crawler.fetches import FetchRequest, FetchResult
from pageshape.crawler.settings import CrawlSettings
from pageshape.errors import PageshapeError
from pageshape.pipeline.extraction import Capture, Source
from pageshape.workers.processes import WorkerExit, Workers, cores

log = logging.getLogger("pageshape")
_MAX_DEATHS_IN_A_ROW = 5
_MAX_WORKERS = 4  # by default; past this the one writer is the limit
_BUSY = 3  # open requests that make further workers worth their memory


class LocalFetcher:
    batch = 1

    def __init__(self, settings: CrawlSettings) -> None:
        count = settings.workers or (1 if settings.render else min(cores(), _MAX_WORKERS))
        self._workers = Workers("pageshape.crawler.spider:serve", settings, count)
        self._deaths = self._open = 0
        if settings.delay == 0:
            self._workers.start_all()

    def submit(self, jobs: Sequence[FetchRequest]) -> None:
        self._open += len(jobs)
        if self._open > _BUSY:
            self._workers.start_all()
        for job in jobs:
            self._workers.submit(job.key, job)

    def collect(self, timeout: float) -> list[FetchResult]:
        visits = []
        for result in self._workers.collect(timeout):
            if isinstance(result, WorkerExit):
                visits += self._on_worker_exit(result)
            else:
                self._deaths = 0
                visits.append(result)
        self._open -= len(visits)
        return visits

    def _on_worker_exit(self, death: WorkerExit) -> list[FetchResult]:
        """Its jobs count as failed tries, so that a page that kills workers is given up in the end."""
        self._deaths += 1
        if self._deaths >= _MAX_DEATHS_IN_A_ROW:
            raise PageshapeError(
                f"{death.reason}, the last of {self._deaths} in a row. Run the crawl again to resume"
            )
        log.warning("%s; its %d requests will be made again", death.reason, len(death.tasks))
        return [lost(job, "the worker process died") for job in death.tasks]

    def close(self) -> None:
        self._workers.close()


def lost(job: FetchRequest, reason: str) -> FetchResult:
    now = time.time()
    capture = Capture(Source(job.url, at=now), "error", reason)
    return FetchResult(job, now, problem=reason, transient=True, capture=capture)
