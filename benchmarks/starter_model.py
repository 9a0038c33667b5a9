"""The starter on single pages of sites that it has not seen."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score  # type: ignore[import-untyped]

from benchmarks.accuracy import accuracy
from benchmarks.data import manual
from benchmarks.held_out import FOLDS, SINGLE_PAGES, Pages, database, held_out
from pageshape.classifier import serialization
from pageshape.classifier.evaluation import score
from pageshape.classifier.learner import METHODS
from pageshape.classifier.prediction import Prediction
from pageshape.classifier.stacking import TERMS
from scripts import debian_docs, starter
from scripts.starter import Source


def _single(pages: Pages) -> Pages:
    return [pair for pair in pages if pair[0].collection in SINGLE_PAGES]


def manuals() -> None:
    model = serialization.load(serialization.starter_bytes())
    for package in debian_docs.HELD_OUT:
        pages = [page for _, page in starter.to_labelled(manual(package))]
        print(f"{package}: {accuracy(model, pages):.1%} documentation, of {len(pages)} pages")


def unseen_sites() -> None:
    results: list[tuple[Source, Prediction]] = []
    variants: dict[str, list[bool]] = defaultdict(list)
    # For each page of `sites`: a fact, its distance in deviations, and what the model says of that fact.
    signs: dict[str, list[tuple[bool, float, float]]] = defaultdict(list)
    for data, unseen in map(held_out, FOLDS):
        model, test = serialization.load(data), _single(unseen)
        results += [(source, model.assess_one(page.example)) for source, page in test]
        for method in METHODS[1:]:
            variants[method] += [model.assess_one(p.example, method).category == p.label for _, p in test]
        variants["URL hidden"] += [model.predict_one(p.example.without_url()) == p.label for _, p in test]
        alone = [(s, p.example.alone or p.example) for s, p in unseen if s.collection == "sites"]
        far = [
            (s, model.tag_distance.squared_deviations(x.tags.log_shares).min(), model.assess_one(x))
            for s, x in alone
        ]
        signs["is wrong"] += [(p.category not in (s.label, s.also), d, -p.confidence) for s, d, p in far]
        signs["is other"] += [
            (s.label == "other", d, p.probabilities[p.categories.index("other")]) for s, d, p in far
        ]
        model.state.stacker.weights[TERMS.index("tfda")] = 0
        variants["without the TFDA term"] += [model.predict_one(p.example) == p.label for _, p in test]
    whole = score("default", [(source.label, prediction) for source, prediction in results], len(FOLDS), [])
    print(
        f"{', '.join(SINGLE_PAGES)}: {whole.pages} pages, accuracy {whole.accuracy:.3f}, surest 80%"
        f" {whole.confident_accuracy:.3f}, calibration error {whole.calibration_error:.3f}"
    )
    for source, prediction in results:
        variants[f"set {source.collection}"].append(prediction.category == source.label)
        if source.language not in ("", "en"):
            variants["kinds, not in English"].append(prediction.category == source.label)
    for name, hits in variants.items():
        print(f"  {name}: {np.mean(hits):.3f} of {len(hits)}")
    for name, rows in signs.items():
        facts, deviations, said = zip(*rows, strict=True)
        areas = roc_auc_score(facts, deviations), roc_auc_score(facts, said)
        print(f"  a page of `sites` {name}: AUC {areas[0]:.2f} by deviations, {areas[1]:.2f} by the model")


def skewed_stream() -> None:
    """Manuals and the pages of one kind come first, unlabelled; then the other pages of unseen sites."""
    data, unseen = held_out(0)
    manuals = [s for package in (*debian_docs.HELD_OUT, "apache2-doc") for s in manual(package)]
    stream = [replace(s, url=f"http://{s.site}.example/{n}/{s.path.name}") for n, s in enumerate(manuals)]
    stream += sorted((s for s, _ in _single(unseen)), key=lambda source: source.label != "article")
    for adapt in (False, True):
        with database(data, stream, adapt) as db:
            found = {page.url: page.category for page in db.export()}
        hits = [found[source.url] == source.label for source in stream]
        print(
            f"adapt={adapt}: {np.mean(hits[: len(manuals)]):.4f} on {len(manuals)} pages of manuals,"
            f" then {np.mean(hits[len(manuals) :]):.4f} on {len(hits) - len(manuals)} others"
        )


PARTS = [manuals, unseen_sites, skewed_stream]
