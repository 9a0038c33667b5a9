"""Bytes to a `PageItem`: the one path that every page takes. Pure, so it runs in workers and on Dask."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from enum import Enum, auto

from pageshape.classifier.vectors import to_example
from pageshape.core import urls
from pageshape.core.items import PageItem, PageState
from pageshape.features import extraction, navigation
from pageshape.features.decoding import NotAPageError, decode, gunzip
from pageshape.features.junk import diagnose
from pageshape.features.page import PageFeatures
from pageshape.features.parsed import ParsedPage
from pageshape.features.parsing import parse
from pageshape.features.tags import TAGS
from pageshape.features.traits import TRAITS
from pageshape.similarity import layout
from pageshape.store import compression
from pageshape.templates.signatures import signature_of

_BY_STATUS = {
    304: PageState.NOT_MODIFIED,
    **dict.fromkeys((401, 403, 451), PageState.BLOCKED),
    **dict.fromkeys((404, 410), PageState.GONE),
}
_MAY_LEAD_ON = (PageState.NEEDS_JAVASCRIPT, PageState.EMPTY, PageState.CONSENT_WALL)


class Purpose(Enum):
    """What a page is read for, which decides how much of it is worked out and sent between processes."""

    CLASSIFY = auto()  # only `example`
    COMPARE = auto()  # also `features`, `text` and the digests
    STORE = auto()  # also the HTML, and `packed_features` in place of `features`
    CRAWL = auto()  # also its links


def extract(body: bytes, url: str = "", content_type: str = "", *, index: bool = True) -> PageItem:
    """Decode, parse once and measure. Never raises for bad input: `state` says what was wrong.

    Parameters
    ----------
    body
        The page as it was served, gzipped or not.
    url
        Where it was served from. Its words are evidence too, and links are resolved against it.
    content_type
        The HTTP header, which may name the encoding.
    index
        If false, the features serve only to classify, which is quicker.

    Returns
    -------
    A record with `state`, `detail`, `title`, `truncated` and `features`.
    `features` is None unless `state` is "ok".
    """
    try:
        body, is_cut = gunzip(body)
        item = PageItem(url, content_type=content_type, truncated=is_cut)
        return _read(item, body, Purpose.CRAWL if index else Purpose.CLASSIFY)
    except NotAPageError as refusal:
        return PageItem(url).failed(refusal.state, refusal.detail)


def prepare(item: PageItem, purpose: Purpose = Purpose.STORE) -> PageItem:
    """Read an item's `body`. One bad page never stops a run, so any failure becomes its state."""
    if item.state is not PageState.PENDING:
        return item
    if failed := by_status(item):
        return failed
    try:
        body, is_cut = gunzip(item.body or b"")
        read = _read(replace(item, truncated=True) if is_cut else item, body, purpose)
        if read.features:
            read = replace(read, example=to_example(read.features))
        if read.redirect and item.refresh:  # the HTML alone would not say so, when it is read again
            return read
        if purpose in (Purpose.STORE, Purpose.CRAWL):
            return _with_html(_packed(read, read.features) if read.features else read, body)
        return read if purpose is Purpose.COMPARE else replace(read, features=None)
    except NotAPageError as refusal:
        seconds, href = navigation.parse_refresh(item.refresh)
        if href and (target := urls.resolver(item.url)(href)) and target != item.url:
            return _refreshing(item, seconds, target)
        return item.failed(refusal.state, refusal.detail)
    except Exception as error:
        return item.failed(PageState.ERROR, f"could not be read ({type(error).__name__}: {error})"[:300])


def by_status(item: PageItem) -> PageItem | None:
    """The item as a failure, if its status alone says that it is no page."""
    status = item.status
    if status is None or 200 <= status < 300:
        return None
    state = _BY_STATUS.get(status, PageState.REDIRECT if 300 <= status < 400 else PageState.ERROR)
    return item.failed(state, f"moved to {item.redirect}" if item.redirect else f"HTTP {status}")


def _read(item: PageItem, body: bytes, purpose: Purpose) -> PageItem:
    index, with_links = purpose is not Purpose.CLASSIFY, purpose is Purpose.CRAWL
    page = ParsedPage(parse(*decode(body, item.content_type)), item.url, with_spans=index)
    item = replace(item, body=None, title=page.title, truncated=item.truncated or page.document.truncated)
    if refresh := navigation.redirect_by(page, item.refresh or page.meta.get("refresh", "")):
        item = replace(item, navigation=navigation.navigation(page, "")) if with_links else item
        return _refreshing(item, *refresh)
    measures = extraction.measure(page)
    junk = diagnose(page, measures)
    if with_links and (junk is None or junk[0] in _MAY_LEAD_ON):
        item = replace(item, navigation=navigation.navigation(page, item.refresh))
    if junk:
        return item.failed(*junk)
    features, text = extraction.features_of(page, measures, index)
    if not index:
        return replace(item, state=PageState.OK, features=features)
    signature, selectors = signature_of(page)
    return replace(
        item,
        state=PageState.OK,
        features=features,
        text=text,
        template=signature.to_bytes(),
        selectors=selectors,
        canonical_url=navigation.canonical_url(page),
        digest=extraction.content_digest(page),
        steady_digest=extraction.steady_digest(page),
        wording=extraction.wording_digest(features),
    )


def _refreshing(item: PageItem, seconds: int, target: str) -> PageItem:
    """One without a wait is permanent, as search engines take it."""
    item = replace(item, redirect=target, is_temporary=seconds > 0)
    return item.failed(PageState.REDIRECT, f"refreshes to {target}")


def _packed(item: PageItem, features: PageFeatures) -> PageItem:
    shingles = layout.shingles(features.skeleton)
    counts = features.skeleton.tag_counts.tolist()
    return replace(
        item,
        features=None,
        packed_features=features.to_bytes(),
        language=features.language,
        traits={name: features.measures[name] for name in TRAITS},
        tag_counts={tag: count for tag, count in zip(TAGS, counts, strict=True) if count},
        layout=shingles.tobytes(),
        simhash=layout.simhash(shingles),
    )


def checksum_of(body: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(body, digest_size=7).digest())


def _with_html(item: PageItem, body: bytes) -> PageItem:
    return replace(item, html=compression.compress(body), checksum=checksum_of(body))
