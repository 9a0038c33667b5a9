import asyncio
import re
import time
from email.utils import formatdate

import pytest
from scrapy import Request
from scrapy.resolver import dnscache

from pageshape import Database
from pageshape.core import urls
from pageshape.core.times import DAY
from pageshape.crawler import robots
from pageshape.crawler.politeness import RisingLatency
from pageshape.crawler.scrapy.middlewares import AddressGuard, PrivateAddressError
from tests.samples import FORMATS, needs_shared, page, tree

pytestmark = pytest.mark.thorough


def test_no_disallowed_url_is_requested_even_as_a_seed_or_by_redirect(db, serve):
    secrets = [f"/secret/{n}" for n in range(10)]
    site = serve(
        {
            "/robots.txt": "User-agent: pageshape\nDisallow: /secret",
            "/": page("Home", "/go"),
            "/go": (302, {"Location": "/secret/x"}, ""),
        }
    )
    summary = db.crawl(*(site.url + path[1:] for path in secrets), site.url, delay=0)
    assert site.log[0].path == "/robots.txt" and site.paths == ["/", "/go"]
    assert summary.skipped["disallowed"] == 11


@pytest.mark.parametrize("answer", [(503, {}, ""), lambda asked: time.sleep(1)], ids=["5xx", "time-out"])
@pytest.mark.slow
def test_a_host_whose_robots_txt_fails_is_deferred_until_it_answers(db, serve, answer):
    site = serve({"/robots.txt": answer, **tree(2)})
    db.crawl(site.url, delay=0, timeout=0.4)
    assert site.paths == [] and db.status().errors[0]["state"] == "deferred"
    site.pages["/robots.txt"] = (404, {}, "User-agent: *\nDisallow: /")
    assert db.crawl(site.url, delay=0).pages == 2


def test_robots_txt_is_followed_through_redirects_and_read_again_after_a_day(db, serve):
    site = serve(
        {
            "/robots.txt": (301, {"Location": "/rules"}, ""),
            "/rules": "User-agent: *\nDisallow: /p/1",
            **tree(3),
        }
    )
    db.crawl(site.url, delay=0, max_pages=1)
    site.pages["/rules"] = "User-agent: *\nDisallow: /p/2"
    with Database(db.path, clock=lambda: time.time() + DAY + 1) as tomorrow:
        tomorrow.crawl(site.url, delay=0)
    assert site.paths.count("/rules") == 2 and "/p/1" in site.paths and "/p/2" not in site.paths


@pytest.mark.parametrize(
    ("rules", "options", "gap"), [("", {}, 1.0), ("User-agent: *\nCrawl-delay: 0.4", {"delay": 0}, 0.4)]
)
def test_requests_keep_their_distance(db, serve, rules, options, gap):
    site = serve({"/robots.txt": rules, **tree(2)})
    assert db.crawl(site.url, **options).pages == 2
    assert min(site.gaps) >= gap


@pytest.mark.parametrize(
    ("value", "least"),
    [(lambda: "2", 2), (lambda: formatdate(time.time() + 3, usegmt=True), 1.9), (lambda: "whenever", 0.5)],
    ids=["seconds", "date", "nonsense"],
)
@pytest.mark.slow
def test_retry_after_is_honoured_and_errors_back_off(db, serve, value, least):
    site = serve({"/": lambda asked: (429, {"Retry-After": value()}, "") if len(site.paths) == 1 else page()})
    assert db.crawl(site.url, delay=0, sitemaps=False).pages == 1
    assert site.gaps[1] >= least


def test_a_long_retry_after_outlives_the_run(db, serve, caplog):
    site = serve({"/": (503, {"Retry-After": "3600"}, "")})
    assert db.crawl(site.url, delay=0).skipped == {"error": 1}
    assert db.crawl(site.url, delay=0).waiting == 1
    assert site.paths == ["/"] and "asks for a pause" in caplog.text
    assert "Retry-After 3600" in db.status().errors[0]["reason"]


def test_rules_for_a_bot_with_part_of_our_name_are_not_ours():
    text = "User-agent: page\nAllow: /\n\nUser-agent: *\nDisallow: /s?z="
    rules = robots.Rules(text, "pageshape/1")
    assert not rules.allow("http://a.example/s?z=1&a=2") and rules.allow("http://a.example/s?a=2")


def test_a_query_is_asked_for_once_in_the_order_that_the_site_wrote(db, serve):
    site = serve(
        {
            "/": page("Home", "/v?z=1&a=2", "/v?a=2&z=1", "/r?z=1&a=2", "/s?z=1&a=2", "/later"),
            "/later": page("Later", "/v?a=2&z=1"),
            "/v?z=1&a=2": page("Signed"),
            "/r?z=1&a=2": (301, {"Location": "/r?a=2&z=1"}, ""),
            "/r?a=2&z=1": page("Sorted"),
            "/robots.txt": "User-agent: *\nDisallow: /s?z=",
        }
    )
    assert db.crawl(site.url, delay=0).pages == 4
    assert sorted(site.paths) == ["/", "/later", "/r?a=2&z=1", "/r?z=1&a=2", "/v?z=1&a=2"]


