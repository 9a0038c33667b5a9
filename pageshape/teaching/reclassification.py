"""Bringing stored pages up to date with the model and with their templates' verdicts, from stored features."""

from __future__ import annotations

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice

from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.pooling import Taught, Verdict
from pageshape.classifier.prediction import Prediction
from pageshape.core.items import PageState
from pageshape.features.page import PageFeatures
from pageshape.store import labels, models, observations, pages, verdicts
from pageshape.store.connection import Store
from pageshape.store.pages import Assignment, StoredPage
from pageshape.store.verdicts import Voter
from pageshape.teaching.assigning import Assigner, evidence_of
from pageshape.teaching.model_store import ModelStore

log = logging.getLogger("pageshape")
_BATCH = 100
_LABELS_WEIGHED = 5  # the latest of each category in a template
_TEMPLATES_AT_ONCE = 25
_RENEWED = 0.5  # the share of a template's pages; with less news it is left to the writer
_CORRECTED_AT_ONCE = 2000  # of one template's pages; the rest are left as outdated


def reclassify(
    model_store: ModelStore,
    limit: int | None = None,
    progress: Callable[[int], None] | None = None,
    labelled: Iterable[str] = (),
) -> int:
    """Returns how many pages were done. It stops once that is `limit` or more, and starts around these URLs."""
    store, done = model_store.store, 0
    rows = [row for url in labelled if (row := labels.page_of(store, url))]
    for count in steps(model_store, verdicts.aimed_at(store, rows, limit or 0)) if limit != 0 else ():
        done += count
        if progress:
            progress(done)
        if limit is not None and done >= limit and count and not observations.is_reclassified(store):
            break
    return done


def steps(model_store: ModelStore, first: Sequence[int] = (), batch: int = _BATCH) -> Iterator[int]:
    """Yields after each transaction, with the pages that it did. Their templates' verdicts come last."""
    store = model_store.store
    yield from steps_over(model_store, first, batch)
    while True:
        model_store.sync()
        if outdated := pages.outdated(store, models.version(store), batch):
            yield _renew(model_store, outdated)
        elif due := verdicts.due(store, _RENEWED):
            for start in range(0, len(due), _TEMPLATES_AT_ONCE):
                with model_store.transaction():
                    if not observations.is_reclassified(store):
                        break
                    for template in due[start : start + _TEMPLATES_AT_ONCE]:
                        _pool(model_store, template)
                yield 0
        else:
            return


def steps_over(model_store: ModelStore, ids: Iterable[int], batch: int) -> Iterator[int]:
    """As `steps`, for these pages alone."""
    rest = iter(ids)
    while part := list(islice(rest, batch)):
        model_store.sync()
        rows = pages.by_ids(model_store.store, part).values()
        yield _renew(model_store, [row for row in rows if row.model_version != model_store.version])


def steps_by_verdict(model_store: ModelStore, template: int, batch: int) -> Iterator[int]:
    """As `steps`, for those of a template's pages that its verdict moves, going by their stored evidence."""
    model_store.sync()
    after = 0
    while rows := verdicts.some_voters(model_store.store, template, after, _BATCH):
        assigner, after = model_store.assigner(), rows[-1].id
        verdict = assigner.verdict(template)
        decided = ((row, assigner.decide(verdict, json.loads(row.evidence), row)[0]) for row in rows)
        yield from steps_over(model_store, [row.id for row, new in decided if new != row.category], batch)
        yield 0


def _renew(model_store: ModelStore, rows: Sequence[StoredPage]) -> int:
    """The pages are classified outside the write lock."""
    store = model_store.store
    predictions = [predict(model_store.model, store, row) for row in rows]
    with store.transaction():
        if models.version(store) != model_store.version:
            return 0
        now, assigner = pages.by_ids(store, [row.id for row in rows]), model_store.assigner()
        for row, prediction in zip(rows, predictions, strict=True):
            if (current := now.get(row.id)) and current.model_version == row.model_version:
                _save(model_store, assigner, current, prediction)
                verdicts.touch(store, current.template)
    return len(rows)


