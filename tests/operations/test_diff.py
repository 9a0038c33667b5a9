import re

import pytest

from pageshape import PageshapeError, UsageError
from tests.samples import CORPUS, needs_shared, record, spelled
from tests.templates import shop

pytestmark = pytest.mark.thorough

LIVE, STAGING = "shop.example", "staging.shop.example"
MUGS = list(shop.products())


def edited(pages, old, new, only=""):
    return {
        path: re.sub(old, new, html, flags=re.S) if path.startswith(only) else html
        for path, html in pages.items()
    }


def found(diff):
    by_change = {}
    for one in diff.differences:
        by_change.setdefault(f"{one.change} {one.what}".strip(), set()).add(one.path)
    return by_change


@pytest.fixture
def against(db, ingest):
    def compare(pages, before=None):
        ingest([*shop.rows(before or shop.whole()), *shop.rows(pages, site=f"https://{STAGING}")])
        return db.diff(LIVE, STAGING)

    return compare


def test_it_finds_what_was_damaged_and_nothing_else(against):
    pages = edited(shop.whole(), "<time>.*?</time>", "")
    pages = edited(pages, "class=description", "class=blurb")
    pages = edited(pages, "<title>.*?</title>", "<title></title>", MUGS[2])
    pages = edited(pages, r"<title>[^|]*", "<title> ", MUGS[3])
    pages = edited(pages, "<main>.*</main>", "<main><h1>Mug</h1></main>", MUGS[4])
    pages = edited(pages, "<title>", "<meta name=ROBOTS content='noindex, follow'><title>", MUGS[5])
    del pages[MUGS[0]]
    assert found(against(pages | {MUGS[1]: 404})) == {
        "missing": set(MUGS[:2]),
        "title": set(MUGS[2:4]),
        "gutted": {MUGS[4]},
        "noindex": {MUGS[5]},
        "part date": set(shop.posts()),
        "renamed div.description": {*MUGS[2:4], *MUGS[5:]},
    }


def test_a_value_that_a_script_has_broken_is_found_also_under_a_new_name(against):
    pages = edited(shop.whole(), "<time>.*?</time>", "<time>undefined</time>")
    pages = edited(pages, r'"price">.*?</p>', '"cost"></p>', "/products/")
    changes = found(against(pages))
    assert changes["part date"] == set(shop.posts()) and changes["part price"] == set(MUGS)


def test_other_content_is_no_difference(against):
    pages = edited(edited(shop.whole(), r"\.50", ".99"), "kiln was late", "van was early")
    assert against(edited(pages, "March", "April")).differences == []


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ('<p class="price">(.*?)</p>', r'<b class="cost">\1</b>', "renamed p.price"),
        ('(<p class="price">).*?</p>', r"\1</p>", "part price"),
        ("<form class=buy>.*?</form>", "", "removed form.buy"),
        (r"£\d+\.50", "£0.00", "part price"),
        ("<footer.*</footer>", "", "part footer"),
    ],
)
def test_a_part_is_lost_only_if_nothing_stands_in_for_it(against, old, new, change):
    changes = found(against(edited(shop.whole(), old, new, "/products")))
    assert changes == {change: set(MUGS)}


def test_a_listing_that_has_lost_its_rows_is_one_change(against):
    before, after = (
        {"/mugs": shop.listing(0, 0, size=size).replace("<ul", f"<p>{'word ' * 80}<ul")} for size in (12, 1)
    )
    (row,) = against(after, before).differences
    assert (row.change, row.what, row.before, row.after) == ("part", "record", "12 rows", "1 row")


def test_a_page_moves_by_a_redirect_or_by_its_title_and_a_redirect_to_the_front_is_a_loss(
    db, ingest, tmp_path
):
    pages = shop.products(5) | {"/": shop.post(1)}
    kept = {
        "/": pages["/"],
        "/a": pages[MUGS[0]],
        "/b": pages[MUGS[1]],
        MUGS[3]: pages[MUGS[3]],
        "/c": shop.post(2),
    }
    ingest(shop.rows(pages))
    records = [record(f"https://{STAGING}{path}", html) for path, html in kept.items()]
    records += [
        record(f"https://{STAGING}{MUGS[n]}", status=301, http=f"Location: {to}")
        for n, to in ((0, "/a"), (2, "/"))
    ]
    records.append(
        record(f"https://{STAGING}{MUGS[4]}", pages[MUGS[4]], http="X-Robots-Tag: googlebot: noindex")
    )
    (tmp_path / "b.warc").write_bytes(b"".join(records))
    db.ingest(tmp_path / "b.warc")
    assert found(db.diff(LIVE, STAGING)) == {
        "moved redirects": {MUGS[0]},
        "moved redirect not checked": {MUGS[1]},
        "missing": {MUGS[2]},
        "noindex": {MUGS[4]},
        "new": {"/c"},
    }


def test_a_page_that_became_something_else_has_changed_in_look(against):
    changes = found(against(shop.whole() | {MUGS[0]: shop.listing(1, 3, size=9)}))
    assert changes["look"] == {MUGS[0]} and all(paths == {MUGS[0]} for paths in changes.values())


