import os
from types import SimpleNamespace

import pytest

from pageshape.core import urls
from pageshape.store import locking, seeds
from pageshape.web import crawling
from tests.samples import article, page, record, spelled, states, titles, tree, watching
from tests.servers import wait_until
from tests.web.visiting import client, fake_resolver, text_of

pytestmark = pytest.mark.thorough


@pytest.fixture
def web(db):
    db.init()
    with client(db) as opened:
        yield opened


def has_ended(web):
    state = web.app.state.shared
    return not any(job and job.is_running for job in (state.crawls.crawl, state.uploads.job))


def test_a_crawl_runs_in_its_own_process_within_its_budget_and_resumes(db, web, serve):
    site = serve(tree(12))
    answer = web.post("/api/crawl", json={"seeds": [site.url], "delay": 0, "max_pages": 5})
    assert answer.json() == {"joined": False, "seeds": [site.url], "notes": []}
    assert db.status().crawler["pid"] != os.getpid()
    wait_until(lambda: has_ended(web))
    assert db.status().pages == 5 and "still waiting, as the budget was spent" in text_of(web.get("/crawl"))
    web.post("/crawl", data={"resume": "1", "delay": "0", "max_pages": "1,000"})
    wait_until(lambda: has_ended(web))
    assert db.status().pages == 12 and len(site.paths) == 12


def test_a_crawl_from_elsewhere_is_shown_joined_and_stopped(db, web, serve):
    first, second = serve({"/": page("First")}), serve({"/": page("Second")})
    with watching(db, first.url) as running:
        wait_until(lambda: db.status().pages == 1)
        assert f"outside this server, as process {os.getpid()}" in text_of(web.get("/crawl"))
        answer = web.post("/api/crawl", json={"seeds": [second.url], "max_pages": 9}).json()
        assert answer["joined"] and "keeps its own budget" in answer["notes"][0]
        wait_until(lambda: titles(db) == ["First", "Second"])
        assert "Removed the seed" in web.post("/seeds/remove", data={"seed": first.url}).text
        assert web.delete("/api/crawl").json() == {"was_running": True}
        assert running.result(60).interrupted
    assert [seed.url for seed in db.seeds()] == [second.url] and web.app.state.shared.crawls.crawl is None
    assert not db.crawl(delay=0, refresh=True).interrupted


def test_a_seed_that_the_joined_crawl_ends_without_gets_a_crawl_of_its_own(db, web, serve, monkeypatch):
    site, answers = serve({"/": page("Late")}), [True]
    is_crawling = locking.is_crawling
    monkeypatch.setattr(
        locking, "is_crawling", lambda store: answers.pop() if answers else is_crawling(store)
    )
    assert web.post("/api/crawl", json={"seeds": [site.url], "delay": 0}).json()["joined"]
    wait_until(lambda: titles(db) == ["Late"])


def test_a_crawl_ends_with_the_server(db, serve):
    db.init()
    with client(db) as web:
        web.post("/api/crawl", json={"seeds": [serve({"/": page()}).url], "watch": True})
        assert db.status().crawler["running"]
    assert not db.status().crawler["running"] and "died" not in " ".join(db.check())


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "Type the address"),
        ({"seeds": "127.0.0.1:9, tea"}, "'tea' is not a web address"),
        ({"seeds": "file:///etc/hosts"}, "is not a web address"),
        ({"seeds": "http://me:secret@127.0.0.1:9/"}, "user name and password"),
        ({"seeds": "127.0.0.1:9", "max_pages": "many"}, "The budget must be a whole number"),
        ({"seeds": "127.0.0.1:9", "max_pages": "0"}, "from 1 up"),
        ({"seeds": "127.0.0.1:9", "delay": "soon"}, "delay"),
        ({"seeds": "127.0.0.1:9", "scope": "moon"}, "scope"),
        ({"seeds": "http://[x@127.0.0.1:9/"}, "user name and password"),
        ({"seeds": "127.0.0.1:9", "depth": "0" * 5000}, "The depth must be"),
        ({"resume": "1"}, "Give the address"),
    ],
)
def test_a_bad_order_names_its_cause_and_starts_nothing(db, web, fields, cause):
    answer = web.post("/crawl", data=fields)
    assert answer.status_code == 400 and cause in text_of(answer, "#problem")
    assert not db.seeds() and web.app.state.shared.crawls.crawl is None


