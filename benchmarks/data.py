"""The pages that benchmarks run on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from pageshape.classifier.evaluation import LabelledPage
from pageshape.features.page import PageFeatures
from pageshape.operations.loading import prepare_all
from pageshape.pipeline.prepare import Record
from pageshape.readers.reading import ReadPage, extract
from pageshape.readers.targets import expand
from scripts import debian_docs, starter
from scripts.starter import CORPUS, Source


@cache
def labelled_pages(collection: str) -> list[LabelledPage]:
    return [page for _, page in starter.to_labelled(starter.corpus_sources(CORPUS, collection))]


def extracted(sources: Iterable[Source]) -> list[tuple[Source, ReadPage]]:
    found = ((source, extract(source.path.read_bytes(), source.url)) for source in sources)
    return [(source, page) for source, page in found if page.features]


def manual(package: str, limit: int | None = None) -> list[Source]:
    """A Debian package's pages, at URLs that give nothing away."""
    return [
        Source(path, f"http://127.0.0.1:8000/{path.name}", package, "documentation", "debian")
        for path in debian_docs.pages(package, limit)
    ]


@cache
def items(collection: str) -> list[Record]:
    """A corpus set's real pages, ready to store."""
    return records([CORPUS / f"{collection}.csv"])


def records(targets: Iterable[Path]) -> list[Record]:
    return [record for record in prepare_all(expand(targets)) if record.content]


def features_of(item: Record) -> PageFeatures:
    return PageFeatures.from_bytes(item.url, item.packed_features)


def as_another(record: Record, number: int) -> Record:
    """The same page with digests of its own, so that it is taken for no copy."""
    assert record.content
    data = replace(record.content.data, digest=number, steady_digest=number, wording=number)
    return replace(record, content=replace(record.content, data=data))
