"""MHTML: a page and its resources, saved by a browser as one MIME message."""

from __future__ import annotations

import email
import email.policy
import re
from pathlib import Path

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
            location = "".join(str(part.get("Content-Location", "")).split())
            return SavedPage(body, str(part["Content-Type"]), location, str(message.get("Date", "")))
    if message.keys():
        raise ValueError("an MHTML file with no HTML in it")
    return SavedPage(data)


READER = PageReader(extensions=r"mht(?:ml)?(?:\.gz)?", recognises=_is_mhtml, unwrap=_unwrap)
