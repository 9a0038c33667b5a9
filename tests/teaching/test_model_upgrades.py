import pytest

from pageshape import Database, PageClassifier, PageshapeError
from pageshape.classifier import serialization
from pageshape.teaching.drafts import Draft
from tests.samples import SITES, features, recipe, sql, write_manifest

MUG = "https://shop.example/products/slate-mug"


def names(db):
    return [one.category for one in db.categories()]


@pytest.fixture
def customised(filled):
    filled.rename_category("forum", "board")
    filled.rename_category("article", "forum")
    filled.rename_category("collection", "product", merge=True)
    filled.remove_category("links")
    filled.set_synonym("chat room", "board")
    filled.learn("mug", MUG)
    filled.close()
    return filled


def ship(monkeypatch, change):
    starter = serialization.load(serialization.starter_bytes())
    change(starter)
    data = serialization.dump(starter)
    monkeypatch.setattr(serialization, "starter_bytes", lambda: data)


def test_category_changes_and_labels_apply_over_a_new_starter_and_a_new_format(
    customised, monkeypatch, caplog
):
    db = customised
    before, given = names(db), [one.category for one in db.export()]
    history = sql(db, "SELECT DISTINCT category, day FROM category_history")
    ship(monkeypatch, lambda starter: starter.learn_all([(features(recipe(n)), "soup") for n in range(5)]))
    monkeypatch.setattr(serialization, "FORMAT", serialization.FORMAT + 1)
    assert db.reclassify() == 70
    assert names(db) == sorted([*before, "soup"]) and [one.category for one in db.export()] == given
    assert db.search("chat room").pages[0].category == "board" and caplog.text == ""
    assert set(history) < set(sql(db, "SELECT DISTINCT category, day FROM category_history"))
    db.close()
    assert db.reclassify() == 0


def test_a_users_category_wins_over_a_new_one_of_its_name_until_its_labels_go(filled, monkeypatch, tmp_path):
    filled.learn("soup", MUG)
    filled.close()
    ship(monkeypatch, lambda starter: starter.rename_category("recipe", "soup"))
    filled.reclassify()
    manifest = write_manifest(tmp_path, [{"html": recipe(1)}])
    assert filled.categories("soup")[0].labelled == 1 and next(filled.classify(manifest)).category != "soup"
    filled.forget(MUG)
    assert filled.categories("soup")[0].labelled > 100 and next(filled.classify(manifest)).category == "soup"


def test_a_category_that_a_starter_lacks_keeps_its_name_synonym_and_history_for_the_next(
    customised, monkeypatch
):
    with monkeypatch.context() as release:
        ship(release, lambda starter: starter.rename_category("forum", None))
        customised.reclassify()
        assert "board" not in names(customised)
        customised.learn("cup", MUG)
        customised.close()
    customised.reclassify()
    assert customised.search("chat room").pages[0].category == "board"


def test_an_imported_model_outlives_upgrades_and_even_damage_to_it(
    db, tmp_path, monkeypatch, next_version, caplog
):
    model = PageClassifier()
    model.learn_all(
        [(features(html), site) for site, pages in SITES.items() for html in list(pages.values())[:3]]
    )
    (tmp_path / "model").write_bytes(serialization.dump(model))
    db.import_model(tmp_path / "model")
    db.rename_category("shop.example", "shop")
    db.set_synonym("emporium", "shop")
    before = names(db)
    monkeypatch.setattr(serialization, "FORMAT", serialization.FORMAT + 1)
    next_version()
    db.close()
    db.reclassify()
    assert names(db) == before and caplog.text == ""
    db._store.run("UPDATE model SET data = substr(data, 1, 999)")
    db.rebuild_model()
    assert "import it again" in caplog.text and sql(db, "SELECT length(data) FROM model") == [(999,)]
    assert sql(db, "SELECT category FROM synonym") == [("shop",)]


def test_a_model_from_a_later_release_is_refused_as_that_and_not_as_damaged(db, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(serialization, "FORMAT", serialization.FORMAT + 1)
        (tmp_path / "model").write_bytes(serialization.dump(PageClassifier()))
    with pytest.raises(PageshapeError, match=r"written by a newer pageshape.*Upgrade"):
        db.import_model(tmp_path / "model")


def test_outdated_labels_are_extracted_again_once(db, tmp_path, next_version):
    db.learn("recipe", write_manifest(tmp_path, [{"html": recipe(1)}]))
    (before,) = sql(db, "SELECT features FROM label")
    next_version()
    db.close()
    db.reprocess()
    assert sql(db, "SELECT features FROM label") != [before] and db.status().model_version == 3


@pytest.mark.parametrize(
    "change",
    [
        lambda db: db.rebuild_model(),
        lambda db: db.rename_category("forum", "board"),
        lambda db: db.remove_category("links"),
        lambda db: db.import_model(db.path.with_name("model")),
        lambda db: db.delete("https://forum.example/"),
    ],
    ids=["rebuild", "rename", "remove", "import", "delete"],
)
def test_a_model_is_built_outside_the_write_lock_and_again_if_a_label_came_meanwhile(
    filled, monkeypatch, change
):
    filled.path.with_name("model").write_bytes(serialization.starter_bytes())
    filled.learn("board index", "https://forum.example/")
    amended, interruptions = Draft.amended, [MUG]

    def interrupted(draft, *labels):
        assert not filled._store.in_transaction
        if interruptions:
            with Database(filled.path, reclassify_limit=0) as other:
                other.learn("mug", interruptions.pop())
        return amended(draft, *labels)

    monkeypatch.setattr(Draft, "amended", interrupted)
    change(filled)
    assert not interruptions and filled.categories("mug")[0].labelled == 1
