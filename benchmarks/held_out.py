"""Starters that are built without some sites, to be tested on those.

Sites fall into five folds by a hash of their names. Nothing was tuned on the fold `SET_ASIDE`.
"""

from __future__ import annotations

import csv
import gzip
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from pageshape import Database
from pageshape.classifier.evaluation import LabelledPage
from pageshape.features.arrays import hash_text
from scripts import gathered, starter
from scripts.starter import CORPUS, Source

FOLDS, SET_ASIDE = range(5), 0
SINGLE_PAGES = ("types", "fronts", "kinds")  # the sets that have a page or two of each site
Pages = list[tuple[Source, LabelledPage]]


@cache
def training_pages() -> Pages:
    """Nothing is fetched. The gathered sites are those that `make starter` has restored, or that `CLONES` has."""
    return list(starter.training_pages(CORPUS, Path(os.environ.get("CLONES") or gathered.CACHE)))


def without(sites: Collection[str], kinds: Collection[str] = ()) -> bytes:
    """Return a starter that has seen neither these sites nor these kinds."""
    pages = (page for _, page in training_pages())
    return starter.build(page for page in pages if page.site not in sites and page.label not in kinds)


def pages_of(*folds: int) -> Pages:
    real = (
        pair for pair in training_pages() if pair[0].collection not in ("generated", "debian", "restyled")
    )
    return [(source, page) for source, page in real if hash_text(source.site) % len(FOLDS) in folds]


@cache
def held_out(*folds: int) -> tuple[bytes, Pages]:
    """Return a starter, and the pages of the sites that it has not seen."""
    return without({source.site for source, _ in pages_of(*folds)}), pages_of(*folds)


def write_manifest(path: Path, sources: Iterable[Source]) -> Path:
    """Write a manifest of these pages. One that is in an archive gets a file of its own beside the manifest."""
    rows = [("path", "url", "site", "label")]
    for source in sources:
        file = source.path
        if file.name.endswith(".warc.gz"):
            (file := path.with_name(f"{len(rows)}.html.gz")).write_bytes(
                gzip.compress(starter.html_of(source.path))
            )
        rows.append((str(file), source.url, source.site, source.label))
    with path.open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows(rows)
    return path


@contextmanager
def database(model: bytes, sources: Iterable[Source], adapt: bool = True) -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "bench.db")) as db:
        Path(folder, "model").write_bytes(model)
        db.import_model(Path(folder, "model"))
        db.ingest(write_manifest(Path(folder, "pages.csv"), sources), adapt=adapt)
        yield db
