"""Scrapy's responses and exceptions, read into plain records."""

from __future__ import annotations

import socket
import time
from collections.abc import Iterator
from dataclasses import replace

from OpenSSL import SSL
from scrapy import exceptions
from scrapy.http import Response
from scrapy.utils._compression import _DecompressionMaxSizeExceeded
from service_identity import CertificateError, VerificationError
from twisted.internet import error as network

from pageshape.crawler import robots
from pageshape.crawler.fetches import Failure, FetchRequest, FetchResult, Kind, RawResponse, failed
from pageshape.crawler.middlewares import PrivateAddressError
from pageshape.crawler.outcomes import redirects, retry
from pageshape.crawler.settings import CrawlSettings
from pageshape.crawler.sitemaps import read_sitemap
from pageshape.errors import causes
from pageshape.features.decoding import is_html_type
from pageshape.items import PageItem
from pageshape.pipeline.extraction import prepare

# The first that matches an exception, or any that led to it, names the failure.
_FAILURES: dict[Failure, tuple[type[BaseException], ...]] = {
    Failure.TLS: (SSL.Error, VerificationError, CertificateError, network.SSLError),
    Failure.DNS: (exceptions.CannotResolveHostError, socket.gaierror),
    Failure.REFUSED: (exceptions.DownloadConnectionRefusedError, ConnectionRefusedError),
    Failure.TIMEOUT: (exceptions.DownloadTimeoutError, TimeoutError),
    Failure.TOO_LARGE: (exceptions.DownloadCancelledError, _DecompressionMaxSizeExceeded),
    Failure.CUT_SHORT: (exceptions.ResponseDataLossError,),
    Failure.DROPPED: (exceptions.DownloadFailedError, network.ConnectionClosed),
}


def header(response: Response, name: str) -> str:
    return (response.headers.get(name) or b"").decode("latin-1").strip()


def read_response(request: FetchRequest, response: Response, settings: CrawlSettings) -> FetchResult:
    result = _read_headers(request, response, keep_raw=bool(settings.warc))
    succeeded = 200 <= response.status < 300
    if request.kind is Kind.ROBOTS:
        return replace(result, robots_text=robots.decode(response.body) if succeeded else "")
    content_type = header(response, "Content-Type")
    if request.kind is Kind.SITEMAP or (request.is_seed and not is_html_type(content_type)):
        listed = read_sitemap(response.body, request.url) if succeeded else None
        if listed is not None or request.kind is Kind.SITEMAP:
            return replace(result, listed=listed or ())
    item = prepare(
        PageItem(
            request.url,
            fetched_at=result.at,
            status=response.status,
            body=response.body,
            content_type=content_type,
        )
    )
    tags = [value.decode("latin-1") for value in response.headers.getlist("X-Robots-Tag")]
    if robots.header_forbids_following(tags, settings.user_agent):
        item = replace(item, links=(), feeds=())
    return redirects.with_item(result, item)


def _read_headers(request: FetchRequest, response: Response, keep_raw: bool) -> FetchResult:
    now, status, headers = time.time(), response.status, response.headers
    result = FetchResult(request, now, status)
    if keep_raw and status != 304 and "download_stopped" not in response.flags:
        pairs = [(k.decode("latin-1"), v.decode("latin-1")) for k, values in headers.items() for v in values]
        result = replace(result, raw=RawResponse(pairs, response.body))
    if status >= 400:
        return replace(result, retry_after=retry.parse_retry_after(header(response, "Retry-After"), now))
    if status >= 300:
        return redirects.read_location(
            result, response.url, headers.get("Location"), headers.getlist("Set-Cookie")
        )
    return replace(
        result, etag=header(response, "ETag") or None, modified=header(response, "Last-Modified") or None
    )


def read_failure(request: FetchRequest, error: BaseException) -> FetchResult:
    if isinstance(error, PrivateAddressError):
        return failed(request, Failure.PRIVATE, str(error))
    chain = list(_reasons(error))
    for failure, types in _FAILURES.items():
        if any(isinstance(reason, types) for reason in chain):
            return failed(request, failure)
    return failed(request, Failure.OTHER, " ".join(f"{type(error).__name__}: {error}".split())[:200])


def _reasons(error: BaseException) -> Iterator[BaseException]:
    """Twisted keeps the exceptions behind a failed response in a list of its own."""
    for cause in causes(error):
        yield cause
        yield from (reason.value for reason in getattr(cause, "reasons", ()))
