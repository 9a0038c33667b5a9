"""Layout features as plain numbers: traits that people query, and more for the learner."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pageshape.features.arrays import Array, Ints, Mask
from pageshape.features.parsing import Document
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.tags import HEADINGS, INLINE, TAG_ID, tag_set
from pageshape.features.text import Words
from pageshape.features.words import NUMBER, STOP, to_terms

# A pattern for each sign: one that starts with a fixed character is found many times faster.
_PRICES = {sign: re.compile(rf"[{sign}](?:\s?\d|(?<=\d.)|(?<=\d\s.))") for sign in "$€£¥₹"}
_CLOCK = re.compile(r":(?<=\d:)\d\d\b")
_DATE_WORDS = frozenset("jan feb mar apr jun jul aug sep oct nov dec january february march april "
    "june july august september october november december ago".split())  # fmt: skip
_VIDEO_HOST = re.compile(r"youtube|youtu\.be|vimeo|dailymotion|wistia|brightcove|video|player")
_NOT_A_UNIT = (INLINE & ~tag_set("a")) | tag_set("p option meta link source input svg col area")
_BLOCKS = tag_set("table form h1 h2 h3 h4 h5 h6 ul ol center")
_LISTS = tag_set("ul ol")
_CELLS = tag_set("td th")


@dataclass(frozen=True)
class Groups:
    """Runs of like siblings: the cards, rows and posts that a template repeats."""

    members: Ints
    group: Ints  # of each member
    sizes: Ints

    def mean(self, values: Array) -> Array:
        return np.bincount(self.group, values[self.members], len(self.sizes)) / self.sizes

    def most(self, values: Array) -> Array:
        largest = np.zeros(len(self.sizes))
        np.maximum.at(largest, self.group, values[self.members])
        return largest


def sibling_groups(skeleton: Skeleton, within: Mask) -> Groups:
    """Siblings with one tag, one first child and about one size, three or more at a time."""
    index = np.arange(len(skeleton))
    span = skeleton.ends - index
    members = np.flatnonzero(within & ~_NOT_A_UNIT[skeleton.tags] & (span > 1))
    keys = (skeleton.parents[members] * 256 + skeleton.tags[members]) * 256
    keys += skeleton.tags[members + 1]
    order = keys.argsort(kind="stable")
    members, (group, sizes) = members[order], _numbered(keys[order])
    size = np.log(span[members])
    alike = np.abs(size - (np.bincount(group, size) / sizes)[group]) < 0.8
    alike &= np.bincount(group, alike)[group] >= 3
    return Groups(members[alike], *_numbered(group[alike]))


def _numbered(ordered: Ints) -> tuple[Ints, Ints]:
    """Which run of equal values each one is in, and the runs' sizes."""
    group = np.zeros(len(ordered), np.int64)
    np.cumsum(ordered[1:] != ordered[:-1], out=group[1:])
    return group, np.bincount(group)


def layout_tables(skeleton: Skeleton) -> Mask:
    """Tables that arrange the page, as against tables that hold data."""
    tables: Mask = skeleton.where("table")
    if not tables.any():
        return np.zeros(len(skeleton), dtype=bool)
    rows = skeleton.totals(skeleton.where("tr"))
    cells = skeleton.totals(_CELLS[skeleton.tags])
    blocks = skeleton.totals(_BLOCKS[skeleton.tags]) - 1
    headed = skeleton.totals(skeleton.where("th") | skeleton.where("caption")) > 0
    regular = (rows > 1) & (cells >= 2 * rows - 1) & (blocks == 0)
    regular &= (skeleton.text < 40 * cells) & (2 * skeleton.text >= cells)
    data: Mask = (skeleton.totals(tables) == 1) & (headed | regular)
    return np.asarray(tables & ~data)


def measure(document: Document, skeleton: Skeleton, words: Words, hrefs: Mask) -> dict[str, float]:
    """`hrefs` marks the anchors that are links."""
    link_words = skeleton.words * skeleton.inside(hrefs)
    return {
        **_traits(document, skeleton, words, hrefs, link_words),
        **_main_region(skeleton, hrefs, link_words),
        **_repetition(skeleton, hrefs, link_words),
        **_wording(skeleton, words),
    }


