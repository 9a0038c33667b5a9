"""The words that `search` knows. docs/vocabulary.md is generated from these tables."""

from __future__ import annotations

_BY_NAMES = {
    "article": "article, blog, blog post, post, story, news story, news article, essay, long read",
    "newspaper": """newspaper, news paper, news, news site, news front page, front page, news homepage,
        news home page, newspaper front page, newspaper homepage, news portal, magazine, tabloid""",
    "forum": """forum, message board, bulletin board, discussion, discussion board, thread, forum post,
        q a""",
    "product": "product, item page, product detail",
    "collection": """collection, catalogue, catalog, product grid, product list, list of products,
        product listing, category page""",
    "collection product": """shop, store, online store, online shop, web shop, webshop, ecommerce,
        e commerce, shopping, storefront""",
    "listing": """listing, index page, archive page, search result, blog index, list of articles,
        job board, classifieds""",
    "documentation": """documentation, docs, manual, reference, api reference, api docs, handbook,
        user guide""",
    "service": "service, landing page, marketing page, sales page, pricing page",
    "homepage": "homepage, home page, start page, company site",
    "links": """link directory, directory, collection of links, list of links, link list,
        link collection, bunch of links, page of links, links page, link farm, link hub, blogroll,
        bookmarks, just links, only links""",
}
CATEGORIES = {tuple(names.split()): words for names, words in _BY_NAMES.items()}

# Things that are counted, by their column.
COUNTED = {
    "lists": "list",
    "unordered_lists": "unordered list, bullet list, bulleted list, bullet, bullet point, ul",
    "ordered_lists": "ordered list, numbered list, ol",
    "definition_lists": "definition list, description list, dl",
    "nested_lists": "nested list, sublist, list within list, list inside list",
    "longest_list": "list item",
    "tables": "table",
    "data_tables": "data table, table of data, table for data, tabular data, comparison table, price table",
    "layout_tables": """layout table, table for layout, table layout, table based layout, table based,
        old school, old fashioned""",
    "images": "image, picture, photo, photograph, img",
    "forms": "form",
    "login_forms": "login form, login, log in form, log in, sign in form, sign in, signin, password field",
    "videos": "video, video player",
    "code_blocks": "code block, code, code sample, code example, code snippet, source code",
    "sidebars": "sidebar, side bar",
    "links": "link, hyperlink",
    "external_links": "external link, outbound link, outgoing link",
    "headings": "heading, headline, subheading",
    "paragraphs": "paragraph",
    "words": "word, text, prose",
    "cards": "card, card grid, grid of cards, grid, tile",
    "gallery_images": "gallery, image gallery, photo gallery, image grid, grid of images, thumbnail",
    "pagination": "pagination, paginated, pager, page numbers, paging",
}
LEAST = {"cards": 4, "gallery_images": 6}  # that count as having any
LENGTHS = {
    "lists": "longest_list",
    "unordered_lists": "longest_unordered_list",
    "ordered_lists": "longest_ordered_list",
}

QUALITIES = {
    "text-heavy": "text heavy, wordy, wall of text, heavy on text",
    "link-heavy": "link heavy, heavy on links",
    "image-heavy": "image heavy, picture heavy, photo heavy, heavy on images, visual",
    "minimal": "minimal, minimalist, minimalistic, simple, sparse, bare, almost empty",
}
MOSTLY = {"words": "text-heavy", "paragraphs": "text-heavy", "links": "link-heavy", "images": "image-heavy"}

LANGUAGES = dict(
    pair.split(":")
    for pair in """ar:arabic cs:czech da:danish de:german el:greek en:english es:spanish fi:finnish
    fr:french he:hebrew hi:hindi hu:hungarian id:indonesian it:italian ja:japanese ko:korean nl:dutch
    no:norwegian pl:polish pt:portuguese ro:romanian ru:russian sv:swedish th:thai tr:turkish
    uk:ukrainian vi:vietnamese zh:chinese""".split()
)
# Words about a look that only CSS decides. Before a topic word, as in "big data", they are text.
UNSEEN = """big, large, huge, small, tiny, wide, narrow, top, bottom, left, right, left hand, right hand,
    middle, hero, sticky, responsive, modern, clean, colourful, colorful, dark mode, dark theme"""

AMOUNTS = {
    "few": "few, not many, not much, little, hardly any, couple",
    "several": "several, multiple",
    "many": "many, lot, lots, plenty, loads, tons, numerous, much, full of",
    "mostly": "mostly, mainly, largely, nothing but, almost all",
    "long": "long, lengthy",
    "short": "short, brief",
}
BEFORE_NUMBER = {
    ">": "more than, over, above, greater than, longer than, >",
    ">=": "at least, minimum, no fewer than, no less than, > =",
    "<": "fewer than, less than, under, below, shorter than, <",
    "<=": "at most, up to, maximum, no more than, not more than, < =",
    "=": "exactly, =",
}
AFTER_NUMBER = {">=": "or more, +", "<=": "or fewer, or less"}
_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
NUMBERS = {
    **{word: number for number, word in enumerate(_SMALL_NUMBERS)},
    "dozen": 12,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "hundred": 100,
    "one hundred": 100,
    "thousand": 1000,
    "one thousand": 1000,
}

JOINERS = {
    "and": """and, with, but, that has, that have, having, has, have, containing, contain, including,
        plus, ;""",
    "or": "or, nor",
    "not": """not, no, non, never, don t, doesn t, dont, doesnt, without, except, excluding, lacking,
        neither, isn t, aren t, doesn t have, don t have, does not have, do not have, unlike""",
    "about": "about, mentioning, mention, regarding, discussing, on the topic of",
}
FILLER = """a all an any anything are as at be being by can could do does d either every feel find for from get
    give i in is it its just kind kinda layout like ll look looking looked m me merely more most my need of
    on one only page please re really resemble resembling s search see seem show similar simply site so some
    something sort style t that the their them there these they thing this those to type use used using ve
    very want was web webpage website were what where which whose would written you""".split()


def singular(word: str) -> str:
    """
    >>> [singular(word) for word in ("galleries", "lists", "boxes", "news", "class")]
    ['gallery', 'list', 'box', 'news', 'class']
    """
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is", "news")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("xes", "ches", "shes", "sses")) else word[:-1]
