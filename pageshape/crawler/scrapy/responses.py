"""Scrapy's responses and exceptions, read into plain records."""

from __future__ import annotations

import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from OpenSSL import SSL
from scrapy import Request, exceptions
from scrapy.http import Response
from service_identity import CertificateError, VerificationError
from twisted.internet import error as network

from pageshape.core import robots_tags, urls
from pageshape.core.items import PageState
from pageshape.core.limits import MAX_RESOURCE_BYTES
from pageshape.core.messages import Message, parse_date, parse_retry_after, to_item
from pageshape.core.times import is_future
from pageshape.crawler import robots
from pageshape.crawler.fetches import Failure, FetchRequest, FetchResult, RequestType, failed
from pageshape.crawler.scrapy.middlewares import (
    TRUNCATED,
    DamagedBodyError,
    PrivateAddressError,
    TooLargeError,
)
from pageshape.crawler.settings import CrawlSettings
from pageshape.errors import causes
from pageshape.features import fingerprints
from pageshape.pipeline.prepare import Record, checksum_of, prepare, to_record
from pageshape.readers import reading, sitemaps
from pageshape.readers.reading import Purpose

# The first that matches an exception, or any that led to it, names the failure.
_FAILURES: dict[Failure, tuple[type[BaseException], ...]] = {
    Failure.TLS: (SSL.Error, VerificationError, CertificateError, network.SSLError),
    Failure.DNS: (exceptions.CannotResolveHostError, socket.gaierror),
    Failure.REFUSED: (exceptions.DownloadConnectionRefusedError, ConnectionRefusedError),
    Failure.TIMEOUT: (exceptions.DownloadTimeoutError, TimeoutError),
    Failure.TOO_LARGE: (exceptions.DownloadCancelledError, TooLargeError),
    Failure.CUT_SHORT: (exceptions.ResponseDataLossError,),
    Failure.DROPPED: (exceptions.DownloadFailedError, network.ConnectionClosed),
    Failure.IGNORED: (exceptions.IgnoreRequest,),
}


def to_message(response: Response) -> Message:
    pairs = response.headers.items()
    headers = [
        (name.decode("latin-1"), value.decode("latin-1")) for name, values in pairs for value in values
    ]
    return Message(response.status, headers, response.body)


def cookies_of(response: Response) -> tuple[str, ...]:
    return tuple(value.decode("utf-8", "replace") for value in response.headers.getlist("Set-Cookie"))


def dated_item(url: str, request: Request | None, response: Response, now: float) -> Record:
    """Start the item for a response. One from Scrapy's cache is a saved copy of the time when it was fetched."""
    if "cached" not in response.flags:
        return Record(url, fetched_at=now)
    cached_at = request.meta.get("cache_timestamp") if request else None
    # The cache adds a Date to a response that has none, and renews it when the server confirms the copy.
    at = cached_at or parse_date(to_message(response).header("Date")) or 0.0
    return Record(url, fetched_at=min(float(at), now), copy_id="HTTPCACHE")


