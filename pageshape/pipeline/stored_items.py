"""A stored page as a `PageItem` again."""

from __future__ import annotations

from dataclasses import replace

from pageshape.classifier.vectors import to_example
from pageshape.features.page import PageFeatures
from pageshape.features.text import SearchText
from pageshape.items import PageItem, PageState
from pageshape.pipeline.extraction import Purpose
from pageshape.store import pages
from pageshape.store.connection import Store


def stored_item(store: Store, url: str, purpose: Purpose) -> PageItem | None:
    """The database's record of a URL, after any redirects; None if it must be fetched."""
    row = pages.final(store, url)
    if row is None:
        return None
    item = PageItem(
        row["url"],
        given_site=row["site"],
        status=row["status"],
        is_stored=True,
        state=PageState(row["state"]),
        detail=row["detail"],
        title=row["title"],
        truncated=row["truncated"],
        digest=row["digest"],
        wording=row["wording"],
    )
    if item.state is not PageState.OK:
        return item
    packed = pages.packed_features(store, row["id"])
    try:
        features = PageFeatures.from_bytes(item.url, packed)
    except ValueError:
        return None
    item = replace(item, example=to_example(features))
    if purpose is Purpose.COMPARE:
        return replace(item, features=features, text=SearchText(body=" ".join(pages.words(store, row["id"]))))
    if purpose is Purpose.STORE:
        return replace(item, packed_features=packed)
    return item
