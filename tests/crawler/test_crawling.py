import gzip
import ssl
import threading
import time

import psutil
import pytest

from pageshape import Database, PageshapeError
from pageshape.core import limits
from pageshape.crawler.outcomes.retry import next_interval
from pageshape.crawler.settings import CrawlSettings
from tests.samples import SITES, page, sql, start, states, tree
from tests.servers import unused_port, wait_until


def test_every_reachable_page_is_fetched_and_stored_once_and_a_rerun_fetches_nothing(db, serve):
    site = serve(pages := SITES["shop.example"])
    summary = db.crawl(site.url, delay=0)
    assert sorted(site.paths) == sorted(pages) and summary.pages == len(pages)
    assert states(db, site) == dict.fromkeys(pages, "ok")
    assert {one.site for one in db.export()} == {site.name}
    assert all(asked.headers["User-Agent"].startswith("pageshape/") for asked in site.log)
    site.log.clear()
    assert db.crawl(site.url, delay=0).total == 0 and not site.log


def test_depth_and_budget_hold_and_a_later_crawl_goes_on(db, serve):
    site = serve(tree(60))
    assert db.crawl(site.url, delay=0, depth=1).pages == 9
    assert db.crawl(site.url, delay=0, max_pages=20).pages == 20
    assert db.crawl(delay=0).pages == 31
    assert len(site.paths) == len(set(site.paths)) == 60


def test_scope_and_patterns_decide_what_is_followed(db, serve):
    other = serve({"/": page("Other")})
    site = serve({"/": page("Home", "/keep/1", "/keep/old", "/drop", other.url), "/keep/1": page()})
    db.crawl(site.url, delay=0, include=["/keep/"], exclude=["old$"])
    assert site.paths == ["/", "/keep/1"] and not other.log
    db.crawl(site.url, delay=0, scope="web")
    assert other.paths == ["/"]


def test_failures_redirects_and_junk_are_recorded_and_the_rest_goes_on(db, serve):
    site = serve(
        {
            "/moved": (301, {"Location": "/new"}, ""),
            "/new": page("New"),
            "/refresh": '<meta http-equiv="refresh" content="0; url=/new">',
            "/to-file": (302, {"Location": "file:///etc/hostname"}, ""),
            "/broken": (500, {}, ""),
            "/loop": (302, {"Location": "/pool"}, ""),
            "/pool": (302, {"Location": "/loop"}, ""),
            "/image": (200, {"Content-Type": "image/png"}, b"\x89PNG"),
            "/bomb": (
                200,
                {"Content-Encoding": "gzip"},
                gzip.compress(b" " * (limits.MAX_BODY_BYTES + 9), 1),
            ),
            "/huge": (200, {"Content-Length": limits.MAX_BODY_BYTES + 1}, ""),
            "/wall": "<title>Just a moment...</title>",
        }
    )
    site.pages["/"] = page("Home", *(path for path in site.pages if path != "/pool"), "/missing")
    db.crawl(site.url, delay=0)
    assert states(db, site) == {
        "/": "ok", "/new": "ok", "/moved": "redirect", "/refresh": "redirect", "/to-file": "error", "/broken": "error",
        "/loop": "redirect", "/pool": "error", "/image": "not-html", "/bomb": "too-large", "/huge": "too-large",
        "/wall": "blocked", "/missing": "gone",
    }  # fmt: skip
    assert all((one.category is None) == (one.state != "ok") for one in db.export())
    assert {
        "host": site.name,
        "state": "error",
        "reason": "HTTP 500",
        "pages": 1,
        "example": f"{site.url}broken",
    } in db.status().errors


def test_a_page_that_insists_on_a_session_id_or_a_cookie_is_still_read(db, serve):
    site = serve(
        {
            "/": (302, {"Location": "/;jsessionid=1F"}, ""),
            "/;jsessionid=1F": page("Home", "/cookie", "/never"),
            "/cookie": lambda asked: (
                page()
                if asked.headers["Cookie"] == "a=1"
                else (302, {"Location": "/cookie", "Set-Cookie": "a=1; Path=/"}, "")
            ),
            "/never": (302, {"Location": "/never"}, ""),
        }
    )
    db.crawl(site.url, delay=0)
    assert states(db, site) == {"/": "ok", "/cookie": "ok", "/never": "error"}


@pytest.mark.slow
def test_a_run_of_broken_pages_does_not_cost_the_good_ones(db, serve):
    site = serve({"/": page("Home", *(f"/x/{n}" for n in range(16)))})
    site.pages |= {f"/x/{n}": (500, {}, "") if n < 13 else page() for n in range(16)}
    assert db.crawl(site.url, delay=0, max_pages=4).pages == 4


