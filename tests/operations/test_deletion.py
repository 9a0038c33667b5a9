import io
import re
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing, suppress
from datetime import UTC, date, datetime, timedelta

import pytest
import zstandard

from pageshape import Database, PageshapeError, UsageError
from pageshape.core.times import DAY, from_iso
from pageshape.demo import sites
from pageshape.features.page import USUAL_INDEX
from pageshape.operations import delete
from pageshape.store import connection, dictionaries, maintenance
from pageshape.store.deletion import remove_pages
from pageshape.store.selection import select
from pageshape.store.states import States
from tests.samples import SITES, captures, page, recipe, spelled, sql, tree, watching, write_manifest
from tests.servers import wait_until

pytestmark = pytest.mark.thorough

MUG = "https://shop.example/products/slate-mug"
OLD, NEW = sites.newspaper(0), sites.newspaper(1)


def traces(db, *words):
    """The words that can be found in the files, or in any blob once it is decompressed."""
    texts = [
        path.read_bytes() for path in (db.path, db.path.with_name(f"{db.path.name}-wal")) if path.exists()
    ]
    for (table,) in sql(db, "SELECT name FROM sqlite_master WHERE type = 'table'"):
        for blob in (
            cell for row in sql(db, f"SELECT * FROM {table}") for cell in row if isinstance(cell, bytes)
        ):
            for decompress in (zlib.decompressobj(zdict=USUAL_INDEX).decompress, zstandard.decompress):
                with suppress(zlib.error, zstandard.ZstdError):
                    texts.append(decompress(blob))
    texts += [
        dictionaries.unpack(db._store, row)
        for row in db._store.rows("SELECT * FROM html JOIN html_data ON html = id")
    ]
    db.close()  # reading the file has dropped the connection's locks
    return {word for word in words if any(word.encode() in text.lower() for text in texts)}


def assert_sound(db):
    assert sql(db, "PRAGMA integrity_check") == [("ok",)] and sql(db, "PRAGMA freelist_count") == [(0,)]
    db._store.run("INSERT INTO page_text_fts (page_text_fts, rank) VALUES ('integrity-check', 1)")
    for (table,) in sql(db, "SELECT name FROM sqlite_master WHERE type = 'table'"):
        columns = [name for (name,) in sql(db, "SELECT name FROM pragma_table_info(?)", table)]
        key = "page" if "page" in columns else "id" if re.fullmatch("page_[a-z]+", table) else None
        assert (
            not key or sql(db, f"SELECT {key} FROM {table} WHERE {key} NOT IN (SELECT id FROM page)") == []
        ), table


def test_a_deleted_site_leaves_the_database_as_if_it_had_never_been_crawled(filled, serve, tmp_path):
    def state(db):
        views = ("pages", "fetches", "sites", "categories", "category_tags", "labels", "templates", "events")
        found = {view: sql(db, f"SELECT * FROM {view} ORDER BY 1, 2") for view in views if view != "pages"}
        history = sql(db, "SELECT * FROM category_history ORDER BY 1, 2, 4")
        return found, history, [(one.url, one.category) for one in db.export()], db.seeds()

    def edition(pages):
        return {
            path: html.replace("Harbour", "Zyxwv").replace("/2026/", "/qqsecret/")
            for path, html in pages.items()
        }

    before, site = state(filled), serve({})
    filled.add_receiver("http://127.0.0.1:9/")
    for pages in (OLD, NEW, NEW):
        site.pages = {path.replace("/2026/", "/qqsecret/"): html for path, html in edition(pages).items()}
        filled.crawl(site.url, delay=0, refresh=True, focus="news", exclude=["nothing"])
    filled.learn("zyxwv", site.url)
    words = ("zyxwv", "qqsecret", site.name)
    assert filled.drift() and state(filled) != before and traces(filled, *words) == set(words)
    size = filled.path.stat().st_size
    done = filled.delete(site=site.name)
    assert (done.pages, done.labels, done.seeds) == (len(OLD), {"zyxwv": 1}, [site.url])
    assert filled.path.stat().st_size <= size - done.freed_bytes < size
    assert traces(filled, *words) == set() and state(filled) == before
    assert filled.status().unsent_alerts == 0
    assert_sound(filled)


