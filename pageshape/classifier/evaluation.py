"""Cross-validation by site, from an empty model."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.prediction import Prediction
from pageshape.classifier.vectors import Example
from pageshape.errors import PageshapeError
from pageshape.features.arrays import hash_text
from pageshape.records import Evaluation


@dataclass(frozen=True)
class LabelledPage:
    example: Example
    label: str
    site: str
    also: str | None = None  # another label that is right too


def split_by_site(
    pages: Sequence[LabelledPage], folds: int
) -> Iterator[tuple[list[LabelledPage], list[LabelledPage]]]:
    """Training and test pages. Whole sites are dealt out so that labels spread evenly."""
    labels: dict[str, Counter[str]] = {}
    for page in pages:
        labels.setdefault(page.site, Counter())[page.label] += 1
    if len(labels) < 2:
        raise PageshapeError(
            "evaluation holds out whole sites, so it needs pages from at least two"
            " (a `site` column can group them otherwise)"
        )
    dealt: list[Counter[str]] = [Counter() for _ in range(min(folds, len(labels)))]
    fold_of = {}
    for site in sorted(labels, key=lambda site: (-labels[site].total(), hash_text(site), site)):
        overlap = [(sum(f[k] * n for k, n in labels[site].items()), f.total()) for f in dealt]
        fold_of[site] = overlap.index(min(overlap))
        dealt[fold_of[site]] += labels[site]
    for fold in range(len(dealt)):
        yield (
            [page for page in pages if fold_of[page.site] != fold],
            [page for page in pages if fold_of[page.site] == fold],
        )


def train(pages: Sequence[LabelledPage], passes: int = 3) -> PageClassifier:
    """With one pass, each page is seen once, in shuffled order, and nothing is known ahead."""
    model = PageClassifier()
    if passes > 1:
        model.learn_all([(page.example, page.label, page.also) for page in pages], passes)
    else:
        for page in _shuffled(pages):
            model.learn_one(page.example, page.label)
    return model


def cross_validate(
    pages: Sequence[LabelledPage],
    methods: Sequence[str],
    folds: int = 5,
    passes: int = 3,
    say: Callable[[str], None] = lambda text: None,
) -> list[Evaluation]:
    results: dict[str, list[tuple[str, Prediction]]] = {method: [] for method in methods}
    used = 0
    for training, test in split_by_site(pages, folds):
        model = train(training, passes)
        for method in methods:
            results[method] += [(page.label, model.assess_one(page.example, method)) for page in test]
        used += 1
        say(f"tested fold {used}")
    say("drawing the learning curve")
    curves = learning_curves(pages, methods)
    return [score(method, results[method], used, curves[method]) for method in methods]


def score(
    method: str, results: Sequence[tuple[str, Prediction]], folds: int, curve: list[dict[str, Any]]
) -> Evaluation:
    from river import metrics

    matrix = metrics.ConfusionMatrix()
    for label, prediction in results:
        matrix.update(label, prediction.category)
    names = sorted(matrix.classes)
    categories = {
        name: {
            "pages": int(matrix.support(name)),
            "precision": metrics.Precision(matrix, name).get(),
            "recall": metrics.Recall(matrix, name).get(),
            "f1": metrics.F1(matrix, name).get(),
        }
        for name in names
    }
    right = np.array([label == prediction.category for label, prediction in results])
    confidence = np.array([prediction.confidence for _, prediction in results])
    surest = np.argsort(-confidence, kind="stable")[: max(1, round(0.8 * len(right)))]
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), right - confidence)
    return Evaluation(
        method=method,
        accuracy=metrics.Accuracy(matrix).get(),
        macro_f1=float(np.mean([scores["f1"] for scores in categories.values()])),
        confident_accuracy=float(right[surest].mean()),
        calibration_error=float(np.abs(gaps).sum() / len(right)),
        pages=len(right),
        folds=folds,
        categories=categories,
        confusion={true: {got: int(matrix[true][got]) for got in names} for true in names},
        curve=curve,
    )


def learning_curves(
    pages: Sequence[LabelledPage], methods: Sequence[str], points: int = 10
) -> dict[str, list[dict[str, Any]]]:
    """Test, then train, a site at a time. Each point is the accuracy since the one before."""
    by_site: dict[str, list[LabelledPage]] = {}
    for page in _shuffled(pages):
        by_site.setdefault(page.site, []).append(page)
    model = PageClassifier()
    right: dict[str, list[bool]] = {method: [] for method in methods}
    for group in by_site.values():
        for method in methods:
            right[method] += [
                bool(model.categories) and model.assess_one(page.example, method).category == page.label
                for page in group
            ]
        for page in group:
            model.learn_one(page.example, page.label)
    parts = np.array_split(np.arange(len(pages)), min(points, len(pages)))
    return {
        method: [
            {"pages": int(part[-1]) + 1, "accuracy": float(np.array(hits)[part].mean())} for part in parts
        ]
        for method, hits in right.items()
    }


def _shuffled(pages: Sequence[LabelledPage]) -> list[LabelledPage]:
    return random.Random(0).sample(list(pages), len(pages))
