"""Workers on a Dask cluster."""

from __future__ import annotations

import asyncio
import logging
import os
import pickle
import pkgutil
import queue
import ssl
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any

import zstandard

from pageshape.core.workers.pool import Finished, Step, apply_step, cores
from pageshape.errors import PageshapeError, causes

log = logging.getLogger("pageshape")
_CONNECT_SECONDS, _CLOSING_SECONDS = 10, 2
_NOISY_LOGGERS = ("distributed", "distributed.client", "tornado.application", "asyncio")  # print tracebacks
_WHICH_PORT = "A scheduler's port is usually 8786, and 8787 is its dashboard's"
_STEPS_KEPT = 10  # by a worker. Engines may share a scheduler, and one that is killed takes nothing back

_steps: dict[tuple[str, str], Step] = {}  # on a worker, by pool and name, the oldest first


class ClusterPool:
    """A `WorkerPool` on the scheduler at `address`, or with "local" on one of `size` workers started here."""

    def __init__(self, function: str, setup: Any, address: str, size: int | None = None) -> None:
        self._stack = ExitStack()
        self._function, self._setup, self._address = function, setup, address
        self._client = _connect(address, size, self._stack)
        self._tasks: dict[Any, tuple[int, Sequence[Any]]] = {}
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._call = _call_if_same_release()
        self._submitted = 0
        self._step: Step | None = None
        self._name, self._step_name, self._step_data = uuid.uuid4().hex, "", b""
        self._sender: threading.Thread | None = None
        self.size = max(1, len(self._client.nthreads()))

    def submit(self, task: Sequence[Any]) -> int:
        self._check_scheduler()
        arguments = self._function, self._setup, _OpaqueTuple(task), (self._name, self._step_name)
        future = self._client.submit(self._call, *arguments, pure=False)
        self._submitted += 1
        self._tasks[future] = (self._submitted, task)
        future.add_done_callback(self._done.put)
        return self._submitted

    def collect(self, timeout: float) -> list[Finished]:
        from distributed import KilledWorker

        found: list[Finished] = []
        with suppress(queue.Empty):
            while True:
                future = self._done.get(not found, timeout)
                number, task = self._tasks.pop(future)
                try:
                    found.append(Finished(number, task, future.result()))
                except KilledWorker:
                    found.append(Finished(number, task, lost="the cluster's workers died"))
                except Exception as error:
                    raise self._failure(error) from None
        self._check_scheduler()
        return found

    def set_step(self, step: Step | None) -> None:
        """In the background, because a worker that hangs holds up a broadcast until the scheduler drops it."""
        if step is not self._step:
            self._step, self._step_name = step, uuid.uuid4().hex if step else ""
            self._step_data = pickle.dumps(step, pickle.HIGHEST_PROTOCOL)
        elif step is None or (self._sender and self._sender.is_alive()):
            return
        arguments = self._client, self._name, self._step_name, self._step_data
        self._sender = threading.Thread(target=_send_step, args=arguments, daemon=True)
        self._sender.start()

    def close(self) -> None:
        self.set_step(None)
        if self._sender:
            self._sender.join(_CLOSING_SECONDS)
        self._stack.close()

    def _check_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._failure(ConnectionError("the scheduler went away"))

    def _failure(self, error: Exception) -> PageshapeError:
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        return PageshapeError(f"the cluster at {self._address} failed ({reason}). Run this again to resume")


class _OpaqueTuple(tuple[Any, ...]):
    """Dask looks inside plain lists and tuples for its own objects, which is slow."""


def _call_if_same_release() -> Callable[..., Sequence[Any]]:
    """Dask compares only its own packages. A nested function travels as code, so a worker of any release runs it."""
    versions = "pageshape:__version__", "pageshape.features.version:VERSION"
    ours = list(map(pkgutil.resolve_name, versions))

    def pageshape_task(*arguments: Any) -> Sequence[Any]:
        find = pkgutil.resolve_name
        if (theirs := list(map(find, versions))) != ours:
            names = [f"{release} (features version {number})" for release, number in (theirs, ours)]
            raise RuntimeError(
                f"a worker has pageshape {names[0]}, and this is {names[1]}; install the same version there"
            )
        results: Sequence[Any] = find("pageshape.core.workers.cluster:_call")(*arguments)
        return results

    return pageshape_task