def test_the_api_takes_no_setting_that_names_a_file_or_lifts_a_guard(web):
    for name, value in {
        "warc": "a.warc",
        "allow_private": True,
        "trust_seeds": True,
        "config": "a.toml",
    }.items():
        assert web.post("/api/crawl", json={"seeds": ["127.0.0.1:9"], name: value}).status_code == 422


def test_a_damaged_upload_is_not_told_as_a_success(web):
    web.post("/api/ingest?name=a.warc", content=record("https://a.example/", article("tea"))[:-200])
    wait_until(lambda: has_ended(web))
    said = web.get("/crawl")
    assert "No page could be read" in text_of(said) and "truncated" in text_of(said, "#news details[open]")
    outcome = web.get("/api/ingest").json()
    assert not outcome["running"] and outcome["summary"]["unread"] and "truncated" in outcome["warnings"][0]


@pytest.fixture
def orders(monkeypatch):
    """Nothing is looked up, and no crawl is started."""
    names, given = {"intranet.example": ["93.184.216.34", "10.0.0.5"], "localhost": ["127.0.0.1"]}, []
    monkeypatch.setattr(urls, "addresses_of", fake_resolver(names))

    def job(path, kind, targets, options):
        given.append(options)
        return SimpleNamespace(has_reported=SimpleNamespace(wait=bool), error="")

    monkeypatch.setattr(crawling, "Job", job)
    return given


@pytest.mark.parametrize("exposed", [{"host": "0.0.0.0"}, {"public_url": "https://shapes.example.org"}])
def test_beyond_loopback_private_seeds_are_refused_unless_allowed(db, orders, exposed):
    db.init()

    def post(seed, **options):
        web = client(db, token="t", **exposed, **options)
        return web.post("/api/crawl", json={"seeds": [seed]}, headers={"Authorization": "Bearer t"})

    for seed in (
        "10.1.2.3",
        "http://0x7f.1/",
        "http://[::ffff:192.168.0.1]/",
        "localhost:8000",
        "intranet.example",
    ):
        assert "--allow-private" in post(seed).json()["detail"], seed
    assert not orders
    assert post("public.example").status_code == post("10.1.2.3", allow_private=True).status_code == 200
    assert [options["trust_seeds"] for options in orders] == [False, True]


def test_an_untrusted_seed_stays_behind_the_address_guard_in_later_crawls(db, serve):
    site = serve({"/": page()})
    db.crawl(site.url, delay=0, trust_seeds=False)
    db.crawl(delay=0, refresh=True)
    assert states(db, site) == {"/": "private"} and not site.log and not seeds.trusted(db._store)


def test_an_uploaded_archive_is_stored_and_its_file_is_not_kept(db, web, tmp_path):
    archive = record("https://a.example/", article("tea")) + record("https://a.example/b", article("cake"))
    assert web.post("/api/ingest", params={"name": "../../my crawl"}, content=archive).status_code == 202
    wait_until(lambda: has_ended(web))
    assert titles(db) == ["cake", "tea"] and "It stored 2 new or changed pages" in text_of(web.get("/crawl"))
    assert all(path.is_file() and path.name.startswith(db.path.name) for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("pages.csv", b"path,url\n/etc/hosts,https://a.example/\n", "is a list"),
        ("pages", b"path,url\n/etc/hosts,https://a.example/\n", "is not a WARC"),
        ("photo.png", b"\x89PNG\r\n", "is not a WARC"),
        ("a.warc", b"", "is empty"),
    ],
)
def test_an_upload_that_holds_no_pages_is_refused(db, web, name, body, cause):
    assert cause in web.post("/api/ingest", params={"name": name}, content=body).json()["detail"]
    assert not db.path.with_name(f"{db.path.name}.upload").exists()


