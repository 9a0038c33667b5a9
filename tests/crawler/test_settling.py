"""A crawl of a site that does not change comes to rest."""

import time
import uuid
from itertools import count

import pytest

from pageshape import Database
from pageshape.core.times import DAY, HOUR
from tests.samples import article, captures, page, spelled, sql, tree

URL = "https://a.example/"


def changes(db):
    return [changed for (changed,) in sql(db, "SELECT changed FROM fetches ORDER BY fetched_at")]


@pytest.mark.parametrize(
    "text",
    [
        "<footer>Page generated on 2025-01-0{n} 0{n}:1{n}:27 in 0.0{n}3 seconds</footer>",
        "<p>Generated at <time>Jan {n}, 2025, {n}:30</time></p>",
        "<small>It is currently {word} 0{n} Jan 2025, {n}:15 pm</small>",
        "<span>Seite generiert in 0,{n}2 Sekunden mit 1{n} Abfragen</span>",
        "<span>Posted {n} hours ago</span><span>1,20{n} views</span>",
        '<a href="/logout?t=Zx{n}%2BkQ.a-b_9%3D">Leave</a><a href="/out/{n}f3a9c1e5b7d8046aa">Out</a>',
    ],
)
def test_a_clock_a_counter_or_a_token_is_no_change(db, ingest, text):
    versions = [page("About", body=text.format(n=n, word=spelled(n))) for n in (1, 2, 3)]
    ingest(captures(URL, *versions))
    assert changes(db) == [1, 0, 0] and db.html(URL) == versions[-1]


@pytest.mark.parametrize(
    "text",
    [
        "<span>£1{n}.50</span>",
        "<span>£1{n}.50, checked 3 minutes ago</span>",
        "<p>Only {n} left in stock</p>",
        "<p>The concert is on 2025-03-0{n} at 19:30</p>",
        "<footer>Open from 0{n}:00 to 17:00</footer>",
        "<p>Now with {word}</p><footer>Generated at 12:00:0{n}</footer>",
        '<a href="/report?year=202{n}">Report</a>',
    ],
)
def test_a_price_a_date_or_a_word_is_a_change(db, ingest, text):
    ingest(captures(URL, *(page("About", body=text.format(n=n, word=spelled(n))) for n in (1, 2))))
    assert changes(db) == [1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("link", "most"),
    [
        ("/cart?add={name}&_token={token}", 7),
        ("/cart?add={name}&r={token}", 10),
        ("/cart/{name}/{token}", 10),
    ],
)
def test_tokens_in_links_stop_adding_urls(db, serve, link, most):
    def answer(asked):
        if asked.path.startswith("/cart"):
            return article("cart")
        if (name := asked.path[1:]) in ("tea", "jam", "bun"):
            return article(name, link.format(name=name, token=f"0{uuid.uuid4().hex}"))
        return page("Home", "/tea", "/jam", "/bun") if asked.path == "/" else None

    site, counts = serve(answer), []
    for _ in range(3):
        summary = db.crawl(site.url, delay=0, refresh=True)
        counts.append(db.status().pages)
    assert counts[1:] == [most, most] and summary.left_out["fresh-token"] == 3 and not summary.pages


@pytest.mark.slow
@pytest.mark.parametrize("is_named", [True, False])
def test_a_new_random_id_is_followed_even_where_the_old_ones_have_gone(db, serve, is_named):
    ids = [f"{n}{uuid.uuid4().hex}" for n in range(4)]
    site = serve({})
    for visit in (2, 3, 4):
        current = ids[visit - 2 : visit]
        site.pages = {
            f"/job?id={one}": article(spelled(ids.index(one))) for one in (current if is_named else ids)
        }
        site.pages["/"] = page(spelled(visit) if is_named else "Jobs", *(f"/job?id={one}" for one in current))
        db.crawl(site.url, delay=0, refresh=True)
    assert set(site.paths) == {"/", *(f"/job?id={one}" for one in ids)}


@pytest.mark.slow
def test_a_sitemap_that_only_moves_its_dates_is_asked_for_less_often(db, serve):
    days = count(10)
    site = serve(tree(1))
    site.pages["/sitemap.xml"] = lambda asked: (
        f"<urlset><url><loc>{site.url}</loc><lastmod>2025-01-{next(days)}</lastmod></url></urlset>"
    )
    for _ in range(2):
        db.crawl(site.url, delay=0, refresh=True)
    assert sql(db, "SELECT interval FROM frontier WHERE kind = 'sitemap'") == [(1.5 * HOUR,)]


@pytest.mark.slow
@pytest.mark.parametrize("ahead", [3 * HOUR, 365 * DAY])
def test_a_clock_that_once_ran_ahead_holds_nothing_up(db, serve, tmp_path, monkeypatch, ahead):
    site = serve({"/": page("Before")})
    (tmp_path / "sitecustomize.py").write_text(
        f"import time\nreal = time.time\ntime.time = lambda: real() + {ahead}"
    )
    with monkeypatch.context() as patch, Database(db.path, clock=lambda: time.time() + ahead) as early:
        patch.syspath_prepend(tmp_path)  # for the workers
        early.crawl(site.url, delay=0)
    site.pages = {
        "/": page("After", "/a"),
        "/a": page("Kept out"),
        "/robots.txt": "User-agent: *\nDisallow: /a",
    }
    db.crawl(delay=0)
    assert [(one.title, one.state) for one in db.export()] == [("After", "ok"), ("", "disallowed")]
    assert ahead < DAY or db.check() == []
