import base64
import gzip
import io
import json
import os
import plistlib
import time
import zipfile

import pytest
import zstandard
from warcio.archiveiterator import ArchiveIterator

from pageshape import Database
from pageshape.core import urls
from pageshape.core.items import PageItem
from pageshape.core.times import DAY
from pageshape.pipeline.prepare import prepare
from pageshape.pipeline.writer import PageWriter
from pageshape.readers.seeds import read_seeds
from pageshape.teaching.model_store import ModelStore
from tests.samples import SITES, moved, page, record, spelled, sql, titles, tree, write_manifest

pytestmark = pytest.mark.thorough

URL = "https://a.example/"
OLD, NEW = SITES["newspaper.example"]["/"], SITES["shop.example"]["/"]


@pytest.fixture
def read(db, tmp_path):
    def ingest(*parts, name="a.warc", **options):
        (tmp_path / name).write_bytes(b"".join(parts))
        return db.ingest(tmp_path / name, workers=1, **options)

    return ingest


def digest(name):
    return f"WARC-Payload-Digest: sha1:{name}"


def history(db):
    return sql(db, "SELECT url, state, detail, status, changed FROM fetches ORDER BY url, fetched_at")


@pytest.mark.parametrize("keep_html", [True, False])
@pytest.mark.parametrize(
    "repeat",
    [
        {"kind": "revisit", "warc": digest("A")},
        {"kind": "revisit", "status": None, "warc": "WARC-Refers-To-Date: 2025-01-01T00:00:00Z"},
        {"status": 304, "http": "ETag: 1"},
    ],
)
def test_unchanged_is_an_observation_so_failures_far_apart_are_no_outage(db, read, repeat, keep_html):
    days = [
        record(URL, status=503, day=day) if day in (2, 5) else record(URL, day=day, **repeat)
        for day in range(2, 8)
    ]
    for _ in range(2):
        read(record(URL, OLD, warc=digest("A")), *days, keep_html=keep_html)
    assert [(one.state, one.category, one.fetched_at[:10]) for one in db.export()] == [
        ("ok", "newspaper", "2025-01-07")
    ]
    assert db.drift() == [] and len(history(db)) == 7


def test_a_revisit_may_repeat_an_earlier_version_another_url_or_a_later_file(db, read, tmp_path, caplog):
    (tmp_path / "1.warc").write_bytes(record(f"{URL}copy", day=9, kind="revisit", warc=digest("B")))
    versions = [record(URL, OLD, 1, warc=digest("A")), record(URL, NEW, 2, warc=digest("B"))]
    repeats = [record(URL, day=day, kind="revisit", warc=digest(name)) for day, name in enumerate("BBAX", 3)]
    image = record(f"{URL}logo", kind="revisit", status=None, warc=digest("I"))
    (tmp_path / "2.warc").write_bytes(b"".join([*versions, *repeats, image]))
    summary = db.ingest(tmp_path / "1.warc", tmp_path / "2.warc")
    assert (db.html(URL), db.html(f"{URL}copy")) == (OLD, NEW) and [one.kind for one in db.drift()] == [
        "redesign"
    ]
    assert summary.skipped == {"missing": 1} and "no earlier copy is stored" in caplog.text


