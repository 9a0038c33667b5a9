"""MHTML: a page and its resources, saved by a browser as one MIME message."""

from __future__ import annotations

import email
import email.policy

from pageshape.readers.reader import PageReader


def _unwrap(data: bytes) -> tuple[bytes, str, str]:
    for part in email.message_from_bytes(data, policy=email.policy.compat32).walk():
        body = part.get_payload(decode=True) if part.get_content_type() == "text/html" else None
        if isinstance(body, bytes):
            location = "".join(str(part.get("Content-Location", "")).split())
            return body, str(part["Content-Type"]), location
    return data, "", ""


READER = PageReader(extensions=r"mht(?:ml)?(?:\.gz)?", unwrap=_unwrap)
