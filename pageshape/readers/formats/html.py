"""A page that is yet to be read."""

from __future__ import annotations

import email
import email.policy
import queue
import re
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pageshape import urls
from pageshape.limits import MAX_BODY_BYTES
from pageshape.pipeline.extraction import Capture, Purpose, Source, by_status, prepare

MISSING = "missing"  # there was nothing to read, so there is nothing to store
_SAVED_FROM = re.compile(
    rb"<!--\s*(?:saved from url=\(\d+\)|Page saved with SingleFile\s+url: )(\S+?)\s*(?:-->|\s)"
)


@dataclass(frozen=True)
class Item:
    """Bytes, a file that holds them, or with neither a URL to look up."""

    source: Source
    path: Path | None = None
    body: bytes | None = None
    content_type: str = ""

    @property
    def is_url(self) -> bool:
        return self.path is None and self.body is None


def missing(name: str, reason: str) -> Capture:
    return Capture(Source(name), MISSING, reason)


def load(item: Item | Capture) -> Item | Capture:
    """The same item with its file read."""
    if isinstance(item, Capture) or item.path is None:
        return item
    source, content_type, address = item.source, "", ""
    try:
        with item.path.open("rb") as file:
            body = file.read(MAX_BODY_BYTES + 1)
        source = replace(source, stamp=f"{item.path.resolve()} {item.path.stat().st_mtime_ns}")
    except OSError as error:
        return by_status(source) or Capture(source, MISSING, (error.strerror or "unreadable").lower())
    if item.path.suffix.lower() in (".mht", ".mhtml"):
        body, content_type, address = _open_mhtml(body)
    elif saved := _SAVED_FROM.search(body, 0, 2000):
        address = saved[1].decode("utf-8", "replace")
    if not urls.is_web(source.url) and (url := urls.normalize(address)):
        source = replace(source, url=url, site="")
    return Item(source, None, body, content_type)


def _open_mhtml(data: bytes) -> tuple[bytes, str, str]:
    for part in email.message_from_bytes(data, policy=email.policy.compat32).walk():
        if part.get_content_type() == "text/html" and isinstance(
            body := part.get_payload(decode=True), bytes
        ):
            return (body, str(part["Content-Type"]), "".join(str(part.get("Content-Location", "")).split()))
    return data, "", ""


def read_items(items: Iterable[Item | Capture], purpose: Purpose) -> list[Capture]:
    """Links are left out: they are of no use without a crawl, and costly to send."""
    return [
        item
        if isinstance(item, Capture)
        else replace(prepare(item.source, item.body or b"", item.content_type, purpose), links=())
        for item in map(load, items)
    ]


def serve(purpose: Purpose, tasks: Iterable[tuple[int, list[Item]]], send: Callable[[Any], None]) -> None:
    """The loop of a worker process."""
    # Tasks are taken off the pipe at once, or the parent would block in writing the next one.
    inbox: queue.SimpleQueue[tuple[int, list[Item]] | None] = queue.SimpleQueue()

    def listen() -> None:
        for task in tasks:
            inbox.put(task)
        inbox.put(None)

    threading.Thread(target=listen, daemon=True).start()
    for number, items in iter(inbox.get, None):
        send((number, (number, read_items(items, purpose))))
