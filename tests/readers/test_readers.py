import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pageshape import PageshapeError
from pageshape.core import urls
from pageshape.readers.formats.manifests import read_manifest
from pageshape.readers.seeds import read_seeds
from pageshape.readers.sitemaps import read_sitemap
from tests.samples import FORMATS, needs_shared, page, sql, write_manifest

MANIFEST = "path,url,label,date\npages/é.html,https://a.example/1,Forum,2024-03-25\npages/b.html,b.example,forum,2024-04-01\n"


@pytest.mark.parametrize(
    "data",
    [
        MANIFEST.encode("utf-8-sig"),
        MANIFEST.encode("utf-16"),
        MANIFEST.encode("cp1252"),
        MANIFEST.replace("\n", "\r\n").replace(",", ";").encode(),
        MANIFEST.replace("\n", "\r").replace(",", "\t").encode(),
        ("sep=,\nMy pages, March\n\n" + MANIFEST.replace("\n", "\n,,,\n\n")).encode(),
        MANIFEST.replace("path,url,label,date", " Path, URL ,LABEL,Date,Notes").encode(),
        MANIFEST.replace("pages/", "pages\\").encode(),
        MANIFEST.replace("2024-03-25", "25/03/2024").replace("2024-04-01", "01/04/2024").encode(),
        MANIFEST.replace("2024-03-25", "3/25/24").replace("2024-04-01", '"April 1, 2024"').encode(),
    ],
    ids=range(10),
)
def test_a_manifest_means_the_same_however_it_was_saved(db, tmp_path, data):
    (tmp_path / "pages").mkdir()
    for name in "éb":
        (tmp_path / "pages" / f"{name}.html").write_text(page(name), encoding="utf-8")
    (tmp_path / "m.csv").write_bytes(data)
    db.init(empty=True)
    db.ingest(tmp_path / "m.csv")
    assert [(p.url, p.title, p.fetched_at[:10]) for p in db.export()] == [
        ("https://a.example/1", "é", "2024-03-25"),
        ("https://b.example/", "b", "2024-04-01"),
    ]
    assert db.learn_from(tmp_path / "m.csv").categories == {"forum": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("url,date\na.example,01/02/2024", "line 2: '01/02/2024' could be day first or month first"),
        ("file,kind\na,b", "no header row with a `path` or `url` column"),
        ("url,URL\na,b", "two columns are named url"),
        ('url,label\n"a.example,x\nb.example,y', "line 2: a quote is opened"),
    ],
)
def test_an_ambiguous_manifest_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(PageshapeError, match=message):
        read_manifest(tmp_path / "m.csv")


def test_a_manifests_url_keeps_its_spelling_and_is_found_in_any(db, tmp_path):
    written = ["http://a.example", "http://a.example/x?b=1&a=2#one", "http://a.example/x?b=1&a=2#two"]
    db.ingest(write_manifest(tmp_path, [{"html": page(url), "url": url} for url in written]))
    assert [one.url for one in db.export()] == written
    assert [one.state for one in db.classify("http://A.example:80/", written[2])] == ["ok", "ok"]
    assert written[2] not in [hit.url for hit in db.similar(written[2])]


@pytest.mark.parametrize(
    "text",
    [
        "a.example\nhttps://bücher.example/x,y\n",
        "Our sites\n\n# first\n a.example \r\n\r\nbücher.example/x,y  # second",
        'rank,domain\n1,a.example\n2,"bücher.example/x,y"',
        '1,a.example\n2,"bücher.example/x,y"',
        "Name;URL\nA;a.example\nB;bücher.example/x,y\n;",
    ],
)
def test_seed_lists_are_read_as_people_write_them(tmp_path, text):
    (tmp_path / "seeds").write_bytes(text.encode("utf-16"))
    assert list(map(urls.from_user, read_seeds(tmp_path / "seeds"))) == [
        "https://a.example/",
        "https://xn--bcher-kva.example/x,y",
    ]


