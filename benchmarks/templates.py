"""Templates against the routes of real applications, and on manuals."""

from __future__ import annotations

import csv
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from parsel import Selector

from benchmarks.data import manual
from pageshape import Database
from pageshape.core.items import PageItem
from pageshape.operations.loading import prepare_all
from pageshape.pipeline.prepare import Record
from pageshape.pipeline.writer import PageWriter
from pageshape.readers.targets import expand
from pageshape.templates.grouping import GROUPER, Grouper
from scripts import debian_docs
from scripts.starter import CORPUS

_ORDERS = 5
_MIN_ROUTES = 3


def pair_f1(found: Sequence[Hashable], true: Sequence[Hashable]) -> float:
    """Of the pairs of pages that are put together, against those that belong together."""

    def pairs(labels: Iterable[Hashable]) -> int:
        return sum(count * (count - 1) // 2 for count in Counter(labels).values())

    return 2 * pairs(zip(found, true, strict=True)) / max(pairs(found) + pairs(true), 1)


@cache
def applications() -> dict[str, list[Record]]:
    """Each application's pages, with the route as their `label`."""
    with (CORPUS / "apps" / "pages.csv").open() as file:
        routes = {row["url"]: row["route"] for row in csv.DictReader(file)}
    found = defaultdict(list)
    for item in prepare_all(expand(sorted(CORPUS.glob("apps/*.warc.gz")))):
        if item.url in routes:
            found[item.site].append(replace(item, label=routes[item.url]))
    return found


@contextmanager
def stored(
    items: Sequence[Record], batch: int = 7, adapt: bool = True, empty: bool = False
) -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "templates.db")) as db:
        writer = PageWriter(db._model_store(create=True, empty=empty), adapt=adapt)
        for start in range(0, len(items), batch):
            writer.write(items[start : start + batch])
        writer.finish()
        yield db


def route_scores(seed: int) -> dict[str, float]:
    """For the applications that have three or more routes, with the pages in a random order."""
    sites = {
        site: own for site, own in applications().items() if len({one.label for one in own}) >= _MIN_ROUTES
    }
    items = [item for own in sites.values() for item in own]
    with stored(random.Random(seed).sample(items, len(items))) as db:
        given = {page.url: page.template for page in db.export()}
    return {
        site: pair_f1([given[one.url] for one in own], [one.label for one in own])
        for site, own in sites.items()
    }


def regex_scores(db: Database) -> dict[int, tuple[float, float]]:
    """Each template's F1 over its site's URLs, as reported and as measured here."""
    found = {}
    for one in db.templates():
        pages = [page for page in db.export(site=one.site) if page.template]
        matching = [page.template for page in pages if re.search(one.regex, page.url)]
        found[one.template] = (
            one.regex_f1,
            round(2 * matching.count(one.template) / (len(matching) + one.pages), 3),
        )
    return found


def coverages(db: Database) -> dict[tuple[int, str], tuple[float, float]]:
    """Each part's coverage, as reported and as parsel finds it on the kept HTML."""
    found = {}
    for one in db.templates():
        documents = [Selector(db.html(page.url), type="html") for page in db.export(template=one.template)]
        for role, part in one.parts.items():
            matching = sum(bool(document.css(part.selector)) for document in documents)
            found[one.template, role] = part.coverage, round(matching / len(documents), 3)
    return found


def routes() -> None:
    variants = {
        "as shipped": Grouper(),
        "no TFDA distance of tags": Grouper(tags=0),
        "no TFDA weights": Grouper(epsilon=None),
        "neither": Grouper(tags=0, epsilon=None),
        "no URLs": Grouper(url=0, shared_url=0),
    }
    for name, grouper in variants.items():
        with patch.dict(vars(GROUPER), vars(grouper)):
            runs = [route_scores(seed) for seed in range(_ORDERS)]
        means = [np.mean(list(run.values())) for run in runs]
        each = {site: round(score, 2) for site, score in runs[0].items()}
        print(f"{name}: pair F1 {min(means):.3f} to {max(means):.3f} in {_ORDERS} orders; {each}")


def descriptions() -> None:
    with stored([item for own in applications().values() for item in own]) as db:
        regexes, parts = regex_scores(db).values(), coverages(db).values()
    print(f"{len(regexes)} templates; least regex F1 {min(measured for _, measured in regexes):.3f}")
    print(f"{len(parts)} parts; coverage differs from parsel's for {sum(a != b for a, b in parts)}")


def manuals() -> None:
    """Every package as one site, at URLs that give nothing away."""
    generators = {package: name for name, packages in debian_docs.TRAINING.items() for package in packages}
    generators |= dict(zip(debian_docs.HELD_OUT, ("Sphinx", "DocBook", "SQLite scripts"), strict=True))
    sources = [source for package in generators for source in manual(package)]
    unread = (
        PageItem(f"http://127.0.0.1:8000/{number}.html", body=source.path.read_bytes(), label=source.site)
        for number, source in enumerate(sources)
    )
    items, started = [item for item in prepare_all(unread) if item.content], time.monotonic()
    with stored(items, 64) as db:
        given = {page.url: page.template for page in db.export()}
    sizes: dict[str, Counter[int | None]] = defaultdict(Counter)
    users = defaultdict(set)
    for item in items:
        sizes[item.label][given[item.url]] += 1
        users[given[item.url]].add(generators[item.label])
    coverage = {
        name: round(sum(n for _, n in own.most_common(5)) / own.total(), 3) for name, own in sizes.items()
    }
    print(
        f"{len(items)} pages of {len(sizes)} packages in {len(users)} templates, {time.monotonic() - started:.0f} s"
    )
    print("spanning generators:", [names for names in users.values() if len(names) > 1])
    print("least covered by five templates:", sorted(coverage.items(), key=lambda item: item[1])[:3])


PARTS = [routes, descriptions, manuals]
