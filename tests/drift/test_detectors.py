import random
from datetime import date, timedelta

import pytest

from pageshape import Database
from pageshape.demo import sites
from tests import samples
from tests.samples import SITES, page, recipe, spelled, sql, write_manifest

OLD, NEW = sites.newspaper(0), sites.newspaper(1)
STORY, THREAD = list(OLD.values())[1], list(SITES["forum.example"].values())[1]


def day(number):
    return str(date(2025, 1, 1) + timedelta(number))


@pytest.fixture
def feed(db, tmp_path):
    """Ingest through a connection of its own each time, as separate runs would."""

    def ingest(rows):
        with Database(db.path) as run:
            run.ingest(write_manifest(tmp_path, rows), workers=1)
        return db.drift()

    return ingest


def captures(*versions, url="https://paper.example/", start=0):
    return samples.captures(url, *versions, start=start + 1)


def across_sites(htmls, start=0):
    return [
        {
            "html": html.replace("</title>", f" {spelled(n)}</title>"),
            "url": f"https://s{n}.example/a/{n}",
            "date": f"2025-01-01T{n // 60:02}:{n % 60:02}",
        }
        for n, html in enumerate(htmls, start)
    ]


def trend_of(db, category):
    return next(trend for trend in db.trends() if trend.category == category)


def stories(count, extra=""):
    rng = random.Random(count)
    return [
        STORY.replace("</article>", "<p>More news today.</p>" * rng.randint(0, 9) + extra + "</article>")
        for _ in range(count)
    ]


def test_a_redesign_of_many_pages_is_one_event_that_survives_restarts(db, feed):
    for number, edition in enumerate([OLD, OLD, NEW, NEW, NEW]):
        found = feed(
            [
                {"html": html, "url": f"https://paper.example{path}", "date": day(number)}
                for path, html in edition.items()
            ]
        )
        assert [event.kind for event in found] == [[], [], ["template"], ["redesign"], ["redesign"]][number]
    (event,) = found
    assert (event.kind, event.site, event.began_at[:10], event.detected_at[:10]) == (
        "redesign",
        "paper.example",
        day(2),
        day(2),
    )
    assert event.details["pages"] == len(OLD) and event.details["tags"]
    assert "no side column any more" in event.summary and "<" not in event.summary
    assert [one["kind"] for one in event.details["changes"]][:2] == ["redesign", "template"]
    assert [(one.template, one.version) for one in db.templates()] == [(2, 2), (1, 2)]


def test_captures_that_arrive_out_of_order_replay_by_their_dates(feed):
    rows = captures(OLD["/"], OLD["/"], NEW["/"], NEW["/"])
    feed(rows[2:])
    assert [event.began_at[:10] for event in feed(rows[:2])] == [day(2)]


@pytest.mark.parametrize(
    "versions",
    [
        [OLD["/"], *[sites.newspaper(0)["/"].replace("Council", spelled(n)) for n in range(4)]],
        [OLD["/"], OLD["/"], *[OLD["/"].replace('class="', 'class="x9f')] * 3],
        [OLD["/"], OLD["/"], *[OLD["/"].replace("<body>", "<body><div>")] * 3],
        [OLD["/"], OLD["/"], NEW["/"], *[OLD["/"]] * 30],
        [OLD["/"], 503, OLD["/"], 404, OLD["/"]],
    ],
    ids=["new text", "new class names", "a new wrapper", "one odd capture", "errors between"],
)
def test_what_is_not_a_redesign_raises_none(feed, versions):
    are_names_gone = "x9f" in str(versions[-1])
    assert [event.kind for event in feed(captures(*versions))] == ["template"] * are_names_gone


def test_pages_seen_only_once_do_not_outvote_the_one_that_is_watched(feed):
    others = [{"html": STORY, "url": f"https://paper.example/{n}", "date": day(0)} for n in range(9)]
    watched = captures(OLD["/"], OLD["/"], NEW["/"], NEW["/"], url="https://paper.example/latest/")
    assert [event.kind for event in feed(others + watched)] == ["redesign"]


