import time
from dataclasses import replace

import pytest

from pageshape import Database, PageshapeError, UsageError
from pageshape.crawler.links.shards import is_in_shard
from pageshape.demo import SampleWeb, sites
from pageshape.store import mentions
from pageshape.store.rows import HtmlId, PageId
from tests.compatibility.release import FORMAT1, FORMAT2
from tests.samples import SITES, article, captures, page, sql, tree, write_manifest

pytestmark = pytest.mark.thorough

MUG, PAPER = "https://shop.example/products/slate-mug", "https://paper.example/"
EDITIONS = [sites.newspaper(edition)["/"] for edition in (0, 1, 1)]
QUERIES = [
    "looks like a newspaper",
    "forum about tomatoes",
    "several links",
    "shop without video",
    '"slate mug"',
]


@pytest.fixture
def make(tmp_path):
    """A database of these manifest rows."""

    def made(name, rows=()):
        with Database(tmp_path / f"{name}.db") as db:
            db.ingest(write_manifest(tmp_path / name, rows), workers=1) if rows else db.init()
        return db

    return made


def rows_of(*names):
    return [
        {"html": html, "url": f"https://{site}{path}", "date": "2025-01-01"}
        for site in names
        for path, html in SITES[site].items()
    ]


def pages(db):
    return sorted((one.url, one.state, one.category, one.title, one.labelled) for one in db.export())


def designs(db):
    return sorted((one.site, one.name, one.pages, one.regex, len(one.overlaps)) for one in db.templates())


def found(db):
    return [
        {hit.url: round(hit.score, 2) for hit in db.search(query, limit=500).pages}.keys()
        for query in QUERIES
    ]


def test_a_new_table_is_merged_and_deleted_by_its_foreign_key_alone(make):
    ours, theirs = (
        make(name, captures(f"https://{name}.example/", article(name))) for name in ("tea", "jam")
    )
    for db in (ours, theirs):
        with db._store.transaction():
            db._store.run(
                "CREATE TABLE note (id INTEGER PRIMARY KEY, page REFERENCES page ON DELETE CASCADE, text)"
            )
            db._store.run("INSERT INTO note SELECT NULL, id, site FROM page")
    ours.merge(theirs.path)
    noted = "SELECT site, text FROM note LEFT JOIN page ON page.id = page ORDER BY 1"
    assert sql(ours, noted) == [("jam.example",) * 2, ("tea.example",) * 2]
    ours.delete(site="jam.example")
    assert sql(ours, noted) == [("tea.example",) * 2]


@pytest.mark.slow
def test_two_merged_shards_give_the_pages_and_results_of_one_crawl(db, run, tmp_path):
    with SampleWeb() as web, Database(tmp_path / "whole.db") as whole:
        whole.crawl(*web.seeds, delay=0)
        for number in (1, 2):
            assert (
                run(
                    "crawl", *web.seeds, "--delay", 0, "--shard", f"{number}/2", "--db", f"{number}.db"
                ).status
                == 0
            )
        said = run("merge", "1.db", "2.db").err
        assert "Both had" not in said and pages(db) == pages(whole) and len(pages(db)) > 60
        assert found(db) == found(whole) and sorted(db.seeds(), key=str) == sorted(whole.seeds(), key=str)
        assert db.crawl(delay=0).total == 0 and db.crawl(delay=0, refresh=True).pages == 0


def test_a_shard_asks_only_its_own_sites_even_when_links_lead_anywhere(db, serve):
    servers = [serve({}) for _ in range(2)]
    count = next(n for n in range(2, 99) if len({_shard(one.name, n) for one in servers}) == 2)
    own, other = servers
    own.pages |= {"/": page("Own", other.url)}
    summary = db.crawl(own.url, other.url, scope="web", delay=0, shard=f"{_shard(own.name, count)}/{count}")
    assert summary.pages == 1 and not other.log and "1 of the 2 seeds" in summary.notes[0]


