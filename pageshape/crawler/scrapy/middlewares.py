"""Downloader middlewares: the guard against private addresses, and the decoding of bodies."""

from __future__ import annotations

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response
from scrapy.resolver import dnscache
from scrapy.responsetypes import responsetypes
from twisted.internet.address import IPv4Address, IPv6Address
from twisted.web._newclient import HTTPClientParser, HTTPParser
from twisted.web.http_headers import InvalidHeaderName

from pageshape.core import codings, urls
from pageshape.core.limits import MAX_HEADER_BYTES

Lookup = Callable[[str], Awaitable[list[str]]]
TRUNCATED = "truncated"  # a response's flag
_CACHE_SECONDS = 300
_CACHE_SIZE = 5000


class PrivateAddressError(IgnoreRequest):
    """The request was not sent."""


class TooLargeError(Exception):
    """The body is over the limit once it is decompressed."""


class DamagedBodyError(Exception):
    """The body is not what its Content-Encoding says."""


async def look_up(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def guard_meta(trusted: bool, proxy: str | None) -> dict[str, Any]:
    """What the guard reads of a request. Only a trusted one may go to a private address."""
    return {"trusted": trusted, "proxy": proxy} if proxy else {"trusted": trusted}


class AddressGuard:
    """A downloader middleware that resolves each host, checks it, and pins the answer.

    The pin goes into the cache that Scrapy's resolver reads, so the connection is made to the
    very addresses that were checked and a second DNS answer cannot differ from the first.
    """

    def __init__(self, lookup: Lookup = look_up) -> None:
        self._lookup = lookup
        self._answers: dict[str, tuple[float, list[str]]] = {}

    async def process_request(self, request: Request) -> None:
        if request.meta.get("playwright"):  # the browser has no network of its own
            return
        host = urls.hostname(request.url)
        try:
            addresses = [host] if urls.is_address(host) else await self._resolve(host)
        except OSError:
            if request.meta.get("proxy") and "." in host:  # only the proxy may have DNS
                return
            raise
        if not request.meta.get("trusted") and not all(map(urls.is_public, addresses)):
            raise PrivateAddressError(f"{host} is a private address, and is not a seed")
        dnscache.pop(host, None)
        dnscache[host] = [(IPv6Address if ":" in a else IPv4Address)("TCP", a, 0) for a in addresses]

    async def _resolve(self, host: str) -> list[str]:
        expires, addresses = self._answers.get(host, (0.0, []))
        if expires < time.monotonic():
            addresses = await self._lookup(host)
            if len(self._answers) >= _CACHE_SIZE:
                self._answers.clear()
            self._answers[host] = (time.monotonic() + _CACHE_SECONDS, addresses)
        return addresses


class Decompression:
    """In place of Scrapy's middleware, which passes a stream that is cut short as whole."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("COMPRESSION_ENABLED"):
            raise NotConfigured
        return cls(crawler.settings.getint("DOWNLOAD_MAXSIZE"))

    def process_request(self, request: Request) -> None:
        request.headers.setdefault("Accept-Encoding", codings.ACCEPTED)

    def process_response(self, request: Request, response: Response) -> Response:
        coding = b",".join(response.headers.getlist("Content-Encoding")).decode("latin-1")
        if not coding or not 200 <= response.status < 300 or request.meta.get("playwright"):
            return response
        limit = request.meta.get("download_maxsize", self._max_size)
        try:
            body, is_cut = codings.decompress(response.body, coding, limit)
        except ValueError as error:
            raise DamagedBodyError(str(error)) from None
        if len(body) > limit:
            raise TooLargeError
        del response.headers["Content-Encoding"]
        flags = [*response.flags, TRUNCATED] if is_cut else response.flags
        kind = responsetypes.from_args(headers=response.headers, url=response.url, body=body)
        return kind(response.url, status=response.status, headers=response.headers, body=body, flags=flags)


def read_headers_as_browsers_do() -> None:
    """Allow long lines, and pass over a header with an invalid name. It changes Twisted for the whole process."""

    def header_received(parser: Any, name: bytes, value: bytes) -> None:
        with suppress(InvalidHeaderName):
            HTTPParser.headerReceived(parser, name.strip(), value)

    parser_class: Any = HTTPClientParser
    parser_class.MAX_LENGTH, parser_class.headerReceived = MAX_HEADER_BYTES, header_received