@given(
    st.lists(
        st.sampled_from(
            [
                "path",
                "url",
                "date",
                "status",
                ",",
                ";",
                "\n",
                '"',
                "\t",
                "a.example",
                "1/2/3",
                "\x00",
                "é",
                "/",
                "200",
                " ",
                "~",
                "http://[",
            ]
        ),
        max_size=20,
    ).map("".join)
)
def test_any_text_is_a_manifest_or_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    for content in (text, f"path,url,date,status\n{text}"):
        path.write_text(content, encoding="utf-8")
        for read in (read_manifest, read_seeds):
            try:
                assert isinstance(read(path), list)
            except PageshapeError as error:
                assert str(error).startswith(str(path))


def test_mirrors_and_browser_saves_get_their_urls_back_and_a_second_ingest_changes_nothing(db, tmp_path):
    saved = tmp_path / "saved"
    files = {
        "www.example.com/index.html": page("Mirror"),
        "www.example.com/item.php?id=3": page("Item"),
        "www.example.com/style.css": "p {}",
        "Story.html": "<!-- saved from url=(0023)https://b.example/story -->" + page("Story"),
        "Story_files/ad.html": page("Advert"),
        "One file.mhtml": "MIME-Version: 1.0\nContent-Type: multipart/related; boundary=x\n\n--x\nContent-Type:"
        " text/html\nContent-Location: https://c.example/\n\n" + page("Single") + "\n--x--",
    }
    for name, text in files.items():
        (saved / name).parent.mkdir(parents=True, exist_ok=True)
        (saved / name).write_text(text)
    (saved / "plain.html.gz").write_bytes(gzip.compress(page("Plain").encode()))
    db.ingest(saved)
    assert {one.title: one.url for one in db.export()} == {
        "Mirror": "https://www.example.com/",
        "Item": "https://www.example.com/item.php?id=3",
        "Story": "https://b.example/story",
        "Single": "https://c.example/",
        "Plain": (saved / "plain.html.gz").as_uri(),
    }
    before = list(db._store._connection.iterdump())
    assert db.ingest(saved).unchanged == 5
    assert list(db._store._connection.iterdump()) == before


def test_an_older_capture_joins_the_history_without_replacing_the_page(db, tmp_path):
    for year in (2024, 2020):
        db.ingest(
            write_manifest(
                tmp_path, [{"html": page(f"In {year}"), "url": "a.example", "date": f"{year}-01-01"}]
            )
        )
    assert next(db.export()).title == "In 2024" and sql(db, "SELECT count(*) FROM fetches") == [(2,)]


@needs_shared
def test_every_sample_archive_is_read_and_reading_it_twice_changes_nothing(db, caplog):
    for path in sorted((FORMATS / "archives").glob("*/*")):
        caplog.clear()
        summary = db.ingest(path, workers=1)
        without_html = any(
            part in path.name for part in (".wat", ".wet", "post-test", "warcinfo", "space-in", "digest")
        )
        assert (
            summary.pages + summary.unchanged > 0
            or (without_html and "no HTML" in caplog.text)
            or ("trunc" in path.name and "truncated" in caplog.text)
        ), path
    assert "not-html" not in db.status().states
    fetches = sql(db, "SELECT url, fetched_at FROM fetches")
    assert ("http://example.com/", "2014-02-16T05:02:21Z") in fetches
    assert (
        db.ingest(FORMATS / "archives").pages == 0
        and sql(db, "SELECT url, fetched_at FROM fetches") == fetches
    )


@needs_shared
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_truncated_archive_yields_what_is_whole_and_says_so(db, tmp_path, caplog, pack):
    data = pack((FORMATS / "archives" / "py-wacz" / "example-iana.warc").read_bytes())
    (tmp_path / "cut.warc").write_bytes(data[: len(data) * 9 // 10])
    assert db.ingest(tmp_path / "cut.warc").pages > 3
    assert "cut.warc: truncated or damaged" in caplog.text


@needs_shared
def test_every_sample_sitemap_lists_urls():
    found = {
        path.name: read_sitemap(path.read_bytes(), "https://a.example/")
        for path in (FORMATS / "sitemaps").iterdir()
    }
    assert all(one.listed for one in found.values()) and len(found) == 16
    assert [name for name, one in found.items() if one.is_index] == ["sitemap.index.xml"]
