"""Adapting, teaching and suggesting on whole applications, none of which the starter has seen."""

from __future__ import annotations

import csv
import multiprocessing
import random
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.held_out import write_manifest
from benchmarks.templates import applications, stored
from pageshape import Database
from pageshape.pipeline.prepare import Record
from scripts.starter import CORPUS, corpus_sources

Route = tuple[str, str]  # a site, and its name for the route
LABELS = 20
_DRAWS = 8
_OF_NO_KIND = ("diff", "revisions", "source", "browser_file", "changeset", "wiki_history")
# Kinds that the starter lacks, and that several of the applications have.
NEW_KINDS: dict[str, list[Route]] = {
    "history": [("dokuwiki.example", "revisions"), ("trac.example", "wiki_history")],
    "changes": [("dokuwiki.example", "diff"), ("trac.example", "changeset")],
    "editor": [
        ("dokuwiki.example", "source"),
        ("machina.example", "topic_create"),
        ("oscar.example", "review_add"),
    ],
}


@cache
def _table() -> list[dict[str, str]]:
    with (CORPUS / "apps" / "pages.csv").open() as file:
        return list(csv.DictReader(file))


def kinds() -> dict[str, str]:
    return {row["url"]: row["label"] for row in _table() if row["label"]}


def _items() -> list[Record]:
    return [item for own in applications().values() for item in own]


def _routes() -> dict[Route, list[str]]:
    found = defaultdict(list)
    for item in _items():
        found[item.site, item.label].append(item.url)
    return found


def _categories(db: Database) -> dict[str, str | None]:
    return {page.url: page.category for page in db.export()}


def accuracy(db: Database) -> float:
    found = _categories(db)
    return statistics.fmean(found[url] == kind for url, kind in kinds().items())


@contextmanager
def _copy(db: Database) -> Iterator[Database]:
    db.close()
    with tempfile.TemporaryDirectory() as folder, Database(shutil.copy(db.path, folder)) as copy:
        yield copy


def accuracies() -> tuple[float, float]:
    """Without adapting, and with it."""
    with stored(_items(), adapt=False) as alone, stored(_items()) as adapted:
        return accuracy(alone), accuracy(adapted)


def share_called_other() -> float:
    with stored(_items()) as db:
        found = _categories(db)
    return statistics.fmean(found[row["url"]] == "other" for row in _table() if row["route"] in _OF_NO_KIND)


def adapting() -> None:
    print(f"diffs, histories and source views that are called other: {share_called_other():.2f}")
    alone, adapted = accuracies()
    print(f"{len(kinds())} labelled pages: {alone:.3f} with --no-adapt, {adapted:.3f} adapting")


def reach_of(db: Database, routes: Sequence[Route], rng: random.Random) -> tuple[float, float]:
    """After one label for each route: the share of their other pages that moved, and of the sites' others."""
    before, known = _categories(db), _routes()
    taught = [rng.choice(known[route]) for route in routes]
    db.learn("taught", *taught)
    after, sites = _categories(db), {site for site, _ in routes}
    db.forget(*taught)
    aimed = [url for route in routes for url in known[route] if url not in taught]
    others = [
        url for route, urls in known.items() if route[0] in sites and route not in routes for url in urls
    ]
    return (
        statistics.fmean(after[url] == "taught" for url in aimed),
        statistics.fmean(after[url] != before[url] for url in others),
    )


def reach() -> None:
    rng, by_site = random.Random(0), defaultdict(list)
    for route, urls in _routes().items():
        if len(urls) >= 3 and len({item.label for item in applications()[route[0]]}) >= 3:
            by_site[route[0]].append(route)
    draws = {name: [routes] * 4 for name, routes in NEW_KINDS.items()}
    draws["any routes"] = [
        [rng.choice(by_site[site]) for site in rng.sample(sorted(by_site), rng.choice((2, 3)))]
        for _ in range(40)
    ]
    mixed = {route for route, urls in _routes().items() if len(set(map(kinds().get, urls))) > 1}
    draws["those that serve one kind each"] = [one for one in draws["any routes"] if mixed.isdisjoint(one)]
    with stored(_items()) as db:
        for name, chosen in draws.items():
            aimed, others = zip(*(reach_of(db, routes, rng) for routes in chosen), strict=True)
            print(
                f"{name}: {statistics.fmean(aimed):.1%} of the routes' other pages moved (least {min(aimed):.0%}),"
                f" and {statistics.fmean(others):.1%} of the rest (most {max(others):.0%})"
            )


def _label(db: Database, urls: Sequence[str]) -> None:
    for url in urls:
        db.learn(kinds()[url], url)


def after_suggested(db: Database, at_once: int) -> float:
    """A page that has no kind in the corpus is passed over, as it is for the random labels."""
    for _ in range(LABELS // at_once):
        _label(db, [page.url for page in db.suggest(limit=200) if page.url in kinds()][:at_once])
    return accuracy(db)


def after_random(db: Database, seed: int) -> float:
    _label(db, random.Random(seed).sample(sorted(kinds()), LABELS))
    return accuracy(db)


def suggesting() -> None:
    for empty in (False, True):
        with stored(_items(), empty=empty) as db:
            found, chance = {}, []
            for at_once in (1, LABELS):
                with _copy(db) as copy:
                    found[at_once] = after_suggested(copy, at_once)
            for seed in range(_DRAWS):
                with _copy(db) as copy:
                    chance.append(after_random(copy, seed))
            print(
                f"from {'an empty model' if empty else 'the starter'} ({accuracy(db):.3f}), {LABELS} labels:"
                f" {found[1]:.3f} suggested one by one, {found[LABELS]:.3f} all at once,"
                f" {statistics.fmean(chance):.3f} at random ({min(chance):.3f} to {max(chance):.3f})"
            )


def _label_cost(path: Path, url: str) -> tuple[float, float]:
    """Seconds, and peak megabytes, from opening the database."""
    started = time.process_time()
    with Database(path) as db:
        db.learn("one more", url)
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return time.process_time() - started, int(peak) / 1000


def many_categories() -> None:
    sources = list(corpus_sources(CORPUS, "kinds"))[:500]
    with stored(_items()) as db, tempfile.TemporaryDirectory() as folder:
        for count in (0, 100):
            if count:
                named = [replace(source, label=f"kind {n % count}") for n, source in enumerate(sources)]
                db.learn_from(write_manifest(Path(folder, "labels.csv"), named))
            costs = []
            for item in _items()[:3]:
                with _copy(db) as copy, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    costs.append(fresh.submit(_label_cost, copy.path, item.url).result())
            seconds, megabytes = map(statistics.median, zip(*costs, strict=True))
            print(
                f"with {count} taught categories, a label takes {seconds:.2f} s of CPU and {megabytes:.0f} MB"
            )


PARTS = [adapting, reach, suggesting, many_categories]
