import sqlite3
from contextlib import closing

import pytest
from sqlite_utils import Migrations

from pageshape import Database, PageshapeError
from pageshape.features.traits import TRAITS
from pageshape.store import connection, schema
from pageshape.store.migrations import TO_FORMAT
from tests.samples import page, sql


def plain(path, query):
    with closing(sqlite3.connect(path)) as other, other:
        return other.execute(query).fetchall()


def test_plain_sqlite_can_query_every_view(filled):
    views = [name for (name,) in plain(filled.path, "SELECT name FROM sqlite_master WHERE type = 'view'")]
    filled_views = {view for view in views if plain(filled.path, f"SELECT * FROM {view} LIMIT 1")}
    assert set(views) - filled_views == {"labels", "events", "screenshots"}
    assert plain(filled.path, "PRAGMA journal_mode") == [("wal",)]
    assert plain(filled.path, "SELECT pages, entry_category FROM sites WHERE site = 'newspaper.example'") == [
        (21, "newspaper")
    ]
    assert plain(filled.path, "SELECT DISTINCT round(sum(percent)) FROM tag_frequencies GROUP BY url") == [
        (100,)
    ]
    assert plain(filled.path, f"SELECT count(*) FROM pages WHERE {' + '.join(TRAITS)} IS NULL") == [(0,)]


@pytest.mark.parametrize("kind", ["newer", "foreign", "text"])
def test_a_file_that_is_newer_or_not_ours_is_refused_untouched(db, run, tmp_path, kind):
    if kind == "newer":
        db.init(empty=True)
        db.close()
        plain(db.path, f"PRAGMA user_version = {schema.VERSION + 1}")
    elif kind == "foreign":
        plain(db.path, "CREATE TABLE pages (url)")
    else:
        db.path.write_text("my notes " * 99)
    (tmp_path / "a.html").write_text(page())
    before = db.path.read_bytes(), sorted(tmp_path.iterdir())
    for command in (["init"], ["status"], ["ingest", "a.html"], ["classify", "a.html"], ["demo"]):
        ran = run(*command)
        assert (
            ran.status == 1
            and ("newer pageshape" if kind == "newer" else "not a pageshape database") in ran.err
        )
    assert (db.path.read_bytes(), sorted(tmp_path.iterdir())) == before


def test_a_later_migration_is_applied_on_opening_and_a_failing_one_is_rolled_back(filled, monkeypatch):
    monkeypatch.setitem(TO_FORMAT, schema.VERSION + 1, migrations := Migrations("later"))
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    fails = [True]

    @migrations(name="later")
    def later(db):
        db.execute("CREATE TABLE later (x)")
        if fails:
            raise RuntimeError(fails.pop())

    with pytest.raises(RuntimeError):
        filled.status()
    assert plain(filled.path, "PRAGMA user_version") == [(schema.VERSION - 1,)]
    assert filled.status().pages == 70
    assert sql(filled, "SELECT count(*) FROM later") == [(0,)]


def test_a_locked_database_gives_a_clear_message_and_resumes(db, samples, monkeypatch):
    db.init()
    monkeypatch.setattr(connection, "BUSY_SECONDS", 0.1)
    with Database(db.path) as other:
        with db._store.transaction(), pytest.raises(PageshapeError, match="locked by another program"):
            other.ingest(samples, workers=1)
        assert other.ingest(samples, workers=1).pages == 70


def test_a_full_disk_gives_a_clear_message_and_resumes(db, samples):
    db.init()
    db._store.run(f"PRAGMA max_page_count = {db._store.value('PRAGMA page_count') + 20}")
    with pytest.raises(PageshapeError, match="disk is full"):
        db.ingest(samples, workers=1)
    db._store.run("PRAGMA max_page_count = 1000000")
    db.ingest(samples, workers=1)
    assert sql(db, "SELECT count(*) FROM fetches") == [(70,)]
    assert sql(db, "PRAGMA integrity_check") == [("ok",)]
