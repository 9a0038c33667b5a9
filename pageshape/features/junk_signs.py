"""What a page says in the places where a notice would stand, and how much it has besides."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from importlib import resources

from pageshape.features.arrays import Mask, places_of
from pageshape.features.parsed import ParsedPage
from pageshape.features.tags import HEADING_TAGS, INLINE

_ACCENTS = re.compile("[\u0300-\u036f]")
FEW_LINKS = 15
_PARTS = re.compile(r" [-|–—·:»/~•]+ |: |\|")
_QUERY = re.compile(r"[?&](?:q|s|query|search\w*|keywords?|term|text|wd)=|/search\b", re.IGNORECASE)
_AUTHOR = re.compile(r"\b(?:avatar|author|byline|postprofile)\b")
_QUOTED = re.compile(r"[\"“„«「][^\"“”„«»「」]{0,200}[\"“”»」]")
_DOMAIN = re.compile(r"(?:welcome to )?(?:[\w-]+\.)+(?!html?|php|aspx?|js\b)[a-z]{2,12}")
_BARE_WORDS = 120
_LABEL_CHARACTERS = 160
_LEAD_CHARACTERS = 400
_LEAD_BLOCKS = 6
_TEXT_CHARACTERS = 20_000


def plain(text: str) -> str:
    """In lower case, without accents, and with single spaces.

    >>> plain(" Página  NÃO encontrada ")
    'pagina nao encontrada'
    """
    return " ".join(_without_accents(text.lower()).split())


def says(name: str, *texts: str) -> bool:
    """Whether any of these plain texts holds a cue of the list with this name."""
    return any(map(_cue(name).search, texts))


def count(name: str, text: str) -> int:
    return len(_cue(name).findall(text))


def is_label(name: str, labels: Iterable[str]) -> bool:
    """Whether any of these plain texts is such a label, and nothing else."""
    return any(map(_cue(f"{name}_label").fullmatch, labels))


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).replace("ı", "i")
    return unicodedata.normalize("NFC", bare)


@cache
def _lists() -> dict[str, list[str]]:
    return tomllib.loads(resources.files(__package__).joinpath("junk_phrases.toml").read_text("utf-8"))


@cache
def _cue(name: str) -> re.Pattern[str]:
    """Compiled when first needed: most pages are too large to be asked about any."""
    either = _without_accents("|".join(_lists()[name]))
    return re.compile(rf"\W*(?:{either})\W*" if name.endswith("_label") else either)


class Signs:
    """All text is `plain`, and is read only when a rule asks for it."""

    def __init__(self, page: ParsedPage, measures: Mapping[str, float]) -> None:
        self.page, self.measures = page, measures
        self.main_words = int(page.tree.words[page.tree.main].sum())
        self.title = plain(page.title)

    @cached_property
    def own_words(self) -> int:
        """In the main region, outside links and menus."""
        tree = self.page.tree
        return int(tree.words[tree.main & ~tree.within("a select")].sum())

    @cached_property
    def is_bare(self) -> bool:
        """Whether it has no site around it."""
        return self.measures["links"] < FEW_LINKS and self.measures["words"] < _BARE_WORDS

    @cached_property
    def is_named_by_domain(self) -> bool:
        return any(map(_DOMAIN.fullmatch, self.labels))

    @cached_property
    def text(self) -> str:
        """Of the whole page, in reading order, so that a phrase may run across inline tags."""
        return plain(" ".join(self.page.document.texts)[:_TEXT_CHARACTERS])

    @cached_property
    def body(self) -> str:
        return self.text.removeprefix(self.title).strip()

    @cached_property
    def headings(self) -> list[str]:
        """The first `h1`, and the first headings of the main region. A hidden one says nothing."""
        tree = self.page.tree
        shown = tree.where(HEADING_TAGS) & (tree.text > 0) & ~tree.overlay
        shown &= self.page.links.text < tree.text  # or it names another page
        first = places_of(shown & tree.where("h1"))[:1].tolist()
        first += places_of(shown & tree.main)[: 1 if self.own_words > 80 else 2].tolist()
        return [self._text_of(index)[:_LABEL_CHARACTERS] for index in dict.fromkeys(first)]

    @cached_property
    def labels(self) -> list[str]:
        """The title and headings, whole and in parts; on a page of few words, its first lines too."""
        whole = [self.title, *self.headings, *(self.lines[:2] if self.own_words < 40 else ())]
        parts = (part for text in whole for part in (text, *_PARTS.split(text)))
        return [part for part in dict.fromkeys(parts) if len(part) <= _LABEL_CHARACTERS]

    @cached_property
    def lines(self) -> list[str]:
        """The first blocks of the main region that are more than links."""
        return self.lines_of(self.page.main.blocks > 0)

    def lines_of(self, blocks: Mask) -> list[str]:
        tree, document, lines = self.page.tree, self.page.document, []
        for index in places_of(blocks)[:_LEAD_BLOCKS].tolist():
            pieces = [document.text(index)]
            for child in tree.children(index):
                pieces += [
                    *(document.texts_in(child) if INLINE[tree.tags[child]] else ()),
                    document.tail(child),
                ]
            lines.append(plain(" ".join(pieces)[:_LEAD_CHARACTERS]))
        return lines

    @cached_property
    def headline(self) -> str:
        """The title and headings, without what they quote."""
        return _QUOTED.sub("", "\n".join([self.title, *self.headings]))

    @cached_property
    def lead(self) -> str:
        """How the main region begins, or all of a bare page, without what it quotes."""
        if self.is_bare:
            return _QUOTED.sub("", self.body)
        return _QUOTED.sub("", " ".join(self.lines)[:_LEAD_CHARACTERS])

    @cached_property
    def asks_for_input(self) -> bool:
        """More than a search box, or an address to send news to."""
        tree = self.page.tree
        kinds = self.page.attributes("input", "type")
        has_password = any(kind == "password" and tree.main[index] for index, kind in kinds.items())
        return bool(has_password or self.measures["main_inputs"] > 3 or self.page.main.count("textarea"))

    @cached_property
    def asks_only_for_password(self) -> bool:
        """A login asks for a name too."""
        kinds = set(self.page.attributes("input", "type").values())
        return "password" in kinds and kinds.isdisjoint(("", "text", "email"))

    @cached_property
    def is_in_use(self) -> bool:
        """Whether it is a discussion, a search or a cart: the last two are real pages with nothing in them."""
        is_search = bool(_QUERY.search(self.page.url))
        return self.is_discussion or is_search or says("no_results", self.headline, self.lead)

    @cached_property
    def is_discussion(self) -> bool:
        """Whether it is an article or a thread, which may well be about an error."""
        has_author = _AUTHOR.search(" ".join(self.page.document.column("class", self.page.tree.main)[1]))
        has_examples = not self.is_bare and self.page.main.count("pre")
        names = [_DOMAIN.sub("", text) for text in (self.title, *self.headings[:1])]
        is_titled_so = says("discussion", *names)
        topics = (part for name in names for part in _PARTS.split(name) if says("topic", part))
        is_told_of = says("missing", *topics) or says("complaint", self.lead)
        return bool(self.measures["posts"] or has_author or has_examples or is_titled_so or is_told_of)

    def _text_of(self, index: int) -> str:
        return plain(" ".join(self.page.document.texts_in(index))[:_LEAD_CHARACTERS])
