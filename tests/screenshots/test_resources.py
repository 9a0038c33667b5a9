"""What a saved page is given to be drawn with. None of it needs a browser."""

import base64
import gzip
import json
import plistlib
import zipfile
from contextlib import closing

import pytest

from pageshape.screenshots import planning
from pageshape.screenshots.gathering import gather
from pageshape.screenshots.saved import SavedResources
from pageshape.store import pages
from tests.samples import record, sql
from tests.screenshots.designs import LIGHT, archive, css, site, story

URL = "https://news.example/story/1"


def given(db, url=None):
    """The bodies that the browser would get, and why the other stylesheets are missing."""
    row = pages.find(db._store, url or next(db.export()).url)
    with closing(SavedResources(db._store)) as saved:
        html = db.html(row.url)
        found = gather(html, saved.supply(row, html))
    return [one.body.decode() for one in found.job.resources.values() if one.body], list(
        found.missing.values()
    )


def test_an_archive_gives_imports_redirects_and_compressed_stylesheets(db, tmp_path):
    zipped = "Content-Type: text/css\r\nContent-Encoding: gzip"
    records = [
        record("https://cdn.example/v2/a.css", gzip.compress(b'@import "b.css";'), http=zipped),
        record(URL, story(1, "/old.css")),
        record("https://news.example/old.css", status=301, http="Location: https://cdn.example/v2/a.css"),
        record("https://cdn.example/v2/b.css", "@import 'a.css'; p { background: url(i.svg) }", http="A: b"),
        record("https://cdn.example/v2/i.svg", "<svg/>", http="Content-Type: image/svg+xml"),
    ]
    with zipfile.ZipFile(tmp_path / "crawl.wacz", "w") as package:
        package.writestr("archive/data.warc", b"".join(records))
    db.ingest(tmp_path / "crawl.wacz")
    bodies, missing = given(db, URL)
    assert (len(bodies), bodies[-1], missing) == (3, "<svg/>", [])


def test_a_page_gets_the_stylesheet_of_its_own_time_and_else_one_from_an_archive_beside_it(db, tmp_path):
    db.ingest(archive(tmp_path / "1.warc", site("p { top: 1px }")))
    db.ingest(archive(tmp_path / "2.warc", {"/story/1": story(1)}, day=2))
    db.ingest(archive(tmp_path / "9.warc", {"/story/2": story(2), "/site.css": css("p { top: 9px }")}, day=9))
    assert given(db, URL) == (["p { top: 1px }"], [])
    assert given(db, "https://news.example/story/2") == (["p { top: 9px }"], [])
    (tmp_path / "2.warc").unlink()
    assert given(db, URL)[1] == [f"there is no file at {tmp_path / '2.warc'} any more"]


@pytest.mark.parametrize(
    "names",
    ["WARC-Payload-Digest: sha1:A", "WARC-Refers-To-Target-URI: {}\nWARC-Refers-To-Date: 2025-01-01"],
)
def test_a_revisited_stylesheet_is_the_one_that_it_repeats(db, tmp_path, names):
    first, sheet, kind = (
        "https://news.example/old.css",
        "https://news.example/site.css",
        "Content-Type: text/css",
    )
    (tmp_path / "1.warc").write_bytes(
        record("https://news.example/", story(0))
        + record(first, "p { top: 1px }", http=kind, warc="WARC-Payload-Digest: sha1:A")
        + record(sheet, "p { top: 2px }", day=2, http=kind, warc="WARC-Payload-Digest: sha1:B")
    )
    revisit = record(sheet, day=3, kind="revisit", http=kind, warc=names.format(first))
    (tmp_path / "2.warc").write_bytes(record(URL, story(1), day=3) + revisit)
    db.ingest(tmp_path / "1.warc", tmp_path / "2.warc")
    assert given(db, URL) == (["p { top: 1px }"], [])


def test_a_manifest_may_name_an_archive(db, tmp_path):
    archive(tmp_path / "a.warc", site())
    (tmp_path / "list.csv").write_text(f"path,url\na.warc,{URL}\na.warc,https://news.example/other\n")
    summary = db.ingest(tmp_path / "list.csv")
    assert (summary.pages, summary.skipped, given(db)) == (1, {"missing": 1}, ([LIGHT], []))


def mhtml():
    return (
        'Content-Type: multipart/related; boundary="x"\n\n--x\nContent-Type: text/html\n'
        f"Content-Location: {URL}\n\n{story(1, 'cid:css-1@mhtml.blink')}\n--x\nContent-Type: text/css\n"
        f"Content-Location: cid:css-1@mhtml.blink\n\n{LIGHT}\n--x--\n"
    ).encode()


def webarchive():
    def part(url, kind, text):
        return {"WebResourceURL": url, "WebResourceMIMEType": kind, "WebResourceData": text.encode()}

    sheet = part("https://news.example/site.css", "text/css", LIGHT)
    return plistlib.dumps({"WebMainResource": part(URL, "text/html", story(1)), "WebSubresources": [sheet]})


