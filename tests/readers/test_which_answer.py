"""Only a GET's final answer for a page, with its true date, is a capture of it."""

import io
import json
import zipfile
from itertools import permutations

import pytest

from pageshape import extract
from tests.samples import article, exchange, record, sql, titles

URL = "https://a.example/"


@pytest.fixture
def ingest_records(db, tmp_path):
    def ingest(*records, name="a.warc"):
        (tmp_path / name).write_bytes(b"".join(records))
        return db.ingest(tmp_path / name, workers=1)

    return ingest


@pytest.mark.parametrize("is_linked", [True, False])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("method", "asked_with"),
    [
        ("POST", ""),
        ("HEAD", ""),
        ("GET", "Sec-Fetch-Dest: empty"),
        ("GET", "X-Requested-With: XMLHttpRequest"),
    ],
)
def test_the_answer_to_another_request_does_not_replace_a_page(
    db, ingest_records, method, asked_with, order, is_linked
):
    ingest_records(
        *exchange(URL, article("tea"), is_linked=is_linked)[::order],
        *exchange(URL, article("basket"), method, asked_with, is_linked, day=2)[::order],
        *exchange(f"{URL}b", article("jam"), "GET", "Sec-Fetch-Dest: document", is_linked)[::order],
    )
    assert titles(db) == ["jam", "tea"] and len(sql(db, "SELECT * FROM fetches")) == 2


def test_requests_are_matched_with_their_answers_where_they_are_interleaved(db, ingest_records):
    get, post = exchange(URL, article("tea")), exchange(URL, article("basket"), "POST", day=2)
    ingest_records(get[0], post[0], get[1], post[1])
    assert titles(db) == ["tea"]


def test_headers_without_their_body_do_not_empty_a_page(db, ingest_records):
    head = record(URL, day=2, http="Content-Type: text/html\r\nContent-Length: 900")
    assert ingest_records(record(URL, article("tea")), head).skipped == {"missing": 1} and titles(db) == [
        "tea"
    ]


def test_interim_answers_are_passed_over(db, ingest_records):
    final = f"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{article('tea')}"
    alone = record(URL, day=2, status=103, http="Link: </a.css>")
    ingest_records(record(URL, final, status=103, http="Link: </a.css>"), alone)
    assert titles(db) == ["tea"] and sql(db, "SELECT status FROM fetches") == [(200,)]


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("confirms", ['ETag: W/"2"', "Server: none"])
def test_a_304_confirms_the_same_version_in_any_order(db, tmp_path, order, confirms):
    records = [
        record(URL, article("old"), 1, http='Content-Type: text/html\r\nETag: "1"'),
        record(URL, article("new"), 2, http='Content-Type: text/html\r\nETag: "2-gzip"'),
        record(URL, day=3, status=304, http=confirms),
    ]
    for place, number in enumerate(order):
        (tmp_path / f"{place}.warc").write_bytes(records[number])
    db.ingest(*(tmp_path / f"{place}.warc" for place in range(3)), workers=1)
    assert sql(db, "SELECT title, fetched_at FROM pages") == [("new", "2025-01-03T00:00:00Z")]
    assert sql(db, "SELECT status FROM fetches ORDER BY fetched_at") == [(200,), (200,), (304,)]
    assert db.html(URL) == article("new")


def test_a_304_for_a_version_that_is_not_stored_does_not_make_the_page_fresh(db, ingest_records):
    old = record(URL, article("old"), http='Content-Type: text/html\r\nETag: "1"')
    confirmed = exchange(URL, "", asked_with='If-None-Match: "2"', day=3, status=304, http="Server: none")
    assert ingest_records(old, *confirmed).skipped == {"missing": 1}
    assert sql(db, "SELECT fetched_at FROM pages") == [("2025-01-01T00:00:00Z",)]


def test_a_wacz_gives_the_pages_that_it_lists_and_where_they_redirect(db, ingest_records, caplog):
    warc = [
        record(f"{URL}new", article("jam")),
        record(f"{URL}old", status=301, http="Location: /new"),
        record("https://adverts.example/", article("flights")),
        record("https://adverts.example/pixel", status=302, http="Content-Type: text/html\r\nLocation: /"),
        record(URL, article("tea")),
        record(URL, article("scrap"), day=2, warc="WARC-Resource-Type: xhr"),
    ]
    with zipfile.ZipFile(data := io.BytesIO(), "w") as package:
        package.writestr("archive/data.warc", b"".join(warc))
        package.writestr(
            "pages/pages.jsonl", '{"format": "json-pages-1.0"}\n' + json.dumps({"url": f"{URL}#top"})
        )
        package.writestr("pages/extraPages.jsonl", json.dumps({"url": f"{URL}old"}))
    ingest_records(data.getvalue(), name="a.wacz")
    assert titles(db) == ["jam", "tea"] and db.status().sites == 1
    assert "HTML at 1 URLs that are not in its list of pages" in caplog.text


def test_a_har_leaves_out_frames_and_ranges(db, ingest_records):
    def entry(url, title, purpose="document", status=200):
        return {
            "startedDateTime": "2025-01-01T00:00:00Z",
            "request": {
                "method": "GET",
                "url": url,
                "headers": [{"name": "sec-fetch-dest", "value": purpose}],
            },
            "response": {"status": status, "content": {"mimeType": "text/html", "text": article(title)}},
        }

    entries = [entry(URL, "tea"), entry(f"{URL}advert", "flights", "iframe"), entry(URL, "half", status=206)]
    ingest_records(json.dumps({"log": {"entries": entries}}).encode(), name="a.har")
    assert titles(db) == ["tea"]


@pytest.mark.parametrize(
    ("content_type", "state"),
    [
        ("text/html, text/html", "ok"),
        ("text/html,charset=utf-8", "ok"),
        ("text/html charset=utf-8", "ok"),
        ("text/plain, text/html, */*", "ok"),
        ("html", "ok"),
        ("text/html, image/png", "not-html"),
        ('text/plain; note=", text/html"', "not-html"),
    ],
)
def test_the_type_is_the_one_that_a_browser_would_take(content_type, state):
    assert extract(article("tea").encode(), URL, content_type).state == state
