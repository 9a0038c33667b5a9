"""Writing a crawl's responses to a WARC file."""

from __future__ import annotations

import io
from collections.abc import Iterable
from http.client import responses

from pageshape.crawler.fetches import FetchResult
from pageshape.errors import PageshapeError
from pageshape.times import to_iso

# Bodies are saved as decoded, so the headers that describe the transfer no longer hold.
_TRANSFER_HEADERS = ("content-encoding", "transfer-encoding", "content-length")


class WarcLog:
    """Appends, so a resumed crawl continues its file. A name ending in .gz is compressed."""

    def __init__(self, path: str) -> None:
        self._path = path
        try:
            self._file = open(path, "ab", buffering=0)  # noqa: SIM115 - closed by `close`
        except OSError as error:
            raise PageshapeError(f"cannot write {path}: {error.strerror}") from None

    def write(self, results: Iterable[FetchResult]) -> None:
        from warcio.statusandheaders import StatusAndHeaders
        from warcio.warcwriter import BufferWARCWriter

        writer = BufferWARCWriter(gzip=self._path.endswith(".gz"))
        for result in results:
            if result.raw and result.status:
                body = result.raw.body
                pairs = [pair for pair in result.raw.headers if pair[0].lower() not in _TRANSFER_HEADERS]
                line = f"{result.status} {responses.get(result.status, 'Unknown')}"
                record = writer.create_warc_record(
                    result.request.url,
                    "response",
                    payload=io.BytesIO(body),
                    length=len(body),
                    http_headers=StatusAndHeaders(
                        line, [*pairs, ("Content-Length", str(len(body)))], "HTTP/1.1"
                    ),
                    warc_headers_dict={"WARC-Date": to_iso(result.at)},
                )
                writer.write_record(record)
        data, end = writer.get_contents(), self._file.tell()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            self._file.truncate(end)  # half a record would hide every later one
            raise PageshapeError(
                f"cannot write {self._path}: {error.strerror}. Run this again to resume"
            ) from None

    def close(self) -> None:
        self._file.close()
