"""The one interface to workers, wherever they run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from pageshape.errors import PageshapeError

MAX_WORKERS = 8  # that a job starts unless the user names a number
_TASKS_AHEAD = 12  # for each worker

Step = Callable[[Any], Any]  # from a result to a result


@dataclass(frozen=True)
class Finished:
    """A task with its results; or, if its worker died, with the reason in `lost`."""

    number: int
    task: Sequence[Any]
    results: Sequence[Any] = ()
    lost: str = ""


class WorkerPool(Protocol):
    """Runs `function(setup, task)` somewhere else. A task is a list of inputs, and gives a list of results.

    Pools take the function as "module:name", so that only the workers have to import it.
    """

    size: int  # workers

    def submit(self, task: Sequence[Any]) -> int:
        """Start a task, and return its number."""

    def collect(self, timeout: float) -> list[Finished]:
        """The tasks that have finished, waiting up to `timeout` seconds for the first."""

    def set_step(self, step: Step | None) -> None:
        """Have the workers put their results through `step`, which is sent to each once. Some may miss it."""

    def close(self) -> None: ...


def apply_step(step: Step | None, results: Sequence[Any]) -> Sequence[Any]:
    """Put results through a step. That is only a shortcut, so if it fails they go back as they are."""
    with suppress(Exception):
        return list(map(step, results)) if step else results
    return results


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_order(
    pool: WorkerPool,
    tasks: Iterable[Sequence[Any]],
    describe: Callable[[Any], str],
    weight: Callable[[Sequence[Any]], int] = lambda task: 1,
) -> Iterator[Any]:
    """Every task's results in order, with a bounded `weight` of tasks under way. `describe` names an input."""
    running: dict[int, int] = {}  # the weights by number, the oldest first
    done: dict[int, Sequence[Any]] = {}

    def oldest() -> Sequence[Any]:
        del running[number := next(iter(running))]
        while number not in done:
            for finished in pool.collect(1.0):
                if finished.lost:
                    raise PageshapeError(
                        f"{finished.lost} while reading {describe(finished.task[0])} or a page just after it."
                        " Run this again to resume; what was stored is kept"
                    )
                done[finished.number] = finished.results
        return done.pop(number)

    for task in tasks:
        running[pool.submit(task)] = weight(task)
        while sum(running.values()) > _TASKS_AHEAD * pool.size:
            yield from oldest()
    while running:
        yield from oldest()
