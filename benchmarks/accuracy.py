"""Accuracy of the learner on `types` and `genres`, from an empty model, in five folds by site."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.data import extracted, labelled_pages
from pageshape.classifier.evaluation import LabelledPage, cross_validate, split_by_site, train
from pageshape.classifier.learner import METHODS, PageClassifier
from pageshape.classifier.vectors import to_example
from scripts.starter import CORPUS, corpus_sources


def accuracy(model: PageClassifier, pages: Sequence[LabelledPage], method: str = "default") -> float:
    return float(np.mean([model.assess_one(p.example, method).category == p.label for p in pages]))


def methods() -> None:
    types = labelled_pages("types")
    print(f"types: {len(types)} real pages of {len(list(corpus_sources(CORPUS, 'types')))}")
    hidden = [replace(page, example=page.example.without_url()) for page in types]
    for name, results in {
        "types": cross_validate(types, METHODS),
        "types, one pass": cross_validate(types, ["default"], passes=1),
        "types, URL hidden": cross_validate(hidden, ["default"]),
        "genres": cross_validate(labelled_pages("genres"), METHODS[:3]),
    }.items():
        for r in results:
            print(
                f"{name}, {r.method}: accuracy {r.accuracy:.3f}, macro-F1 {r.macro_f1:.3f},"
                f" surest 80% {r.confident_accuracy:.3f}, calibration error"
                f" {r.calibration_error:.3f}"
            )


def shifting_stream() -> None:
    """Pages' tags move step by step from `div` to `section` and from `span` to `b`."""
    from pageshape.features.page import PageFeatures
    from pageshape.features.tags import TAG_ID
    from pageshape.teaching.adaptation import ADAPT_ABOVE

    found = extracted(corpus_sources(CORPUS, "types"))
    features: dict[int, PageFeatures] = {}
    pages = []
    for source, page in found:
        assert page.features
        pages.append(LabelledPage(to_example(page.features), source.label, source.site))
        features[id(pages[-1])] = page.features
    right: Counter[str] = Counter()
    rng = np.random.default_rng(0)
    for first, second in split_by_site(pages, 2):
        models = {"frozen": (model := train(first)), "adapting": copy.deepcopy(model)}
        for step, index in enumerate(rng.permutation(len(second))):
            old = features[id(second[index])]
            tags = old.skeleton.tags.copy()
            for before, after in (("div", "section"), ("span", "b")):
                tags[(tags == TAG_ID[before]) & (rng.random(len(tags)) < step / len(second))] = TAG_ID[after]
            example = to_example(replace(old, skeleton=replace(old.skeleton, tags=tags)))
            for name, model in models.items():
                prediction = model.assess_one(example)
                right[name] += prediction.category == second[index].label
                right[f"{name}, tfda alone"] += (
                    model.assess_one(example, "tfda").category == second[index].label
                )
                if name == "adapting" and not prediction.unsure and prediction.confidence >= ADAPT_ABOVE:
                    model.adapt_one(example, prediction.category)
    print("on a shifting stream:", {name: round(count / len(pages), 3) for name, count in right.items()})


PARTS = [methods, shifting_stream]
