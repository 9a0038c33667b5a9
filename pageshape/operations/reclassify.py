"""Bringing the stored pages up to date while a command waits: only those that labels reach, or all on several cores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from pageshape.core.workers.pool import MAX_WORKERS, cores, map_in_order
from pageshape.core.workers.processes import ProcessPool, Send, Tasks, read_ahead
from pageshape.store import labels, models, opening, pages, verdicts
from pageshape.store.connection import Store
from pageshape.teaching import reach
from pageshape.teaching.model_store import ModelStore
from pageshape.teaching.reclassification import Moves, Reclassifier

_WORTH_WORKERS = 1500  # pages
_PAGES_PER_TASK, _SITES_PER_TASK = 200, 10


def reclassify(
    model_store: ModelStore,
    progress: Callable[[int], None] | None = None,
    version: Callable[[Store], int] = models.version,
) -> int:
    """Classify every page that a model before this `version` classified, and return how many those were."""
    reclassifier = Reclassifier(model_store)
    outdated = pages.outdated(model_store.store, version(model_store.store), -1)
    return reclassifier.run(None, progress, _steps_over(model_store, reclassifier, outdated))


def follow(model_store: ModelStore, change: reach.Change | None, moves: Moves | None, limit: int) -> None:
    """Update up to `limit` pages after a change to the model. `change` describes it if it was one of labels."""
    reclassifier = Reclassifier(model_store, moves)
    reclassifier.run(limit, first=_steps_after(model_store, reclassifier, change, limit))


def _steps_after(
    model_store: ModelStore, reclassifier: Reclassifier, change: reach.Change | None, limit: int
) -> Iterator[int]:
    store, model = model_store.store, model_store.sync()
    if change and reach.is_worth_searching(store, change, model_store.draft):
        rows = list(islice(reach.reached(store, model, change, limit), limit))
        yield from _steps_over(model_store, reclassifier, [row.id for row in rows])
        if len(rows) < limit:
            with store.transaction():
                models.keep_valid(store, change.oldest_valid_version, change.version + 1)
            reclassifier.pool_templates(sorted({row.template for row in rows if row.template}))
        return
    labelled = [row for url in (change.urls if change else ()) if (row := labels.page_of(store, url))]
    others = pages.outdated(store, models.oldest_valid_version(store), limit)
    ids = list(dict.fromkeys([*verdicts.aimed_at(store, labelled, limit), *others]))
    yield from _steps_over(model_store, reclassifier, ids[:limit])


def _steps_over(model_store: ModelStore, reclassifier: Reclassifier, ids: Sequence[int]) -> Iterator[int]:
    """Reclassify these pages, in workers if they are many. Yields the number done by each step."""
    if len(ids) < _WORTH_WORKERS or cores() < 2 or model_store.store.is_read_only:
        yield from reclassifier.steps_over(ids)
        return
    path, workers = model_store.store.path.resolve(), min(cores(), MAX_WORKERS)
    with closing(ProcessPool(f"{__name__}:serve", path, workers, streaming=True)) as pool:

        def in_workers(work: Sequence[int] | Sequence[str], size: int) -> Iterator[int]:
            tasks = (work[start : start + size] for start in range(0, len(work), size))
            for count, moved in map_in_order(pool, tasks, lambda one: f"the stored page or site {one}"):
                reclassifier.moves.add(moved)
                yield count

        yield from in_workers(ids, _PAGES_PER_TASK)
        yield from in_workers(reclassifier.due_sites(), _SITES_PER_TASK)


def serve(path: Path, tasks: Tasks, send: Send) -> None:
    """A worker's main loop. A task is pages to classify, or sites to read. It saves them, and reports what moved."""
    with closing(opening.open_store(path)) as store:
        model_store = ModelStore(store)
        for number, task in read_ahead(tasks):
            reclassifier, count = Reclassifier(model_store), 0
            if isinstance(task[0], str):
                reclassifier.read_sites(task)
            else:
                count = sum(reclassifier.steps_over(task))
            send(number, [(count, reclassifier.moves.by_page)])
