"""Deleting pages with all that was derived from them: on request, or when they pass a crawl's retention."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from pageshape.drift.detector import all_detectors
from pageshape.errors import NotFoundError
from pageshape.pipeline import adaptation, base_model, labels, reclassification
from pageshape.pipeline.model_store import ModelStore, build
from pageshape.records import Deletion
from pageshape.store import deletion, expiry, influence, maintenance, models, pages, selection
from pageshape.store.connection import Store
from pageshape.store.selection import Selection
from pageshape.times import to_iso

log = logging.getLogger("pageshape")
_EXAMPLES = 5
_IDS_PER_STEP = 2000

Select = Callable[[], Selection]


def plan(store: Store, select: Select) -> Deletion:
    """What `delete` would remove. Names what was asked for and is not there."""
    with store.snapshot():
        chosen = select()
    if chosen.unknown and not chosen and not maintenance.needs_compacting(store):
        raise NotFoundError(f"nothing of {', '.join(chosen.unknown)} is stored")
    for name in chosen.unknown if chosen else ():
        log.warning("skipped %s: nothing of it is stored", name)
    for page in chosen.pages.values():
        if page["redirect"] and page["redirect"] not in chosen.urls and pages.find(store, page["redirect"]):
            log.warning(
                "%s redirects to %s, which stays unless you name it too", page["url"], page["redirect"]
            )
    return _describe(chosen)


def delete(model_store: ModelStore, select: Select, keep_labels: bool) -> Deletion:
    """One transaction, and then a rewrite of the file. `select` is asked again inside the transaction."""
    store = model_store.store
    size, chosen = maintenance.size(store), select()
    forgotten = [] if keep_labels else chosen.labels

    def forget_labels() -> None:
        for label in forgotten:
            models.delete_label(store, label["url"])

    def remove_pages() -> None:
        nonlocal chosen
        chosen = replace(select(), labels=chosen.labels)  # a crawl may have stored more meanwhile
        first_days = _remove(model_store, chosen)
        deletion.remove_from_crawl(store, chosen)
        for label in forgotten:
            category, day = label["category"], label["taught_at"][:10]
            first_days[category] = min(day, first_days.get(category, day))
        if forgotten:
            model_store.drop_ended_categories()
        adaptation.replay(model_store, model_store.model.categories)
        adaptation.rewrite_history(model_store, first_days)
        maintenance.note_deletion(store)

    if forgotten:
        urls = {label["url"] for label in forgotten}
        model_store.sync()
        model_store.publish(
            lambda: build(base_model.current(store), labels.without(store, urls)), forget_labels, remove_pages
        )
        reclassification.reclassify(model_store)  # what the labels made of other pages is a trace too
    elif chosen:
        model_store.sync()
        with store.transaction():
            model_store.sync()
            remove_pages()
    if maintenance.needs_compacting(store):
        maintenance.compact(store)
    return replace(_describe(chosen), freed_bytes=max(0, size - maintenance.size(store)))


def expire(model_store: ModelStore, retention: float) -> Iterator[None]:
    """Yields after each short transaction. Labels and seeds stay, and the space is reused."""
    store, cutoff = model_store.store, to_iso(max(0.0, model_store.clock() - retention))
    expired = 0
    for start in range(0, pages.last_id(store) + 1, _IDS_PER_STEP):
        ids = range(start, start + _IDS_PER_STEP)
        model_store.sync()
        with store.transaction():
            if chosen := selection.of_pages(store, expiry.expired_pages(store, ids, cutoff)):
                model_store.sync()
                adaptation.replay(model_store, list(_remove(model_store, chosen)))
                deletion.requeue(store, chosen.urls)
                expired += len(chosen.pages)
            expiry.prune_history(store, ids, cutoff)
        yield
    if expired:
        log.warning("retention: deleted %d pages that were last seen before %s", expired, cutoff)


def _remove(model_store: ModelStore, chosen: Selection) -> dict[str, str]:
    """Returns the categories whose profiles the pages had moved, each with the first day."""
    store = model_store.store
    for detector in all_detectors(store):
        detector.forget(chosen)
    deletion.remove_pages(store, chosen)
    return influence.withdraw(store, chosen.pages, chosen.sites)


def _describe(chosen: Selection) -> Deletion:
    return Deletion(
        pages=len(chosen.pages),
        sites=sorted(chosen.sites),
        examples=[page["url"] for page in islice(chosen.pages.values(), _EXAMPLES)],
        labels=dict(Counter(label["category"] for label in chosen.labels)),
        seeds=chosen.seeds,
        queued=chosen.queued,
    )
