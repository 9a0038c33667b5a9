"""A run that names no seed goes on with the settings, and asks for the secrets, of the run that did."""

import pytest

from pageshape import Database, PageshapeError, UsageError
from pageshape.core import urls
from tests.samples import article, page, states, tree

pytestmark = pytest.mark.slow


def locked(pages, header="Authorization"):
    return lambda asked: pages.get(asked.path) if asked.headers[header] else (401, {}, "")


def sent(site, name):
    return {asked.headers[name] for asked in site.log}


def test_each_site_resumes_within_its_own_bounds(db, serve):
    pages = {"/": page("Home", "/a", "/b", "/c"), **{f"/{name}": article(name * 3) for name in "abc"}}
    first, second, third = serve(pages), serve(pages), serve(pages)
    db.crawl(
        first.url, delay=0, max_pages=1, exclude="/a", user_agent="Audit/1", headers={"Accept-Language": "de"}
    )
    db.crawl(second.url, delay=0, max_pages=1, include="/b", sitemaps=False, probe_404=False)
    db.add_seeds(third.url, first.url, f"{second.url}b")
    db.crawl(delay=0, refresh=True)
    assert [sorted(set(site.paths)) for site in (first, second, third)] == [
        ["/", "/b", "/c"],
        ["/", "/b"],
        ["/", "/a", "/b", "/c"],
    ]
    assert (sent(first, "User-Agent"), sent(first, "Accept-Language")) == ({"Audit/1"}, {"de"})
    assert "Audit/1" not in sent(third, "User-Agent") and "de" not in sent(third, "Accept-Language")
    assert {asked.path for asked in second.log} == {"/robots.txt", "/", "/b"}


def test_a_long_delay_is_kept_and_a_short_one_is_not(db, serve):
    slow, quick = serve(tree(2)), serve(tree(2))
    db.add_seeds(slow.url)
    db.crawl(delay=1.6, max_pages=1, sitemaps=False, probe_404=False)
    db.crawl(quick.url, delay=0, max_pages=1, sitemaps=False, probe_404=False)
    slow.log.clear(), quick.log.clear()
    db.crawl(refresh=True)
    assert min(slow.gaps) >= 1.6 and min(quick.gaps) >= 1


def test_exclusions_add_up_until_the_seed_is_named_without_them(db, serve, caplog):
    site = serve({"/": page("Home", "/a", "/b"), "/a": article("tea"), "/b": article("jam")})
    db.crawl(site.url, delay=0, max_pages=1, exclude="/a")
    db.crawl(delay=0, exclude="/b")
    db.crawl(delay=0, refresh=True)
    assert set(site.paths) == {"/"}
    db.crawl(site.url, delay=0)
    assert (
        set(site.paths) == {"/", "/a", "/b"}
        and "had the setting exclude, which this run drops" in caplog.text
    )


@pytest.mark.parametrize("how", ["password", "headers", "site_headers", "scrapy"])
def test_a_site_waits_untouched_for_the_secret_that_it_was_crawled_with(db, run, serve, how):
    site, other = serve(locked(tree(3))), serve({})
    other.pages |= {"/": page("Other", site.url)}
    seed = site.url.replace("//", "//ann:hunter2@") if how == "password" else site.url
    secret = {
        "headers": {"headers": {"authorization": "Bearer hunter2"}},
        "site_headers": {"site_headers": {site.name: {"Authorization": "Bearer hunter2"}}},
        "scrapy": {
            "scrapy": {"HTTPAUTH_USER": "ann", "HTTPAUTH_PASS": "hunter2", "HTTPAUTH_DOMAIN": site.name}
        },
    }.get(how, {})
    db.crawl(seed, delay=0, **secret)
    db.add_seeds(other.url, scope="web")
    site.log.clear()
    for named in ([], [site.url]):
        ran = run("crawl", *named, "--delay", 0, "--refresh")
        assert ran.status == 1 and f"left out {site.name}, last crawled with" in ran.err
    assert not site.log and other.paths == ["/"] and db.status().states == {"ok": 4}
    assert db.crawl(seed, delay=0, refresh=True, **secret).unchanged == 3
    assert db.crawl(site.url, delay=0, refresh=True, forget_settings=True).skipped == {"blocked": 3}


def test_a_crawl_through_a_proxy_is_not_resumed_without_one(db, serve):
    site = serve(tree(3))
    db.crawl(site.url, delay=0, max_pages=1, proxy=serve(lambda asked: page("Home", "/p/1")).url)
    assert db.crawl(delay=0).unread == [site.name] and not site.log


def test_a_password_in_seeds_add_is_asked_for_by_the_next_crawl(db, serve):
    site = serve(locked(tree(1)))
    db.add_seeds(site.url.replace("//", "//ann:hunter2@"))
    assert db.crawl(delay=0).unread == [site.name] and not site.log


