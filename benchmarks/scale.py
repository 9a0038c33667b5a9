"""Large crawls and large databases. The pages are generated, or perturbed copies of real ones."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from fastapi.testclient import TestClient

from benchmarks.data import items
from benchmarks.speed import BIN, nginx
from pageshape import Database
from pageshape.features.arrays import Array
from pageshape.features.traits import TRAITS
from pageshape.pipeline.writer import PageWriter
from pageshape.similarity import layout, nearest
from pageshape.store import pages, peaks
from pageshape.web.server import make_app
from scripts import debian_docs

_QUERIES = (
    "looks like a newspaper",
    "just a collection of links",
    "several unordered lists",
    "more than 5 tables",
    "forum with code blocks",
)

_MOVE_TEMPLATE = "(1 + ?1 / 20000) * ?2"  # there are no more templates than real pages


def _resident(process: int) -> int:
    """Return the bytes of memory that a process and its workers hold."""
    with suppress(psutil.Error):
        parent = psutil.Process(process)
        return sum(one.memory_info().rss for one in (parent, *parent.children()))
    return 0


def watching() -> None:
    """A watch of 1,111 pages that change at every visit, revisited without a pause for a quarter of an hour."""
    links = "".join(f'<li><a href="${{uri}}{digit}">Part {digit}</a></li>' for digit in range(10))
    text = f"{'Some words about the page. ' * 40} Edition x$request_id."
    html = f"<title>Page $uri</title><h1>Page $uri</h1><p>{text}</p>"
    site = (
        f"default_type text/html; location ~ '^/[0-9]{{0,2}}$' {{ return 200 '{html}<ul>{links}</ul>'; }}"
        f" location ~ '^/[0-9]{{3}}$' {{ return 200 '{html}'; }}"
    )
    with nginx([site]) as (seed,), tempfile.TemporaryDirectory() as folder:
        options = f"--watch --delay 0 --min-interval 1s --max-interval 1s --quiet --db {folder}/watch.db"
        with subprocess.Popen([BIN / "pageshape", "crawl", seed, *options.split()]) as process:
            try:
                for minutes in range(3, 16, 3):
                    peak, end = 0, time.monotonic() + 180
                    while time.monotonic() < end:
                        peak = max(peak, _resident(process.pid))
                        time.sleep(0.5)
                    with Database(f"{folder}/watch.db") as db:
                        fetches = db._store.value("SELECT max(id) FROM capture")
                    print(f"{minutes} min: {fetches:,} fetches; peak {peak / 1e6:.0f} MB", flush=True)
            finally:
                process.terminate()


def memory() -> None:
    """Page /N links to /N0 to /N9, so the site has no end and the frontier outgrows the pages."""
    links = "".join(f'<li><a href="${{uri}}{digit}">Part {digit}</a></li>' for digit in range(10))
    html = (
        "<title>Page $uri</title><h1>Page $uri</h1>"
        f"<p>{'Some words about the page. ' * 40}</p><ul>{links}</ul>"
    )
    site = f"default_type text/html; location ~ ^/[0-9]*$ {{ return 200 '{html}'; }}"
    peaks = {}
    with nginx([site]) as (seed,), tempfile.TemporaryDirectory() as folder:
        for size in (10_000, 100_000):
            command = [
                BIN / "pageshape",
                "crawl",
                seed,
                "--delay",
                "0",
                "--max-pages",
                str(size),
                "--db",
                f"{folder}/{size}.db",
            ]
            peak, started = 0, time.perf_counter()
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:  # type: ignore[arg-type]
                while process.poll() is None:
                    peak = max(peak, _resident(process.pid))
                    time.sleep(0.5)
            with Database(f"{folder}/{size}.db") as db:
                assert db.status().pages == size
                print(
                    f"{db.status().pages} pages in {time.perf_counter() - started:.0f} s: peak"
                    f" {peak / 1e6:.0f} MB",
                    flush=True,
                )
            peaks[size] = peak
    print(f"ratio {peaks[100_000] / peaks[10_000]:.2f}")


def growth() -> None:
    """`ingest` in one process, of PostgreSQL's pages round and round under new URLs."""
    files = debian_docs.pages("postgresql-doc-15", 1000)

    def measure(sites: int, each: int) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            rows = (
                f"{file},https://site{n // each}.example/{n // len(files)}/{file.name}\n"
                for n, file in zip(range(sites * each), cycle(files))
            )
            (manifest := Path(folder, "pages.csv")).write_text("path,url\n" + "".join(rows))
            command = [BIN / "pageshape", "ingest", manifest, "-q", "--workers", 1, "--db", f"{folder}/a.db"]
            _, status, usage = os.wait4(
                os.posix_spawn(BIN / "pageshape", list(map(str, command)), os.environ), 0
            )
        assert status == 0
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3

    for usual, larger in (((1, 1000), (1, 10_000)), ((100, 10), (1000, 10))):
        (cpu, peak), (more_cpu, higher) = measure(*usual), measure(*larger)
        print(
            f"sites and their pages from {usual} to {larger}: {cpu:.0f} to {more_cpu:.0f} s of CPU, ratio"
            f" {more_cpu / cpu:.1f}; {peak:.0f} to {higher:.0f} MB, ratio {higher / peak:.2f}",
            flush=True,
        )