def test_a_redirect_that_turns_round_is_no_loop(db, serve):
    site = serve({"/": page("Home", "/a"), "/a": (301, {"Location": "/a/"}, ""), "/a/": page()})
    db.crawl(site.url, delay=0)
    site.pages |= {"/a": page(), "/a/": (301, {"Location": "/a"}, "")}
    db.crawl(site.url, delay=0, refresh=True)
    assert states(db, site) == {"/": "ok", "/a": "ok", "/a/": "redirect"}


@pytest.mark.slow
def test_a_site_that_comes_to_redirect_to_a_parked_page_is_unavailable(db, serve):
    site = serve(tree(3))
    db.crawl(site.url, delay=0)
    site.pages = dict.fromkeys(tree(3), (302, {"Location": "/lander"}, "")) | {
        "/lander": "<h1>Buy this domain</h1>"
    }
    wait_until(lambda: db.status().age_seconds > 1)
    for _ in range(2):
        db.crawl(site.url, delay=0, refresh=True)
    assert [(event.kind, "parked" in event.summary) for event in db.drift()] == [("unavailable", True)]


def test_a_later_crawl_follows_its_own_patterns_and_depth(db, serve):
    site = serve(tree(30))
    db.crawl(site.url, delay=0, depth=1, exclude=["/p/1$"])
    assert db.crawl(delay=0, depth=0).pages == 0
    db.crawl(site.url, delay=0)
    assert db.status().pages == 30


def test_a_seed_that_redirects_to_another_site_is_crawled_there(db, serve):
    new = serve(tree(5))
    assert db.crawl(serve({"/": (301, {"Location": new.url}, "")}).url, delay=0).pages == 5


def test_a_certificate_that_cannot_be_verified_is_refused(db, serve, tmp_path):
    from datetime import datetime

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = (ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=127.0.0.1"))
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2090, 1, 1)
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "tls.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "tls.pem")
    site = serve(tree(1), tls=context)
    db.crawl(site.url, delay=0)
    assert not site.log and "certificate" in next(db.export()).detail
    assert db.crawl(site.url, delay=0, scrapy={"DOWNLOAD_VERIFY_CERTIFICATES": False}).pages == 1


def test_revisits_are_conditional_keep_history_and_keep_the_users_label(db, serve):
    version = {"/": 1, "/b": 1}

    def answer(asked):
        if asked.path not in version:
            return None
        tag = f'"{version[asked.path]}"'
        return (
            (304, {}, "")
            if asked.headers["If-None-Match"] == tag
            else (200, {"ETag": tag}, page(f"v{tag}", "/b"))
        )

    site = serve(answer)
    db.crawl(site.url, delay=0)
    db.learn("mine", site.url)
    assert db.crawl(site.url, delay=0, refresh=True).unchanged == 2
    assert sql(db, "SELECT html NOT NULL FROM label") == [(1,)]
    version["/"] = 2
    summary = db.crawl(site.url, delay=0, refresh=True)
    assert (summary.pages, summary.unchanged) == (1, 1)
    assert sql(db, "SELECT status, changed FROM fetches WHERE url LIKE '%/b'") == [
        (200, 1),
        (304, 0),
        (304, 0),
    ]
    assert (next(db.export()).category, next(db.export()).title) == ("mine", 'v"2"')
    del version["/b"]
    db.crawl(site.url, delay=0, refresh=True)
    assert states(db, site)["/b"] == "gone"


def test_the_interval_follows_change_within_the_users_bounds():
    settings = CrawlSettings(min_interval=100, max_interval=900)
    steps = [
        (None, True, True),
        (None, True, False),
        (300, True, False),
        (300, False, False),
        (120, True, False),
        (800, False, False),
    ]
    assert [next_interval(*step, settings) for step in steps] == [100, 300, 150, 450, 100, 900]


def test_a_watch_revisits_takes_new_seeds_prunes_and_allows_search_and_teaching(db, serve):
    site, added = (
        serve(lambda asked: page(f"News {time.time()}") if asked.path == "/" else None),
        serve(tree(3)),
    )
    db.init()
    stop = threading.Event()
    options = {"watch": True, "delay": 0, "max_interval": 0.05, "keep_fetches": 10, "stop": stop}
    watcher = threading.Thread(target=lambda: Database(db.path).crawl(site.url, **options))
    watcher.start()
    try:
        wait_until(lambda: db.status().pages)
        assert db.status().crawler["running"]
        with pytest.raises(PageshapeError, match="another crawler"):
            db.crawl(site.url)
        db.learn("mine", site.url)
        db.add_seeds(added.url)
        wait_until(lambda: db.status().pages == 4 and len(site.paths) > 13)
        assert db.search("mine").pages[0].url == site.url
    finally:
        stop.set()
        watcher.join()
    assert sql(db, "SELECT count(*) FROM fetches WHERE url = ?", site.url) == [(10,)]
    assert not db.status().crawler["running"]


