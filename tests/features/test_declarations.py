import hashlib
from dataclasses import replace

import pytest

from pageshape import extract
from pageshape.classifier import serialization
from pageshape.classifier.vectors import to_example
from pageshape.features import version
from pageshape.features.arrays import unpack
from pageshape.features.blocks import BLOCKS
from pageshape.features.measures import _DECLARED, MEASURES
from pageshape.features.page import USUAL_INDEX, PageFeatures
from pageshape.features.traits import TRAITS
from tests.samples import features, page, recipe

PAGES = [
    recipe(3),
    page(
        "Tea",
        "/a?b=1",
        "https://other.example/late-goal-wins-the-cup",
        body="<nav>Menu</nav><p>$5 at 10:30?</p>",
    ),
    "<html lang=de><table><tr><th>Häuser<td colspan=2><img width=20></table>"
    + "<div class=card><a href=/x><h3>東京都</h3></a></div>" * 5,
]
# When this fails, raise a version as docs/contributing.md says, and add its digest here.
DIGESTS = {1: "0d6ab01ac55edd05", 2: "f7115c5df4de8b8e", 3: "e3c6230fd7fd2d55"}


def test_what_is_extracted_does_not_change_without_a_new_version():
    digest = hashlib.blake2b(digest_size=8)
    for html in PAGES:
        item = extract(html.encode(), "https://a.example/shop/tea-42")
        arrays = [
            *unpack(item.features.to_bytes(), usual=USUAL_INDEX)[1].values(),
            to_example(item.features).ids,
        ]
        digest.update(
            repr(
                (
                    [array.round(4).tolist() for array in arrays],
                    item.digest,
                    item.signature.to_bytes(),
                    item.text,
                )
            ).encode()
        )
    assert digest.hexdigest() == DIGESTS[version.VERSION]


def test_slots_salts_and_names_are_each_used_once():
    assert len({one.slot for one in MEASURES.values()}) == len(MEASURES) == len(TRAITS) + len(_DECLARED)
    assert len({block.salt for block in BLOCKS}) == len({block.name for block in BLOCKS}) == len(BLOCKS)
    assert all(block.salt < 100 and not (block.extract and block.derive) for block in BLOCKS)
    of_the_site = [block.name for block in BLOCKS if not (block.extract or block.derive or block.field)]
    assert of_the_site == ["place", "anchors", "site_words"]


def test_features_that_lack_later_blocks_and_measures_are_still_stored_and_classified():
    model, whole = serialization.load(serialization.starter_bytes()), features(recipe(1))
    measures = dict(list(whole.measures.items())[:-5])
    earlier = replace(whole, measures=measures, bags={k: v for k, v in whole.bags.items() if k != "declared"})
    restored = PageFeatures.from_bytes("", earlier.to_bytes())
    assert restored.measures == measures and model.predict_one(restored) == model.predict_one(whole)


def test_a_model_ignores_a_block_that_it_was_not_trained_with():
    model, whole = serialization.load(serialization.starter_bytes()), features(recipe(1))
    without = replace(whole, bags={name: bag for name, bag in whole.bags.items() if name != "fields"})
    expected = model.predict_proba_one(without)
    assert model.predict_proba_one(whole) != pytest.approx(expected)
    del model.state.vocabulary.block_weights["fields"]
    assert serialization.load(serialization.dump(model)).predict_proba_one(whole) == pytest.approx(expected)