def test_headers_with_no_seed_go_only_to_the_sites_that_had_them(db, serve):
    first, second, public = serve(tree(1)), serve(tree(1)), serve(tree(1))
    db.add_seeds(first.url)
    db.crawl(delay=0, headers={"X-Key": "one"})  # there is no other site that it could be for
    db.crawl(second.url, delay=0, headers={"X-Key": "two"})
    db.add_seeds(public.url)
    assert db.crawl(delay=0, refresh=True, headers={"X-Key": "one"}).unread == [second.name]
    with pytest.raises(UsageError, match="which of the 3 stored sites may get X-Key"):
        db.crawl(delay=0, refresh=True, headers={"X-Key": "three"})
    assert [sent(site, "X-Key") for site in (first, second, public)] == [{"one"}, {"two"}, {None}]
    assert first.paths == ["/", "/"]


def test_site_headers_reach_a_site_under_any_of_its_names_and_a_stray_key_is_named(db, serve, caplog):
    site, other = serve(tree(1)), serve(tree(1))
    tables = {site.url: {"A": "1", "B": "narrow"}, "127.0.0.1": {"B": "wide"}, "exmaple.com": {"C": "3"}}
    db.crawl(site.url, other.url, delay=0, site_headers=tables)
    assert [[sent(one, name) for name in "ABC"] for one in (site, other)] == [
        [{"1"}, {"narrow"}, {None}],
        [{None}, {"wide"}, {None}],
    ]
    assert "site_headers: exmaple.com is on no seed's site" in caplog.text


@pytest.mark.parametrize(
    ("key", "hosts"),
    [
        ("example.com", ["example.com", "www.example.com", "a.shop.example.com"]),
        ("*.Example.com", ["example.com", "www.example.com", "a.shop.example.com"]),
        ("https://www.example.com/a", ["example.com", "www.example.com"]),
        ("shop.example.com", ["a.shop.example.com"]),
        ("example.com:8443", []),
        ("github.io", []),
    ],
)
def test_a_key_of_site_headers_covers_its_host_and_those_below(key, hosts):
    tried = ["example.com", "www.example.com", "a.shop.example.com", "notexample.com", "ann.github.io"]
    assert [host for host in tried if urls.Place.parse(key).holds(f"https://{host}/")] == hosts


def test_the_exit_status_tells_of_a_seed_that_is_none(run, serve):
    site = serve(tree(1))
    assert run("crawl", site.url, "no seed", "--delay", 0).status == 1
    assert run("seeds", "add", site.url, "no seed").status == 1


def test_a_stranger_gains_nothing_from_a_stored_allow_private(db, serve):
    inner = serve(tree(1), host="127.0.0.2")
    site = serve({"/": page("Home", inner.url)})
    db.crawl(site.url, delay=0, allow_private=True)
    db.crawl(guest_seeds=[site.url], trust_seeds=False, scope="web", delay=0)
    assert not inner.log and set(states(db, site).values()) == {"private"}


@pytest.mark.parametrize(
    "way", ["the password again", "another seed", "a merge", "a new seed for a deleted one"]
)
def test_a_sites_exclusions_and_password_outlive_each_seed(db, serve, tmp_path, way):
    site = serve(
        locked({"/": page("Home", "/a", "/logout"), "/a": page("A", "/logout"), "/logout": page("Bye")})
    )
    seed = site.url.replace("//", "//ann:hunter2@")
    with Database(tmp_path / "other.db") as other:
        (other if way == "a merge" else db).crawl(seed, delay=0, exclude="/logout")
    if way == "a merge":
        db.add_seeds(site.url)
        db.merge(other.path)
    elif way == "a new seed for a deleted one":
        db.delete(site.url)
        db.add_seeds(f"{site.url}a")
    assert db.crawl(delay=0, refresh=True).unread == [site.name]
    assert db.crawl(seed if way == "the password again" else f"{seed}a", delay=0, refresh=True).unchanged
    assert "/logout" not in site.paths


def test_naming_another_page_keeps_a_public_sites_exclusions(db, serve):
    site = serve({"/": page("Home", "/a"), "/a": page("A", "/admin"), "/admin": page("Admin")})
    db.crawl(site.url, delay=0, max_pages=1, exclude="/admin")
    for _ in range(2):
        db.crawl(f"{site.url}a", delay=0, refresh=True)
    assert set(site.paths) == {"/", "/a"}


def test_a_refused_password_fails_the_run(run, serve):
    ran = run("crawl", serve(lambda asked: (401, {}, "")).url.replace("//", "//ann:wrong@"), "--delay", 0)
    assert ran.status == 1 and "refused the password" in ran.err


def test_the_right_password_brings_back_the_pages_that_a_wrong_one_was_refused(db, serve):
    pages = tree(3)
    site = serve(lambda asked: pages.get(asked.path) if asked.headers["X-Key"] == "right" else (401, {}, ""))
    for key, refresh in (("right", False), ("wrong", True), ("right", False)):
        db.crawl(site.url, delay=0, headers={"X-Key": key}, refresh=refresh)
    assert db.status().states == {"ok": 3}


def test_a_setting_that_has_slipped_under_a_table_of_headers_is_refused(db, tmp_path):
    (config := tmp_path / "a.toml").write_text('[site_headers."a.example"]\nX-Key = "1"\nexclude = "/admin"')
    with pytest.raises(PageshapeError, match="exclude is a setting and no header"):
        db.crawl("a.example", config=config)
