import random
import re
import uuid
from itertools import product
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.samples import article, moved, page, spelled, states, titles, tree

pytestmark = pytest.mark.thorough

PNG = 200, {"Content-Type": "image/png"}, b"\x89PNG"


def test_a_parameter_that_names_the_content_is_kept_even_if_the_bare_url_shows_the_latest(db, serve):
    stories = {f"/story?sid={uuid.UUID(int=n + 10**37)}": article(spelled(n)) for n in range(8)}
    site = serve({"/": page("Home", *stories), "/story": article(spelled(0)), **stories})
    db.crawl(site.url, delay=0.001)
    assert titles(db) == ["Home", *map(spelled, range(8))] and site.paths.count("/story") <= 8
    assert spelled(7) in db.html(site.url + list(stories)[7][1:])


@pytest.mark.parametrize("robots", ["", "User-agent: *\nDisallow: /*sid="])
def test_a_parameter_that_names_a_session_is_learned_and_never_stored(db, serve, robots):
    def forum(asked):
        query = dict(parse_qsl(asked.path.partition("?")[2]))
        sid = query.get("sid") or uuid.uuid4().hex
        links = [f"/topic?t={n}&sid={sid}" for n in range(20)]
        fixed = {"/robots.txt": robots, "/sitemap.xml": None}
        return fixed.get(asked.path, article(spelled(int(query.get("t", 99))), *links))

    site = serve(forum)
    for _ in range(2):
        db.crawl(site.url, delay=0.001, refresh=True)
    assert states(db, site) == dict.fromkeys(["/", *(f"/topic?t={n}" for n in range(20))], "ok")
    assert len(site.paths) <= 2 * 21 + 8
    assert spelled(3) in db.html(f"{site.url}topic?t=3&sid={uuid.uuid4().hex}")


def test_a_site_that_insists_on_a_session_in_the_url_is_stored_without_it(db, serve):
    sid = "sid=0a1b2c3d4e5f"
    site = serve({"/": moved(f"/?{sid}"), f"/?{sid}": page("Home")})
    db.crawl(site.url, delay=0)
    assert states(db, site) == {"/": "ok"}


def test_what_ends_like_a_file_is_tried_and_real_files_are_soon_left_alone(db, serve):
    pages = {f"/wiki/File:{spelled(n)}.png": page(spelled(n)) for n in range(30)}
    files = {f"/wiki/images/{n}/{spelled(n)}.png": PNG for n in range(30)}
    site = serve({"/": page("Home", *files, *pages), **pages, **files})
    summary = db.crawl(site.url, delay=0)
    assert set(states(db, site)) == {"/", *pages} and len(set(site.paths) & set(files)) == 3
    assert (summary.left_out, summary.waiting, db.status().frontier["due"]) == ({"files": 30}, 0, 0)
    db.crawl(delay=0, max_files=10)
    assert len(set(site.paths) & set(files)) == 10


@pytest.mark.slow
def test_pages_that_recombine_a_few_values_are_crawled_whole_while_they_hold_new_text(db, serve):
    names = [f"/read?book={spelled(b)}&part={spelled(p)}&lang=en" for b, p in product(range(12), repeat=2)]
    site = serve({name: article(spelled(n), *names[n + 1 : n + 90]) for n, name in enumerate(names)})
    assert db.crawl(site.url + names[0][1:], delay=0).pages == 144


def shop(asked):
    query = dict(parse_qsl(asked.path.partition("?")[2]))
    options = product(("colour", "size", "brand", "cloth"), ("red", "blue", "green", "grey"))

    def link(**more):
        return "/shop?" + urlencode(sorted((query | more).items()))

    links = [
        link(**{key: ",".join(sorted({*query.get(key, v).split(","), v}))}, page="1") for key, v in options
    ]
    return page(f"Shop {' '.join(query.values())}", link(page="2"), *links) if "shop" in asked.path else None


def test_filters_that_show_nothing_new_are_held_back_named_and_released_by_a_higher_limit(db, serve):
    site = serve(shop)
    summary = db.crawl(f"{site.url}shop", delay=0, max_pages=500, max_combinations=20)
    assert summary.waiting == 0 and 20 < summary.pages < 110 and summary.left_out["combinations"] > 50
    assert f"such as {site.url}shop?" in summary.notes[0] and "max_combinations" in summary.notes[0]
    assert db.crawl(delay=0, max_combinations=30).pages >= 10


def test_nofollow_is_named_as_the_cause_and_the_owner_can_ignore_it(run, serve):
    home = page("Home", "/a", body="<meta name=AuditBot content='noindex, nofollow'>")
    pages = {"/": (200, {"ETag": "1"}, home), "/a": page("A", body="<a rel='ugc nofollow' href=/b>b</a>")}
    site = serve(pages | {"/b": page("B")})
    options = site.url, "--delay", 0, "--user-agent", "AuditBot/1"
    assert (
        f"1 link is marked nofollow, such as {site.url}a. If the site is yours" in run("crawl", *options).err
    )
    assert "Stored 2 new" in run("crawl", *options, "--ignore-nofollow").err


