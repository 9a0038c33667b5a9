"""The web interface on a large database, while a crawl writes to it."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import requests
from parsel import Selector

from benchmarks.data import as_another, items, records
from benchmarks.speed import BIN, MANUALS, manual_site, nginx
from pageshape import Database
from pageshape.operations.ingestion import ingest
from pageshape.operations.loading import prepare_all
from pageshape.pipeline.prepare import Record
from pageshape.pipeline.writer import PageWriter
from pageshape.readers.targets import expand
from pageshape.records import Summary
from pageshape.store import pages
from scripts import debian_docs
from scripts.starter import CORPUS

PAGES = 40_000
_HOSTS = 12  # that each serve PostgreSQL's manual to the crawl
_WARMING_SECONDS, _ROUND_SECONDS, _ROUNDS = 10, 3, 20
_QUERIES = (
    "looks like a newspaper",
    "just a collection of links",
    "forum with code blocks",
    "docs with many tables",
    "shop without video",
    "text-heavy with no images",
    "article about health",
    "dark background",
    "where you sign in",
    "product page with a price",
)


def fill(path: Path) -> None:
    """Real pages round and round, each round under new URLs: `types`, `apps` and PostgreSQL's manual."""
    name = "postgresql-doc-15"
    manual = expand([debian_docs.folder(name) / "usr/share/doc" / MANUALS[name]])
    moved = (
        replace(one, url=f"https://manual.example/{Path(one.url).name}", given_site="") for one in manual
    )
    real = [*items("types"), *records(sorted(CORPUS.glob("apps/*.warc.gz")))]
    real += [record for record in prepare_all(moved) if record.content]

    def copy(item: Record, turn: int) -> Record:
        url = f"{item.url}{'&' if '?' in item.url else '?'}page={turn}" if turn else item.url
        return replace(as_another(item, item.digest + turn), url=url, fetched_at=None)

    copies = islice((copy(item, turn) for turn in count() for item in real), PAGES)
    with Database(path) as db:
        ingest(copies, lambda tally: PageWriter(db._model_store(create=True), summary=tally), None, Summary())


def visiting() -> None:
    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder, "filled.db"))
        measure(path)


def measure(filled: Path) -> None:
    """The same crawl twice, from copies of one database: alone, and with a visitor."""
    with nginx([manual_site("postgresql-doc-15")] * _HOSTS) as seeds:
        with _served(filled) as (path, home):
            _report("no crawl", _visit(home))
            _beside_sliders(home)
        with _served(filled) as (path, home), _crawling(path, seeds) as rate:
            time.sleep(_ROUNDS * _ROUND_SECONDS)
            alone = rate()
        with _served(filled) as (path, home), _crawling(path, seeds) as rate:
            laps = _visit(home)
            visited = rate()
        _report("with a crawl", laps)
    print(f"pages a second: {alone:.0f} alone, {visited:.0f} with the visitor; ratio {visited / alone:.2f}")


@contextmanager
def _served(filled: Path) -> Iterator[tuple[Path, str]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(filled, folder))
        os.sync()
        command = [str(BIN / "pageshape"), "serve", "--port", "0", "--db", str(path)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                home = server.stderr.readline().split(" at ")[1].split()[0].rstrip("/")
                for first in ("/", "/teach"):  # as a visitor has, before searching or labelling
                    requests.get(home + first, timeout=60).raise_for_status()
                yield path, home
            finally:
                server.terminate()


@contextmanager
def _crawling(path: Path, seeds: Sequence[str]) -> Iterator[Callable[[], float]]:
    """Yields, once the crawl is up to speed, a function that gives its rate since."""
    command = [str(BIN / "pageshape"), "crawl", *seeds, "--delay", "0", "--db", str(path)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as crawl, Database(path) as db:
        try:
            time.sleep(_WARMING_SECONDS)
            before, started = pages.last_id(db._store), time.perf_counter()
            yield lambda: (pages.last_id(db._store) - before) / (time.perf_counter() - started)
            assert crawl.poll() is None, "the crawl ran out of pages"
        finally:
            crawl.terminate()


def _visit(home: str) -> dict[str, list[float]]:
    """Each round is a search with all its pictures, and a label with the screen that follows it."""
    laps, session = defaultdict[str, list[float]](list), requests.Session()
    teach = Selector(session.get(f"{home}/teach").text)
    for query in islice(cycle(_QUERIES), _ROUNDS):
        started = time.perf_counter()
        screen = session.get(home, params={"q": query})
        laps["results screen"].append(time.perf_counter() - started)
        for source in Selector(screen.text).css("img::attr(src)").getall():
            session.get(home + source).raise_for_status()
        laps["with its pictures"].append(time.perf_counter() - started)
        fields = {name: teach.css(f"#picker [name={name}]::attr(value)").get() for name in ("url", "steps")}
        fields["category"] = teach.css(".choices button::attr(value)").getall()[
            1
        ]  # against the model, so pages move
        labelled = time.perf_counter()
        answer = session.post(f"{home}/teach", data=fields)
        laps["label and next screen"].append(time.perf_counter() - labelled)
        screen.raise_for_status()
        answer.raise_for_status()
        teach = Selector(answer.text)
        time.sleep(max(0, started + _ROUND_SECONDS - time.perf_counter()))
    return laps


def _beside_sliders(home: str) -> None:
    def timed_get(path: str) -> float:
        return requests.get(home + path, timeout=120).elapsed.total_seconds()

    with ThreadPoolExecutor(10) as pool:
        slow = pool.map(
            timed_get, (f"/similar?url=https://manual.example/sql.html&content={n + 1}" for n in range(10))
        )
        time.sleep(0.2)
        other = timed_get("/?q=forum")
        print(
            f"ten slider searches at once: the last takes {max(slow):.1f} s, and another's search {other:.2f} s"
        )


def _report(case: str, laps: dict[str, list[float]]) -> None:
    for name, seconds in laps.items():
        median, high, worst = np.percentile(seconds, [50, 90, 100])
        print(
            f"{case}, {name}: median {median:.2f} s, nine in ten {high:.2f} s, slowest {worst:.2f} s",
            flush=True,
        )


PARTS = [visiting]