def test_a_site_that_goes_away_is_one_event_for_each_outage_and_recovery(db, feed):
    parked = "<h1>This domain is for sale</h1>"
    found = feed(captures(OLD["/"], 503, parked, parked, parked, OLD["/"], 403, 403))
    assert [(event.kind, event.began_at[:10]) for event in found] == [
        ("unavailable", day(1)),
        ("recovered", day(5)),
        ("unavailable", day(6)),
    ]
    assert f"served no real page from {day(1)} to {day(5)}" in found[0].summary
    assert found[1].summary == "paper.example serves real pages again, after 4 days"
    assert [event.ended_at and event.ended_at[:10] for event in found] == [day(5), day(5), None]
    assert db.status().open_events == 1
    assert "HTTP 503, then a parked domain" in found[0].summary


def test_one_page_that_goes_is_not_an_outage(feed):
    assert (
        feed(captures(*[OLD["/"]] * 4) + captures(STORY, 404, 404, 404, url="https://paper.example/story"))
        == []
    )


def test_a_profile_event_names_the_tags_and_accepting_it_resets_the_reference(db, feed):
    assert feed(across_sites(stories(20))) == []
    assert {trend.state for trend in db.trends()} == {"too little data"}
    tables = "<table><tr><td><font>old</font></td></tr></table>" * 3
    assert feed(across_sites(stories(60), 20)) == []
    (event,) = feed(across_sites(stories(70, tables), 80))
    assert (event.kind, event.category) == ("profile", "article") and "01:15" < event.began_at[
        11:16
    ] < "01:25"
    assert (event.severity, event.details["cause"]) == ("low", "other-sites")
    assert (
        event.summary.startswith("Other sites have come")
        and "more often use tables for layout" in event.summary
    )
    assert set(event.details["typical"]["before"]).isdisjoint(event.details["typical"]["after"])
    font = next(tag for tag in event.details["tags"] if tag["tag"] == "font")
    assert font["before"] == font["weight_before"] == 0 < min(font["after"], font["weight_after"])
    changes = db.compare_periods(("", "2025-01-01T01:20"), ("2025-01-01T01:20", ""))
    assert (changes[0].sites_before, changes[0].sites_after) == (80, 70) and "→" in changes[0].tags
    drifted = trend_of(db, "article")
    db.mark_seen(event.id)
    assert trend_of(db, "article") == drifted and db.drift(new=True) == [] and db.status().open_events == 0
    db.accept(event.id)
    collecting = trend_of(db, "article")
    assert (collecting.state, collecting.levels) == ("collecting", drifted.levels)
    assert collecting.note == "a new reference is being collected: 0 of 50 sites so far"
    db.accept(event.id, undo=True)
    assert trend_of(db, "article") == drifted and not db.drift()[0].accepted
    db.rename_category("article", "story")
    assert len(feed(across_sites(stories(9, tables), 150))) == 1 and trend_of(db, "story").state == "drifted"
    db.accept(event.id)
    assert len(feed(across_sites(stories(62, tables), 160))) == 1
    assert trend_of(db, "story").state == "stable"
    assert sql(db, "SELECT count(*) > 0 FROM category_history WHERE day = '2025-01-01'") == [(1,)]


def test_the_mix_counts_sites_and_not_pages(feed):
    assert feed(across_sites(stories(100))) == []
    burst = [
        {"html": THREAD + spelled(n), "url": f"https://big.example/{n}", "date": "2025-01-01T01:40"}
        for n in range(150)
    ]
    assert feed(burst) == []
    (event,) = feed(across_sites([THREAD] * 25, 101))
    assert (event.kind, event.site) == ("mix", None) and event.details["before"]["article"] > event.details[
        "after"
    ]["article"]
    assert event.details["cause"] == "other-sites" and "The list of sites has changed" in event.summary
    assert f"of {event.details['compared']['after']['sites']} sites (2025-01-01) with" in event.summary


def test_a_mix_event_tells_when_the_sites_themselves_have_changed(feed):
    feed(across_sites(stories(60)))
    later = [row | {"date": row["date"].replace("01-01", "03-01")} for row in across_sites([THREAD] * 30)]
    (event,) = [event for event in feed(later) if event.kind == "mix"]
    assert event.details["cause"] == "changed-sites" and "The sites themselves have changed" in event.summary


