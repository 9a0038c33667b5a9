"""Pages for tests to work on."""

import csv
import os
import shutil
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import pytest

from pageshape import Database, extract
from pageshape.demo import sites

SHARED = Path(__file__).resolve().parents[2] / "shared"
CORPUS, FORMATS = SHARED / "corpus", SHARED / "formats"


def needs(present, what):
    """CI provides everything, so there a missing thing is a failure and not a skip."""
    return pytest.mark.skipif(not present and not os.environ.get("CI"), reason=f"needs {what}")


needs_shared = needs(SHARED.is_dir(), "the corpus and format samples in ../shared")
needs_browser = needs(shutil.which("chromium"), "chromium on PATH")
MANUALS = {
    "python": Path("/usr/share/doc/python3.11/html"),
    "postgresql": Path("/usr/share/doc/postgresql-doc-15/html"),
}
needs_manuals = needs(
    all(path.is_dir() for path in MANUALS.values()), "Debian's python3.11-doc and postgresql-doc-15"
)

SITES = {f"{make.__name__}.example": make() for make in sites.ALL}


def spelled(number):
    """A made-up word for a number, so that pages differ in words and not only in digits."""
    return "w" + "".join("bcdfghjklm"[int(digit)] + "o" for digit in str(number))


def page(title="A page", *links, body=""):
    anchors = "".join(f'<li><a href="{link}">link</a></li>' for link in links)
    return (
        f"<html><head><title>{title}</title></head><body><h1>{title}</h1><p>Some plain"
        f" words.</p>{body}<ul>{anchors}</ul></body></html>"
    )


def article(topic, *links, head=""):
    """A page with words of its own."""
    return page(topic, *links, body=head + f"<p>All about {topic}, and why {topic} matters.</p>" * 4)


def titles(db):
    return sorted(one.title for one in db.export() if one.state == "ok")


def moved(location, status=302, **headers):
    return status, {"Location": location, **{name.replace("_", "-"): v for name, v in headers.items()}}, ""


def record(url, body="", day=1, kind="response", status=200, http="Content-Type: text/html", warc=""):
    """One WARC record of January 2025."""
    body = body.encode() if isinstance(body, str) else body
    block = b"" if status is None else f"HTTP/1.1 {status} X\r\n{http}\r\n\r\n".encode() + body
    fields = [
        f"WARC-Type: {kind}",
        f"WARC-Target-URI: {url}",
        f"WARC-Date: 2025-01-{day:02}T00:00:00Z",
        *warc.splitlines(),
        "Content-Type: application/http; msgtype=response",
        f"Content-Length: {len(block)}",
    ]
    return "\r\n".join(["WARC/1.1", *fields, "", ""]).encode() + block + b"\r\n\r\n"


def exchange(url, body, method="GET", asked_with="", is_linked=True, **options):
    """The records of a request and of its answer."""
    name = f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, repr((url, body, method, options)))}>"
    block = "\r\n".join([f"{method} / HTTP/1.1", *asked_with.splitlines(), "", ""])
    fields = [
        "WARC-Type: request",
        f"WARC-Target-URI: {url}",
        *([f"WARC-Concurrent-To: {name}"] if is_linked else []),
        "Content-Type: application/http; msgtype=request",
        f"Content-Length: {len(block)}",
    ]
    request = "\r\n".join(["WARC/1.1", *fields, "", block, "", ""]).encode()
    return request, record(url, body, warc=f"WARC-Record-ID: {name}", **options)


def tree(size, fan=8):
    """A site of `size` pages."""
    names = ["/", *(f"/p/{number}" for number in range(1, size))]
    return {name: page(spelled(n), *names[n * fan + 1 : n * fan + fan + 1]) for n, name in enumerate(names)}


def recipe(number):
    steps = "".join(
        f"<li class=step>Stir the {spelled(number + n)} and simmer for {n} minutes</li>"
        for n in range(4 + number % 3)
    )
    amounts = "".join(f"<dt class=ingredient>{n} cups</dt><dd>flour and butter</dd>" for n in range(5))
    return (
        f"<title>{spelled(number)} soup recipe</title><div class=recipe><h1>{spelled(number)}"
        f" soup</h1><h2>Ingredients</h2><dl>{amounts}</dl><h2>Method</h2><ol>{steps}</ol></div>"
    )


def features(html, url=""):
    return extract(html.encode(), url).features


def write_manifest(folder, rows, name="pages.csv"):
    """Each row is a dict with `html` and any manifest columns."""
    folder.mkdir(exist_ok=True)
    columns = ["path", *dict.fromkeys(key for row in rows for key in row if key != "html")]
    with (folder / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        for number, row in enumerate(rows):
            (folder / f"{name[:-4]}{number}.html").write_text(row["html"], encoding="utf-8")
            writer.writerow({"path": f"{name[:-4]}{number}.html", **row})
    return folder / name


def write_samples(folder):
    rows = [
        {"html": html, "url": f"https://{site}{path}", "label": site.partition(".")[0]}
        for site, pages in SITES.items()
        for path, html in pages.items()
    ]
    return write_manifest(folder, rows)


def start(*arguments, **options):
    """The command line as a process of its own."""
    command = [sys.executable, "-m", "pageshape", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def sql(db, query, *values):
    return [tuple(row) for row in db._store.rows(query, values)]


def states(db, site):
    return {one.url.removeprefix(site.url[:-1]): one.state for one in db.export()}


def captures(url, *versions, start=1):
    """Manifest rows of one page on successive days. A number is an HTTP status."""
    return [
        {
            "html": "" if isinstance(one, int) else one,
            "url": url,
            "date": str(date(2025, 1, 1) + timedelta(day - 1)),
            "status": one if isinstance(one, int) else 200,
        }
        for day, one in enumerate(versions, start)
    ]


@contextmanager
def watching(db, *seeds, **settings):
    """A `crawl --watch` in a thread, with a connection of its own. Yields a future of its summary."""
    db.init()
    stop = threading.Event()
    with Database(db.path) as own, ThreadPoolExecutor(1) as pool:
        running = pool.submit(own.crawl, *seeds, **{"watch": True, "delay": 0, "stop": stop, **settings})
        try:
            yield running
        finally:
            stop.set()
            running.result(60)
