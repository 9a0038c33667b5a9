"""Run by the format 2 release, never by today's code: it writes the files that upgrades are tested on.

Every page is generated. It needs Chromium, for the drawing.
"""

import gzip
import hashlib
import json
import lzma
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import surface  # beside this file
from written_by_format1 import QUERIES, THREAD, fill, rows

from pageshape import Database
from pageshape.demo import SampleWeb
from tests.samples import SITES, article, captures, record, write_manifest
from tests.servers import Site


def add_events(db, scratch):
    """A watched selector that breaks, an outage, and a redesign that is yet to be confirmed."""
    db.add_selector("h1", site="shop.example")
    renamed = [row | {"html": row["html"].replace("h1", "h2")} for row in rows("shop", 8, date="2025-01-05")]
    outage = captures("https://down.example/", article("tea"), 503, 503)
    db.ingest(write_manifest(scratch, renamed + outage, "later.csv"), workers=1)
    db.mark_seen(1)


def add_unfinished_archives(db):
    """That release kept the URL of an archive whole."""
    data = gzip.compress(record("https://archived.example/", article("jam")))
    with Site({"/a.warc.gz?Signature=SIGNED123": data}) as site:
        base = site.url.replace("//", "//bob:hunter2@")
        db.ingest(f"{base}a.warc.gz?Signature=SIGNED123", f"{base}gone.warc.gz", workers=1)


def _plain(value):
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else value


def answers(db):
    """What the release made of its own database."""
    with closing(sqlite3.connect(db.path)) as plain:
        views = {}
        for (name,) in plain.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall():
            cursor = plain.execute(f"SELECT * FROM {name}")
            columns = [column[0] for column in cursor.description]
            views[name] = {"columns": columns, "rows": [list(map(_plain, row)) for row in cursor]}
    stored = [page.url for page in db.export() if page.state == "ok"]
    return {
        "views": views,
        "searches": {query: [hit.url for hit in db.search(query).pages] for query in QUERIES},
        "similar": [asdict(hit) for hit in db.similar(surface.PAGE, by="both")],
        "distances": [asdict(one) for one in db.compare(surface.PAGE, THREAD)],
        "classified": {one.url: one.category for one in db.classify(*stored)},
        "html": {url: _plain(db.html(url, raw=True)) for url in stored},
        "selectors": [asdict(one) for one in db.selectors()],
        "templates": [asdict(one) for one in db.templates()],
    }


def small(folder, scratch):
    """A database on a small imported model, so that it holds no copy of the starter."""
    names = {"shop": "shop", "forum": "forum", "newspaper": "news", "manual": "manual", "directory": "links"}
    taught = [row for site, label in names.items() for row in rows(site, 3, label=label)]
    with Database(scratch / "teacher.db") as teacher:
        teacher.init(empty=True)
        teacher.learn_from(write_manifest(scratch, taught, "taught.csv"))
        teacher.describe_category("shop", "Things for sale")
        teacher.export_model(folder / "exported.model")
    with Database(scratch / "small.db") as db:
        db.import_model(folder / "exported.model")
        fill(db, scratch)
        add_events(db, scratch)
        with SampleWeb() as web:
            db.crawl(web.seeds[3], delay=0, max_pages=3, exclude=["/private/"], look=True)
        add_unfinished_archives(db)
        db.rename_category("shop", "store")
        db.set_synonym("chat room", "forum")
        found = answers(db)
    with closing(sqlite3.connect(db.path)) as plain:
        plain.execute("VACUUM")
    (folder / "pages.db.xz").write_bytes(lzma.compress(db.path.read_bytes()))
    (folder / "answers.json.xz").write_bytes(lzma.compress(json.dumps(found).encode()))
    given = {name: SITES[name] for name in ("shop.example", "forum.example", "manual.example")}
    (folder / "sites.json.xz").write_bytes(lzma.compress(json.dumps(given).encode()))
    described = surface.describe(shutil.copy(db.path, scratch / "copy.db"))
    (folder / "surface.json").write_text(json.dumps(described, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        {"small": small}[sys.argv[1]](Path(sys.argv[2]), Path(temporary))
