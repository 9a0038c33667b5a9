"""Reading the elements that a selector has found."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from typing import Any

from lxml import etree

from pageshape.features.tags import INLINE, TAGS
from pageshape.templates import values

# Words in the names of a price that is not the one to pay.
FORMER = frozenset(
    "old was compare compared before previous former original rrp msrp uvp strike strikethrough struck crossed through"
    " save saving savings shipping delivery".split()
)
CODE = ("code", "pre", "kbd", "samp", "tt", "var")  # where `$1` is no price
STRUCK_OUT = ("del", "s", "strike")
_INLINE = frozenset(tag for tag, is_inline in zip(TAGS, INLINE, strict=False) if is_inline) - {"br"} | {
    "img",
    "label",
}
NO_TEXT = frozenset("script style template svg select button textarea noscript".split())
_NOT_CONTENT = frozenset("nav aside dialog footer".split())
TRIM_TAGS, TRIM_NAMES = (
    ("time", "small", "button"),
    ("date", "badge", "count", "btn", "button"),
)  # in a heading
_FRAME_NAME = re.compile(
    r"(?:^|\s)(?:breadcrumbs?|pagination|sidebar|navbar|sr-only|screen-reader-text)(?:\s|$)"
)
_STATED = ("datetime", "content", "title", "data-date", "data-datetime", "value")
_COMMENTS = frozenset(("comments", "commentlist", "comment-list"))
_OWN_HEADING = "ancestor-or-self::*[self::h1 or self::h2 or self::h3 or self::h4 or self::h5 or self::h6]"
HEADLINE_WORDS = 4
_LONGEST_WATCHED = 20_000  # characters
_SCANNED, _SHORT = 100, 100  # elements of a record, and characters of a value
_AUTHOR_NAME = re.compile(r"(?:author|byline|username)(?:[-_]?name)?(?:\s|$)", re.IGNORECASE)
_TWO_WORDS = re.compile(r"\d[\w$€£¥]|[a-z][A-Z\d]")  # where they touch
# In code, lines and spaces count. These stand for them while other white space is tidied.
_KEPT, _UNKEPT = str.maketrans("\n \t", "\0\1\2"), str.maketrans("\1\2", " \t")
_PERMALINK = " ¶§🔗\u200b\uf0c1"


def line(match: Any, is_left_out: Callable[[Any], bool] = lambda element: False) -> str:
    """Return a match's text on one line. A match is an element, or the text that `::text` or `::attr()` has found."""
    text = match if isinstance(match, str) else "".join(_pieces(match, is_left_out))
    return " ".join(text.split()).strip(_PERMALINK)


def heading(match: Any) -> str:
    """Return a heading's text without a date, a badge or a button that is attached to it."""
    return line(
        match, lambda one: one.tag in TRIM_TAGS or not _name_words(one).isdisjoint(TRIM_NAMES)
    ) or line(match)


def value(match: Any) -> str:
    """Return a match's text, or if it has none what its attributes hold, as for a picture or a `meta` element."""
    if (text := line(match)) or isinstance(match, str):
        return text
    names = ("content", "value", "datetime", "src", "href")
    return next(
        (found for one in match.iter(etree.Element) for name in names if (found := one.get(name))), ""
    )


def paragraphs(match: Any) -> str:
    """Return the text that a reader would call its content, with a line for each block."""
    if isinstance(match, str):
        return line(match)
    is_whole_page = match.tag in ("body", "html")

    def is_left_out(element: Any) -> bool:
        if _is_section(element, _COMMENTS):
            return True
        return element.tag in _NOT_CONTENT or _is_frame(element) or (is_whole_page and _is_site_trim(element))

    lines = (" ".join(one.split()) for one in "".join(_pieces(match, is_left_out, gap="\0")).split("\0"))
    return "\n".join(filter(None, (one.translate(_UNKEPT).rstrip(f"\t{_PERMALINK}") for one in lines)))


def _is_site_trim(element: Any) -> bool:
    """Return True for a header, a footer or a menu of links, by its tag or its whole name."""
    names = {element.tag.removeprefix("site-"), element.get("id"), *element.get("class", "").split()}
    if element.tag in ("header", "title") or ("footer" in names and element.find(".//h1") is None):
        return True
    if (
        names.isdisjoint(("header", "masthead", "nav", "navigation", "menu"))
        or element.find(".//h1") is not None
    ):
        return False
    return 2 * sum(len(line(one)) for one in element.iter("a")) > len(line(element))


def _pieces(top: Any, is_left_out: Callable[[Any], bool], gap: str = " ") -> Iterator[str]:
    """Yield the texts in an element, with a `gap` round each block and between the lines of code."""
    walk = etree.iterwalk(top, events=("start", "end", "comment"))
    in_code = 0
    for event, element in walk:
        tag = element.tag
        if event != "comment" and tag not in _INLINE:
            yield " " if tag in ("td", "th") else gap
        if tag == "pre":
            in_code += 1 if event == "start" else -1
        if event != "start":
            text = element is not top and element.tail
        elif element is not top and (tag in NO_TEXT or is_left_out(element)):
            walk.skip_subtree()
            continue
        else:
            text = element.text
            if text and element is not top and not in_code and _runs_into(element.getprevious(), element):
                yield " "
        if text:
            yield text.translate(_KEPT) if in_code and gap != " " else text