def test_nofollow_in_a_header_is_honoured(db, serve):
    site = serve({"/": (200, {"X-Robots-Tag": "noarchive, nofollow"}, page("Home", "/a"))})
    db.crawl(site.url, delay=0)
    assert site.paths == ["/"]


def test_a_stalled_host_does_not_hold_up_the_others(db, serve):
    quick = serve(tree(40))

    def stall(asked):
        deadline = time.monotonic() + 20
        while len(quick.paths) < 40 and time.monotonic() < deadline:
            time.sleep(0.02)
        return page(f"After {len(quick.paths)}")

    slow = serve({"/": stall})
    db.crawl(slow.url, quick.url, delay=0)
    assert next(db.export(site=slow.name)).title == "After 40"


def test_a_page_cannot_lead_to_a_private_host_that_is_not_a_seed(db, serve):
    private = serve(tree(1), host="127.0.0.2")
    site = serve({"/": page("Home", private.url, "/go"), "/go": (302, {"Location": f"{private.url}x"}, "")})
    db.crawl(site.url, delay=0, scope="web")
    assert not private.log and "private" in {one.state for one in db.export()}


@pytest.mark.parametrize(
    "answer",
    [
        "10.0.0.5",
        "127.0.0.1",
        "169.254.0.9",
        "::1",
        "fe80::1",
        "::ffff:192.168.0.1",
        "0.0.0.0",
        "64:ff9b::a00:1",
    ],
)
def test_the_guard_refuses_names_that_resolve_to_private_addresses(answer):
    async def lookup(host):
        return ["93.184.216.34", answer]

    guard = AddressGuard(lookup)
    with pytest.raises(PrivateAddressError):
        asyncio.run(guard.process_request(Request("http://innocent.example/")))
    asyncio.run(guard.process_request(Request("http://innocent.example/", meta={"trusted": True})))


def test_the_guard_pins_what_it_checked_so_a_second_answer_is_never_used():
    answers = iter([["93.184.216.34"], ["127.0.0.1"]])

    async def lookup(host):
        return next(answers)

    guard = AddressGuard(lookup)
    for _ in range(2):
        asyncio.run(guard.process_request(Request("http://rebind.example/")))
        assert [address.host for address in dnscache["rebind.example"]] == ["93.184.216.34"]


def test_credentials_and_headers_go_only_to_their_own_site_and_are_not_stored(db, serve):
    other = serve(tree(1))
    site = serve({"/": page("Home", other.url, "/go"), "/go": (302, {"Location": f"{other.url}x"}, "")})
    db.crawl(site.url.replace("//", "//ann:hunter2@"), delay=0, scope="web", headers={"X-Key": "k"})
    assert {(a.headers["Authorization"], a.headers["X-Key"]) for a in site.log} == {
        ("Basic YW5uOmh1bnRlcjI=", "k")
    }
    assert {(a.headers["Authorization"], a.headers["X-Key"]) for a in other.log} == {(None, None)}
    db.close()
    assert b"hunter2" not in db.path.read_bytes()


@needs_shared
def test_real_robots_files_are_all_read():
    rules = [
        robots.Rules(robots.decode(path.read_bytes()), "pageshape")
        for path in (FORMATS / "robots_real").iterdir()
    ]
    assert len(rules) >= 300 and all(0 <= one.delay <= DAY for one in rules)
    assert 250 < sum(one.allow("https://a.example/") for one in rules) < len(rules)


@needs_shared
def test_verdicts_are_those_of_the_robots_specification_suite():
    def unquote(literals):
        joined = "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', literals))
        return joined.encode().decode("unicode_escape").encode("latin-1")

    strings, wrong, cases = r'((?:\s*"(?:[^"\\]|\\.)*")+)', [], 0
    for path in sorted((FORMATS / "robots_spec").glob("*.textproto")):
        for block in path.read_text().split("robotstxt:")[1:]:
            text = robots.decode(unquote(re.match(strings, block)[1]))
            for case in block.split("testurl:")[1:]:
                url, agent = (
                    unquote(re.search(rule + strings, case)[1]).decode() for rule in ("^", "useragent:")
                )
                if "GOOGLE_SPECIFIC" not in case and agent and urls.normalize(url):
                    cases += 1
                    if robots.Rules(text, agent).allow(url) == (
                        "DISALLOWED" in case.partition("additional")[0]
                    ):
                        wrong.append((path.stem, url, agent))
    # Google's parser compares URLs as given; RFC 9309 has both sides percent-encoded first.
    assert cases > 100 and [name for name, _, _ in wrong] == ["non-ascii-paths"] * 3


def test_a_pause_after_one_slow_page_ends_though_only_304s_follow():
    throttle = RisingLatency()
    for latency in (0.01, 0.01, 2.0):
        throttle.update(latency, 200)
    assert throttle.delay > 0.5
    for _ in range(15):
        throttle.update(0.005, 304)
    assert throttle.delay == 0
