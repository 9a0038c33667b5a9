"""Accuracy of the learner on `types` and `genres`, from an empty model, in five folds by site."""

from __future__ import annotations

import copy
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.data import extracted, labelled_pages
from pageshape.classifier.evaluation import LabelledPage, cross_validate, split_by_site, train
from pageshape.classifier.learner import METHODS, PageClassifier
from pageshape.classifier.vectors import to_example
from pageshape.pipeline.suggestions import pick_varied
from pageshape.similarity import layout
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
    without = []
    for training, test in split_by_site(types, 5):
        model = train(training)
        model.state.stacker.weights[1] = 0
        without.append(accuracy(model, test))
    print(f"types, without the TFDA term: accuracy {np.mean(without):.3f}")


def new_categories() -> None:
    """Leave a category out; see how often its pages are `unsure`; then teach it from ten pages."""
    counts: dict[str, Counter[str]] = {}
    unsure: dict[bool, list[bool]] = {True: [], False: []}
    for fold, (training, test) in enumerate(split_by_site(labelled_pages("types"), 5)):
        for label in sorted({page.label for page in training}):
            model = train([page for page in training if page.label != label])
            for page in test:
                unsure[page.label == label].append(model.assess_one(page.example).unsure)
            taught = random.Random(fold).sample([p for p in training if p.label == label], 10)
            model.learn_all([(page.example, label) for page in taught])
            for page in taught:
                model.fit_until_correct(page.example, label)
            tally = counts.setdefault(label, Counter())
            for page in test:
                chosen = model.assess_one(page.example).category == label
                tally.update(chosen=chosen, true=page.label == label, both=chosen and page.label == label)
    scores = {label: round(2 * c["both"] / (c["chosen"] + c["true"]), 2) for label, c in counts.items()}
    print(f"taught from 10 pages: mean F1 {np.mean(list(scores.values())):.3f} {scores}")
    print(
        f"unsure: {np.mean(unsure[True]):.0%} of a left-out category,"
        f" {np.mean(unsure[False]):.0%} of the rest"
    )


def suggestions() -> None:
    """From 70 labels, add six rounds of 20, chosen by `suggest` or at random."""
    found = extracted(corpus_sources(CORPUS, "types"))
    layouts = {}
    pages = []
    for source, page in found:
        assert page.features
        pages.append(LabelledPage(to_example(page.features), source.label, source.site))
        layouts[id(pages[-1])] = layout.shingles(page.features.skeleton).tobytes()
    results: dict[str, list[float]] = {"suggested": [], "random": []}
    for fold, (training, test) in enumerate(split_by_site(pages, 5)):
        for way, scores in results.items():
            pool = random.Random(fold).sample(training, len(training))
            known, pool = pool[:70], pool[70:]
            for _ in range(6):
                chosen = list(range(20))
                if way == "suggested":
                    model = train(known)
                    predictions = [model.assess_one(page.example) for page in pool]
                    doubt = [1 - v.confidence + 0.1 * v.unsure for v in predictions]
                    chosen = pick_varied(doubt, [layouts[id(p)] for p in pool], [p.site for p in pool], 20)
                known += [pool[i] for i in chosen]
                pool = [page for i, page in enumerate(pool) if i not in chosen]
            scores.append(accuracy(train(known), test))
    print("accuracy after 190 labels:", {way: round(float(np.mean(s)), 3) for way, s in results.items()})


def shifting_stream() -> None:
    """Pages' tags move step by step from `div` to `section` and from `span` to `b`."""
    from pageshape.features.page import PageFeatures
    from pageshape.features.tags import TAG_ID
    from pageshape.pipeline.adaptation import ADAPT_ABOVE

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


PARTS = [methods, new_categories, suggestions, shifting_stream]
