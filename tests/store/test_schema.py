from dataclasses import fields, is_dataclass

from pageshape import Database
from pageshape.demo import sites
from tests.samples import article, captures, sql, write_manifest

TEA, COFFEE = "https://tea.example/", "https://coffee.example/"


def test_a_new_table_is_merged_and_deleted_by_its_foreign_key_alone(db, ingest, tmp_path):
    ingest(captures(TEA, article("tea")))
    with Database(tmp_path / "other.db") as other:
        other.ingest(write_manifest(tmp_path / "other", captures(COFFEE, article("coffee"))))
        for one, text in ((db, "green"), (other, "black")):
            sql(
                one,
                "CREATE TABLE remark (page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE, text TEXT)",
            )
            sql(one, "INSERT INTO remark VALUES (1, ?)", text)
    db.merge(other.path)
    assert sql(db, "SELECT url, text FROM remark JOIN page ON id = page") == [
        (TEA, "green"),
        (COFFEE, "black"),
    ]
    db.delete(COFFEE)
    assert sql(db, "SELECT text FROM remark") == [("green",)]


def test_merged_pages_are_found_by_amount(db, ingest, tmp_path):
    ingest(captures(TEA, article("tea")))
    with Database(tmp_path / "other.db") as other:
        other.ingest(
            write_manifest(tmp_path / "other", captures(COFFEE, article("coffee", head="<form></form>" * 7)))
        )
    db.merge(other.path)
    assert [hit.url for hit in db.search("more than 5 forms").pages] == [COFFEE]


def test_the_api_gives_ids_as_plain_numbers(filled, ingest):
    def types(value):
        if is_dataclass(value):
            value = [getattr(value, field.name) for field in fields(value)]
        if isinstance(value, dict):
            value = [*value, *value.values()]
        return (
            {kind for one in value for kind in types(one)}
            if isinstance(value, list | tuple)
            else {type(value)}
        )

    ingest(captures("https://paper.example/", *(sites.newspaper(edition)["/"] for edition in (0, 1, 1))))
    filled.add_selector("h1", site="shop.example")
    answers = [
        list(filled.export()),
        list(filled.rows()),
        filled.templates(),
        filled.drift(),
        filled.selectors(),
    ]
    answers += [filled.suggest(), filled.search("shop").pages, [filled.site("shop.example")]]
    assert all(answers) and {kind for kind in types(answers) if issubclass(kind, int)} == {int, bool}


def test_sqlites_own_checks_find_nothing(filled):
    assert sql(filled, "SELECT count(*) > 0 FROM dictionary_source") == [(1,)]
    checks = [sql(filled, f"PRAGMA {name}_check") for name in ("quick", "integrity", "foreign_key")]
    assert checks == [[("ok",)], [("ok",)], []]
