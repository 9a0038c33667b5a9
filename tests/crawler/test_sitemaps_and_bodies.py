import gzip
import itertools
import zlib

import brotli
import pytest
import zstandard

from pageshape.core import codings, limits
from pageshape.crawler import robots
from pageshape.readers.sitemaps import read_sitemap
from tests.samples import moved, page, spelled, sql, states, titles

pytestmark = pytest.mark.thorough

LONG = page("Long", body="".join(f"<p>{spelled(n * 7919)}</p>" for n in range(40_000))).encode()
PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstandard.compress,
}


def urlset(*addresses):
    return f"<?xml version='1.0'?><urlset>{''.join(f'<url><loc>{one}</loc></url>' for one in addresses)}</urlset>"


@pytest.mark.parametrize(
    "body",
    [
        urlset("/?a=1&b=2", "/?c=é&amp;d=4").encode(),
        urlset("<![CDATA[/?a=1&b=2]]>", "/?c=&eacute;&#38;d=4").encode(),
        urlset("/?a=1&b=2", "/?c=é&d=4").encode("utf-16"),
        ("\nWarning: PHP said so\n" + urlset("/?a=1&b=2", "\n /?c=é&d=4\n")).encode(),
        "# pages\r\nhttps://a.example/?a=1&b=2\r\n\r\nhttps://a.example/?c=é&d=4".encode("utf-8-sig"),
    ],
    ids=range(5),
)
def test_a_sitemap_means_the_same_however_it_was_written(body):
    listed = list(read_sitemap(body, "https://a.example/map").listed)
    assert listed == ["https://a.example/?a=1&b=2", "https://a.example/?c=%C3%A9&d=4"]


def test_a_sitemap_may_be_long_and_one_that_is_cut_says_so():
    body = gzip.compress(urlset(*(f"/{n}" for n in range(60_000))).encode())
    whole, cut = (read_sitemap(data, "https://a.example/") for data in (body, body[:5000]))
    assert (len(whole.listed), whole.problem) == (60_000, "")
    assert cut.listed == whole.listed[: len(cut.listed)] != () and cut.problem == "it is cut short"


def test_sitemaps_are_read_wherever_they_are_and_those_that_fail_are_named(db, serve, caplog):
    site, cdn = serve({"/": page("Home"), "/a": page("A"), "/b": page("B")}), serve({})
    large = urlset(f"{site.url}b").replace(
        "</url>", f"</url><!--{' ' * 1000}-->" + f"<x>{' ' * 1000}</x>" * 35_000
    )
    cdn.pages |= {
        "/old.xml": moved("/index.xml"),
        "/index.xml": f"<sitemapindex><sitemap><loc>{cdn.url}map</loc></sitemap></sitemapindex>",
        "/map": urlset(f"{site.url}a", f"{cdn.url}own"),
    }
    named = (f"{cdn.url}old.xml", "/large.xml", "/gone.xml", "/")
    site.pages |= {"/robots.txt": "".join(f"Sitemap: {one}\n" for one in named), "/large.xml": large}
    db.crawl(site.url, delay=0)
    assert titles(db) == ["A", "B", "Home"]
    assert [asked.path for asked in cdn.log] == ["/robots.txt", "/old.xml", "/index.xml", "/map"]
    assert caplog.messages == [f"skipped the sitemap {site.url}gone.xml: HTTP 404"]


