"""A category that is only a guess is counted and worded apart."""

import json
import sqlite3
from contextlib import closing

import pytest

from pageshape import UsageError
from pageshape.web.report import render_report
from tests.samples import sql
from tests.web.visiting import client, texts

SHOP = "shop.example"


@pytest.fixture
def doubtful(filled):
    """All of the shop's products but two are guesses, and nothing else is."""
    products = [page.url for page in filled.export(category="product")]
    with closing(sqlite3.connect(filled.path)) as file, file:
        file.execute(
            "UPDATE page SET unsure = url IN (SELECT value FROM json_each(?))", [json.dumps(products[2:])]
        )
    return filled, products


def test_counts_say_probably(doubtful, run):
    db, products = doubtful
    guessed = len(products) - 2
    assert db.site(SHOP).unsure == db.status().unsure == {"product": guessed}
    for command in (("site", SHOP), ("status",)):
        shown = run(*command).out
        assert "2 product" in shown and f"; probably {guessed} product" in shown
    report = render_report(db.path)
    assert "product: 2 pages" in report and f"probably {guessed} of the others too" in report
    assert f"For {guessed} pages" in report
    assert sql(db, "SELECT unsure FROM categories WHERE category = 'product'") == [(guessed,)]


def test_search_finds_guesses_and_ranks_and_counts_them_apart(doubtful):
    db, products = doubtful

    def found(words):
        return {hit.url for hit in db.search(words, limit=100).pages}

    assert found("unsure") == found("product unsure") == set(products[2:])
    assert found("product not unsure") == found("product category:product not unsure") == set(products[:2])
    results = db.search("product", limit=100, facets=True)
    assert [hit.unsure for hit in results.pages] == [False] * 2 + [True] * (len(products) - 2)
    assert results.pages[-1].why.startswith("probably product (")
    assert results.facets["unsure"] == {"product": len(products) - 2}
    with client(db) as web:
        screen = web.get("/?q=product")
    assert {"product 2", f"probably product {len(products) - 2}"} <= set(texts(screen, ".facets a"))
    assert "probably product" in texts(screen, ".badge.warn")


def test_a_template_takes_no_name_from_a_doubtful_category(doubtful):
    db, _ = doubtful
    (template,) = (one for one in db.templates(SHOP) if one.category == "product")
    assert template.unsure and template.name == "product"
    assert db.rename_template(template.template, "").name == "products"  # a word of its URLs


def test_a_template_keeps_the_name_that_a_user_gives_it(filled, run, samples):
    number = filled.template("product", site=SHOP).template
    assert run("templates", "--template", number, "--rename", " Mug  Page").status == 0
    filled.delete(filled.template(number).example)
    filled.reprocess(all=True, workers=1)
    assert filled.template("mug page").template == number
    other = next(one for one in filled.templates(SHOP) if one.template != number)
    for name, cause in {"mug page": "is called mug page", "12": "no number", "a\x1b[2J": "printable"}.items():
        with pytest.raises(UsageError, match=cause):
            filled.rename_template(other.template, name)
    with client(filled) as web:
        assert (
            "now called product"
            in web.post("/site/rename", data={"template": number, "name": "", "back": "/sites"}).text
        )


def test_a_plain_word_that_is_a_kind_stays_one_beside_filters(filled):
    for words in ("other site:shop.example", "information unsure", "not other"):
        assert "looks like" in filled.search(words).reading[0].text, words
    assert filled.search("information about tea").reading[0].text == 'prefers "information"'


def test_asking_for_a_category_by_name_still_shows_its_guesses_last(doubtful):
    hits = doubtful[0].search("category:product", limit=100).pages
    assert [hit.why.startswith("probably") for hit in hits] == [False] * 2 + [True] * (len(hits) - 2)
