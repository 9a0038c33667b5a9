"""The one record that a page is, from the spider or a reader to the store."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pageshape import urls
from pageshape.records import Summary

if TYPE_CHECKING:
    from pageshape.classifier.vectors import Example
    from pageshape.features.page import PageFeatures
    from pageshape.features.text import SearchText

log = logging.getLogger("pageshape")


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
    NOT_MODIFIED = "not-modified"  # HTTP 304


@dataclass(frozen=True, repr=False)
class PageItem:
    """A page at any stage. Each stage fills in one group of fields, and leaves the rest as they are."""

    # Where it came from.
    url: str
    source: str = ""  # a file, or a line of a manifest, for messages
    given_site: str = ""  # overrides the URL's
    requested_url: str = ""  # what the user named, if that led here
    fetched_at: float | None = None  # None for a file with no date
    status: int | None = None
    label: str = ""
    copy_id: str = ""  # tells one saved copy from another; empty for a live fetch
    is_stored: bool = False  # read back from the database

    # What is still to be read: bytes, a file that holds them, or with neither the URL.
    body: bytes | None = None
    path: Path | None = None
    content_type: str = ""

    # What it turned out to be.
    state: PageState = PageState.PENDING
    detail: str = ""
    title: str = ""
    truncated: bool = False
    redirect: str = ""  # where it leads, if the state is REDIRECT
    links: tuple[tuple[str, str], ...] = ()  # to follow: URL and anchor text
    feeds: tuple[str, ...] = ()

    # What was extracted, if the state is OK. `pipeline.extraction.Purpose` says which are filled in.
    features: PageFeatures | None = None
    example: Example | None = None  # the features as the learner reads them
    text: SearchText | None = None
    template: bytes = b""  # a signature
    digest: int = 0  # of all that is drawn, and where it links
    wording: int = 0  # of the set of words, numbers aside

    # The same as the store takes it.
    packed_features: bytes = b""
    language: str = ""
    traits: dict[str, float] = field(default_factory=dict)
    tag_counts: dict[str, int] = field(default_factory=dict)
    layout: bytes = b""  # shingles
    layout_signature: bytes = b""
    html: bytes = b""  # the body as it was served, compressed
    checksum: int = 0  # of that body

    def __repr__(self) -> str:
        return f"PageItem({self.url!r}, state={self.state.value!r})"

    @property
    def name(self) -> str:
        return self.source or self.url

    @property
    def site(self) -> str:
        return self.given_site or (urls.site_of(self.url) if urls.is_web(self.url) else "files")

    @property
    def is_only_url(self) -> bool:
        """Whether it has yet to be looked up or fetched."""
        return self.state is PageState.PENDING and self.path is None and self.body is None

    def failed(self, state: PageState, detail: str) -> Self:
        return replace(self, state=state, detail=detail, body=None, path=None)

    def report_skipped(self, summary: Summary | None = None) -> None:
        """Name something that is no page, and count it."""
        level = logging.INFO if self.state is PageState.REDIRECT else logging.WARNING
        log.log(level, "skipped %s: %s", self.name, self.detail or self.state, extra={"skipped_page": True})
        if summary is not None:
            summary.skipped[self.state.value] = summary.skipped.get(self.state.value, 0) + 1


def missing(name: str, reason: str) -> PageItem:
    return PageItem(name, state=PageState.MISSING, detail=reason)
