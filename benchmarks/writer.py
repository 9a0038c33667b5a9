"""The write lock and the engine's ceiling, against the last release in the same run. Linux only."""

from __future__ import annotations

import fcntl
import json
import os
import resource
import sqlite3
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scripts.starter import CORPUS

RELEASE = "586424c15a060e2992f9bbe4002f613eeba1a496"
ROOT = Path(__file__).resolve().parents[1]
_WRITE_LOCK = struct.pack("hhqqi", fcntl.F_WRLCK, os.SEEK_SET, 120, 1, 0)  # its byte in SQLite's -shm file
_POLL_SECONDS = 0.003
_SMALL, _LARGE, _WINDOW = 10_000, 100_000, 5000  # pages
_RESULTS = {
    "pages and categories": "SELECT url, state, category FROM pages",
    "templates": "SELECT site, example, pages, pattern FROM templates",
    "their names, ids aside": "SELECT example, rtrim(name, ' 0123456789') FROM templates",
    "events": "SELECT kind, site, began_at, summary FROM events",
}

# Each prints its marks, and collects garbage as the command does. The release does its upkeep as it stores.
_OUR_ENGINE = """
import gc, json, pathlib, sys
from benchmarks.ready_made import run
gc.set_threshold(50_000)
print(json.dumps(run(sys.argv[1], int(sys.argv[2]), pathlib.Path(sys.argv[3]))))
"""
_RELEASED_ENGINE = """
import gc, json, sys, time
from benchmarks.scale import *
from benchmarks.scale import _ReadyMade
gc.set_threshold(50_000)
sets = [[one] for one in sorted(CORPUS.glob("apps/*.warc.gz"))] if sys.argv[1] == "apps" else [[CORPUS / "types.csv"]]
pool = _ReadyMade([[item for item in read_all(expand(one)) if item.example] for one in sets])
seeds = [f"http://site{n}.example/" for n in range(100)]
settings = CrawlSettings(seeds=seeds, delay=0, max_pages=int(sys.argv[2]), concurrency=8, cluster="ready-made")
marks = [(0, time.monotonic(), 0)]
with Database(sys.argv[3]) as db:
    crawl(db._model_store(create=True), settings, lambda s: marks.append((s.pages, time.monotonic(), 0)), pool=pool)
print(json.dumps([*marks, (marks[-1][0], time.monotonic(), 0)]))
"""


@dataclass(frozen=True)
class Run:
    output: str
    cpu: float  # seconds, of all its processes
    holds: list[tuple[float, float]]  # when the write lock was taken, and for how long


@contextmanager
def _versions() -> Iterator[dict[str, Path]]:
    """Yield the folder of each version's code. The release's is in a temporary one, beside a link to the corpus."""
    with tempfile.TemporaryDirectory() as folder:
        (release := Path(folder, "release")).mkdir()
        Path(folder, "shared").symlink_to(CORPUS.parent)
        code = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "x"], input=code, cwd=release, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", "pageshape"], cwd=release, check=True)
        yield {"release": release, "now": ROOT}


def watched(code: Path, arguments: Sequence[object], database: Path) -> Run:
    """Run Python in a version's folder, and ask the kernel again and again which process has the write lock."""
    command, holds = [sys.executable, *map(str, arguments)], list[tuple[float, float]]()
    before, holder, since = _children_cpu(), 0, 0.0
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(
            command, cwd=code, env=os.environ | {"PYTHONPATH": str(code)}, stdout=output
        ) as run:
            while run.poll() is None:
                time.sleep(_POLL_SECONDS)
                if (now_held_by := _holder(database)) != holder:
                    holds += [(since, time.monotonic() - since)] if holder else []
                    holder, since = now_held_by, time.monotonic()
        assert run.returncode == 0
        output.seek(0)
        return Run(output.read(), _children_cpu() - before, holds)


def _holder(database: Path) -> int:
    with suppress(FileNotFoundError), open(f"{database}-shm", "rb", buffering=0) as shared:
        state, *_, process = struct.unpack("hhqqi", fcntl.fcntl(shared, fcntl.F_GETLK, _WRITE_LOCK))
        return 0 if state == fcntl.F_UNLCK else int(process)
    return 0


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def lock() -> None:
    """`ingest` of `sites`, as a user runs it."""
    held, cpu, results = {}, {}, {}
    with _versions() as versions, tempfile.TemporaryDirectory() as folder:
        for name, code in versions.items():
            path, started = Path(folder, f"{name}.db"), time.monotonic()
            run = watched(code, ["-m", "pageshape", "ingest", CORPUS / "sites.csv", "-q", "--db", path], path)
            held[name], cpu[name] = sum(seconds for _, seconds in run.holds), run.cpu
            print(
                f"{name}: {time.monotonic() - started:.1f} s; lock {held[name]:.2f} s; CPU {run.cpu:.1f} s",
                flush=True,
            )
            with closing(sqlite3.connect(path)) as connection:
                results[name] = {what: set(connection.execute(sql)) for what, sql in _RESULTS.items()}
    print(f"ratios: lock {held['now'] / held['release']:.2f}, CPU {cpu['now'] / cpu['release']:.2f}")
    for what, old in results["release"].items():
        print(f"{what}: {len(old & (new := results['now'][what]))} the same, of {len(old)} and {len(new)}")


def engine(code: Path, collection: str, large: int = _LARGE) -> dict[str, float]:
    """Return pages a second after each size and over the whole run, and the longest holds around each size."""
    script = _OUR_ENGINE if code == ROOT else _RELEASED_ENGINE
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "engine.db")
        run = watched(code, ["-c", script, collection, large + _WINDOW + 1000, path], path)
    pages, times, waiting = np.array(json.loads(run.output)).T
    found = {
        "pages a second in all": pages[-1] / (times[-1] - times[0]),
        "ms of CPU a page": 1e3 * run.cpu / pages[-1],
    }
    found["most pages waiting for upkeep"] = waiting.max()
    for size in (_SMALL, large):
        before, start, end = np.interp([size - _WINDOW, size, size + _WINDOW], pages, times)
        found[f"pages a second at {size:,}"] = _WINDOW / (end - start)
        found[f"longest hold at {size:,}, ms"] = 1e3 * max(
            held for at, held in run.holds if before <= at <= end
        )
    return found


def ceiling() -> None:
    """With `apps` each site is one application. With `types` it is a jumble of unrelated large pages."""
    with _versions() as versions:
        for collection in ("apps", "types"):
            old, new = (engine(code, collection) for code in versions.values())
            for name in old:
                ratio = f"; ratio {new[name] / old[name]:.2f}" if old[name] else ""
                print(f"{collection}, {name}: {old[name]:.1f} to {new[name]:.1f}{ratio}")
            sys.stdout.flush()


PARTS = [lock, ceiling]
