import gzip

import pytest

from pageshape import PageshapeError
from pageshape.demo import sites
from pageshape.store import dictionaries
from tests.samples import SITES, captures, page, spelled, sql, tree

URL = "https://paper.example/"
OLD, NEW, NEWER = (sites.newspaper(edition)["/"] for edition in range(3))


def kept(db):
    return sql(db, "SELECT count(*) FROM html")[0][0]


def test_every_page_reads_back_as_it_came_and_a_sites_pages_share_a_dictionary(filled):
    for site, pages in SITES.items():
        assert {path: filled.html(f"https://{site}{path}") for path in pages} == pages
    ((stored,),) = sql(
        filled, "SELECT sum(length(data)) FROM html JOIN html_data ON html = id WHERE site = 'shop.example'"
    )
    assert 2 * stored < sum(len(gzip.compress(html.encode())) for html in SITES["shop.example"].values())


def test_dictionaries_are_replaced_as_a_site_grows_and_go_with_their_last_page(db, ingest, monkeypatch):
    monkeypatch.setattr(dictionaries, "MAX_USES", 12)
    for day in range(1, 5):
        pages = {f"https://a.example/{n}": page(spelled(100 * day + n)) for n in range(30)}
        ingest([row for url, html in pages.items() for row in captures(url, html, start=day)])
    assert {url: db.html(url) for url in pages} == pages and kept(db) == 30
    assert sql(db, "SELECT count(*) FROM dictionary") == sql(
        db, "SELECT count(DISTINCT dictionary) FROM html"
    )
    assert 2 <= sql(db, "SELECT count(*) FROM dictionary")[0][0] <= 4


def test_the_command_prints_utf8_that_a_terminal_cannot_act_on_or_the_raw_bytes(db, run, serve):
    body = page("Café \x1b[2J").encode("cp1252")
    site = serve(
        {"/": (302, {"Location": "/a"}, ""), "/a": (200, {"Content-Type": "text/html; charset=latin1"}, body)}
    )
    db.crawl(site.url, delay=0)
    assert run("html", site.url).out == page("Café &#27;[2J")
    assert db.html(site.url, raw=True) == body
    missing = run("html", f"{site.url}b")
    assert missing.status == 1 and "not a stored page" in missing.err and "/b" not in site.paths


def test_a_file_is_found_by_its_path_even_once_it_is_gone(db, tmp_path):
    (path := tmp_path / "a.html.gz").write_bytes(gzip.compress(page().encode()))
    db.ingest(path)
    path.unlink()
    assert db.html(path) == page()


def test_only_the_latest_version_is_kept_even_if_only_its_generated_names_changed(db, ingest):
    renamed = page("Three").replace("<h1", '<h1 class="css-1x9b2k"')
    rows = captures(URL, page("One"), page("Two"), page("Three"), renamed)
    assert ingest(rows).unchanged == 1
    assert db.html(URL) == renamed and kept(db) == 1
    before = list(db._store._connection.iterdump())
    ingest(rows)
    assert list(db._store._connection.iterdump()) == before


@pytest.mark.parametrize("in_order", [True, False])
def test_the_versions_on_both_sides_of_a_redesign_outlive_later_ones(db, ingest, in_order):
    last_old = OLD.replace("Council", "Mayor")
    rows = captures(URL, OLD, last_old, NEW, NEW, NEWER, NEWER.replace("Council", "Mayor"))
    for part in [rows[:4]] if in_order else [rows[2:4], rows[:2]]:
        ingest(part)
    ingest(rows[4:])
    (event,) = db.drift()
    assert (db.html(URL, before=event.id), db.html(URL, after=event.id)) == (last_old, NEW)
    assert db.html(URL) == rows[-1]["html"] and kept(db) == 3
    with pytest.raises(PageshapeError, match=f"does not name https://other.example/; it names {URL}"):
        db.html("https://other.example/", before=event.id)


def test_one_odd_capture_is_not_kept(db, ingest):
    ingest(captures(URL, OLD, OLD, NEW, OLD, OLD))
    assert db.drift() == [] and kept(db) == 1


def test_a_page_that_has_gone_keeps_its_last_html_and_an_outage_both_sides(db, ingest, caplog):
    parked = "<h1>This domain is for sale</h1>"
    ingest(captures(URL, OLD, 503))
    assert db.html(URL) == OLD and "is now error; this is its HTML of 2025-01-01" in caplog.text
    ingest(captures(URL, parked, OLD, OLD, start=3))
    event, _ = db.drift()
    assert (db.html(URL, before=event.id), db.html(URL, after=event.id)) == (OLD, parked)


def test_with_keeping_off_nothing_is_kept_and_nothing_stale_is_left(db, ingest):
    ingest(captures(URL, page("One")))
    ingest(captures(URL, page("One"), start=2), keep_html=False)
    assert db.html(URL) == page("One")
    ingest(captures(URL, page("Two"), start=3) + captures(f"{URL}b", page()), keep_html=False)
    assert kept(db) == 0 and db.status().without_html == 2
    with pytest.raises(PageshapeError, match="with keeping off"):
        db.html(URL)


def test_a_crawl_asks_for_the_whole_page_only_while_it_lacks_its_html(db, serve):
    pages = tree(2)
    site = serve(
        lambda asked: (
            (304, {}, "")
            if asked.headers["If-None-Match"]
            else (200, {"ETag": "x"}, pages.get(asked.path, ""))
        )
    )
    for keep_html in (False, False, True, True):
        db.crawl(site.url, delay=0, sitemaps=False, refresh=True, keep_html=keep_html)
    assert sql(db, "SELECT status, changed FROM fetches WHERE url = ?", site.url) == [
        (200, 1),
        (304, 0),
        (200, 0),
        (304, 0),
    ]
    assert db.html(site.url) == pages["/"]


def test_a_label_takes_its_html_from_the_database_and_a_page_that_is_only_labelled_is_readable(
    filled, tmp_path
):
    (tmp_path / "a.html").write_text(page())
    filled.learn("mine", "https://shop.example/", tmp_path / "a.html")
    assert sql(filled, "SELECT count(html) FROM label") == [(2,)]
    assert filled.html(tmp_path / "a.html") == page()


def test_damaged_html_is_named_and_stops_nothing(filled, caplog):
    url = "https://shop.example/products/slate-mug"
    filled._store.run(
        "UPDATE html_data SET data = x'00' WHERE html = (SELECT html FROM page WHERE url = ?)", [url]
    )
    with pytest.raises(PageshapeError, match="is damaged"):
        filled.html(url)
    done = filled.reprocess(all=True, workers=1)
    assert (done.pages, done.failed) == (69, 1) and f"left {url} as it was" in caplog.text


def test_a_capture_from_between_two_equal_fetches_does_not_displace_their_html(db, ingest):
    ingest(captures(URL, page("Same")) + captures(URL, page("Same"), start=9))
    ingest(captures(URL, page("Other"), start=5))
    assert db.html(URL) == page("Same") and kept(db) == 1
    with pytest.raises(PageshapeError, match=f"did you mean {URL}"):
        db.html("http://www.paper.example")
