"""Every command, Python method and web route, on 1,000 pages and on 20,000. It writes `interfaces.csv`. Linux only."""

from __future__ import annotations

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count, islice
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from benchmarks.data import as_another, items, records
from benchmarks.speed import BIN, MANUALS, manual_site, nginx
from pageshape import Database
from pageshape.core import urls
from pageshape.operations.ingestion import ingest
from pageshape.operations.loading import prepare_all
from pageshape.pipeline.prepare import Record
from pageshape.pipeline.writer import PageWriter
from pageshape.readers.targets import expand
from pageshape.records import Summary
from scripts import debian_docs
from scripts.starter import CORPUS

HERE = Path(__file__).resolve().parent
CALLS = tomllib.loads((HERE / "calls.toml").read_text())
SIZES = (1000, 20_000)
_LATER = 100  # pages, which leaves room for those that the calls add
_MANUAL = "postgresql-doc-15"
Names = Mapping[str, object]
Timing = tuple[float, int, str]  # seconds, peak memory in MB, and the exit or HTTP status


@cache
def _manual() -> list[Record]:
    files = expand([debian_docs.folder(_MANUAL) / "usr/share/doc" / MANUALS[_MANUAL]])
    moved = (replace(one, url=f"https://manual.example/{Path(one.url).name}", given_site="") for one in files)
    return [record for record in prepare_all(moved) if record.content]


def _again(pages: Sequence[Record], url: Callable[[str, int], str]) -> Iterator[Record]:
    """Yield the pages, and then copies of them at other URLs, without end."""
    yield from pages
    for turn in count(1):
        for page in pages:
            yield replace(as_another(page, page.digest + turn), url=url(page.url, turn), given_site="")


def fill(path: Path, size: int) -> None:
    """Store a shop with some edits, one manual that is a quarter of the pages, and whole sites of 20 pages."""
    shop = records([CORPUS / "apps/oscar.warc.gz", *sorted(CORPUS.glob("apps/oscar-changes/*.warc.gz"))])
    manual = _again(_manual(), lambda url, turn: f"{url}?version={turn}")
    sites = _again(
        items("sites"),
        lambda url, turn: f"https://copy{turn}-{urls.site_of(url).replace('.', '-')}.example/{url[8:]}",
    )
    rest = size - size // 4 - len({page.url for page in shop}) - _LATER
    with Database(path) as db:
        pages = (*shop, *islice(manual, size // 4), *islice(sites, rest))
        ingest(pages, lambda tally: PageWriter(db._model_store(create=True), summary=tally), None, Summary())


def _names(path: Path, folder: Path, seed: str) -> Names:
    """Return what the calls have in braces."""
    file, other = debian_docs.pages(_MANUAL)[0], items("sites")[100].url
    (manifest := folder / "labels.csv").write_text(f"path,label\n{file},mine\n")
    with Database(folder / "shard.db") as shard:
        shard.ingest(CORPUS / "apps/trac.warc.gz")
    with Database(path) as db:
        template, event = db.templates("manual.example")[0], db.drift(everything=True)[0]
        group, other_group, *_ = *(one.group for one in db.groups()), 0, 0
        db.crawl(seed, max_pages=5, delay=0, look=True)  # so that there are screenshots
    found = {"site": template.site, "template": template.template, "url": template.example, "other": other}
    found |= {
        "shop": urls.site_of(records([CORPUS / "apps/oscar.warc.gz"])[0].url),
        "event": event.id,
        "group": group,
        "other_group": other_group,
    }
    return found | {
        "folder": folder,
        "file": file,
        "manifest": manifest,
        "shard": shard.path,
        "seed": seed,
        "hook": f"{seed}hook",
    }


def _commands(path: Path, names: Names) -> Iterator[Timing]:
    for call in CALLS["commands"]:
        # `time` forks from a small process, so the peak is the command's own, or its largest worker's.
        command = [
            "/usr/bin/time",
            "-f",
            "%e %M %x",
            str(BIN / "pageshape"),
            *shlex.split(call.format(**names)),
        ]
        done = subprocess.run(command, capture_output=True, env=os.environ | {"PAGESHAPE_DB": str(path)})
        seconds, peak, status = done.stderr.decode().splitlines()[-1].split()
        yield float(seconds), int(peak) // 1000, status


def _timed(call: Callable[[], object]) -> Timing:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    started = time.perf_counter()
    status = call()
    seconds, memory = time.perf_counter() - started, Path("/proc/self/status").read_text()
    return seconds, int(re.findall(r"VmHWM:\s*(\d+)", memory)[0]) // 1000, str(status)


def _methods(path: Path, names: Names) -> Iterator[Timing]:
    db = Database(path)

    def call(expression: str) -> int:
        if isinstance(result := eval(f"db.{expression}", {"db": db}), Iterator):
            for _ in result:
                pass
        return 0

    for expression in CALLS["methods"]:
        yield _timed(partial(call, expression.format(**names)))


def _routes(path: Path, names: Names) -> Iterator[Timing]:
    from fastapi.testclient import TestClient

    from pageshape.web.server import make_app

    files = {"file": Path(str(names["file"])), "picture": HERE.parent / "docs/screenshot.png"}
    known = {**names, "step": ""}
    with TestClient(make_app(Database(path)), base_url="http://127.0.0.1", follow_redirects=False) as client:

        def call(line: str) -> int:
            method, target, body = [*line.split(" ", 2), ""][:3]
            content = files[body].read_bytes() if body in files else body
            headers = {"content-type": "application/json"} if body.startswith("{") else {}
            response = client.request(method, target, content=content, headers=headers)
            if "step=" in (location := response.headers.get("location", "")):
                known["step"] = parse_qs(urlsplit(location).query)["step"][0]
            return int(response.status_code)

        def is_busy() -> bool:
            status, upload = (client.get(f"/api/{name}").json() for name in ("status", "ingest"))
            return bool(status["crawler"]["running"] or (upload or {}).get("running"))

        for line in CALLS["routes"]:
            yield _timed(partial(call, line.format(**known)))
            while is_busy() and not re.match("POST (/api)?/crawl ", line):
                time.sleep(0.2)


_INTERFACES = {"commands": _commands, "methods": _methods, "routes": _routes}


def measure(filled: Path, interface: str, seed: str) -> list[Timing]:
    """Time one interface's calls in a new process, on a copy of a database."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(filled, path := Path(folder, "timed.db"))
        names = json.dumps(_names(path, Path(folder), seed), default=str)
        command = [sys.executable, "-m", __name__, interface, str(path), names]
        return list(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def table() -> None:
    site = f"{manual_site(_MANUAL)} location /hook {{ return 204; }}"
    with nginx([site]) as (seed,), tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            fill(Path(folder, f"{size}.db"), size)
        with (HERE / "interfaces.csv").open("w") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow("interface call status small_s large_s ratio small_peak_mb large_peak_mb".split())
            for interface, calls in CALLS.items():
                runs = [measure(Path(folder, f"{size}.db"), interface, seed) for size in SIZES]
                for call, (small, low, _), (large, high, status) in zip(calls, *runs, strict=True):
                    figures = f"{small:.3f}", f"{large:.3f}", f"{large / small:.1f}", low, high
                    writer.writerow([interface, call, status, *figures])
                    print(call, status, *figures, flush=True)


PARTS = [table]

if __name__ == "__main__":
    print(json.dumps(list(_INTERFACES[sys.argv[1]](Path(sys.argv[2]), json.loads(sys.argv[3])))))
