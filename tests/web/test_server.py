import os
import pty
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
import requests

from pageshape import Database
from pageshape.web import json_api, screens
from tests.samples import page, start, write_manifest
from tests.web.visiting import MUG, client, text_of

SCREENS = [
    "/",
    "/?q=forum",
    "/?q=shop&sites=true",
    "/?q=zzz&page=2",
    "/sites",
    "/categories",
    "/drift",
    "/teach",
    "/crawl",
    "/alike",
    "/labels",
    "/examples",
    "/examples?category=mug",
]
STORED = [
    f"/page?url={MUG}",
    f"/similar?url={MUG}&title=5&query=mug",
    "/site?name=shop.example",
    "/category?name=forum",
    "/compare?first=forum&second=product",
    "/site/delete?name=shop.example",
    "/pages?template=1",
    f"/preview?url={MUG}&category=mug",
    "/sketches/1.svg",
]
API = [
    "search?q=forum",
    f"similar?url={MUG}",
    f"page?url={MUG}",
    "site?name=shop.example",
    "categories",
    "suggestions",
    "events",
    "status",
]


def test_every_screen_and_api_route_answers_and_no_get_changes_anything(filled):
    web, before = client(filled), filled._store.value("PRAGMA data_version")
    for path in [*SCREENS, *STORED, *(f"/api/{route}" for route in API), "/metrics"]:
        response = web.get(path)
        assert response.status_code == 200, path
        assert not re.search(r'<(?:script|link|img)[^>]*(?:src|href)="(?:https?:)?//', response.text)
    assert filled._store.value("PRAGMA data_version") == before
    assert {f"/api/{route.partition('?')[0]}" for route in API} <= set(
        web.get("/openapi.json").json()["paths"]
    )
    assert 'pageshape_category_pages{category="product"} 24' in web.get("/metrics").text


def test_head_answers_as_get_does(filled):
    web = client(filled)
    for path in ("/", "/api/categories", "/static/style.css", "/page?url=nowhere"):
        head, get = web.head(path), web.get(path)
        assert (head.status_code, head.headers["content-length"]) == (get.status_code, str(len(get.content)))
    assert client(filled, token="secret").head("/").status_code == 401


@pytest.mark.parametrize("query", ["not a forum", "forum or shop", "several links"])
def test_a_category_facet_leads_to_as_many_pages_as_it_says(filled, query):
    filled.rename_category("article", "long read")
    browser = client(filled)
    pattern = r'href="([^"]*category%3A[^"]*)">[^<]*<span class="muted">(\d+)'
    facets = re.findall(pattern, browser.get("/", params={"q": query}).text)
    assert len(facets) > 1
    for address, count in facets:
        assert re.search(rf"<b>{count} pages?</b>", browser.get(unescape(address)).text)


@pytest.mark.parametrize(("path", "status"), [("/nope", 404), ("/page", 422), ("/?page=0", 422)])
def test_a_bad_address_gets_a_page_that_explains(filled, path, status):
    answer = client(filled).get(path)
    assert answer.status_code == status and "That did not work" in answer.text


@pytest.mark.parametrize("empty", [True, False])
def test_an_empty_database_says_what_to_do_next(db, empty):
    db.init(empty=empty)
    assert all(client(db).get(path).status_code == 200 for path in SCREENS)
    assert 'name="seeds"' in client(db).get("/").text
    assert f"pageshape crawl https://example.com --db {db.path}" in text_of(
        client(db, read_only=True).get("/")
    )


def test_crawled_text_is_escaped_and_only_web_links_are_made(db, run, tmp_path):
    attack = '"><script>alert(1)</script>'
    rows = [
        {"html": page(attack.replace("<", "&lt;")), "url": f"https://a.example/{attack}", "site": attack},
        {"html": page("File")},
    ]
    db.ingest(write_manifest(tmp_path, rows))
    stored = [one.url for one in db.export()]
    db.learn(attack, stored[0])
    web = client(db)
    texts = [web.get(path).text for path in SCREENS] + [
        web.get("/page", params={"url": url}).text for url in stored
    ]
    texts += [
        web.get(path, params={key: attack}).text
        for path, key in (("/", "q"), ("/site", "name"), ("/category", "name"), ("/page", "url"))
    ]
    run("report")
    texts.append(report := (tmp_path / "report.html").read_text())
    assert not any("<script>alert" in text or 'href="file:' in text for text in texts)
    assert "&lt;script&gt;" in report and "<svg" in report and not re.search(r'src=|href="[^#]', report)


def test_the_server_never_fetches_a_url_or_opens_a_path(filled, serve, tmp_path):
    site, web = serve({"/": page()}), client(filled)
    (tmp_path / "a.html").write_text(page())
    for target in (site.url, str(tmp_path / "a.html"), (tmp_path / "a.html").as_uri()):
        for path in ("/page", "/similar", "/api/similar", "/api/page"):
            assert web.get(path, params={"url": target}).status_code == 404
        assert web.post("/api/learn", json={"url": target, "category": "x"}).status_code == 404
        web.get("/", params={"q": f"like {target}"})
    assert not site.log and filled.status().labels == 0