@pytest.mark.parametrize(
    "body", [b'{"max_pages": NaN}', b"\xff", b'{"seeds": ["\\ud800"], "url": "\\ud800"}']
)
@pytest.mark.parametrize("route", ["crawl", "forget"])
def test_json_that_cannot_be_repeated_is_still_refused_plainly(web, route, body):
    answer = web.post(f"/api/{route}", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code in (400, 422) and answer.json()["detail"]


def test_a_seed_for_a_crawl_that_has_just_ended_gets_the_last_settings(db, orders):
    db.init()
    web = client(db)
    web.post("/crawl", data={"seeds": "a.example", "max_pages": "7", "delay": "2"}, follow_redirects=False)
    web.post("/crawl", data={"seeds": "b.example", "joining": "1"}, follow_redirects=False)
    assert orders[0] | {"guest_seeds": ["https://b.example/"]} == orders[1] and orders[0]["max_pages"] == 7


def test_an_earlier_seed_that_is_added_again_joins_the_running_crawl(db, serve):
    earlier, endless = serve(tree(4)), serve(tree(400))
    db.crawl(earlier.url, delay=0, max_pages=1)
    with watching(db, endless.url, watch=False, delay=0.2):
        wait_until(lambda: endless.paths)
        db.add_seeds(earlier.url)
        wait_until(lambda: len(earlier.paths) == 4)


@pytest.mark.slow
@pytest.mark.parametrize("table", ["headers", "scrapy.DEFAULT_REQUEST_HEADERS"])
@pytest.mark.parametrize("has_own_seed", [True, False])
def test_the_operators_secret_headers_never_reach_a_visitors_site(db, serve, tmp_path, table, has_own_seed):
    own, visitors = serve(tree(2)), serve(tree(2))
    seeds = f'seeds = ["{own.url}"]' if has_own_seed else ""
    (config := tmp_path / "c.toml").write_text(
        f'{seeds}\ndelay = 0\n[{table}]\nX-Key = "k"\nAccept-Language = "de"'
    )
    db.init()
    with client(db, config=config) as web:
        for order in ({"seeds": [visitors.url]}, {"refresh": True}):
            assert web.post("/api/crawl", json=order).status_code == 200
            wait_until(lambda: has_ended(web))
    assert {(asked.headers["X-Key"], asked.headers["Accept-Language"]) for asked in visitors.log} == {
        (None, "de")
    }
    assert {asked.headers["X-Key"] for asked in own.log} == ({"k"} if has_own_seed else set())


@pytest.mark.slow
def test_an_upload_that_a_stop_cuts_short_is_finished_by_the_next_server(db, caplog):
    archive = b"".join(record(f"https://a.example/{n}", article(spelled(n))) for n in range(600))
    folder = db.path.with_name(f"{db.path.name}.upload")
    db.init()
    with client(db) as web:
        web.post("/api/ingest?name=shop.warc", content=archive)
        wait_until(lambda: db.status().pages)
        assert folder.stat().st_mode & 0o077 == 0
    assert db.status().pages < 600 and "shop.warc is not read to its end" in caplog.text
    with client(db) as web:
        wait_until(lambda: db.status().pages == 600 and has_ended(web))
    assert not folder.exists()


def test_two_uploads_of_one_name_are_two_pages(db, web):
    for topic in ("tea", "cake"):
        web.post("/api/ingest?name=index.html", content=article(topic))
        wait_until(lambda: has_ended(web))
    assert titles(db) == ["cake", "tea"]


def test_an_uploaded_page_is_named_by_its_file_and_shows_no_path_of_the_server(db):
    db.init()
    with client(db) as web:
        web.post("/api/ingest?name=my page.html", content=article("bridges"))
        wait_until(lambda: not web.get("/api/ingest").json()["running"])
    (stored,) = db.export()
    assert stored.site == "uploads" and stored.url.startswith("file:///uploads/my_page.html")
