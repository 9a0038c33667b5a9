import re
from collections import Counter

import numpy as np
import pytest

from pageshape import Database, PageshapeError
from pageshape.store import influence
from pageshape.teaching import drafts
from tests.samples import SITES, page, recipe, spelled, sql, write_manifest

THREAD = "https://forum.example/threads/slugs-ate-everything-again.102"


@pytest.fixture
def recipes(tmp_path):
    rows = [
        {"html": recipe(n), "url": f"https://cook{n}.example/{spelled(n)}", "label": "Soup"}
        for n in range(14)
    ]
    return write_manifest(tmp_path, rows[:4], "taught.csv"), write_manifest(tmp_path, rows[4:], "unseen.csv")


def given(db, *targets):
    return [result.category for result in db.classify(*targets)]


def test_profiles_equal_a_batch_computation_and_survive_a_restart(db, tmp_path):
    def percentages(html):
        counts = Counter(re.findall(r"<(\w+)", html))
        return {tag: 100 * count / counts.total() for tag, count in counts.items()}

    taught = {"odd": [], "even": []}
    db.init(empty=True)
    for n in range(12):
        html = page(spelled(n), *"abcdefghijkl"[:n], body="<p><b>x</b></p>" * (n * n % 5))
        (tmp_path / f"{n}.html").write_text(html)
        db.learn(label := "odd" if n % 2 else "even", tmp_path / f"{n}.html")
        taught[label].append(percentages(html))
    with Database(db.path) as restarted:
        assert restarted.categories() == db.categories()
    for category in db.categories():
        tags = sorted({tag for one in taught[category.category] for tag in one})
        table = np.array([[one.get(tag, 0) for tag in tags] for one in taught[category.category]])
        weights = table.mean(0) / (table.std(0) + 0.01)
        assert sorted(category.tags) == tags and category.labelled == 6
        for key, expected in {
            "mean": table.mean(0),
            "deviation": table.std(0),
            "weight": weights / weights.sum(),
        }.items():
            assert [category.tags[tag][key] for tag in tags] == pytest.approx(expected, abs=1e-9)


def test_a_new_category_is_taught_from_a_few_pages_and_stored_pages_follow(filled, recipes):
    taught, unseen = recipes
    before = {one.url: one.category for one in filled.export()}
    filled.ingest(unseen)
    filled.learn_from(taught)
    after = list(filled.export())
    assert [one.category for one in after if one.url not in before] == ["soup"] * 10
    assert {one.url: one.category for one in after if one.url in before} == before
    assert {one.model_version for one in after} == {filled.status().model_version} == {2}
    assert len(filled.search("soups").pages) >= 10


def test_a_correction_holds_for_the_page_and_for_its_copy(filled, tmp_path):
    filled.learn("article", THREAD)
    (tmp_path / "copy.html").write_text(SITES["forum.example"][THREAD.partition(".example")[2]])
    assert given(filled, THREAD) == ["article"]
    assert sql(filled, "SELECT category, labelled FROM pages WHERE url = ?", THREAD) == [("article", 1)]
    assert given(filled, tmp_path / "copy.html") == ["article"]


def test_forgetting_leaves_no_trace(filled, recipes, samples):
    def snapshot():
        return filled.categories(), list(filled.classify(samples, recipes[1]))

    filled.reclassify()
    before = snapshot()
    filled.learn_from(recipes[0])
    filled.learn("links", THREAD)
    assert snapshot() != before
    assert filled.forget(recipes[0], THREAD) == 5
    after = snapshot()
    assert after[1] == before[1]
    assert [(c.category, c.labelled, c.tags) for c in after[0]] == [
        (c.category, c.labelled, c.tags) for c in before[0]
    ]


def test_renaming_merging_and_removing_leave_no_trace_of_the_old_name(filled, samples):
    before = given(filled, samples)
    labelled = {one.category: one.labelled for one in filled.categories()}
    filled.rename_category("forum", "board")
    filled.rename_category("collection", "product", merge=True)
    assert given(filled, samples) == [
        {"forum": "board", "collection": "product"}.get(name, name) for name in before
    ]
    assert filled.categories("product")[0].labelled == labelled["product"] + labelled["collection"]
    filled.remove_category("links")
    filled.rebuild_model()
    gone = {"forum", "collection", "links"}
    for view in ("pages", "fetches", "categories", "category_history"):
        assert gone.isdisjoint(name for (name,) in sql(filled, f"SELECT category FROM {view}"))
    assert gone.isdisjoint(filled._model_store().sync().state.margins.owners)
    with pytest.raises(PageshapeError, match="merge"):
        filled.rename_category("board", "article")


