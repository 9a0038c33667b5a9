"""A lasting selector, from a value that one page shows or from the path that a browser has copied there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from lxml import etree

from pageshape.templates import elements, matching, values
from pageshape.templates.class_names import TEST_IDS, Sort, names_of

_PLACES = 5  # where a value stands on its page, that are tried
_TRIED_PAGES = 40
_ANCESTORS = 5
_LABEL = re.compile(r"[^\W\d][\w .:/#()-]{1,39}")  # safe inside a selector's quotes
_PLAIN = re.compile(r"[\w:.-]+")
_IN_SCRIPT = re.compile(r"""document\.querySelector\((["'])(.*)\1\);?""")
_XPATH_STEP = re.compile(r"""(//?)(\*|[a-zA-Z][\w-]*)(?:\[@id=["']([\w:.-]+)["']\])?(?:\[(\d+)\])?""")
_ADDED_BODY = re.compile(r"\s*>?\s*\btbody(?::nth-[\w-]+\(1\))?(?=\s|>)")


def as_css(copied: str) -> str:
    """Return the CSS for what a browser's "Copy JS path" or "Copy XPath" gives. Other text stays as it is.

    >>> as_css('//*[@id="facts"]/tr[2]/td'), as_css('document.querySelector("#a > b")')
    ('*[id="facts"] > tr:nth-of-type(2) > td', '#a > b')
    """
    if script := _IN_SCRIPT.fullmatch(copied := copied.strip()):
        return re.sub(r"\\(.)", r"\1", script[2])
    path = copied.removesuffix("/text()")
    if not path or _XPATH_STEP.sub("", path):
        return copied
    steps = (
        (" > " if slashes == "/" else " ")
        + tag
        + (name and f'[id="{name}"]')
        + (place and f":nth-of-type({place})")
        for slashes, tag, name, place in _XPATH_STEP.findall(path)
    )
    return "".join(steps).lstrip(" >")


def without_added_body(selector: str) -> str:
    """Return a selector without the `tbody` that a browser puts into every table."""
    return _ADDED_BODY.sub("", selector)


def places_of(value: str, roots: Sequence[Any], may_be_part: bool) -> list[Any]:
    """Return where a value stands: as a whole text, or else within one, or else as an attribute.

    Where it `may_be_part` of a text, as a name is of a byline, the shortest such texts are returned too.
    """
    wanted = " ".join(value.split()).casefold()
    whole, partly = list[Any](), list[Any]()
    for root in roots:
        for one in islice(_innermost(root, wanted), 10 * _PLACES):
            (whole if elements.line(one).casefold() == wanted else partly).append(one)
        if len(whole) >= _PLACES:
            break
    partly.sort(key=lambda one: (not values.is_byline(elements.line(one)), len(elements.line(one))))
    if found := whole[: 2 * _PLACES] + (partly[:_PLACES] if may_be_part else [] if whole else partly[:1]):
        return found
    attributes = (root.xpath("//@*[. = $value]", value=value.strip())[:_PLACES] for root in roots)
    return next(filter(None, attributes), [])


def _innermost(root: Any, wanted: str) -> Iterator[Any]:
    """The `head` is searched too: where a page has no `body` tag, parsel leaves its content there."""
    waiting = [
        *(one for one in root.iter("button", "option") if wanted in elements.line(one).casefold()),
        root,
    ]
    while waiting:
        element = waiting.pop()
        children = (
            one
            for one in element.iterchildren(etree.Element, reversed=True)
            if one.tag not in elements.NO_TEXT and one.tag != "title"
        )
        inner = [one for one in children if wanted in elements.line(one).casefold()]
        waiting += inner
        if not inner and element.tag not in ("html", "head"):
            yield element


def selector_for(places: Sequence[Any], roots: Sequence[Any], record: str | None) -> str | None:
    """Return the best selector that finds one of these places first on its page, or first in its `record`.

    One that goes by a name or a label is believed, however few pages have it, before one that goes by position.
    """
    ranked: list[tuple[tuple[int, ...], str]] = []
    for place in places:
        element = elements.holder(place)
        root, ending = (
            element.getroottree().getroot(),
            "" if place is element else f"::attr({place.attrname})",
        )
        records = set(matching.compiled(record)(root)) if record else set()
        scope = next((one for one in element.iterancestors() if one in records), root)
        is_in_frame = any(one.tag in ("nav", "aside", "footer") for one in element.iterancestors())
        for is_by_position, inner in (
            _candidates(element, scope) if _PLAIN.fullmatch(ending[7:-1] or "a") else ()
        ):
            starts = [""] if scope is root else [f"{one} " for one in str(record).split(", ")]
            selector = ", ".join(start + inner + ending for start in starts)
            found = [elements.holder(one) for one in matching.compiled(selector)(root)]
            found = [one for one in found if scope is root or scope in one.iterancestors()]
            if found[:1] == [element]:
                pages = sum(bool(matching.compiled(selector)(one)) for one in roots[:_TRIED_PAGES])
                is_one_pages = pages < min(2, len(roots))
                ranked.append(
                    (
                        (
                            is_one_pages,
                            is_in_frame,
                            is_by_position,
                            scope is not root,
                            len(found) > 1,
                            len(ranked),
                        ),
                        selector,
                    )
                )
    return min(ranked)[1] if ranked else None


def _candidates(element: Any, scope: Any) -> Iterator[tuple[bool, str]]:
    """Yield selectors that may find an element within a scope, the most lasting first. True marks one by position."""
    names, tag = _names(element), _tag(element)
    if (struck := next(element.iterancestors("del", "s"), None)) is not None:  # a former price stays one
        names = [f"{struck.tag} {name}" for name in (*names, tag)]
    yield from ((False, name) for name in names)
    between = list(element.iterancestors())
    between = between[: between.index(scope)]
    for holder in (element, *between[:2]):
        label = next(holder.itersiblings(etree.Element, preceding=True), None)
        if label is not None and _LABEL.fullmatch(text := elements.line(label)) and _is_label(label, text):
            inner = "" if holder is element else f" {(*names, tag)[0]}"
            yield False, f'{_tag(label)}:contains("{text}") + {_tag(holder)}{inner}'
    if label := re.match(rf"({_LABEL.pattern}?):\s", elements.line(element)):
        yield False, f'{tag}:contains("{label[1]}")'
    if tag in ("h1", "time", "address"):
        yield False, tag
    path = _step(element)
    for ancestor in between:
        for outer in _names(ancestor) if between.index(ancestor) < _ANCESTORS else ():
            yield from ((False, f"{outer} {inner}") for inner in names)
            is_only = len(ancestor.findall(f".//{tag}")) == 1
            yield (False, f"{outer} {tag}") if is_only else (True, f"{outer} > {path}")
        path = f"{_step(ancestor)} > {path}"
    yield True, path


def _is_label(element: Any, text: str) -> bool:
    return (
        element.tag in ("th", "dt", "label")
        or text.endswith(":")
        or (element.tag == "td" and element.getprevious() is None)
    )


def _names(element: Any) -> list[str]:
    """Return the selectors of one step that go by a name which a person wrote."""
    names = names_of(element.get("class", ""), element.get("id", ""))
    stated = ((name, element.get(name, "")) for name in ("itemprop", *TEST_IDS, "property", "name"))
    endings = [
        *(f'[{name}="{value}"]' for name, value in stated if _PLAIN.fullmatch(value)),
        *(one.ending for one in names if one.sort <= Sort.ID),
    ]
    return [_tag(element) + ending for ending in endings[:3]]


def _step(element: Any) -> str:
    if _tag(element) == "*":
        return f"*:nth-child({sum(1 for _ in element.itersiblings(etree.Element, preceding=True)) + 1})"
    return (
        f"{element.tag}:nth-of-type({sum(1 for _ in element.itersiblings(element.tag, preceding=True)) + 1})"
    )


def _tag(element: Any) -> str:
    return str(element.tag) if re.fullmatch(r"[a-z][a-z0-9-]*", element.tag) else "*"
