"""A parsed page, as the declarations of traits, measures and blocks see it."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np

from pageshape.core import urls
from pageshape.core.limits import MAX_LINKS
from pageshape.features import signals
from pageshape.features.arrangement import Repeats, layout_tables
from pageshape.features.arrays import Ints, Mask, Memo, count, places_of
from pageshape.features.document import Document
from pageshape.features.names import clear_false_roles, read_names
from pageshape.features.parsing import parse
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.tags import HEADING_TAGS, INLINE, TAG_ID, TagCounter, tag_set
from pageshape.features.text import Words, read_words
from pageshape.features.words import NUMBER, own_title, split

_POST = "post postbit message reply answer comment"
_COMMENT = "comment kommentar commentaire comentario"
_LEAST_WORDS = 5
_MAX_WEIGHED = 3000  # elements
_PROSE_WORDS = 12  # in one block
_HEADLINE_WORDS = 5
_READ_META = ("description", "generator", "refresh", "color-scheme")
_TITLE_CHARACTERS = 300
_DESCRIPTION_CHARACTERS = 1000
ANCHOR_CHARACTERS = 100
_SPAN = re.compile(r"\s*([0-9]{1,4})")
_ROOTED = ("/", "https://", "http://")


def posts(page: ParsedPage) -> int:
    if not (named := page.names.having(_POST)).any():
        return 0
    return _repeats(page, named & (page.tree.main | page.tree.inside(page.tree.roles == Role.COMMENTS)))


def comments(page: ParsedPage) -> int:
    if not (named := page.names.having(_COMMENT)).any():
        return 0
    return _repeats(page, named & ~page.tree.frame & ~page.tree.within("form"))


def _repeats(page: ParsedPage, named: Mask) -> int:
    """Of these elements, the members of the kind that holds most words. Wrappers do not repeat."""
    chosen = places_of(named & (page.tree.text >= _LEAST_WORDS))[:_MAX_WEIGHED]
    kinds: dict[tuple[str, str], list[int]] = {}
    for index in chosen.tolist():
        classes = page.names.labels[page.names.class_of.item(index)]
        first = "".join(filter(str.isalpha, "".join(classes.split(maxsplit=1)[:1])))
        kinds.setdefault((page.document.tag(index), first), []).append(index)
    repeated = [members for (tag, _), members in kinds.items() if len(members) > 1 or tag == "li"]
    return len(max(repeated, key=lambda members: page.tree.text[members].sum(), default=()))


class MainRegion:
    """`words` and `size` are at least 1, so that they can divide."""

    def __init__(self, tree: Skeleton, text: Words, links: Links) -> None:
        main, is_link, link_words = tree.main, links.mask, links.words
        self._tree = tree
        self._words = tree.words * main
        self.count = TagCounter(tree.tags[main])
        self._terms = text.terms[text.drawn & main[text.owners]]
        self.words = max(1, int(self._words.sum()))
        self.size = max(1, count(main))
        self.link_words = int(link_words[main].sum())
        self.links = main & is_link
        self.headings = main & tree.where(HEADING_TAGS)
        self.images = main & tree.where("img")
        self.linking = links.is_around | links.is_inside  # holds a link, or is in one
        self.linked_headings = count(self.headings & self.linking)
        self.paragraphs = tree.text[main & tree.where("p")]  # the words of each
        # For each block element, its own words outside links; then, for each parent, those of its
        # longer blocks. The second is high for one long text, and low for many short ones.
        block_of = tree.nearest(~INLINE[tree.tags])
        self.blocks = np.bincount(block_of[main], (tree.words - link_words)[main], 1)
        self.prose = np.bincount(
            tree.parents[: len(self.blocks)], self.blocks * (self.blocks >= _PROSE_WORDS)
        )

    def share_in(self, tags: str) -> float:
        """The share of the words that stand inside any of these tags."""
        return float(self._words @ self._tree.within(tags) / self.words)

    def block_share(self, chosen: Mask) -> float:
        return float(self.blocks[chosen].sum() / self.words)

    def per_heading(self, total: float) -> float:
        return total / max(1, count(self.headings))

    def share_of_terms(self, flag: int) -> float:
        """The share of the words that are of one kind, `STOP` or `NUMBER`."""
        return float(np.count_nonzero(self._terms & flag) / max(1, len(self._terms)))


@lru_cache(maxsize=32)
def _resolved_on(origin: str, encoding: str) -> Memo[str | None]:
    """Return a cache of the links that lead to the same place from any page of an origin, as a menu's do."""
    return Memo(urls.resolver(f"{origin}/", encoding), 2000)


