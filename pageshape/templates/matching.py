"""Running CSS selectors as a scraper would: by parsel, on the HTML as it was served."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from cssselect import SelectorError
from lxml import etree
from parsel import Selector, css2xpath

from pageshape.errors import UsageError
from pageshape.features import streaming
from pageshape.features.decoding import to_text
from pageshape.store import kept_html
from pageshape.store.connection import Store


def parse(body: bytes, content_type: str) -> Selector:
    return parse_text(to_text(body, content_type))


def parse_text(html: str) -> Selector:
    """A streamed page gets its content in place, so that it is the same page as when it is sent at once."""
    document = Selector(html, type="html")
    if streaming.is_streamed(html.encode("utf-8", "replace")):
        streaming.put_in_place(document.root)
    return document


def kept_text(store: Store, version: int | None) -> str | None:
    """Return a kept version. None if it is not kept, or is damaged."""
    try:
        found = kept_html.read(store, version)
    except ValueError:
        return None
    return None if found is None else to_text(found.body, found.content_type)


def kept(store: Store, version: int | None) -> Selector | None:
    return None if (html := kept_text(store, version)) is None else parse_text(html)


@lru_cache(maxsize=1000)
def compiled(selector: str) -> Callable[[Any], Any]:
    """Return a function from a document's root to a selector's matches: elements, or texts."""
    return etree.XPath(css2xpath(selector))


def check(selector: str) -> None:
    """Raises `UsageError` unless parsel can run it."""
    try:
        Selector("<p>", type="html").css(selector)
    except (SelectorError, ValueError, etree.XPathError, RecursionError) as error:
        hint = (
            "; of XPath, only a plain path as a browser copies it is taken"
            if selector.lstrip("(. ").startswith("/")
            else ""
        )
        raise UsageError(f"{selector!r} is not a CSS selector: {error}{hint}") from None
