"""What the engine asks of a worker, and what comes back."""

from __future__ import annotations

import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum

from pageshape.core.items import PageState
from pageshape.core.messages import Message
from pageshape.features.decoding import TOO_LARGE
from pageshape.features.fingerprints import Fingerprint
from pageshape.pipeline.prepare import Record


class RequestType(StrEnum):
    PAGE = "page"
    SITEMAP = "sitemap"
    ROBOTS = "robots"
    RESOURCE = "resource"  # a stylesheet or an image, for drawing
    PROBE = "probe"  # a URL that cannot exist, to see what its host answers


class Failure(Enum):
    """Why there was no response. The value is what the user is told, unless more is known."""

    TLS = "the TLS certificate or handshake was not accepted"
    DNS = "the host name was not found"
    REFUSED = "connection refused"
    TIMEOUT = "timed out"
    CUT_SHORT = "the response was cut short"
    DROPPED = "the connection was dropped"
    TOO_LARGE = TOO_LARGE
    PRIVATE = "a private address"
    IGNORED = "a downloader middleware dropped the request"
    WORKER_DIED = "the worker process died"
    OTHER = "the request failed"


class Gap(Enum):
    """Why less of a page is stored than a visitor gets. The value is what the user is told of such `pages`."""

    ACTION = (
        "{pages} in the queue may sign out or delete, and so went unasked while signed in, such as {url}."
    )
    DROPPED = "Content may be missing from {pages}, such as {url}: its {detail} is no GET, and was dropped."
    SHRUNK = "Scripts took away most of {pages}, so the HTML is stored as served, such as {url}."
    FAILED = (
        "The browser could not finish {pages}, so the HTML is stored as served, such as {url} ({detail})."
    )
    ENDLESS = "Scrolling stopped before the end of {pages}, such as {url}. Later items are left out."
    UNCLICKED = "Not all that can be clicked was tried on {pages}, such as {url}. Links may be left out."


_STATES = {Failure.TOO_LARGE: PageState.TOO_LARGE, Failure.PRIVATE: PageState.PRIVATE}


@dataclass(frozen=True)
class FetchRequest:
    """One request. A redirect comes back to the engine, so that each hop meets its host's rules and pace."""

    url: str
    kind: RequestType = RequestType.PAGE
    host: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)
    trusted: bool = False  # the user named this host, so it may have a private address
    is_seed: bool = False
    render: bool = False
    is_signed_in: bool = False  # it carries a user's cookie, password or key
    robots: str = ""  # the host's robots.txt, for the browser's own requests
    delay: float = 0.0
    spelling: str = ""  # what to ask for, if a redirect gave a form that `url` leaves out
    checksum: int = 0  # of the body last time. The same again needs no reading, as after HTTP 304
    lease: int = 0
    resource: int = 0  # its number, if it is one


@dataclass(frozen=True)
class Hop:
    """The next request of a chain."""

    url: str
    spelling: str = ""


@dataclass(frozen=True)
class FetchResult:
    """What HTTP had to say about a request. The page itself is `item`."""

    request: FetchRequest
    at: float
    status: int | None = None
    failure: Failure | None = None
    problem: str = ""  # the failure in words
    untried: bool = False  # handed back without a request
    retry_after: float | None = None
    latency: float | None = None
    cookies: tuple[str, ...] = ()  # its Set-Cookie headers
    location: str = ""  # where it redirects to
    spelling: str = ""  # the same as the server wrote it
    is_temporary: bool = False
    etag: str | None = None
    modified: str | None = None
    item: Record | None = None
    robots_text: str = ""
    fingerprint: Fingerprint | None = None  # of the page that a probe was answered with
    listed: tuple[tuple[str, RequestType], ...] | None = None  # by a sitemap
    raw: Message | None = None  # for a WARC file, and of a resource
    gaps: Mapping[Gap, str] = field(default_factory=dict)  # each with any detail
    stats: Mapping[str, float] = field(default_factory=dict)  # what Scrapy's have grown by

    @property
    def checksum(self) -> int | None:
        """Of the page's bytes, or of the URLs that a sitemap lists, whatever dates it gives them."""
        if self.listed:
            return zlib.crc32(" ".join(sorted(url for url, _ in self.listed)).encode())
        return self.item.checksum if self.item else None

    @property
    def hop(self) -> Hop:
        return Hop(self.location, self.spelling)


def with_item_through(step: Callable[[Record], Record], result: FetchResult) -> FetchResult:
    return replace(result, item=step(result.item)) if result.item else result


def failed(request: FetchRequest, failure: Failure, problem: str = "") -> FetchResult:
    now, problem = time.time(), problem or failure.value
    item = Record(request.url, fetched_at=now).failed(_STATES.get(failure, PageState.ERROR), problem)
    return FetchResult(request, now, failure=failure, problem=problem, item=item)
