"""Finding the stored pages that some labels reach, without classifying all the others.

The pages that a label reaches lie together: in a template, on a site, or among those of one category. So each such
group around the labelled pages is searched until it stops giving any, and each page that is found adds its own groups.
A sample of the whole database is searched too. This can miss a lone page, which `reclassify` or the next crawl moves.
"""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from pageshape.classifier.learner import PageClassifier
from pageshape.store import labels, models, page_groups, pages
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.teaching.assigning import evidence_of
from pageshape.teaching.drafts import Draft
from pageshape.teaching.label_pages import Label
from pageshape.teaching.model_store import ModelStore
from pageshape.teaching.stored_pages import evidence_for

FEW_PAGES = 1000  # up to this many, all are classified again
# How many pages in a row must be out of reach before the search of a group ends.
_PATIENCE = {"template": 30, "site": 80, "category": 200, "all": 300}
_LEAST_CHANGE = 0.02  # in the probability of a label's category
_PAGES_AT_ONCE = 50


@dataclass(frozen=True)
class Change:
    """Labels that are given, taken back or renamed."""

    urls: Collection[str]
    categories: Collection[str]  # of the labels, old and new
    resembled: Collection[str]  # the categories that their pages would have without any label
    # How the model stood before.
    version: int
    oldest_valid_version: int
    draft: Draft

    @classmethod
    def of(
        cls,
        model_store: ModelStore,
        new: Mapping[str, Label],
        forgotten: Collection[str] = (),
        renamed: Collection[str] = (),
    ) -> Change:
        """Describe a change before it is made. `renamed` has the old and new names of whole categories."""
        model_store.sync()
        store, urls, draft = model_store.store, [*new, *forgotten], model_store.draft
        old = filter(None, (labels.of(store, url) for url in urls))
        categories = {*renamed, *(one.category for one in old), *(one.category for one in new.values())}
        examples = [label.example for label in new.values()] if draft.trained.categories else []
        resembled = {name for one in examples for name in evidence_of(draft.trained.assess_one(one))}
        return cls(
            urls, categories, resembled, models.version(store), models.oldest_valid_version(store), draft
        )


def is_worth_searching(store: Store, change: Change, draft: Draft) -> bool:
    """Return False if the pages are few, or if `draft` has other margins than before, which reach every page."""
    before = change.draft
    is_base_alone = not (before.trained_labels or draft.trained_labels)
    is_same_base = is_base_alone and before.trained.state.margins.owners == draft.trained.state.margins.owners
    return (is_same_base or draft.trained is before.trained) and pages.last_id(store) > FEW_PAGES


def reached(store: Store, model: PageClassifier, change: Change, limit: int) -> Iterator[StoredPage]:
    """Yield the pages that `model`, which has the change in it, sees differently. No group gives more than `limit`."""
    waiting, opened = deque[tuple[str, object]](), set[tuple[str, object]]()
    is_reached: dict[int, bool] = {}

    def search(groups: Iterable[tuple[str, object]]) -> None:
        for group in groups:
            if group not in opened:
                opened.add(group)
                waiting.append(group)

    for labelled in filter(None, (labels.page_of(store, url) for url in change.urls)):
        search(_groups_of(labelled))
    search(("category", name) for name in sorted({*change.categories, *change.resembled}))
    search([("all", None)])
    while waiting:
        kind, key = waiting.popleft()
        has_ended = (
            kind == "category" and key not in model.categories
        )  # so none of its pages can stay as it is
        ids, misses = page_groups.pages_of(store, kind, key, limit), 0
        for start in range(0, len(ids), _PAGES_AT_ONCE):
            if misses >= _PATIENCE[kind]:
                break
            part = ids[start : start + _PAGES_AT_ONCE]
            rows = pages.by_ids(store, [page for page in part if not is_reached.get(page)])
            for page in part:
                if (row := rows.get(page)) and (has_ended or page not in is_reached):
                    is_reached[page] = has_ended or _differs(store, model, row, change.categories)
                    if is_reached[page]:
                        search(_groups_of(row))
                        yield row
                misses = 0 if is_reached.get(page) else misses + 1


def _groups_of(row: StoredPage) -> list[tuple[str, object]]:
    return [("template", row.template), ("site", row.site), ("category", row.category)]


def _differs(store: Store, model: PageClassifier, row: StoredPage, categories: Collection[str]) -> bool:
    before, after = json.loads(row.evidence or "{}"), evidence_for(model, store, row)
    return any(abs(after.get(name, 0) - before.get(name, 0)) > _LEAST_CHANGE for name in categories)
