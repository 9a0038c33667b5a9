"""Scrapy's responses and failures, read into plain records."""

from __future__ import annotations

import re
import time
from dataclasses import replace
from urllib.parse import urljoin

from scrapy.http import Response

from pageshape import urls
from pageshape.crawler import robots
from pageshape.crawler.fetches import PAGE, ROBOTS, Exchange, FetchRequest, FetchResult
from pageshape.crawler.middlewares import PrivateAddressError
from pageshape.crawler.settings import CrawlSettings
from pageshape.crawler.sitemaps import read_sitemap
from pageshape.features.decoding import TOO_LARGE, is_html_type
from pageshape.pipeline.extraction import Capture, Purpose, Source, prepare

_TRANSIENT = (408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
_REDIRECTS = (301, 302, 303, 307, 308)
# The first pattern found in an exception's names and text gives the reason, and whether to retry.
_REASONS = (
    (r"certificate|verificationerror|ssl|tls", "the TLS certificate or handshake was not accepted", False),
    (r"gaierror|dnslookup|resolvehost", "the host name was not found", True),
    (r"refused", "connection refused", True),
    (r"timeout|timed out", "timed out", True),
    (r"dataloss|partialdownload", "the response was cut short", True),
    (r"connectionlost|connectiondone|neverreceived", "the connection was dropped", True),
)


def header(response: Response, name: str) -> str:
    return (response.headers.get(name) or b"").decode("latin-1").strip()


def read_response(job: FetchRequest, response: Response, settings: CrawlSettings) -> FetchResult:
    now, status = time.time(), response.status
    visit = FetchResult(job, now, status, transient=status in _TRANSIENT)
    if settings.warc and status != 304 and "download_stopped" not in response.flags:
        pairs = [(k.decode("latin-1"), v.decode("latin-1")) for k, vs in response.headers.items() for v in vs]
        visit = replace(visit, exchange=Exchange(pairs, response.body))
    if status >= 400:
        visit = replace(visit, retry_after=robots.retry_after(header(response, "Retry-After"), now))
    if status in _REDIRECTS and (location := response.headers.get("Location")):
        visit = replace(visit, location=urls.resolver(job.url)(location.decode("utf-8", "replace")) or "")
    if visit.location == job.url and job.kind == PAGE:
        cookies = [
            value.decode("latin-1").partition(";")[0] for value in response.headers.getlist("Set-Cookie")
        ]
        spelling = urljoin(response.url, header(response, "Location"))
        visit = replace(visit, insisted=(spelling, "; ".join(cookies)))
    succeeded = 200 <= status < 300
    if job.kind == ROBOTS:
        return replace(visit, text=robots.decode(response.body) if succeeded else "")
    if succeeded:
        etag, modified = (header(response, name) for name in ("ETag", "Last-Modified"))
        visit = replace(visit, etag=etag or None, modified=modified or None)
    content_type = header(response, "Content-Type")
    if job.kind != PAGE or (job.is_seed and not is_html_type(content_type)):
        listed = read_sitemap(response.body, job.url) if succeeded else None
        if listed is not None or job.kind != PAGE:
            return replace(visit, listed=listed or ())
    source = Source(job.url, at=now, status=status)
    capture = prepare(source, response.body, content_type, Purpose.TEACH if job.keep_html else Purpose.STORE)
    tags = [value.decode("latin-1") for value in response.headers.getlist("X-Robots-Tag")]
    if robots.header_forbids_following(tags, settings.user_agent):
        capture = replace(capture, links=(), feeds=())
    if visit.location:
        capture = replace(capture, detail=f"moved to {visit.location}")
    elif status in _REDIRECTS:
        capture = replace(capture, state="error", detail="redirects to something that is not an http(s) URL")
    return replace(visit, capture=capture, location=visit.location or capture.redirect)


def read_failure(job: FetchRequest, error: BaseException) -> FetchResult:
    text = f"{error!r} {error.__cause__!r}".replace(job.url, "").replace(urls.hostname(job.url), "").lower()
    state, transient = "error", False
    if isinstance(error, PrivateAddressError):
        state, reason = "private", str(error)
    elif re.search(r"max ?size|larger than|exceed", text):
        state, reason = "too-large", TOO_LARGE
    else:
        fallback = ("", " ".join(f"{type(error).__name__}: {error}".split())[:200], True)
        _, reason, transient = next((r for r in _REASONS if re.search(r[0], text)), fallback)
    now = time.time()
    capture = Capture(Source(job.url, at=now), state, reason)
    return FetchResult(job, now, problem=reason, transient=transient, capture=capture)
