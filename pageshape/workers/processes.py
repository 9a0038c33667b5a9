"""Worker processes that stream results over pipes.

The standard pools run one call at a time in a worker, and a Scrapy worker has many requests open
at once. These workers also never import the caller's main module, and end when their parent does.
"""

from __future__ import annotations

import gc
import os
import pickle
import pkgutil
import queue
import subprocess
import sys
import threading
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from pageshape.errors import PageshapeError


@dataclass(frozen=True)
class WorkerExit:
    """A worker has ended, with these tasks unanswered."""

    reason: str
    tasks: list[Any]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def _write(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


class Workers:
    """Runs `function(setup, tasks, send)` in each of several processes; `function` is "module:name".

    The function answers each task with `send((key, result))`.
    """

    def __init__(self, function: str, setup: Any, count: int) -> None:
        self._start_message = (function, setup)
        self._results: queue.SimpleQueue[tuple[subprocess.Popen[bytes], Any]] = queue.SimpleQueue()
        self._tasks: dict[subprocess.Popen[bytes], dict[Hashable, Any]] = {}
        self._count = count
        self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(path or os.getcwd() for path in sys.path),
            "OPENBLAS_NUM_THREADS": "1",
            "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "",
        }
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import _work; _work()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        self._tasks[process] = {}
        threading.Thread(target=self._listen, args=(process,), daemon=True).start()
        self._tell(process, self._start_message)
        return process

    def start_all(self) -> None:
        while len(self._tasks) < self._count:
            self._start()

    def _listen(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        with process.stdout:
            for message in _messages(process.stdout):
                self._results.put((process, message))
        self._results.put((process, None))

    def _tell(self, process: subprocess.Popen[bytes], message: Any) -> None:
        assert process.stdin
        with suppress(OSError):  # `collect` reports the death
            _write(process.stdin, message)

    def submit(self, key: Hashable, task: Any) -> None:
        process = min(self._tasks, key=lambda one: len(self._tasks[one]), default=None) or self._start()
        self._tasks[process][key] = task
        self._tell(process, task)

    def collect(self, timeout: float) -> list[Any]:
        """The results so far, waiting up to `timeout` for the first; and a `WorkerExit` for each death."""
        found: list[Any] = []
        with suppress(queue.Empty):
            while True:
                process, message = self._results.get(not found, timeout)
                if isinstance(message, str):
                    raise PageshapeError(message)
                if message is None:
                    tasks = list(self._tasks.pop(process).values())
                    code = self._end(process)
                    how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
                    found.append(WorkerExit(f"worker process {process.pid} {how}", tasks))
                elif self._tasks[process].pop(message[0], None) is not None:
                    found.append(message[1])
        return found

    def close(self) -> None:
        for process in self._tasks:
            self._end(process)
        self._tasks.clear()

    @staticmethod
    def _end(process: subprocess.Popen[bytes]) -> int:
        assert process.stdin
        with suppress(OSError):
            process.stdin.close()
        try:
            return process.wait(0.3)
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()


def _work() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not land in the results
    tasks = _messages(sys.stdin.buffer)

    def send(message: Any) -> None:
        try:
            _write(results, message)
        except OSError:
            os._exit(0)

    try:
        name, setup = next(tasks)
        function = pkgutil.resolve_name(name)
        gc.freeze()
        gc.set_threshold(50_000)  # parsing makes many short-lived objects and few cycles
        function(setup, tasks, send)
    except StopIteration:
        pass
    except Exception as error:
        send(f"a worker could not run: {type(error).__name__}: {error}")
    os._exit(0)
