"""A page without its frame, and the sums over it that several measures share."""

from __future__ import annotations

import numpy as np

from pageshape.features.arrays import Ints, Mask
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import HEADINGS, INLINE, TAGS, tag_set
from pageshape.features.text import Words

_PROSE_WORDS = 12  # in one block


class MainRegion:
    """`words` and `size` are at least 1, so that they can divide."""

    def __init__(self, tree: Skeleton, text: Words, is_link: Mask, link_words: Ints) -> None:
        main = tree.main
        self._tree = tree
        self._words = tree.words * main
        self._tag_counts = np.bincount(tree.tags[main], minlength=len(TAGS))
        self._terms = text.terms[text.drawn & main[text.owners]]
        self.words = max(1, int(self._words.sum()))
        self.size = max(1, int(main.sum()))
        self.link_words = int(link_words[main].sum())
        self.links = main & is_link
        self.headings = main & HEADINGS[tree.tags]
        self.images = main & tree.where("img")
        self.linking = (tree.totals(is_link) > 0) | tree.inside(is_link)  # holds a link, or is in one
        self.linked_headings = int((self.headings & self.linking).sum())
        self.paragraphs = tree.text[main & tree.where("p")]  # the words of each
        # For each block element, its own words outside links; then, for each parent, those of its
        # longer blocks. The second is high for one long text, and low for many short ones.
        block_of = tree.nearest(~INLINE[tree.tags])
        self.blocks = np.bincount(block_of[main], (tree.words - link_words)[main], 1)
        self.prose = np.bincount(
            tree.parents[: len(self.blocks)], self.blocks * (self.blocks >= _PROSE_WORDS)
        )

    def count(self, tags: str) -> int:
        return int(self._tag_counts[tag_set(tags)].sum())

    def share_in(self, tags: str) -> float:
        """The share of the words that stand inside any of these tags."""
        wanted = tag_set(tags)
        if not self._tree.tag_counts[wanted].any():
            return 0.0
        return float(self._words @ self._tree.inside(wanted.take(self._tree.tags)) / self.words)

    def block_share(self, chosen: Mask) -> float:
        return float(self.blocks[chosen].sum() / self.words)

    def per_heading(self, total: float) -> float:
        return total / max(1, int(self.headings.sum()))

    def share_of_terms(self, flag: int) -> float:
        """The share of the words that are of one kind, `STOP` or `NUMBER`."""
        return float(np.count_nonzero(self._terms & flag) / max(1, len(self._terms)))
