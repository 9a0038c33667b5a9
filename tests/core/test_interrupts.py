import signal

import pytest

from pageshape.core import interrupts


def test_a_signal_that_comes_twice_at_once_asks_to_stop_and_a_later_one_interrupts(monkeypatch):
    now = [5.0]
    monkeypatch.setattr(interrupts.time, "monotonic", lambda: now[0])
    with interrupts.stop_on_signals() as stop:
        handle = signal.getsignal(signal.SIGTERM)
        if not callable(handle):
            pytest.skip("needs the main thread")
        for _ in range(2):
            handle(signal.SIGTERM, None)
        assert stop.is_set()
        now[0] += 1
        with pytest.raises(KeyboardInterrupt):
            handle(signal.SIGTERM, None)