def reassign(model_store: ModelStore, rows: Sequence[StoredPage]) -> None:
    """These few pages have other labels, and so their templates have. Inside the caller's transaction."""
    store, assigner = model_store.store, model_store.assigner()
    real = {row.id: row for row in rows if row.state == PageState.OK}.values()
    for row in real:
        _save(model_store, assigner, row, predict(model_store.model, store, row))
    for template in {row.template for row in real if row.template}:
        verdict = _with_labels(model_store, assigner, template, assigner.verdict(template))
        verdicts.save(store, template, asdict(verdict))
        verdicts.touch(store, template, is_urgent=True)


def pool(model_store: ModelStore, share: float = 0.0) -> None:
    """Work out the verdicts of the templates of which this share is news, and correct their pages."""
    if verdicts.due(model_store.store, share):
        with model_store.transaction():
            for template in verdicts.due(model_store.store, share):
                _pool(model_store, template)


def _pool(model_store: ModelStore, template: int) -> None:
    store, assigner = model_store.store, model_store.assigner()

    def voters() -> Iterator[tuple[Voter, dict[str, float]]]:
        current = (
            row for row in verdicts.voters(store, template) if row.model_version == model_store.version
        )
        return ((row, json.loads(row.evidence)) for row in current)

    pooled = Verdict.of(own for row, own in voters() if row.pools)
    verdicts.save(store, template, asdict(_with_labels(model_store, assigner, template, pooled)))
    verdict = assigner.verdict(template)
    wrong = [
        row.id
        for row, own in voters()
        if assigner.decide(verdict, own, row) != (row.category, row.confidence)
    ]
    model_store.has_left_outdated |= len(wrong) > _CORRECTED_AT_ONCE
    pages.outdate(store, wrong[_CORRECTED_AT_ONCE:])
    for row in pages.by_ids(store, wrong[:_CORRECTED_AT_ONCE]).values():
        _save(model_store, assigner, row, predict(model_store.model, store, row))


def _with_labels(model_store: ModelStore, assigner: Assigner, template: int, verdict: Verdict) -> Verdict:
    store = model_store.store
    found = [
        (label, row) for row in verdicts.labelled(store, template) if (label := labels.of(store, row.url))
    ]
    found.sort(key=lambda pair: pair[0].id)
    listed = [(label.category, label.reach, row) for label, row in found]
    return verdict.with_labels(taught_by(model_store.draft.trained, store, listed), assigner.kinds)


def taught_by(
    untaught: PageClassifier, store: Store, found: Sequence[tuple[str, str, StoredPage]]
) -> list[Taught]:
    """From the category, reach and page of a template's labels, the oldest first."""
    taught, counts = [], Counter[str]()
    for category, reach, row in reversed(found):
        counts[category] += reach == "similar"
        if reach == "template" or (reach == "similar" and counts[category] <= _LABELS_WEIGHED):
            before = predict(untaught, store, row)
            taught.append(Taught(category, evidence_of(before) if before else {}, reach == "template"))
    return taught


def predict(model: PageClassifier, store: Store, row: StoredPage) -> Prediction | None:
    """None if the model is empty, or the page's features are lost."""
    try:
        features = PageFeatures.from_bytes(row.url, pages.packed_features(store, row.id))
    except ValueError:
        if pages.find(store, row.url):  # or it has just been deleted
            log.warning(
                "%s: its stored features are damaged; run `reprocess --all`, or fetch it again", row.url
            )
        return None
    return model.assess_one(features) if model.categories else None


def _save(
    model_store: ModelStore, assigner: Assigner, row: StoredPage, prediction: Prediction | None
) -> None:
    store, pools = model_store.store, bool(row.pools)
    assignment = Assignment(model_version=model_store.version, pools=pools)
    if prediction:
        label = labels.category_of(store, row.url)
        assignment = assigner.assign(row.url, prediction, label, assigner.verdict(row.template), pools)
    pages.assign(store, row.id, assignment)
    observations.relabel(store, row, assignment)
    if row.category != assignment.category:
        labels.note_move(store, row, assignment.category, model_store.version)
        model_store.on_move(row, assignment.category)
