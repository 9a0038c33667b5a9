"""Bytes to a record that is ready to store. Pure, so it runs in worker processes and on Dask."""

from __future__ import annotations

import logging
import zlib
from dataclasses import dataclass
from enum import Enum, auto

from pageshape import urls
from pageshape.classifier.vectors import Example, to_example
from pageshape.features.decoding import decode
from pageshape.features.page import PageFeatures
from pageshape.features.tags import TAGS
from pageshape.features.text import SearchText
from pageshape.features.traits import TRAITS
from pageshape.pipeline.page import extract
from pageshape.records import Summary
from pageshape.similarity import layout

log = logging.getLogger("pageshape")


class Purpose(Enum):
    """What a page is read for, which decides how much is kept of it."""

    CLASSIFY = auto()  # only `Capture.example`
    STORE = auto()
    TEACH = auto()  # the HTML too


NOT_MODIFIED = "not-modified"


@dataclass(frozen=True)
class Source:
    """Where a page came from and when."""

    url: str
    name: str = ""  # for messages, when it is not the URL
    site: str = ""
    at: float | None = None
    status: int | None = None
    label: str = ""
    stamp: str = ""  # tells one saved copy from another; empty for a live fetch
    truncated: bool = False
    asked: str = ""  # the URL that redirected here


@dataclass(frozen=True)
class Shape:
    """A real page, reduced to what the store needs."""

    features: bytes
    language: str
    traits: dict[str, float]
    tags: dict[str, int]
    text: SearchText
    layout: bytes
    signature: bytes
    template: bytes


@dataclass(frozen=True)
class Capture:
    source: Source
    state: str
    detail: str = ""
    title: str = ""
    truncated: bool = False
    digest: int = 0
    wording: int = 0
    example: Example | None = None
    shape: Shape | None = None
    html: bytes | None = None  # UTF-8, compressed; only when asked for
    redirect: str = ""
    links: tuple[tuple[str, str], ...] = ()
    feeds: tuple[str, ...] = ()
    is_stored: bool = False  # read back from the database

    @property
    def name(self) -> str:
        return self.source.name or self.source.url

    @property
    def site(self) -> str:
        url = self.source.url
        return self.source.site or (urls.site_of(url) if urls.is_web(url) else "files")

    def warn(self) -> None:
        level = logging.INFO if self.state == "redirect" else logging.WARNING
        log.log(level, "skipped %s: %s", self.name, self.detail or self.state)

    def skip(self, summary: Summary) -> None:
        """Name and count something that is no page."""
        self.warn()
        summary.skipped[self.state] = summary.skipped.get(self.state, 0) + 1

    def features(self) -> PageFeatures | None:
        return PageFeatures.from_bytes(self.source.url, self.shape.features) if self.shape else None


def by_status(source: Source) -> Capture | None:
    """The record of a response whose status alone says that it is no page."""
    status = source.status
    if status is None or 200 <= status < 300:
        return None
    if status == 304:
        return Capture(source, NOT_MODIFIED)
    states = {401: "blocked", 403: "blocked", 451: "blocked", 404: "gone", 410: "gone"}
    state = "redirect" if 300 <= status < 400 else states.get(status, "error")
    return Capture(source, state, f"HTTP {status}")


def prepare(source: Source, body: bytes, content_type: str = "", purpose: Purpose = Purpose.STORE) -> Capture:
    if failed := by_status(source):
        return failed
    try:
        found = extract(body, source.url, content_type, index=purpose != Purpose.CLASSIFY)
        page = found.features
        return Capture(
            source,
            found.state,
            found.detail,
            found.title,
            found.truncated or source.truncated,
            found.digest,
            found.wording,
            to_example(page) if page else None,
            shape_of(page, found.text, found.template) if page and purpose != Purpose.CLASSIFY else None,
            zlib.compress(decode(body, content_type)) if page and purpose == Purpose.TEACH else None,
            found.redirect,
            found.links,
            found.feeds,
        )
    except Exception as error:  # one bad page never stops a run
        return Capture(source, "error", f"could not be read ({type(error).__name__}: {error})"[:300])


def from_html(url: str, html: bytes) -> PageFeatures | None:
    """Extract again from `Capture.html`."""
    return extract(zlib.decompress(html), url, "text/html; charset=utf-8", index=False).features


def shape_of(page: PageFeatures, text: SearchText, template: bytes = b"") -> Shape:
    shingles = layout.shingles(page.skeleton)
    return Shape(
        page.to_bytes(),
        page.language,
        {name: page.measures[name] for name in TRAITS},
        {TAGS[tag]: count for tag, count in enumerate(page.skeleton.tag_counts.tolist()) if count},
        text,
        shingles.tobytes(),
        layout.signature(shingles),
        template,
    )
