"""Worker processes that stream results over pipes.

The standard pools run one call at a time in a worker, and a Scrapy worker has many requests open
at once. These workers also never import the caller's main module, and end when their parent does.
"""

from __future__ import annotations

import gc
import logging
import os
import pickle
import pkgutil
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

from pageshape.core.workers.pool import Finished, Step, apply_step
from pageshape.errors import PageshapeError

log = logging.getLogger("pageshape")
_MAX_EXITS_IN_A_ROW = 5
_BUSY = 3  # open tasks that make further workers worth their memory

Tasks = Iterator[tuple[int, Sequence[Any]]]
Send = Callable[[int, Sequence[Any]], None]


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def _write(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


class ProcessPool:
    """A `WorkerPool` on this machine. A worker that dies is replaced.

    Parameters
    ----------
    streaming
        The function is called once, as `function(setup, tasks, send)`, and answers each of the
        numbered `tasks` with `send(number, results)`, in any order.
    lazy
        Start with one worker, and add the others once there is work for them.
    grace
        Seconds that a worker gets to end by itself once the pool is closed.
    """

    def __init__(
        self,
        function: str,
        setup: Any,
        size: int,
        *,
        streaming: bool = False,
        lazy: bool = False,
        grace: float = 0.0,
    ) -> None:
        self.size, self._grace = size, grace
        self._start_message = (function, setup, streaming)
        self._results: queue.SimpleQueue[tuple[subprocess.Popen[bytes], Any]] = queue.SimpleQueue()
        self._tasks: dict[subprocess.Popen[bytes], dict[int, Sequence[Any]]] = {}
        self._submitted = self._exits = 0
        self._step: Step | None = None
        self._grow_to(1 if lazy else size)

    def submit(self, task: Sequence[Any]) -> int:
        is_busy = sum(map(len, self._tasks.values())) >= _BUSY
        self._grow_to(self.size if is_busy else 1)
        process = min(self._tasks, key=lambda one: len(self._tasks[one]))
        self._submitted += 1
        self._tasks[process][self._submitted] = task
        self._tell(process, (self._submitted, task))
        return self._submitted

    def collect(self, timeout: float) -> list[Finished]:
        found: list[Finished] = []
        with suppress(queue.Empty):
            while True:
                process, message = self._results.get(not found, timeout)
                if isinstance(message, str):
                    raise PageshapeError(message)
                if message is None:
                    found += self._on_worker_exit(process)
                elif (task := self._tasks[process].pop(message[0], None)) is not None:
                    self._exits = 0
                    found.append(Finished(message[0], task, message[1]))
        return found

    def set_step(self, step: Step | None) -> None:
        if step is not self._step:
            self._step = step
            for process in self._tasks:
                self._tell(process, step)

    def close(self) -> None:
        for process in self._tasks:
            self._end(process)
        self._tasks.clear()

    def _on_worker_exit(self, process: subprocess.Popen[bytes]) -> list[Finished]:
        tasks, code = self._tasks.pop(process), self._end(process)
        how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        reason = f"worker process {process.pid} {how}"
        self._exits += 1
        if self._exits >= _MAX_EXITS_IN_A_ROW:
            raise PageshapeError(f"{reason}, the last of {self._exits} in a row. Run this again to resume")
        log.warning("%s, with %d tasks unfinished", reason, len(tasks))
        return [Finished(number, task, lost=reason) for number, task in tasks.items()]

    def _grow_to(self, size: int) -> None:
        while len(self._tasks) < size:
            self._start()

    def _start(self) -> None:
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
        if self._step:
            self._tell(process, self._step)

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

    def _end(self, process: subprocess.Popen[bytes]) -> int:
        assert process.stdin
        with suppress(OSError):
            process.stdin.close()
        try:
            return process.wait(0.3 + self._grace)
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()


def read_ahead(tasks: Tasks) -> Tasks:
    """Tasks are taken off the pipe at once, or the parent would block in writing the next one."""
    inbox: queue.SimpleQueue[tuple[int, Sequence[Any]] | None] = queue.SimpleQueue()

    def listen() -> None:
        for task in tasks:
            inbox.put(task)
        inbox.put(None)

    threading.Thread(target=listen, daemon=True).start()
    return iter(inbox.get, None)


def collect_garbage_rarely() -> None:
    """For a process that is all ours. Importing and parsing make many objects, and few cycles."""
    gc.set_threshold(50_000)


def _work() -> None:
    """A worker's main function."""
    collect_garbage_rarely()
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not land in the results
    messages = _messages(sys.stdin.buffer)
    step: Step | None = None

    def tasks() -> Tasks:
        nonlocal step
        for message in messages:
            if isinstance(message, tuple):
                yield message
            else:
                step = message

    def send(number: int, results: Sequence[Any]) -> None:
        tell_parent((number, apply_step(step, results)))

    def tell_parent(message: Any) -> None:
        try:
            _write(output, message)
        except OSError:
            os._exit(0)

    try:
        name, setup, streaming = next(messages)
        function = pkgutil.resolve_name(name)
        if streaming:
            function(setup, tasks(), send)
        else:
            for number, task in read_ahead(tasks()):
                send(number, function(setup, task))
    except StopIteration:
        pass
    except Exception as error:
        tell_parent(f"a worker could not run: {type(error).__name__}: {error}")
    os._exit(0)
