"""HAR: the requests of a visit, as a browser's developer tools or a proxy export them."""

from __future__ import annotations

import base64
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pageshape.core import urls
from pageshape.core.codings import GZIP_MAGIC
from pageshape.core.items import Original, PageItem, missing
from pageshape.core.messages import Message, Resource, asks_for_page, is_resource, to_item
from pageshape.core.times import parse_time
from pageshape.errors import InputError
from pageshape.features.decoding import is_archived_page_type
from pageshape.readers.reader import CollectionReader

_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"log"\s*:\s*\{')
_MALFORMED = (KeyError, TypeError, AttributeError, ValueError, OverflowError)


def _entries(path: Path) -> list[Any]:
    try:
        data = path.read_bytes()
        return list(
            json.loads(gzip.decompress(data) if data.startswith(GZIP_MAGIC) else data)["log"]["entries"]
        )
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        raise InputError(path, f"not a whole HAR file ({error})") from None
    except (KeyError, TypeError):
        raise InputError(path, "not a HAR file: it has no `log.entries`") from None


def _read(path: Path) -> Iterator[PageItem]:
    has_pages = False
    for number, entry in enumerate(_entries(path), 1):
        try:
            item = _item(entry, str(path))
        except _MALFORMED as error:
            item = missing(f"{path} entry {number}", f"it cannot be read ({type(error).__name__}: {error})")
        if item:
            has_pages |= not item.only_if_known
            yield item
    if not has_pages:
        yield missing(str(path), "no HTML pages in this archive")


def _item(entry: Any, name: str) -> PageItem | None:
    request, response = entry["request"], entry["response"]
    url = urls.normalize(request["url"])
    status = int(response["status"])
    content = response.get("content", {})
    is_document = entry.get("_resourceType", "document") == "document"  # HTML for a script is a fragment
    if url and status <= 0 and "_resourceType" in entry and is_document:
        return missing(f"{name} ({url})", "the browser got no response")
    asked_with = [(one["name"], one["value"]) for one in request.get("headers", ())]
    if not (
        url and status >= 200 and is_document and asks_for_page(request.get("method", "GET"), asked_with)
    ):
        return None
    headers = [("Location", response.get("redirectURL") or "")] if response.get("redirectURL") else []
    headers += [("Content-Type", content.get("mimeType") or "")]
    headers += [(one["name"], one["value"]) for one in response.get("headers", ())]
    content_type = Message(status, headers, b"").header("Content-Type")
    is_html = bool(content_type) and is_archived_page_type(content_type)
    if not is_html and 200 <= status < 300:
        return None
    where, text = f"{name} ({url})", content.get("text")
    if text is None and 200 <= status < 300:
        return missing(where, "it was exported without its content")
    if content.get("encoding") == "base64":
        body = base64.b64decode(text or "")
    else:  # the exporter has decoded it
        body = (text or "").encode("utf-8", "replace")
        headers.append(("Content-Type", "text/html; charset=utf-8"))
    item = PageItem(url, where, fetched_at=parse_time(entry["startedDateTime"]), copy_id=name)
    if status == 304 and body and is_html:  # the browser has put in what it had cached
        status = 200
    item = replace(
        item,
        only_if_known=not is_html and "_resourceType" not in entry,
        repeats=Original() if status == 304 else None,
    )
    message = Message(status, headers, body)
    if message.is_partial:
        return missing(where, "only a range of the page was archived (HTTP 206)")
    return to_item(item, message)


def _resources(path: Path) -> Iterator[Resource]:
    for entry in _entries(path):
        with suppress(*_MALFORMED):
            url, response = urls.normalize(entry["request"]["url"]), entry["response"]
            status, content = int(response["status"]), response.get("content", {})
            kind, text = content.get("mimeType") or "", content.get("text") or ""
            if url and is_resource(url, status, kind) and (text or response.get("redirectURL")):
                body = base64.b64decode(text) if content.get("encoding") == "base64" else text.encode()
                headers = [("Content-Type", kind), ("Location", response.get("redirectURL") or "")]
                message = Message(200 if status == 304 else status, headers, body)
                yield Resource(url, parse_time(entry["startedDateTime"]), message)


READER = CollectionReader(
    extensions=r"har(?:\.gz)?",
    recognises=lambda path, start: bool(_START.match(start)),
    read=_read,
    resources=_resources,
)
