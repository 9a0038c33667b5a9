"""A page as a spider or a reader yields it, and what it can turn out to be."""

from __future__ import annotations

import hashlib
import logging
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Self, TypeVar

from pageshape.core import credentials, urls
from pageshape.records import Summary

log = logging.getLogger("pageshape")
Stage = TypeVar("Stage", bound="PageItem")

ICON = "[icon] "  # begins the text of a link that has no words


class PageState(StrEnum):
    """What a URL or file turned out to hold. docs/input.md explains each."""

    OK = "ok"
    REDIRECT = "redirect"
    GONE = "gone"
    BLOCKED = "blocked"
    ERROR = "error"
    DISALLOWED = "disallowed"
    PRIVATE = "private"
    SOFT_404 = "soft-404"
    PARKED = "parked"
    PLACEHOLDER = "placeholder"
    CONSENT_WALL = "consent-wall"
    NEEDS_JAVASCRIPT = "needs-javascript"
    EMPTY = "empty"
    NOT_HTML = "not-html"
    TOO_LARGE = "too-large"
    # These are never stored.
    PENDING = "pending"  # not read yet
    MISSING = "missing"  # there was nothing to read
    NOT_MODIFIED = "not-modified"  # HTTP 304, or a revisit record


@dataclass(frozen=True)
class Navigation:
    """Where a page leads."""

    links: tuple[tuple[str, str], ...] = ()  # URL and anchor text
    nofollow: frozenset[str] = frozenset()  # those URLs whose every link says so
    confirmed: frozenset[str] = frozenset()  # URLs whose link asks "are you sure?", or names another method
    nofollow_for: frozenset[str] = frozenset()  # the robots told to follow none; "robots" means all
    feeds: tuple[str, ...] = ()
    unread: int = 0  # links past the limit
    reloads: bool = False  # it is a mere notice that promptly refreshes to itself


Link = tuple[str, str]  # target and text


@dataclass(frozen=True)
class SiteLinks:
    """A page's distinct links within its site: those of its header, menus, sidebars and footer, and its own."""

    frame: tuple[Link, ...] = ()
    own: tuple[Link, ...] = ()


@dataclass(frozen=True)
class Original:
    """The capture that an archive's revisit record repeats, as far as the record says."""

    url: str = ""
    fetched_at: float | None = None


@dataclass(frozen=True)
class SavedIn:
    """The file that holds a page, and the folder outside which the page can load nothing. Both are absolute."""

    path: Path
    folder: Path


@dataclass(frozen=True)
class Span:
    """The records of an archive that begin in a range of its bytes."""

    location: str = field(repr=False)  # an absolute path, or a URL with its password and signature
    size: int  # of all of it
    start: int
    end: int
    version: str = ""  # changes when the archive is replaced
    is_resumed: bool = False  # an earlier run has read the beginning of the archive

    @property
    def name(self) -> str:
        """The location without its secrets, for messages and for the database."""
        return credentials.public_name(self.location)

    @property
    def key(self) -> str:
        """The name, with a hash of any query, which may be what tells two archives apart."""
        query = self.location.partition("?")[2] if self.name != self.location else ""
        return f"{self.name} {hashlib.sha256(query.encode()).hexdigest()[:16]}" if query else self.name


@dataclass(frozen=True, repr=False)
class PageItem:
    """Where a page came from, and its bytes.

    Each later stage adds its own fields: `readers.reading.ReadPage`, and then `pipeline.prepare.Record` for a page
    that is to be stored or `teaching.label_pages.LabelItem` for one that is to be learned from.
    """

    # Where it came from.
    url: str
    source: str = ""  # a file, or a line of a manifest, for messages
    given_site: str = ""  # overrides the URL's
    requested_url: str = ""  # what the user named, if that led here
    is_unread: bool = False  # it stands for a whole archive, list or folder that could not be read
    login: str = ""  # the name and password to fetch it with
    fetched_at: float | None = None  # None for a file with no date
    is_date_confirmed: bool = False  # the server's clock agreed with ours
    saved_at: float | None = None  # a file's own date, which stands in for that
    status: int | None = None
    label: str = ""
    copy_id: str = ""  # tells one saved copy from another; empty for a live fetch
    saved_in: SavedIn | None = None
    is_stored: bool = False  # read back from the database
    payload_digest: str = ""  # as an archive states it
    etag: str = ""
    repeats: Original | None = None
    only_if_known: bool = False  # nothing shows that the URL is a page's, and not an image's or a script's

    # What is still to be read: bytes, a file that holds them, or with neither the URL.
    body: bytes | None = None
    path: Path | None = None
    span: Span | None = None  # then it is no page: it stands for many, and follows them once they are read
    content_type: str = ""
    refresh: str = ""  # the Refresh header
    noindex_header: bool | None = None  # X-Robots-Tag says so. None without the headers of a whole answer

    # What it turned out to be.
    state: PageState = PageState.PENDING
    detail: str = ""
    title: str = ""
    noindex_tag: bool = False  # a robots meta tag says so
    truncated: bool = False
    redirect: str = ""  # where it leads, if the state is REDIRECT
    is_temporary: bool = False  # of that redirect

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r}, state={self.state.value!r})"

    @property
    def name(self) -> str:
        return self.source or self.url

    @property
    def site(self) -> str:
        return self.given_site or (urls.site_of(self.url) if urls.is_web(self.url) else "files")

    @property
    def is_only_url(self) -> bool:
        """Whether it has yet to be looked up or fetched."""
        return (
            self.state is PageState.PENDING and self.path is None and self.body is None and self.span is None
        )

    def into(self, stage: type[Stage], **added: Any) -> Stage:
        """Return the same page at another stage, with the fields of this class and those that are `added`."""
        return stage(**{name: getattr(self, name) for name in _ITEM_FIELDS} | added)

    def failed(self, state: PageState, detail: str) -> Self:
        return replace(self, state=state, detail=detail, body=None, path=None)

    def report_skipped(self, summary: Summary | None = None) -> None:
        """Name something that is no page, and count it."""
        level = logging.DEBUG if self.state is PageState.REDIRECT else logging.WARNING
        log.log(
            level,
            "skipped %s: %s",
            self.name,
            self.detail or self.state,
            extra={"url": self.url, "state": self.state.value},
        )
        if summary is not None:
            summary.skipped[self.state.value] = summary.skipped.get(self.state.value, 0) + 1
            if self.is_unread and self.name not in summary.unread:
                summary.unread.append(self.name)


_ITEM_FIELDS = [one.name for one in fields(PageItem)]


def missing(name: str, reason: str) -> PageItem:
    """Return the item for a page that could not be read."""
    return PageItem(credentials.hide(name), state=PageState.MISSING, detail=credentials.hide(reason))


def unread(name: str, reason: str) -> PageItem:
    """Return the item for a whole file, folder or archive that could not be read."""
    return replace(missing(name, reason), is_unread=True)