def test_a_deleted_page_leaves_its_sites_dictionary_and_the_other_pages_stay_readable(db, serve):
    pages = tree(30) | {"/old": (301, {"Location": "/qqsecret/"}, ""), "/robots.txt": "Disallow: /qqsecret/x"}
    pages["/qqsecret/"] = page("Zyxwv", body="<a href=/p/29>jjanchor</a>")
    site = serve(pages | {"/": page("Home", "/old", "/p/1", "/p/2", "/p/3")})
    db.crawl(site.url, delay=0)
    site.pages["/qqsecret/"] = page("Vwxyz")
    db.crawl(site.url, delay=0, refresh=True)
    words = ("zyxwv", "vwxyz", "qqsecret", "jjanchor")
    assert traces(db, *words) == set(words)  # the first version is now only in the dictionary
    assert db.delete(f"{site.url}qqsecret/").pages == 2
    assert traces(db, *words) == set()
    assert all(db.html(one.url) == site.pages[one.url.removeprefix(site.url[:-1])] for one in db.export())
    assert db.status().pages == 25 and db.crawl(delay=0).total == 0
    assert_sound(db)


def test_an_event_lives_on_in_its_other_pages_and_its_id_is_never_reused(db, ingest):
    def redesign(site, paths):
        return [
            row
            for path in paths
            for row in captures(f"https://{site}{path}", OLD[path], NEW[path], NEW[path])
        ]

    first, second = list(OLD)[:2]
    ingest(redesign("paper.example", [first, second]))
    db.delete("https://paper.example/")
    (event,) = db.drift()
    assert event.summary.endswith(second) and event.details["pages"] == 1
    assert db.html(f"https://paper.example{second}", before=event.id) == OLD[second]
    db.delete(f"https://paper.example{second}")
    ingest(redesign("other.example", [first]))
    assert [(one.id, one.site) for one in db.drift()] == [(event.id + 1, "other.example")]


def test_deleting_is_not_drift(db, ingest):
    story, thread = list(OLD.values())[1], list(SITES["forum.example"].values())[1]
    rows = [
        captures(f"https://one.example/{n}", (story if n % 2 else thread) + spelled(n))[0] for n in range(60)
    ]
    ingest(rows)
    ingest([rows[0] | {"date": "2025-02-01"}])
    db.delete(*(row["url"] for row in rows[1::2]))
    ingest([rows[0] | {"date": "2025-03-01"}])
    assert db.drift() == []


def test_the_command_says_what_goes_and_asks_first(filled, run, monkeypatch):
    filled.learn("mug", MUG)
    for answer in ("n\n", ""):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        ran = run("delete", "--site", "www.shop.example")
        assert ran.status == 1 and "Nothing was deleted" in ran.err and filled.status().pages == 70
    assert "29 pages of shop.example" in ran.err and "Labels (1 mug) go too" in ran.err and "--yes" in ran.err
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert "Deleted 29 pages" in run("delete", "--site", "shop.example").err
    assert filled.status().labels == 0 and "mug" not in [one.category for one in filled.categories()]
    assert run("delete", MUG, "--yes").status == 1 and run("delete", "--yes").status == 2


def test_labels_may_be_kept_and_one_without_a_page_can_be_deleted(filled, tmp_path):
    filled.learn("mug", MUG)
    filled.learn_from(
        write_manifest(tmp_path, [{"html": recipe(1), "url": "https://cook.example/a", "label": "recipe"}])
    )
    filled.delete(MUG, keep_labels=True)
    filled.rebuild_model()
    assert filled.categories("mug")[0].labelled == 1
    assert filled.delete(site="cook.example").labels == {"recipe": 1}
    assert sql(filled, "SELECT url FROM labels") == [(MUG,)]


def test_an_age_and_a_host_narrow_what_is_deleted(db, ingest):
    days = {
        "a.example/old": 1,
        "a.example/new": 20,
        "blog.a.example/": 20,
        "b.example/old": 1,
        "b.example/new": 20,
    }
    ingest([captures(f"https://{name}", page(name), start=day)[0] for name, day in days.items()])

    def deleted(*urls, **options):
        return [url.removeprefix("https://") for url in db.delete(*urls, **options).examples]

    for empty in ({"site": "", "older_than": "1d"}, {"site": "a.example", "older_than": ""}):
        with pytest.raises(UsageError, match="empty"):
            db.delete(**empty)
    assert deleted("https://a.example/new", older_than="2025-01-10") == []
    assert deleted(site="a.example", older_than="2025-01-10") == ["a.example/old"]
    assert deleted(site="blog.a.example") == ["blog.a.example/"]
    assert deleted(older_than="2025-01-10") == ["b.example/old"]
    assert [one.title for one in db.export()] == ["a.example/new", "b.example/new"]


def test_searches_work_across_the_gap_that_a_deletion_leaves(filled, monkeypatch):
    monkeypatch.setattr("pageshape.store.searching._SAMPLE", 10)
    monkeypatch.setattr("pageshape.similarity.nearest._EXACT_LAYOUTS", 4)
    one = next(filled.export(site="studio.example"))
    filled.delete(*(page.url for page in filled.export() if page.site != "studio.example"))
    assert [hit.site for hit in filled.similar(one.url, limit=1)] == ["studio.example"]
    assert filled.search("many words").pages