def har():
    def entry(url, kind, text):
        content = {"mimeType": kind, "encoding": "base64", "text": base64.b64encode(text.encode()).decode()}
        response = {"status": 200, "content": content}
        return {"startedDateTime": "2025-01-01T00:00:00Z", "request": {"url": url}, "response": response}

    entries = [entry(URL, "text/html", story(1)), entry("https://news.example/site.css", "text/css", LIGHT)]
    return json.dumps({"log": {"entries": entries}}).encode()


@pytest.mark.parametrize("make", [mhtml, webarchive, har])
def test_one_file_gives_its_own_stylesheets(db, tmp_path, make):
    (file := tmp_path / f"saved.{make.__name__}").write_bytes(make())
    db.ingest(file)
    assert given(db) == ([LIGHT], [])


@pytest.mark.parametrize(
    "sheet",
    ["../secret.css", "/../secret.css", "..%2fsecret.css", "%2e%2e/secret.css", "link.css", "out/secret.css",
     ".hidden.css", "file://{root}/secret.css", "/{root}/secret.css", "http://../secret.css", "a%00.css",
     "x.css?/../../secret.css"],
)  # fmt: skip
def test_a_saved_page_reads_nothing_outside_its_folder(db, tmp_path, sheet):
    (folder := tmp_path / "saved").mkdir()
    for secret in (tmp_path / "secret.css", folder / ".hidden.css"):
        secret.write_text("secret")
    (folder / "link.css").symlink_to(tmp_path / "secret.css")
    (folder / "out").symlink_to(tmp_path)
    (folder / "own.css").write_text(LIGHT)
    own = "<link rel=stylesheet href=own.css>"
    (folder / "page.html").write_text(story(1, sheet.format(root=tmp_path), body=own))
    db.ingest(folder / "page.html")
    assert given(db)[0] == [LIGHT]


def test_a_page_that_a_browser_saved_reads_only_its_own_files(db, tmp_path):
    (tmp_path / "My page_files").mkdir()
    (tmp_path / "My page_files" / "css2").write_text(LIGHT)
    (tmp_path / "My pages").mkdir()
    (tmp_path / "My pages" / "other.css").write_text("secret")
    html = story(1, "./My page_files/css2", body="<link rel=stylesheet href='My pages/other.css'>")
    (tmp_path / "My page.html").write_text(f"<!-- saved from url=(0028){URL} -->{html}")
    db.ingest(tmp_path / "My page.html")
    assert given(db) == ([LIGHT], ["not in the page's folder"])


@pytest.mark.parametrize("sheet", ["/a.css?v=2", "../a.css%3Fv=2", "https://news.example.com/a.css?v=2"])
def test_a_mirror_gives_the_files_that_wget_named(db, tmp_path, sheet):
    (host := tmp_path / "mirror" / "news.example.com" / "story").mkdir(parents=True)
    (host / "1.html").write_text(story(1, sheet))
    (host.parent / "a.css?v=2").write_text(LIGHT)
    db.ingest(tmp_path / "mirror")
    assert given(db) == ([LIGHT], [])


def test_only_stylesheets_that_are_for_fonts_alone_are_passed_over(db, tmp_path):
    fonts = "<link rel=stylesheet href=//fonts.googleapis.com/css><link rel=stylesheet href=/font-awesome.min.css>"
    bundle = "/min?f=font-awesome.css,site.css"
    db.ingest(archive(tmp_path / "a.warc", {"/": story(1, bundle, body=fonts), bundle: css(LIGHT)}))
    assert given(db) == ([LIGHT], [])


def test_the_entry_page_and_one_page_of_each_template_are_queued_once(filled):
    for _ in range(2):
        planning.plan(filled._store, "shop.example")
    queued = sql(
        filled, "SELECT url, template FROM look_queue JOIN page ON page.id = look_queue.page ORDER BY ticket"
    )
    assert queued[0][0] == "https://shop.example/"
    assert sorted(template for _, template in queued) == sorted(
        one.template for one in filled.templates("shop.example")
    )


def test_without_a_browser_pages_are_stored_and_one_line_says_what_to_do(run, tmp_path, serve, monkeypatch):
    monkeypatch.setenv("PAGESHAPE_BROWSER", "no-such-browser")
    web = serve(site())
    for command in (["ingest", archive(tmp_path / "a.warc", site())], ["crawl", web.url, "--delay", 0]):
        ran = run(*command, "--look")
        assert ran.status == 0 and "Stored 7 " in ran.err and ran.err.count("needs Chromium") == 1
    assert "/site.css" not in web.paths
    assert (ran := run("look")).status == 1 and "needs Chromium" in ran.err
    assert "`pageshape look --search" in run("search", "dark background").err
    assert "has not been drawn" in run("screenshot", web.url).err
    assert run("crawl", "--look", "--no-keep-html").status == 2
