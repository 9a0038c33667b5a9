"""Run by the format 1 release, never by today's code: it writes the files that upgrades are tested on.

Every page is the demo's.
"""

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

from pageshape import Database
from pageshape.demo import SampleWeb, sites
from tests.samples import SITES, recipe, write_manifest

THREAD = "https://forum.example/threads/slugs-ate-everything-again.102"
QUERIES = ("forum about tomatoes", "chat room", "several images", "recipe", "store")


def rows(site, count=None, **columns):
    pages = list(SITES[f"{site}.example"].items())[:count]
    return [{"html": html, "url": f"https://{site}.example{path}", **columns} for path, html in pages]


def fill(db, scratch):
    """Pages, a redesign, labels with and without HTML, a synonym and a receiver."""
    stored = [*rows("shop", 8, date="2025-01-01"), *rows("forum", date="2025-01-01")]
    stored += [
        {"html": sites.newspaper(n)["/"], "url": "https://newspaper.example/", "date": f"2025-01-0{n + 1}"}
        for n in range(3)
    ]
    stored.append({"html": "", "url": "https://shop.example/gone", "date": "2025-01-01", "status": 404})
    moved = '<meta http-equiv="refresh" content="0; url=/products/slate-mug">'
    stored.append({"html": moved, "url": "https://shop.example/moved", "date": "2025-01-01"})
    db.ingest(write_manifest(scratch, stored, "stored.csv"), workers=1)
    recipes = [{"html": recipe(n), "url": f"https://cook{n}.example/", "label": "recipe"} for n in range(2)]
    db.learn_from(write_manifest(scratch, recipes, "recipes.csv"))
    db.learn("question", THREAD)
    db.add_receiver("http://127.0.0.1:9/hook")


def answers(db):
    """What the release made of its own database."""
    with closing(sqlite3.connect(db.path)) as plain:
        names = [name for (name,) in plain.execute("SELECT name FROM sqlite_master WHERE type = 'view'")]
        views = {}
        for name in names:
            cursor = plain.execute(f"SELECT * FROM {name}")
            views[name] = {"columns": [column[0] for column in cursor.description], "rows": cursor.fetchall()}
    stored = [page.url for page in db.export() if page.state == "ok"]
    return {
        "views": views,
        "searches": {query: [hit.url for hit in db.search(query).pages] for query in QUERIES},
        "similar": [asdict(hit) for hit in db.similar(surface.PAGE, by="both")],
        "distances": [asdict(one) for one in db.compare(surface.PAGE, THREAD)],
        "classified": {one.url: one.category for one in db.classify(*stored)},
    }


def small(folder, scratch):
    """A database on a small imported model, so that it holds no copy of the starter."""
    names = {"shop": "shop", "forum": "forum", "newspaper": "news", "manual": "manual", "directory": "links"}
    taught = [row for site, label in names.items() for row in rows(site, 3, label=label)]
    with Database(scratch / "teacher.db") as teacher:
        teacher.init(empty=True)
        teacher.learn_from(write_manifest(scratch, taught, "taught.csv"))
        teacher.export_model(folder / "exported.model")
    with Database(scratch / "small.db") as db:
        db.import_model(folder / "exported.model")
        fill(db, scratch)
        with SampleWeb() as web:
            db.crawl(web.seeds[3], delay=0, max_pages=3)
        db.rename_category("shop", "store")
        db.remove_category("links")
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


def on_starter(folder, scratch):
    """Databases that hold the starter, which is too large to keep in the repository."""
    with Database(folder / "plain.db") as db:
        fill(db, scratch)
        (folder / "plain.json").write_text(json.dumps(answers(db)))
    with Database(shutil.copy(folder / "plain.db", folder / "edited.db")) as db:
        db.rename_category("forum", "board")
        db.rename_category("article", "forum")
        db.rename_category("collection", "product", merge=True)
        db.remove_category("links")
        db.set_synonym("chat room", "board")
        (folder / "edited.json").write_text(json.dumps(answers(db)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        {"small": small, "on-starter": on_starter}[sys.argv[1]](Path(sys.argv[2]), Path(temporary))
