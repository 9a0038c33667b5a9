"""Speed and size, each beside a peer measured in the same run."""

from __future__ import annotations

import gzip
import os
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lxml import etree

from benchmarks import peers
from pageshape import Database, extract
from pageshape.classifier import serialization
from pageshape.core.items import PageItem
from pageshape.pipeline.prepare import prepare
from scripts import debian_docs
from scripts.starter import CORPUS, corpus_sources

BIN = Path(sys.executable).parent
MANUALS = {"python3.11-doc": "python3.11/html", "postgresql-doc-15": "postgresql-doc-15/html"}


def timed(*command: object, **options: Any) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True, **options)
    return time.perf_counter() - started, done.stdout


@contextmanager
def nginx(servers: Sequence[str]) -> Iterator[list[str]]:
    """Serve each block of directives on a loopback address of its own."""
    with tempfile.TemporaryDirectory() as folder:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        hosts = [f"127.0.0.{n + 1}" for n in range(len(servers))]
        blocks = "".join(
            f"server {{ listen {host}:{port}; {text} }}" for host, text in zip(hosts, servers, strict=True)
        )
        config = Path(folder, "nginx.conf")
        config.write_text(
            f"daemon off; master_process off; pid {folder}/pid; error_log {folder}/log; events {{}}"
            " http { access_log off; keepalive_requests 1000000;"
            f" types {{ text/html html; text/css css; }} {blocks} }}"
        )
        with subprocess.Popen(["nginx", "-c", config, "-e", f"{folder}/log"]) as server:
            try:
                time.sleep(0.5)
                yield [f"http://{host}:{port}/" for host in hosts]
            finally:
                server.terminate()


@dataclass(frozen=True)
class Cost:
    """Of a command, with all its processes."""

    cpu: float
    wall: float

    def __str__(self) -> str:
        return f"{self.cpu:.1f} s of CPU, {self.wall:.1f} s by the clock"


def cost(*command: object) -> Cost:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    wall, _ = timed(*command)
    return Cost(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, wall)


def page() -> None:
    """`kinds` has its scripts emptied. Those of `types` make its parse dear, and the ratios look better."""
    model = serialization.load(serialization.starter_bytes())
    for name in ("kinds", "types"):
        sources, ours, parse = list(corpus_sources(CORPUS, name)), 0.0, 0.0
        for source in sources:
            body = gzip.decompress(source.path.read_bytes())
            started = time.process_time()
            etree.fromstring(body, etree.HTMLParser())
            middle = time.process_time()
            if features := extract(body, source.url, index=False).features:
                model.predict_one(features)
            parse, ours = parse + middle - started, ours + time.process_time() - middle
        with tempfile.TemporaryDirectory() as folder:
            stored = cost(
                BIN / "pageshape", "ingest", CORPUS / f"{name}.csv", "--workers", 1, "--db", f"{folder}/a.db"
            )
        each = 1e3 / len(sources)
        print(
            f"{name}: lxml {parse * each:.2f} ms; to a category {ours * each:.1f} ms, ratio {ours / parse:.1f};"
            f" to a stored row {stored.cpu * each:.1f} ms, ratio {stored.cpu / parse:.1f} (one process, {stored})",
            flush=True,
        )


def peer() -> None:
    sources, model = list(corpus_sources(CORPUS, "types")), serialization.load(serialization.starter_bytes())
    bodies, started = [gzip.decompress(source.path.read_bytes()) for source in sources], time.process_time()
    for source, body in zip(sources, bodies, strict=True):
        if features := extract(body, source.url, index=False).features:
            model.predict_one(features)
    ours = (time.process_time() - started) / len(sources)
    theirs = peers.run("trafilatura", [source.path for source in sources])
    print(
        f"rs-trafilatura {theirs * 1e3:.1f} ms; we take {ours * 1e3:.1f} ms, and are {theirs / ours:.1f} times faster"
    )


def manuals() -> AbstractContextManager[list[str]]:
    return nginx([manual_site(name) for name in MANUALS])


def manual_site(name: str) -> str:
    """As nginx's directives."""
    return f"root {debian_docs.folder(name)}/usr/share/doc/{MANUALS[name]};"