def test_urls_are_found_in_sitemap_indexes_gzip_text_and_feeds(db, serve):
    site = serve({path: page(path) for path in ("/a", "/b", "/c")})
    xml = {"Content-Type": "application/xml"}
    listed = "".join(
        f"<sitemap><loc>{site.url}{name}</loc></sitemap>" for name in ("index.xml", "a.xml.gz", "b.txt")
    )
    site.pages |= {
        "/": '<link rel=alternate type="application/rss+xml" href=/feed><p>Home',
        "/robots.txt": f"Sitemap: {site.url}index.xml",
        "/index.xml": (200, xml, f"<sitemapindex>{listed}</sitemapindex>"),
        "/a.xml.gz": (
            200,
            {"Content-Type": "application/gzip"},
            gzip.compress(f"<urlset><url><loc>{site.url}a</loc></url></urlset>".encode()),
        ),
        "/b.txt": (200, {"Content-Type": "text/plain"}, f"{site.url}b\n"),
        "/feed": (200, xml, f"<rss><channel><item><link>{site.url}c</link></item></channel></rss>"),
    }
    db.crawl(site.url, delay=0)
    assert set(states(db, site)) == {"/", "/a", "/b", "/c"} and site.paths.count("/index.xml") == 1


def test_settings_come_from_a_toml_file_and_a_crawl_can_be_written_to_warc(db, serve, tmp_path):
    site = serve(tree(9))
    config = tmp_path / "crawl.toml"
    config.write_text(
        f'seeds = ["{site.url}"]\ndelay = 0\nmax-pages = 4\nuser_agent = "AuditBot/2"\nwarc ='
        ' "out.warc.gz"\n[headers]\nX-Key = "k"'
    )
    assert db.crawl(config=config).pages == 4 and db.crawl(config=config, max_pages=9).pages == 5
    assert {(asked.headers["User-Agent"], asked.headers["X-Key"]) for asked in site.log} == {
        ("AuditBot/2", "k")
    }
    with Database(tmp_path / "copy.db") as copy:
        copy.ingest(tmp_path / "out.warc.gz")
        assert {(p.url, p.title, p.fetched_at) for p in copy.export() if p.state == "ok"} == {
            (p.url, p.title, p.fetched_at) for p in db.export()
        }
    config.write_text("dealy = 2")
    with pytest.raises(PageshapeError, match=r"crawl\.toml.*did you mean delay"):
        db.crawl(config=config)


def test_requests_go_through_the_proxy(db, serve):
    site = serve({})
    proxy = serve(lambda asked: page("Proxied") if asked.path == site.url else None)
    db.crawl(site.url, delay=0, proxy=proxy.url)
    assert next(db.export()).title == "Proxied" and not site.log


def test_the_crawler_opens_no_ports(db, serve):
    site = serve(tree(50))
    with start("crawl", site.url, "--db", db.path) as crawler:
        try:
            wait_until(lambda: site.paths)
            family = [parent := psutil.Process(crawler.pid), *parent.children()]
            assert len(family) > 1
            assert not [c for one in family for c in one.net_connections() if c.status == "LISTEN"]
        finally:
            crawler.terminate()


def test_a_live_url_is_classified_without_a_database(db, serve):
    site = serve({"/old": (302, {"Location": "/"}, ""), **SITES["forum.example"]})
    dead = f"http://127.0.0.1:{unused_port()}/"
    found = [(one.url, one.state, one.category) for one in db.classify(f"{site.url}old", dead)]
    assert found == [(f"{site.url}old", "ok", "forum"), (dead, "error", None)]
    assert site.paths == ["/old", "/"] and not db.path.exists()


def test_the_same_bytes_again_are_not_read_unless_their_links_are_wanted(db, serve):
    site = serve({"/": page("Home", "/a", "/b"), "/a": page("A"), "/b": page("B")})
    db.crawl(site.url, delay=0, exclude=["/b"])
    again = db.crawl(site.url, delay=0, exclude=["/b"], refresh=True)
    assert (again.unchanged, again.left_out) == (2, {})
    site.pages["/a"] = page("Another")
    assert db.crawl(site.url, delay=0).pages == 2
    assert sql(db, "SELECT DISTINCT status, state FROM fetches") == [(200, "ok")]