class Links:
    """The keys of `hrefs`, `leaving` and `external` are positions of `a` elements."""

    def __init__(self, document: Document, tree: Skeleton, text: Words, url: str, encoding: str) -> None:
        self._document, self._tree, self._text, self._url = document, tree, text, url
        base = next((href for element in document.every("base") if (href := element.get("href"))), None)
        base = (base and urls.resolver(url)(base)) or url
        self.resolve = urls.resolver(base, encoding)
        anchors, hrefs = document.column("href", tree.where("a"))
        self.hrefs = dict(zip(anchors.tolist(), hrefs, strict=True))
        self.mask: Mask = np.zeros(len(tree), dtype=bool)
        self.mask[anchors] = True
        self.is_inside, self.is_around = tree.inside(self.mask), tree.totals(self.mask) > 0  # or is one
        self.words: Ints = tree.words * self.is_inside  # of each element, if it is in a link
        self.text = tree.totals(self.words)  # the same for each subtree
        distinct = islice(dict.fromkeys(self.hrefs.values()), MAX_LINKS)
        known = _resolved_on(urls.origin(base), encoding) if urls.is_web(base) else None
        self.resolved = {
            href: known[href] if known is not None and href.startswith(_ROOTED) else self.resolve(href)
            for href in distinct
        }
        self.leaving = {
            i: to for i, href in self.hrefs.items() if (to := self.resolved.get(href)) and to != url
        }
        self._targets = dict.fromkeys(self.leaving.values())
        self.shapes, self.stories = signals.link_shapes(self._targets)

    @cached_property
    def external(self) -> dict[int, str]:
        """The host of each link that leaves the page's own."""
        start = f"{urls.origin(self._url)}/" if urls.is_web(self._url) else "\0"
        hosts = {index: to.split("/", 3)[2] for index, to in self.leaving.items() if not to.startswith(start)}
        if not urls.is_web(self._url):
            return hosts
        home = self._url.split("/", 3)[2].removeprefix("www.")
        return {index: host for index, host in hosts.items() if not f".{host}".endswith(f".{home}")}

    @cached_property
    def texts(self) -> dict[int, str]:
        """The start of each link's text, on one line. A link that is never closed ends at the next."""
        inside = self._document.texts_in
        return {
            one: " ".join(" ".join(inside(one, 20, following)).split())[:ANCHOR_CHARACTERS]
            for one, following in zip(self.hrefs, [*self.hrefs, None][1:], strict=True)
        }

    @cached_property
    def own_headlines(self) -> int:
        """How many pages of the same host are linked by a headline's worth of words."""
        is_long = (self._tree.text >= _HEADLINE_WORDS).tolist()
        return len(
            {to for index, to in self.leaving.items() if is_long[index] and index not in self.external}
        )

    @property
    def fragments(self) -> int:
        return sum("#" in href[:-1] for href in self.hrefs.values() if "#" in href)

    @property
    def page_numbers(self) -> int:
        """How many links read "2" or "3" and are not footnotes."""
        owners = self._text.owners[self._text.terms & NUMBER > 0]
        has_number = np.bincount(owners, minlength=len(self._tree)) > 0
        lone_numbers = places_of(self.mask & (self._tree.text == 1) & has_number).tolist()
        texts = {index: self._document.text(index).strip() for index in lone_numbers}
        return sum(text in ("2", "3") and "#" not in self.hrefs[index] for index, text in texts.items())

    def per_target(self, total: int) -> float:
        return total / max(1, len(self._targets))


