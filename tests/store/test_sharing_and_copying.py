import os
import resource
import shutil
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from pageshape import Database, PageshapeError
from pageshape.store import connection
from tests.compatibility.release import FORMAT1
from tests.samples import sql, start, tree, watching
from tests.servers import wait_until

pytestmark = pytest.mark.thorough

MUG = "https://shop.example/products/slate-mug"
READING = [
    ["status"], ["search", "forum"], ["export"], ["html", MUG], ["similar", MUG], ["classify", MUG], ["drift"],
    ["compare", MUG, "category:forum"], ["templates"], ["site", "shop.example"], ["categories"], ["suggest"],
    ["seeds", "list"], ["alerts", "list"], ["report", "out/r.html"], ["model", "export", "out/m"],
    ["backup", "out/b.db"],
]  # fmt: skip


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    """Call it with files to copy them into a folder that cannot be written."""
    folder = tmp_path / "shelf"
    folder.mkdir()
    (tmp_path / "out").mkdir()
    if os.geteuid() == 0:  # permissions do not hold for root, so it is told what anyone else would be
        monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(folder)))

    def put(*files):
        for file in files:
            shutil.copy(file, folder)
        folder.chmod(0o555)
        monkeypatch.setenv("PAGESHAPE_DB", str(folder / files[0].name))
        return folder

    yield put
    folder.chmod(0o755)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("kind", ["current", "format 1", "outdated model"])
def test_reading_commands_work_in_a_read_only_folder_and_writing_ones_say_why_not(
    filled, run, shelf, next_version, kind
):
    if kind == "format 1":
        FORMAT1.copy_database(filled.path)
    elif kind == "outdated model":
        next_version()
    folder = shelf(filled.path)
    before = contents(folder)
    assert {" ".join(command): run(*command).status for command in READING} == {
        " ".join(command): int(kind == "format 1" and command[0] == "html") for command in READING
    }
    for command in (
        ["learn", "mug", MUG],
        ["delete", MUG, "--yes"],
        ["reprocess", "--all", "--workers", 1],
        ["crawl", "127.0.0.1:9"],
    ):
        ran = run(*command)
        assert "is read-only: changing it needs" in ran.err or (kind, command[0]) == ("format 1", "reprocess")
    assert contents(folder) == before


def test_a_read_only_copy_is_read_with_the_commits_in_its_log_and_later_changes_are_seen(filled, shelf):
    filled.set_synonym("chat room", "forum")
    folder = shelf(filled.path, filled.path.with_name("test.db-wal"))
    with Database(folder / "test.db") as reader:
        assert reader.search("chat room").pages[0].category == "forum"
        filled.delete(site="forum.example")
        filled.close()
        folder.chmod(0o755)
        (folder / "test.db-wal").unlink()
        shutil.copy(filled.path, folder)
        folder.chmod(0o555)
        assert reader.status().pages == 63


def test_a_backup_taken_during_a_crawl_is_whole_and_gets_wal_back(db, serve, run, tmp_path):
    site, copy = serve(tree(300)), tmp_path / "copy.db"
    with watching(db, site.url, delay=0.01):
        for least in (5, 20):
            wait_until(lambda least=least: db.status().pages > least)
            assert run("backup", copy).status == 0
    assert sorted(path.name for path in tmp_path.glob("*copy*")) == ["copy.db"]
    with Database(copy) as restored:
        assert restored.status().pages > 20 and not restored.status().crawler["running"]
        assert restored.html(site.url) == site.pages["/"]
        assert sql(restored, "PRAGMA journal_mode") + sql(restored, "PRAGMA integrity_check") == [
            ("wal",),
            ("ok",),
        ]
        assert "in use" in run("backup", copy).err