def _call(function: str, setup: Any, task: Sequence[Any], step: tuple[str, str]) -> Sequence[Any]:
    results = pkgutil.resolve_name(function)(setup, task)
    return apply_step(_steps.get(step), results)


def _send_step(client: Any, pool: str, name: str, data: bytes) -> None:
    """Not as a task's input: Dask would then keep the tasks on the few workers that have it."""
    try:
        has_it = client.run(_drop_other_steps, pool, name, on_error="ignore")
        if name and (lacking := [worker for worker, answer in has_it.items() if not answer]):
            packed = zstandard.compress(data, 1)
            client.run(_keep_step, pool, name, packed, workers=lacking, on_error="ignore")
    except Exception as error:  # the tasks work without it, and `collect` reports a scheduler that has gone
        log.debug("could not reach the cluster's workers: %r", error)


def _drop_other_steps(pool: str, name: str) -> bool:
    """Returns whether the worker has this one."""
    for key in [key for key in _steps if key[0] == pool and key[1] != name]:
        del _steps[key]
    return (pool, name) in _steps


def _keep_step(pool: str, name: str, packed: bytes) -> None:
    _steps[pool, name] = pickle.loads(zstandard.decompress(packed))
    for oldest in list(_steps)[:-_STEPS_KEPT]:
        del _steps[oldest]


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
        # Without certificates of its own, any user of this machine could run code in it.
        target = stack.enter_context(LocalCluster(**size, **options, security=True, scheduler_kwargs=http))
    for name in _NOISY_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        if address != "local":
            _check_address(address)
        client = stack.enter_context(Client(target, timeout=_CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise PageshapeError(
            f"cannot reach the Dask scheduler at {address}: {_reason(error, address)}"
        ) from None
    if not client.nthreads():
        log.warning("the scheduler at %s has no workers yet; waiting for one to join", address)
    return client


def _check_address(address: str) -> None:
    """Dask's client waits for ever on a server that accepts a connection and is no scheduler."""
    from distributed import Security
    from distributed.comm.core import connect

    async def ask() -> Any:
        comm = await connect(address, _CONNECT_SECONDS, **Security().get_connection_args("client"))
        try:
            await comm.write({"op": "identity", "reply": True})
            return await comm.read()
        finally:
            comm.abort()

    if address.startswith(("http://", "https://")):
        raise ValueError(f"its address starts with tcp:// or tls://. {_WHICH_PORT}")
    if address.startswith("tls://"):
        _check_certificates()
    with ThreadPoolExecutor(1) as thread:  # the caller may have an event loop of its own
        kind = thread.submit(asyncio.run, asyncio.wait_for(ask(), 1.2 * _CONNECT_SECONDS)).result()["type"]
    if kind == "Worker":
        raise ValueError("that is a worker")


def _reason(error: Exception, address: str) -> str:
    from distributed.comm.core import CommClosedError

    if any(isinstance(cause, ssl.SSLError) for cause in causes(error)):
        return f"{error}. Is this machine's certificate from the scheduler's CA?"
    if isinstance(error, TimeoutError) and not str(error):
        return f"no scheduler answers there. {_WHICH_PORT}"
    if isinstance(error, CommClosedError) and not address.startswith("tls://"):
        return "it closed the connection. If it uses TLS, start the address with tls://"
    return str(error)


def _check_certificates() -> None:
    import dask.config

    for key, needed in (("ca-file", True), ("client.cert", True), ("client.key", False)):
        variable = f"DASK_DISTRIBUTED__COMM__TLS__{key.replace('.', '__').replace('-', '_').upper()}"
        path = dask.config.get(f"distributed.comm.tls.{key}", None)
        if needed and not path:
            raise PageshapeError(f"a tls:// scheduler needs certificates: set {variable}")
        if path and "\n" not in path and not os.path.isfile(path):  # or it is the PEM text itself
            raise PageshapeError(f"no file at {path} (from {variable})")


def is_abandoned() -> bool:
    """Whether the engine that wanted this task has gone. Dask does not stop a running one."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"
