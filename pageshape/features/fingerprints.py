"""Whether two pages are one and the same, apart from their frame, an echoed URL, dates and tokens.

Only the title and the main region are compared, so that short pages in one large frame stay apart.
"""

from __future__ import annotations

import json
import re
import zlib
from collections import Counter
from dataclasses import astuple, dataclass
from urllib.parse import unquote, unquote_plus

from pageshape.features.arrays import Mask, hash_text, places_of
from pageshape.features.decoding import decode, gunzip
from pageshape.features.parsed import ParsedPage
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import tag_set
from pageshape.features.words import BREAK, split

_MAX_VARYING_RUNS = 6  # a table of other numbers is another page
_DATE_REACH = 4  # words on either side of a year or a time, which may be the names of a day and a month
_TOKEN_LETTERS = 20  # no word has as many
# A page with scripts is a shell with fewer words than this: anyway, if it has a mount point, and once they have run.
_SHELL_WORDS, _APP_WORDS, _RENDERED_WORDS = 3, 50, 2
_YEAR_OR_TIME = re.compile(r"\b20\d\d\b|\d:\d\d")
_MOUNT_POINT = re.compile(r"(?:__?)?(?:root|app|application|next|nuxt|main-?app|react-?root|svelte)")

# A run of text: the hashes of all its words, and of those that may vary.
Run = tuple[list[int], list[int]]


@dataclass(frozen=True)
class Fingerprint:
    """Only hashes, so it keeps nothing readable of the page."""

    shape: int  # of the main region's tags
    words: int  # in the whole page
    runs: list[Run]  # the title, and the main region's text
    sources: int  # of the main region's pictures and frames
    addresses: list[int]  # where the page says that it really is

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps(astuple(self)).encode())

    @classmethod
    def from_bytes(cls, data: bytes) -> Fingerprint:
        return cls(*json.loads(zlib.decompress(data)))

    def is_at(self, url: str) -> bool:
        """Whether this is the page's own address, with any query."""
        return _address(url) in self.addresses

    def matches(self, other: Fingerprint) -> bool:
        if (self.shape, self.sources, len(self.runs)) != (other.shape, other.sources, len(other.runs)):
            return False
        varying = [(one, two) for one, two in zip(self.runs, other.runs, strict=True) if one[0] != two[0]]
        return len(varying) <= _MAX_VARYING_RUNS and all(
            _explains(one, two) and _explains(two, one) for one, two in varying
        )


def of_page(body: bytes, url: str, content_type: str) -> Fingerprint:
    return _fingerprint(_parsed(body, url, content_type))


def of_answer(body: bytes, url: str, content_type: str, is_rendered: bool) -> Fingerprint | None:
    """Of what a URL that cannot exist gave. None if real pages may well look the same."""
    page = _parsed(body, url, content_type)
    inputs, content = page.attributes("input", "type"), _content(page.tree)
    is_login = any(kind == "password" and content[index] for index, kind in inputs.items())
    return None if is_login or _is_shell(page, is_rendered) else _fingerprint(page)


def shape_of(tree: Skeleton) -> int:
    """Stored features give this too, so most pages are told apart without being parsed again."""
    return zlib.crc32(tree.tags[_content(tree)].astype("<i4").tobytes())


def _content(tree: Skeleton) -> Mask:
    """The main region. That of a short page takes in a frame that outweighs it, which is left out here."""
    is_core = tree.where("main") | tree.where("h1")
    if not (is_core & tree.main).any():
        return tree.main
    frame = tag_set("header nav aside footer").take(tree.tags) & (tree.totals(is_core) == 0)
    return tree.main & ~tree.inside(frame & ~tree.inside(tree.where("main") | tree.where("article")))


def _parsed(body: bytes, url: str, content_type: str) -> ParsedPage:
    data, encoding = decode(gunzip(body)[0], content_type)
    return ParsedPage(data, url, encoding)


def _fingerprint(page: ParsedPage) -> Fingerprint:
    content = _content(page.tree)
    echoed = {*split(page.url), *split(unquote(page.url)), *split(unquote_plus(page.url))}
    runs = [_run(text, echoed) for text in (page.title, *_texts(page, content))]
    shown = (page.attributes(tag, "src") for tag in ("img", "iframe", "frame", "video", "source", "embed"))
    sources = [to.partition("?")[0] for found in shown for at, to in found.items() if content[at]]
    return Fingerprint(
        shape_of(page.tree), page.shown_words, runs, hash_text(" ".join(sources)), _own_addresses(page)
    )


def _texts(page: ParsedPage, content: Mask) -> list[str]:
    """One for each element, so that pages of one shape have as many."""
    document, children = page.document, page.tree.children
    return [
        " ".join([document.text(one), *map(document.tail, children(one))])
        for one in places_of(content).tolist()
    ]


def _run(text: str, echoed: set[str]) -> Run:
    words = split(text.replace(BREAK, " "))
    has_digit = [any(map(str.isdigit, word)) for word in words]
    reach = _DATE_REACH if _YEAR_OR_TIME.search(text) else 0
    varying = {
        word
        for place, word in enumerate(words)
        if word in echoed
        or (len(word) >= _TOKEN_LETTERS and word.isascii())
        or any(has_digit[max(0, place - reach) : place + reach + 1])
    }
    return list(map(hash_text, words)), sorted(map(hash_text, varying))


def _explains(run: Run, other: Run) -> bool:
    """Whether all the words that only the first has are such as vary."""
    return set(Counter(run[0]) - Counter(other[0])).issubset(run[1])


def _own_addresses(page: ParsedPage) -> list[int]:
    """Its canonical URL, where its forms lead, and what it links to by its own name."""
    document, tree = page.document, page.tree
    hrefs = [
        one.get("href", "") for one in document.every("link") if "canonical" in one.get("rel", "").lower()
    ]
    hrefs += [one.get("content", "") for one in document.every("meta") if one.get("property") == "og:url"]
    hrefs += [one.get("action", "") for one in document.every("form")]
    heading = " ".join(text for one in places_of(tree.where("h1"))[:1] for text in document.texts_in(one))
    name = set(split(f"{page.title} {heading}"))
    for index, href in page.links.hrefs.items():
        label = split(" ".join(document.texts_in(index)))
        is_logo = not label and not tree.main[index]
        if is_logo or (label and name.issuperset(label)):
            hrefs.append(href)
    return sorted({_address(url) for href in hrefs if href and (url := page.links.resolve(href))})


def _address(url: str) -> int:
    return hash_text(url.partition("://")[2].partition("?")[0].rstrip("/"))


def _is_shell(page: ParsedPage, is_rendered: bool) -> bool:
    """Whether scripts are left to fill it, so that every route of the site is served as this."""
    words = int((page.tree.words - page.links.words)[_content(page.tree)].sum())
    if not words:  # whatever tells its pages apart is not where it is looked for
        return True
    if not page.notes.scripts or words >= (_RENDERED_WORDS if is_rendered else _APP_WORDS):
        return False
    ids = map(str.lower, page.document.values("id").values())
    return words < _SHELL_WORDS or any(map(_MOUNT_POINT.fullmatch, ids))