@pytest.mark.parametrize(
    ("options", "reason", "advice"),
    [({"depth": 0}, "too-deep", "--depth"), ({"include": ["nothing"]}, "include-exclude", "include")],
)
def test_a_crawl_that_finds_few_of_the_links_says_why_and_nothing_waits(db, serve, options, reason, advice):
    summary = db.crawl(serve(tree(20)).url, delay=0, **options)
    assert summary.left_out == {reason: 8} and advice in summary.notes[0]
    assert summary.waiting == db.status().frontier["due"] == 0


def test_a_whole_crawl_has_nothing_to_explain_and_a_removed_seed_leaves_nothing_waiting(db, serve):
    site = serve(tree(20) | {"/p/1": page("Out", "https://other.example/")})
    summary = db.crawl(site.url, delay=0, max_pages=9)
    assert (summary.notes, summary.left_out, summary.waiting) == ([], {"out-of-scope": 1}, 3)
    db.remove_seed(site.url)
    assert db.status().frontier == {"seeds": 0, "due": 0, "later": 0}


def test_a_trail_without_new_words_ends_at_a_cap_that_can_be_raised(db, serve):
    site = serve({f"/{n}": page(f"Row {n}", f"/{n + 1}") for n in range(12)})
    summary = db.crawl(f"{site.url}0", delay=0, max_trail=4)
    assert summary.pages == 6 and "max_trail" in summary.notes[0]
    assert db.crawl(delay=0, max_trail=200).pages == 6


@pytest.mark.parametrize("style", ["/c/{}|+", "/c?q=:relevance:{}|:", "/c?f={}|_", "/c-{}.html|-"])
@pytest.mark.slow
def test_a_shop_ends_whatever_its_filters_look_like_and_every_product_is_found(db, serve, style):
    form, joint = style.split("|")
    options = [spelled(n) for n in range(12)]

    def answer(asked):
        chosen = {one for one in options if one in re.split(r"\W|_", asked.path)}
        if not asked.path.startswith("/c"):
            return page(asked.path) if "item" in asked.path else None
        items = [f"/item/{one}" for one in chosen] + [f"/item/{len(chosen)}"] * (len(chosen) < 3)
        return page("Shop", *items, *(form.format(joint.join(sorted(chosen | {one}))) for one in options))

    site = serve(answer)
    summary = db.crawl(site.url + form.format("")[1:], delay=0, max_pages=300, max_combinations=15)
    assert summary.waiting == 0 and summary.pages < 70 and sum("item" in path for path in site.paths) == 15


def test_disallowed_urls_use_up_no_allowance(db, serve):
    names = [f"/w?do={action}&id={n}" for action in ("a", "print", "view") for n in range(12)]
    site = serve({name: page() for name in names} | {"/": page("Home", *names)})
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /w?do=print"
    assert db.crawl(site.url, delay=0, max_combinations=11).pages == 25


def test_a_little_content_in_a_large_frame_counts_and_random_words_do_not(db, serve):
    rng, frame = random.Random(0), " ".join(map(spelled, range(400)))

    def site_with(text):
        links = [f"/item?n={n}&sid=0a1b2c3d4e{n:02}" for n in range(8)]
        return serve(lambda asked: page("Same", *links, body=f"<p>{frame} {text(asked.path)}</p>"))

    content = site_with(lambda path: spelled(1000 + int(path[-2:])) if "sid" in path else "none")
    session = site_with(lambda path: " ".join(spelled(rng.randrange(10**6)) for _ in range(6)))
    db.crawl(content.url, session.url, delay=0, sitemaps=False)
    assert [sum("sid" in one.url for one in db.export(site=site.name)) for site in (content, session)] == [
        8,
        0,
    ]


def test_pictures_and_placeholders_do_not_make_an_id_a_session_and_the_guess_can_be_turned_off(db, serve):
    photos = {f"/photo?sid=0a1b2c3d{n:02}": page("Photo", body=f"<img src=/{n}.png>") for n in range(6)}
    talks = {f"/talk?sid=0a1b2c3d{n:02}": page(spelled(n) if n > 4 else "Soon") for n in range(9)}
    site = serve(
        {
            "/": page("Home", *talks, *photos),
            "/photo": page("Photo"),
            "/talk": page("Soon"),
            **photos,
            **talks,
        }
    )
    summary = db.crawl(site.url, delay=0.001)
    folded = {*photos, *talks}.difference(states(db, site))
    assert folded <= set(list(talks)[:5]) and summary.left_out == {"session-id": len(folded)}
    assert db.crawl(delay=0, session_ids=False).pages == len(folded)


def test_a_lone_page_that_links_to_itself_with_ever_new_session_ids_ends(db, serve):
    site = serve(lambda asked: page("Same", f"/?sid={uuid.uuid4().hex}"))
    db.crawl(site.url, delay=0, max_pages=30)
    assert states(db, site) == {"/": "ok"} and len(site.paths) < 6
