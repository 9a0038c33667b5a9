"""Each receiver's queue of alerts. They go in order, and one leaves the queue only when it has been taken."""

from __future__ import annotations

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from pageshape.core.times import DAY, HOUR, Clock, to_iso
from pageshape.drift import channels
from pageshape.errors import NotFoundError, PageshapeError
from pageshape.records import Event, Receiver
from pageshape.store import events, receivers
from pageshape.store.connection import Store
from pageshape.store.receivers import Alert, StoredReceiver

log = logging.getLogger("pageshape")

_POLL_SECONDS = 2.0
_CLAIM_SECONDS = 6 * channels.TIMEOUT
_CLOSING_SECONDS = 3 * channels.TIMEOUT
_USUAL_ADDRESS = "http://127.0.0.1:8377/"
_SAMPLE = "This is a test from pageshape. A real alert says what has changed, and links to its event"


def listed(store: Store) -> list[Receiver]:
    return [
        Receiver(one.id, one.kind, channels.redacted(one.url), one.unsent, one.problem, one.takes_all)
        for one in receivers.listed(store)
    ]


def deliver(store: Store, clock: Clock) -> tuple[int, int]:
    """Try every queue now. Returns how many alerts went, and how many are still queued."""
    waiting = [one for one in receivers.listed(store) if one.unsent]
    with ThreadPoolExecutor(max(1, len(waiting))) as threads:
        sent = sum(threads.map(lambda one: _work_off(store.path, one, clock, is_urged=True), waiting))
    return sent, sum(one.unsent for one in receivers.listed(store))


def send_sample(store: Store, now: float, receiver: int | None) -> list[Receiver]:
    """Send a made-up event past the queues. Returns those receivers, each with any problem that this met."""
    chosen = [one for one in receivers.listed(store) if receiver in (None, one.id)]
    if not chosen:
        raise NotFoundError(f"no {'such ' * bool(receiver)}receiver; add one with `pageshape alerts add URL`")
    event = Event(0, "test", None, None, to_iso(now), to_iso(now), _SAMPLE, False, {})
    link, records = f"{_home(store)}/drift", {one.id: one for one in listed(store)}
    with ThreadPoolExecutor(len(chosen)) as threads:
        failures = threads.map(lambda one: channels.send(one.url, event, link, one.is_guest), chosen)
    return [
        replace(records[one.id], problem=failure.problem if failure else "")
        for one, failure in zip(chosen, failures, strict=True)
    ]


def note_address(store: Store, url: str, is_given: bool) -> None:
    """Where the web interface is. One that the operator gave is not replaced by one that was merely in use."""
    if is_given or not store.setting("web_address", {}).get("is_given"):
        store.set_setting("web_address", {"url": url, "is_given": is_given})


def _home(store: Store) -> str:
    return str(store.setting("web_address", {}).get("url", _USUAL_ADDRESS)).rstrip("/")


def _work_off(path: Path, receiver: StoredReceiver, clock: Clock, is_urged: bool) -> int:
    """Send a receiver's alerts, the oldest first, until one fails. Returns how many went."""
    sent = 0
    with closing(Store(path)) as store:
        while (alert := receivers.first_alert(store, receiver.id)) and _is_due(
            alert, receiver, clock(), is_urged
        ):
            event = events.get(store, alert.event)
            if event is None or not receivers.claim(store, alert, clock() + _CLAIM_SECONDS):
                break
            if failure := channels.send(
                receiver.url, event, f"{_home(store)}/event?id={event.id}", receiver.is_guest
            ):
                now, pause = clock(), failure.retry_after or min(HOUR, 5 * 2 ** min(alert.attempts, 12))
                receivers.mark_failed(
                    store, alert, failure.problem, now + pause, now + (failure.retry_after or 0)
                )
                log.warning(
                    "alert to %s failed (%s); it stays queued",
                    channels.redacted(receiver.url),
                    failure.problem,
                )
                break
            receivers.mark_sent(store, alert)
            sent += 1
    return sent


def _is_due(alert: Alert, receiver: StoredReceiver, now: float, is_urged: bool) -> bool:
    """Being urged cuts our own pause short, but not one that the receiver has asked for, or another process's try.

    A time that is over a day ahead comes from a wrong clock.
    """
    due_at = receiver.asked_to_wait_until if is_urged and alert.problem else alert.due_at
    return due_at <= now or due_at > now + DAY


class AlertSender:
    """Delivers in the background during a run. Each receiver has a thread, so a slow one holds up nothing."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self._path, self._clock = path, clock
        self._closing = threading.Event()
        self._senders: dict[int, threading.Thread] = {}  # by receiver
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def close(self) -> None:
        """Give each queue one more try, and wait a while for those."""
        self._closing.set()
        self._watcher.join()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for sender in self._senders.values():
            sender.join(max(0, deadline - time.monotonic()))

    def _watch(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closing.wait(_POLL_SECONDS)
            try:
                with closing(Store(self._path)) as store:
                    waiting = [one for one in receivers.listed(store) if one.unsent]
            except PageshapeError as error:
                log.debug("alerts wait: %s", error)
                continue
            for receiver in waiting:
                before = self._senders.get(receiver.id)
                if is_last or not (before and before.is_alive()):
                    sender = threading.Thread(
                        target=self._send, args=(receiver, before, is_last), daemon=True
                    )
                    self._senders[receiver.id] = sender
                    sender.start()

    def _send(self, receiver: StoredReceiver, before: threading.Thread | None, is_urged: bool) -> None:
        if before and before.is_alive():
            before.join()
            is_urged = False  # it has only just been tried
        try:
            _work_off(self._path, receiver, self._clock, is_urged)
        except PageshapeError as error:
            log.debug("alerts wait: %s", error)