def _traits(document: Document, tree: Skeleton, words: Words, hrefs: Mask, linked: Ints) -> dict[str, float]:
    def elements(tag: str) -> list[int]:
        return tree.where(tag).nonzero()[0].tolist() if count(tag) else []

    def count(tag: str) -> int:
        return int(tree.tag_counts[TAG_ID[tag]])

    def outermost(role: Role) -> Mask:
        marks: Mask = tree.roles == role
        return np.asarray(marks & (tree.levels(marks) == 1))

    def attribute(index: int, name: str) -> str:
        return str(document.elements[index].get(name, "")).lower()

    lists = _LISTS[tree.tags]
    in_list = tree.nearest(lists)
    items = np.bincount(in_list[tree.where("li")], minlength=len(tree))
    passwords = [i for i in elements("input") if attribute(i, "type") == "password"]
    players = [i for i in elements("iframe") if _VIDEO_HOST.search(attribute(i, "src"))]
    next_links = [i for i in elements("link") if attribute(i, "rel") == "next"]
    has_number = np.bincount(words.owners[words.terms & NUMBER > 0], minlength=len(tree)) > 0
    is_number = hrefs & (tree.text == 1) & has_number
    numbered = sum(
        (document.elements[i].text or "").strip() in ("2", "3") and "#" not in attribute(i, "href")
        for i in np.flatnonzero(is_number).tolist()
    )
    paged = outermost(Role.PAGINATION) & (tree.totals(hrefs | tree.where("button")) > 0)
    text = int(tree.words[tree.body].sum())
    arranging = int(layout_tables(tree).sum())
    return {
        "elements": len(tree),
        "depth": int(tree.depths.max()),
        "words": text,
        "links": int(hrefs.sum()),
        "link_density": round(int(linked.sum()) / max(text, 1), 3),
        "headings": int(HEADINGS[tree.tags].sum()),
        "paragraphs": count("p"),
        "images": count("img"),
        "videos": count("video") + len(players),
        "tables": count("table"),
        "data_tables": count("table") - arranging,
        "layout_tables": arranging,
        "lists": count("ul") + count("ol") + count("dl"),
        "unordered_lists": count("ul"),
        "ordered_lists": count("ol"),
        "definition_lists": count("dl"),
        "nested_lists": int((lists & (tree.levels(lists) > 1)).sum()),
        "longest_list": int(items[lists].max(initial=0)),
        "longest_ordered_list": int(items[tree.where("ol")].max(initial=0)),
        "longest_unordered_list": int(items[tree.where("ul")].max(initial=0)),
        "forms": count("form"),
        "login_forms": len(set(tree.nearest(tree.where("form"))[passwords].tolist())) if passwords else 0,
        "code_blocks": count("pre"),
        "sidebars": int((outermost(Role.SIDEBAR) & (tree.text > 0)).sum()),
        "pagination": int(paged.any() or numbered >= 2 or bool(next_links and numbered)),
        "meta_tags": count("meta"),
        "inputs": count("input") + count("select") + count("textarea"),
        "comment_words": int(tree.words[tree.inside(tree.roles == Role.COMMENTS)].sum()),
    }


def _main_region(tree: Skeleton, hrefs: Mask, linked: Ints) -> dict[str, float]:
    main = tree.main
    main_words = tree.words * main
    text = max(1, int(main_words.sum()))
    size = max(1, int(main.sum()))
    counts = np.bincount(tree.tags[main], minlength=len(HEADINGS))
    paragraphs = tree.text[main & tree.where("p")]
    blocks = np.bincount(tree.nearest(~INLINE[tree.tags])[main], (tree.words - linked)[main], 1)
    # The most prose under one parent: high for one long text, low for many short ones.
    prose = np.bincount(tree.parents[: len(blocks)], blocks * (blocks >= 12))
    headings = main & HEADINGS[tree.tags]
    linking = (tree.totals(hrefs) > 0) | tree.inside(hrefs)
    images = main & tree.where("img")
    result = {
        "main_words": text,
        "main_share": text / max(1, int(tree.text[0])),
        "main_elements": size,
        "main_links": int((hrefs & main).sum()),
        "main_link_density": linked[main].sum() / text,
        "words_per_element": text / size,
        "words_per_link": linked[main].sum() / max(1, (hrefs & main).sum()),
        "words_per_heading": text / (1 + headings.sum()),
        "words_per_image": text / (1 + images.sum()),
        "mean_depth": tree.depths[main].sum() / size,
        "paragraph_words": paragraphs.mean() if len(paragraphs) else 0,
        "paragraph_share": paragraphs.sum() / text,
        "long_blocks": (blocks >= 40).sum(),
        "long_block_share": blocks[blocks >= 40].sum() / text,
        "short_block_share": blocks[blocks < 8].sum() / text,
        "longest_prose": prose.max(),
        "longest_prose_share": prose.max() / text,
        "prose_containers": (prose > 0).sum(),
        "linked_headings": (headings & linking).sum(),
        "linked_heading_share": (headings & linking).sum() / max(1, headings.sum()),
        "heading_words": tree.text[headings].sum() / max(1, headings.sum()),
        "linked_images": (images & linking).sum(),
        "headline_links": (hrefs & main & (tree.text >= 5)).sum(),
        "links_in_prose": (hrefs & main & (tree.words[tree.parents] >= 10)).sum(),
    }
    for name, tags in _TEXT_SHARES.items():
        used = tree.tag_counts[tags].any()
        result[f"{name}_share"] = main_words @ tree.inside(tags.take(tree.tags)) / text if used else 0
    for name, tags in _COUNTED.items():
        result[f"main_{name}"] = counts[tags].sum()
    return result