def test_a_crawls_own_warc_replays_to_the_same_history_and_events(db, serve, tmp_path):
    now, tries = [OLD], []

    def home(asked):
        tag, html = (
            str(len(now[0])),
            now[0].replace("href", "was") + page("More", "/old", "/flaky", "/no", "/loop"),
        )
        return (304, {}, "") if asked.headers["If-None-Match"] == tag else (200, {"ETag": tag}, html)

    site = serve({"/": home, "/old": moved("/new", 301), "/new": page(), "/loop": moved("/loop")})
    site.pages["/flaky"] = lambda asked: page() if tries.append(1) or len(tries) > 1 else (503, {}, "")
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /no"
    for now[0] in (OLD, OLD, NEW, NEW):
        db.crawl(site.url, delay=0, refresh=True, warc=tmp_path / "own.warc.gz")
    db.ingest(tmp_path / "own.warc.gz")
    with Database(tmp_path / "copy.db") as copy:
        copy.ingest(tmp_path / "own.warc.gz")
        assert history(copy) == history(db) and len(history(db)) == 24
        assert [one.summary for one in copy.drift()] == [one.summary for one in db.drift()] != []


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kept", [0.05, 0.5, 0.9])
def test_the_records_after_a_torn_one_are_read_and_the_tear_is_named(db, read, caplog, pack, kept):
    records = [
        pack(record(f"{URL}{n}", page(f"P{n}", body=" ".join(map(spelled, range(99)))))) for n in range(6)
    ]
    records[2] = records[2][: int(len(records[2]) * kept)]
    assert read(*records).skipped == {"missing": 1}
    assert titles(db) == ["P0", "P1", "P3", "P4", "P5"] and "damaged after 2 whole pages" in caplog.text


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_a_crawl_removes_half_a_record_before_it_appends_and_nothing_else(db, serve, tmp_path, name):
    pack = gzip.compress if name.endswith("gz") else bytes
    (path := tmp_path / name).write_bytes(pack(record(URL, OLD)) + pack(record(f"{URL}torn", NEW))[:-60])
    site = serve(tree(2))
    for _ in range(2):
        db.crawl(site.url, delay=0, warc=path, max_pages=1, sitemaps=False, probe_404=False)
    with path.open("rb") as file:
        found = [one.rec_headers["WARC-Target-URI"] for one in ArchiveIterator(file, check_digests="raise")]
    assert found == [URL, f"{site.url}robots.txt", site.url, f"{site.url}p/1"]


def test_records_are_read_as_a_browser_would_have_read_their_responses(db, read, caplog):
    html = "Content-Type: text/html\r\n"
    read(
        record(f"{URL}zstd", zstandard.compress(OLD.encode()), http=html + "Content-Encoding: zstd"),
        record(f"{URL}short", OLD[:3000], http=html + "Content-Length: 99999"),
        record(f"{URL}all", "<p>All", status=206, http=html + "Content-Range: bytes 0-5/6"),
        record(f"{URL}part", OLD, status=206, http=html + "Content-Range: bytes 9-99/900"),
        record(f"{URL}segment", OLD, warc="WARC-Segment-Number: 1"),
        record(f"{URL}old", status=301, http="Location: all"),
        record(f"{URL}refresh", http=html + "Refresh: 0; url=all"),
        record(f"{URL}api", "{}", status=500, http="Content-Type: application/json"),
    )
    assert {one.url[len(URL) :]: (one.detail, one.truncated) for one in db.export()} == {
        "zstd": ("", False),
        "short": ("", True),
        "all": ("", False),
        "old": (f"moved to {URL}all", False),
        "refresh": (f"refreshes to {URL}all", False),
    }
    assert "only a range" in caplog.text and "segments" in caplog.text


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in members.items():
            package.writestr(name.replace("_", "."), content)
    return data.getvalue()


def har(**content):
    response = {"status": 200, "headers": [], "content": {"mimeType": "text/html; charset=koi8-r", **content}}
    entry = {"startedDateTime": "2025-01-01T01:00:00+01:00", "request": {"url": URL}, "response": response}
    return json.dumps(
        {"log": {"entries": [entry, entry | {"_resourceType": "xhr", "request": {"url": f"{URL}x"}}]}}
    ).encode()


