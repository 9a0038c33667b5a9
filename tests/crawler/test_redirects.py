import time

import pytest

from pageshape.crawler.cookies import Cookies
from tests.samples import moved, page, sql, states, titles, tree

pytestmark = pytest.mark.thorough


def cookie(asked):
    return asked.headers["Cookie"] or ""


def gated(pages, gate):
    """Without the cookie, every URL leads to `gate(path)`; /gate sets it and leads back."""

    def answer(asked):
        if asked.path.startswith("/gate"):
            return moved(asked.path.partition("next=")[2], Set_Cookie="seen=1; Path=/")
        return pages.get(asked.path) if "seen=1" in cookie(asked) else moved(gate(asked.path))

    return answer


def test_a_cookie_gate_is_passed_by_robots_txt_and_pages_in_every_run_and_leaves_no_trace(db, serve):
    pages = {"/": page("Home", "/blog/a", "/private"), "/blog/a": page("A"), "/private": page()}
    pages["/robots.txt"] = "User-agent: *\nDisallow: /private"
    site = serve(gated(pages, "/gate?next={}".format))
    db.crawl(site.url, delay=0, include=["blog|private"])
    db.add_seeds(f"{site.url}blog/b")
    pages["/blog/b"] = page("B")
    db.crawl(delay=0, include=["blog|private"])  # robots.txt is still fresh, so the page meets the gate
    assert states(db, site) == {"/": "ok", "/blog/a": "ok", "/blog/b": "ok", "/private": "disallowed"}
    assert sql(db, "SELECT count(*) FROM fetches") == [(4,)]


@pytest.mark.parametrize("off", [{"cookies": False}, {"scrapy": {"COOKIES_ENABLED": False}}])
def test_cookies_can_be_turned_off(db, serve, off):
    site = serve({"/": (200, {"Set-Cookie": "a=1"}, page("Home", "/a")), "/a": page()})
    assert db.crawl(site.url, delay=0, **off).pages == 2 and not any(map(cookie, site.log))


def test_cookies_follow_their_domain_path_scheme_and_expiry_and_give_way_to_the_users():
    jar = Cookies()
    given = [
        "host=1",
        "site=1; Domain=a.co.uk",
        "suffix=1; Domain=co.uk",
        "shop=1; Path=/shop",
        "safe=1; Secure",
    ]
    jar.keep("https://www.a.co.uk/", [*given, "old=1", "old=; Max-Age=0"])

    def sent(url, **headers):
        return set(jar.added_to(headers, url).get("Cookie", "").split("; ")) - {""}

    assert sent("https://b.co.uk/") == set()
    jar.keep("https://www.a.co.uk/", ["suffix=; Domain=co.uk; Max-Age=0"])
    assert sent("https://www.a.co.uk/shop/x") == {"host=1", "site=1", "shop=1", "safe=1"}
    assert sent("http://www.a.co.uk/", Cookie="host=mine") == {"host=mine", "site=1"}
    assert sent("https://cdn.www.a.co.uk/") == {"site=1"}


def test_a_gate_on_another_site_is_passed_and_a_sign_in_site_is_asked_once(db, serve):
    gate = serve(
        lambda asked: moved(asked.path.partition("back=")[2] + "?ok") if "back" in asked.path else None
    )
    sign_in = serve(lambda asked: page("Sign in", "/terms"))
    site = serve({"/": page("Home", "/a", "/b", "/c"), "/a?ok": page("Passed")})
    site.pages["/a"] = moved(f"{gate.url}?back={site.url}a")
    site.pages |= {f"/{name}": moved(f"{sign_in.url}?next={site.url}{name}") for name in "bc"}
    db.crawl(site.url, delay=0)
    assert titles(db) == ["Home", "Passed"] and len(sign_in.paths) == 1
    assert {one.site for one in db.export()} == {site.name}


def test_a_temporary_hop_never_widens_the_scope_and_the_user_is_told(db, serve):
    other = serve({"/in": moved("/signin", 301), "/signin": page("Sign in", "/terms")})
    site = serve({"/": moved(f"{other.url}in")})
    summary = db.crawl(site.url, delay=0)
    assert [asked.path for asked in other.log] == ["/robots.txt", "/in", "/signin"]
    assert f"redirects for now to {other.url}signin" in summary.notes[0] and summary.waiting == 0


def test_a_site_leaves_the_scope_when_the_seed_no_longer_moves_there(db, serve):
    other = serve(tree(9))
    site = serve({"/": moved("/old", 308), "/old": moved(other.url, 301)})
    assert db.crawl(site.url, delay=0, max_pages=3).waiting == 6
    site.pages["/"] = page("Home")
    db.crawl(site.url, delay=0, refresh=True)
    other.log.clear()
    assert db.crawl(delay=0, refresh=True).waiting == 0 == db.status().frontier["due"]
    assert not other.log


def test_include_is_for_links_and_exclude_holds_for_every_hop(db, serve):
    pages = {"/": moved("/en/"), "/en/": page("Home", "/blog/a", "/blog/b", "/shop"), "/new": page("New")}
    site = serve(pages | {"/blog/a": moved("/new", 301), "/blog/b": moved("/logout")})
    for _ in range(2):
        db.crawl(site.url, delay=0, include=["/blog/"], exclude=["logout"], refresh=True)
    assert sorted(site.paths) == sorted(2 * ["/", "/en/", "/blog/a", "/blog/b", "/new"])


