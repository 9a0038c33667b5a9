"""A deletion holds, and takes no more than was asked for."""

import time

import pytest

from pageshape import Database, UsageError
from pageshape.core.times import DAY, parse_duration
from tests.samples import article, captures, moved, page, record, sql, titles, tree

URL = "https://a.example/"


@pytest.mark.slow
def test_a_deleted_page_is_not_fetched_again_by_any_way_until_it_is_named(db, serve):
    site = serve({"/": page("Home", "/jane"), "/jane": page("Jane")})
    db.crawl(site.url, delay=0)
    db.delete(f"{site.url}jane")
    site.pages |= {
        "/": page("Home", "/jane", "/jane/", "/old"),
        "/old": moved("/jane"),
        "/sitemap.xml": f"<urlset><url><loc>{site.url}jane</loc></url></urlset>",
    }
    site.log.clear()
    assert db.crawl(site.url, delay=0, refresh=True).left_out == {"deleted": 2}
    assert set(site.paths) == {"/", "/old"} and "jane" not in repr(list(db.rows()))
    db.crawl(f"{site.url}jane", delay=0)
    assert titles(db) == ["Home", "Jane"]


@pytest.mark.slow
def test_a_deleted_site_is_not_reached_from_another_until_it_is_readmitted(db, run, serve):
    gone = serve(tree(2))
    site = serve({"/": page("Home", gone.url)})
    db.crawl(site.url, delay=0, scope="web")
    db.delete(site=gone.name)
    site.pages["/"] = page("Front", gone.url)
    gone.log.clear()
    db.crawl(delay=0, refresh=True)
    assert not gone.log and [run("readmit", "--site", gone.name).status for _ in range(2)] == [0, 1]
    assert db.crawl(delay=0, refresh=True).pages == 2


def test_an_archive_does_not_bring_back_a_deleted_page_host_or_site(db, run, tmp_path):
    names = ["a.example/", "a.example/jane", "x.blog.a.example/", "b.example/", "www.b.example/new"]
    (warc := tmp_path / "a.warc").write_bytes(
        b"".join(record(f"https://{name}", page(name)) for name in names[:-1])
    )
    db.ingest(warc)
    db.delete(f"{URL}jane", site="blog.a.example")
    db.delete(site="b.example")
    warc.write_bytes(b"".join(record(f"http://{name}", page(name)) for name in names))
    ran = run("ingest", warc)
    assert (
        set(titles(db)) == {"a.example/"}
        and ran.status == 0
        and "4 deleted" in ran.err
        and "readmit" in ran.err
    )
    assert "jane" not in repr([sql(db, f"SELECT * FROM {table}") for table in ("deletion_hash", "setting")])
    assert db.readmit(f"{URL}jane", site="b.example") == 2 and db.ingest(warc).pages == 3


def test_ingesting_a_deleted_file_or_folder_by_name_brings_it_back(db, tmp_path):
    (folder := tmp_path / "saved").mkdir()
    (file := folder / "a.html").write_text(article("tea"))
    db.ingest(folder)
    db.delete(file)
    assert (db.ingest(folder).pages, db.ingest(file).pages) == (0, 1)
    db.delete(site="saved")
    assert db.ingest(folder).pages == 1


def test_deleting_by_age_leaves_seeds_selectors_and_recent_labels_and_does_not_hold(db, ingest):
    ingest(captures(URL, article("tea")))
    db.add_seeds(URL)
    db.add_selector("h1", template=1)
    db.learn("drink", URL)
    assert db.delete(older_than="90d").pages == 1
    assert (len(db.seeds()), len(db.labels()), len(db.selectors()), db.status().frontier["due"]) == (
        1,
        1,
        1,
        1,
    )
    assert ingest(captures(URL, article("tea"), start=9)).pages == 1 and db.selectors()[0].coverage == 1


@pytest.mark.parametrize("age", ["6m", "6 M", "6m ago", "90", "86400", "1y 6m", "6ms", "1.5m"])
def test_an_age_with_no_clear_unit_deletes_nothing(db, ingest, age):
    ingest(captures(URL, article("tea")))
    with pytest.raises(UsageError, match="no clear unit"):
        db.delete(older_than=age)
    assert db.status().pages == 1


def test_minutes_are_minutes_where_nothing_is_deleted_or_hours_stand_beside_them():
    assert [parse_duration("90m"), parse_duration("1h 30m", deletes=True), parse_duration("250ms")] == [
        5400,
        5400,
        0.25,
    ]
    with pytest.raises(ValueError, match="no clear unit"):
        parse_duration("6M")


def _grow_old(db):
    for table, column in (("page", "fetched_at"), ("page", "changed_at"), ("capture", "fetched_at")):
        db._store.run(f"UPDATE {table} SET {column} = '2025-01-01T00:00:00Z'")


@pytest.mark.slow
def test_retention_keeps_pages_that_wait_their_turn_and_drops_those_that_nothing_leads_to(db, serve):
    waiting, excluded, unseeded, crawled = (serve(tree(3)) for _ in range(4))
    db.crawl(waiting.url, excluded.url, unseeded.url, crawled.url, delay=0)
    db.crawl(excluded.url, delay=0, exclude="/p/1")
    db.remove_seed(unseeded.url)
    db.add_selector("h1", site=unseeded.name)
    _grow_old(db)
    db.crawl(crawled.url, delay=0, retention="90d", max_pages=1)
    counts = dict(sql(db, "SELECT site, pages FROM sites"))
    assert counts == {waiting.name: 3, excluded.name: 2, crawled.name: 3} and len(db.selectors()) == 1
    assert db.crawl(delay=0, refresh=True).pages == 0


@pytest.mark.slow
def test_retention_drops_the_pages_of_a_host_only_once_it_has_failed_for_all_that_time(db, serve):
    site = serve(tree(3))
    db.crawl(site.url, delay=0)
    _grow_old(db)
    site.pages = lambda asked: (503, {}, "")
    db.crawl(delay=0, retention="90d", refresh=True)
    assert db.status().pages == 2
    with Database(db.path, clock=lambda: time.time() + 100 * DAY) as later:
        later.crawl(delay=0, retention="90d")
    assert db.status().pages == 0


def test_a_url_that_a_deletion_skipped_is_not_kept_out(db, ingest):
    ingest(captures(URL, article("tea")))
    db.delete(URL, f"{URL}later")
    ingest(captures(URL, article("tea")) + captures(f"{URL}later", article("coffee")))
    assert titles(db) == ["coffee"]
