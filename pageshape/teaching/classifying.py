"""Classifying pages without storing them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from pageshape.classifier import explanation
from pageshape.classifier.learner import PageClassifier
from pageshape.readers.reading import ReadPage
from pageshape.records import Classification
from pageshape.store import labels, pages
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.teaching.assigning import Assigner
from pageshape.templates.placing import Placer
from pageshape.templates.profile import Profile


def classify(
    model: PageClassifier, store: Store | None, items: Iterable[ReadPage], method: str, explain: bool
) -> Iterator[Classification]:
    """Classify each item. With the default method, labels and a stored page's pooling count too."""
    for item in items:
        if item.example is None:
            item.report_skipped()
            yield Classification(item.requested_url or item.url, item.state.value, detail=item.detail)
        else:
            yield _classified(Assigner(model, store if method == "default" else None), item, method, explain)


def reason(assigner: Assigner, page: StoredPage, item: ReadPage) -> str:
    """Say in a sentence or two why a stored page has its category. `item` is that page, read for comparing."""
    assert item.features and item.text
    if page.labelled:
        return f"You labelled this page {page.category}."
    model, verdict = assigner.model, assigner.verdict(page.template)
    prediction = model.assess_one(item.features)
    now = assigner.assign(item.url, prediction, None, verdict, bool(page.pools)).category
    if now != page.category:
        return f"The model has changed since it got this category, and it is about to become {now}."
    if now != prediction.category:
        return f"{verdict.reason(str(now))} On its own it would be taken for {prediction.category}."
    return explanation.in_brief(model, item.features, prediction, item.text.words)


def _classified(assigner: Assigner, item: ReadPage, method: str, explain: bool) -> Classification:
    assert item.example is not None
    model, store = assigner.model, assigner.store
    prediction = model.assess_one(item.example, method)
    label = labels.category_of(store, item.url) if store else None
    row = pages.find(store, item.url) if store else None
    template: int | None = row.template if row else None
    if store and not row and item.signature:
        nearest = Placer(store).nearest(item.site, Profile.of(item.signature))
        template = nearest.id if nearest else None
    verdict = assigner.verdict(template)
    found = assigner.assign(item.url, prediction, label, verdict, pools=bool(row and row.pools))
    lines = []
    if explain and found.labelled:
        lines.append(f"You labelled this page {found.category}.")
    elif explain and found.category != prediction.category:
        lines.append(f"{verdict.reason(str(found.category))} On its own:")
    if explain and item.features and item.text:
        lines += explanation.explain(model, item.features, prediction, item.text.words, method)
    return Classification(
        item.requested_url or item.url,
        item.state.value,
        found.category,
        found.confidence,
        found.unsure,
        distance=found.distance,
        structure=found.structure,
        content=found.content,
        labelled=found.labelled,
        explanation="\n".join(lines),
    )
