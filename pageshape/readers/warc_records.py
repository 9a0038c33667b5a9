"""The whole records of a WARC or ARC file, also those that follow a damaged one."""

from __future__ import annotations

import contextlib
import io
import logging
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any, TypeVar

from pageshape.core.codings import GZIP_MAGIC
from pageshape.core.limits import MAX_BODY_BYTES

T = TypeVar("T")

_BLOCK = 1 << 16
_NEARBY = 8  # records that are looked ahead for a request
_EXCHANGES = (("request", "response"), ("request", "revisit"))
_CONCURRENT = "warc-concurrent-to"
_MAX_UNCHECKED = 2 * MAX_BODY_BYTES  # of a gzip member, held back until its checksum has been seen
_RECORD_START = re.compile(rb"WARC/(?:1\.[01]|0\.1[78])\r\n(?:WARC|Content)-")
_VERSIONS = ("WARC/1.0", "WARC/1.1")
_WRONG_LENGTH = "a record is not as long as it says"
_MEMBER_START = re.compile(rb"\x1f\x8b\x08")


@dataclass(frozen=True, eq=False)
class Record:
    """The headers are warcio's. `body` has no transfer coding, and is empty unless it was wanted."""

    kind: str
    headers: Any
    http: Any
    body: bytes


@dataclass(frozen=True)
class Damage:
    reason: str
    offset: int | None = None  # in the file, of the record that was given up


Wanted = Callable[[Any], bool]  # whether to read the body of one of warcio's records


def read_records(stream: IO[bytes], wanted: Wanted) -> Iterator[Record | Damage]:
    """From the stream's position on. The stream must be seekable."""
    logging.getLogger("warcio").setLevel(logging.ERROR)
    offset: int | None = stream.tell()
    is_zipped = stream.read(2) == GZIP_MAGIC
    while offset is not None:
        stream.seek(offset)
        members = _Members(stream) if is_zipped else None
        reading = _Reading(members or stream, wanted)
        yield from reading
        if not (reason := (members and members.damage) or reading.damage):
            return
        begun = max(offset, members.start_of(reading.offset) if members else reading.offset)
        yield Damage(reason, begun)
        offset = next_start(stream, begun + 1, is_zipped)


def torn_end(stream: IO[bytes], is_zipped: bool) -> int | None:
    """Where the half record begins that the file ends in, if it does."""
    if (last := _last_start(stream, is_zipped)) is None:
        return None
    stream.seek(last)
    if isinstance(next(read_records(stream, lambda record: False), None), Record):
        return None
    stream.seek(0)  # a page may only quote a record, which reading from the start tells
    torn = None
    for found in read_records(stream, lambda record: False):
        if isinstance(found, Record):
            torn = None
        elif torn is None:
            torn = found.offset
    return (
        torn
        if torn is not None and (not is_zipped or torn == last) and last - torn < _MAX_UNCHECKED
        else None
    )


def _last_start(stream: IO[bytes], is_zipped: bool) -> int | None:
    """Where the last record begins, if that is within a page's length of the end."""
    size = stream.seek(0, io.SEEK_END)
    for window in (_BLOCK, 16 * _BLOCK, _MAX_UNCHECKED):
        offset, last = max(0, size - window), None
        while (found := next_start(stream, offset, is_zipped)) is not None:
            offset, last = found + 1, found
        if last is not None:
            return last
    return None


def next_start(stream: IO[bytes], offset: int, is_zipped: bool) -> int | None:
    """Where the first record begins from this place on."""
    while True:
        stream.seek(offset)
        block = stream.read(2 * _BLOCK)  # the second half is there to finish a match in the first
        for found in (_MEMBER_START if is_zipped else _RECORD_START).finditer(block):
            if found.start() < _BLOCK and (not is_zipped or _unzips_to_record(block[found.start() :])):
                return offset + found.start()
        if len(block) <= _BLOCK:
            return None
        offset += _BLOCK


def next_exchange(stream: IO[bytes], offset: int) -> int | None:
    """Return a place near `offset` where a gzipped file can be cut without parting a request from its answer."""
    if (first := next_start(stream, offset, is_zipped=True)) is None:
        return None
    if (second := next_start(stream, first + 1, is_zipped=True)) is None:
        return None
    one, other = _headers_at(stream, first), _headers_at(stream, second)
    return first if is_request_for(one, other) or is_request_for(other, one) else second


