"""A parsed page as templates see it: what its elements are called, and which of them an author wrote."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pageshape.features.arrays import Mask
from pageshape.features.parsed import ParsedPage
from pageshape.features.tags import HEADING_TAGS, INLINE, tag_set
from pageshape.templates.class_names import Sort
from pageshape.templates.naming import Naming

_FLOW = INLINE | tag_set("p ul ol dl pre table blockquote figure h2 h3 h4 h5 h6 hr img")
_PARAGRAPH_WORDS = 10  # outside links
_MOSTLY_FLOW = 0.6  # of a text's children, for the rest of them to count as its own too


class Markup:
    """Each mask has one entry an element, in document order.

    Attributes
    ----------
    frame
        Header, navigation, sidebars, footer and overlays.
    prose
        What an author put in a long text. It differs from page to page of one template.
    is_anchor
        Elements whose id comes from their heading or is only there to be linked to.
    """

    def __init__(self, page: ParsedPage) -> None:
        self.page, self.tree, self.document = page, page.tree, page.document
        self.naming = naming = Naming(page)
        tree, size = self.tree, len(page.tree)
        self.frame: Mask = tree.frame
        self.is_named = naming.having((naming.sorts <= Sort.STYLING) & (naming.sorts != Sort.ID))

        unlinked = tree.text - page.links.text
        paragraphs = page.where("p pre") & (unlinked >= _PARAGRAPH_WORDS) & ~self.is_named
        is_text = np.bincount(tree.parents, paragraphs, size) > 0
        flowing = np.bincount(tree.parents, _FLOW[tree.tags], size)
        is_only_text = is_text & (flowing >= _MOSTLY_FLOW * np.bincount(tree.parents, minlength=size))
        in_paragraphs = tree.totals(tree.words * tree.within("p pre dl table ul ol"))
        is_only_text |= is_text & (in_paragraphs >= 0.8 * tree.text) & (tree.text >= 100)
        is_only_text &= ~tree.where("body")
        self.prose: Mask = tree.inside(is_text[tree.parents] & _FLOW[tree.tags])
        self.prose |= tree.inside(is_only_text[tree.parents]) & ~tree.within("form")
        self.prose &= ~self.frame

        headings = np.append(tree.where(HEADING_TAGS), [False, False])
        opens_with_heading = headings[1:-1] | headings[2:]
        self.is_anchor: Mask = headings[:-2] | page.where("a span dt")
        self.is_anchor |= tree.where("section") & opens_with_heading & (is_text | ~self.is_named)

    def where_called(self, words: str | frozenset[str]) -> Mask:
        """Marks the elements that have any of these words in a class or id."""
        return self.naming.called(words.split() if isinstance(words, str) else words)

    @cached_property
    def itemprops(self) -> dict[int, str]:
        """Those that are one plain word."""
        found = self.page.names.itemprops.items()
        return {index: name for index, name in found if name.isascii() and name.isalpha()}

    def tag(self, index: int) -> str:
        """As a selector has it: a tag such as `o:p` would need an escape."""
        name = self.document.tag(index)
        return name if name.isascii() and name.replace("-", "").isalnum() else "*"

    def text(self, index: int, limit: int) -> str:
        """The start of an element's text, with a space between its runs."""
        pieces = self.document.texts_in(index, limit // 2)
        return " ".join(" ".join([piece[: 4 * limit] for piece in pieces]).split())[:limit]
