"""A stored page as plain text: enough to tell what it is, with none of its markup."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

from pageshape.features.decoding import NotAPageError, decode
from pageshape.features.document import Document
from pageshape.features.parsed import ParsedPage
from pageshape.features.tags import HEADINGS, INLINE
from pageshape.store import kept_html, pages
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage

_READ_BYTES = 2 << 20
_LONGEST_BLOCK = 1200  # characters
_LEAST_MAIN_WORDS = 5  # with fewer, the frame is all that there is to read
_CONTROLS = "input select textarea button"


@dataclass(frozen=True)
class Block:
    text: str
    level: int = 0  # of a heading


@dataclass(frozen=True)
class Reading:
    """`blocks` are the main text in order. Without kept HTML, there are only the page's distinct `words`."""

    blocks: list[Block] = field(default_factory=list)
    description: str = ""
    controls: list[str] = field(default_factory=list)  # what its form fields and buttons are called
    words: list[str] = field(default_factory=list)
    is_cut: bool = False

    @property
    def headings(self) -> list[Block]:
        return [block for block in self.blocks if block.level]

    def start(self, characters: int) -> list[Block]:
        """As many blocks as come to about this length."""
        for place, block in enumerate(self.blocks):
            if (characters := characters - len(block.text) - 20) < 0:
                return self.blocks[: place + 1]
        return self.blocks


def read(store: Store, row: StoredPage) -> Reading:
    try:
        if kept := kept_html.read(store, row.html):
            markup = decode(kept.body, kept.content_type).utf8
            page = ParsedPage(markup[:_READ_BYTES], row.url)
            return _reading(page, is_cut=len(markup) > _READ_BYTES)
    except (ValueError, NotAPageError):  # it is damaged
        pass
    return Reading(words=pages.words(store, row.id))


def _reading(page: ParsedPage, is_cut: bool) -> Reading:
    tree = page.tree
    shown = tree.main if page.main.words >= _LEAST_MAIN_WORDS else tree.body
    shown = shown | (tree.body & tree.within("h1"))
    fields = (shown & page.where(_CONTROLS)).nonzero()[0].tolist()
    names = (_control_name(page.document, index) for index in fields)
    blocks = _blocks(page, (shown & ~tree.within("select")).tolist())
    is_cut |= any(len(block.text) > _LONGEST_BLOCK for block in blocks)
    return Reading(
        [Block(_shortened(block.text, _LONGEST_BLOCK), block.level) for block in blocks],
        _shortened(" ".join(page.meta.get("description", "").split()), 300),
        list(dict.fromkeys(filter(None, names))),
        is_cut=is_cut,
    )


def _blocks(page: ParsedPage, shown: list[bool]) -> list[Block]:
    """Each run of text between the edges of block elements. A table's row, or a heading, is one run."""
    tree, document = page.tree, page.document
    is_heading = HEADINGS[tree.tags]
    in_heading = tree.inside(is_heading) & ~is_heading
    is_edge = (
        (~INLINE[tree.tags] & ~page.where("td th img label input button") & ~in_heading)
        | page.where("br") & ~in_heading
    ).tolist()
    is_spaced, parents = (~INLINE[tree.tags] | page.where("br")).tolist(), tree.parents.tolist()
    blocks, run = list[Block](), list[str]()
    for (index, is_start, text), (_, another_starts, _) in pairwise([*document.walk(), (0, False, "")]):
        if is_edge[index]:
            if any(map(str.isalnum, line := " ".join("".join(run).split()))):
                blocks.append(
                    Block(line, int(document.tag(index)[1]) if is_heading[index] and not is_start else 0)
                )
            run = []
        owner = index if is_start else parents[index]
        # The parser may drop the blanks between neighbouring elements.
        is_between = another_starts and not (is_start or text)
        run += [" " if is_spaced[index] or is_between else "", text if shown[owner] else ""]
    return blocks


def _control_name(document: Document, index: int) -> str:
    element = document.attributes(index)
    kind = element.get("type", "").lower()
    if kind == "hidden":
        return ""
    own = (
        " ".join(document.texts_in(index))
        if document.tag(index) == "button"
        else element.get("value", "")
        if kind in ("submit", "button")
        else ""
    )
    names = (own, *(element.get(name, "") for name in ("aria-label", "placeholder", "name")), kind)
    return _shortened(" ".join(next(filter(str.strip, names), "").split()), 40)


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest].rstrip()}…"