def _runs_into(first: Any, second: Any) -> bool:
    """Return True if only a stylesheet keeps two like elements apart, as it does a price and a badge."""
    if first is None or first.tag != second.tag or first.tail:
        return False
    return bool(_TWO_WORDS.fullmatch("".join(first.itertext())[-1:] + second.text[0]))


def _is_frame(element: Any) -> bool:
    return element.get("hidden") is not None or bool(_FRAME_NAME.search(element.get("class") or ""))


def stated_and_shown(match: Any) -> list[str]:
    """Return the texts in which a date may be: those of attributes that state it exactly, and then the one shown."""
    if isinstance(match, str):
        return [match]
    return [*stated(match, match.iterdescendants(etree.Element)), " ".join(match.itertext())]


def stated(own: Any, inner: Iterable[Any]) -> list[str]:
    """Return the attributes that may state a date: an element's own, and the first few of those inside it."""
    below = (found for one in inner for name in _STATED if (found := one.get(name)))
    return [*filter(None, map(own.get, _STATED)), *islice(below, 3)]


def price_text(match: Any) -> str:
    """Return a match's text without any former price or code that is in it. It is empty if it is one itself."""
    if isinstance(match, str):
        return match
    if content := match.get("content"):
        return str(content)
    if is_former(match.tag, match) or any(one.tag in STRUCK_OUT + CODE for one in match.iterancestors()):
        return ""
    walk, pieces = etree.iterwalk(match, events=("start", "end", "comment")), []
    for event, element in walk:
        if event != "start":
            pieces.append(None if element is match else element.tail)
        elif hides_price(element.tag, element):
            walk.skip_subtree()
        else:
            pieces.append(element.text)
    return " ".join(filter(None, pieces))


def hides_price(tag: str, attributes: Any) -> bool:
    """Return True for an element whose text is no part of the price to pay."""
    return tag in NO_TEXT or tag in CODE or is_former(tag, attributes) or _is_frame(attributes)


def is_former(tag: str, attributes: Any) -> bool:
    """Return True for a price that is struck out, by its tag, its style or its name."""
    if tag in STRUCK_OUT or "line-through" in attributes.get("style", ""):
        return True
    return not FORMER.isdisjoint(_name_words(attributes))


def _name_words(element: Any) -> set[str]:
    return set(map(str.lower, re.findall("[A-Z]?[a-z]+", element.get("class", ""))))


def extent(record: Any) -> list[Any]:
    """Return a record with what follows as a part of it: a term's definition, or the rest of a file's line."""
    if record.tag == "dt":
        return [record, *takewhile(lambda one: one.tag == "dd", record.itersiblings(etree.Element))]
    is_line = record.tag == "a" and record.getparent().tag == "pre" and record.tail
    return [record, str(record.tail)] if is_line else [record]


def short_texts(matches: list[Any]) -> Iterator[Any]:
    """Yield what in these may be a value on its own: each element with a few words of its own."""
    for match in matches:
        if isinstance(match, str):
            yield match
            continue
        for element in islice(match.iter(etree.Element), _SCANNED):
            if element.tag not in NO_TEXT and (element.text or "").strip():
                is_short = len("".join(element.itertext())) <= _SHORT
                if is_short and not any(
                    is_former(one.tag, one) for one in islice(element.iterancestors(), 2)
                ):
                    yield element


def is_byline(match: Any) -> bool:
    if isinstance(match, str):
        return False
    return bool(_AUTHOR_NAME.search(match.get("class", ""))) or values.is_byline(match.text)


def is_in_comments(match: Any) -> bool:
    """Return True for what is in a section of readers' comments or reviews."""
    return any(_is_section(one, _COMMENTS | {"reviews"}) for one in holder(match).iterancestors())


def _is_section(element: Any, names: frozenset[str]) -> bool:
    """Return True if an element has one of these whole names, and does not hold the page's heading."""
    is_named = element.get("id") in names or not names.isdisjoint(element.get("class", "").split())
    return is_named and element.tag != "body" and element.find(".//h1") is None


def is_in_headline(match: Any) -> bool:
    """Return True for what is in a heading of several words, which may name any sum."""
    headings = () if isinstance(match, str) else match.xpath(_OWN_HEADING)
    return any(len(line(one).split()) >= HEADLINE_WORDS for one in headings)


def is_labelled_former(match: Any) -> bool:
    """Return True for a price after words such as "List price"."""
    if isinstance(match, str):
        return False
    is_first = match.getprevious() is None and match.getparent() is not None
    return values.is_aside("former", ((is_first and match.getparent().text) or "") + line(match))


def holder(match: Any) -> Any:
    """Return the element that a match is, or is in."""
    return match if etree.iselement(match) else match.getparent()


def watched_value(matches: list[Any], is_of_records: bool, name: str | None) -> str:
    """Return what a watched selector reads on a page: its first value, or a line for each record's.

    As a "price", "date" or "author", only what holds one counts.
    """
    found = filter(None, map(_READERS.get(name or "", value), matches))
    return ("\n".join(found) if is_of_records else next(found, ""))[:_LONGEST_WATCHED]


_READERS: dict[str, Callable[[Any], str]] = {
    "price": lambda one: " ".join(text.split()) if values.is_one("price", text := price_text(one)) else "",
    "date": lambda one: str(next(filter(None, map(values.find_date, stated_and_shown(one))), "")),
    "author": lambda one: values.find_author(value(one)) or "",
}