def test_a_database_keeps_to_its_shard_until_it_is_merged(db, run, serve, tmp_path):
    servers = [
        serve(
            {
                "/": lambda asked: (
                    (304, {}, "") if asked.headers["If-None-Match"] else (200, {"ETag": "1"}, page())
                )
            }
        )
        for _ in range(2)
    ]
    count = next(n for n in range(2, 99) if len({_shard(one.name, n) for one in servers}) == 2)
    own, other = (f"{_shard(one.name, count)}/{count}" for one in servers)
    seeds = [one.url for one in servers]
    with Database(tmp_path / "part.db") as part:
        part.crawl(*seeds, delay=0, shard=own)
        time.sleep(1)  # so that the 304 has a time of its own
        assert f"shard {own}" in part.crawl(*seeds, delay=0, refresh=True).notes[0] and not servers[1].log
        with pytest.raises(UsageError, match=f"holds shard {own}"):
            part.crawl(*seeds, shard=other)
    assert f"Shard:      {own}" in run("status", "--db", "part.db").out
    assert "still lacks shard" in run("merge", "part.db").err
    run("merge", "part.db")
    assert sql(db, "SELECT status FROM fetches ORDER BY fetched_at") == [(200,), (304,)]
    assert db.crawl(*seeds, delay=0).pages == 1
    with pytest.raises(UsageError, match=f"has crawled {servers[1].name}, which shard {own} would never"):
        db.crawl(delay=0, shard=own)


def test_a_merge_names_the_shards_that_have_yet_to_come(run, make):
    for number in (1, 2, 3):
        with make(f"part{number}") as part:
            part._store.set_setting("shard", f"{number}/3")
    assert "still lacks shard 1/3, 3/3" in run("merge", "part2.db").err
    assert "still lacks shard 3/3" in run("merge", "part1.db").err
    assert "lacks" not in run("merge", "part3.db").err
    assert "named by --db" in run("merge", "part1.db", "new.db").err


def test_drift_across_sites_is_judged_on_all_the_merged_ones(db, make):
    odd = "<title>Odd</title>" + "".join(
        f"<{tag}><dl><dt><q>{tag}</q><dd><ruby>zq<rt>xv</rt></ruby></dl><hr></{tag}>"
        for tag in "fieldset center address details figure blockquote".split()
    )
    rows = [{"html": odd, "url": f"https://odd{n}.example/a/b", "date": "2025-01-01"} for n in range(8)]
    halves = rows[:4] + rows_of("shop.example"), rows[4:] + rows_of("forum.example")
    whole, parts = make("whole", halves[0] + halves[1]), [make(f"p{n}", one) for n, one in enumerate(halves)]
    db.merge(*(part.path for part in parts))
    assert {one.category: one.sites for one in db.trends()} == {
        one.category: one.sites for one in whole.trends()
    }
    assert [event.kind for event in db.drift()] == [event.kind for event in whole.drift()] == ["new-layout"]
    assert not parts[0].drift()


def _shard(site, count):
    (number,) = (number for number in range(1, count + 1) if is_in_shard(site, f"{number}/{count}"))
    return number


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b"])
def test_a_bad_shard_is_refused(run, shard):
    ran = run("crawl", "127.0.0.1:9", "--shard", shard)
    assert ran.status == 2 and "K from 1 to N" in ran.err


def test_merged_parts_have_the_pages_templates_labels_and_neighbours_of_the_whole(db, make):
    first, second = list(SITES)[2:], list(SITES)[:2]
    whole, parts = (
        make("whole", rows_of(*first, *second)),
        [make("a", rows_of(*first)), make("b", rows_of(*second))],
    )
    for one in (whole, parts[1]):
        one.learn("mug", MUG)
        one.describe_category("mug", "A cup")
        one.add_selector("h1", site="shop.example")
    merged = db.merge(*(one.path for one in parts))
    assert [(one.labels, one.shared_sites) for one in merged] == [(0, []), (1, [])]
    assert (pages(db), designs(db), found(db)) == (pages(whole), designs(whole), found(whole))
    assert db.html(MUG) == whole.html(MUG) and db.categories("mug")[0].description == "A cup"
    assert [replace(one, id=0) for one in db.selectors()] == [replace(one, id=0) for one in whole.selectors()]
    near = [
        [(hit.url, hit.score) for hit in one.similar(MUG, measure="layout", limit=60)] for one in (db, whole)
    ]
    assert sorted(near[0]) == sorted(near[1]) and not db.status().outdated
    assert db.categories("forum")[0].self_assigned == whole.categories("forum")[0].self_assigned > 0
    assert sql(db, "PRAGMA integrity_check") == [("ok",)]