def crawl() -> None:
    """PostgreSQL's manual: a first visit, and a second with and without the server's help."""
    site = manual_site("postgresql-doc-15")
    with (
        nginx([site, f"{site} etag off; if_modified_since off;"]) as seeds,
        tempfile.TemporaryDirectory() as folder,
    ):
        for number, (seed, answer) in enumerate(zip(seeds, ("HTTP 304", "whole pages"), strict=True)):
            stock = cost(sys.executable, "-m", "benchmarks.stock_spider", seed)
            print(f"a stock spider, in one process: {stock}")
            command = [
                BIN / "pageshape",
                "crawl",
                seed,
                "--delay",
                0,
                "--workers",
                2,
                "--db",
                f"{folder}/{number}.db",
            ]
            first, again = cost(*command), cost(*command, "--refresh")
            print(
                f"ours, in three: {first}; ratios {first.cpu / stock.cpu:.2f} and {first.wall / stock.wall:.2f}"
            )
            print(
                f"  a revisit that gets {answer}: {again}; {again.cpu / first.cpu:.2f} of the CPU", flush=True
            )


def ingest() -> None:
    manifest, seconds = CORPUS / "types.csv", {}
    with tempfile.TemporaryDirectory() as folder:
        for cores in (1, 2):
            allowed = sorted(os.sched_getaffinity(0))[:cores]
            command = ("taskset", "-c", ",".join(map(str, allowed)), BIN / "pageshape")
            timed(*command, "init", "--db", path := Path(folder, f"{cores}.db"))
            seconds[cores], _ = timed(*command, "ingest", manifest, "--db", path)
        print(
            f"ingest: one core {seconds[1]:.1f} s, two {seconds[2]:.1f} s; ratio"
            f" {seconds[1] / seconds[2]:.2f}"
        )
        runs = [
            (
                timed(BIN / "pageshape", "search", "like a forum", "--db", path)[0],
                timed(BIN / "sqlite-utils", "--help")[0],
            )
            for _ in range(9)
        ]
    ours, peer = map(statistics.median, zip(*runs, strict=True))
    print(f"search {ours * 1e3:.0f} ms, sqlite-utils --help {peer * 1e3:.0f} ms; ratio {ours / peer:.2f}")


def size() -> None:
    """The whole file, with and without kept HTML, beside the same pages gzipped one by one."""
    sets = {"apps": sorted(CORPUS.glob("apps/*.warc.gz")), "types": [CORPUS / "types.csv"]}
    for name, targets in sets.items():
        with tempfile.TemporaryDirectory() as folder:
            with Database(f"{folder}/bare.db") as bare:
                bare.ingest(*targets, keep_html=False)
            with Database(f"{folder}/whole.db") as whole:
                whole.ingest(*targets)
                zipped = [len(gzip.compress(whole.html(one.url, raw=True))) for one in whole.export()]
            print(f"{name}: {len(zipped)} pages, gzipped HTML {statistics.mean(zipped) / 1e3:.1f} kB a page")
            for path in (whole.path, bare.path):
                size = path.stat().st_size
                print(
                    f"  {path.stem}: {size / len(zipped) / 1e3:.1f} kB a page; ratio {size / sum(zipped):.2f}"
                )


def growth() -> None:
    """What ten times the page costs, for pages made of one thing."""
    pieces = {
        "cards": "<div class=card{n}><a href=/p/{n}><img alt=w{n}><h3>Item w{n}</h3></a></div>",
        "prose": "<p>Some words w{n} and <a href=?q={n}>a link</a> in prose.",
        "rows": "<tr><td colspan=2>{n}<td>w{n}",
        "nests": "<div>" * 200 + "<a href=/{n}>w{n}</a>" + "</div>" * 200,
    }
    for name, piece in pieces.items():
        seconds = []
        for size in (300_000, 3_000_000):
            body = "".join(piece.format(n=n) for n in range(size // len(piece))).encode()
            started = time.process_time()
            assert prepare(
                PageItem("https://a.example/", body=b"<table>" + body if name == "rows" else body)
            ).content
            seconds.append(time.process_time() - started)
        print(
            f"{name}: {seconds[0]:.2f} s at 300 kB, {seconds[1]:.2f} s at 3 MB; ratio"
            f" {seconds[1] / seconds[0]:.1f}"
        )


PARTS = [page, peer, growth, crawl, ingest, size]
