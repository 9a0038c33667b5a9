"""The pages that benchmarks run on."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from pageshape.classifier.evaluation import LabelledPage
from pageshape.core.items import PageItem
from pageshape.features.page import PageFeatures
from pageshape.operations.loading import read_all
from pageshape.pipeline.prepare import extract
from pageshape.readers.targets import expand
from scripts import debian_docs, starter
from scripts.starter import CORPUS, Source


@cache
def labelled_pages(collection: str) -> list[LabelledPage]:
    return [page for _, page in starter.to_labelled(starter.corpus_sources(CORPUS, collection))]


def extracted(sources: Iterable[Source]) -> list[tuple[Source, PageItem]]:
    found = ((source, extract(source.path.read_bytes(), source.url)) for source in sources)
    return [(source, page) for source, page in found if page.features]


def manual(package: str, limit: int | None = None) -> list[Source]:
    """A Debian package's pages, at URLs that give nothing away."""
    return [
        Source(path, f"http://127.0.0.1:8000/{path.name}", package, "documentation", "debian")
        for path in debian_docs.pages(package, limit)
    ]


@cache
def items(collection: str) -> list[PageItem]:
    """A corpus set's real pages, ready to store."""
    read = read_all(expand([CORPUS / f"{collection}.csv"]))
    return [item for item in read if item.example]


def features_of(item: PageItem) -> PageFeatures:
    return PageFeatures.from_bytes(item.url, item.packed_features)