def test_history_and_events_come_with_their_html_and_a_change_under_way_is_still_raised(make, tmp_path):
    target = make("target", [*captures("https://first.example/", *EDITIONS), *rows_of("shop.example")])
    other = make("other", [*captures(PAPER, *EDITIONS), *captures("https://late.example/", *EDITIONS[:2])])
    target.merge(other.path)
    (event,) = target.drift(site="paper.example")
    assert (
        event.id == 2
        and event.details["examples"][0]["template"] == target.templates("paper.example")[0].template
    )
    assert (target.html(PAPER, before=event.id), target.html(PAPER, after=event.id)) == tuple(EDITIONS[:2])
    history = "SELECT url, fetched_at, changed FROM fetches WHERE site = 'paper.example'"
    assert sql(target, history) == sql(other, history)
    target.ingest(write_manifest(tmp_path / "more", captures("https://late.example/", EDITIONS[2], start=3)))
    assert [one.site for one in target.drift() if one.site] == [
        "first.example",
        "paper.example",
        "late.example",
    ]
    target.delete(site="paper.example")
    assert target.html("https://first.example/", before=1) == EDITIONS[0]


def test_ids_in_a_state_are_renumbered_by_their_type_whatever_they_are_called():
    state = {"page": 3, "anything": [PageId(1), {"else": HtmlId(2)}]}
    shifted = mentions.unpack(*mentions.pack(state), lambda table, old: old + {"page": 10, "html": 30}[table])
    assert shifted == {"page": 3, "anything": [11, {"else": 32}]}


def everything(db):
    return (
        pages(db),
        sorted(sql(db, "SELECT url, fetched_at, state, changed FROM fetches")),
        sorted((one.kind, one.site or "", one.began_at, one.ended_at or "", one.seen) for one in db.drift()),
        sorted((one.site, one.pages) for one in db.templates()),
        [(one.selector, one.site) for one in db.selectors()],
    )


@pytest.mark.parametrize("is_source_newer", [True, False])
def test_a_site_in_both_ends_as_one_database_with_both_histories_would(make, is_source_newer):
    url = "https://a.example/"
    earlier = [
        *captures(url, article("tea")),
        *captures(f"{url}b", article("jam")),
        *captures(f"{url}x", 404),
    ]
    later = [
        *captures(url, article("cake"), 410, 410, start=5),
        *captures(f"{url}b", article("jam"), 410, 410, start=5),
        *captures(f"{url}c", article("bun"), 500, start=5),
    ]
    whole = make("whole", earlier + later)
    target, source = [make("earlier", earlier), make("later", later)][:: 1 if is_source_newer else -1]
    for db in (whole, source if is_source_newer else target):
        db.mark_seen(1)
    for _ in range(2):  # the second time changes nothing
        assert target.merge(source.path)[0].shared_sites == ["a.example"]
        assert everything(target) == everything(whole) and [one.kind for one in target.drift()] == [
            "unavailable"
        ]
    assert target.html(url, before=1) == article("cake")


def test_of_a_site_in_both_come_pages_without_html_selectors_and_events_with_their_html(make, tmp_path):
    shop = rows_of("shop.example")
    target = make("target", [*shop[:6], *captures(f"{PAPER}about", article("us"))])
    other = make("other", captures(PAPER, *EDITIONS))
    other.ingest(
        write_manifest(tmp_path, [row | {"date": "2025-02-01"} for row in shop[3:]]), keep_html=False
    )
    other.add_selector("a", site="paper.example")
    whole = make("whole", shop)
    target.merge(other.path)
    assert [row for row in pages(target) if "shop" in row[0]] == pages(whole)
    assert [one.pages for one in target.templates("shop.example")] == [one.pages for one in whole.templates()]
    assert target.html(shop[4]["url"]) == shop[4]["html"] and target.search("slate mug").pages
    (event,) = target.drift()
    assert (target.html(PAPER, before=event.id), target.html(PAPER, after=event.id)) == tuple(EDITIONS[:2])
    assert event.details["examples"][0]["template"] in {
        one.template for one in target.templates("paper.example")
    }
    assert [one.selector for one in target.selectors()] == ["a"]
    target._store.run("INSERT INTO page_text_fts (page_text_fts, rank) VALUES ('integrity-check', 1)")