@pytest.mark.parametrize("name", PACKERS)
def test_each_coding_is_undone_within_a_limit_and_a_cut_is_noticed(name):
    packed = PACKERS[name](LONG)
    assert codings.decompress(packed, name.upper(), len(LONG)) == (LONG, False)
    assert 1000 < len(codings.decompress(packed, name, 1000).body) < len(LONG)
    start, is_cut = codings.decompress(packed[: len(packed) * 2 // 3], name, len(LONG))
    assert is_cut and LONG.startswith(start)
    assert codings.decompress(LONG, name, len(LONG)) == (LONG, False)


def test_cut_endless_and_oddly_served_bodies_are_each_known_for_what_they_are(db, serve):
    pages = {
        "/cut": (200, {"Content-Encoding": "gzip", "ETag": "1"}, gzip.compress(LONG)[:2000]),
        "/zstd": (200, {"Content-Encoding": "zstd"}, zstandard.compress(page("Z").encode())),
        "/range": (206, {"Content-Range": "bytes 0-99/900"}, page("Range")),
        "/endless": lambda asked: (200, {"Connection": "close"}, itertools.repeat(b"<p>" * 100_000, 999)),
        "/header": (200, {"Link": "x" * (limits.MAX_HEADER_BYTES // 2)}, page("Header")),
        "/future": (200, {"Last-Modified": "Fri, 01 Mar 2052 00:00:00 GMT"}, page("Future")),
    }
    site = serve({"/": page("Home", *pages), **pages})
    db.crawl(site.url, delay=0)
    assert states(db, site) == dict.fromkeys(["/", *pages], "ok") | {"/endless": "too-large"}
    assert {one.title for one in db.export() if one.truncated} == {"Long", "Range"}
    assert sql(db, "SELECT count(etag) + count(modified) FROM frontier") == [(0,)]


@pytest.mark.parametrize(
    ("agent", "group", "is_ours"),
    [
        ("Site2Map/1.0", "site2map", True),
        ("Site2Map/1.0", "Site2Map/2.0 # ours", True),
        ("Mozilla/5.0 (compatible; archive.org_bot +x)", "archive.org_bot", True),
        ("360Spider", "360Spider", True),
        ("Site2Map/1.0", "Site", False),
        ("Site/1.0", "Site2Map", False),
        ("Site/1.0", "us", False),
    ],
)
def test_a_robots_group_is_ours_if_it_has_our_whole_name(agent, group, is_ours):
    assert robots.Rules(f"User-agent: {group}\nDisallow: /", agent).allow("http://a.example/") != is_ours


@pytest.mark.parametrize(
    "naming",
    [
        {"scrapy": {"USER_AGENT": "Audit9/1"}},
        {"scrapy": {"DEFAULT_REQUEST_HEADERS": {"User-Agent": "Audit9/1"}}},
        {"headers": {"user-agent": "Audit9/1"}},
    ],
)
def test_robots_txt_is_matched_with_the_name_that_is_sent(db, serve, naming):
    site = serve({"/robots.txt": "User-agent: Audit9\nDisallow: /"})
    assert db.crawl(site.url, delay=0, **naming).skipped == {"disallowed": 1}
    assert {asked.headers["User-Agent"] for asked in site.log} == {"Audit9/1"}


def test_two_sites_may_keep_their_sitemaps_on_one_host(db, serve):
    cdn = serve({})
    for name in "ab":
        site = serve({"/": page("Home"), "/x": page(name), "/robots.txt": f"Sitemap: {cdn.url}{name}"})
        cdn.pages[f"/{name}"] = urlset(f"{site.url}x")
        db.crawl(site.url, delay=0)
    assert titles(db) == ["Home", "Home", "a", "b"]


def test_a_file_of_comments_is_no_sitemap_and_many_gzip_members_are_one_body():
    assert read_sitemap(b"# a comment\r\n" * 500, "https://a.example/") is None
    assert codings.gunzip(gzip.compress(b"a") * 50_000, 10**7) == (b"a" * 50_000, False)


def test_a_seed_that_is_a_sitemap_is_read_whatever_its_type_and_is_never_a_page(db, serve):
    site = serve({"/a": page("A")})
    listing = 200, {"ETag": "1"}, urlset(f"{site.url}a")
    site.pages["/map.php"] = lambda asked: (304, {}, "") if asked.headers["If-None-Match"] else listing
    assert [db.crawl(f"{site.url}map.php", delay=0, refresh=True).skipped for _ in range(2)] == [{}, {}]
    assert states(db, site) == {"/a": "ok"}


@pytest.mark.slow
def test_a_page_with_odd_headers_is_stored_as_a_browser_shows_it(db, serve):
    odd = {"/name": {"X Powered By": "hand"}, "/type": {"Content-Type": ["text/plain", "text/html"]}}
    site = serve({"/": page("Home", *odd)} | {path: (200, one, page(path)) for path, one in odd.items()})
    summary = db.crawl(site.url, delay=0)
    assert states(db, site) == dict.fromkeys(["/", *odd], "ok")
    assert not [name for name in summary.stats if name.startswith("spider_exceptions")]
