import csv
import io
import json
from pathlib import Path

import click
import pytest

import pageshape
from pageshape.cli import cli
from scripts import reference_tables
from tests.samples import page, sql, write_manifest
from tests.servers import unused_port

ROOT = Path(__file__).resolve().parents[2]
MUG, BOARD = "https://shop.example/products/slate-mug", "https://forum.example/"
KEYS = {
    ("classify", MUG): "url state category confidence unsure distance structure content",
    ("categories",): "category pages labelled tags",
    ("categories", "--matrix"): "category article links",
    ("search", "forum"): "url site title category score",
    ("search", "forum", "--sites"): "site score pages",
    ("similar", MUG): "url score",
    ("compare", MUG, BOARD): "measure distance",
    ("templates",): "template site pages example",
    ("site", "shop.example"): "site categories templates traits similar",
    ("suggest",): "url confidence",
    ("drift", "--trends"): "category state",
    ("export",): "url site state category confidence title template fetched_at",
    ("status",): "pages frontier errors age_seconds",
}


@pytest.mark.parametrize("command", KEYS, ids=" ".join)
def test_a_listing_command_prints_the_same_rows_in_every_format(filled, run, command):
    rows = run(*command, "--json").rows
    assert rows and all(set(KEYS[command].split()) <= set(row) for row in rows)
    assert [list(json.loads(line)) for line in run(*command, "--nl").out.splitlines()] == [
        list(row) for row in rows
    ]
    assert [list(row) for row in csv.DictReader(io.StringIO(run(*command, "--csv").out))] == [
        list(row) for row in rows
    ]
    table = run(*command)
    assert table.status == 0 and len(table.out.splitlines()) > 1


@pytest.mark.slow
def test_evaluate_prints_the_papers_methods_beside_the_default(run, samples):
    assert [row["method"] for row in run("evaluate", samples, "--folds", 2, "--json").rows] == [
        "default",
        "tfda",
        "papers",
    ]
    assert all(
        part in run("evaluate", samples, "--folds", 2, "--method", "tfda").out
        for part in ("By category", "Confusion", "Learning curve")
    )


def test_each_bad_input_gets_one_line_and_the_rest_goes_on(run, tmp_path):
    for name, data in {
        "good.html": page().encode(),
        "empty.html": b"",
        "binary.html": bytes(range(256)),
    }.items():
        (tmp_path / name).write_bytes(data)
    bad = ["missing.html", "empty.html", "binary.html"]
    ran = run("ingest", *bad, "good.html")
    assert ran.status == 0 and "Stored 1 " in ran.err and "Skipped 3" in ran.err
    assert [sum(name in line for line in ran.err.splitlines()) for name in bad] == [1, 1, 1]
    assert [row["state"] for row in run("classify", *bad, "good.html", "--json").rows] == [
        "missing",
        "empty",
        "not-html",
        "ok",
    ]
    assert [
        run(*command, *bad).status for command in (["ingest"], ["classify"], ["learn", "x"], ["forget"])
    ] == [1] * 4


@pytest.mark.slow
def test_an_unreachable_seed_gets_one_line_and_the_rest_goes_on(run, serve):
    dead = f"http://127.0.0.1:{unused_port()}/"
    ran = run("crawl", dead, "not a url", serve({"/": page()}).url, "--delay", 0, "--log-format", "plain")
    assert ran.status == 1 and "Stored 1 " in ran.err and "skipped not a url" in ran.err
    assert [line for line in ran.err.splitlines() if dead in line] == [f"skipped {dead}: connection refused"]
    assert run("crawl", dead).status == 1


@pytest.mark.parametrize(
    "command",
    [
        ["crawl"],
        ["crawl", "a.example", "--delay", "-1"],
        ["crawl", "a.example", "--include", "("],
        ["learn", "x"],
        ["learn", " ", "a.html"],
        ["export", "--json", "--csv"],
        ["serve", "--host", "0.0.0.0"],
        ["nonsense"],
    ],
    ids=" ".join,
)
def test_wrong_usage_exits_2_and_creates_nothing(run, db, command):
    assert run(*command).status == 2 and not db.path.exists()