def read_response(request: FetchRequest, response: Response, settings: CrawlSettings) -> FetchResult:
    message = to_message(response)
    result = _read_headers(request, response, message)
    if request.kind is RequestType.RESOURCE:
        return (
            failed(request, Failure.CUT_SHORT)
            if TRUNCATED in response.flags
            else replace(result, raw=message)
        )
    if settings.warc and "download_stopped" not in response.flags:
        result = replace(result, raw=message)
    succeeded = 200 <= message.status < 300
    is_cut = not {TRUNCATED, "dataloss"}.isdisjoint(response.flags)
    item = to_item(
        replace(dated_item(request.url, response.request, response, result.at), truncated=is_cut), message
    )
    if request.kind is RequestType.ROBOTS:
        text = robots.decode(message.body) if succeeded else ""
        return replace(_with_redirect(result, item, message), robots_text=text)
    may_list = request.kind is RequestType.SITEMAP or request.is_seed
    if succeeded and may_list and (sitemap := sitemaps.read_sitemap(message.body, request.url)):
        listed = tuple(
            (url, RequestType.SITEMAP if sitemap.is_index else RequestType.PAGE) for url in sitemap.listed
        )
        return replace(
            result, listed=listed, problem=sitemap.problem or ("it is cut short" if is_cut else "")
        )
    if request.kind is RequestType.SITEMAP:
        problem = "it is no sitemap or feed" if succeeded else f"HTTP {message.status}"
        is_fine = item.redirect or message.status == 304
        return replace(_with_redirect(result, item, message), problem="" if is_fine else problem)
    if request.kind is RequestType.PROBE:
        return _read_probe(result, item, message, request.render)
    is_plain = succeeded and item.state is PageState.PENDING and not (is_cut or item.refresh)
    if is_plain and request.checksum and request.checksum == checksum_of(message.body):
        return replace(
            result, item=replace(item, checksum=request.checksum).failed(PageState.NOT_MODIFIED, "")
        )
    item = prepare(item, Purpose.CRAWL)
    user_agent = request.headers.get("User-Agent") or settings.user_agent
    if robots_tags.header_says(
        "nofollow", message.values("X-Robots-Tag"), [robots.product_token(user_agent)]
    ):
        item = replace(item, navigation=replace(item.navigation, nofollow_for=frozenset(["robots"])))
    return replace(_with_redirect(result, item, message), item=item)


def _read_probe(result: FetchResult, item: Record, message: Message, is_rendered: bool) -> FetchResult:
    """It yields no item. An answer that is no page by itself needs no fingerprint."""
    read = to_record(reading.read(item, Purpose.CLASSIFY))
    if read.state is not PageState.OK or read.truncated:
        return _with_redirect(result, read, message)
    found = fingerprints.of_answer(message.body, item.url, item.content_type, is_rendered)
    return replace(result, fingerprint=found)


def moved_by_script(result: FetchResult, target: str) -> FetchResult:
    """A rendered page whose script took the browser elsewhere."""
    item = Record(result.request.url, fetched_at=result.at, status=result.status, redirect=target)
    item = item.failed(PageState.REDIRECT, f"a script moves it to {target}")
    return replace(result, item=item, location=target, spelling="", is_temporary=True, raw=None)


def _with_redirect(result: FetchResult, item: Record, message: Message) -> FetchResult:
    spelling = ""
    if item.redirect and message.location:
        with suppress(ValueError):
            spelling = urls.as_requested(result.request.spelling or item.url, message.location)
    return replace(result, location=item.redirect, spelling=spelling, is_temporary=item.is_temporary)


def _read_headers(request: FetchRequest, response: Response, message: Message) -> FetchResult:
    now = time.time()
    latency = response.request.meta.get("download_latency") if response.request else None
    result = FetchResult(request, now, message.status, latency=latency, cookies=cookies_of(response))
    if message.status >= 300 and message.status != 304:
        return replace(result, retry_after=parse_retry_after(message.header("Retry-After"), now))
    modified = message.header("Last-Modified")
    if is_future(parse_date(modified) or 0, now):  # asked for changes since then, a server reports none
        modified = ""
    return replace(result, etag=message.header("ETag") or None, modified=modified or None)


def read_failure(request: FetchRequest, error: BaseException) -> FetchResult:
    if isinstance(error, PrivateAddressError):
        return failed(request, Failure.PRIVATE, str(error))
    if isinstance(error, DamagedBodyError):
        return failed(request, Failure.OTHER, str(error))
    chain = list(_reasons(error))
    for failure, types in _FAILURES.items():
        if any(isinstance(reason, types) for reason in chain):
            if failure is Failure.TOO_LARGE and request.kind is RequestType.SITEMAP:
                return failed(request, failure, sitemaps.TOO_LARGE)
            if failure is Failure.TOO_LARGE and request.kind is RequestType.RESOURCE:
                return failed(request, failure, f"larger than {MAX_RESOURCE_BYTES >> 20} MB")
            return failed(request, failure)
    return failed(request, Failure.OTHER, " ".join(f"{type(error).__name__}: {error}".split())[:200])


def _reasons(error: BaseException) -> Iterator[BaseException]:
    """Twisted keeps the exceptions behind a failed response in a list of its own."""
    for cause in causes(error):
        yield cause
        yield from (reason.value for reason in getattr(cause, "reasons", ()))
