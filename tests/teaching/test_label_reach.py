"""Which pages a label moves, and what the user is told of it."""

import shutil

import pytest

from pageshape import Database, PageshapeError, UsageError
from pageshape.classifier import serialization
from pageshape.records import Move
from tests.samples import page, sql, write_manifest
from tests.teaching.club import club, info

AVON, TYNE = "https://avon.example", "https://tyne.example"


@pytest.fixture(scope="module")
def _clubs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clubs")
    with Database(folder / "clubs.db") as db:
        db.ingest(write_manifest(folder, [*club("avon"), *info("avon"), *club("tyne")]), workers=1)
    return db.path


@pytest.fixture
def clubs(db, _clubs):
    shutil.copy(_clubs, db.path)
    return db


def given(db):
    return {one.url: one.category for one in db.export()}


def moved(db, before):
    return {url: category for url, category in given(db).items() if category != before[url]}


def test_a_label_from_each_site_moves_its_route_and_not_the_rest_of_the_frame(clubs):
    before = given(clubs)
    summary = clubs.learn("race", f"{AVON}/results/0", f"{TYNE}/results/1")
    assert moved(clubs, before) == {url: "race" for url in before if "/results/" in url}
    assert {(one.site, one.new) for one in summary.moves} == {
        ("avon.example", "race"),
        ("tyne.example", "race"),
    }
    assert sum(one.pages for one in summary.moves) == 12


def test_pages_that_arrive_later_follow_the_label_on_their_site_and_on_another(clubs, ingest):
    clubs.learn("race", f"{AVON}/results/0", f"{TYNE}/results/1")
    ingest([*club("avon", 2, first=20), *club("wear", 3)])
    assert all((category == "race") == ("/results/" in url) for url, category in given(clubs).items())


def test_a_label_for_one_page_reaches_no_other(clubs):
    before = given(clubs)
    summary = clubs.learn("race", url := f"{AVON}/results/0", reach="page")
    assert moved(clubs, before) == {url: "race"}
    assert summary.moves == [Move("avon.example", before[url], "race", 1, url)]


def test_content_decides_within_a_template_unless_the_whole_template_is_labelled(clubs):
    def of_info():
        return [given(clubs)[row["url"]] for row in info("avon")]

    assert len({one.template for one in clubs.export() if "/info/" in one.url}) == 1
    clubs.learn("about", f"{AVON}/info/trips")
    assert of_info()[:3] == ["legal", "legal", "about"]
    clubs.learn("about", f"{AVON}/info/trips", reach="template")
    assert of_info() == ["about"] * 5
    assert next(clubs.classify(f"{AVON}/info/terms", explain=True)).explanation.startswith(
        "You labelled its template about."
    )


@pytest.mark.parametrize("reach", ["similar", "template", "page"])
def test_a_dry_run_tells_the_moves_and_changes_nothing(clubs, reach):
    before, version = list(clubs.export()), clubs.status().model_version
    foreseen = clubs.learn("race", f"{AVON}/results/0", reach=reach, dry_run=True).moves
    assert list(clubs.export()) == before and clubs.status().model_version == version and not clubs.labels()
    assert foreseen and foreseen == clubs.learn("race", f"{AVON}/results/0", reach=reach).moves


def test_a_dry_run_makes_no_database(db, tmp_path):
    manifest = write_manifest(tmp_path, club("avon", 1))
    (tmp_path / "model").write_bytes(serialization.starter_bytes())
    assert db.learn("race", manifest, dry_run=True).pages == 3
    assert db.import_model(tmp_path / "model", dry_run=True) == [] and not db.path.exists()


def test_an_import_tells_its_moves_ahead(clubs, tmp_path, run):
    clubs.learn("race", f"{AVON}/results/0", f"{TYNE}/results/1")
    clubs.export_model(tmp_path / "model")
    clubs.forget(f"{AVON}/results/0", f"{TYNE}/results/1")
    before = given(clubs)
    assert "12 stored pages would move" in run("model", "import", "model", "--dry-run").err
    assert given(clubs) == before
    assert "12 stored pages moved" in run("model", "import", "model").err


@pytest.mark.parametrize("reach", ["similar", "template", "page"])
def test_forgetting_restores_every_page_and_verdict(clubs, reach):
    def snapshot():
        pages = sql(clubs, "SELECT url, category, confidence, distance FROM pages")
        return pages, sql(clubs, "SELECT verdict FROM template"), sql(clubs, "SELECT * FROM lesson")

    clubs.rebuild_model()
    before = snapshot()
    clubs.learn("race", f"{AVON}/results/0", reach=reach)
    assert snapshot() != before
    clubs.forget(f"{AVON}/results/0")
    assert snapshot() == before


def test_learn_says_how_many_pages_moved_and_from_where(clubs, run):
    old = given(clubs)[f"{AVON}/fleet/0"]
    said = run("learn", "boat", f"{AVON}/fleet/0", f"{TYNE}/fleet/0").err
    assert "12 stored pages moved" in said and f"from {old} to boat" in said and "on avon.example" in said


@pytest.mark.parametrize(
    ("name", "near"), [("Forums", "forum"), ("log-in", "login"), ("galleries", "gallery")]
)
def test_a_name_that_nearly_matches_is_warned_of(clubs, run, name, near):
    assert f"much like '{near}'" in run("learn", name, f"{AVON}/posts/0", "--dry-run").err


