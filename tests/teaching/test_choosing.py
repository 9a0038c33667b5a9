"""Labelling by group and by pattern, and the names that search already knows."""

import json

import pytest

from pageshape import PageshapeError, UsageError
from tests.samples import spelled
from tests.teaching.club import club, framed
from tests.web.visiting import client, found, texts


def gauges(site, count=2):
    def gauge(n):
        rows = "".join(f"<tr><td>{k}<td>{n * k}.5<td>{k + n}%<td><meter></meter>" for k in range(30))
        return f"<h1>Statistics</h1><table><tr><th>Day<th>Hits<th>Share<th>{spelled(n)}{rows}</table>"

    return [
        {
            "url": f"https://{site}.example/stats/{n}",
            "html": framed(site, f"Usage statistics | {site}", gauge(n)),
        }
        for n in range(count)
    ]


SITES = ("avon", "tyne", "wear", "tees")


@pytest.fixture
def odd(db, ingest):
    ingest([row for site in SITES for row in (*club(site, 3)[:3], *gauges(site))])
    return db


def test_like_pages_of_no_kind_are_one_group_and_one_event_which_naming_ends(odd, run):
    (group,), (event,) = odd.groups(), odd.drift()
    assert (group.pages, sorted(group.sites)) == (8, sorted(f"{site}.example" for site in SITES))
    assert set(group.words) == {"statistics", "stats", "usage"}
    assert len({url.split("/")[2] for url in group.examples[:4]}) == 4
    assert (event.kind, event.ended_at, event.details["words"]) == ("new-layout", None, group.words)
    assert f"Group {group.group}: 8 pages on 4 sites" in run("groups").out
    assert run("learn", "usage", "--group", group.group).status == 0
    assert [page.url.split("/")[3] for page in odd.export(category="usage")] == ["stats"] * 8
    assert odd.groups() == [] and odd.drift()[0].ended_at
    with pytest.raises(PageshapeError, match=f"no group {group.group}"):
        odd.learn("usage", group=group.group)


def test_a_group_is_named_in_the_browser(odd):
    with client(odd) as web:
        screen = web.get("/groups")
        assert "statistics" in texts(screen, ".chip")
        group = found(screen, "[name=group]::attr(value)").get()
        after = web.post("/groups", data={"group": group, "category": "Usage"})
        assert "Labelled 8 pages as usage" in after.text and "Nothing here" in after.text
        assert web.post("/groups", data={"group": "x", "category": "a"}).status_code == 400


def test_a_few_such_pages_are_a_group_but_no_event_and_ordinary_pages_are_neither(filled, ingest):
    assert filled.groups() == []
    ingest(gauges("avon", 5))
    assert [one.pages for one in filled.groups()] == [5] and filled.drift() == []


@pytest.mark.parametrize(
    "pattern", ["avon.example/stats/*", "HTTPS://www.Avon.example/stats/{n}/", " *avon*/stats/* "]
)
def test_a_pattern_labels_the_stored_pages_that_match_and_takes_them_back(odd, run, pattern):
    assert run("learn", "usage", "--pattern", pattern).status == 0
    assert sorted(one.url for one in odd.labels()) == [row["url"] for row in gauges("avon")]
    assert run("forget", "--pattern", "/stats/*").status == 0 and odd.labels() == []


def test_a_pattern_that_matches_nothing_or_too_much_labels_nothing(odd, monkeypatch):
    with pytest.raises(PageshapeError, match="no stored page matches /stats"):
        odd.learn("usage", pattern="/stats")
    monkeypatch.setattr("pageshape.teaching.choosing.MAX_MATCHES", 7)
    with pytest.raises(UsageError, match="8 pages match"):
        odd.learn("usage", pattern="/stats/*")
    assert odd.labels() == []


def test_a_name_that_search_knows_offers_its_category(odd, run, monkeypatch):
    meant = [odd.categories_meant(name) for name in ("Blogs", "shop", "landing page", "article", "gauge")]
    assert meant == [["article"], ["product", "collection"], ["service"], [], []]
    url = "https://avon.example/posts/0"
    assert "pageshape category merge blog article" in run("learn", "blog", url, "--dry-run").err
    with client(odd) as web:
        words = found(web.get("/teach"), "[data-id=article]::attr(data-words)").get()
        assert (
            "blog" in words.split(",")
            and "Add examples to article" in web.get("/examples?category=blog").text
        )
    monkeypatch.setattr("pageshape.cli.teaching_commands.is_interactive", lambda: True)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("click.termui.visible_prompt_func", lambda prompt: "")
    run("learn", "blog", url)
    assert [one["category"] for one in json.loads(run("labels", "--json").out)] == ["article"]
