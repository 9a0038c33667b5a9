"""Bytes to features: the one path that every page takes, crawled or read from a file."""

from __future__ import annotations

from dataclasses import dataclass

from pageshape.features import extraction
from pageshape.features.decoding import NotAPageError, decode
from pageshape.features.junk import diagnose
from pageshape.features.links import forbids_following
from pageshape.features.page import PageFeatures
from pageshape.features.parsed import ParsedPage
from pageshape.features.parsing import parse
from pageshape.features.text import SearchText
from pageshape.templates.signatures import template_signature


@dataclass(frozen=True)
class Extraction:
    """What some bytes turned out to be. `features` is there only when `state` is ok."""

    state: str
    detail: str = ""
    title: str = ""
    features: PageFeatures | None = None
    text: SearchText = SearchText()  # noqa: RUF009
    template: bytes = b""
    links: tuple[tuple[str, str], ...] = ()  # to follow: URL and anchor text
    feeds: tuple[str, ...] = ()
    redirect: str = ""
    truncated: bool = False
    digest: int = 0  # of all that is drawn, and where it links
    wording: int = 0  # of the set of words, numbers aside


def extract(body: bytes, url: str = "", content_type: str = "", *, index: bool = True) -> Extraction:
    """Decode, parse once and measure. Never raises for bad input: `state` says what was wrong.

    Without `index` the features serve only to classify: what crawling, storing and comparing
    need is left out.
    """
    try:
        return _extract(ParsedPage(parse(decode(body, content_type)), url, with_spans=index), index)
    except NotAPageError as refusal:
        return Extraction(refusal.state, refusal.detail)


def _extract(page: ParsedPage, index: bool) -> Extraction:
    if target := extraction.refresh_target(page):
        return Extraction("redirect", f"refreshes to {target}", page.title, redirect=target)
    measures, truncated = extraction.measure(page), page.document.truncated
    if junk := diagnose(page.document, page.tree, page.title, page.words.source, measures):
        return Extraction(*junk, page.title, truncated=truncated)
    features, text = extraction.features_of(page, measures, index)
    if text is None:
        return Extraction("ok", title=page.title, features=features, truncated=truncated)
    nofollow = forbids_following(f"{page.meta.get('robots', '')},{page.meta.get('pageshape', '')}")
    return Extraction(
        "ok",
        title=page.title,
        features=features,
        text=text,
        template=template_signature(page.document, page.tree, measures, page.meta.get("generator", "")),
        links=() if nofollow else page.links.to_follow(),
        feeds=() if nofollow else page.links.feeds(),
        truncated=truncated,
        digest=extraction.content_digest(page),
        wording=extraction.wording_digest(features),
    )
