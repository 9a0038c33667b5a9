import json
import lzma
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from pageshape import Database, PageshapeError
from tests.compatibility.release import FORMAT1
from tests.compatibility.whole import MUG, THREAD, assert_whole
from tests.samples import captures, needs, recipe, sql, write_manifest

# The pages that it was given.
SITES = json.loads(lzma.decompress((Path(__file__).parent / "format1" / "sites.json.xz").read_bytes()))


@pytest.fixture
def old(db):
    FORMAT1.copy_database(db.path)
    return db


def expected(answers):
    """Without the other threads, which the label of one now reaches."""
    return {
        url: name for url, name in answers["classified"].items() if url == THREAD or "/threads/" not in url
    }


def classified(db, answers):
    return {one.url: one.category for one in db.classify(*expected(answers))}


def test_a_format_1_database_opens_whole(old, caplog):
    answers = FORMAT1.answers()
    assert_whole(old, answers)
    assert "from format 1 to 3" in caplog.text
    caplog.clear()
    assert classified(old, answers) == expected(answers)
    assert next(old.classify("https://shop.example/moved")).category == "store"
    assert old.status().without_html == 19 and len(old.seeds()) == len(old.receivers()) == 1
    old.rebuild_model()
    assert classified(old, answers) == expected(answers) and caplog.text == ""
    assert {one.category for one in old.export() if "/threads/" in one.url} == {"question"}


def test_its_pages_and_labels_stay_usable_when_the_features_move_on(old, next_version, caplog):
    answers = FORMAT1.answers()
    old.status()
    caplog.clear()
    next_version()
    assert old.reprocess().without_html == 19 and caplog.text == ""
    assert classified(old, answers) == expected(answers)
    assert [one.category for one in old.categories()] == [
        "forum",
        "manual",
        "news",
        "question",
        "recipe",
        "store",
    ]
    assert old.search("chat room").pages and old.similar(MUG)
    old.learn("mug", MUG)
    assert old.forget(THREAD) == 1 and old.status().labels == 3


def test_its_pages_and_labels_are_upgraded_when_they_are_ingested_again(old, ingest):
    thread = SITES["forum.example"][THREAD.partition(".example")[2]]
    history = sql(old, "SELECT * FROM fetches")
    with pytest.raises(PageshapeError, match="stored by an earlier release"):
        old.html(THREAD)
    assert sql(old, "SELECT count(html) FROM label") == [(2,)]
    assert ingest(captures(THREAD, thread)).unchanged == 1
    assert old.html(THREAD) == thread and sql(old, "SELECT count(html) FROM label") == [(3,)]
    assert sql(old, "SELECT * FROM fetches") == history
    assert sql(old, "SELECT category, labelled FROM pages WHERE url = ?", THREAD) == [("question", 1)]


@pytest.mark.parametrize(
    ("html", "upgraded"),
    [(list(SITES["forum.example"].values())[1], 3), (recipe(1), 2)],
    ids=["alike", "unlike"],
)
def test_a_label_takes_the_html_of_a_page_that_has_changed_only_if_it_is_still_alike(
    old, ingest, html, upgraded
):
    ingest(captures(THREAD, html, start=9))
    assert sql(old, "SELECT count(html), count(*) FROM label") == [(upgraded, 3)]


def test_its_crawl_resumes_and_its_pages_are_upgraded_when_they_are_fetched(old, serve):
    (seed,) = old.seeds()
    proxy = serve(lambda asked: SITES["manual.example"].get(asked.path.removeprefix(seed.url[:-1])))
    summary = old.crawl(delay=0, refresh=True, proxy=proxy.url)
    assert (summary.unchanged, summary.pages) == (3, len(SITES["manual.example"]) - 3)
    assert old.html(seed.url) == SITES["manual.example"]["/"] and old.status().without_html == 16


def test_its_pages_can_be_deleted_from_its_profiles_and_events(old):
    old.delete(site="newspaper.example")
    assert old.drift() == [] and old.categories("news")[0].self_assigned == 0
    assert old.categories("store")[0].self_assigned == 8


def test_it_is_not_upgraded_under_a_crawler_of_its_own_release(old):
    with closing(sqlite3.connect(old.path)) as plain, plain:
        plain.execute(
            "UPDATE setting SET value = json_set(value, '$.running', json('true')) WHERE key = 'crawler'"
        )
    with FileLock(f"{old.path}.lock"), pytest.raises(PageshapeError, match="crawler of an earlier release"):
        old.status()
    assert old.status().pages == 19


def test_its_exported_model_imports(db, tmp_path):
    db.import_model(FORMAT1.files / "exported.model")
    rows = [{"html": list(SITES[f"{site}.example"].values())[4]} for site in ("shop", "forum", "manual")]
    assert [one.category for one in db.classify(write_manifest(tmp_path, rows))] == [
        "shop",
        "forum",
        "manual",
    ]


@pytest.mark.slow
@needs(FORMAT1.in_history(), "git, and the project's history")
def test_changes_that_it_made_inside_its_copy_of_the_starter_become_rows(tmp_path):
    FORMAT1.write("on-starter", tmp_path)
    edits = [("article", "forum"), ("collection", "product"), ("forum", "board"), ("links", None)]
    for name, changes in {"plain": [], "edited": edits}.items():
        answers = json.loads((tmp_path / f"{name}.json").read_text())
        with Database(tmp_path / f"{name}.db") as db:
            assert_whole(db, answers)
            assert sql(db, "SELECT * FROM category_change") == changes
            assert sql(db, "SELECT name FROM model") == [("current",)]
            db.rebuild_model()
            assert classified(db, answers) == expected(answers)


def test_a_page_that_changed_after_it_moved_a_profile_still_counts_when_that_is_replayed(old):
    with closing(sqlite3.connect(old.path)) as file, file:
        assert file.execute("UPDATE influence SET digest = digest + 1").rowcount > 3
    counted = sql(old, "SELECT count(tags) FROM influence WHERE site = 'forum.example'")
    assert counted == [(len(list(old.export(site="forum.example", category="forum"))),)] != [(0,)]


def test_its_templates_get_names_and_regexes_and_keep_their_ids_when_their_pages_return(old, ingest):
    before = old.templates("shop.example")[0]
    assert old.template(before.name, site="shop.example") == before and re.search(before.regex, MUG)
    pages = old.export(template=before.name, site="shop.example")
    ingest(
        [
            row
            for one in list(pages)
            for row in captures(one.url, SITES["shop.example"][one.url.partition(".example")[2]])
        ]
    )
    after = old.template(before.template)
    assert (before.parts, after.pages, after.parts["price"].coverage) == ({}, before.pages, 1)
