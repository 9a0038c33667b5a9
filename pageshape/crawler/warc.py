"""Writing a crawl's responses to a WARC file, such that ingesting it repeats what the crawl stored."""

from __future__ import annotations

import io
import json
import logging
import os
import string
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from http.client import responses
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pageshape.core import urls
from pageshape.core.files import PRIVATE, make_private
from pageshape.core.items import PageItem
from pageshape.core.messages import Message
from pageshape.crawler.fetches import FetchResult
from pageshape.errors import PageshapeError
from pageshape.readers import warc_records
from pageshape.readers.formats.archives import OTHER, PAGE, ROLE

log = logging.getLogger("pageshape")
# Bodies are saved as decoded, so the headers that describe the transfer no longer hold.
_TRANSFER_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
_NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"


class WarcLog:
    """Appends, so a resumed crawl continues its file. A name ending in .gz is compressed."""

    def __init__(self, path: str) -> None:
        self._path, self._is_zipped = path, path.endswith(".gz")
        try:
            # Responses hold cookies, and pages from behind a sign-in.
            self._file = open(path, "ab", 0, opener=partial(os.open, mode=PRIVATE))  # noqa: SIM115 - see `close`
            make_private(Path(path))
            if self._file.tell():
                self._remove_torn_record()
        except OSError as error:
            raise PageshapeError(f"cannot write {path}: {error.strerror}") from None

    def write(self, stored: Iterable[FetchResult], others: Iterable[FetchResult]) -> None:
        """`others` are such as robots.txt, and failures that were tried again."""
        from warcio.warcwriter import BufferWARCWriter

        writer = BufferWARCWriter(gzip=self._is_zipped, warc_version="1.1")
        roles = [*((result, OTHER) for result in others), *((result, PAGE) for result in stored)]
        for result, role in sorted(roles, key=lambda pair: pair[0].at):
            is_told_by_response = _is_told_by_response(result)
            if result.raw:
                writer.write_record(
                    _response(writer, result, result.raw, role if is_told_by_response else OTHER)
                )
            if role == PAGE and result.item and not is_told_by_response:
                writer.write_record(_outcome(writer, result, result.item))
        data, end = writer.get_contents(), self._file.seek(0, io.SEEK_END)
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            self._file.truncate(end)
            raise PageshapeError(
                f"cannot write {self._path}: {error.strerror}. Run this again to resume"
            ) from None

    def close(self) -> None:
        self._file.close()

    def _remove_torn_record(self) -> None:
        """Most readers stop at half a record, and would miss all that is appended after it."""
        with open(self._path, "rb") as file:
            if (start := warc_records.torn_end(file, self._is_zipped)) is None:
                return
        self._file.truncate(start)
        log.warning("%s ended in half a record, which has been removed", self._path)


def _ascii(text: str) -> str:
    """warcio writes nothing else."""
    return quote(text, string.printable, "latin-1", "replace")


def _is_told_by_response(result: FetchResult) -> bool:
    """False if the crawl concluded something else, as of a loop or of a redirect that adds a session id."""
    if result.raw is None or result.problem:
        return False
    stated = result.raw.location and urls.resolver(result.request.url)(result.raw.location)
    return not stated or stated == result.location


def _fields(result: FetchResult, role: str) -> dict[str, str]:
    date = datetime.fromtimestamp((result.item and result.item.fetched_at) or result.at, UTC).strftime(
        "%Y-%m-%dT%H:%M:%S.%fZ"
    )
    return {"WARC-Date": date, ROLE: role}


def _response(writer: Any, result: FetchResult, raw: Message, role: str) -> Any:
    from warcio.statusandheaders import StatusAndHeaders

    fields, line = _fields(result, role), f"{raw.status} {responses.get(raw.status, 'Unknown')}"
    if result.item and result.item.truncated:
        fields["WARC-Truncated"] = "unspecified"
    if raw.status == 304:
        fields["WARC-Profile"] = _NOT_MODIFIED
    pairs = [
        (_ascii(name), _ascii(value)) for name, value in raw.headers if name.lower() not in _TRANSFER_HEADERS
    ]
    return writer.create_warc_record(
        result.request.url,
        "revisit" if raw.status == 304 else "response",
        payload=io.BytesIO(raw.body),
        length=len(raw.body),
        http_headers=StatusAndHeaders(line, [*pairs, ("Content-Length", str(len(raw.body)))], "HTTP/1.1"),
        warc_headers_dict=fields,
    )


def _outcome(writer: Any, result: FetchResult, item: PageItem) -> Any:
    """For a refused connection, a disallowed URL or a loop, which no response shows."""
    body = json.dumps(
        {name: getattr(item, name) for name in ("state", "detail", "status", "redirect")}
    ).encode()
    return writer.create_warc_record(
        item.url,
        "metadata",
        payload=io.BytesIO(body),
        length=len(body),
        warc_content_type="application/json",
        warc_headers_dict=_fields(result, PAGE),
    )
