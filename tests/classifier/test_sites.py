"""Reading a page within its site."""

import numpy as np
import pytest

from pageshape import extract
from pageshape.classifier import serialization, sites
from pageshape.classifier.pooling import Verdict
from pageshape.classifier.sites import Site, SitePage, SiteReader
from pageshape.classifier.vectors import term_ids, to_example
from pageshape.features.blocks import BLOCKS
from pageshape.features.words import to_terms
from tests.samples import spelled, sql, write_manifest

BLOCK = {block.name: block for block in BLOCKS}


def vague_site(label):
    """Pages that say little of themselves. The menu calls the first one `label`."""
    menu = (
        f"<nav><a href=/>Home</a><a href=/p0>{label}</a></nav><p>Brambleton riverside works, since 1920.</p>"
    )
    text = "<p>Much of it was there before, and more of it came with the years, as it often does {}.</p>"
    return [
        {"url": f"https://a.example/p{n}", "html": f"<html lang=en>{menu}{text.format(spelled(n)) * (2 + n)}"}
        for n in range(6)
    ]


def sample(label):
    found = (extract(row["html"].encode(), row["url"]) for row in vague_site(label))
    return [SitePage(one.url, "en", to_example(one.features), one.site_links) for one in found]


@pytest.fixture(scope="module")
def model():
    return serialization.load(serialization.starter_bytes())


def count_of(example, block, word):
    return example.counts[example.ids == term_ids(BLOCK[block], to_terms([word], "en"))[0]].sum()


def test_the_frame_counts_for_less_and_the_links_to_a_page_lend_it_their_words():
    pages = sample("Our history")
    first, second = map(Site(pages).example, pages[:2])
    assert count_of(first, "content", "brambleton") == pytest.approx(0.15)
    assert count_of(first, "content", spelled(0)) == count_of(pages[0].example, "content", spelled(0)) > 0
    assert (count_of(first, "anchors", "history"), count_of(second, "anchors", "history")) == (1, 0)


@pytest.mark.parametrize(("label", "kind"), [("About us", "about"), ("Privacy policy", "legal")])
def test_what_the_menu_calls_a_page_raises_that_kind(model, label, kind):
    scores = [SiteReader(model, pages).scores(pages[0]) for pages in (sample(label), sample("More"))]
    assert model.categories[int(np.argmax((scores[0] - scores[1]).sum(axis=0)))] == kind


def test_scores_are_not_taken_for_those_of_another_model(model):
    packed = sites.pack(model, scores := np.arange(62.0).reshape(2, 31))
    other = serialization.load(serialization.starter_bytes())
    assert np.array_equal(sites.unpack(other, packed), scores)
    other.rename_category("faq", "questions")
    assert sites.unpack(other, packed) is None


def judged(db):
    return sorted(sql(db, "SELECT url, category, round(confidence, 2) FROM pages"))


def test_a_page_that_came_before_its_site_was_known_is_judged_again(db, ingest, tmp_path):
    rows = vague_site("About us")
    ingest(rows[:1])
    (alone,) = judged(db)
    ingest(rows[1:])
    with type(db)(tmp_path / "at once.db") as whole:
        whole.ingest(write_manifest(tmp_path, rows[::-1]), workers=1)
        assert judged(whole) == judged(db) and judged(db)[0] != alone
    assert next(db.classify(rows[0]["url"])).category == judged(db)[0][1]


def test_what_the_site_said_outlasts_a_label_and_is_renewed_after_a_rebuild(db, ingest):
    ingest(rows := vague_site("About us"))
    before = judged(db)
    db.learn("oddity", rows[3]["url"])
    db.forget(rows[3]["url"])
    assert judged(db) == before
    db.rename_category("recipe", "dish")
    assert judged(db) == before


def test_a_page_that_was_read_within_its_site_is_so_again_when_it_changes(db, ingest, monkeypatch):
    ingest(rows := vague_site("About us"))
    before = judged(db)
    monkeypatch.setattr(Verdict, "is_settled", True)  # as its template would be, had it many such pages
    assert ingest([rows[0] | {"html": rows[0]["html"].replace("</p>", " 7</p>", 1)}]).pages == 1
    assert judged(db)[0][1:] == (before[0][1], pytest.approx(before[0][2], abs=0.1))


def test_without_adapting_the_site_has_no_say(db, ingest):
    rows = vague_site("About us")
    ingest(rows[:1], adapt=False)
    (alone,) = judged(db)
    ingest(rows[1:], adapt=False)
    db.rebuild_model()
    assert judged(db)[0] == alone
