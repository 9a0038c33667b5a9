"""Ctrl-C and SIGTERM as a request to stop after the batch in hand."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_ECHO_SECONDS = 0.1  # `timeout` and some supervisors signal both a process and its group


@contextmanager
def stop_on_signals(stop: threading.Event | None = None) -> Iterator[threading.Event]:
    """Set the event at the first signal. A later one interrupts at once, which loses nothing either."""
    event, echoes_until = stop or threading.Event(), 0.0

    def handle(number: int, frame: object) -> None:
        nonlocal echoes_until
        if not event.is_set():
            echoes_until = time.monotonic() + _ECHO_SECONDS
            event.set()
        elif time.monotonic() > echoes_until:
            raise KeyboardInterrupt

    in_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handle) for n in (signal.SIGINT, signal.SIGTERM) if in_main}
    try:
        yield event
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