def test_reading_commands_create_no_database(run, db, tmp_path):
    (tmp_path / "a.html").write_text(page())
    assert run("classify", "a.html").status == run("compare", "a.html", "a.html").status == 0
    assert "no database at" in run("search", "forum").err and not db.path.exists()


def test_text_from_pages_stays_text(run, tmp_path):
    title = "=cmd|' /C calc'!A0 \x1b[2J\u202e [bold]x'); DROP TABLE page;--"
    run("ingest", write_manifest(tmp_path, [{"html": page(title)}]))
    table, sheet = run("export").out, run("export", "--csv").out
    assert "[bold]" in table and not {"\x1b", "\u202e"} & set(table + sheet + run("export", "--json").out)
    assert next(csv.DictReader(io.StringIO(sheet)))["title"].startswith("'=cmd")


def test_the_demo_crawls_searches_catches_a_redesign_and_leaves_real_data_alone(filled, run, monkeypatch):
    monkeypatch.setenv("PAGESHAPE_BROWSER", "no-such-browser")
    for _ in range(2):
        ran = run("demo")
        assert ran.out.count("PAGESHAPE_BROWSER") == 1
        assert (
            ran.status == 0 and "The Harbour Courier: Breaking" in ran.out and "#1 redesign, high" in ran.out
        )
        assert ran.out.strip().endswith(f"pageshape serve --db {filled.path.with_name('test-demo.db')}")
    assert filled.status().pages == 70


def leaves(group, path=()):
    for name, command in group.commands.items():
        yield from (
            leaves(command, (*path, name))
            if isinstance(command, click.Group)
            else [(" ".join((*path, name)), command)]
        )


def test_every_command_option_view_and_public_name_is_documented(db):
    from pageshape.crawler.settings import NAMES

    def text(name):
        return (ROOT / "docs" / f"{name}.md").read_text()

    for name, command in leaves(cli):
        options = [option.opts[0] for option in command.params if isinstance(option, click.Option)]
        assert "--db" in options
        assert f"`{name}" in text("commands") and all(option in text("commands") for option in options), name
    db.init()
    views = [name for (name,) in sql(db, "SELECT name FROM sqlite_master WHERE type = 'view'")]
    assert (
        len(views) > 12
        and [
            name for name in (*views, *db.columns()) if f"`{name}`" not in text("database") + text("looking")
        ]
        == []
    )
    assert all(f"`{name}`" in text("crawling") for name in NAMES)
    methods = [name for name in vars(pageshape.Database) if not name.startswith("_")]
    assert [name for name in (*pageshape.__all__, *methods) if f"`{name}" not in text("python")] == []
    assert text("vocabulary") == reference_tables.vocabulary_page()
    assert text("database") == reference_tables.with_traits(text("database"))


def test_crawl_shows_every_setting_as_a_keyword_and_public_methods_document_their_parameters():
    import inspect

    from pageshape.crawler.settings import NAMES

    assert set(NAMES) <= set(inspect.signature(pageshape.Database.crawl).parameters)
    functions = [pageshape.extract, pageshape.evaluate, pageshape.neighbour_test]
    for owner in (pageshape.Database, pageshape.PageClassifier):
        functions += [one for name, one in vars(owner).items() if inspect.isfunction(one) and name[0] != "_"]
    shared = ("self", "progress", "x", "kwargs")  # the classes' own docstrings explain these
    undocumented = [
        f"{function.__name__}({name})"
        for function in functions
        for name in inspect.signature(function).parameters
        if name not in shared and name not in (function.__doc__ or "")
    ]
    assert undocumented == [] and all(function.__doc__ for function in functions)
