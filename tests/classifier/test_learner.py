import json

import numpy as np
import pytest

from pageshape import PageClassifier, PageshapeError, evaluate
from pageshape.classifier import serialization
from pageshape.classifier.evaluation import LabelledPage, split_by_site
from pageshape.classifier.vectors import to_example
from pageshape.features.arrays import unpack
from tests.samples import SITES, features, page, recipe, write_manifest


@pytest.mark.slow
def test_the_estimator_passes_rivers_checks():
    from river import checks

    ran = 0
    for check in checks.yield_checks(PageClassifier()):
        check(PageClassifier())
        ran += 1
    assert ran > 20


def test_the_estimator_works_with_progressive_validation():
    from river import evaluate, metrics

    stream = [
        (features(html), label)
        for n in range(30)
        for html, label in ((recipe(n), "recipe"), (page(f"list {n}", *"abcde"), "links"))
    ]
    assert evaluate.progressive_val_score(stream, PageClassifier(), metrics.Accuracy()).get() > 0.9


def test_distance_mixes_structure_and_content_by_alpha():
    model, one = serialization.load(serialization.starter_bytes()), features(SITES["forum.example"]["/"])
    model.alpha = 0.25
    prediction = model.assess_one(one)
    assert prediction.distances == pytest.approx(0.25 * prediction.structure + 0.75 * prediction.content)
    assert model.predict_one(one) == prediction.category == "forum"
    assert sum(model.predict_proba_one(one).values()) == pytest.approx(1)


def test_the_tfda_method_is_the_papers_rule_with_weights_that_move():
    model, pages = PageClassifier(), [features(recipe(n)) for n in range(3)]
    weights = []
    for one in pages:
        model.learn_one(one, "recipe")
        weights.append(model.profile("recipe").tfda_weights)
    seen, other = np.array([one.skeleton.frequencies for one in pages]), features(page())
    expected = seen.mean(0) / (seen.std(0) + 0.01)
    distance = ((other.skeleton.frequencies - seen.mean(0)) ** 2) @ (expected / expected.sum())
    assert model.assess_one(other, "tfda").distances[0] == pytest.approx(distance)
    assert not np.allclose(weights[0], weights[1])


def test_a_rare_category_survives_thousands_of_later_labels():
    model = PageClassifier()
    for number in range(5):
        model.learn_one(features(recipe(number)), "recipe")
    others = [(to_example(features(html)), site) for site, pages in SITES.items() for html in pages.values()]
    for example, label in others * 30:
        model.learn_one(example, label)
    assert model.predict_one(features(recipe(77))) == "recipe"


def test_a_saved_model_predicts_the_same():
    model = serialization.load(serialization.starter_bytes())
    model.learn_one(features(recipe(1)), "recipe")
    probe = features(recipe(2))
    assert serialization.load(serialization.dump(model)).predict_proba_one(probe) == pytest.approx(
        model.predict_proba_one(probe), abs=1e-4
    )


def test_the_starter_is_small_and_holds_numbers_only():
    data = serialization.starter_bytes()
    header, arrays = unpack(data.partition(b"\n")[2])
    assert len(data) <= 10_000_000
    assert sorted(header["categories"]) == sorted(
        """article newspaper forum product collection listing documentation service homepage links login
            registration search contact legal recipe job event directory wiki gallery about profile cart
            information faq pricing download video form other""".split()
    )
    assert all(array.dtype.kind in "if" for array in arrays.values())
    assert set(header["scales"]) == set(features(page()).measures)
    assert len(json.dumps(header)) < 50_000


def test_folds_never_share_a_site():
    pages = [LabelledPage(None, "ab"[n % 2], f"site{n % 7}") for n in range(40)]
    folds = list(split_by_site(pages, 5))
    assert sum(len(test) for _, test in folds) == 40
    assert all({p.site for p in train}.isdisjoint(p.site for p in test) and test for train, test in folds)


def test_evaluation_copes_with_one_class_and_too_few_sites(tmp_path):
    rows = [{"html": recipe(n), "label": "recipe", "site": f"s{n % 2}"} for n in range(6)]
    result = evaluate(write_manifest(tmp_path, rows))[0]
    assert (result.folds, result.accuracy, result.confusion) == (2, 1, {"recipe": {"recipe": 6}})
    with pytest.raises(PageshapeError, match="at least two"):
        evaluate(write_manifest(tmp_path, rows[::2]))


def test_parameters_take_effect_are_checked_and_survive_saving():
    pages = [
        (features(html), label) for n in range(4) for html, label in ((recipe(n), "a"), (page(str(n)), "b"))
    ]
    models = [PageClassifier(), PageClassifier(C=2, n_components=16, unsure_below=1)]
    for model in models:
        model.learn_all(pages)
    usual, tuned = (serialization.load(serialization.dump(model)) for model in models)
    assert (tuned.C, tuned.n_components, tuned.categories) == (2, 16, ["a", "b"])
    assert [model.assess_one(pages[0][0]).unsure for model in (usual, tuned)] == [False, True]
    assert usual.predict_proba_one(pages[0][0]) != tuned.predict_proba_one(pages[0][0])
    for mistake in (lambda: PageClassifier(C=0), lambda: usual.adapt_one(pages[0][0], "c")):
        with pytest.raises(PageshapeError):
            mistake()


def test_a_correction_can_be_made_to_hold_again_and_again():
    model, one = serialization.load(serialization.starter_bytes()), features(recipe(1))
    for label in ("forum", "job", "forum", "recipe"):
        model.learn_one(one, label)
        model.fit_until_correct(one, label)
        assert model.predict_one(one) == label


def test_models_loaded_from_one_file_learn_apart():
    taught, other = (serialization.load(serialization.starter_bytes()) for _ in range(2))
    asked = features(page("Opening hours"))
    before = other.predict_proba_one(asked)
    for _ in range(5):
        taught.learn_one(asked, "recipe")
    taught.rename_category("forum", None)
    assert taught.predict_proba_one(asked)["recipe"] > before["recipe"]
    assert other.predict_proba_one(asked) == before
    assert serialization.load(serialization.starter_bytes()).predict_proba_one(asked) == before
