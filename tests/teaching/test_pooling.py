"""The pages of a template share their evidence."""

import numpy as np
import pytest

from pageshape import PageClassifier
from pageshape.classifier.pooling import Kinds, Taught, Verdict
from pageshape.classifier.prediction import Prediction
from pageshape.classifier.vectors import to_example
from tests.samples import features, write_manifest
from tests.teaching.club import club

POSTS = [row for row in club("avon", 9) if "/posts/" in row["url"]]


@pytest.fixture
def first_seems(monkeypatch):
    """Makes the model lean to a given category for the first post, and to `wiki` for the rest."""
    odd = to_example(features(POSTS[0]["html"], POSTS[0]["url"])).ids

    def lean(category):
        def assess_one(model, x, method="default"):
            is_odd = np.array_equal(to_example(x).ids, odd)
            shares = {category: 0.6, "wiki": 0.3} if is_odd else {"wiki": 0.9}
            chances = np.array([shares.get(name, 0.001) for name in model.categories])
            return Prediction(model.categories, 1 - chances, 1 - chances, 1 - chances, chances, False)

        monkeypatch.setattr(PageClassifier, "assess_one", assess_one)
        monkeypatch.setattr(PageClassifier, "score_one", lambda model, x, in_site=None: x)

    return lean


def given(db):
    return [one.category for one in db.export()]


def test_an_earlier_page_is_corrected_when_its_templates_verdict_changes(db, ingest, first_seems):
    first_seems("article")
    ingest(POSTS[:1])
    assert given(db) == ["article"]
    ingest(POSTS[1:])
    assert given(db) == ["wiki"] * 9
    result = next(db.classify(POSTS[0]["url"], explain=True))
    assert result.category == "wiki" and result.explanation.startswith("The 9 pages of its template are")
    assert db.search("category:article").pages == [] and db.drift() == []


def test_the_summary_counts_pages_as_they_end_up(db, ingest, first_seems):
    first_seems("article")
    assert ingest(POSTS).categories == {"wiki": 9}


def test_without_adapting_each_page_is_judged_alone_also_after_a_change_to_the_model(db, ingest, first_seems):
    first_seems("article")
    ingest(POSTS, adapt=False)
    db.rebuild_model()
    assert given(db) == ["article"] + ["wiki"] * 8


def test_a_kind_that_stands_alone_keeps_its_page(db, ingest, first_seems):
    first_seems("contact")
    ingest(POSTS)
    assert given(db) == ["contact"] + ["wiki"] * 8


def test_one_of_a_templates_many_inner_pages_is_not_taken_for_the_front_page(db, ingest, first_seems):
    first_seems("homepage")
    ingest(POSTS)
    assert given(db) == ["wiki"] * 9


def test_a_template_that_is_split_between_two_kinds_leaves_both():
    verdict = Verdict.of(
        [{"login": 0.9, "registration": 0.1}] * 5 + [{"registration": 0.9, "login": 0.1}] * 3
    )
    assert verdict.overrule({"registration": 0.9, "login": 0.1}, Kinds(), True, True) is None


def test_a_label_takes_the_pages_that_seemed_the_same_or_are_doubtful_and_leaves_the_sure_ones():
    verdict = Verdict().with_labels([Taught("sign-in", {"login": 0.95})], Kinds())
    pages = [{"login": 0.99}, {"search": 0.6}, {"registration": 0.9}]
    assert [verdict.overrule(own, Kinds(), True, True) for own in pages] == [("sign-in", 0.9)] * 2 + [None]


def test_an_ingest_ends_with_every_page_corrected(db, ingest, first_seems, monkeypatch):
    monkeypatch.setattr("pageshape.teaching.reclassification.BATCH", 2)
    first_seems("wiki")
    db.learn("log", write_manifest(db.path.parent, POSTS[-1:], "taught.csv"))
    ingest(POSTS)
    assert given(db) == ["log"] * 9 and db.status().outdated == 0


def test_a_template_of_many_kinds_neither_pools_nor_passes_a_label_on():
    kinds, own = Kinds(), {"information": 0.6, "service": 0.3}
    label = [Taught("partners", {"information": 1.0})]
    mixed = Verdict.of([{"information": 1.0}] * 2 + [{"service": 1.0}] * 5 + [{"pricing": 1.0}] * 3)
    assert mixed.overrule(own, kinds, True, True) is None
    assert mixed.with_labels(label, kinds).overrule(own, kinds, True, True) is None
    plain = Verdict.of([{"information": 1.0}] * 9).with_labels(label, kinds)
    assert plain.overrule(own, kinds, True, True) == ("partners", 0.9)


def test_a_label_for_a_page_of_a_catch_all_kind_stays_in_its_folder():
    kinds, own = Kinds(catch_alls={"listing"}), {"listing": 0.9}
    template = Verdict.of([own] * 9)
    taught = template.with_labels([Taught("author", own, folder="/author")], kinds)
    assert [bool(taught.overrule(own, kinds, True, True, one)) for one in ("/author", "/tag", "")] == [
        1,
        0,
        0,
    ]
    assert template.with_labels([Taught("faq", own)], kinds).overrule(own, kinds, True, True, "") is None


def test_a_certain_page_keeps_its_kind_among_many_of_another():
    assert Verdict.of([{"listing": 1.0}] * 30).overrule({"author": 0.99}, Kinds(), True, True) is None
