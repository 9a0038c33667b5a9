"""Hosts that are down, and pages that are lost."""

import time

import pytest

from pageshape.crawler.outcomes import retry
from pageshape.demo import sites
from tests.samples import captures, page, record, spelled
from tests.templates import shop

SIGN_IN = page("Sign in").replace("</body>", "<form><input name=user><input type=password></form></body>")


def test_a_host_is_down_beside_its_sibling_and_is_named(db, ingest):
    for day, pages in enumerate([shop.whole(), *[dict.fromkeys(shop.whole(), 503)] * 2]):
        ingest(shop.rows(pages, day, "https://east.shop.example") + shop.rows(shop.whole(), day))
    (event,) = db.drift()
    assert (event.site, event.host, event.details["cause"]) == ("shop.example", "east.shop.example", "down")
    assert event.summary.startswith("east.shop.example has served no real page since 2025-01-02: HTTP 503")
    assert (db.drift(site="east.shop.example"), db.drift(site="west.shop.example")) == ([event], [])


def test_a_quarter_of_a_hosts_pages_that_vanish_are_told_at_once_and_can_come_back(days):
    gone = dict.fromkeys([*list(shop.products())[:4], *list(shop.posts())[:2]], 404)
    (event,) = days(shop.whole(), shop.whole() | gone)
    assert event.summary.startswith("6 of 15 pages on shop.example are gone: HTTP 404")
    assert [(one.kind, bool(one.ended_at)) for one in days(shop.whole())] == [
        ("unavailable", True),
        ("recovered", True),
    ]


def test_pages_that_turn_up_at_other_urls_have_moved(days):
    moved = {path.replace("/products/", "/goods/"): html for path, html in shop.products().items()}
    (event,) = days(shop.whole(), shop.whole() | dict.fromkeys(shop.products(), 404) | moved)
    assert event.details["cause"] == "moved" and "Of those, 8 have moved to other URLs" in event.summary
    assert event.details["examples"][0]["moved_to"] == f"https://shop.example/goods/{spelled(0)}"


@pytest.mark.parametrize(
    ("target", "cause"),
    [("/account?next={}", "sign-in"), ("/new{}", "moved"), ("{}/", None), ("{}-blue", None)],
    ids=["a sign-in form", "another folder", "a slash", "another name that fits the regex"],
)
def test_redirects_are_told_by_where_they_lead(db, days, tmp_path, target, cause):
    days(shop.whole())
    records = []
    for path in shop.products():
        to = f"https://shop.example{target.format(path)}"
        records += [record(f"https://shop.example{path}", day=9, status=302, http=f"Location: {to}")]
        records += [record(to, SIGN_IN if cause == "sign-in" else shop.products()[path], day=9)]
    (tmp_path / "a.warc").write_bytes(b"".join(records))
    db.ingest(tmp_path / "a.warc", workers=1)
    assert [event.details["cause"] for event in db.drift()] == [cause] * bool(cause)


def test_a_front_page_or_the_only_listing_counts_alone_and_another_page_does_not(days):
    pages = shop.products() | {
        "/": page("Home"),
        "/mugs": shop.listing(0, 0, size=12),
        "/story": shop.post(1),
    }
    assert days(pages, *[pages | {"/story": 404}] * 2) == []
    (event,) = days(*[pages | {"/story": 404, "/mugs": 500}] * 2)
    assert event.summary.startswith("the mugs page on shop.example has failed since 2025-01-04: HTTP 500")


def test_a_large_failing_site_is_found_in_a_few_requests(db, serve, monkeypatch):
    for pause in ("_LONGEST_PAUSE", "_FIRST_PAUSE_WHEN_DOWN"):
        monkeypatch.setattr(retry, pause, 0.01)
    paths = [f"/{spelled(n)}" for n in range(60)]
    site = serve({"/": page("Home", *paths)} | {path: page(path[1:]) for path in paths})
    db.crawl(site.url, delay=0, workers=1)
    time.sleep(1)  # a page that works in the second of a failure shows that the host is up
    site.pages.update(dict.fromkeys(site.pages, (503, {}, "busy")))
    asked = len(site.log)
    for _ in range(2):
        db.crawl(refresh=True, delay=0, workers=1)
    assert [event.kind for event in db.drift()] == ["unavailable"] and len(site.log) - asked < 40


def test_a_redesign_that_is_rolled_back_ends_and_must_stay_to_be_told_again(db, ingest):
    old, new = sites.newspaper(0)["/"], sites.newspaper(1)["/"]
    ingest(captures("https://paper.example/", old, old, new, new, old, old, new, new, old, old))
    (event,) = [one for one in db.drift() if one.kind != "recovered"]
    assert (event.kind, event.ended_at[:10], db.status().open_events) == ("redesign", "2025-01-05", 0)
    ingest(captures("https://paper.example/", *[new] * 5, start=11))
    assert [one.began_at[:10] for one in db.drift() if one.kind == "redesign"] == ["2025-01-03", "2025-01-11"]
