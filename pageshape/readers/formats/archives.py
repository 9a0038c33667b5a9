"""Web archives: WARC, ARC and WACZ."""

from __future__ import annotations

import contextlib
import gzip
import io
import logging
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import brotli

from pageshape import urls
from pageshape.features.decoding import is_html_type
from pageshape.items import PageItem, missing
from pageshape.limits import MAX_BODY_BYTES
from pageshape.readers.reader import CollectionReader
from pageshape.times import parse_time


def _starts_like_archive(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(2048)
        if start.startswith(b"\x1f\x8b"):
            start = zlib.decompressobj(wbits=31).decompress(start, 20)
    except (OSError, zlib.error):
        return False
    return start.startswith((b"WARC/", b"filedesc://"))


def read_archive(path: Path) -> Iterator[PageItem]:
    """Every whole HTML record. Damage ends the archive with a `missing` item that says so."""
    count = 0
    try:
        for stream in _streams(path):
            for item in _records(stream, str(path)):
                count += 1
                yield item
    except Exception as error:  # warcio raises whatever its input happens to cause
        reason = " ".join(str(error).split())[:120]
        yield missing(str(path), f"truncated or damaged after {count} whole pages ({reason})")
    else:
        if not count:
            yield missing(str(path), "no HTML pages in this archive")


def _streams(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".wacz":
        with path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as package:
        for name in package.namelist():
            if READER.has_name(Path(name)):
                with package.open(name) as member:
                    yield member


class _Unzipped:
    """Reads any gzip layout, gives up all that is whole, and notes if the end is missing."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._file = gzip.GzipFile(fileobj=stream)
        self.cut = False
        self.tell = self._file.tell

    def read(self, size: int = -1) -> bytes:
        try:
            return self._file.read1(size)
        except EOFError:
            self.cut = True
            return b""


def _records(stream: IO[bytes], name: str) -> Iterator[PageItem]:
    from warcio.archiveiterator import ArchiveIterator

    logging.getLogger("warcio").setLevel(logging.ERROR)
    zipped = stream.read(2) == b"\x1f\x8b"
    stream.seek(0)
    unzipped = _Unzipped(stream) if zipped else None
    records = ArchiveIterator(unzipped or stream, arc2warc=True)
    while True:
        with contextlib.redirect_stderr(io.StringIO()):  # warcio prints its warnings
            record = next(records, None)
            item = record and _page(record, name)
            while record and record.raw_stream.read(1 << 20):
                pass
        if record is None:
            break
        cut = record.length is None or getattr(record.raw_stream, "limit", 0) > 0
        if cut and not _is_complete(item, record.http_headers):
            raise EOFError("the last record is cut short")
        if item:
            yield item
    if unzipped and unzipped.cut:
        raise EOFError("the compressed data is cut short")
    if records.err_count:
        raise EOFError("a record is not as long as it says")


def _is_complete(item: PageItem | None, http: Any) -> bool:
    """A record may overstate its own length and still hold all that the server sent."""
    plain = http and not http.get_header("Content-Encoding")
    stated = (plain and http.get_header("Content-Length")) or ""
    return item is not None and stated.isdecimal() and int(stated) <= len(item.body or b"")


def _page(record: Any, name: str) -> PageItem | None:
    headers, http = record.rec_headers, record.http_headers
    url = urls.normalize((headers.get_header("WARC-Target-URI") or "").strip("<>"))
    if url is None or record.rec_type not in ("response", "resource") or url.endswith("/robots.txt"):
        return None
    content_type = (http or headers).get_header("Content-Type") or ""
    code = http.get_statuscode() if http else "200"
    if not is_html_type(content_type) or "octet" in content_type or not code.isdigit():
        return None
    where = f"{name} ({url})"
    try:
        at = parse_time(headers.get_header("WARC-Date") or "")
    except ValueError as error:
        return missing(where, str(error))
    body = record.content_stream().read(MAX_BODY_BYTES + 1)
    if http and http.get_header("Content-Encoding", "").lower() == "br":  # warcio may leave it
        with contextlib.suppress(brotli.error):
            body = brotli.Decompressor().process(body, output_buffer_limit=MAX_BODY_BYTES + 1) or body
    cut = bool(headers.get_header("WARC-Truncated"))
    return PageItem(
        url,
        where,
        fetched_at=at,
        status=int(code),
        copy_id=name,
        body=body,
        content_type=content_type,
        truncated=cut,
    )


READER = CollectionReader(
    extensions=r"w?arc(?:\.w[ae]t)?(?:\.gz)?|wacz", recognises=_starts_like_archive, read=read_archive
)
