import json
import lzma
import sqlite3
from contextlib import closing
from dataclasses import asdict
from unittest.mock import ANY

import pytest

from pageshape import Database
from tests.compatibility.release import FORMAT1, FORMAT2
from tests.compatibility.whole import MUG, assert_whole, fingerprint
from tests.samples import captures, page, sql, write_manifest

# The pages that it was given.
SITES = json.loads(lzma.decompress((FORMAT2.files / "sites.json.xz").read_bytes()))


@pytest.fixture
def old(db):
    FORMAT2.copy_database(db.path)
    return db


def test_a_format_2_database_opens_whole(old):
    answers = FORMAT2.answers()
    assert all(view["rows"] for view in answers["views"].values())
    assert_whole(old, answers)
    assert {url: fingerprint(old.html(url, raw=True)) for url in answers["html"]} == answers["html"]
    assert [asdict(one) | {"samples": []} for one in old.selectors()] == [
        one | {"muted": False, "name": None, "on_change": False, "samples": []}
        for one in answers["selectors"]
    ]
    assert [asdict(one) for one in old.templates()] == [
        one
        | {
            "unsure": ANY,
            "mixed": ANY,
            "parts": {role: part | {"given": False} for role, part in one["parts"].items()},
        }
        for one in answers["templates"]
    ]
    guesses = {one.url: ANY for one in old.export() if one.unsure and one.url in answers["classified"]}
    found = {one.url: one.category for one in old.classify(*answers["classified"])}
    assert found == answers["classified"] | guesses and len(guesses) < len(found) / 4
    assert old.screenshot(old.seeds()[0].url).webp.startswith(b"RIFF")
    assert "<h1" in old.html(MUG, before=3) and "<h1" not in old.html(MUG, after=3)


def test_its_captures_are_known_when_they_are_ingested_again_and_its_outage_can_end(old, ingest):
    before = old.status().open_events
    assert ingest(captures(MUG, SITES["shop.example"]["/products/slate-mug"])).unchanged == 1
    ingest(captures("https://down.example/", SITES["manual.example"]["/"], start=9))
    assert old.drift()[-1].kind == "recovered" and old.status().open_events == before - 1


def test_its_exported_model_imports(db, tmp_path):
    db.import_model(FORMAT2.files / "exported.model")
    rows = [{"html": list(SITES[f"{site}.example"].values())[4]} for site in ("shop", "forum", "manual")]
    found = [one.category for one in db.classify(write_manifest(tmp_path, rows))]
    assert found == ["shop", "forum", "manual"] and db.categories("shop")[0].description == "Things for sale"


def test_the_upgrade_erases_the_secrets_of_archives_and_closes_a_file_that_has_receivers(old):
    old.path.chmod(0o644)
    assert b"hunter2" in old.path.read_bytes()
    old.status()
    old.close()
    data = b"".join(path.read_bytes() for path in old.path.parent.iterdir())
    assert b"hunter2" not in data and b"SIGNED123" not in data and old.path.stat().st_mode & 0o777 == 0o600


def test_its_crawl_resumes_without_what_it_had_excluded(old, serve):
    (seed,) = old.seeds()
    site = {"/": page("Home", "/private/a", "/new"), "/new": page("New")}
    proxy = serve(lambda asked: site.get(asked.path.removeprefix(seed.url[:-1])))
    old.crawl(delay=0, refresh=True, proxy=proxy.url)
    assert f"{seed.url}new" in proxy.paths and f"{seed.url}private/a" not in proxy.paths


def test_a_merge_takes_its_pages_and_leaves_it_as_it_is(db, tmp_path):
    FORMAT2.copy_database(source := tmp_path / "shard.db")
    before = source.read_bytes()
    db.merge(source)
    assert {one.url for one in db.export()} >= set(FORMAT2.answers()["html"])
    assert source.read_bytes() == before and not list(tmp_path.glob(".pageshape-*"))


@pytest.mark.parametrize("release", [FORMAT1, FORMAT2], ids=["format1", "format2"])
def test_an_upgraded_file_is_made_just_like_a_new_one_and_keeps_the_users_views(db, tmp_path, release):
    release.copy_database(db.path)
    with closing(sqlite3.connect(db.path)) as file:
        file.execute("CREATE VIEW mine AS SELECT url FROM pages")
    with Database(tmp_path / "new.db") as new:
        new.init()
        db.status()
    made = "SELECT name, sql FROM sqlite_master WHERE name NOT GLOB '*sqlite_*' AND name NOT GLOB '*_fts*' ORDER BY 1"
    assert [row for row in sql(db, made) if row[0] != "mine"] == sql(new, made)
    assert sql(db, "SELECT count(*) FROM mine") == sql(db, "SELECT count(*) FROM pages")
    assert sql(db, "PRAGMA page_size") == sql(new, "PRAGMA page_size") and not sql(
        db, "PRAGMA foreign_key_check"
    )
