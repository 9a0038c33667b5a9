"""The TFDA term."""

import numpy as np
import pytest

from pageshape import PageClassifier
from pageshape.classifier import serialization
from pageshape.classifier.profiles import LOG_SHARES, Moments
from pageshape.classifier.tag_distance import Correlations, TagDistance
from tests.samples import features, spelled


def test_a_tag_counts_by_the_deviations_of_all_categories_together():
    rng = np.random.default_rng(0)
    spread = np.r_[0.1, 3.0, np.zeros(LOG_SHARES - 2)]
    means = np.zeros((2, LOG_SHARES))
    means[1, :2] = 1, 6
    term = TagDistance(
        [Moments.of(mean + spread * rng.normal(size=(500, LOG_SHARES))) for mean in means], Correlations()
    )
    page = np.r_[0.9, 0.0, np.zeros(LOG_SHARES - 2)]  # nearer to the first as the crow flies
    assert term.squared_deviations(page) == pytest.approx([0.81 / 0.015, 0.01 / 0.015 + 4], rel=0.15)
    assert term.distances(page).argmin() == 1


def made_of(tag, n):
    return features(f"<{tag}>{spelled(n)} and so on</{tag}>" * (10 + n % 5) + "<hr>" * (n % 3))


def test_it_follows_the_pages_that_a_category_takes():
    model = PageClassifier()
    model.learn_all([(made_of(tag, n), tag) for tag in ("p", "h2") for n in range(30)])
    moved = made_of("blockquote", 1)
    for kind in ("p", "h2"):
        model.set_adapted({})
        for n in range(40):
            model.adapt_one(made_of("blockquote", n), kind)
        assert model.assess_one(moved, "tags").category == kind


def test_it_survives_saving():
    model = serialization.load(serialization.starter_bytes())
    again, page = serialization.load(serialization.dump(model)), made_of("li", 1)
    assert again.assess_one(page, "tags").distances == pytest.approx(model.assess_one(page, "tags").distances)
    assert model.assess_one(page, "tags").distances.max() > 0.5