class ParsedPage:
    """Elements are known by their position in document order, which indexes every array.

    Attributes
    ----------
    document, notes
        The elements' tags, attributes and texts; and what is known of those that are not drawn.
    tree
        The elements as arrays, with sums over subtrees.
    words, names
        The words of the text, and those of class names and ids.
    where, count
        Mark or count the elements that have any of some tags, as in `count("ul ol")`.
    links, main, repeats
        The links, the main region, and its runs of like siblings.
    """

    def __init__(self, data: bytes, url: str, encoding: str = "utf-8") -> None:
        """`data` is UTF-8, whichever `encoding` it was served in. Raises `NotAPageError`."""
        document, self.notes = parse(data)
        self.document, self.url = document, url
        self.meta = _meta(document)
        title = "".join(map(document.text, (document.tags == TAG_ID["title"]).nonzero()[0][:1].tolist()))
        self.title = " ".join(title.split())[:_TITLE_CHARACTERS]
        self.words: Words = read_words(document, self.meta.get("description", "")[:_DESCRIPTION_CHARACTERS])
        self.names = read_names(document)
        self.tree: Skeleton = _skeleton(document, self.words, self.names.roles)
        self.where, self.count = self.tree.where, TagCounter(document.tags)
        self.links: Links = Links(document, self.tree, self.words, url, encoding)
        self.main: MainRegion = MainRegion(self.tree, self.words, self.links)
        self.repeats: Repeats = Repeats(self.tree, self.links.is_around, self.links.text)
        self.layout_tables: Mask = layout_tables(self.tree)
        self.shown_words: int = int(self.tree.words[self.tree.body].sum())

    def attributes(self, tag: str, name: str) -> dict[int, str]:
        """One attribute, in lower case, of each element with this tag."""
        found = zip(self.tree.where(tag).nonzero()[0].tolist(), self.document.every(tag), strict=True)
        return {index: attributes.get(name, "").lower() for index, attributes in found}

    def regions(self, role: str) -> Mask:
        """Marks the outermost elements with a `Role`, given by its name."""
        marks: Mask = self.tree.roles == getattr(Role, role.upper())
        return np.asarray(marks & (self.tree.levels(marks) == 1))

    def headings(self, tags: str, limit: int) -> list[str]:
        """Return the texts of the main region's first few headings that have these tags."""
        chosen = places_of(self.where(tags) & self.main.headings & (self.tree.text > 0))[:limit]
        return [" ".join(self.document.texts_in(index, 8)) for index in chosen.tolist()]

    @cached_property
    def own_names(self) -> dict[str, list[str]]:
        """The words of its `title` without the site's name, and of its first `heading`."""
        heading = "".join(self.headings("h1", 1) or self.headings("h2 h3", 1))[:_TITLE_CHARACTERS]
        return {"title": split(own_title(self.title)), "heading": split(heading)}

    @property
    def comments(self) -> int:
        return comments(self)

    @property
    def thread_posts(self) -> int:
        return posts(self)

    @cached_property
    def list_items(self) -> Ints:
        """For each `ul` and `ol`, how many items are its own."""
        owners = self.tree.nearest(self.where("ul ol"))
        return np.bincount(owners[self.tree.where("li")], minlength=len(self.tree))


def _meta(document: Document) -> dict[str, str]:
    found: dict[str, str] = {}
    for element in document.every("meta"):
        name = (element.get("name") or element.get("http-equiv") or "").strip().lower()
        if name in _READ_META and not (name == "refresh" and name in found):  # a browser obeys the first
            found[name] = element.get("content", "")
    return found


def _skeleton(document: Document, words: Words, roles: Ints) -> Skeleton:
    tags, is_cell = document.tags, tag_set("td th").take(document.tags)
    spans = np.zeros((2, len(tags)), np.int64)
    for row, name in enumerate(("colspan", "rowspan") if is_cell.any() else ()):
        for index, value in document.values(name, is_cell).items():
            if number := _SPAN.match(value):
                spans[row, index] = min(max(int(number[1]) - 1, 0), 255)
    counts = np.bincount(words.owners[words.drawn], minlength=len(tags))
    skeleton = Skeleton(
        tags, document.depths, counts, roles, spans[0], spans[1], document.parents, document.ends
    )
    clear_false_roles(skeleton)
    return skeleton
