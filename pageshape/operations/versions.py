"""Which version of a page's kept HTML a user means."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.errors import NotFoundError, PageshapeError
from pageshape.store import events, kept_html, pages
from pageshape.store.connection import Store
from pageshape.store.kept_html import Version
from pageshape.store.pages import StoredPage
from pageshape.teaching import label_pages

log = logging.getLogger("pageshape")


def latest(store: Store, url: str) -> Version:
    """Return the newest HTML of the page that a URL leads to, or else that of its label."""
    row = pages.final(store, url) or pages.find(store, url)
    if row and row.html:
        return _read(store, url, row.html)
    if row and row.state != PageState.OK and (versions := kept_html.versions(store, row.id)):
        version = _read(store, url, versions[-1].id)
        log.warning("%s is now %s; this is its HTML of %s", url, row.state, version.fetched_at)
        return version
    if html := label_pages.html_of(store, row.url if row else urls.normalize(url) or url):
        if row:
            log.warning("%s has no kept HTML; this is the copy that was labelled", url)
        return Version(html, "text/html; charset=utf-8", "")
    if row is None and (others := pages.spelled_like(store, url)):
        raise NotFoundError(f"{url} is not a stored page; did you mean {' or '.join(others)}?")
    raise NotFoundError(_why_none(url, row))


def around_event(store: Store, url: str, number: int, side: str) -> Version:
    """Return a page's HTML from "before" or "after" an event."""
    if kept_html.checksum(store, version := example_of(store, url, number).get(f"html_{side}")) is None:
        raise NotFoundError(f"no HTML of {url} from {side} event {number} is kept")
    return _read(store, url, version)


def example_of(store: Store, url: str, number: int) -> Mapping[str, Any]:
    """Return what the event with this id says of the page."""
    if (event := events.get(store, number)) is None:
        raise NotFoundError(f"no event {number}; `pageshape drift` lists them")
    examples = {one["url"]: one for one in events.examples(event.details)}
    row = pages.find(store, url) or pages.final(store, url)
    if (example := examples.get(row.url if row else url)) is None:
        named = f"it names {', '.join(examples)}" if examples else "it is about no one page"
        raise NotFoundError(f"event {number} does not name {url}; {named}")
    return example


def _read(store: Store, url: str, number: int | None) -> Version:
    try:
        version = kept_html.read(store, number)
    except ValueError:
        version = None
    if version is None:
        raise PageshapeError(f"the kept HTML of {url} is damaged; delete the page, and fetch it again")
    return version


def _why_none(url: str, row: StoredPage | None) -> str:
    if row is None:
        return f"{url} is not a stored page; `pageshape export` lists them"
    if row.state != PageState.OK:
        return f"{url} gave no HTML: {row.detail or row.state}"
    return (
        f"no HTML of {url} is kept: it was stored by an earlier release, or with keeping off."
        " Fetch it with `crawl --refresh`, or ingest a saved copy"
    )
