"""The traits: counts that each page has a column for, and that people search by.

A declaration here is all that a trait needs. Its column, index and search words follow from it.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from pageshape.features.declarations import Trait, Transform

if TYPE_CHECKING:  # a search reads this file, and should not wait for numpy
    from pageshape.features.parsed import ParsedPage

_VIDEO_HOST = re.compile(r"youtube|youtu\.be|vimeo|dailymotion|wistia|brightcove|video|player")
# A pattern for each sign: one that starts with a fixed character is found many times faster.
_PRICES = {sign: re.compile(rf"[{sign}](?:\s?\d|(?<=\d.)|(?<=\d\s.))") for sign in "$€£¥₹₽₩₺￥円元"}
_DARK_NAME = re.compile(
    r"(?<![\w:-])(?:(?:theme|mode|scheme|skin|is)[-_]+)?(?:dark|night)(?:[-_]?(?:mode|theme))?(?![\w:-])"
)
_DARK_COLOUR = re.compile(r"black|#(?:[0-3]{3}|(?:[0-3][0-9a-f]){3})\b")


def _videos(page: ParsedPage) -> int:
    players = [source for source in page.attributes("iframe", "src").values() if _VIDEO_HOST.search(source)]
    return page.count("video") + len(players)


def _prices(page: ParsedPage) -> int:
    text = page.words.source
    return sum(len(pattern.findall(text)) for sign, pattern in _PRICES.items() if sign in text)


def _largest_table(page: ParsedPage) -> int:
    if not page.count("table"):
        return 0
    rows = page.where("tr")
    return int(page.tree.totals(rows)[page.where("table") & ~page.layout_tables].max(initial=0))


def _declares_dark(page: ParsedPage) -> bool:
    roots = page.document.every("html body")
    values = [(name, value.lower()) for root in roots for name, value in root.items()]
    names = " ".join(
        value for name, value in values if name == "class" or name.endswith(("theme", "mode", "scheme"))
    )
    is_painted = any(name == "bgcolor" and _DARK_COLOUR.match(value) for name, value in values)
    schemes = set(page.meta.get("color-scheme", "").lower().split()) - {"only"}
    return bool(is_painted or _DARK_NAME.search(names) or schemes == {"dark"})


def _nested_lists(page: ParsedPage) -> int:
    lists = page.where("ul ol")
    return int((lists & (page.tree.levels(lists) > 1)).sum())


def _longest_list(page: ParsedPage, tags: str) -> int:
    return int(page.list_items[page.where(tags)].max(initial=0))


def _login_forms(page: ParsedPage) -> int:
    passwords = [index for index, kind in page.attributes("input", "type").items() if kind == "password"]
    if not passwords:
        return 0
    return len(set(page.tree.nearest(page.where("form"))[passwords].tolist()))


def _pagination(page: ParsedPage) -> bool:
    holds_control = page.links.is_around | page.tree.holding("button")
    if (page.regions("pagination") & holds_control).any():
        return True
    declares_next = "next" in page.attributes("link", "rel").values()
    return page.links.page_numbers >= (1 if declares_next else 2)


_DECLARED = (
    Trait(
        2,
        "words",
        "words shown",
        lambda page: page.shown_words,
        words="word, text, prose",
        mostly="text-heavy",
    ),
    Trait(
        3, "links", "links", lambda page: len(page.links.hrefs), words="link, hyperlink", mostly="link-heavy"
    ),
    Trait(
        93,
        "external_links",
        "links to other hosts",
        lambda page: len(page.links.external),
        words="external link, outbound link, outgoing link",
    ),
    Trait(
        4,
        "link_density",
        "share of the words that are in links, from 0 to 1",
        lambda page: round(int(page.links.text[0]) / max(page.shown_words, 1), 3),
        Transform.SQRT,
    ),
    Trait(
        5,
        "headings",
        "`h1` to `h6` elements",
        lambda page: page.count("h1 h2 h3 h4 h5 h6"),
        words="heading, headline, subheading",
    ),
    Trait(
        6, "paragraphs", "`p` elements", lambda page: page.count("p"), words="paragraph", mostly="text-heavy"
    ),
    Trait(
        7,
        "images",
        "`img` elements",
        lambda page: page.count("img"),
        words="image, picture, photo, photograph, img",
        mostly="image-heavy",
    ),
    Trait(
        68,
        "gallery_images",
        "the longest run of like siblings that hold an image and little text",
        lambda page: page.repeats.longest(page.repeats.is_gallery),
        words="gallery, image gallery, photo gallery, picture gallery, image grid, grid of images, thumbnail",
        noun="images in a gallery",
        presence="gallery",
        least=6,
    ),
    Trait(
        67,
        "cards",
        "the longest run of like siblings that hold a link and an image or heading",
        lambda page: page.repeats.longest(page.repeats.is_cards),
        words="card, card grid, grid of cards, grid, tile",
        noun="cards in a grid",
        presence="card grid",
        least=4,
    ),
    Trait(
        8,
        "videos",
        "`video` elements and embedded players",
        _videos,
        words="video, video player, embedded video, youtube embed",
    ),
    Trait(9, "tables", "`table` elements", lambda page: page.count("table"), words="table"),
    Trait(
        10,
        "data_tables",
        "tables with headers, or with regular short cells",
        lambda page: page.count("table") - page.layout_tables.sum(),
        words="data table, table of data, table for data, tabular data, comparison table, price table",
    ),
    Trait(
        11,
        "layout_tables",
        "the other tables",
        lambda page: page.layout_tables.sum(),
        words="layout table, table for layout, table layout, table based layout, table based,"
        " old school, old fashioned",
    ),
    Trait(
        12,
        "lists",
        "`ul`, `ol` and `dl` elements, menus included",
        lambda page: page.count("ul ol dl"),
        words="list, collection of",
        length="longest_list",
    ),
    Trait(
        13,
        "unordered_lists",
        "`ul` elements",
        lambda page: page.count("ul"),
        words="unordered list, bullet list, bulleted list, bullet, bullet point, ul",
        length="longest_unordered_list",
    ),
    Trait(
        14,
        "ordered_lists",
        "`ol` elements",
        lambda page: page.count("ol"),
        words="ordered list, numbered list, ol",
        length="longest_ordered_list",
    ),
    Trait(
        15,
        "definition_lists",
        "`dl` elements",
        lambda page: page.count("dl"),
        words="definition list, description list, dl",
    ),
    Trait(
        16,
        "nested_lists",
        "lists inside another list",
        _nested_lists,
        words="nested list, sublist, list within list, list inside list",
    ),
    Trait(
        17,
        "longest_list",
        "items in the longest list",
        lambda page: _longest_list(page, "ul ol"),
        words="list item",
        noun="items in a list",
    ),
    Trait(
        18,
        "longest_ordered_list",
        "items in the longest `ol`",
        lambda page: _longest_list(page, "ol"),
        noun="items in an ordered list",
    ),
    Trait(
        19,
        "longest_unordered_list",
        "items in the longest `ul`",
        lambda page: _longest_list(page, "ul"),
        noun="items in an unordered list",
    ),
    Trait(20, "forms", "`form` elements", lambda page: page.count("form"), words="form"),
    Trait(
        21,
        "login_forms",
        "forms with a password field",
        _login_forms,
        words="login form, log in form, sign in form, login box, password field",
    ),
    Trait(
        22,
        "code_blocks",
        "`pre` elements",
        lambda page: page.count("pre"),
        words="code block, code, code sample, code example, code snippet, snippet, source code",
    ),
    Trait(
        23,
        "sidebars",
        "side regions, by tag, role or class name",
        lambda page: (page.regions("sidebar") & (page.tree.text > 0)).sum(),
        words="sidebar, side bar",
    ),
    Trait(
        24,
        "pagination",
        "1 if there are links to numbered or next pages",
        _pagination,
        words="pagination, paginated, pager, page numbers, paging",
        is_flag=True,
    ),
    Trait(83, "prices", "amounts of money", _prices, words="price, price tag", version=2),
    Trait(
        97,
        "comments",
        "readers' comments, by their class names",
        lambda page: page.comments,
        words="comment, comment section, reader comment, user comment",
        version=2,
    ),
    Trait(
        98,
        "thread_posts",
        "posts in a thread or on a blog's index, if there are two or more",
        lambda page: page.thread_posts,
        words="reply, forum reply, response",
        noun="posts",
        version=2,
    ),
    Trait(
        99,
        "largest_table",
        "rows in the largest data table",
        _largest_table,
        words="table row",
        noun="rows in a table",
        version=2,
    ),
    Trait(
        100,
        "declares_dark",
        "1 if the markup names a dark theme",
        _declares_dark,
        words="dark markup",
        presence="dark markup",
        is_flag=True,
        version=2,
    ),
    Trait(0, "elements", "elements of any kind", lambda page: len(page.tree)),
    Trait(1, "depth", "the deepest nesting", lambda page: page.tree.depths.max()),
)
TRAITS = {trait.name: trait for trait in _DECLARED}
