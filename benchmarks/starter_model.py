"""The starter model on pages that it has not seen, and search on top of it."""

from __future__ import annotations

import csv
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.accuracy import accuracy
from benchmarks.data import manual
from pageshape import Database
from pageshape.classifier import serialization
from pageshape.classifier.evaluation import LabelledPage
from scripts import debian_docs, starter
from scripts.starter import CORPUS, Source, is_held_out

QUERIES = {"newspaper": "looks like a newspaper", "links": "just a collection of links"}


@cache
def _pages() -> list[tuple[Source, LabelledPage, str]]:
    return list(starter.to_labelled([*starter.starter_sources(CORPUS), *starter.debian_sources()]))


@cache
def _without(quarter: int) -> bytes:
    kept = [(s, p) for s, p, _ in _pages() if s.collection == "debian" or not is_held_out(s.site, quarter)]
    return starter.build([*(p for _, p in kept), *starter.restyled_pages(s for s, _ in kept)])


def _held_out(quarter: int) -> list[tuple[Source, LabelledPage, str]]:
    return [one for one in _pages() if one[0].collection != "debian" and is_held_out(one[0].site, quarter)]


def write_manifest(path: Path, sources: Iterable[Source]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(source.path, source.url, source.site, source.label) for source in sources]
        csv.writer(file).writerows([("path", "url", "site", "label"), *rows])
    return path


@contextmanager
def database(model: bytes, sources: Iterable[Source]) -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "bench.db")) as db:
        Path(folder, "model").write_bytes(model)
        db.import_model(Path(folder, "model"))
        db.ingest(write_manifest(Path(folder, "pages.csv"), sources))
        yield db


def manuals() -> None:
    """Also tries evidence from the site: a page's probabilities times its site's running mix."""
    model = serialization.load(serialization.starter_bytes())
    for package in debian_docs.HELD_OUT:
        pages = [page for _, page, _ in starter.to_labelled(manual(package))]
        print(f"{package}: {accuracy(model, pages):.1%} documentation, of {len(pages)} pages")
    plain, helped = [], []
    for quarter in range(4):
        model, mixes = serialization.load(_without(quarter)), dict[str, np.ndarray]()
        for source, page, _ in _held_out(quarter):
            prediction = model.assess_one(page.example)
            if source.site in mixes:
                plain.append(prediction.category == page.label)
                helped.append(
                    prediction.categories[
                        int(np.argmax(prediction.probabilities * (mixes[source.site] + 0.2)))
                    ]
                    == page.label
                )
            mixes[source.site] = mixes.get(source.site, 0) + prediction.probabilities
    print(
        f"later pages of unseen sites ({len(plain)}): {np.mean(plain):.3f} alone,"
        f" {np.mean(helped):.3f} with site evidence"
    )


def unseen_sites() -> None:
    groups: dict[str, list[bool]] = {}
    for quarter in range(4):
        model = serialization.load(_without(quarter))
        for source, page, language in _held_out(quarter):
            names = [
                "all",
                page.label,
                f"set {source.collection}",
            ]
            if language not in ("", "en"):
                names.append("not English")
            for name in names:
                groups.setdefault(name, []).append(model.assess_one(page.example).category == page.label)
    print(
        "recall on unseen sites:",
        {name: (round(float(np.mean(hits)), 2), len(hits)) for name, hits in sorted(groups.items())},
    )


def poisoning() -> None:
    sources = [s for package in (*debian_docs.HELD_OUT, "apache2-doc") for s in manual(package)]
    sources = [
        Source(s.path, f"http://{s.site}.example/{n}/{s.path.name}", s.site, "", "")
        for n, s in enumerate(sources)
    ]
    test = [page for _, page, _ in _held_out(0)]
    with database(_without(0), sources) as db:
        before, after = serialization.load(_without(0)), db._model_store().sync()
        moved = np.abs(after.profile("documentation").mean - before.profile("documentation").mean).sum()
        print(f"after {db.status().pages} unlabelled manual pages: the profile moved {moved:.1f}"
        " points;"
              f" accuracy {accuracy(before, test):.4f} -> {accuracy(after, test):.4f}")  # fmt: skip


def average_precision(ranked: Sequence[bool], relevant: int) -> float:
    hits = np.array(ranked, dtype=bool)
    return float((np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].sum() / relevant)


def searching() -> None:
    scores: dict[str, list[float]] = {}
    for quarter in range(4):
        sources = [source for source, _, _ in _held_out(quarter)]
        modern = [source for source in sources if source.collection != "genres"]
        with database(_without(quarter), modern) as db:
            labels = {source.url: source.label for source in modern}
            top = [labels[hit.url] for hit in db.search(QUERIES["newspaper"], limit=10).pages]
            print(
                f"quarter {quarter}: {top.count('newspaper')} newspapers in the top 10, of"
                f" {list(labels.values()).count('newspaper')}"
            )
        with database(_without(quarter), sources) as db:
            labels = {source.url: source.label for source in sources}
            for name in set(labels.values()):
                hits = db.search(QUERIES.get(name, f"looks like a {name}"), limit=10_000).pages
                ranked = [labels[hit.url] == name for hit in hits]
                scores.setdefault(name, []).append(
                    average_precision(ranked, list(labels.values()).count(name))
                )
    means = {name: round(float(np.mean(values)), 3) for name, values in sorted(scores.items())}
    print(f"average precision: mean {np.mean(list(means.values())):.3f} {means}")


PARTS = [manuals, unseen_sites, poisoning, searching]
