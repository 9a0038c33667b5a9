"""Rebuild the starter model: python -m scripts.starter [CORPUS]"""

from __future__ import annotations

import csv
import gzip
import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

import numpy as np

from pageshape.classifier import serialization
from pageshape.classifier.evaluation import LabelledPage, train
from pageshape.classifier.state import Kind
from pageshape.classifier.telling import telling_terms
from pageshape.classifier.vectors import to_example
from pageshape.core import urls
from pageshape.core.files import replacing
from pageshape.readers.reading import extract
from scripts import debian_docs
from scripts.generated import cache

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT.parent / "shared" / "corpus"
PAGES_PER_PACKAGE = 8
MIN_SITES = 7
MAX_BYTES = 10_000_000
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
    origin: str = ""  # the data set or software that it comes from, where the collection has several
    language: str = ""  # as the manifest gives it


def corpus_sources(corpus: Path, collection: str) -> Iterator[Source]:
    """A corpus set, with its own labels."""
    with (corpus / f"{collection}.csv").open(encoding="utf-8") as manifest:
        for row in csv.DictReader(manifest):
            url = urls.normalize(row["url"]) or ""
            label, origin, language = (row.get(name, "") for name in ("label", "source", "lang"))
            yield Source(corpus / row["path"], url, row["site"], label, collection, origin, language)


def starter_sources(corpus: Path) -> Iterator[Source]:
    """The corpus pages that the starter learns, with the starter's labels."""
    yield from corpus_sources(corpus, "types")
    yield from corpus_sources(corpus, "fronts")
    yield from corpus_sources(corpus, "kinds")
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


def generated_sources() -> Iterator[Source]:
    """Runs the generators that have not run yet. An index at a site's entry is its front page, as in the corpus."""
    for name, manifest in cache.manifests():
        with manifest.open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                is_front = row["label"] in ("listing", "collection", "wiki") and urls.is_entry(row["url"])
                label = "homepage" if is_front else row["label"]
                yield Source(manifest.parent / row["path"], row["url"], row["site"], label, "generated", name)


def restyled(path: Path) -> bytes:
    """A 2004 page in today's markup."""
    html = gzip.decompress(path.read_bytes())
    html = re.sub(rb"(?i)</?(?:font|center|tbody|nobr)\b[^>]*>|<img\b[^>]*\.gif[^>]*>", b"", html)
    html = re.sub(rb"(?i)<(/?)(?:table|tr|td|th)\b[^>]*>", rb"<\1div>", html)
    html = re.sub(rb"(?i)<(/?)b>", rb"<\1strong>", html)
    frame = b'<meta name="viewport"><body><header><nav></nav></header><main class="content">'
    return re.sub(rb"(?i)<body\b[^>]*>", frame, html, count=1)


def to_labelled(
    sources: Iterable[Source], read: Callable[[Path], bytes] = Path.read_bytes
) -> Iterator[tuple[Source, LabelledPage]]:
    """Each source that is a real page."""
    for source in sources:
        if page := extract(read(source.path), source.url, index=False).features:
            yield source, LabelledPage(to_example(page), source.label, source.site)


def training_pages(corpus: Path) -> Iterator[tuple[Source, LabelledPage]]:
    """Some old pages come twice, so that a list of links is still one in today's markup, and others are not."""
    sources = list(starter_sources(corpus))
    yield from to_labelled([*sources, *debian_sources(), *generated_sources()])
    old = (
        s for n, s in enumerate(sources) if s.collection == "genres" and (s.label == "links" or n % 4 == 0)
    )
    yield from to_labelled((replace(source, collection="restyled") for source in old), restyled)


def _without_rare_terms(pages: Sequence[LabelledPage]) -> list[LabelledPage]:
    """A term of few sites tells of those sites, and not of their kinds."""
    by_site = defaultdict(list)
    for page in pages:
        by_site[page.site].append(page.example.ids)
    sites = np.bincount(np.concatenate([np.unique(np.concatenate(ids)) for ids in by_site.values()]))
    return [replace(page, example=page.example.only(sites[page.example.ids] >= MIN_SITES)) for page in pages]


def build(pages: Iterable[LabelledPage]) -> bytes:
    model = train(common := _without_rare_terms(list(pages)))
    kinds = resources.files("pageshape.classifier").joinpath("kinds.toml").read_text(encoding="utf-8")
    for name, kind in tomllib.loads(kinds).items():
        examples = {page.site: page.example for page in common if page.label == name}
        terms = telling_terms(list(examples.values()), model.state.vocabulary)
        model.state.kinds[name] = Kind(**kind, terms=list(terms.items()))
    return serialization.dump(model, compact=True)


def main() -> None:
    corpus = Path(sys.argv[1]) if len(sys.argv) > 1 else CORPUS
    data = build(page for _, page in training_pages(corpus))
    if len(data) > MAX_BYTES:
        sys.exit(f"the model is {len(data):,} bytes, over the limit of {MAX_BYTES:,}")
    with replacing(ROOT / "pageshape" / "classifier" / "starter.model") as draft:
        draft.write_bytes(data)
    print(f"wrote the starter model, {len(data):,} bytes")


if __name__ == "__main__":
    main()