def test_a_deletion_that_a_reader_holds_up_says_so_and_is_finished_by_running_it_again(
    db, ingest, monkeypatch
):
    ingest(captures("https://a.example/", page("Zyxwv")) + captures("https://b.example/", page()))
    monkeypatch.setattr(connection, "BUSY_SECONDS", 0.1)
    db.close()
    with closing(sqlite3.connect(db.path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM pages").fetchall()
        with pytest.raises(
            PageshapeError, match="traces of them are still in the file: another program is reading"
        ):
            db.delete("https://a.example/")
    assert db.delete("https://a.example/").pages == 0
    assert traces(db, "zyxwv") == set()


def test_a_deletion_waits_for_another_process_that_is_checkpointing(db, ingest):
    ingest(captures("https://a.example/", page("Zyxwv")) + captures("https://b.example/", page()))
    # Byte 121 of the -shm file is SQLite's checkpoint lock.
    hold = (
        "import fcntl, sys, time; file = open(sys.argv[1], 'r+b'); fcntl.lockf(file, fcntl.LOCK_EX, 1, 121);"
        " print(flush=True); time.sleep(1.5)"
    )
    with subprocess.Popen([sys.executable, "-c", hold, f"{db.path}-shm"], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert db.delete("https://a.example/").pages == 1
    assert traces(db, "zyxwv") == set()


def test_a_site_that_is_deleted_during_a_crawl_stays_deleted(db, serve):
    def slowly(asked):
        time.sleep(0.2)
        return page(f"Zyxwv {spelled(len(doomed.log))}", f"/{len(doomed.log)}", f"/{len(doomed.log)}x")

    doomed, other = (
        serve(slowly),
        serve(lambda asked: page(f"News {time.time()}") if asked.path == "/" else None),
    )
    with watching(db, other.url, doomed.url, max_interval=0.05):
        wait_until(lambda: len(doomed.paths) > 8)
        db.delete(site=doomed.name)
        seen = len(other.paths)
        wait_until(lambda: len(other.paths) > seen + 2)
    assert {one.site for one in db.export()} == {other.name}
    assert traces(db, "zyxwv", doomed.name) == set()


def test_retention_drops_old_pages_history_and_html_and_keeps_labels_and_living_pages(db, ingest, serve):
    ingest(
        captures("https://a.example/", page("Stale"))
        + captures("https://b.example/", OLD["/"], NEW["/"], NEW["/"])
    )
    db.learn("mine", "https://a.example/")
    today = time.strftime("%Y-%m-%d", time.gmtime())
    ingest([{"html": NEW["/"], "url": "https://b.example/", "date": today}])
    site = serve(tree(3))
    db.crawl(site.url, delay=0, retention="30d")
    assert {one.site for one in db.export()} == {"b.example", site.name} and db.status().labels == 1
    assert sql(db, "SELECT substr(fetched_at, 1, 10) FROM fetches WHERE site = 'b.example'") == [
        ("2025-01-02",),
        (today,),
    ]
    assert db.html("https://b.example/") == NEW["/"] and sql(db, "SELECT count(*) FROM html") == [(4,)]
    assert sql(db, "SELECT max(due_at) FROM frontier")[0][0] < time.time() + 15 * DAY


@pytest.mark.slow
def test_a_watch_applies_retention_as_it_runs_and_revisits_pages_before_they_expire(db, ingest, serve):
    site = serve(tree(3))
    db.crawl(site.url, delay=0)
    ingest(captures("https://b.example/", page("Stale")))
    with watching(db, retention="3s"):
        wait_until(lambda: {one.site for one in db.export()} == {site.name} and len(site.paths) >= 9)
        wait_until(lambda: db.status().pages == 3)
    with pytest.raises(UsageError, match="max_interval is over half of retention"):
        db.crawl(retention="30d", max_interval="20d")


def test_a_later_delete_erases_what_retention_left_in_the_file(db, ingest):
    ingest(captures("https://a.example/", page("Zyxwv")))
    list(delete.expire(db._model_store(), DAY, lambda *entry: True))
    assert db.status().pages == 0 and traces(db, "zyxwv") == {"zyxwv"}
    assert db.delete("https://a.example/").pages == 0 and traces(db, "zyxwv") == set()


def test_a_deletion_that_commits_while_another_compacts_is_compacted_too(db, ingest, monkeypatch):
    ingest(captures("https://a.example/", page()) + captures("https://b.example/", page("Zyxwv")))
    store, tune = db._store, db._store.tune

    def delete_after_the_vacuum():
        tune()
        with store.transaction():
            remove_pages(store, select(store, ["https://b.example/"], None, None))

    monkeypatch.setattr(store, "tune", delete_after_the_vacuum)
    db.delete("https://a.example/")
    assert maintenance.needs_compacting(store)


def test_a_former_page_that_redirects_to_a_deleted_one_stays_without_naming_it(db, serve, caplog):
    site = serve({"/": page("Home", "/a", "/qqsecret"), "/a": recipe(1), "/qqsecret": page("Zyxwv")})
    db.crawl(site.url, delay=0)
    db.learn("soup", f"{site.url}a")
    site.pages |= {"/": page("Home", "/a"), "/a": (302, {"Location": "/qqsecret"}, "")}
    db.crawl(delay=0, refresh=True)
    done = db.delete(f"{site.url}qqsecret")
    assert (done.pages, done.labels) == (1, {}) and "a page of its own, which stays" in caplog.text
    assert db.html(f"{site.url}a") == recipe(1) and traces(db, "zyxwv", "qqsecret") == set()


def test_a_label_of_a_saved_copy_goes_with_its_page_and_other_spellings_are_named(
    db, ingest, tmp_path, caplog
):
    html = page("Zyxwv", "/next", body="<p>Words of its own.</p>")
    for name, text in {"copy.html": html, "other.html": recipe(1)}.items():
        (tmp_path / name).write_text(text)
        db.learn("memo", tmp_path / name)
    ingest(captures("https://a.example/p", html) + captures("http://www.a.example/p/", page()))
    assert db.delete("https://a.example/p").labels == {"memo": 1} and db.status().labels == 1
    assert "http://www.a.example/p/ is stored too" in caplog.text and traces(db, "zyxwv") == set()


def test_deleting_leaves_other_sites_focus_and_other_categories_profiles_alone(filled, serve):
    filled.crawl(serve(tree(3)).url, delay=0, focus="news")
    filled._store.run("UPDATE influence SET tags = NULL")  # so that a replay would show
    kept = "SELECT * FROM category WHERE name != 'product'", "SELECT * FROM setting WHERE key = 'focus news'"
    before = [sql(filled, query) for query in kept]
    filled.delete(MUG)
    assert all(before) and [sql(filled, query) for query in kept] == before


@pytest.mark.parametrize("age", [date(2025, 1, 10), datetime(2025, 1, 10, tzinfo=UTC), timedelta(days=10)])
def test_an_age_may_be_a_date_or_a_timedelta(db, ingest, age):
    ingest(captures("https://a.example/", page()) + captures("https://b.example/", page(), start=15))
    with Database(db.path, clock=lambda: from_iso("2025-01-20T00:00Z")) as later:
        done = later.delete(older_than=age)
    assert (done.examples, done.before) == (["https://a.example/"], "2025-01-10T00:00:00Z")


@pytest.mark.parametrize("retention", [90, "90", "6M", " 3 m"])
def test_a_retention_with_no_clear_unit_is_refused(filled, retention):
    with pytest.raises(UsageError, match="no clear unit"):
        filled.crawl(retention=retention)


def test_a_label_given_while_the_user_is_asked_goes_too(db, ingest):
    url = "https://a.example/dish"
    ingest([{"html": recipe(1), "url": url}])

    def confirm(planned):
        with Database(db.path) as other:
            other.learn("dishes", url)
        return not planned.labels

    assert db.delete(url, confirm=confirm).labels == {"dishes": 1}
    assert db.labels() == []


def test_a_page_that_is_fetched_again_while_the_user_is_asked_keeps_its_label(db, ingest):
    url = "https://a.example/dish"
    ingest([{"html": recipe(1), "url": url, "date": "2001-01-01"}])
    db.learn("dishes", url)

    def confirm(planned):
        ingest([{"html": recipe(2), "url": url, "date": "2020-01-01"}])
        return planned.pages == 1

    assert db.delete(older_than="2010-01-01", confirm=confirm).pages == 0
    assert [label.url for label in db.labels()] == [url]


def test_a_site_that_is_named_like_a_category_leaves_its_drift_alone(db, ingest):
    ingest([{"html": recipe(1), "url": "https://a.example/", "site": "recipe"}])
    of_category, of_site = States("any", "category"), States("any", "site")
    for states in (of_category, of_site):
        states.save(db._store, "recipe", {"levels": []})
    assert db.delete(site="recipe").pages == 1
    assert of_category.get(db._store, "recipe") and not of_site.get(db._store, "recipe")
