"""Classifying pages without storing them."""

from __future__ import annotations

from pageshape.classifier import explanation
from pageshape.classifier.learner import PageClassifier
from pageshape.items import PageItem
from pageshape.records import Classification
from pageshape.store import models
from pageshape.store.connection import Store


def classify(
    model: PageClassifier, store: Store | None, item: PageItem, method: str, explain: bool
) -> Classification:
    """The user's label, if the page has one, overrides the default method."""
    url = item.requested_url or item.url
    if item.example is None:
        item.report_skipped()
        return Classification(url, item.state.value, detail=item.detail)
    prediction = model.assess_one(item.example, method)
    label = models.label_of(store, item.url) if store and method == "default" else None
    labelled = label is not None and label["category"] in prediction.categories
    chosen = prediction.categories.index(label["category"]) if label and labelled else prediction.nearest
    lines = []
    if explain and labelled:
        lines.append(f"You labelled this page {prediction.categories[chosen]}.")
    if explain and item.features and item.text:
        lines += explanation.explain(model, item.features, prediction, item.text.words, method)
    return Classification(
        url,
        item.state.value,
        prediction.categories[chosen],
        1.0 if labelled else round(prediction.confidence, 4),
        prediction.unsure and not labelled,
        **prediction.parts(chosen),
        labelled=labelled,
        explanation="\n".join(lines),
    )
