"""`similar` and `compare` on TARGETs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from pageshape.classifier.profiles import tag_arrays
from pageshape.errors import PageshapeError, UsageError
from pageshape.features.page import PageFeatures
from pageshape.loading import read_all
from pageshape.pipeline.extraction import Capture
from pageshape.readers.targets import Target, expand
from pageshape.records import Distance, Hit
from pageshape.similarity import comparison, tfda
from pageshape.similarity import nearest as search
from pageshape.store.connection import Store
from pageshape.store.searching import Condition

if TYPE_CHECKING:
    from pageshape.database import Database

_CATEGORY = "category:"


def _one_page(target: Target, store: Store | None) -> tuple[Capture, PageFeatures]:
    items = list(islice(expand([target]), 2))
    if len(items) > 1:
        raise UsageError(f"{os.fspath(target)} holds several pages; name one")
    capture = next(read_all(items, store))
    if (features := capture.features()) is None:
        raise PageshapeError(f"{capture.name}: {capture.detail or capture.state}")
    return capture, features


def similar(
    store: Store,
    target: Target,
    like: search.Criteria,
    filters: Sequence[Condition],
    per_site: bool,
    limit: int,
) -> list[Hit]:
    capture, page = _one_page(target, store)
    scores = search.scores(
        store, page, capture.shape.text.words if capture.shape else [], like, filters, limit
    )
    own = (page.url, None if capture.is_stored else capture.digest)
    return list(islice(search.hits(store, scores, filters, per_site, own), limit))


def compare(
    db: Database,
    first: Target,
    second: Target,
    measures: Sequence[str],
    weights: Mapping[str, float] | None,
    query: str,
) -> list[Distance]:
    sides = [os.fspath(first), os.fspath(second)]
    profiles = [
        tag_arrays(db.categories(side.removeprefix(_CATEGORY))[0])
        for side in sides
        if side.startswith(_CATEGORY)
    ]
    pages = [_one_page(side, db._store_if_any)[1] for side in sides if not side.startswith(_CATEGORY)]
    if not profiles:
        return comparison.compare(pages[0], pages[1], measures, weights, query)
    if set(measures) - {"tfda"}:
        raise UsageError("a category can be compared only by tfda")
    if not pages:
        return [Distance("tfda", tfda.between_categories(*profiles[0], *profiles[1]))]
    return [Distance("tfda", tfda.to_category(pages[0].skeleton.frequencies, *profiles[0]))]
