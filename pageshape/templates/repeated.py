"""A page's repeated record: the card, row or post that its template draws once for each item."""

from __future__ import annotations

import numpy as np

from pageshape.features.arrays import Ints, hash_text
from pageshape.features.skeleton import Role
from pageshape.features.tags import HEADINGS, INLINE, tag_set
from pageshape.templates.markup import Markup

_NEVER = (
    (INLINE & ~tag_set("a")) | HEADINGS | tag_set("body p option td th thead label select pre form fieldset")
)
_LEAST_SHARE = 0.25  # of the main region, in elements or in words
_OUTERMOST = 0.8  # of the best share, which a run with more members must reach to be preferred
_POST_WORDS = 8


def find_records(markup: Markup) -> Ints:
    """The members of the run of like elements that makes up most of the main region; empty if none does."""
    tree, label_of = markup.tree, markup.page.names.label_of
    sizes = tree.ends - np.arange(len(tree))
    has_link = tree.totals(markup.page.links.mask) > 0
    is_told = markup.where_named(lambda naming: len(naming.stable) > bool(naming.id)) | tree.where("article")
    # A list in an author's text is a record only if it is nearly all links, as in an index.
    is_index = tree.totals(markup.page.links.words) > 0.5 * tree.text
    allowed = tree.main & ~_NEVER[tree.tags] & (sizes > 1) & (~markup.prose | is_index)
    allowed &= ~tree.inside((tree.roles == Role.PAGINATION) | tree.where("thead"))
    allowed |= markup.page.links.mask & tree.where("pre")[tree.parents]  # a directory listing
    after_heading = np.zeros(len(tree) + 1, dtype=bool)
    after_heading[tree.ends[HEADINGS[tree.tags]]] = True
    allowed &= ~(
        after_heading[:-1] & tree.where("div") & (tree.totals(markup.prose) * 2 > sizes)
    )  # a text's sections
    members = np.flatnonzero(allowed & ((tree.text > 0) | (tree.totals(tree.where("img")) > 0)))
    if len(members) < 2:
        return members[:0]

    # Like elements have one tag, class and depth, and the same parent and first child by tag and class.
    names = np.array([hash_text(naming.first) for naming in markup.namings])[label_of] * 256 + tree.tags
    is_item = tree.where("li") | tree.where("tr")
    names[is_item] = tree.tags[is_item]  # their classes often stripe or rank them
    keys = (names[members] * 31 + names[tree.parents[members]]) * 31 + names[members + (sizes[members] > 1)]
    _, run, counts = np.unique(keys * 64 + tree.depths[members], return_inverse=True, return_counts=True)

    def mean(values: Ints) -> Ints:
        return np.asarray(np.bincount(run, values[members]) / counts)

    main = markup.page.main
    shares = counts * np.maximum(mean(sizes) / main.size, mean(tree.text) / main.words)
    is_even = mean(sizes**2) < 1.5 * mean(sizes) ** 2
    is_named = mean(is_told * 1) > 0.5
    is_listed = mean(is_item * 1) > 0.5
    is_run = (counts >= np.where(is_named | is_listed, 2, 3)) & (is_even | is_named | is_listed)
    is_run &= (mean(has_link * 1) > 0.6) | (is_named & (mean(tree.text) >= _POST_WORDS))
    shares = shares * is_run
    if shares.max() < _LEAST_SHARE:
        return members[:0]
    # Of the runs that cover about as much, the one with most members, and then the outermost with a name.
    close = np.flatnonzero(shares >= _OUTERMOST * shares.max())
    best = max(close.tolist(), key=lambda one: (counts[one], is_named[one], mean(sizes)[one]))
    found: Ints = members[run == best]
    return found
