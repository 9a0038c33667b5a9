"""Reading a file over HTTP, whole or in ranges, from a server that may be slow, busy or unreliable."""

from __future__ import annotations

import io
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, NamedTuple, TypeVar

import httpx

from pageshape.core import VERSION, credentials
from pageshape.core.limits import DOWNLOAD_SECONDS
from pageshape.core.messages import RETRY_STATUSES, parse_retry_after
from pageshape.errors import UnreadableError

logging.getLogger("httpx").addFilter(credentials.hide_in_record)  # it logs every URL

T = TypeVar("T")

WAITS = (0.5, 2.0, 6.0, 12.0)  # seconds before each further try at one request
_MAX_RETRY_AFTER = 600.0
_BLOCK_BYTES, _CACHED_BLOCKS = 1 << 20, 8
_HEADERS = {"User-Agent": f"pageshape/{VERSION}", "Accept-Encoding": "identity"}


class Stat(NamedTuple):
    size: int  # 0 if it is not known
    version: str  # changes when the file is replaced
    has_ranges: bool = True


def stat(url: str) -> Stat:
    """Ask with a GET for the first byte, because a URL that is signed for GET refuses HEAD."""

    def read(response: httpx.Response) -> Stat:
        headers, is_range = response.headers, response.status_code == 206
        size = (
            headers.get("Content-Range", "").rpartition("/")[2]
            if is_range
            else headers.get("Content-Length", "")
        )
        version = headers.get("ETag") or headers.get("Last-Modified", "")
        return Stat(int(size) if size.isdecimal() else 0, version, is_range)

    with _client() as client:
        return _get(client, url, lambda: "bytes=0-0", read)


def download(url: str, file: IO[bytes]) -> None:
    """Write all of it to `file`. A download that breaks off goes on from there, if the server does ranges."""
    size = ""

    def read(response: httpx.Response) -> None:
        nonlocal size
        if response.status_code != 206:
            size = response.headers.get("Content-Length", "")
            file.seek(0)
            file.truncate()
        file.writelines(response.iter_raw())

    def rest() -> str:
        return f"bytes={file.tell()}-{int(size) - 1}" if file.tell() and size.isdecimal() else ""

    with _client() as client:
        _get(client, url, rest, read, file.tell)


@contextmanager
def opened(url: str, size: int) -> Iterator[IO[bytes]]:
    """Open a file of this size, on a server that does ranges."""
    with _client() as client:
        yield io.BufferedReader(_RangeFile(client, url, size))


class _RangeFile(io.RawIOBase):
    def __init__(self, client: httpx.Client, url: str, size: int) -> None:
        self._client, self._url, self._size, self._place = client, url, size, 0
        self._block = lru_cache(_CACHED_BLOCKS)(self._fetch)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        number, start = divmod(self._place, _BLOCK_BYTES)
        data = self._block(number)[start : start + len(buffer)] if self._place < self._size else b""
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)

    def _fetch(self, number: int) -> bytes:
        first, last = number * _BLOCK_BYTES, min((number + 1) * _BLOCK_BYTES, self._size) - 1

        def read(response: httpx.Response) -> bytes:
            if not re.fullmatch(
                rf"bytes {first}-{last}/(?:{self._size}|\*)", response.headers.get("Content-Range", "")
            ):
                raise UnreadableError("it has changed meanwhile, or the server sent another range")
            return b"".join(response.iter_raw())

        return _get(self._client, self._url, lambda: f"bytes={first}-{last}", read)


def _client() -> httpx.Client:
    """It takes proxies from the environment, sends URLs as they are, and keeps a login to its own origin.

    The timeout is for each wait, so a download that keeps coming may take any time.
    """
    return httpx.Client(headers=_HEADERS, timeout=DOWNLOAD_SECONDS, follow_redirects=True)


def _get(
    client: httpx.Client,
    url: str,
    wanted_range: Callable[[], str],
    read: Callable[[httpx.Response], T],
    progress: Callable[[], int] = lambda: 0,
) -> T:
    """Make one request, and try it again after a failure that may pass. A try that gets further is free."""
    waits, furthest = iter(WAITS), 0
    while True:
        asked_wait = None
        try:
            with client.stream(
                "GET", url, headers={"Range": text} if (text := wanted_range()) else {}
            ) as response:
                if response.is_success:
                    return read(response)
                reason, may_pass = f"HTTP {response.status_code}", response.status_code in RETRY_STATUSES
                asked_wait = parse_retry_after(response.headers.get("Retry-After", ""), time.time())
        except httpx.InvalidURL:  # its message may quote a password
            raise UnreadableError("the URL is not valid; in a password, write / ? # as %2F %3F %23") from None
        except httpx.HTTPError as error:
            reason = f"{type(error).__name__}: {error}"[:200]
            may_pass = isinstance(
                error, httpx.TimeoutException | httpx.NetworkError | httpx.RemoteProtocolError
            )
        if progress() > furthest:
            waits, furthest = iter(WAITS), progress()
        if asked_wait and asked_wait > _MAX_RETRY_AFTER:
            raise UnreadableError(f"{reason}, with Retry-After {asked_wait:.0f} s")
        if not may_pass or (wait := next(waits, None)) is None:
            raise UnreadableError(reason)
        time.sleep(max(wait, asked_wait or 0))