_TEXT_SHARES = {
    "code": tag_set("pre code tt"),
    "list": tag_set("li dd dt"),
    "table": tag_set("table"),
    "bold": tag_set("b strong"),
}
_COUNTED = {
    "images": tag_set("img"),
    "icons": tag_set("svg"),
    "buttons": tag_set("button"),
    "inputs": tag_set("input select"),
    "sections": tag_set("section"),
    "articles": tag_set("article"),
    "times": tag_set("time"),
    "code": tag_set("pre code tt"),
    "h1": tag_set("h1"),
    "h2": tag_set("h2"),
    "h3": tag_set("h3 h4"),
}


def _repetition(tree: Skeleton, hrefs: Mask, linked: Ints) -> dict[str, float]:
    groups = sibling_groups(tree, tree.main)
    size = max(1, int(tree.main.sum()))
    span = groups.mean(tree.ends - np.arange(len(tree)))
    text = groups.mean(tree.text)
    images = groups.mean(tree.totals(tree.where("img")) > 0)
    links = groups.mean(tree.totals(hrefs) > 0)
    headings = groups.mean(tree.totals(HEADINGS[tree.tags]) > 0)
    cards = (links > 0.7) & ((images > 0.7) | (headings > 0.7)) & (text >= 2) & (text < 150)
    posts = (text >= 25) & (span >= 10) & (headings < 0.5)
    result = {
        "cards": int(groups.sizes[cards].max(initial=0)),
        "gallery_images": int(groups.sizes[(images > 0.9) & (text < 8)].max(initial=0)),
        "card_groups": cards.sum(),
        "all_cards": groups.sizes[cards].sum(),
        "card_share": min(1, (groups.sizes * text)[cards].sum() / max(1, tree.words[tree.main].sum())),
        "posts": groups.sizes[posts].max(initial=0),
        "groups": len(groups.sizes),
    }
    best = int(np.argmax(groups.sizes * span * np.log(groups.sizes))) if len(span) else None
    for name, values in {
        "size": groups.sizes,
        "share": groups.sizes * span / size,
        "elements": span,
        "words": text,
        "image_share": images,
        "link_share": links,
        "heading_share": headings,
        "button_share": groups.mean(tree.totals(tree.where("button")) > 0),
        "link_density": groups.mean(tree.totals(linked)) / np.maximum(text, 1),
    }.items():
        result[f"largest_group_{name}"] = 0 if best is None else values[best]
    return result


@lru_cache(maxsize=64)
def _date_terms(language: str) -> Ints:
    return np.unique(to_terms(list(_DATE_WORDS), language))


def _wording(tree: Skeleton, words: Words) -> dict[str, float]:
    terms = words.terms[words.drawn & tree.main[words.owners]]
    total, dates = max(1, len(terms)), _date_terms(words.language)
    return {
        "prices": sum(
            len(rule.findall(words.source)) for sign, rule in _PRICES.items() if sign in words.source
        ),
        "dates": int((dates[np.searchsorted(dates[:-1], words.terms)] == words.terms).sum()),
        "clock_times": len(_CLOCK.findall(words.source)),
        "questions": words.source.count("?"),
        "number_share": (terms & NUMBER > 0).sum() / total,
        "stop_word_share": (terms & STOP).sum() / total,
    }
