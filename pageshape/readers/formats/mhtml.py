"""MHTML: a page and its resources, saved by a browser as one MIME message."""

from __future__ import annotations

import email
import email.message
import email.policy
import re
from collections.abc import Iterator
from pathlib import Path

from pageshape.core import codings
from pageshape.core.limits import MAX_BODY_BYTES
from pageshape.core.messages import Message, Resource
from pageshape.readers.reader import PageReader, SavedPage

_START = re.compile(
    rb"(?:[\w-]+:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)*?Content-Type: *multipart/related", re.IGNORECASE
)


def _is_mhtml(path: Path, start: bytes) -> bool:
    return path.suffix.lower() != ".eml" and bool(_START.match(start))


def _unwrap(data: bytes) -> SavedPage:
    message = email.message_from_bytes(data, policy=email.policy.compat32)
    for part in message.walk():
        is_html = part.get_content_type() in ("text/html", "application/xhtml+xml")
        if is_html and isinstance(body := part.get_payload(decode=True), bytes):
            return SavedPage(body, str(part["Content-Type"]), _location(part), str(message.get("Date", "")))
    if message.keys():
        raise ValueError("an MHTML file with no HTML in it")
    return SavedPage(data)


def _location(part: email.message.Message) -> str:
    return "".join(str(part.get("Content-Location", "")).split())


def _resources(path: Path) -> Iterator[Resource]:
    """The page itself comes first. A part may be known by its location, and by its id."""
    data = codings.gunzip(path.read_bytes(), MAX_BODY_BYTES).body
    for part in email.message_from_bytes(data, policy=email.policy.compat32).walk():
        if isinstance(body := part.get_payload(decode=True), bytes):
            message = Message(200, [("Content-Type", part.get_content_type())], body)
            names = _location(part), "cid:" + str(part.get("Content-ID", "")).strip("<> ")
            yield from (Resource(name, 0.0, message) for name in names if name not in ("", "cid:"))


READER = PageReader(
    extensions=r"mht(?:ml)?(?:\.gz)?", recognises=_is_mhtml, unwrap=_unwrap, resources=_resources
)
