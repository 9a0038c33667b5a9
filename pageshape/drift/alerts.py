"""Sending queued alerts. One leaves the queue only when its receiver has taken it."""

from __future__ import annotations

import importlib.util
import json
import logging
import re
import threading
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from pageshape.core import VERSION, urls
from pageshape.core.times import HOUR, Clock
from pageshape.errors import PageshapeError, UsageError
from pageshape.records import Event
from pageshape.store import events
from pageshape.store.connection import Store

log = logging.getLogger("pageshape")
logging.getLogger("apprise").disabled = True  # its messages quote the URLs

_TIMEOUT = 10.0
_POLL_SECONDS = 2.0
_USUAL_ADDRESS = "http://127.0.0.1:8377/"


def kind_of(url: str) -> str:
    """An http(s) URL is a JSON webhook; any other scheme goes through Apprise."""
    if urls.normalize(url):
        return "webhook"
    if importlib.util.find_spec("apprise") is None:
        raise PageshapeError(
            'receivers other than http(s) need the `notify` extra: in the checkout, pip install ".[notify]"'
        )
    import apprise

    if not apprise.Apprise().add(url):
        raise UsageError(f"{redacted(url)} is neither an http(s) URL nor one that Apprise knows")
    return "apprise"


def redacted(url: str) -> str:
    """Receivers carry their secrets in the URL, so only scheme and host are ever shown."""
    if canonical := urls.normalize(url):
        return f"{urls.origin(canonical)}/…"
    scheme = re.match(r"[A-Za-z0-9+]{1,20}://", url)
    return f"{scheme[0]}/…" if scheme else "the address"


def deliver(store: Store, now: float, everything: bool = False) -> tuple[int, int]:
    """Send what is due, or all that is queued. Returns how many went and how many failed."""
    sent, failed, dead = 0, 0, set()
    for alert in events.due_alerts(store, float("inf") if everything else now):
        if alert.receiver in dead:  # later events wait their turn
            failed += 1
        elif (event := events.get(store, alert.event)) and events.claim_alert(
            store, alert, now + 6 * _TIMEOUT
        ):
            send = _post if alert.kind == "webhook" else _notify
            problem = send(alert.url, event, link_to(store, event))
            events.finish_alert(store, alert, problem, now + min(HOUR, 5 * 2 ** min(alert.attempts, 12)))
            if problem:
                log.warning("alert to %s failed (%s); it stays queued", redacted(alert.url), problem)
                dead.add(alert.receiver)
            sent, failed = sent + (not problem), failed + bool(problem)
    return sent, failed


def note_address(store: Store, url: str, is_given: bool) -> None:
    """Where the web interface is. One that the operator gave is not replaced by one that was merely in use."""
    if is_given or not store.setting("web_address", {}).get("is_given"):
        store.set_setting("web_address", {"url": url, "is_given": is_given})


def link_to(store: Store, event: Event) -> str:
    home = store.setting("web_address", {}).get("url", _USUAL_ADDRESS)
    return f"{home.rstrip('/')}/event?id={event.id}"


def _post(url: str, event: Event, link: str) -> str | None:
    import requests

    headers = {"Content-Type": "application/json", "User-Agent": f"pageshape/{VERSION}"}
    body = json.dumps({**asdict(event), "text": event.summary, "link": link})
    try:
        with requests.post(
            url, body, headers=headers, timeout=_TIMEOUT, allow_redirects=False, stream=True
        ) as response:
            return None if 200 <= response.status_code < 300 else f"HTTP {response.status_code}"
    except requests.RequestException as error:
        return type(error).__name__  # its text would repeat the URL


def _notify(url: str, event: Event, link: str) -> str | None:
    try:
        import apprise
    except ImportError:
        return "Apprise is not installed"
    channel = apprise.Apprise()
    channel.add(url)
    title = f"pageshape: {event.kind} {event.site or event.category or ''}".strip()
    return (
        None
        if channel.notify(title=title, body=f"{event.summary}\n{link}", body_format=apprise.NotifyFormat.TEXT)
        else "Apprise could not send it"
    )


class AlertSender:
    """Delivers in the background during a run, so a slow receiver never holds up the pages."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(path, clock), daemon=True)
        self._thread.start()

    def _run(self, path: Path, clock: Clock) -> None:
        last = False
        while not last:
            last = self._closing.wait(_POLL_SECONDS)
            try:
                with closing(Store(path)) as store:
                    deliver(store, clock(), everything=last)
            except PageshapeError as error:
                log.debug("alerts wait: %s", error)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(3 * _TIMEOUT)