def test_many_redirects_to_one_page_fetch_it_once_and_cost_no_budget(db, serve):
    old = {f"/old/{n}": moved("/login", 301 + n % 2) for n in range(30)}
    site = serve({"/": page("Home", *old), "/login": page("Login"), **old})
    assert db.crawl(site.url, delay=0, max_pages=3).waiting == 0
    assert site.paths.count("/login") == 1


@pytest.mark.slow
def test_a_long_chain_names_its_limit_which_can_be_raised(db, serve):
    site = serve({f"/{n}": moved(f"/{n + 1}", 301) for n in range(12)} | {"/12": page("End")})
    db.crawl(f"{site.url}0", delay=0)
    assert titles(db) == [] and "more than 10 redirects; see max_redirects" in {p.detail for p in db.export()}
    db.crawl(f"{site.url}0", delay=0, max_redirects=20, refresh=True)
    assert titles(db) == ["End"]


def test_retry_after_on_a_redirect_holds_for_its_target_on_any_host(db, serve):
    other = serve({"/soon": page("Soon"), "/late": page("Late")})
    site = serve(
        {"/": moved(f"{other.url}soon", Retry_After=1), "/z": moved(f"{other.url}late", Retry_After=999)}
    )
    started = time.time()
    db.crawl(site.url, f"{site.url}z", delay=0, scope="web", sitemaps=False)
    assert other.paths == ["/soon"] and other.log[-1].at >= site.log[1].at + 1 > started


@pytest.mark.slow
def test_a_redirect_to_a_host_that_is_down_says_so(db, serve):
    down = serve({"/robots.txt": (503, {}, "")})
    db.crawl(serve({"/": moved(down.url, 301)}).url, delay=0)
    assert [(one.state, one.detail) for one in db.export(site=down.name)] == [
        ("error", "robots.txt answered HTTP 503")
    ]


def test_a_gate_that_reloads_or_that_a_link_opens_is_passed(db, serve):
    def inside(asked):
        return page("Inside", "/a") if cookie(asked) else None

    reload = 200, {"Set-Cookie": "a=1"}, "<meta http-equiv=refresh content=0><p>One moment"
    sites = [
        serve({"/": lambda asked: inside(asked) or reload}),
        serve(
            {
                "/": lambda asked: inside(asked) or page("Over 18?", "/yes"),
                "/yes": moved("/", Set_Cookie="a=1"),
            }
        ),
    ]
    for site in sites:
        site.pages["/a"] = page("A")
    db.crawl(*(site.url for site in sites), delay=0)
    assert titles(db) == ["A", "A", "Inside", "Inside"]


def test_the_newest_cookies_are_the_ones_kept():
    jar = Cookies()
    jar.keep("https://a.example/", [f"seen=1; Path=/p{n}" for n in range(60)])
    jar.keep("https://a.example/", ["gate=1; Path=/"])
    assert jar.added_to({}, "https://a.example/") == {"Cookie": "gate=1"}


def test_a_sign_in_wall_is_named_and_a_splash_pages_links_are_followed(db, serve):
    splash = page("Choose", "/de", body="<meta http-equiv=refresh content='20; url=/en'>")
    login = page("Sign in", body="<form><input name=user><input type=password></form>")
    site = serve({"/": splash, "/de": page("De"), "/en": page("En", "/a"), "/a": moved("/in"), "/in": login})
    (note,) = db.crawl(site.url, delay=0).notes
    assert (
        titles(db) == ["De", "En", "Sign in"]
        and f"sign-in page stands in for 1 URL, such as {site.url}a" in note
    )


@pytest.mark.parametrize(
    ("redirect", "said"),
    [(moved("/x"), "robots.txt answered HTTP 503"), (moved("/x", Retry_After=999), "a pause")],
)
@pytest.mark.slow
def test_a_run_ends_when_robots_txt_redirects_to_a_failure_or_a_long_wait(db, serve, caplog, redirect, said):
    site = serve({"/robots.txt": redirect, "/x": (503, {}, "")})
    assert db.crawl(site.url, delay=0).pages == 0 and said in caplog.text


def test_a_host_that_another_seed_has_found_is_crawled_for_this_one_and_then_given_back(db, serve):
    new = serve(tree(5))
    db.crawl(new.url, delay=0, max_pages=1)
    assert db.crawl(serve({"/": moved(new.url, 301)}).url, delay=0).pages == 4
    assert db.crawl(delay=0, refresh=True).unchanged == 5
    assert sql(db, "SELECT root FROM host WHERE origin = ?", new.url[:-1]) == [(new.name,)]


def test_a_link_takes_up_the_queue_of_a_removed_seed(db, serve):
    other = serve(tree(5))
    db.crawl(other.url, delay=0, max_pages=1)
    db.remove_seed(other.url)
    assert db.crawl(serve({"/": page("Home", other.url)}).url, delay=0, scope="web").pages == 5
