import io

import pytest
from fastapi.testclient import TestClient

from pageshape.demo import sites
from pageshape.web.server import make_app
from tests.samples import CORPUS, needs_browser, needs_shared, sql
from tests.screenshots.designs import DARK, LIGHT, archive, css, frames, site, story

pytestmark = [pytest.mark.slow, needs_browser]


@needs_shared
def test_a_real_shop_restyled_by_css_alone_raises_one_redesign_with_pictures(db):
    from PIL import Image, ImageStat

    folder = CORPUS / "apps" / "oscar-changes"
    db.ingest(*(folder / f"base{n}.warc.gz" for n in (1, 2, 3)), look=True, workers=1)
    assert db.drift() == []
    db.ingest(folder / "restyled.warc.gz")
    assert db.look(workers=1).events == 1
    (event,) = db.drift()
    assert event.kind == "redesign" and "now dark; the sidebar moved right" in event.summary
    url = event.summary.split()[-1]
    shots = [db.screenshot(url, **{side: event.id}) for side in ("before", "after")]
    light, dark = (ImageStat.Stat(Image.open(io.BytesIO(shot.webp)).convert("L")).median[0] for shot in shots)
    assert light > 200 and dark < 60
    screen = TestClient(make_app(db), base_url="http://127.0.0.1").get("/drift").text
    assert all(f"/screenshots/{shot.id}.webp" in screen for shot in shots)


def test_only_rules_that_change_the_look_raise_an_event_and_each_change_raises_one(db, tmp_path):
    without_sheet = {name: one for name, one in site(sheet="/v4.css").items() if name != "/v4.css"}
    series = [
        site(),
        site(edition=1),
        site(f"/* build 2 */ {LIGHT}", "/v2.css", edition=2),
        site(LIGHT + "p { line-height: 1.7 } .unused { color: red }", "/v3.css", edition=3),
        without_sheet,
        site(),
        site(DARK, edition=4),
        site(LIGHT, edition=4),
        site(LIGHT + "body { font-family: Georgia, serif }", edition=4),
        site("", edition=4),
        site(LIGHT + "body { font-family: Georgia, serif } main p { display: none }", edition=4),
    ]
    db.ingest(
        *(archive(tmp_path / f"{n}.warc", files, n) for n, files in enumerate(series, 1)),
        look=True,
        workers=1,
    )
    assert [
        (one.began_at[8:10], one.summary.split(": ")[1].split(". See")[0], one.details["pages"])
        for one in db.drift()
    ] == [
        ("07", "now dark; the sidebar moved right", 2),  # which ends on the 8th
        ("09", "now in a serif font", 2),
        ("11", "most of its text is no longer shown", 2),
    ]


def test_a_stylesheet_that_goes_missing_neither_makes_a_redesign_nor_hides_one(db, tmp_path):
    def ingest(day, main, rules, extra):
        front = story(1, f"https://cdn.example/{main}.css", body="<link rel=stylesheet href=/extra.css>")
        own = archive(tmp_path / "own", {"/": front, "/extra.css": css(extra)}, day)
        cdn = archive(
            tmp_path / "cdn", {f"/{main}.css": css(rules)} if rules else {}, day, "https://cdn.example"
        )
        (file := tmp_path / f"{day}.warc").write_bytes(own.read_bytes() + cdn.read_bytes())
        return db.ingest(file, look=True, workers=1).events

    filler = "a { color: #b00 }" * 200
    assert [ingest(1, "a", DARK, filler), ingest(2, "b", "", filler), ingest(3, "c", DARK, filler)] == [
        0,
        0,
        0,
    ]
    assert [ingest(4, "c", DARK + filler * 9, filler), ingest(5, "d", LIGHT + filler * 9, "")] == [0, 1]


def test_a_theme_that_a_class_switches_on_is_a_redesign(db, tmp_path):
    rules = LIGHT + ".night { background: #000; color: #fff }"
    for day, theme in enumerate(("day", "night"), 1):
        front = story(1).replace("<div class=frame>", f"<body class={theme}><div class=frame>")
        db.ingest(
            archive(tmp_path / f"{day}.warc", {"/": front, "/site.css": css(rules)}, day),
            look=True,
            workers=1,
        )
    assert [event.summary for event in db.drift()] == [
        "news.example changed its look: now dark. See https://news.example/"
    ]


def test_a_crawl_checks_stylesheets_also_where_the_html_has_not_changed(db, serve):
    def tagged(answer, tag):
        def respond(asked):
            status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
            return (
                (304, {}, "")
                if asked.headers.get("If-None-Match") == tag
                else (status, {**headers, "ETag": tag}, body)
            )

        return respond

    web = serve({name: tagged(answer, '"1"') for name, answer in site().items()})
    assert db.crawl(web.url, delay=0, look=True).looked == {"drawn": 2}
    assert db.crawl(delay=0, look=True, refresh=True).looked == {"unchanged": 2}
    assert [one.headers.get("If-None-Match") for one in web.log if one.path == "/site.css"] == [None, '"1"']
    web.pages["/site.css"] = (404, {}, "")
    assert db.look(refresh=True, delay=0, workers=1).looked == {"unchanged": 2} and not db.drift()
    web.pages["/site.css"] = tagged(css(DARK), '"2"')
    assert db.crawl(delay=0, look=True, refresh=True).events == 1
    assert frames(db) == {("drawn", "right", 1): 2, ("inherited", "right", 1): 5}


def test_new_markup_with_new_rules_is_one_redesign_with_real_pictures(db, tmp_path):
    sheets = {
        "/style.css": css(sites.stylesheet("newspaper")),
        "/modern.css": css(sites.stylesheet("newspaper-modern")),
    }
    series = [archive(tmp_path / f"{n}.warc", sites.newspaper(n) | sheets, n + 1) for n in range(3)]
    db.ingest(*series, look=True, workers=1)
    (event,) = (one for one in db.drift() if one.kind == "redesign")
    assert "no sidebar any more" in event.summary and "now in a sans-serif font" in event.summary
    front = "https://news.example/"
    assert db.screenshot(front, before=event.id).webp != db.screenshot(front, after=event.id).webp
    db.ingest(archive(tmp_path / "back.warc", sites.newspaper(0), 9))
    assert sql(db, "SELECT look FROM pages WHERE url = ?", front) == [(None,)]


def test_the_demo_looks_when_it_finds_a_browser(run):
    ran = run("demo")
    assert (
        ran.status == 0 and "dark; sidebar on the left" in ran.out and "changed its look: now dark" in ran.out
    )
