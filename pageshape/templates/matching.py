"""Running CSS selectors as a scraper would: by parsel, on the HTML as it was served."""

from __future__ import annotations

from cssselect import SelectorError
from lxml import etree
from parsel import Selector

from pageshape.errors import UsageError
from pageshape.features import streaming
from pageshape.features.decoding import to_text
from pageshape.store import kept_html
from pageshape.store.connection import Store


def parse(body: bytes, content_type: str) -> Selector:
    """A streamed page gets its content in place, so that it is the same page as when it is sent at once."""
    document = Selector(to_text(body, content_type), type="html")
    if streaming.is_streamed(body):
        streaming.put_in_place(document.root)
    return document


def kept(store: Store, version: int | None) -> Selector | None:
    """Parse a kept version. None if it is not kept, or is damaged."""
    try:
        found = kept_html.read(store, version)
    except ValueError:
        return None
    return None if found is None else parse(found.body, found.content_type)


def check(selector: str) -> None:
    """Raises `UsageError` unless parsel can run it."""
    try:
        Selector("<p>", type="html").css(selector)
    except (SelectorError, ValueError, etree.XPathError, RecursionError) as error:
        hint = "; XPath is not taken" if selector.lstrip("(. ").startswith("/") else ""
        raise UsageError(f"{selector!r} is not a CSS selector: {error}{hint}") from None
