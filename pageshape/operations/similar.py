"""The stored pages nearest to a page that has been read, whether or not it is stored."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from pageshape.readers.reading import ReadPage
from pageshape.records import Hit
from pageshape.similarity import alike, layout, nearest
from pageshape.store import pages
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage

if TYPE_CHECKING:  # a stored page needs no model
    from pageshape.classifier.learner import PageClassifier


def similar(
    store: Store,
    item: ReadPage,
    like: nearest.Criteria,
    narrowing: nearest.Narrowing,
    limit: int,
    load_model: Callable[[], PageClassifier],
) -> list[Hit]:
    """Return the nearest pages, best first."""
    assert item.features and item.text

    def is_target(row: StoredPage) -> bool:
        """Return True if this is the page that was asked about, or the stored copy of that file."""
        return bool(row.url == item.url or (row.digest == item.digest and not item.is_stored))

    row = pages.find(store, item.url)
    row = row if row and row.digest == item.digest else None
    shape = row.shape if row else None
    if row is None and (model := load_model()).categories:
        shape = model.assess_one(item.features).shape
    shingles = layout.shingles(item.features.skeleton)
    by_layout = partial(
        alike.scores, store, shingles, shape, row, narrowing.filters, limit, narrowing.but_site
    )
    scored = nearest.scores(store, item.features, item.text.words, like, by_layout, narrowing.filters, limit)
    return list(
        islice(nearest.hits_of(store, scored, narrowing, is_target, alike.ALIKE * like.layout_share), limit)
    )