def test_a_redesign_and_a_recovery_between_two_databases_are_noticed(make):
    url = "https://down.example/"
    target = make("target", [*captures(PAPER, EDITIONS[0]), *captures(url, article("tea"), 503, 503)])
    other = make("other", [*captures(PAPER, *EDITIONS[1:], start=5), *captures(url, article("tea"), start=9)])
    for _ in range(2):
        target.merge(other.path)
        assert sorted(one.kind for one in target.drift()) == ["recovered", "redesign", "unavailable"]


def test_a_database_of_format_2_is_merged_into_a_copy_of_itself_without_a_change(db, tmp_path):
    FORMAT2.copy_database(db.path)
    db.reclassify()  # by this release's starter
    before = everything(db), sql(db, "SELECT id FROM screenshots")
    db.merge(FORMAT2.copy_database(tmp_path / "copy.db"))
    assert (everything(db), sql(db, "SELECT id FROM screenshots")) == before


def test_a_merge_brings_back_nothing_that_was_deleted_from_either_side(db, make, ingest):
    rows = [*rows_of("shop.example", "forum.example"), *captures(PAPER, article("tea"))]
    source = make("source", rows)
    ingest(rows[:9] + rows[-1:])
    db.delete(MUG, site="paper.example")
    source.delete(site="forum.example")
    assert db.merge(source.path)[0].left_out == 2
    ingest(rows)
    assert {one.site for one in db.export()} == {"shop.example"} and MUG not in {
        one.url for one in db.export()
    }
    assert source.html(MUG) and not list(db.path.parent.glob(".pageshape-*"))


def test_of_two_labels_for_a_page_the_later_counts(make, caplog):
    rows = captures("https://a.example/", article("tea"))
    for name, category, at in (("target", "drink", 1e9), ("other", "leaf", 2e9)):
        with Database(make(name, rows).path, clock=lambda at=at: at) as one:
            one.learn(category, "https://a.example/")
    with Database(one.path.with_name("target.db")) as target:
        target.merge(one.path)
        assert [page.category for page in target.export()] == ["leaf"] and "the later, leaf" in caplog.text


def test_a_new_database_takes_the_first_ones_categories(db, make):
    first, second = make("a", rows_of("shop.example")), make("b", rows_of("forum.example"))
    first.rename_category("forum", "board")
    db.merge(first.path, second.path)
    assert "board" in db.status().categories and "forum" not in db.status().categories


def test_a_queue_goes_on_after_a_merge(db, serve, tmp_path):
    site = serve(tree(9))
    with Database(tmp_path / "part.db") as part:
        part.crawl(site.url, delay=0, max_pages=3)
    db.merge(part.path)
    assert db.crawl(delay=0).pages == 6 and len(site.paths) == 9


def test_a_database_of_format_1_is_merged_whole(db, make, tmp_path):
    db.merge(
        make("a", captures("https://a.example/", article("tea"))).path,
        old := FORMAT1.copy_database(tmp_path / "old.db"),
    )
    with Database(old) as source:
        assert {one.url for one in source.export()} < {one.url for one in db.export()}
        assert (len(db.labels()), len(db.drift())) == (len(source.labels()), len(source.drift()))


def test_what_cannot_be_merged_is_named_before_anything_is_made(db, make, tmp_path):
    (text := tmp_path / "notes.db").write_text("Not a database")
    for source, cause in ((tmp_path / "none.db", "no such file"), (text, "not a pageshape database")):
        with pytest.raises(PageshapeError, match=cause):
            db.merge(make("a").path, source)
    assert not db.path.exists()
    db.init()
    with pytest.raises(PageshapeError, match="would be merged into"):
        db.merge(db.path)


def test_a_merge_names_the_pages_that_stay_though_the_other_database_deleted_them(filled, tmp_path, caplog):
    filled.backup(tmp_path / "other.db")
    with Database(tmp_path / "other.db") as other:
        count = other.delete(site="shop.example").pages
    filled.merge(other.path)
    assert f"{count} pages of shop.example were deleted from" in caplog.text