def test_a_few_watched_sites_get_an_answer_from_revisits(db, feed):
    def visit(number, changed):
        tables = "<table><tr><td><font>old</font></td></tr></table>" * 3
        rows = across_sites(
            [STORY.replace("</article>", tables * (n < changed) + "</article>") for n in range(10)]
        )
        return [
            event for event in feed([row | {"date": day(number)} for row in rows]) if event.kind == "profile"
        ]

    assert visit(0, 0) == [] and "second visit" in trend_of(db, "article").note
    assert visit(1, 2) == []
    trend = trend_of(db, "article")
    assert (trend.state, trend.basis, trend.sites) == ("stable", "templates", 10)
    (event,) = visit(2, 7)
    assert (
        event.summary
        == "The same article pages have changed, on 7 of 10 sites: they now use tables for layout"
    )
    assert (event.severity, event.details["cause"], len(event.details["typical"]["after"])) == (
        "high",
        "changed-pages",
        3,
    )
    assert "font" in [one["tag"] for one in event.details["tags"]]
    db.accept(event.id)
    assert trend_of(db, "article").state == "collecting"
    db.accept(event.id, undo=True)
    db.rename_category("article", "story")
    assert len(visit(3, 7)) == 1 and trend_of(db, "story").state == "drifted"
    db.accept(event.id)
    assert len(visit(4, 7)) == 1 and trend_of(db, "story").state == "stable"


def test_the_mix_within_a_site_is_watched(db, feed):
    def site(html, start):
        return [
            {"html": html + spelled(n), "url": f"https://one.example/{n}", "date": day(start)}
            for n in range(start, start + 25)
        ]

    assert feed(site(STORY, 0)) == []
    (event,) = feed(site(THREAD, 30))
    assert (event.kind, event.site) == ("mix", "one.example") and "forum 0% → 50% (new)" in event.summary
    assert event.summary.endswith("its 50 pages now with the 25 of its reference. 25 of them are new")
    db.accept(event.id)
    assert len(feed(site(THREAD, 60)[:3])) == 1


def test_teaching_is_not_drift(db, feed):
    one_site = [{"html": recipe(n), "url": f"https://one.example/{n}", "date": day(0)} for n in range(25)]
    feed(one_site + across_sites([recipe(n) for n in range(100)], 60))
    db.learn("recipe", *(f"https://s{n}.example/a/{n}" for n in range(60, 65)))
    found = feed([one_site[0] | {"date": day(9)}, *across_sites([recipe(n) for n in range(60)], 200)])
    assert {one.category for one in db.export()} == {"recipe"}
    assert [event for event in found if event.kind != "new-layout"] == []


def test_unsure_pages_that_resemble_one_another_suggest_a_category(db, feed):
    odd = (
        "<title>x</title><fieldset><legend>q</legend><details><summary>z</summary>"
        "<meter>1</meter><canvas></canvas></details></fieldset><dl><dt><progress>2</progress>"
        "</dl>"
    )
    (event,) = feed(across_sites([odd] * 9 + [page()]))
    assert event.kind == "new-layout" and event.details["command"].startswith(
        "pageshape learn NAME https://s"
    )
    db.learn("gauges", *event.details["urls"][:4])
    assert len(db.search("gauges").pages) >= 9


def test_the_command_fails_once_for_new_events_and_says_when_there_is_no_drift(run, feed):
    feed(captures(OLD["/"], NEW["/"]))
    quiet = run("drift")
    assert (
        "No drift events. The newest capture is from 2025-01-02" in quiet.out
        and "nan" not in quiet.out.lower()
    )
    assert "recipe" not in quiet.out and "recipe" in run("drift", "--trends").out
    feed(captures(NEW["/"], start=2))
    assert [run("drift", "--fail-on-new").status for _ in range(2)] == [3, 0]
    assert [len(run("drift", "--since", since, "--json").rows) for since in (day(2), day(3))] == [1, 0]
