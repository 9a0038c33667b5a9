"""Each long job, killed after one of its commits and run again, ends as one that was not."""

import csv
import io
import json
import shutil
import subprocess
import sys

import pytest

from pageshape import Database
from pageshape.demo import sites
from tests.samples import SITES, article, captures, needs_browser, record, sql, tree, write_manifest

pytestmark = pytest.mark.slow

# The command line, counting its commits and dying after the one that the first argument names.
DYING = """
import atexit, os, sys
from pageshape.cli import main
from pageshape.store.connection import Store
last, commits, run = int(sys.argv.pop(1)), [], Store.run
def counting(store, sql, values=()):
    cursor = run(store, sql, values)
    if sql == "COMMIT":
        commits.append(1)
        if len(commits) == last:
            os._exit(9)
    return cursor
Store.run = counting
atexit.register(lambda: print(len(commits)))
main()
"""
PAPER, MUG = "https://paper.example/", "https://shop.example/products/slate-mug"
EDITIONS = [sites.newspaper(edition)["/"] for edition in (0, 1, 1)]


def outcome(folder):
    with Database(folder / "pageshape.db") as db:
        return {
            "pages": sorted(sql(db, "SELECT url, state, title, category, labelled, look FROM pages")),
            "history": sorted(sql(db, "SELECT url, state, changed FROM fetches")),
            "templates": sorted((one.site, one.pages) for one in db.templates()),
            "events": sorted((one.kind, one.site) for one in db.drift()),
            "labels": [(one.url, one.category) for one in db.labels()],
            "waiting": (db.status().outdated, db.status().frontier["due"], db.status().looks.get("waiting")),
        }


def assert_survives_kills(start, *command, read=outcome, statuses=(0,)):
    """`start` is the folder to begin from. The kills come after the first commit, the last, and two between."""

    def run(folder, last):
        arguments = [sys.executable, "-c", DYING, str(last), *map(str, command)]
        return subprocess.run(arguments, cwd=folder, capture_output=True, text=True, timeout=300)

    whole = shutil.copytree(start, start.with_name("whole"))
    ran = run(whole, 0)
    assert ran.returncode == 0, ran.stderr
    commits, wanted = int(ran.stdout.split()[-1]), read(whole)
    for last in sorted({1, commits // 2, commits * 3 // 4, commits - 1} - {0}):
        folder = shutil.copytree(start, start.with_name(f"killed{last}"))
        killed, again = run(folder, last), run(folder, 0)
        assert killed.returncode == 9 or last > commits // 2, (
            killed.stderr
        )  # a crawl's commits vary in number
        assert again.returncode in statuses, again.stderr
        assert killed.returncode != 9 or read(folder) == wanted, f"killed after commit {last} of {commits}"
    return wanted


@pytest.fixture
def start(tmp_path, filled):
    """A folder with the sample pages in its database."""
    filled.close()
    (folder := tmp_path / "start").mkdir()
    shutil.copy(filled.path, folder / "pageshape.db")
    return folder


def test_an_ingest_of_captures_that_come_out_of_order(start):
    shop = [record(f"https://mugs.example{path}", html) for path, html in SITES["shop.example"].items()]
    paper = [record(PAPER, html, day) for day, html in enumerate(EDITIONS, 1)]
    others = [record(f"https://tea.example/{n}", article(f"tea{'s' * n}")) for n in range(70)]
    (start / "a.warc").write_bytes(b"".join([*paper[::-1], *shop, *others]))
    assert ("redesign", "paper.example") in assert_survives_kills(start, "ingest", "a.warc", "--workers", 1)[
        "events"
    ]


@pytest.mark.parametrize("feeds", [["a.jsonl", "a.csv"], ["a.jsonl", "a.json"]])
def test_a_crawl_with_feeds(start, serve, feeds):
    def read(folder):
        texts = {name: (folder / name).read_text() for name in feeds}
        items = {
            "a.jsonl": lambda text: map(json.loads, text.splitlines()),
            "a.csv": lambda text: csv.DictReader(io.StringIO(text)),
            "a.json": json.loads,
        }
        return outcome(folder) | {
            name: sorted(one["url"] for one in items[name](texts[name])) for name in feeds
        }

    tables = "".join(f'[scrapy.FEEDS."{name}"]\nformat = "{name[2:]}"\n' for name in feeds)
    (start / "c.toml").write_text(f"delay = 0\nworkers = 1\n{tables}")
    command = "crawl", serve(tree(30, fan=2)).url, "--config", "c.toml"
    # A kill after the last commit leaves a finished JSON file, which the next run refuses to append to.
    found = assert_survives_kills(start, *command, read=read, statuses=(0, int("a.json" in feeds)))
    assert [len(found[name]) for name in feeds] == [30, 30]


def test_a_merge(start, tmp_path):
    rows = [*captures(PAPER, *EDITIONS), *captures(f"{MUG}s", article("mugs"))]
    with Database(start / "other.db") as other:
        other.ingest(write_manifest(tmp_path / "rows", rows), workers=1)
        other.learn("paper", PAPER)
    assert assert_survives_kills(start, "merge", "other.db")["labels"] == [(PAPER, "paper")]


def test_a_reprocess(start):
    with Database(start / "pageshape.db") as db:
        db._store.run("UPDATE page SET features_version = 1, title = ''")
    assert all(row[2] for row in assert_survives_kills(start, "reprocess", "--workers", 1)["pages"])


def test_a_label(start):
    assert sum(row[3] == "mug" for row in assert_survives_kills(start, "learn", "mug", MUG)["pages"]) > 1


@pytest.mark.parametrize("command", [["forget", MUG], ["delete", "--site", "shop.example", "--yes"]])
def test_taking_back_and_deleting(start, command):
    with Database(start / "pageshape.db") as db:
        db.learn("mug", MUG)
    found = assert_survives_kills(start, *command, statuses=(0, 1))  # it may say that nothing is left to do
    assert not found["labels"] and not any(row[3] == "mug" for row in found["pages"])


@needs_browser
def test_a_look(start):
    found = assert_survives_kills(start, "look", "manual.example", "--workers", 1)
    assert any(row[5] for row in found["pages"])