def test_foreign_hosts_and_origins_are_refused(filled):
    web, label = client(filled), {"url": MUG, "category": "mug"}
    assert web.get("/", headers={"Host": "evil.example"}).status_code == 400
    for headers in (
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert web.post("/learn", data=label, headers=headers).status_code == 403
    assert (
        web.post("/learn", data=label | {"back": "//evil.example"}, follow_redirects=False).headers[
            "Location"
        ]
        == "/"
    )
    assert web.post("/api/forget", json={"url": MUG}).json() == {"forgotten": 1}


def _routes():
    return [route for router in (json_api.router, *screens.ROUTERS) for route in router.routes]


def test_a_token_is_required_when_set_and_read_only_changes_nothing(filled):
    web = client(filled, token="s3cret", host="0.0.0.0", read_only=True)
    assert [web.get(path).status_code for path in ("/", "/metrics", "/?token=wrong")] == [401] * 3
    assert web.get("/api/status", headers={"Authorization": "Bearer s3cret"}).status_code == 200
    assert str(web.get("/?q=forum&token=s3cret").url).endswith("/?q=forum")
    assert web.post("/api/learn", json={"url": MUG, "category": "mug"}).status_code == 403
    posts = [
        route.path
        for route in _routes()
        if "POST" in route.methods and route.path not in ("/alike", "/api/similar")
    ]
    assert len(posts) > 12 and {web.post(path).status_code for path in posts} == {403}
    assert web.delete("/api/crawl").status_code == 403
    assert not any('method="post"' in web.get(path).text for path in (*SCREENS, *STORED[:3]))


@pytest.mark.parametrize("token", ["a+b", "a&b=c#d%20", 'q"u;o,te\\'])
def test_the_link_on_a_terminal_lets_its_reader_in_with_any_token(filled, token):
    filled.close()
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "pageshape",
        "serve",
        "--port",
        "0",
        "--db",
        filled.path,
        "--token",
        token,
    ]
    with subprocess.Popen(command, stderr=theirs) as server, open(ours) as terminal:
        try:
            terminal.readline()
            answer = requests.get(terminal.readline().split()[-1], timeout=30)
        finally:
            server.terminate()
            os.close(theirs)
    assert answer.status_code == 200 and "token" not in answer.url


def test_the_token_stays_out_of_a_log(filled):
    filled.close()
    with start("serve", "--port", 0, "--db", filled.path, "--token", "hunter2") as server:
        try:
            said = server.stderr.readline()
            answer = requests.get(said.split(" at ")[1].split()[0], params={"token": "hunter2"}, timeout=30)
        finally:
            server.terminate()
        assert answer.status_code == 200 and "hunter2" not in said + server.stderr.read()


def test_a_typed_plus_is_taken_and_a_wrong_token_is_called_wrong(filled):
    assert client(filled, token="a+b").get("/sites?token=a+b").status_code == 200
    web = client(filled, token="a+b")
    assert "That token is wrong" in web.get("/api/status", headers={"Authorization": "Bearer a"}).text
    asked = web.get("/event?id=3&token=no", headers={"Accept": "text/html"})
    assert (
        asked.status_code == 401
        and "That token is wrong" in asked.text
        and 'name="id" value="3"' in asked.text
    )
    assert "needs its token" in web.get("/").text


def test_an_empty_token_is_refused(run, monkeypatch):
    assert "token is empty" in run("serve", "--token", "").err
    monkeypatch.setenv("PAGESHAPE_TOKEN", "")
    assert "token is empty" in run("serve").err


def test_a_public_address_needs_a_token_even_on_loopback(run):
    assert "needs a secret" in run("serve", "--public-url", "https://shapes.example.org").err
    assert "a scheme and a host" in run("serve", "--public-url", "shapes.example.org/a").err


def test_every_screen_names_the_database_and_so_does_every_command_on_it(filled):
    web, commands = client(filled), []
    for path in [*SCREENS, *STORED[:-1], "/?q=dark", "/?q=like+other.com", f"/alike?url={MUG}", "/nope"]:
        answer = web.get(path)
        assert filled.path.name in text_of(answer, "header"), path
        commands += re.findall(r"<code>(pageshape .*?)</code>", answer.text)
    assert len(commands) >= 3 and all(one.endswith(f"--db {filled.path}") for one in commands)


def test_a_slow_request_holds_up_no_other(filled, monkeypatch):
    web, (entered, released) = client(filled), (threading.Event(), threading.Event())
    monkeypatch.setattr(Database, "similar", lambda *_, **__: entered.set() or (released.wait(60) and []))
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(web.get, f"/similar?url={MUG}&title=3")
        assert entered.wait(60)
        statuses = [
            web.get("/?q=forum").status_code,
            web.post("/api/learn", json={"url": MUG, "category": "mug"}).status_code,
        ]
        assert statuses == [200, 200] and not slow.done()
        released.set()


def test_the_openapi_document_has_every_body_refusal_and_the_token(filled):
    document = client(filled).get("/openapi.json").json()
    operations = {
        (verb, path): one for path, verbs in document["paths"].items() for verb, one in verbs.items()
    }
    without_body = {
        path for (verb, path), one in operations.items() if verb == "post" and "requestBody" not in one
    }
    assert without_body == {"/api/events/{event}/accept", "/api/events/{event}/seen"}
    assert document["components"]["securitySchemes"]["HTTPBearer"]["scheme"] == "bearer"
    assert all(one["security"] and "401" in one["responses"] for one in operations.values())
    for path, query in (
        ("/api/page", "url=https://no.example/"),
        ("/api/events", "since=x"),
        ("/healthz", ""),
    ):
        assert str(client(filled).get(f"{path}?{query}").status_code) in operations["get", path]["responses"]