def test_a_backup_replaces_no_other_file_and_upgrades_nothing(db, run, tmp_path):
    before = FORMAT1.copy_database(db.path).read_bytes()
    (tmp_path / "notes").write_text("mine")
    for target, reason in {
        "notes": "not a pageshape database",
        db.path: "the database itself",
        ".": "not a pageshape",
        "no/b.db": "cannot write",
    }.items():
        ran = run("backup", target)
        assert ran.status == 1 and reason in ran.err
    db.backup(tmp_path / "b.db")
    with closing(sqlite3.connect(tmp_path / "b.db")) as copy:
        assert copy.execute("PRAGMA user_version").fetchone() == (1,)
    assert db.path.read_bytes() == before and (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    "command", [["model", "export", "model"], ["report", "report.html"], ["backup", "b.db"]], ids=" ".join
)
def test_a_file_that_cannot_be_written_whole_leaves_the_good_one_in_place(filled, run, tmp_path, command):
    target = tmp_path / "out" / command[-1]
    target.parent.mkdir()
    assert run(*command[:-1], target).status == 0
    target.chmod(0o640)
    before = contents(target.parent)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    with start(*command[:-1], target, "--db", filled.path, preexec_fn=small_disk) as process:
        said = process.communicate()[1]
    assert process.returncode == 1 and f"cannot write {target}" in said and contents(target.parent) == before
    assert run(*command[:-1], target).status == 0 and stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_crawler_waits_for_the_write_lock_and_goes_on(db, serve, monkeypatch, caplog):
    monkeypatch.setattr(connection, "BUSY_SECONDS", 0.3)
    monkeypatch.setattr(connection, "_QUIET_WAIT_SECONDS", 1)
    site = serve(tree(9))
    db.init()
    with locked(db.path), watching(db, site.url) as never_started:
        wait_until(lambda: "locked by another program; waiting" in caplog.text)
    assert never_started.result().interrupted and not site.log
    with watching(db, site.url, delay=0.1):
        wait_until(lambda: db.status().pages)
        caplog.clear()
        with locked(db.path):
            wait_until(lambda: "waiting for it" in caplog.text)
        wait_until(lambda: db.status().pages == 9)
    assert len(site.paths) == 9


def test_an_old_sqlite_is_refused_by_name(run, monkeypatch, db):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    ran = run("init")
    assert ran.status == 1 and "needs SQLite 3.35 or later, and this Python has 3.34.1" in ran.err
    assert not db.path.exists()


def test_a_backup_is_as_private_as_its_database_and_replaces_only_its_own_kind(filled, tmp_path):
    copy = tmp_path / "copy.db"
    filled.path.chmod(0o600)
    filled.backup(copy)
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    with Database(copy) as checked:
        assert checked.status().pages == 70
    filled.backup(copy)
    filled.close()
    with Database(tmp_path / "empty.db") as empty:
        empty.init()
        for source, target in ((empty, copy), (Database(copy), filled.path)):
            with pytest.raises(PageshapeError, match="is not a backup of"):
                source.backup(target)


def test_a_backup_that_is_restored_beside_a_crashed_databases_log_is_not_corrupted(filled, tmp_path):
    restored, log = tmp_path / "restored.db", tmp_path / "restored.db-wal"
    filled.backup(restored)
    filled.learn("mug", MUG)
    shutil.copy(f"{filled.path}-wal", log)
    with Database(restored) as db:
        with pytest.raises(PageshapeError, match="left by the database that it replaced"):
            db.status()
        log.unlink()
        db.set_synonym("chat room", "forum")
        with Database(restored) as second:
            assert log.exists() and second.status().pages == 70


def test_a_database_object_is_usable_while_it_crawls_in_another_thread(filled, serve):
    site, stop = serve(tree(60)), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(filled.crawl, site.url, watch=True, delay=0.02, stop=stop)
        try:
            wait_until(lambda: site.paths)
            for one in list(filled.export(site="shop.example"))[:8]:
                assert filled.delete(one.url).pages == 1
        finally:
            stop.set()
        assert running.result(60).interrupted
