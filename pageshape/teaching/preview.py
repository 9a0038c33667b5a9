"""Telling ahead, without writing, which stored pages a change to the model would move."""

from __future__ import annotations

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice

from pageshape.classifier.pooling import Evidence, Taught, Verdict, folder_of
from pageshape.records import Move
from pageshape.store import labels, page_groups, pages, templates, verdicts
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.teaching import adaptation, reach
from pageshape.teaching.assigning import Assigner, evidence_of
from pageshape.teaching.drafts import Draft
from pageshape.teaching.label_pages import Label
from pageshape.teaching.model_store import ModelStore
from pageshape.teaching.reclassification import Moves, taught_by
from pageshape.teaching.stored_pages import StoredSite, is_as_read, predict

log = logging.getLogger("pageshape")
_SITES_KEPT = 4
_SAMPLE = 400  # of a template's pages


def foresee(model_store: ModelStore, draft: Draft, new: Mapping[str, Label], limit: int) -> list[Move]:
    """Return the moves that a draft would cause among `limit` pages, trying first those its labels aim at."""
    store, model, moves = model_store.store, draft.model(), Moves()
    model.alpha = model_store.sync().alpha
    model.set_adapted(adaptation.saved(store))
    taught = {row.url: (row.category, row.reach) for row in labels.index(store) if row.url not in new}
    taught |= {url: (label.category, label.reach) for url, label in new.items()}
    assigner, change = Assigner(model, store), reach.Change.of(model_store, new)
    with store.snapshot():
        stored = {url: row for url in taught if (row := labels.page_of(store, url))}
        by_page: dict[int, tuple[str, str]] = {row.id: taught[url] for url, row in stored.items()}
        labelled = [stored[url] for url in new if url in stored]
        if new and reach.is_worth_searching(store, change, draft):
            reached = list(islice(reach.reached(store, model, change, limit), limit))
            changed: set[int] = {row.id for row in reached}
            affected = dict.fromkeys(row.template for row in (*labelled, *reached))
            ids = [page for one in affected for page in page_groups.pages_of(store, "template", one, limit)]
        else:
            aimed = verdicts.aimed_at(store, labelled, limit)
            changed = set(ids := list(dict.fromkeys([*aimed, *verdicts.by_template(store, limit + 1)])))
        if len(ids) > limit:
            log.warning("only %s of the stored pages were tried", f"{limit:,}")
        groups: dict[int | None, dict[int, StoredPage]] = {}
        for page, row in pages.by_ids(store, ids[:limit]).items():
            groups.setdefault(row.template, {})[page] = row
        in_site = lru_cache(_SITES_KEPT)(partial(StoredSite, model, store))
        for template, rows in groups.items():
            own = {
                page: _evidence(assigner, row, in_site)
                if page in changed
                else json.loads(row.evidence or "{}")
                for page, row in rows.items()
                if page not in by_page
            }
            for row, category in _categories(assigner, draft, rows, own, by_page, template is not None):
                moves.note(row, category)
    return moves.counted()


def _evidence(assigner: Assigner, row: StoredPage, in_site: Callable[[str], StoredSite]) -> Evidence:
    """Return what the draft makes of a page, within its site if reclassifying would go on to read it there."""
    assert assigner.store
    prediction = predict(assigner.model, assigner.store, row)
    if prediction and not is_as_read(assigner.model, row, prediction):
        assignment = assigner.assign(row.url, prediction, None, assigner.verdict(row.template), row.pools)
        if assignment.site_size == 0:
            prediction, _ = in_site(row.site).read(row)
    return evidence_of(prediction) if prediction else {}


def estimate(store: Store, assigner: Assigner, page: StoredPage) -> dict[str | None, int]:
    """Estimate, for each category, how many other pages of its template that label for this page would move.

    It goes by stored evidence, so it is quick, and leaves out the model's own change. None is a new category.
    """
    if page.template is None:
        return {}
    others = [row for row in verdicts.some_voters(store, page.template, 0, _SAMPLE) if row.id != page.id]
    scale = templates.count_pages(store, page.template, -1) / _SAMPLE if len(others) >= _SAMPLE - 1 else 1
    before = assigner.verdict(page.template)
    # Only the kind of the label matters to whom it reaches, so one unused name stands for all that pool.
    verdict = before.with_labels(
        [Taught("", json.loads(page.evidence or "{}"), folder=folder_of(page.url))], assigner.kinds
    )
    verdict = replace(
        verdict,
        taught=before.taught | verdict.taught,
        ordered=before.ordered,
        folders=before.folders | verdict.folders,
    )
    reached = Counter(
        row.category for row in others if assigner.decide(verdict, json.loads(row.evidence), row)[0] == ""
    )
    names = [None, *(name for name in assigner.model.categories if name not in assigner.kinds.alone)]
    return {name: round(scale * (reached.total() - reached[name])) for name in names}


def _categories(
    assigner: Assigner,
    draft: Draft,
    rows: Mapping[int, StoredPage],
    own: Mapping[int, Evidence],
    taught: Mapping[int, tuple[str, str]],
    is_template: bool,
) -> Iterator[tuple[StoredPage, str | None]]:
    store, verdict = assigner.store, Verdict()
    assert store is not None
    own = {page: one for page, one in own.items() if one}
    if is_template:
        theirs = taught_by(
            draft.trained, store, [(*label, rows[page]) for page, label in taught.items() if page in rows]
        )
        verdict = Verdict.of(one for page, one in own.items() if rows[page].pools).with_labels(
            theirs, assigner.kinds
        )
    for page, row in rows.items():
        new = taught[page][0] if page in taught else None
        if page in own:
            new, _ = assigner.decide(verdict, own[page], row)
        yield row, new
