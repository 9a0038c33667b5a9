"""Classifying pages without storing them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from pageshape.classifier import explanation
from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.pooling import Verdict
from pageshape.classifier.prediction import Prediction
from pageshape.classifier.vectors import to_example
from pageshape.readers.reading import ReadPage
from pageshape.records import Classification
from pageshape.store import labels, pages
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.teaching.assigning import Assigner
from pageshape.teaching.stored_pages import as_read
from pageshape.templates.placing import Placer
from pageshape.templates.profile import Profile


def classify(
    model: PageClassifier, store: Store | None, items: Iterable[ReadPage], method: str, explain: bool
) -> Iterator[Classification]:
    """Classify each item. With the default method, labels and a stored page's site and template count too."""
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
    example = to_example(item.features)
    alone, prediction = model.assess_one(example), as_read(model, example, page.site_scores)
    now = assigner.assign(item.url, prediction, None, verdict, bool(page.pools)).category
    if now != page.category:
        return f"The model has changed since it got this category, and it is about to become {now}."
    if now != alone.category:
        return (
            f"{_overruled(verdict, prediction, str(now))} On its own it would be taken for {alone.category}."
        )
    return explanation.in_brief(model, item.features, prediction, item.text.words)


def _overruled(verdict: Verdict, in_site: Prediction, category: str) -> str:
    """Say what gave a page another category than it would have alone."""
    if category != in_site.category:
        return verdict.reason(category)
    return f"Its place in its site, the links to it and the pages like it there make it {category}."


def _classified(assigner: Assigner, item: ReadPage, method: str, explain: bool) -> Classification:
    assert item.example is not None
    model, store = assigner.model, assigner.store
    prediction = alone = model.assess_one(item.example, method)
    label = labels.category_of(store, item.url) if store else None
    row = pages.find(store, item.url) if store else None
    if row and row.site_scores and (item.is_stored or item.digest == row.digest):
        prediction = as_read(model, item.example, row.site_scores)
    template: int | None = row.template if row else None
    if store and not row and item.signature:
        nearest = Placer(store).nearest(item.site, Profile.of(item.signature))
        template = nearest.id if nearest else None
    verdict = assigner.verdict(template)
    found = assigner.assign(item.url, prediction, label, verdict, pools=bool(row and row.pools))
    lines = []
    if explain and found.labelled:
        lines.append(f"You labelled this page {found.category}.")
    elif explain and found.category != alone.category:
        lines.append(f"{_overruled(verdict, prediction, str(found.category))} On its own:")
    elif explain and prediction is not alone:
        lines.append("It was judged again within its site, and kept its category. On its own:")
    if explain and item.features and item.text:
        lines += explanation.explain(model, item.features, alone, item.text.words, method)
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
