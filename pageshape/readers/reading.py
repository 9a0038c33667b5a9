"""Bytes to a `ReadPage`: the one reading that every page gets. Pure, so it runs in workers and on Dask."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

from pageshape.classifier.vectors import Example, to_example
from pageshape.core import urls
from pageshape.core.items import Navigation, PageItem, PageState, SiteLinks, Stage
from pageshape.core.robots_tags import SEARCH_ENGINES
from pageshape.features import extraction, navigation
from pageshape.features.decoding import NotAPageError, decode, gunzip
from pageshape.features.junk import diagnose
from pageshape.features.page import PageFeatures
from pageshape.features.parsed import ParsedPage
from pageshape.features.text import SearchText
from pageshape.templates.signatures import Signature, signature_of

_BY_STATUS = {
    304: PageState.NOT_MODIFIED,
    **dict.fromkeys((401, 403, 451), PageState.BLOCKED),
    **dict.fromkeys((404, 410), PageState.GONE),
}
_MAY_LEAD_ON = (PageState.NEEDS_JAVASCRIPT, PageState.EMPTY, PageState.CONSENT_WALL)


class Purpose(Enum):
    """What a page is read for, which decides how much of it is worked out and sent between processes."""

    CLASSIFY = auto()  # only `example`
    COMPARE = auto()  # also `features`, `text`, `signature` and the digests
    STORE = auto()  # the `body` is kept too
    CRAWL = auto()  # also its links


@dataclass(frozen=True, repr=False)
class ReadPage(PageItem):
    """A page that has been read. Only one whose state is OK has more than `navigation`."""

    navigation: Navigation = field(default_factory=Navigation)
    site_links: SiteLinks = field(default_factory=SiteLinks)
    canonical_url: str = ""  # the original that it names
    features: PageFeatures | None = None
    example: Example | None = None  # the features as the learner reads them
    text: SearchText | None = None
    signature: Signature | None = None
    selectors: tuple[str, ...] = ()  # the stable names that its signature has as hashes
    digest: int = 0  # of all that is drawn, and where it links
    steady_digest: int = 0  # the same without clocks and tokens
    wording: int = 0  # of the set of words, numbers aside

    @property
    def links(self) -> tuple[tuple[str, str], ...]:
        """The URL and text of each link that any robot may follow."""
        found = self.navigation
        followed = (link for link in found.links if link[0] not in found.nofollow)
        return () if "robots" in found.nofollow_for else tuple(followed)


def extract(body: bytes, url: str = "", content_type: str = "", *, index: bool = True) -> ReadPage:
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
        item = ReadPage(url, content_type=content_type, truncated=is_cut)
        return _read(item, body, Purpose.CRAWL if index else Purpose.CLASSIFY)
    except NotAPageError as refusal:
        return ReadPage(url).failed(refusal.state, refusal.detail)


def read(item: PageItem, purpose: Purpose) -> ReadPage:
    """Read an item's `body`. One bad page never stops a run, so any failure becomes its state."""
    page = item if isinstance(item, ReadPage) else item.into(ReadPage)
    if page.state is not PageState.PENDING or page.span:
        return page
    if failed := by_status(page):
        return failed
    try:
        body, is_cut = gunzip(page.body or b"")
        found = _read(replace(page, truncated=True) if is_cut else page, body, purpose)
        is_told_by_header = found.redirect and page.refresh  # the HTML alone would not say so
        return replace(
            found,
            example=to_example(found.features) if found.features else None,
            features=None if purpose is Purpose.CLASSIFY else found.features,
            body=body if purpose in (Purpose.STORE, Purpose.CRAWL) and not is_told_by_header else None,
        )
    except NotAPageError as refusal:
        seconds, href = navigation.parse_refresh(page.refresh)
        if href and (target := urls.resolver(page.url)(href)) and target != page.url:
            return _refreshing(page, seconds, target)
        return page.failed(refusal.state, refusal.detail)
    except Exception as error:
        return page.failed(PageState.ERROR, f"could not be read ({type(error).__name__}: {error})"[:300])


def by_status(item: Stage) -> Stage | None:
    """The item as a failure, if its status alone says that it is no page."""
    status = item.status
    if status is None or 200 <= status < 300:
        return None
    state = _BY_STATUS.get(status, PageState.REDIRECT if 300 <= status < 400 else PageState.ERROR)
    return item.failed(state, f"moved to {item.redirect}" if item.redirect else f"HTTP {status}")


def _read(item: ReadPage, body: bytes, purpose: Purpose) -> ReadPage:
    index, with_links = purpose is not Purpose.CLASSIFY, purpose is Purpose.CRAWL
    data, encoding = decode(body, item.content_type)
    page = ParsedPage(data, item.url, encoding)
    titled = partial(
        replace, item, body=None, title=page.title, truncated=item.truncated or page.notes.truncated
    )
    if refresh := navigation.redirect_by(page, item.refresh or page.meta.get("refresh", "")):
        return _refreshing(
            titled(navigation=navigation.navigation(page, "")) if with_links else titled(), *refresh
        )
    measures = extraction.measure(page)
    junk = diagnose(page, measures)
    if with_links and (junk is None or junk[0] in _MAY_LEAD_ON):
        titled = partial(titled, navigation=navigation.navigation(page, item.refresh))
    if junk:
        return titled().failed(*junk)
    features, text = extraction.features_of(page, measures, index)
    if not index:
        return titled(state=PageState.OK, features=features)
    signature, selectors = signature_of(page)
    return titled(
        state=PageState.OK,
        features=features,
        text=text,
        signature=signature,
        selectors=selectors,
        site_links=navigation.site_links(page),
        canonical_url=navigation.canonical_url(page),
        noindex_tag=not navigation.robots_told(page, "noindex").isdisjoint(SEARCH_ENGINES),
        digest=extraction.content_digest(page),
        steady_digest=extraction.steady_digest(page),
        wording=extraction.wording_digest(features),
    )


def _refreshing(item: ReadPage, seconds: int, target: str) -> ReadPage:
    """Return the page as a redirect. One without a wait is permanent, as search engines take it."""
    item = replace(item, redirect=target, is_temporary=seconds > 0)
    return item.failed(PageState.REDIRECT, f"refreshes to {target}")
