"""Items to captures, in order: from files on several cores, from the database, or from the web."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import Protocol

from pageshape.classifier.vectors import to_example
from pageshape.errors import PageshapeError
from pageshape.features.page import PageFeatures
from pageshape.features.text import SearchText
from pageshape.pipeline.extraction import Capture, Purpose, Source, shape_of
from pageshape.readers.formats.html import MISSING, Item, read_items
from pageshape.store import pages
from pageshape.store.connection import Store
from pageshape.workers.processes import WorkerExit, Workers, cores

_CHUNK = 8  # items in a task
_WORTH_WORKERS = 64  # items
_URLS_AT_ONCE = 500
_MAX_WORKERS = 8


class Pool(Protocol):
    width: int  # tasks that can run at once

    def start(self, items: list[Item]) -> Callable[[], list[Capture]]:
        """Begin to read these; the function that is returned waits for them."""

    def close(self) -> None: ...


class _LocalPool:
    def __init__(self, purpose: Purpose, width: int) -> None:
        self.width = width
        self._workers = Workers("pageshape.readers.formats.html:serve", purpose, width)
        self._workers.start_all()
        self._done: dict[int, list[Capture]] = {}
        self._started = 0

    def start(self, items: list[Item]) -> Callable[[], list[Capture]]:
        self._started = number = self._started + 1
        self._workers.submit(number, (number, items))
        return lambda: self._wait(number)

    def _wait(self, number: int) -> list[Capture]:
        while number not in self._done:
            for result in self._workers.collect(1.0):
                if isinstance(result, WorkerExit):
                    near = (
                        f" while reading {result.tasks[0][1][0].source.name} or a page just after it"
                        if result.tasks
                        else ""
                    )
                    raise PageshapeError(
                        f"{result.reason}{near}. Run this again to resume; what was stored is kept"
                    )
                self._done[result[0]] = result[1]
        return self._done.pop(number)

    def close(self) -> None:
        self._workers.close()


def read_all(
    items: Iterable[Item | Capture],
    store: Store | None = None,
    purpose: Purpose = Purpose.STORE,
    workers: int | None = None,
    cluster: str | None = None,
) -> Iterator[Capture]:
    rest = iter(items)
    first = list(islice(rest, _WORTH_WORKERS))
    width = workers or min(cores(), _MAX_WORKERS)
    pool: Pool | None = None
    if cluster:
        from pageshape.workers.cluster import ClusterPool

        pool = ClusterPool(cluster, purpose, workers)
    elif width > 1 and len(first) == _WORTH_WORKERS:
        pool = _LocalPool(purpose, width)
    tasks = _tasks(chain(first, rest), store, purpose, pool)
    if pool is None:
        for task in tasks:
            yield from task()
        return
    with closing(pool):
        running: deque[Callable[[], list[Capture]]] = deque()
        for task in tasks:
            running.append(task)
            if len(running) > 12 * pool.width:
                yield from running.popleft()()
        while running:
            yield from running.popleft()()


def _tasks(
    items: Iterator[Item | Capture], store: Store | None, purpose: Purpose, pool: Pool | None
) -> Iterator[Callable[[], list[Capture]]]:
    for kind, run in groupby(items, lambda one: one.is_url if isinstance(one, Item) else None):
        while chunk := list(islice(run, _URLS_AT_ONCE if kind else _CHUNK)):
            waiting = [one for one in chunk if isinstance(one, Item)]
            if kind is None:
                yield [one for one in chunk if isinstance(one, Capture)].copy
            elif kind:
                yield _look_up([item.source for item in waiting], store).copy
            else:
                yield pool.start(waiting) if pool else read_items(waiting, purpose).copy


def _look_up(sources: list[Source], store: Store | None) -> list[Capture]:
    found = {source.url: stored(store, source.url) if store else None for source in sources}
    if wanted := [url for url, capture in found.items() if capture is None and not url.startswith("file:")]:
        from pageshape.crawler.live import fetch

        found |= fetch(wanted)
    captures = []
    for source in sources:
        capture = found[source.url] or Capture(source, MISSING, "not in the database")
        named = replace(
            capture.source,
            name=source.name,
            label=source.label,
            site=source.site or capture.source.site,
            asked=source.url,
        )
        captures.append(replace(capture, source=named))
    return captures


def stored(store: Store, url: str) -> Capture | None:
    """The database's record of a URL, after any redirects; None if it must be fetched."""
    row = pages.final(store, url)
    if row is None:
        return None
    example = shape = None
    if row["state"] == "ok":
        try:
            features = PageFeatures.from_bytes(row["url"], next(pages.features(store, [row["id"]]))["data"])
        except ValueError:
            return None
        example = to_example(features)
        shape = shape_of(features, SearchText(body=" ".join(pages.words(store, row["id"]))))
    source = Source(row["url"], site=row["site"], status=row["status"])
    return Capture(
        source,
        row["state"],
        row["detail"],
        row["title"],
        row["truncated"],
        row["digest"],
        row["wording"],
        example,
        shape,
        is_stored=True,
    )