def _headers_at(stream: IO[bytes], offset: int) -> Any:
    from warcio.statusandheaders import StatusAndHeadersParser

    stream.seek(offset)
    try:
        start = zlib.decompressobj(31).decompress(stream.read(_BLOCK // 4), _BLOCK // 4)
    except zlib.error:
        start = b"damaged"
    return StatusAndHeadersParser([], verify=False).parse(io.BytesIO(start))


def is_request_for(request: Any, answer: Any) -> bool:
    """Return True if these WARC headers are of a request and of its answer, given that they are near each other."""
    if (request.get_header("WARC-Type"), answer.get_header("WARC-Type")) not in _EXCHANGES:
        return False
    ids = {one.get_header("WARC-Record-ID") for one in (request, answer)}
    named = {value for one in (request, answer) for name, value in one.headers if name.lower() == _CONCURRENT}
    if named:
        return not ids.isdisjoint(named)
    return bool(request.get_header("WARC-Target-URI") == answer.get_header("WARC-Target-URI"))


def with_requests(records: Iterable[T]) -> Iterator[tuple[T, Record | None]]:
    """Yield all but the request records, each with its own. Tools write that before the answer, or after it."""
    rest = iter(records)
    ahead, behind = deque(islice(rest, _NEARBY)), deque[T](maxlen=4 * _NEARBY)
    while ahead:
        record = ahead.popleft()
        if isinstance(record, Record) and record.kind == "request":
            behind.appendleft(record)
        elif isinstance(record, Record):
            yield record, _take_request(behind, record) or _take_request(ahead, record)
        else:
            yield record, None
        ahead.extend(islice(rest, _NEARBY - len(ahead)))


def _take_request(records: deque[Any], answer: Record) -> Record | None:
    for one in records:
        if isinstance(one, Record) and one.kind == "request" and is_request_for(one.headers, answer.headers):
            records.remove(one)
            return one
    return None


def _unzips_to_record(data: bytes) -> bool:
    try:
        return zlib.decompressobj(31).decompress(data[:1024], 5).startswith((b"WARC/", b"http"))
    except zlib.error:
        return False


class _Members:
    """Reads any gzip layout, up to the first damage. A torn member may decompress to nonsense before that shows."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._pending, self._position = stream, io.BytesIO(), 0
        self._parts = self._checked_parts()
        # Where recent members begin: decompressed, and in the file.
        self._starts: deque[tuple[int, int]] = deque(maxlen=10_000)
        self.damage = ""

    def start_of(self, position: int) -> int:
        """Where in the file the member begins that holds this position."""
        return max((offset for start, offset in self._starts if start <= position), default=0)

    def tell(self) -> int:
        return self._position

    def read(self, size: int = -1) -> bytes:
        if not (data := self._pending.read(size)):
            self._pending = io.BytesIO(next(filter(None, self._parts), b""))
            data = self._pending.read(size)
        self._position += len(data)
        return data

    def _checked_parts(self) -> Iterator[bytes]:
        data = self._stream.read(_BLOCK)
        while data.strip(b"\0"):
            self._starts.append((self._position, self._stream.tell() - len(data)))
            member, held = zlib.decompressobj(31), bytearray()
            try:
                while not member.eof:
                    if not (data := data or self._stream.read(_BLOCK)):
                        raise zlib.error
                    held += member.decompress(data, _MAX_UNCHECKED)
                    data = member.unconsumed_tail
                    if len(held) > _MAX_UNCHECKED:
                        yield bytes(held)
                        held.clear()
            except zlib.error:
                self.damage = "the compressed data is cut short or damaged"
                is_warc = held.startswith(b"WARC/")  # then its last record is in doubt
                yield bytes(held[: held.rfind(b"\nWARC/") + 1] if is_warc else held)
                return
            data = member.unused_data or self._stream.read(_BLOCK)
            yield bytes(held)


class _Reading:
    """warcio's records up to the first that is damaged."""

    def __init__(self, stream: Any, wanted: Wanted) -> None:
        from warcio.archiveiterator import ArchiveIterator

        self._records, self._wanted = ArchiveIterator(stream, arc2warc=True), wanted
        self.damage, self.offset = "", 0
        self._can_go_back = not isinstance(stream, _Members)

    def __iter__(self) -> Iterator[Record | Damage]:
        while not self.damage:
            self._records.err_count = 0
            try:
                with contextlib.redirect_stderr(io.StringIO()):  # warcio prints its warnings
                    record = self._next()
            except Exception as error:  # warcio raises whatever its input happens to cause
                self.damage, record = " ".join(str(error).split())[:120] or "it cannot be read", None
            if record:
                yield record
            elif not self._records.err_count:
                return
            if self._records.err_count and not self.damage:
                yield Damage(_WRONG_LENGTH)

    def _next(self) -> Record | None:
        from warcio.bufferedreaders import ChunkedDataReader
        from warcio.statusandheaders import StatusAndHeadersParser

        self.offset = self._records.offset
        if (record := next(self._records, None)) is None:
            return None
        fields = record.rec_headers.headers
        if sum(name == "WARC-Type" for name, _ in fields) > 1 or any(
            v.endswith(_VERSIONS) for _, v in fields
        ):
            raise EOFError("a record ends within its header")
        while (
            record.rec_type == "response"
            and _is_interim(record.http_headers)
            and getattr(record.raw_stream, "limit", 0)
        ):
            record.http_headers = StatusAndHeadersParser([], verify=False).parse(record.raw_stream)
        http, body = record.http_headers, b""
        if self._wanted(record):
            is_chunked = http and http.get_header("Transfer-Encoding", "").lower() == "chunked"
            source = ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream
            body = source.read(MAX_BODY_BYTES + 1)
        while record.raw_stream.read(1 << 20):
            pass
        is_cut = record.length is None or getattr(record.raw_stream, "limit", 0) > 0
        self._records.read_to_end()
        if is_cut or self._records.err_count:
            runs_on = bool(_RECORD_START.search(body))  # into the records after it
            if is_cut or self._can_go_back or runs_on:  # else warcio finds the next one itself
                self.damage = _WRONG_LENGTH
            stated = (http and http.get_header("Content-Length")) or ""
            # It may misstate its own length and still hold all that the server sent.
            if not (body and stated.isdecimal() and int(stated) <= len(body)) or runs_on:
                return None
        return Record(record.rec_type, record.rec_headers, http, body)


def _is_interim(http: Any) -> bool:
    """Return True for a head such as 103 Early Hints, which the real answer follows."""
    return bool(http) and http.get_statuscode() in ("100", "102", "103")
