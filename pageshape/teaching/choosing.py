"""Choosing many stored pages to label at once: by a pattern of their URLs, or as a group."""

from __future__ import annotations

import re
from collections.abc import Callable
from urllib.parse import unquote

from pageshape.drift import groups
from pageshape.errors import NotFoundError, UsageError
from pageshape.store import labels, pages
from pageshape.store.connection import Store

MAX_MATCHES = 1000  # every label keeps a copy of its page
_OF_A_GROUP = 30
_START = re.compile(r"^(?:https?://)?(?:www\.)?")
_PLACEHOLDER = re.compile(r"(?:\{[^{}]*\})+")  # as in a template's pattern; it stands for one step of a path


def matcher(pattern: str) -> Callable[[str], bool]:
    """Return a test of URLs. `*` is any text, and a pattern that starts with `/` holds on every host.

    Letter case, the scheme, "www." and a last slash make no difference.

    >>> urls = ["https://www.a.example/Help/", "http://a.example/help/x?y", "https://b.example/help"]
    >>> [[int(matcher(one)(url)) for url in urls] for one in ("a.example/help/*", "/help", "*/{slug}?y")]
    [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    """
    pieces = _PLACEHOLDER.split(_plain(pattern.strip().replace("…", "*")))
    steps = (re.escape(piece).replace(r"\*", "\0") for piece in pieces)
    parts = ("[^/]*" * pattern.lstrip().startswith("/") + "[^/]+".join(steps)).split("\0")
    # Each middle part is taken where it first fits, so that many stars cannot make the search slow.
    middle = "".join(f"(?>.*?{part})" for part in parts[1:-1])
    regex = re.compile(parts[0] + middle + (f".*{parts[-1]}" if parts[1:] else ""), re.DOTALL)
    return lambda url: bool(regex.fullmatch(_plain(url)))


def _plain(url: str) -> str:
    return _START.sub("", unquote(url).lower()).removesuffix("/")


def by_pattern(store: Store, pattern: str) -> list[str]:
    """Return the URLs of the stored pages that match."""
    found = list(filter(matcher(pattern), pages.real_urls(store)))
    if not found:
        raise NotFoundError(
            f"no stored page matches {pattern}. It must match the whole URL, and * is any text"
        )
    if len(found) > MAX_MATCHES:
        raise UsageError(
            f"{len(found):,} pages match {pattern}, and the limit is {MAX_MATCHES:,}."
            " Narrow it, or label one of them with --template"
        )
    return found


def labels_by_pattern(store: Store, pattern: str) -> list[str]:
    """Return the URLs of the labels that match."""
    return list(filter(matcher(pattern), (label.url for label in labels.index(store))))


def of_group(store: Store, group: int) -> list[str]:
    """Return enough of a group's URLs to teach it, from as many sites and templates as it has."""
    return [page.url for page in groups.with_page(store, group).members[:_OF_A_GROUP]]
