"""Keeps a page from leading the crawler into a private network."""

from __future__ import annotations

import asyncio
import ipaddress
import socket
import time
from collections.abc import Awaitable, Callable
from typing import Any

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.resolver import dnscache
from twisted.internet.address import IPv4Address, IPv6Address

from pageshape import urls

Lookup = Callable[[str], Awaitable[list[str]]]
_CACHE_SECONDS = 300
_CACHE_SIZE = 5000
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class PrivateAddressError(IgnoreRequest):
    """The request was not sent."""


def is_public(address: str) -> bool:
    """
    >>> [is_public(a) for a in ("93.184.216.34", "169.254.1.1", "::ffff:10.0.0.1", "100.64.0.1")]
    [True, False, False, False]
    """
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        if ip.is_site_local:
            return False
        ip = ip.ipv4_mapped or ip.sixtofour or inner or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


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
        if not request.meta.get("trusted") and not all(map(is_public, addresses)):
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