TEA = page("Чай")
MHTML = (
    "From: <Saved by Blink>\nDate: Wed, 1 Jan 2025 00:00:00 -0000\nContent-Type: multipart/related; boundary=x\n\n"
    f"--x\nContent-Type: text/html; charset=utf-8\nContent-Location: {URL}\n\n{TEA}\n--x--"
).encode()
SAFARI = {"WebResourceData": TEA.encode(), "WebResourceURL": URL, "WebResourceMIMEType": "text/html"}
FILES = {
    "a.har": har(text=TEA),
    "visit.json": har(text=base64.b64encode(TEA.encode("koi8-r")).decode(), encoding="base64"),
    "a.har.gz": gzip.compress(har(text=TEA)),
    "a.wacz": zipped(a_wacz=zipped(a_warc_gz=gzip.compress(record(URL, TEA)))),
    "crawl.zip": zipped(a_warc=record(URL, TEA)),
    "a.mhtml.gz": gzip.compress(MHTML),
    "really-mhtml.html": MHTML,
    "a.webarchive": plistlib.dumps({"WebMainResource": SAFARI}, fmt=plistlib.FMT_BINARY),
    "single.html": f"<!--\n Page saved with SingleFile \n url: {URL} \n"
    f" saved date: Wed Jan 01 2025 01:00:00 GMT+0100 (CET)\n-->{TEA}".encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_each_container_gives_its_page_with_its_url_and_date_also_in_a_folder(db, tmp_path, name):
    (folder := tmp_path / "saved").mkdir()
    (folder / name).write_bytes(FILES[name])
    if "webarchive" in name:  # it holds no date
        os.utime(folder / name, (1735689600, 1735689600))
    assert (db.ingest(folder).pages, db.ingest(folder / name).unchanged) == (1, 1)
    assert [(one.url, one.title, one.fetched_at) for one in db.export()] == [
        (URL, "Чай", "2025-01-01T00:00:00Z")
    ]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.har", har(), "exported without its content"),
        ("a.har", har(text=TEA)[:-9], "not a whole HAR file"),
        ("a.zip", zipped(a_html=TEA), "a ZIP file"),
        ("a.warc.zst", zstandard.compress(record(URL, TEA)), "a compressed file"),
        ("a.mhtml", MHTML.replace(b"text/html", b"text/css"), "an MHTML file with no HTML"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_refused_by_name(read, caplog, name, data, cause):
    assert read(data, name=name).pages == 0 and cause in caplog.text


def test_an_old_save_joins_the_history_and_a_new_one_does_not_inherit_the_validators(db, serve, tmp_path):
    site = serve(
        {
            "/": lambda asked: (
                (304, {}, "") if asked.headers["If-None-Match"] else (200, {"ETag": "1"}, page("Live"))
            )
        }
    )
    db.crawl(site.url, delay=0)
    for title, age, expected in (("Old", 99 * DAY, "Live"), ("New", 0, "New")):
        (path := tmp_path / f"{title}.html").write_text(
            f"<!-- saved from url=(0022){site.url} -->{page(title)}"
        )
        os.utime(path, (time.time() - age,) * 2)
        db.ingest(path)
        assert titles(db) == [expected]
    db.crawl(delay=0, refresh=True)
    assert titles(db) == ["Live"] and len(history(db)) == 4


def test_a_future_date_is_refused_and_a_page_that_has_one_is_updated_all_the_same(db, tmp_path, caplog):
    manifest = write_manifest(tmp_path, [{"html": page("Typo"), "url": URL, "date": "2052-03-01"}])
    assert db.ingest(manifest).skipped == {"missing": 1} and "2052-03-01, is in the future" in caplog.text
    with Database(db.path, clock=lambda: 3e9) as careless:
        careless.ingest(manifest)
    db.ingest(write_manifest(tmp_path, [{"html": page("Now"), "url": URL}], "now.csv"))
    assert titles(db) == ["Now"] and sql(db, "SELECT count(*) FROM fetches WHERE fetched_at > '2050'") == [
        (0,)
    ]


def test_a_capture_with_a_session_id_joins_the_page_that_is_stored_without_one(db, read):
    read(
        record(f"{URL}?t=1", OLD),
        record(f"{URL}?t=1&sid=0a1b2c3d4e", OLD, 2),
        record(f"{URL}?t=1&sid=0a1b2c3d4f", NEW, 3),
    )
    assert [one.url for one in db.export()] == [f"{URL}?t=1", f"{URL}?t=1&sid=0a1b2c3d4f"]


@pytest.mark.parametrize(
    "text",
    [
        "Name;Homepage\nAcme.example;https://a.example\nB;b.example",
        "Site,Address,Website\nAcme.example,3 Mill Lane,a.example\nB,,https://b.example",
        "Company,Home page\nAcme.example,https://a.example\nB,https://b.example",
        "https://a.example, https://b.example",
        "a.example b.example",
        "https://a.example,https://b.example  # c.example is gone",
        "url\nhttps://a.example; https://b.example",
        "Acme.example https://a.example\nSee <https://b.example>",
    ],
)
def test_every_url_in_a_seed_list_is_taken_and_no_name(tmp_path, text):
    (tmp_path / "seeds").write_text(text)
    assert list(map(urls.from_user, read_seeds(tmp_path / "seeds"))) == [URL, "https://b.example/"]


@pytest.mark.parametrize(
    ("text", "paths", "is_unclear"),
    [
        ("URLParis,_Texas\nURLAustin,_Texas", ["Paris,_Texas", "Austin,_Texas"], False),
        ("URLa;b?f=x|y\nURLdogs'", ["a;b?f=x|y", "dogs'"], False),
        ('["URLm","URLn"]', ["m", "n"], False),
        ("See URLe. Or [this](URLf_(g)).", ["e", "f_(g)"], False),
        ('<DT><A HREF="URLh" ADD_DATE="1">Acme.example news</A>', ["h"], False),
        ("URLi,Shop,2024\nURLj,Blog,2025", ["i", "j"], True),
        ("URLmy page.html", ["my"], True),
    ],
)
def test_a_seed_ends_where_it_does_or_the_doubt_is_named(tmp_path, caplog, text, paths, is_unclear):
    (tmp_path / "seeds").write_text(text.replace("URL", URL))
    assert read_seeds(tmp_path / "seeds") == [URL + path for path in paths]
    assert bool(caplog.messages) == is_unclear


@pytest.mark.parametrize("date", [315532800, 4e9])
def test_a_file_whose_date_cannot_be_right_adds_a_page_and_replaces_none(db, tmp_path, caplog, date):
    for title in ("First", "First", "Second"):
        (path := tmp_path / f"{title}.html").write_text(f"<!-- saved from url=(0018){URL} -->{page(title)}")
        os.utime(path, (date, date))
        db.ingest(path)
    assert titles(db) == ["First"] and db.status().age_seconds < 99 and len(caplog.messages) == 1


def test_a_revisit_without_headers_may_repeat_a_failure(db, read):
    named = "WARC-Refers-To-Date: 2025-01-02T00:00:00Z"
    read(
        record(URL, OLD),
        record(URL, day=2, status=404),
        record(URL, day=3, kind="revisit", status=None, warc=named),
    )
    assert [(one.state, one.fetched_at[:10]) for one in db.export()] == [("gone", "2025-01-03")]


def test_a_page_that_quotes_a_record_and_has_odd_headers_is_archived_whole(db, serve, tmp_path):
    quoting = page("Quote") + record(URL, NEW).decode()[:300]
    site = serve({"/": (206, {"Set-Cookie": "a=1; café"}, quoting)})
    for _ in range(2):
        db.crawl(site.url, delay=0, warc=tmp_path / "a.warc", refresh=True, sitemaps=False)
    with Database(tmp_path / "copy.db") as copy:
        assert copy.ingest(tmp_path / "a.warc").skipped == {} and history(copy) == history(db)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (0, 2, 3, 1)])
def test_what_counts_as_a_change_does_not_depend_on_the_order_of_reading(db, read, order):
    for place in order:
        read(record(URL, (OLD, NEW, NEW, NEW)[place], day=place + 1))
    assert [changed for *_, changed in history(db)] == [1, 1, 0, 0]


def test_a_clock_that_has_fallen_behind_rewrites_no_history(db, serve):
    site = serve({"/": page("Before")})
    db.crawl(site.url, delay=0)
    (first,) = sql(db, "SELECT fetched_at FROM fetches")
    item = prepare(PageItem(site.url, fetched_at=1e9, status=200, body=page("After").encode()))
    db._store.clock = lambda: 1e9
    PageWriter(ModelStore(db._store)).write([item])
    assert titles(db) == ["After"] and sql(db, "SELECT min(fetched_at) FROM fetches") == [first]
