"""The crawl engine alone, fed by workers that answer at once. `writer.ceiling` runs this in a process of its own."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.data import as_another, items, records
from pageshape import Database
from pageshape.core.items import Navigation
from pageshape.core.workers.pool import Finished, Step
from pageshape.crawler.fetches import FetchRequest, FetchResult, RequestType
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.arrays import hash_text
from pageshape.operations.crawl import crawl
from pageshape.pipeline.prepare import Record
from scripts.starter import CORPUS


class ReadyMade:
    """Answers with real pages' records, each with 3 new links and 100 known.

    Each site serves the pages of one of `groups`, round and round.
    """

    size = 1

    def __init__(self, groups: Sequence[Sequence[Record]]) -> None:
        self._groups, self._waiting, self._count = groups, list[Sequence[FetchRequest]](), 0
        self._step: Step | None = None

    def submit(self, task: Sequence[FetchRequest]) -> int:
        self._waiting.append(task)
        return len(self._waiting)

    def collect(self, timeout: float) -> list[Finished]:
        tasks, self._waiting = self._waiting, []
        return [Finished(number, task, list(map(self._answer, task))) for number, task in enumerate(tasks)]

    def _answer(self, request: FetchRequest) -> FetchResult:
        now = time.time()
        if request.kind is RequestType.PAGE:
            return FetchResult(request, now, 200, item=self._page(request.url, now))
        return FetchResult(request, now, 404)

    def _page(self, url: str, now: float) -> Record:
        self._count = number = self._count + 1
        home = url[: url.index("/", 8)]
        links = [f"{home}/menu/{n}" for n in range(100)] + [f"{home}/page/{3 * number + n}" for n in range(3)]
        group = self._groups[hash_text(home) % len(self._groups)]
        page = as_another(group[number % len(group)], number)
        navigation = Navigation(tuple((link, "") for link in links))
        return replace(
            page, url=url, given_site="", copy_id="", fetched_at=now, status=200, navigation=navigation
        )

    def set_step(self, step: Step | None) -> None:
        """Each real page is classified once, here, and its copies come back with those scores."""
        if step and step is not self._step:
            self._groups = [
                [step(FetchResult(FetchRequest(item.url), 0, item=item)).item for item in group]
                for group in self._groups
            ]
        self._step = step

    def close(self) -> None:
        pass


def run(collection: str, pages: int, path: Path) -> list[tuple[int, float, int]]:
    """Crawl 100 sites. Returns marks: the pages stored, the time, and the pages that wait for upkeep."""
    applications = sorted(CORPUS.glob("apps/*.warc.gz"))
    groups = [records([one]) for one in applications] if collection == "apps" else [items(collection)]
    seeds = [f"http://site{n}.example/" for n in range(100)]
    settings = CrawlSettings(seeds=seeds, delay=0, max_pages=pages, concurrency=8, cluster="ready-made")
    marks = [(0, time.monotonic(), 0)]
    with Database(path) as db:
        models = db._model_store(create=True)

        def mark(stored: int) -> None:
            waiting = models.store.value(
                "SELECT (SELECT max(id) FROM backlog) - (SELECT min(id) FROM backlog) + 1"
            )
            marks.append((stored, time.monotonic(), waiting or 0))

        crawl(models, settings, lambda summary: mark(summary.pages), pool=ReadyMade(groups))
    return [*marks, (marks[-1][0], time.monotonic(), 0)]
