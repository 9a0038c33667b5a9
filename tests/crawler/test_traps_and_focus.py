import calendar
import random
import uuid
from urllib.parse import parse_qsl, urlencode

import pytest

from pageshape import Database
from pageshape.core import urls
from tests.samples import SITES, page, spelled

REAL = {"/real": page("Real", "/real/deeper"), "/real/deeper": page("Deeper")}


def query(asked):
    return dict(parse_qsl(asked.path.partition("?")[2]))


def month(asked):
    year, number = divmod(int(query(asked).get("y", 2026)) * 12 + int(query(asked).get("m", 1)) - 1, 12)
    links = [
        f"/calendar?y={(year * 12 + number + step) // 12}&m={(number + step) % 12 + 1}" for step in (-1, 1)
    ]
    return page(f"{calendar.month_name[number + 1]} {year}", *links)


def filters(asked):
    options = [
        (name, value)
        for name in ("colour", "size", "brand", "fit", "use", "sort")
        for value in ("aa", "bb", "cc")
    ]
    return page(
        f"Shop {spelled(hash(asked.path) % 10**6)}",
        *(f"/shop?{urlencode({**query(asked), k: v})}" for k, v in options),
    )


TRAPS = {
    "one page everywhere": ("/products/", lambda asked: page("Products", "products/"), 6),
    "calendar": ("/calendar", month, 50),
    "filters": ("/shop", filters, 170),
    "session ids": (
        "/s",
        lambda asked: page(
            "Session",
            f"/s?PHPSESSID={uuid.uuid4().hex}&utm_source={uuid.uuid4()}",
            f"/s;jsessionid={uuid.uuid4().hex}",
        ),
        1,
    ),
    "unknown session ids": (
        "/s",
        lambda asked: page("Same", *(f"/{name}?ref={uuid.uuid4().hex[:8]}" for name in "stu")),
        14,
    ),
    "filters in the path": (
        "/shop",
        lambda asked: page(
            spelled(len(asked.path)),
            *(
                f"{asked.path}/{k}-{v}"
                for k in ("colour", "size", "fit", "use", "age", "cut")
                if k not in asked.path
                for v in "abc"
            ),
        ),
        100,
    ),
    "growing query": (
        "/q?a=1",
        lambda asked: page(spelled(len(asked.path)), f"{asked.path}&x{len(asked.path)}=1"),
        65,
    ),
    "growing value": ("/q?a=1", lambda asked: page(spelled(len(asked.path)), f"{asked.path}x"), 65),
    "endless redirects": ("/r/0", lambda asked: (302, {"Location": f"/r/{int(asked.path[3:]) + 1}"}, ""), 11),
}


@pytest.mark.parametrize("name", TRAPS)
@pytest.mark.slow
def test_a_trap_ends_by_itself_and_the_real_pages_are_reached(db, serve, name):
    entry, trap, most = TRAPS[name]
    fixed = {"/": page("Home", entry, "/real"), "/robots.txt": "", "/sitemap.xml": "", **REAL}
    site = serve(lambda asked: fixed[asked.path] if asked.path in fixed else trap(asked))
    summary = db.crawl(site.url, delay=0, max_pages=400, probe_404=False)  # or it would end most of them
    assert set(REAL) <= set(site.paths)
    assert summary.waiting == 0 and len(site.paths) <= most + 3


def test_real_pagination_is_followed_to_its_end(db, serve):
    site = serve({f"/?page={n}&tag=a": page(spelled(n), f"/?page={n + 1}&tag=a") for n in range(80)})
    assert db.crawl(f"{site.url}?page=0&tag=a", delay=0).pages == 80


@pytest.mark.parametrize(
    "link", ["/i?route=product&id={n}", "/i?action=view&title={word}", "/archive/{month}"]
)
@pytest.mark.slow
def test_real_sites_that_resemble_traps_are_crawled_whole(db, serve, link):
    links = [link.format(n=n, word=spelled(n), month=f"{2010 + n // 12}-{n % 12 + 1:02}") for n in range(70)]
    links = [urls.normalize(f"http://a.example{one}").removeprefix("http://a.example") for one in links]
    if "archive" in link:
        pages = {
            one: page("Archive", *links[n + 1 : n + 2], f"/post/{spelled(n)}") for n, one in enumerate(links)
        }
        pages |= {f"/post/{spelled(n)}": page(spelled(n)) for n in range(70)}
    else:
        pages = {one: page(spelled(n), *links) for n, one in enumerate(links)}
    assert db.crawl(serve(pages).url + links[0][1:], delay=0).pages == len(pages)


def test_thousands_of_like_urls_do_not_use_up_the_budget(db, serve):
    others = {f"/{name}": page(name, f"/{after}") for name, after in zip("abcde", "bcdea", strict=True)}
    home = page("Home", *(f"/details/{n}" for n in range(5000)), "/a")
    site = serve({"/": home, **others, **{f"/details/{n}": page(f"Details {n}") for n in range(5000)}})
    assert db.crawl(site.url, delay=0, max_pages=200).pages == 200
    assert set(others) <= set(site.paths)


@pytest.mark.slow
def test_focus_finds_twice_the_matching_pages_of_breadth_first(serve, tmp_path):
    """A tenth of the pages are threads. Their URLs share a word that the query does not hold."""
    rng, size = random.Random(0), 600
    thread, story = (list(SITES["forum.example"].values())[1], list(SITES["newspaper.example"].values())[1])
    names = [
        f"/{'talk' if n % 10 == 9 else rng.choice(['news', 'sport', 'city', 'life'])}/{spelled(n)}"
        for n in range(size)
    ]
    pages = {"/": page("Home", *names[:8])}
    for number, name in enumerate(names):
        links = "".join(
            f"<a href={link}>more</a>" for link in [*rng.sample(names, 7), names[(number + 1) % size]]
        )
        pages[name] = (
            (thread if "talk" in name else story).replace("href=", "data-was=").replace("</body>", links)
        )
    found = {}
    for focus in (None, "looks like a forum"):
        with Database(tmp_path / f"{bool(focus)}.db") as db:
            db.crawl(serve(pages).url, delay=0, max_pages=80, focus=focus)
            found[focus] = sum("talk" in one.url for one in db.export())
    assert found["looks like a forum"] >= 2 * found[None] > 0
