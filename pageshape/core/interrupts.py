"""Ctrl-C and SIGTERM as a request to stop after the batch in hand."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_on_signals(stop: threading.Event | None = None) -> Iterator[threading.Event]:
    """The first signal sets the event. A second one interrupts at once, which loses nothing either."""
    event = stop or threading.Event()

    def handle(number: int, frame: object) -> None:
        if event.is_set():
            raise KeyboardInterrupt
        event.set()

    in_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handle) for n in (signal.SIGINT, signal.SIGTERM) if in_main}
    try:
        yield event
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
