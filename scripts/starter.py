"""Rebuild the starter model: python -m scripts.starter [CORPUS] [--clones FOLDER]"""

from __future__ import annotations

import argparse
import csv
import gzip
import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from importlib import resources
from itertools import chain
from pathlib import Path

import numpy as np
from warcio import ArchiveIterator

from pageshape.classifier import serialization, sites
from pageshape.classifier.evaluation import LabelledPage, train
from pageshape.classifier.sites import Site, SitePage
from pageshape.classifier.state import Kind
from pageshape.classifier.telling import telling_terms
from pageshape.classifier.vectors import Example, to_example
from pageshape.core import urls
from pageshape.core.files import replacing
from pageshape.features.arrays import TERM_BITS, Array
from pageshape.features.blocks import BLOCKS
from pageshape.readers.reading import extract
from scripts import debian_docs, gathered
from scripts.generated import cache

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT.parent / "shared" / "corpus"
PAGES_PER_PACKAGE = 8
MIN_SITES, MIN_SITES_OF_NAMES = 9, 4  # that have a term, for it to be learned
_NAMES = ("name", "name_cues", "url_end", "url_end_cues", "anchors", "wrappers", "holdings")
WHOLE_SITES = ("sites", "gathered", "generated")  # the collections that have many pages of each site
PASSES = 4
UNSURE_BELOW = 0.7  # confidence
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
    also: str = ""  # another label that is right too


def corpus_sources(corpus: Path, collection: str) -> Iterator[Source]:
    """A corpus set, with its own labels."""
    with (corpus / f"{collection}.csv").open(encoding="utf-8") as manifest:
        for row in csv.DictReader(manifest):
            url = urls.normalize(row["url"]) or ""
            label, *more = (row.get(name, "") for name in ("label", "source", "lang", "also"))
            yield Source(corpus / row["path"], url, row["site"], label, collection, *more)


def gathered_sources(clones: Path | None) -> Iterator[Source]:
    for one, file in gathered.restored(gathered.entries(), clones):
        url = urls.normalize(one.url) or ""
        yield Source(file, url, one.site, one.label, "gathered", one.repository, one.lang, one.also)


def starter_sources(corpus: Path) -> Iterator[Source]:
    """The corpus pages that the starter learns, with the starter's labels."""
    yield from corpus_sources(corpus, "types")
    yield from corpus_sources(corpus, "fronts")
    yield from corpus_sources(corpus, "kinds")
    yield from corpus_sources(corpus, "sites")
    yield from (source for source in corpus_sources(corpus, "styled") if source.label)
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


def html_of(path: Path) -> bytes:
    """Return a file's bytes, or the first page of a WARC."""
    if not path.name.endswith(".warc.gz"):
        return path.read_bytes()
    with path.open("rb") as file:
        response = next(record for record in ArchiveIterator(file) if record.rec_type == "response")
        return bytes(response.content_stream().read())


def to_labelled(
    sources: Iterable[Source], read: Callable[[Path], bytes] = html_of
) -> Iterator[tuple[Source, LabelledPage]]:
    """Each source that is a real page."""
    for source in sources:
        if page := extract(read(source.path), source.url, index=False).features:
            yield source, LabelledPage(to_example(page), source.label, source.site, source.also or None)


def within_site(sources: Sequence[Source]) -> list[tuple[Source, LabelledPage]]:
    """Each real page of one site, as it is read within that site if there are enough."""
    found = {}
    for source in sources:
        page = extract(html_of(source.path), source.url)
        if page.features:
            found[source] = SitePage(
                page.url, page.features.language, to_example(page.features), page.site_links
            )
    site = Site(list(found.values())[: sites.SAMPLE]) if len(found) >= sites.LEAST_PAGES else None
    return [
        (
            one,
            LabelledPage(site.example(page) if site else page.example, one.label, one.site, one.also or None),
        )
        for one, page in found.items()
    ]


def _read_site(sources: Sequence[Source]) -> list[tuple[Source, LabelledPage]]:
    return within_site(sources) if sources[0].collection in WHOLE_SITES else list(to_labelled(sources))


def training_pages(corpus: Path, clones: Path | None = None) -> Iterator[tuple[Source, LabelledPage]]:
    """Some old pages come twice, so that a list of links is still one in today's markup, and others are not."""
    sources, by_site = list(starter_sources(corpus)), defaultdict(list)
    for source in (*sources, *gathered_sources(clones), *debian_sources(), *generated_sources()):
        by_site[source.collection, source.site].append(source)
    with ProcessPoolExecutor() as pool:
        yield from chain.from_iterable(pool.map(_read_site, by_site.values(), chunksize=20))
    old = (
        s for n, s in enumerate(sources) if s.collection == "genres" and (s.label == "links" or n % 4 == 0)
    )
    yield from to_labelled((replace(source, collection="restyled") for source in old), restyled)


def _without_rare_terms(pages: Sequence[LabelledPage]) -> list[LabelledPage]:
    """A term of few sites tells of those sites, and not of their kinds. Titles and URLs have few, so more are kept."""
    by_site = defaultdict(list)
    for page in pages:
        by_site[page.site].append(_keyed(page.example))
    counts = np.bincount(np.concatenate([np.unique(np.concatenate(ids)) for ids in by_site.values()]))
    least = np.array([MIN_SITES_OF_NAMES if block.name in _NAMES else MIN_SITES for block in BLOCKS])

    def common(example: Example) -> Example:
        kept = example.only(counts[_keyed(example)] >= least[example.blocks])
        return replace(kept, alone=example.alone and common(example.alone))

    return [replace(page, example=common(page.example)) for page in pages]


def _keyed(example: Example) -> Array:
    return np.asarray(example.blocks.astype(np.int32) << TERM_BITS | example.ids)


def build(pages: Iterable[LabelledPage]) -> bytes:
    model = train(common := _without_rare_terms(list(pages)), PASSES)
    model.unsure_below = UNSURE_BELOW
    kinds = resources.files("pageshape.classifier").joinpath("kinds.toml").read_text(encoding="utf-8")
    for name, kind in tomllib.loads(kinds).items():
        examples = {page.site: page.example for page in common if page.label == name}
        terms = telling_terms(list(examples.values()), model.state.vocabulary)
        model.state.kinds[name] = Kind(**kind, terms=list(terms.items()))
    return serialization.dump(model, compact=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the starter model.")
    parser.add_argument("corpus", nargs="?", type=Path, default=CORPUS)
    parser.add_argument("--clones", type=Path, help="a folder that has the repositories of gathered.csv")
    given = parser.parse_args()
    data = build(page for _, page in training_pages(given.corpus, given.clones))
    if len(data) > MAX_BYTES:
        sys.exit(f"the model is {len(data):,} bytes, over the limit of {MAX_BYTES:,}")
    with replacing(ROOT / "pageshape" / "classifier" / "starter.model") as draft:
        draft.write_bytes(data)
    print(f"wrote the starter model, {len(data):,} bytes")


if __name__ == "__main__":
    main()
