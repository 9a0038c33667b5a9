"""Rebuild the starter model: python -m scripts.starter [CORPUS]"""

from __future__ import annotations

import csv
import gzip
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pageshape import urls
from pageshape.classifier import serialization
from pageshape.classifier.evaluation import LabelledPage, train
from pageshape.classifier.vectors import to_example
from pageshape.features.arrays import hash_text
from pageshape.outfiles import replacing
from pageshape.pipeline.extraction import extract
from scripts import debian_docs

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT.parent / "shared" / "corpus"
PAGES_PER_PACKAGE = 8
MAX_BYTES = 8_000_000
# Nearly all `links` pages date from 2004. Other genres of that year keep "old" from meaning "links".
_GENRES = {
    "links": "links",
    "discussion": "forum",
    "article": "article",
    "help": "documentation",
    "personal": "homepage",
    "organisation": "service",
    "shop": "collection",
}


@dataclass(frozen=True)
class Source:
    path: Path
    url: str
    site: str
    label: str
    collection: str


def corpus_sources(corpus: Path, collection: str) -> Iterator[Source]:
    """A corpus set, with its own labels."""
    with (corpus / f"{collection}.csv").open(encoding="utf-8") as manifest:
        for row in csv.DictReader(manifest):
            url = urls.normalize(row["url"]) or ""
            yield Source(corpus / row["path"], url, row["site"], row.get("label", ""), collection)


def starter_sources(corpus: Path) -> Iterator[Source]:
    """The corpus pages that the starter learns, with the starter's labels."""
    yield from corpus_sources(corpus, "types")
    yield from corpus_sources(corpus, "fronts")
    for old in corpus_sources(corpus, "genres"):
        if label := _GENRES.get(old.label):
            front = label in ("service", "collection") and urls.is_entry(old.url)
            yield Source(old.path, old.url, old.site, "homepage" if front else label, "genres")


def debian_sources() -> Iterator[Source]:
    for packages in debian_docs.TRAINING.values():
        for package in packages:
            for path in debian_docs.pages(package, PAGES_PER_PACKAGE):
                url = f"https://example.org/{path.name}"
                yield Source(path, url, package, "documentation", "debian")


def restyled(html: bytes) -> bytes:
    """A 2004 page in today's markup."""
    html = re.sub(rb"(?i)</?(?:font|center|tbody|nobr)\b[^>]*>|<img\b[^>]*\.gif[^>]*>", b"", html)
    html = re.sub(rb"(?i)<(/?)(?:table|tr|td|th)\b[^>]*>", rb"<\1div>", html)
    html = re.sub(rb"(?i)<(/?)b>", rb"<\1strong>", html)
    frame = b'<meta name="viewport"><body><header><nav></nav></header><main class="content">'
    return re.sub(rb"(?i)<body\b[^>]*>", frame, html, count=1)


def restyled_pages(sources: Iterable[Source]) -> Iterator[LabelledPage]:
    """So that a list of links is still one in today's markup, and other pages still are not."""
    for number, source in enumerate(sources):
        if source.collection == "genres" and (source.label == "links" or number % 4 == 0):
            html = restyled(gzip.decompress(source.path.read_bytes()))
            if page := extract(html, source.url, index=False).features:
                yield LabelledPage(to_example(page), source.label, source.site)


def is_held_out(site: str, quarter: int) -> bool:
    return hash_text(site) % 4 == quarter


def to_labelled(sources: Iterable[Source]) -> Iterator[tuple[Source, LabelledPage, str]]:
    """Each source that is a real page, with its language."""
    for source in sources:
        if page := extract(source.path.read_bytes(), source.url, index=False).features:
            yield source, LabelledPage(to_example(page), source.label, source.site), page.language


def build(pages: Iterable[LabelledPage]) -> bytes:
    return serialization.dump(train(list(pages)), compact=True)


def main() -> None:
    corpus = Path(sys.argv[1]) if len(sys.argv) > 1 else CORPUS
    sources = [*starter_sources(corpus), *debian_sources()]
    data = build([*(page for _, page, _ in to_labelled(sources)), *restyled_pages(sources)])
    if len(data) > MAX_BYTES:
        sys.exit(f"the model is {len(data):,} bytes, over the limit of {MAX_BYTES:,}")
    with replacing(ROOT / "pageshape" / "classifier" / "starter.model") as draft:
        draft.write_bytes(data)
    print(f"wrote the starter model, {len(data):,} bytes")


if __name__ == "__main__":
    main()