def test_a_label_is_learned_and_forgotten_without_a_rebuild(db, recipes, samples, monkeypatch):
    db.learn_from(samples)
    monkeypatch.setattr(drafts, "build", None)
    db.learn_from(recipes[0])
    assert set(given(db, recipes[1])) == {"soup"}
    db.forget(recipes[0])
    assert "soup" not in given(db, recipes[1])


def test_labels_from_many_sites_go_into_the_margins_and_can_still_be_forgotten(db, tmp_path, monkeypatch):
    monkeypatch.setattr(drafts, "MANY_SITES", 3)
    monkeypatch.setattr(drafts, "MANY_LABELS", 6)
    rows = [
        {"html": make(n), "url": f"https://{label}{n}.example/{n}", "label": label}
        for label, make in {"soup": recipe, "note": lambda n: page(spelled(n))}.items()
        for n in range(4)
    ]
    db.init(empty=True)
    db.learn_from(manifest := write_manifest(tmp_path, rows))
    assert sql(db, "SELECT count(*) FROM lesson") == [(0,)]
    db.close()
    unseen = write_manifest(tmp_path, [{"html": recipe(9)}, {"html": page("Other")}], "unseen.csv")
    assert given(db, unseen) == ["soup", "note"]
    db.forget(manifest)
    assert db.categories() == [] and sql(db, "SELECT count(*) FROM model") == [(0,)]


def test_a_model_is_exported_and_imported(db, recipes, tmp_path):
    db.learn_from(recipes[0])
    db.export_model(tmp_path / "model")
    with Database(tmp_path / "other.db") as other:
        other.import_model(tmp_path / "model")
        assert set(given(other, recipes[1])) == {"soup"}
        with pytest.raises(PageshapeError, match="not a pageshape model"):
            other.import_model(recipes[0])


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE lesson SET data = substr(data, 1, 99)",
        "UPDATE lesson SET data = 'x'",
    ],
)
def test_a_damaged_model_is_rebuilt_from_the_labels(db, recipes, caplog, damage):
    db.learn_from(recipes[0])
    expected = list(db.classify(recipes[1]))
    db._store.run(damage)
    db._store.run("UPDATE label SET features = x'00'")
    db.close()
    assert list(db.classify(recipes[1])) == expected
    assert "rebuilding it from the labels" in caplog.text


def test_adapting_moves_profiles_within_each_sites_cap_and_never_twice(db, samples, tmp_path):
    db.init()
    before = db.categories("product")[0]
    db.ingest(samples, workers=1)
    after = db.categories("product")[0]
    assert (after.labelled, after.self_assigned, after.stored) == (
        before.labelled,
        influence.PAGES_PER_SITE,
        24,
    )
    assert after.tags["a"] != before.tags["a"]
    learned = sum(one.self_assigned for one in db.categories())
    db.ingest(
        samples,
        write_manifest(
            tmp_path, [{"html": SITES["forum.example"]["/"], "url": "https://forum.example/copy"}]
        ),
        workers=1,
    )
    assert sum(one.self_assigned for one in db.categories()) == learned


def test_nothing_is_learned_when_adapting_is_off_or_from_unsure_pages_and_junk(db, samples, tmp_path):
    db.ingest(samples, adapt=False, workers=1)
    odd = ["<title>Welcome to nginx!</title>", "<canvas></canvas><select><option>zq</select><meter>7</meter>"]
    db.ingest(write_manifest(tmp_path, [{"html": html} for html in odd]))
    assert [(one.state, one.unsure) for one in db.export()][-2:] == [("placeholder", None), ("ok", True)]
    assert sum(one.self_assigned for one in db.categories()) == 0


def test_a_model_with_one_category_is_never_sure(db, recipes):
    db.init(empty=True)
    db.learn_from(recipes[0])
    assert all(result.unsure for result in db.classify(recipes[1]))


def test_an_explanation_names_distances_tags_and_features(filled):
    text = next(filled.classify(THREAD, explain=True)).explanation
    assert re.match(r"Nearest: forum at 0\.\d\d \(structure 0\.\d\d, content 0\.\d\d\)", text)
    assert all(part in text for part in ("Deciding tags: <", "Deciding features: ", 'Deciding words: "'))


def test_alpha_can_be_pinned(filled):
    filled.pin_alpha(1)
    result = next(filled.classify(THREAD))
    assert result.distance == result.structure != result.content


@pytest.mark.parametrize("name", ["Misc.", "Misc ...", "\uff26\uff21\uff31", "Job  Ad"])
def test_a_category_is_found_by_the_name_that_it_was_taught_under(db, recipes, name):
    db.init(empty=True)
    db.learn(name, recipes[0])
    (taught,) = db.categories()
    assert db.categories(name) == db.categories(taught.category) == [taught]
