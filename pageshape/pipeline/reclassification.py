"""Bringing stored pages up to date with the model, from their stored features."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence

from pageshape.classifier.vectors import to_example
from pageshape.features.page import PageFeatures
from pageshape.items import PageState
from pageshape.pipeline.model_store import ModelStore
from pageshape.store import models, observations, pages
from pageshape.store.connection import Row
from pageshape.store.pages import Assignment

log = logging.getLogger("pageshape")
_BATCH = 100


def reclassify(
    model_store: ModelStore, limit: int | None = None, progress: Callable[[int], None] | None = None
) -> int:
    """Returns how many pages were done. It stops once that is `limit` or more."""
    done = 0
    batches = steps(model_store)
    while (limit is None or done < limit) and (count := next(batches, None)) is not None:
        done += count
        if progress:
            progress(done)
    return done


def steps(model_store: ModelStore) -> Iterator[int]:
    """Yields after each batch, with its size. The pages are classified outside the write lock."""
    store = model_store.store
    while True:
        model_store.sync()
        if not (rows := pages.outdated(store, models.version(store), _BATCH)):
            return
        assignments = [_assign(model_store, row) for row in rows]
        with store.transaction():
            if models.version(store) != model_store.version:
                continue
            now = pages.by_ids(store, [row["id"] for row in rows])
            for row, assignment in zip(rows, assignments, strict=True):
                if (current := now.get(row["id"])) and current["model_version"] == row["model_version"]:
                    _save(model_store, current, assignment)
        yield len(rows)


def reassign(model_store: ModelStore, rows: Sequence[Row]) -> None:
    """These few pages, inside the caller's transaction."""
    for row in {row["id"]: row for row in rows if row["state"] == PageState.OK}.values():
        _save(model_store, row, _assign(model_store, row))


def _assign(model_store: ModelStore, row: Row) -> Assignment:
    store = model_store.store
    label = models.label_of(store, row["url"])
    try:
        features = PageFeatures.from_bytes(row["url"], pages.packed_features(store, row["id"]))
    except ValueError:
        if pages.find(store, row["url"]):  # or it has just been deleted
            log.warning(
                "%s: its stored features are damaged; run `reprocess --all`, or fetch it again", row["url"]
            )
        return Assignment(model_version=model_store.version)
    return model_store.assign(to_example(features), label["category"] if label else None)


def _save(model_store: ModelStore, row: Row, assignment: Assignment) -> None:
    pages.assign(model_store.store, row["id"], assignment)
    observations.relabel(model_store.store, row, assignment)
