"""An HTTP response as a `PageItem`, whether it comes from the web or from an archive."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from pageshape.core import codings, urls
from pageshape.core.items import Original, PageItem, PageState, Stage
from pageshape.core.limits import MAX_BODY_BYTES
from pageshape.core.robots_tags import SEARCH_ENGINES, header_says
from pageshape.core.times import DAY, HOUR

REDIRECT_STATUSES = (301, 302, 303, 307, 308)
RETRY_STATUSES = (408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
_PERMANENT = (301, 308)
_RANGE = re.compile(r"bytes[ =]+([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})")


@dataclass(frozen=True)
class Message:
    """Header values are bytes read as Latin-1, or text."""

    status: int
    headers: Sequence[tuple[str, str]]
    body: bytes

    def values(self, name: str) -> list[str]:
        return [value.strip() for key, value in self.headers if key.lower() == name.lower()]

    def header(self, name: str) -> str:
        return next(reversed(self.values(name)), "")

    @property
    def location(self) -> str:
        """Bytes beyond ASCII are escaped as they are, since only the server knows their encoding."""
        given = next(iter(self.values("Location")), "") if self.status in REDIRECT_STATUSES else ""
        if max(given, default="") > "\xff":
            return given
        return re.sub(r"[\x80-\xff]", lambda byte: f"%{ord(byte[0]):02X}", given)

    @property
    def is_partial(self) -> bool:
        """Whether it is a range that leaves out some of the whole."""
        found = _RANGE.match(self.header("Content-Range"))
        return self.status == 206 and not (found and int(found[2]) + 1 - int(found[1]) == int(found[3]))


class Resource(NamedTuple):
    """A stylesheet or an image that was saved with a page, or a redirect that may lead to one."""

    url: str
    fetched_at: float
    message: Message
    digest: str = ""  # of its body, as an archive states it
    repeats: Original | None = None  # then it has no body of its own


def is_resource(url: str, status: int, content_type: str) -> bool:
    is_named = url.partition("?")[0].lower().endswith(".css")
    return (
        is_named
        or status in REDIRECT_STATUSES
        or content_type.strip().lower().startswith(("text/css", "image/"))
    )


def parse_retry_after(value: str, now: float) -> float | None:
    """Seconds to wait, at most a day; None for nonsense.

    >>> [parse_retry_after(v, 0) for v in ("120", "Thu, 01 Jan 1970 00:01:00 GMT", "soon", "-5")]
    [120.0, 60.0, None, None]
    """
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", value := value.strip()):
        return min(float(value), DAY)
    return None if (date := parse_date(value)) is None else min(max(date - now, 0.0), DAY)


def parse_date(value: str) -> float | None:
    """Return the moment in a header such as Date, or None for nonsense."""
    try:
        return None if (date := parsedate_tz(value)) is None else float(mktime_tz(date))
    except (ValueError, OverflowError):
        return None


def asks_for_page(method: str, headers: Sequence[tuple[str, str]]) -> bool:
    """Return True for a recorded request whose answer is the page at its URL.

    That is a GET, unless a browser marked it as made for an embedded frame or by a script.
    """
    request = Message(0, headers, b"")
    purpose, is_navigation = request.header("Sec-Fetch-Dest"), request.header("Sec-Fetch-Mode") == "navigate"
    is_document = purpose in ("", "document", "frame") or (purpose == "empty" and is_navigation)
    return method.upper() == "GET" and is_document and request.header("X-Requested-With") != "XMLHttpRequest"


def to_item(item: Stage, message: Message) -> Stage:
    """Fill in an item that has its URL and time. The message's body is already decoded."""
    served_at = None if item.copy_id else parse_date(message.header("Date"))
    item = replace(
        item,
        is_date_confirmed=bool(served_at and item.fetched_at and abs(served_at - item.fetched_at) < HOUR),
        etag=message.header("ETag"),
        status=message.status,
        body=message.body,
        content_type=message.header("Content-Type"),
        refresh=message.header("Refresh"),
        noindex_header=header_says("noindex", message.values("X-Robots-Tag"), SEARCH_ENGINES)
        if message.status == 200
        else None,
        truncated=item.truncated or message.is_partial,
    )
    if not message.location:
        return item
    if (target := urls.resolver(item.url)(message.location)) is None:
        return item.failed(PageState.ERROR, "redirects to something that is not an http(s) URL")
    return replace(item, redirect=target, is_temporary=message.status not in _PERMANENT)


def archived_item(item: PageItem, message: Message) -> PageItem:
    """The same, for a body as it was sent."""
    is_marked, item = item.truncated, to_item(item, message)
    if item.state is not PageState.PENDING or not 200 <= message.status < 300:
        return item
    if message.is_partial and not is_marked:
        return item.failed(PageState.MISSING, "only a range of the page was archived (HTTP 206)")
    try:
        body, is_cut = codings.decompress(message.body, message.header("Content-Encoding"), MAX_BODY_BYTES)
    except ValueError as error:
        return item.failed(PageState.ERROR, str(error))
    stated = message.header("Content-Length")
    is_short = stated.isdecimal() and len(stated) < 19 and len(message.body) < int(stated)
    if is_short and not message.body:
        return item.failed(PageState.MISSING, "only its headers were archived, as for a HEAD request")
    return replace(item, body=body, truncated=item.truncated or is_cut or is_short)
