"""Bytes to features: the one path that every page takes, crawled or read from a file."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Any

import numpy as np

from pageshape import urls
from pageshape.features import signals
from pageshape.features.arrays import Ints, hash_text
from pageshape.features.decoding import NotAPageError, decode
from pageshape.features.hints import add_hints
from pageshape.features.junk import diagnose
from pageshape.features.measures import measure
from pageshape.features.names import clear_false_roles, read_names
from pageshape.features.page import MEASURES, PageFeatures, in_thousandths, named_measures
from pageshape.features.parsing import Document, parse
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import tag_set
from pageshape.features.text import (
    FIELDS,
    LEARNED_FIELDS,
    NO_ANCHORS,
    Terms,
    Words,
    index_anchors,
    index_terms,
    phrases,
    read_words,
)
from pageshape.features.words import NUMBER, STOP
from pageshape.limits import MAX_LINKS
from pageshape.templates.signatures import template_signature

_CELLS = tag_set("td th")
_READ_META = ("description", "generator", "refresh", "robots", "pageshape")
_INDEXED_WORDS = 1000
_TARGET_MASK = 0xFFFFFF  # enough to tell whether two pages link to the same one
_REFRESH = re.compile(r"\s*[0-5](?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.IGNORECASE)


@dataclass(frozen=True)
class SearchText:
    """Distinct words for the full-text index, by where they stand."""

    headings: str = ""
    emphasis: str = ""
    body: str = ""

    @property
    def words(self) -> list[str]:
        return f"{self.headings} {self.emphasis} {self.body}".split()


@dataclass(frozen=True)
class Extraction:
    """What some bytes turned out to be. `features` is there only when `state` is ok."""

    state: str
    detail: str = ""
    title: str = ""
    features: PageFeatures | None = None
    text: SearchText = SearchText()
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
        return _extract(parse(decode(body, content_type)), url, index)
    except NotAPageError as refusal:
        return Extraction(refusal.state, refusal.detail)


def _extract(document: Document, url: str, index: bool) -> Extraction:
    meta = _meta(document)
    titles = [element.text or "" for element in document.every("title")[:1]]
    title = " ".join("".join(titles).split())[:300]
    words = read_words(document, meta.get("description", "")[:1000])
    names = read_names(document)
    skeleton = _skeleton(document, words, names.roles, spanned=index)
    terms, position, first = index_terms(words, skeleton, FIELDS if index else LEARNED_FIELDS)

    base = next((href for e in document.every("base") if (href := e.get("href"))), None)
    resolve = urls.resolver((base and urls.resolver(url)(base)) or url)
    anchors = np.flatnonzero(skeleton.where("a")).tolist()
    hrefs = {i: href for i in anchors if (href := document.elements[i].get(b"href")) is not None}
    is_link = np.zeros(len(skeleton), dtype=bool)
    is_link[list(hrefs)] = True
    resolved = {href: resolve(href) for href in islice(dict.fromkeys(hrefs.values()), MAX_LINKS)}
    leaving = {i: to for i, href in hrefs.items() if (to := resolved.get(href)) and to != url}

    shapes, stories = signals.link_shapes(dict.fromkeys(leaving.values()))
    measures = measure(document, skeleton, words, is_link)
    measures |= _link_measures(url, hrefs, leaving, stories, skeleton)
    measures = named_measures(in_thousandths(map(measures.__getitem__, MEASURES)))
    refresh = _REFRESH.match(meta.get("refresh", ""))
    if refresh and measures["words"] < 50 and (target := resolve(refresh[1])) and target != url:
        return Extraction("redirect", f"refreshes to {target}", title, redirect=target)
    if junk := diagnose(document, skeleton, title, words.source, measures):
        return Extraction(*junk, title, truncated=document.truncated)

    short, owners = phrases(words)
    bags = {
        "names": signals.bag(names.terms),
        "main_names": signals.bag(names.terms[skeleton.main[names.owners]]),
        "declared": signals.bag_of(signals.declarations(document, skeleton.tags, names.declared)),
        "links": signals.bag(shapes),
        "phrases": signals.bag(short[skeleton.main[owners]]),
    }
    features = PageFeatures(url, words.language, skeleton, terms, NO_ANCHORS, bags, measures)
    if not index:
        return Extraction("ok", title=title, features=features, truncated=document.truncated)
    add_hints(document, skeleton, names)
    targets = np.array(list(map(hash_text, leaving.values())), np.int64) & _TARGET_MASK
    windows = index_anchors(words, position, skeleton, np.array(list(leaving), np.int64), targets)
    nofollow = forbids_following(f"{meta.get('robots', '')},{meta.get('pageshape', '')}")
    addresses = " ".join(map(urls.without_tokens, resolved))
    return Extraction(
        "ok",
        title=title,
        features=replace(features, anchors=windows),
        text=_search_text(words, terms, first),
        template=template_signature(document, skeleton, measures, meta.get("generator", "")),
        links=() if nofollow else _links(document, skeleton, leaving, resolve),
        feeds=() if nofollow else _feeds(document.root, resolve),
        truncated=document.truncated,
        digest=_digest(skeleton.tags, skeleton.depths, words.terms, np.array([hash_text(addresses)])),
        wording=_digest(terms.terms[terms.terms & NUMBER == 0]),
    )


def forbids_following(directives: str) -> bool:
    """Whether a robots meta tag or X-Robots-Tag value says not to follow the page's links."""
    return not {"nofollow", "none"}.isdisjoint(re.split(r"[\s,;]+", directives.lower()))