def test_an_earlier_date_shows_what_was_kept_and_says_what_was_not(db, ingest):
    later = edited(
        shop.whole(), "<title>.*?</title>", "<title></title><meta name=robots content=none>", MUGS[1]
    )
    later = edited(later, "<main>.*</main>", "<main><h1>Mug</h1></main>", MUGS[2])
    later |= {MUGS[0]: 410, "/new": shop.post(9)}
    del later[MUGS[3]]
    ingest([*shop.rows(shop.whole()), *shop.rows(later, 5), *shop.rows(later | {MUGS[4]: 404}, 9)])
    diff = db.diff(f"{LIVE}@2025-01-01", f"{LIVE}@2025-01-06")
    expected = {
        "missing": {MUGS[0]},
        "title": {MUGS[1]},
        "noindex": {MUGS[1]},
        "gutted": {MUGS[2]},
        "new": {"/new"},
    }
    assert found(diff) == expected and diff.compared == len(shop.whole()) - 2
    assert (
        "so not compared: 1 page." in " ".join(diff.notes) and "Parts and class names need" in diff.notes[0]
    )
    assert found(db.diff(f"{LIVE}@6 Jan 2025", LIVE)) == {"missing": {MUGS[4]}}
    with pytest.raises(PageshapeError, match="the first was at 2025-01-01"):
        db.diff(f"{LIVE}@2024-12-31", LIVE)


def test_a_part_that_was_lost_between_two_dates_is_found_where_its_event_keeps_the_html(db, ingest):
    ingest([*shop.rows(shop.products()), *shop.rows(shop.products(price=""), 5)])
    diff = db.diff(f"{LIVE}@2025-01-02", LIVE)
    assert list(found(diff)) == ["part price"] and "`p.price` is gone from 8 of 8" in diff.notes[-1]


@pytest.mark.parametrize("cause", ["budget", "nofollow", "robots"])
def test_pages_that_a_crawl_has_left_out_are_unchecked_and_not_missing(db, serve, cause):
    links = "".join(f"<a href={path}>{spelled(n)}</a>" for n, path in enumerate(MUGS))
    pages = shop.products() | {"/": shop.post(1) + links}
    other = {
        "nofollow": edited(pages, "<title>", "<meta name=robots content=nofollow><title>"),
        "robots": pages | {"/robots.txt": "User-agent: *\nDisallow: /"},
    }
    whole, part = serve(pages), serve(other.get(cause, pages))
    db.crawl(whole.url, delay=0)
    db.crawl(part.url, delay=0, max_pages=4)
    for diff in (db.diff(whole.name, part.name), db.diff(part.name, whole.name)):
        assert {one.change for one in diff.differences} - {"new"} == {"unchecked"}
        assert len(diff.differences) == 9 - diff.compared and "left pages out" in diff.notes[0]


def test_two_folders_of_files_or_of_one_host_can_be_compared(db, ingest, tmp_path):
    for name, count in (("old", 4), ("new", 3)):
        (tmp_path / name).mkdir()
        for number in range(count):
            (tmp_path / name / f"{number}.html").write_text(shop.post(number))
        db.ingest(tmp_path / name)
        ingest(shop.rows(shop.products(count), site=f"https://www.{LIVE}/{name}"))
    assert found(db.diff("old", "new")) == {"missing": {"/3.html"}}
    assert found(db.diff(f"{LIVE}/old", f"https://{LIVE}/new/")) == {"missing": {MUGS[3]}}


def test_the_command_fails_on_request_but_not_for_new_or_ignored_pages(against, run):
    against(
        edited(shop.whole(), "<title>", "<meta name=robots content=noindex><title>") | {"/new": shop.post(9)}
    )
    ran = run("diff", LIVE, STAGING)
    assert ran.status == 0 and "Now noindex: 15 pages" in ran.out and "and 5 more" in ran.out
    assert run("diff", LIVE, STAGING, "--fail").status == 3
    ran = run("diff", LIVE, STAGING, "--fail", "--ignore", "noindex", "--json")
    assert ran.status == 0 and [(row["change"], row["path"]) for row in ran.rows] == [("new", "/new")]
    assert "Only the front page" not in run("compare", *(f"https://{LIVE}{path}" for path in MUGS[:2])).err


@pytest.mark.parametrize(
    ("second", "error", "said"),
    [
        (LIVE, UsageError, "both are shop.example"),
        (f"{LIVE}@today", PageshapeError, "nothing to compare"),
        (f"{LIVE}@soon", UsageError, "soon"),
        ("@2025-01-01", UsageError, "name the host too"),
        ("stage.shop.example", PageshapeError, "its site has shop.example, staging.shop.example"),
        ("other.example", PageshapeError, "no pages of other.example"),
    ],
)
def test_a_side_that_is_unclear_is_refused(db, against, second, error, said):
    against(shop.products(1), shop.products(1))
    with pytest.raises(error, match=said):
        db.diff(LIVE, second)


@needs_shared
def test_a_damaged_copy_of_a_real_application(db, ingest):
    db.ingest(CORPUS / "apps/pelican.warc.gz")
    pages = {
        one.url.removeprefix("http://pelican.example"): db.html(one.url)
        for one in db.export()
        if one.state == "ok"
    }
    posts = [row["url"].removeprefix("http://pelican.example") for row in db.scrape(template="article")]
    copy = edited(pages, "pelican.example", "copy.example")
    for path in posts:
        copy = edited(copy, '<abbr class="published".*?</abbr>', "", path)
    copy = edited(copy, 'id="banner"', 'id="masthead"')
    copy = edited(copy, "<title>.*?</title>", "<title></title>", posts[2])
    copy = edited(copy, "<article>.*</article>", "", posts[3])
    ingest(
        shop.rows(
            {path: html for path, html in copy.items() if path not in posts[:2]}, site="http://copy.example"
        )
    )
    assert found(db.diff("pelican.example", "copy.example")) == {
        "missing": set(posts[:2]),
        "title": {posts[2]},
        "gutted": {posts[3]},
        "part date": {posts[2], *posts[4:]},
        "renamed header#banner": pages.keys() - {*posts[:2], posts[3]},
    }
    assert [one.url for one in db.audit("copy.example").outliers] == [f"http://copy.example{posts[3]}"]