def test_conflicting_labels_are_warned_of_and_the_later_counts(clubs, tmp_path):
    assert clubs.learn("race", f"{AVON}/results/0").notes == []
    (note,) = clubs.learn("table", f"{AVON}/results/0").notes
    assert "was labelled race" in note
    rows = [{"html": page("Oars"), "url": "https://a.example/x", "label": name} for name in ("one", "two")]
    rows.append({**rows[0], "url": "https://b.example/copy"})
    replaced, copied = clubs.learn_from(write_manifest(tmp_path, rows)).notes
    assert "the later label, two," in replaced and "are the same page" in copied
    assert [one.url for one in clubs.labels("two")] == ["https://a.example/x"]


def test_labels_are_listed(clubs, run):
    clubs.learn("race", f"{AVON}/results/0", reach="template")
    clubs.learn("boat", f"{AVON}/fleet/0", reach="page")
    assert [(one["category"], one["reach"]) for one in run("labels", "--json").rows] == [
        ("boat", "page"),
        ("race", "template"),
    ]
    assert [one["url"] for one in run("labels", "race", "--json").rows] == [f"{AVON}/results/0"]


def test_a_reach_that_cannot_be_had_is_refused(clubs, tmp_path):
    with pytest.raises(UsageError, match="no reach named 'site'"):
        clubs.learn("race", f"{AVON}/results/0", reach="site")
    with pytest.raises(PageshapeError, match="not stored, so it has no template"):
        clubs.learn("race", write_manifest(tmp_path, club("wear", 1)), reach="template")
    assert clubs.labels() == []


def test_a_description_is_shown_and_follows_its_category(clubs, run, tmp_path):
    assert all(one.description for one in clubs.categories()) and len(clubs.categories()) == 31
    clubs.learn("race", f"{AVON}/results/0")
    run("category", "describe", "race", "Crews and their times")
    clubs.rename_category("race", "regatta")
    clubs.export_model(tmp_path / "model")
    assert "Crews and their times" in run("categories").out
    with Database(tmp_path / "other.db") as other:
        other.import_model(tmp_path / "model")
        assert other.categories("regatta")[0].description == "Crews and their times"


@pytest.mark.parametrize("empty", [False, True])
def test_suggestions_are_one_for_each_template_and_skip_pages_with_nothing_to_read(db, ingest, empty):
    db.init(empty=empty)
    ingest([*club("avon", 8), {"url": "https://bare.example/x", "html": "<title>x</title><p>Hm"}])
    assert sorted(one.url.split("/")[3] for one in db.suggest(limit=3)) == ["fleet", "posts", "results"]
    db.learn("race", f"{AVON}/results/0")
    assert sorted(one.url.split("/")[3] for one in db.suggest(limit=2)) == ["fleet", "posts"]
    assert (
        len(urls := [one.url for one in db.suggest(limit=99)]) == 23 and "https://bare.example/x" not in urls
    )


def test_from_an_empty_model_the_largest_template_is_suggested_first(db, ingest):
    db.init(empty=True)
    ingest([*club("avon", 4), *(row for row in club("avon", 9, first=4) if "/fleet/" in row["url"])])
    assert "/fleet/" in db.suggest(limit=1)[0].url


def test_past_the_limit_the_labelled_template_is_done_first_and_a_rename_keeps_its_label(clubs, monkeypatch):
    monkeypatch.setattr("pageshape.teaching.reclassification.BATCH", 3)
    with Database(clubs.path, reclassify_limit=6) as limited:
        for dry_run in (True, False):
            moves = limited.learn("boat", f"{TYNE}/fleet/3", dry_run=dry_run).moves
            assert sum(one.pages for one in moves if one.site == "tyne.example") == 6
        limited.learn("club", f"{AVON}/info/trips", reach="template")
        limited.rename_category("club", "society")
        assert next(limited.classify(f"{AVON}/info/terms")).category == "society"


def test_a_category_does_not_take_the_manners_of_one_that_is_merged_into_it(clubs):
    clubs.learn("race", f"{AVON}/results/0")
    clubs.rename_category("links", "race", merge=True)
    clubs.rename_category("legal", "small print")
    kinds = clubs._model_store().sync().state.kinds
    assert "race" not in kinds and kinds["small print"].stands_alone


def test_a_template_loses_the_label_of_a_page_that_leaves_it(clubs, monkeypatch):
    monkeypatch.setattr("pageshape.store.verdicts._SMALL", 1)
    monkeypatch.setattr("pageshape.store.verdicts._LARGE_SHARE", 0.9)
    clubs.learn("club", f"{AVON}/info/trips", reach="template")
    clubs.delete(f"{AVON}/info/trips", keep_labels=True)
    assert given(clubs)[f"{AVON}/info/terms"] == "legal"


def test_a_new_name_for_a_page_that_stands_alone_takes_only_its_kind(clubs):
    before = given(clubs)
    clubs.learn("small print", f"{AVON}/info/privacy")
    assert set(moved(clubs, before)) == {f"{AVON}/info/privacy", f"{AVON}/info/terms"}


@pytest.mark.parametrize("name", [f"{AVON}/posts/1", "saved.html", "?"])
def test_a_page_or_a_mark_is_refused_as_a_name(clubs, name):
    with pytest.raises(UsageError, match="name"):
        clubs.learn(name, f"{AVON}/posts/0")
