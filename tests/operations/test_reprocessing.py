import pytest

from pageshape.core.items import PageState
from pageshape.features import version
from pageshape.operations.reprocess import Reprocessor
from pageshape.pipeline import prepare
from pageshape.pipeline.writer import PageWriter
from pageshape.readers import reading
from tests.samples import captures, page, spelled, sql, tree, watching
from tests.servers import wait_until

URL = "https://a.example/"
VIEWS = ("pages", "fetches", "templates", "categories", "events", "tag_frequencies")


def views(db):
    return {view: sql(db, f"SELECT * FROM {view}") for view in VIEWS}


@pytest.mark.parametrize("workers", [1, 2])
def test_reprocessing_everything_repairs_what_was_derived_and_changes_nothing_else(filled, workers):
    before = views(filled), filled.search("about tomatoes").pages
    assert filled.reprocess().pages == 0
    filled._store.run("UPDATE page SET images = 99, title = ''")
    filled._store.run("DELETE FROM page_text")
    done = filled.reprocess(all=True, workers=workers)
    assert (done.pages, done.changed, done.failed) == (70, 0, 0)
    assert (views(filled), filled.search("about tomatoes").pages) == before


def test_outdated_pages_are_reprocessed_once_and_those_without_html_are_counted(
    filled, ingest, run, next_version
):
    ingest(captures(URL, page()), keep_html=False)
    history = sql(filled, "SELECT url, fetched_at, changed FROM fetches")
    next_version()
    assert "70 pages outdated, for `reprocess`, 1 page without kept HTML" in run("status").out
    said = run("reprocess", "--workers", 1).err
    assert "Reprocessed 70 pages" in said and "No HTML is kept of 1 page" in said
    assert sql(filled, "SELECT features_version, has_html, count(*) FROM pages GROUP BY 1, 2") == [
        (version.VERSION - 1, 0, 1),
        (version.VERSION, 1, 70),
    ]
    assert sql(filled, "SELECT url, fetched_at, changed FROM fetches") == history
    assert filled.reprocess().pages == filled.status().outdated == 0


def test_an_unchanged_page_is_upgraded_when_it_is_ingested_again(db, ingest, next_version):
    rows = captures(URL, page())
    ingest(rows, keep_html=False)
    next_version()
    assert ingest(rows).unchanged == 1
    assert sql(db, "SELECT features_version, has_html FROM pages") == [(version.VERSION, 1)]
    assert sql(db, "SELECT count(*) FROM fetches") == [(1,)]


def test_new_junk_rules_reach_stored_pages_in_both_directions(db, ingest, monkeypatch):
    ingest(captures(URL, "<h1>This domain is for sale</h1>") + captures(f"{URL}b", page("Quince")))
    verdicts = iter([None, (PageState.SOFT_404, "a new rule")])
    monkeypatch.setattr(reading, "diagnose", lambda *page: next(verdicts))
    assert db.reprocess(all=True).changed == 2
    assert [(one.state, bool(one.category)) for one in db.export()] == [("ok", True), ("soft-404", False)]
    assert [len(db.search(f"about {word}").pages) for word in ("domain", "quince")] == [1, 0]


def test_a_page_that_is_fetched_or_deleted_meanwhile_is_not_overwritten(db, ingest):
    ingest(captures(URL, page("Old")) + captures(f"{URL}b", page()))
    reprocessor = Reprocessor(PageWriter(db._model_store()), everything=True)

    def read(items):
        done = list(map(prepare.prepare, items))
        ingest(captures(URL, page("New"), start=2))
        db.delete(f"{URL}b")
        return done

    list(reprocessor.steps(read))
    assert [one.title for one in db.export()] == ["New"] and reprocessor.tally.pages == 0


@pytest.mark.slow
def test_a_running_crawl_reprocesses_in_the_background_and_goes_on_fetching(
    db, ingest, serve, next_version, monkeypatch
):
    monkeypatch.setattr(
        "pageshape.operations.crawl._BUSY_SHARE", 0.5
    )  # the usual share takes minutes under load
    ingest([{"html": page(spelled(n), body="<p>x</p>" * 2000), "url": f"{URL}{n}"} for n in range(150)])
    next_version()
    progress = []

    def reprocessed():
        query = "SELECT count(*) FROM pages WHERE site = 'a.example' AND features_version = ?"
        return sql(db, query, version.VERSION)[0][0]

    def answer(asked):
        progress.append(reprocessed())
        return pages.get(asked.path)

    pages, site = tree(3000, fan=1), serve(answer)  # enough to outlast reprocessing on a busy machine
    with watching(db, site.url, delay=0.01, sitemaps=False):
        wait_until(lambda: reprocessed() == 150, 180)
    # Pages were fetched all along the way, and reprocessing did not wait for the crawl to end.
    assert len(set(progress)) > 2 and len(site.paths) < 3000
