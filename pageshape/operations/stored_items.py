"""A stored page as an item again."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from pageshape.classifier.vectors import to_example
from pageshape.core.items import PageItem, PageState
from pageshape.features import version
from pageshape.features.page import PageFeatures
from pageshape.features.text import SearchText
from pageshape.readers.reading import Purpose, ReadPage, read
from pageshape.store import kept_html, pages
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage


def stored_item(store: Store, url: str, purpose: Purpose) -> ReadPage | None:
    """Return the database's record of a URL, after any redirects; None if it must be fetched."""
    row = pages.final(store, url)
    if row is None:
        return None
    item = ReadPage(
        row.url,
        given_site=row.site,
        status=row.status,
        is_stored=True,
        state=PageState(row.state),
        detail=row.detail,
        title=row.title,
        truncated=row.truncated,
        digest=row.digest,
        wording=row.wording,
    )
    if item.state is not PageState.OK:
        return item
    packed, features = pages.packed_features(store, row.id), None
    with suppress(ValueError):
        features = PageFeatures.from_bytes(item.url, packed)
    is_current = features is not None and features.version >= version.VERSION
    if row.html and (purpose is Purpose.STORE or not is_current):
        with suppress(ValueError):
            fresh = read(with_kept_html(store, row), purpose)
            if fresh.state is PageState.OK:
                return replace(fresh, is_stored=True)
    if features is None:
        return None
    item = replace(item, example=to_example(features))
    if purpose is Purpose.COMPARE:
        return replace(item, features=features, text=SearchText(body=" ".join(pages.words(store, row.id))))
    return replace(item, features=features) if purpose is Purpose.STORE else item


def with_kept_html(store: Store, row: StoredPage) -> PageItem:
    """Return a stored page as an item to read. Raises ValueError if its HTML is damaged or gone."""
    if (kept := kept_html.read(store, row.html)) is None:
        raise ValueError("no HTML is kept")
    return PageItem(
        row.url,
        given_site=row.site,
        status=row.status,
        copy_id=str(row.html),
        truncated=bool(row.truncated),
        body=kept.body,
        content_type=kept.content_type,
    )