def _meta(document: Document) -> dict[str, str]:
    found: dict[str, str] = {}
    for element in document.every("meta"):
        name = (element.get(b"name") or element.get(b"http-equiv") or "").strip().lower()
        if name not in _READ_META:
            continue
        content = element.get("content", "")
        found[name] = f"{found[name]},{content}" if name == "robots" and name in found else content
    return found


def _skeleton(document: Document, words: Words, roles: Ints, spanned: bool) -> Skeleton:
    tags = document.tags
    spans = np.zeros((2, len(tags)), np.int64)
    for index in np.flatnonzero(_CELLS[tags]).tolist() if spanned else ():
        for row, name in enumerate((b"colspan", b"rowspan")):
            value = document.elements[index].get(name)
            if value and (number := re.match(r"\s*([0-9]{1,4})", value)):
                spans[row, index] = min(max(int(number[1]) - 1, 0), 255)
    counts = np.bincount(words.owners[words.drawn], minlength=len(tags))
    skeleton = Skeleton(tags, document.depths, counts, roles, *spans)
    vars(skeleton)["parents"] = document.parents  # fills the cached property
    clear_false_roles(skeleton)
    return skeleton


def _link_measures(
    url: str, hrefs: dict[int, str], leaving: dict[int, str], stories: int, skeleton: Skeleton
) -> dict[str, float]:
    home = url.split("/", 3)[2].removeprefix("www.") if urls.is_web(url) else "\0"
    hosts = {index: to.split("/", 3)[2] for index, to in leaving.items()}
    outside = [index for index, host in hosts.items() if not host.endswith(home)]
    main = skeleton.main
    in_main = max(1, int(main[list(hrefs)].sum()))
    distinct = max(1, len(set(leaving.values())))
    long = (skeleton.text[list(leaving)] >= 5).tolist()
    headlines = set(compress(leaving.values(), long))
    headlines.difference_update(leaving[index] for index in outside)
    return {
        "story_links": stories,
        "story_link_share": stories / distinct,
        "own_headlines": len(headlines),
        "own_headline_share": len(headlines) / distinct,
        "external_links": len(outside),
        "external_hosts": len({hosts[index] for index in outside}),
        "external_share": main[outside].sum() / in_main,
        "fragment_share": sum("#" in href[:-1] for href in hrefs.values()) / max(1, len(hrefs)),
    }


def _links(
    document: Document, skeleton: Skeleton, leaving: dict[int, str], resolve: Any
) -> tuple[tuple[str, str], ...]:
    found: dict[str, str] = {}
    for index, target in leaving.items():
        element = document.elements[index]
        if not found.get(target) and "nofollow" not in element.get("rel", "").lower():
            text = element.text if len(element) == 0 else " ".join(islice(element.itertext(), 20))
            found[target] = (text or "").strip()[:100]
    for element in document.root.iter("frame", "area"):
        if target := resolve(element.get("src") or element.get("href") or ""):
            found.setdefault(target, "")
    return tuple(found.items())[:MAX_LINKS]


def _feeds(root: Any, resolve: Any) -> tuple[str, ...]:
    links = root.iterfind("head/link[@type]")
    hrefs = [e.get("href", "") for e in links if re.search(r"(rss|atom)\+xml", e.get("type"))]
    return tuple(filter(None, map(resolve, hrefs[:1])))


def _search_text(words: Words, terms: Terms, first: Ints) -> SearchText:
    """The commonest words, each under the first of the three fields that has it."""
    left = terms.terms & STOP == 0
    parts = []
    for field in ("heading", "font", "content"):
        counts = terms.counts[FIELDS.index(field)] * left
        order = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _INDEXED_WORDS)]
        left[order] = False
        parts.append(" ".join(word[:40] for word in words.tokens.spell(words.places[first[order]])))
    return SearchText(*parts)


def _digest(*arrays: Ints) -> int:
    state = hashlib.blake2b(digest_size=7)
    for array in arrays:
        state.update(array.astype("<i4").tobytes())
    return int.from_bytes(state.digest())
