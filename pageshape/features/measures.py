"""The measures that only the learner and the junk rules read. The traits are measures too."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

from pageshape.features.arrays import Ints, count
from pageshape.features.declarations import Measure, Transform
from pageshape.features.parsed import ParsedPage
from pageshape.features.skeleton import Role
from pageshape.features.traits import TRAITS
from pageshape.features.words import NUMBER, STOP, to_terms

_CLOCK = re.compile(r":(?<=\d:)\d\d\b")
_DATE_WORDS = """jan feb mar apr jun jul aug sep oct nov dec january february march april
    june july august september october november december ago""".split()


@lru_cache(maxsize=64)
def _date_terms(language: str) -> Ints:
    return np.unique(to_terms(_DATE_WORDS, language))


def _dates(page: ParsedPage) -> int:
    dates, terms = _date_terms(page.words.language), page.words.terms
    return count(dates.take(dates[:-1].searchsorted(terms)) == terms)  # quicker than `numpy.isin`


_DECLARED = (
    Measure(25, "meta_tags", "`meta` elements", lambda page: page.count("meta")),
    Measure(26, "inputs", "form fields", lambda page: page.count("input select textarea")),
    Measure(
        27,
        "comment_words",
        "words in comment sections",
        lambda page: page.tree.words[page.tree.inside(page.tree.roles == Role.COMMENTS)].sum(),
    ),
    # The main region: the page without its header, navigation, sidebars, footer and overlays.
    Measure(28, "main_words", "words", lambda page: page.main.words),
    Measure(
        29,
        "main_share",
        "its share of all words",
        lambda page: page.main.words / max(1, page.tree.text[0]),
        Transform.SQRT,
    ),
    Measure(30, "main_elements", "elements", lambda page: page.main.size),
    Measure(31, "main_links", "links", lambda page: count(page.main.links)),
    Measure(
        32,
        "main_link_density",
        "share of its words in links",
        lambda page: page.main.link_words / page.main.words,
        Transform.SQRT,
    ),
    Measure(33, "words_per_element", "words for each element", lambda page: page.main.words / page.main.size),
    Measure(
        34,
        "words_per_link",
        "words in a link",
        lambda page: page.main.link_words / max(1, count(page.main.links)),
    ),
    Measure(
        35,
        "words_per_heading",
        "words for each heading",
        lambda page: page.main.words / (1 + count(page.main.headings)),
    ),
    Measure(
        36,
        "words_per_image",
        "words for each image",
        lambda page: page.main.words / (1 + count(page.main.images)),
    ),
    Measure(
        37, "mean_depth", "mean nesting", lambda page: page.tree.depths[page.tree.main].sum() / page.main.size
    ),
    Measure(
        38,
        "paragraph_words",
        "words in a paragraph",
        lambda page: page.main.paragraphs.sum() / max(1, len(page.main.paragraphs)),
    ),
    Measure(
        39,
        "paragraph_share",
        "share of its words in paragraphs",
        lambda page: page.main.paragraphs.sum() / page.main.words,
        Transform.SQRT,
    ),
    Measure(40, "long_blocks", "blocks of 40 words or more", lambda page: count(page.main.blocks >= 40)),
    Measure(
        41,
        "long_block_share",
        "share of its words in those",
        lambda page: page.main.block_share(page.main.blocks >= 40),
        Transform.SQRT,
    ),
    Measure(
        42,
        "short_block_share",
        "share in blocks of under 8 words",
        lambda page: page.main.block_share(page.main.blocks < 8),
        Transform.SQRT,
    ),
    Measure(43, "longest_prose", "the most prose under one parent", lambda page: page.main.prose.max()),
    Measure(
        44,
        "longest_prose_share",
        "that, as a share",
        lambda page: page.main.prose.max() / page.main.words,
        Transform.SQRT,
    ),
    Measure(45, "prose_containers", "parents of prose", lambda page: count(page.main.prose > 0)),
    Measure(46, "linked_headings", "headings that are links", lambda page: page.main.linked_headings),
    Measure(
        47,
        "linked_heading_share",
        "those, as a share",
        lambda page: page.main.per_heading(page.main.linked_headings),
        Transform.SQRT,
    ),
    Measure(
        48,
        "heading_words",
        "words in a heading",
        lambda page: page.main.per_heading(page.tree.text[page.main.headings].sum()),
    ),
    Measure(
        49,
        "linked_images",
        "images that are links",
        lambda page: count(page.main.images & page.main.linking),
    ),
    Measure(
        50,
        "headline_links",
        "links of five words or more",
        lambda page: count(page.main.links & (page.tree.text >= 5)),
    ),
    Measure(
        51,
        "links_in_prose",
        "links amid ten words or more",
        lambda page: count(page.main.links & (page.tree.words[page.tree.parents] >= 10)),
    ),
    Measure(
        52,
        "code_share",
        "share of its words in code",
        lambda page: page.main.share_in("pre code tt"),
        Transform.SQRT,
    ),
    Measure(53, "list_share", "share in lists", lambda page: page.main.share_in("li dd dt"), Transform.SQRT),
    Measure(54, "table_share", "share in tables", lambda page: page.main.share_in("table"), Transform.SQRT),
    Measure(55, "bold_share", "share in bold", lambda page: page.main.share_in("b strong"), Transform.SQRT),
    Measure(56, "main_images", "images", lambda page: page.main.count("img")),
    Measure(57, "main_icons", "inline drawings", lambda page: page.main.count("svg")),
    Measure(58, "main_buttons", "buttons", lambda page: page.main.count("button")),
    Measure(59, "main_inputs", "form fields", lambda page: page.main.count("input select")),
    Measure(60, "main_sections", "`section` elements", lambda page: page.main.count("section")),
    Measure(61, "main_articles", "`article` elements", lambda page: page.main.count("article")),
    Measure(62, "main_times", "`time` elements", lambda page: page.main.count("time")),
    Measure(63, "main_code", "pieces of code", lambda page: page.main.count("pre code tt")),
    Measure(64, "main_h1", "top headings", lambda page: page.main.count("h1")),
    Measure(65, "main_h2", "second-level headings", lambda page: page.main.count("h2")),
    Measure(66, "main_h3", "lower headings", lambda page: page.main.count("h3 h4")),
    # Groups of like siblings in the main region.
    Measure(69, "card_groups", "groups of cards", lambda page: count(page.repeats.is_cards)),
    Measure(
        70, "all_cards", "cards in all of them", lambda page: page.repeats.sizes[page.repeats.is_cards].sum()
    ),
    Measure(
        71,
        "card_share",
        "share of the words in cards",
        lambda page: min(1, page.repeats.card_words / page.main.words),
        Transform.SQRT,
    ),
    Measure(
        72, "posts", "the longest run of posts", lambda page: page.repeats.longest(page.repeats.is_posts)
    ),
    Measure(73, "groups", "groups of any kind", lambda page: len(page.repeats.sizes)),
    Measure(
        74,
        "largest_group_size",
        "members of the largest",
        lambda page: page.repeats.of_largest(page.repeats.sizes),
    ),
    Measure(
        75,
        "largest_group_share",
        "its share of the elements",
        lambda page: page.repeats.of_largest(page.repeats.sizes * page.repeats.elements) / page.main.size,
        Transform.SQRT,
    ),
    Measure(
        76,
        "largest_group_elements",
        "elements in a member",
        lambda page: page.repeats.of_largest(page.repeats.elements),
    ),
    Measure(
        77,
        "largest_group_words",
        "words in a member",
        lambda page: page.repeats.of_largest(page.repeats.words),
    ),
    Measure(
        78,
        "largest_group_image_share",
        "members with an image",
        lambda page: page.repeats.of_largest(page.repeats.images),
        Transform.SQRT,
    ),
    Measure(
        79,
        "largest_group_link_share",
        "members with a link",
        lambda page: page.repeats.of_largest(page.repeats.links),
        Transform.SQRT,
    ),
    Measure(
        80,
        "largest_group_heading_share",
        "members with a heading",
        lambda page: page.repeats.of_largest(page.repeats.headings),
        Transform.SQRT,
    ),
    Measure(
        81,
        "largest_group_button_share",
        "members with a button",
        lambda page: page.repeats.of_largest(page.repeats.buttons),
        Transform.SQRT,
    ),
    Measure(
        82,
        "largest_group_link_density",
        "share of its words in links",
        lambda page: page.repeats.of_largest(page.repeats.link_density),
        Transform.SQRT,
    ),
    # The text.
    Measure(84, "dates", 'names of months, and "ago"', _dates),
    Measure(85, "clock_times", "times of day", lambda page: len(_CLOCK.findall(page.words.source))),
    Measure(86, "questions", "question marks", lambda page: page.words.source.count("?")),
    Measure(
        87,
        "number_share",
        "numbers among the main region's words",
        lambda page: page.main.share_of_terms(NUMBER),
        Transform.SQRT,
    ),
    Measure(
        88,
        "stop_word_share",
        "stop words among them",
        lambda page: page.main.share_of_terms(STOP),
        Transform.SQRT,
    ),
    # Where links lead.
    Measure(89, "story_links", "targets with a long slug or number", lambda page: page.links.stories),
    Measure(
        90,
        "story_link_share",
        "those, as a share",
        lambda page: page.links.per_target(page.links.stories),
        Transform.SQRT,
    ),
    Measure(
        91, "own_headlines", "own pages linked by five words or more", lambda page: page.links.own_headlines
    ),
    Measure(
        92,
        "own_headline_share",
        "those, as a share",
        lambda page: page.links.per_target(page.links.own_headlines),
        Transform.SQRT,
    ),
    Measure(
        94, "external_hosts", "other hosts linked to", lambda page: len(set(page.links.external.values()))
    ),
    Measure(
        95,
        "external_share",
        "share of the main region's links that lead to them",
        lambda page: page.tree.main[list(page.links.external)].sum() / max(1, count(page.main.links)),
        Transform.SQRT,
    ),
    Measure(
        96,
        "fragment_share",
        "share of links with a fragment",
        lambda page: page.links.fragments / max(1, len(page.links.hrefs)),
        Transform.SQRT,
    ),
)
MEASURES = {one.name: one for one in sorted((*TRAITS.values(), *_DECLARED), key=lambda one: one.slot)}
