"""In a large database, a label updates the pages that it reaches without classifying all the others."""

import shutil

import pytest

from pageshape import Database
from pageshape.operations import reclassify
from pageshape.teaching import reach, reclassification
from tests.samples import sql, write_manifest
from tests.teaching.club import club, info

RACES = ["https://avon.example/results/0", "https://tyne.example/results/1"]


@pytest.fixture(scope="module")
def _clubs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clubs")
    rows = [row for site in ("avon", "tyne", "wear") for row in (*club(site, 8), *info(site))]
    with Database(folder / "clubs.db") as db:
        db.ingest(write_manifest(folder, rows), workers=1)
    return db.path


@pytest.fixture
def clubs(db, _clubs, monkeypatch):
    monkeypatch.setattr(reach, "FEW_PAGES", 10)
    shutil.copy(_clubs, db.path)
    return db


def given(db):
    return {one.url: one.category for one in db.export()}


def test_only_the_reached_pages_are_written_and_classifying_the_rest_moves_none(clubs):
    foreseen = clubs.learn("race", *RACES, dry_run=True).moves
    assert clubs.learn("race", *RACES).moves == foreseen
    taught = given(clubs)
    assert all((category == "race") == ("/results/" in url) for url, category in taught.items())
    assert clubs.status().outdated == 0
    assert clubs.reclassify() == sum(category != "race" for category in taught.values())
    assert given(clubs) == taught


@pytest.mark.parametrize("undo", [lambda db: db.forget(*RACES), lambda db: db.remove_category("race")])
def test_taking_the_labels_back_restores_every_page_and_leaves_no_score(clubs, undo):
    before = given(clubs)
    clubs.learn("race", *RACES)
    undo(clubs)
    assert given(clubs) == before
    assert not sql(clubs, "SELECT 1 FROM page_score WHERE category = 'race'")


def test_renaming_a_taught_category_renames_all_its_pages(clubs):
    clubs.learn("race", *RACES)
    expected = {url: "regatta" if name == "race" else name for url, name in given(clubs).items()}
    clubs.rename_category("race", "regatta")
    assert given(clubs) == expected


def test_pages_stay_outdated_if_the_search_is_cut_short(clubs, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(reach, "reached", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        clubs.learn("race", *RACES)
    assert clubs.status().outdated > 0
    clubs.learn("boat", "https://avon.example/fleet/0", reach="page")
    assert all((category == "race") == ("/results/" in url) for url, category in given(clubs).items())


def test_workers_reclassify_as_one_process_does(clubs, tmp_path, monkeypatch):
    shutil.copy(clubs.path, tmp_path / "alone.db")
    with Database(tmp_path / "alone.db") as alone:
        alone.remove_category(name := given(alone)[RACES[0]])
        expected = given(alone)
    monkeypatch.setattr(reclassify, "_WORTH_WORKERS", 10)
    monkeypatch.setattr(reclassify, "_PAGES_PER_TASK", 20)
    monkeypatch.setattr(reclassify, "cores", lambda: 2)
    monkeypatch.setattr(reclassification.Reclassifier, "_renew", None)  # so that only the workers can
    clubs.remove_category(name)
    assert given(clubs) == expected
