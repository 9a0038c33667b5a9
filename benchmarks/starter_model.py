"""The starter model on pages that it has not seen."""

from __future__ import annotations

import csv
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.accuracy import accuracy
from benchmarks.data import manual
from pageshape import Database
from pageshape.classifier import serialization
from pageshape.classifier.evaluation import LabelledPage, score, split_by_site
from pageshape.classifier.learner import METHODS
from pageshape.classifier.prediction import Prediction
from pageshape.classifier.stacking import TERMS
from pageshape.teaching.drafts import Draft
from pageshape.teaching.label_pages import Label
from scripts import debian_docs, starter
from scripts.starter import CORPUS, Source

TESTED = ("types", "fronts", "kinds")
FOLDS = 10


@cache
def _pages() -> list[tuple[Source, LabelledPage]]:
    return list(starter.training_pages(CORPUS))


def _is_tested(source: Source) -> bool:
    return source.collection in TESTED


def _without(sites: Collection[str], kind: str = "") -> bytes:
    return starter.build(page for _, page in _pages() if page.site not in sites and page.label != kind)


@cache
def _tests() -> list[list[tuple[Source, LabelledPage]]]:
    """The corpus pages, in folds by site."""
    real = [(s, p) for s, p in _pages() if s.collection in (*TESTED, "genres")]
    folds = ({page.site for page in test} for _, test in split_by_site([page for _, page in real], FOLDS))
    return [[(s, p) for s, p in real if s.site in sites] for sites in folds]


@cache
def held_out(*folds: int) -> tuple[bytes, list[tuple[Source, LabelledPage]]]:
    """A starter, and the corpus pages of the sites that it has not seen."""
    pages = [pair for fold in folds for pair in _tests()[fold]]
    return _without({source.site for source, _ in pages}), pages


def write_manifest(path: Path, sources: Iterable[Source]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(source.path, source.url, source.site, source.label) for source in sources]
        csv.writer(file).writerows([("path", "url", "site", "label"), *rows])
    return path


@contextmanager
def database(model: bytes, sources: Iterable[Source], adapt: bool = True) -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "bench.db")) as db:
        Path(folder, "model").write_bytes(model)
        db.import_model(Path(folder, "model"))
        db.ingest(write_manifest(Path(folder, "pages.csv"), sources), adapt=adapt)
        yield db


def manuals() -> None:
    model = serialization.load(serialization.starter_bytes())
    for package in debian_docs.HELD_OUT:
        pages = [page for _, page in starter.to_labelled(manual(package))]
        print(f"{package}: {accuracy(model, pages):.1%} documentation, of {len(pages)} pages")


def unseen_sites() -> None:
    results: list[tuple[Source, Prediction]] = []
    variants: dict[str, list[bool]] = defaultdict(list)
    for data, unseen in map(held_out, range(FOLDS)):
        model, test = serialization.load(data), [(s, p) for s, p in unseen if _is_tested(s)]
        results += [(source, model.assess_one(page.example)) for source, page in test]
        for method in METHODS[1:]:
            variants[method] += [model.assess_one(p.example, method).category == p.label for _, p in test]
        variants["URL hidden"] += [model.predict_one(p.example.without_url()) == p.label for _, p in test]
        model.state.stacker.weights[TERMS.index("tfda")] = 0
        variants["without the TFDA term"] += [model.predict_one(p.example) == p.label for _, p in test]
    whole = score("default", [(source.label, prediction) for source, prediction in results], FOLDS, [])
    print(
        f"{', '.join(TESTED)}: {whole.pages} pages, accuracy {whole.accuracy:.3f}, surest 80%"
        f" {whole.confident_accuracy:.3f}, calibration error {whole.calibration_error:.3f}"
    )
    for source, prediction in results:
        variants[f"set {source.collection}"].append(prediction.category == source.label)
        if source.language not in ("", "en"):
            variants["kinds, not in English"].append(prediction.category == source.label)
    for name, hits in variants.items():
        print(f"  {name}: {np.mean(hits):.3f} of {len(hits)}")
    for name, one in whole.categories.items():
        print(f"  {name}: F1 {one['f1']:.2f}, recall {one['recall']:.2f}, {one['pages']} pages")


def unseen_sources() -> None:
    """Leave out each source of `kinds`, and each third of the generators. Only kinds that others teach are tested."""
    groups: dict[str, list[bool]] = defaultdict(list)
    generators = sorted({source.origin for source, _ in _pages() if source.collection == "generated"})
    origins = defaultdict(list)
    for source, page in _pages():
        if source.origin:
            third = source.origin in generators and f"generators {generators.index(source.origin) % 3}"
            origins[source.collection, third or source.origin].append((source, page))
    for (collection, origin), left_out in origins.items():
        sites = {source.site for source, _ in left_out}
        model = serialization.load(_without(sites))
        known = [name for name in model.categories if model.profile(name).count >= model.min_labels]
        tested = [(p.label, model.predict_one(p.example) == p.label) for _, p in left_out if p.label in known]
        for label, hit in tested:
            groups[collection].append(hit)
            groups[f"{collection}, {label}"].append(hit)
        print(
            f"  {origin}: {sum(hit for _, hit in tested)} of {len(tested)} tested, of {len(left_out)}",
            flush=True,
        )
    for name, hits in sorted(groups.items()):
        print(f"{name}: {np.mean(hits):.3f} of {len(hits)}")


def new_kinds() -> None:
    """A starter that lacks a kind is taught it from five pages of five sites, five times over."""
    scores: dict[str, float] = {}
    test = [page for source, page in _tests()[2] + _tests()[3] if _is_tested(source)]
    unseen = {page.site for page in test}
    for kind, pages in sorted(Counter(page.label for page in test).items()):
        others = {
            p.site: p for s, p in _pages() if _is_tested(s) and p.label == kind and p.site not in unseen
        }
        if pages < 10 or len(others) < 5:
            continue
        base = serialization.load(_without(unseen, kind))
        draws = []
        for seed in range(5):
            taught = random.Random(seed).sample(list(others.values()), 5)
            model = Draft(base).amended({page.site: Label(page.example, kind) for page in taught}).model()
            chosen = [page.label for page in test if model.predict_one(page.example) == kind]
            draws.append(2 * chosen.count(kind) / (len(chosen) + pages))
        scores[kind] = round(float(np.mean(draws)), 2)
    print(f"a new kind from five pages: mean F1 {np.mean(list(scores.values())):.3f} {scores}")


def skewed_stream() -> None:
    """Manuals and the pages of one kind come first, unlabelled; then the other pages of unseen sites."""
    data, unseen = held_out(0)
    manuals = [s for package in (*debian_docs.HELD_OUT, "apache2-doc") for s in manual(package)]
    stream = [replace(s, url=f"http://{s.site}.example/{n}/{s.path.name}") for n, s in enumerate(manuals)]
    stream += sorted((s for s, _ in unseen if _is_tested(s)), key=lambda source: source.label != "article")
    for adapt in (False, True):
        with database(data, stream, adapt) as db:
            found = {page.url: page.category for page in db.export()}
        hits = [found[source.url] == source.label for source in stream]
        print(
            f"adapt={adapt}: {np.mean(hits[: len(manuals)]):.4f} on {len(manuals)} pages of manuals,"
            f" then {np.mean(hits[len(manuals) :]):.4f} on {len(hits) - len(manuals)} others"
        )


PARTS = [manuals, unseen_sites, skewed_stream, new_kinds, unseen_sources]
