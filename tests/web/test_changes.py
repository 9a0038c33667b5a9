import re

import pytest

from pageshape.demo import sites
from pageshape.drift import category_events
from pageshape.store import events
from pageshape.web import charts
from tests.samples import captures, page, record, spelled
from tests.web.visiting import client, found, text_of, texts

PAPER = "https://paper.example/"


@pytest.fixture
def redesigned(db, ingest):
    ingest(captures(PAPER, *(sites.newspaper(edition)["/"] for edition in (0, 1, 1))))
    return db


@pytest.fixture
def eventful(filled):
    with filled._store.transaction():
        for n in range(60):
            at, kind = f"2025-0{1 + n // 28}-{1 + n % 28:02}T00:00:00Z", "mix" if n % 2 else "unavailable"
            events.add(filled._store, kind, f"Number {n}", {}, at, at, site=f"s{n}.example")
    return filled


def report(run, tmp_path):
    run("report")
    return type("Report", (), {"text": (tmp_path / "report.html").read_text()})


def test_every_event_and_site_is_on_the_screens_and_in_the_report_newest_first(eventful, run, tmp_path):
    web, wanted = client(eventful), [f"event-{n}" for n in range(60, 0, -1)]
    screens = [web.get("/drift", params={"page": number}) for number in (1, 2, 3)]
    assert [one for screen in screens for one in found(screen, ".event::attr(id)").getall()] == wanted
    assert "Events 21 to 40 of 60" in text_of(screens[1]) and len(found(screens[0], ".timelines th")) == 60
    assert found(report(run, tmp_path), ".event::attr(id)").getall() == wanted


def test_events_are_filtered(eventful):
    web = client(eventful)
    assert (
        text_of(web.post("/seen", data={"event": 12, "back": "/drift"}), "#toast")
        == "Event 12 is marked as seen."
    )
    for query, count in {
        "site=S1": 11,
        "site=s1&kind=mix": 6,
        "site=s1&kind=mix&state=open": 5,
        "state=seen": 1,
    }.items():
        assert len(found(web.get(f"/drift?{query}"), ".event")) == count, query


def test_an_event_links_to_its_site_category_and_pages_and_is_in_its_templates_history(redesigned):
    web, (event,) = client(redesigned), redesigned.drift()
    screen = web.get("/event", params={"id": event.id})
    links = found(screen, ".snippets a::attr(href)").getall()
    assert [link.partition("?")[0] for link in links] == ["/site", "/category", "/page"]
    assert all(web.get(link).status_code == 200 for link in links)
    assert len(found(screen, ".pair svg")) == 2 and "Sketches, as the page was not drawn" in text_of(screen)
    assert texts(web.get(links[0]), ".history a") == ["2 Jan 2025: redesign"]
    assert web.get("/event?id=99").status_code == 404


def test_the_report_opens_with_findings_over_the_whole_period(redesigned, run, tmp_path):
    written = report(run, tmp_path)
    assert texts(written, ".findings li") == [
        "2 Jan 2025: paper.example was redesigned: no side column any more; no lists any more.",
        "This report covers 1 web page on 1 site, saved between 1 Jan 2025 and 3 Jan 2025.",
        "They are all of one category: newspaper (100%).",
    ]
    assert texts(written, "h2")[:3] == ["What was found", "Key to the words", "Key to the pictures"]
    assert "Open" in texts(written, "#key dt") and "look alike" not in text_of(written)


def test_the_weights_chart_has_only_the_days_of_captures(redesigned):
    redesigned.learn("newspaper", PAPER)
    screen = client(redesigned).get("/category?name=newspaper")
    days = {re.search(", (.*)", title)[1] for title in texts(screen, "[aria-label*=weight] title")}
    assert days and days <= {"1 Jan 2025", "2 Jan 2025", "3 Jan 2025"}


