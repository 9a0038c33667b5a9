"""Choosing many stored pages to label at once: by a pattern of their URLs, or as a group."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from urllib.parse import unquote

from pageshape.drift import groups
from pageshape.errors import NotFoundError, UsageError
from pageshape.store import labels, pages
from pageshape.store.connection import Store

MAX_MATCHES = 1000  # every label keeps a copy of its page
_OF_A_GROUP = 30
_START = re.compile(r"^(?:https?://)?(?:www\.)?")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|…")  # as in a template's pattern


def matcher(pattern: str) -> Callable[[str], bool]:
    """Return a test of URLs. `*` is any text, and a pattern that starts with `/` holds on every host.

    Letter case, the scheme, "www." and a last slash make no difference.

    >>> urls = ["https://www.a.example/Help/", "http://a.example/help/x?y", "https://b.example/help"]
    >>> [[int(matcher(one)(url)) for url in urls] for one in ("a.example/help/*", "/help", "*/{slug}?y")]
    [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    """
    plain = _plain(_PLACEHOLDER.sub("*", pattern.strip()))
    glob, is_path = re.sub(r"[?\[]", r"[\g<0>]", plain), pattern.lstrip().startswith("/")
    return lambda url: fnmatchcase(re.sub(r"^[^/]*", "", _plain(url)) if is_path else _plain(url), glob)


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