def _grow(db: Database, real: int, size: int) -> None:
    """Copy the real pages round and round, with traits and scores jittered and a tenth of shingles replaced.

    Every 20,000 pages are on new sites, with templates of their own.
    """
    store, rng = db._store, np.random.default_rng(size)
    originals = {
        page: layout.from_bytes(data) for page, data in pages.layouts(store, range(1, real + 1)).items()
    }
    columns = [row["name"] for row in store.rows("PRAGMA table_info(page)")]
    jitter = "(0.7 + abs(random() % 600) / 1000.0)"
    changed = {name: f"round({name} * {jitter}, {3 * (name == 'link_density')})" for name in TRAITS}
    changed |= {
        "id": "id + ?1",
        "url": "url || '#' || ?1",
        "site": "(?1 / 20000) || site",
        "template": f"template + {_MOVE_TEMPLATE}",
        "digest": "digest + ?1",
        "canonical": "NULL",
        "copy_group": "NULL",
        "html": "NULL",
    }
    moved = {"id": f"id + {_MOVE_TEMPLATE}", "site": changed["site"], "anchor": "NULL"}
    described = [moved.get(row["name"], row["name"]) for row in store.rows("PRAGMA table_info(template)")]
    while (offset := pages.last_id(store)) < size:
        with store.transaction():
            store.run(
                f"INSERT OR IGNORE INTO template SELECT {', '.join(described)} FROM template"
                " WHERE id <= ?2 AND merged_into IS NULL",
                [offset, real],
            )
            store.run(
                f"INSERT INTO page SELECT {', '.join(changed.get(c, c) for c in columns)} FROM"
                " page WHERE id <= ?2",
                [offset, real],
            )
            store.run(
                f"INSERT INTO page_score SELECT page + ?1, category, score * {jitter} / 1.3"
                " FROM page_score WHERE page <= ?2",
                [offset, real],
            )
            peaks.note(store, range(offset + 1, offset + real + 1))
            noisy = {offset + page: _perturbed(shingles, rng) for page, shingles in originals.items()}
            store.run_many(
                "INSERT INTO page_shape VALUES (?, '{}', ?)", ((n, one.tobytes()) for n, one in noisy.items())
            )
            pages.save_simhashes(store, {page: layout.simhash(one) for page, one in noisy.items()})


def _perturbed(shingles: Array, rng: np.random.Generator) -> Array:
    others = rng.integers(0, 1 << 16, len(shingles))
    return np.unique(np.where(rng.random(len(shingles)) < 0.1, others, shingles)).astype("<u2")


def _median_ms(action: Callable[[], object]) -> float:
    def laps() -> Iterator[float]:
        for _ in range(5):
            started = time.perf_counter()
            action()
            yield 1e3 * (time.perf_counter() - started)

    return statistics.median(laps())


def _fill(db: Database) -> int:
    writer = PageWriter(db._model_store(create=True))
    writer.write(items("types") + items("fronts"))
    writer.finish()
    return pages.last_id(db._store)


def _times(db: Database) -> dict[str, float]:
    page = pages.by_ids(db._store, [1])[1]
    with TestClient(make_app(db), base_url="http://127.0.0.1") as client:

        def screen(path: str) -> None:
            client.get(path).raise_for_status()

        actions: dict[str, Callable[[], object]] = {
            **{query: partial(db.search, query) for query in _QUERIES},
            "similar": partial(db.similar, page.url),
            "a site's templates": partial(db.templates, page.site),
            "the Sites screen": partial(screen, "/sites"),
            "a site's screen": partial(screen, f"/site?name={page.site}"),
        }
        return {name: _median_ms(action) for name, action in actions.items()}


def querying() -> None:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "q.db")) as db:
        count, store, times = _fill(db), db._store, []
        for size in (100_000, 1_000_000):
            _grow(db, count, size)
            times.append(_times(db))
        for name, small in times[0].items():
            large = times[1][name]
            print(
                f"{name}: {small:.1f} ms at 100,000, {large:.1f} ms at 1,000,000; ratio {large / small:.2f}",
                flush=True,
            )
        probes = [row.url for row in pages.by_ids(store, range(1, count, count // 20)).values()]
        wanted = {
            url: layout.from_bytes(pages.layouts(store, [n])[n])
            for url in probes
            if (row := pages.find(store, url)) and (n := row.id)
        }
        exact: dict[str, list[float]] = {url: [] for url in probes}
        started = time.perf_counter()
        for start in range(1, pages.last_id(store) + 1, 20_000):
            block = list(map(layout.from_bytes, pages.layouts(store, range(start, start + 20_000)).values()))
            for url, shingles in wanted.items():
                exact[url] += np.sort(layout.similarities(shingles, block))[-11:].tolist()
        scan = (time.perf_counter() - started) / len(probes)
        found = {
            url: nearest.by_layout(store, own, nearest.candidates(store, own, (), 11))
            for url, own in wanted.items()
        }
        recall = np.mean(
            [
                score >= sorted(exact[url])[-11] - 1e-6
                for url in probes
                for score in sorted(found[url].values())[-11:]
            ]
        )
        took = statistics.median(_median_ms(partial(db.similar, url)) for url in probes[:5])
        print(
            f"similar: {took:.0f} ms; by markup alone, recall@10 {recall:.3f} from {nearest._EXACT_LAYOUTS}"
            f" candidates; an exact scan takes {scan:.1f} s"
        )


PARTS = [querying, growth, memory, watching]