@pytest.mark.parametrize("values", [[0.0], [0.2, 0.4], [0.5, 37.0], [1e-4, 3e-4]])
@pytest.mark.parametrize("threshold", [None, 1])
def test_no_value_of_a_chart_is_clipped(values, threshold):
    chart = charts.line_chart({"a": [(f"2025-01-0{n + 1}", one) for n, one in enumerate(values)]}, threshold)
    top = float(chart.steps[-1].text)
    assert [top * (1 - point.y / 100) for point in chart.series["a"]] == pytest.approx(values, abs=top / 1e4)
    assert top >= max(*values, threshold or 0) and 2 <= len(chart.steps) <= 6


def test_one_measurement_is_a_dot_and_not_a_line(db, ingest):
    ingest(captures(PAPER, sites.newspaper(0)["/"]))
    screen = client(db).get("/category?name=newspaper")
    assert len(found(screen, ".chart circle")) == 5 and not found(screen, ".chart .line")
    assert "1 Jan 2025" in texts(screen, ".chart text")


@pytest.mark.parametrize(
    ("new", "told"),
    [("", "the price went from its"), ('<b class="amount">£9</b>', "got another name in the code")],
)
def test_the_report_tells_a_lost_part_from_a_renamed_one(db, ingest, new, told):
    def shop(price, date):
        pages = ((n, page(spelled(n), body=price)) for n in range(8))
        return [{"html": html, "url": f"https://a.example/item/{n}", "date": date} for n, html in pages]

    ingest(shop('<p class="price">£9</p>', "2025-01-01"))
    ingest(shop(new, "2025-01-02"))
    assert told in text_of(client(db).get("/report"), ".findings")
    assert "8 came after a newer capture" in ingest(shop("<i>Soon</i>", "2024-01-01")).notes[0]


def test_a_level_is_never_dated_before_the_captures_that_it_rests_on(db):
    db.init()
    subject = category_events.Subject(db._store, "forum", category_events.ACROSS_SITES)
    for at, level in (("2025-01-05", 1.3), ("2025-01-01", 1.2)):
        subject.record(60, level, at)
    assert subject.state()["levels"] == [["2025-01-05", 1.2]]


def test_an_outage_leads_the_report_and_a_name_that_is_back_is_not_called_new(db, ingest, tmp_path):
    def shop(host, price, day):
        pages = ((n, page(spelled(n), body=price)) for n in range(8))
        return [
            {"html": html, "url": f"https://{host}/item/{n}", "date": f"2025-01-0{day}"} for n, html in pages
        ]

    old, new = '<p class="price">£9</p>', '<p class="amount">£9</p>'
    ingest(shop("b.example", old, 1))
    for day, price in enumerate((old, new, old), 1):
        ingest(shop("www.a.example", price, day))
    failures = (
        record(f"https://b.example/item/{n}", "Down", day, status=503) for day in (2, 3) for n in range(8)
    )
    (tmp_path / "down.warc").write_bytes(b"".join(failures))
    db.ingest(tmp_path / "down.warc", workers=1)
    first, second, *rest = texts(client(db).get("/report"), ".findings li")
    assert "b.example" in first and "Service Unavailable" in first
    assert second.startswith("2 Jan 2025") and second.endswith("That ended on 3 Jan 2025.")
    assert not any("another name" in one for one in rest)
    for typed in ("https://www.a.example/item/1?b", "WWW.a.example", "a.example/item"):
        assert found(client(db).get("/drift", params={"site": typed}), ".event")
        assert texts(client(db).get("/sites", params={"name": typed}), ".card strong") == ["a.example"]


def test_a_name_that_comes_back_on_a_large_template_raises_no_new_alert(db, ingest):
    old, new = ("item__price", "money"), ("sp__cost", "amt")
    for day, (name, inner) in enumerate((old, new, old, old), 1):
        amount = f'<span class="{inner}">£{{}}.50</span>'
        body = f'<p class="{name}"><span id="single_product__price-template-product">{amount}</span></p>'
        rows = [
            {
                "html": page(spelled(n), body=body.format(n)),
                "url": f"https://a.example/item/{n}",
                "date": f"2025-01-0{day}",
            }
            for n in range(20)
        ]
        ingest(rows[:10])
        ingest(rows[10:])
    alerts = [(one.kind, bool(one.ended_at)) for one in db.drift() if one.severity == "high"]
    assert alerts == [
        ("template", True),
        ("recovered", True),
    ]
