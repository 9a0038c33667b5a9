import numpy as np
import pytest

from pageshape import neighbour_test
from pageshape.similarity import nearest
from pageshape.similarity.neighbours import wilcoxon
from tests.samples import SITES, page, write_manifest

MUG = "https://shop.example/products/slate-mug"


def test_similar_finds_the_template_by_layout_and_the_subject_by_content(filled):
    by_layout = filled.similar(MUG, limit=23)
    assert all("/products/" in hit.url and hit.url != MUG and hit.score == 1 for hit in by_layout)
    assert all("mug" in hit.url or "slate" in hit.url for hit in filled.similar(MUG, by="content", limit=3))
    assert filled.similar(MUG, by="both")[0].score > filled.similar(MUG, by="content")[0].score


def test_similar_takes_filters_a_query_and_one_result_a_site(filled):
    assert {hit.category for hit in filled.similar(MUG, where="forum")} == {"forum"}
    assert (
        len({hit.site for hit in filled.similar(MUG, one_per_site=True)})
        == len(filled.similar(MUG, one_per_site=True))
        == 6
    )
    for word in ("slate", "dishwasher"):
        plain, asked = (
            {hit.url: hit.score for hit in filled.similar(MUG, by="content", query=query, limit=70)}
            for query in ("", word)
        )
        lifted = {url for url in plain if asked[url] > 0.8 * plain[url] + 1e-3}
        with_word = {hit.url for hit in filled.search(f"about {word}", limit=70).pages}
        assert lifted == (with_word - {MUG} if MUG in with_word else set())


@pytest.mark.parametrize("measure", ["tfda", "lists", "edit", "tree", "grid", "tags-a"])
def test_similar_ranks_by_any_measure_of_compare(filled, measure):
    thread = "https://forum.example/threads/slugs-ate-everything-again.102"
    hits = filled.similar(thread, measure=measure, limit=4)
    distances = [filled.compare(thread, hit.url, measures=[measure])[0].distance for hit in hits]
    assert "forum.example" in hits[0].url and len(hits) == 4
    assert distances == sorted(distances)


def test_compare_takes_categories(filled):
    nearest = next(filled.classify(MUG, method="tfda"))
    assert filled.compare(MUG, f"category:{nearest.category}")[0].distance == pytest.approx(
        nearest.distance, abs=1e-3
    )
    assert filled.compare("category:forum", "category:links")[0].distance == pytest.approx(
        filled.category_distances()["links"]["forum"], abs=1e-3
    )


def test_similar_takes_a_file_or_a_live_url(filled, serve, tmp_path):
    html = SITES["forum.example"]["/"].replace("Board index", "Another board")
    (tmp_path / "board.html").write_text(html)
    for target in (tmp_path / "board.html", serve({"/": html}).url):
        assert filled.similar(target)[0].url == "https://forum.example/"


def test_indexes_find_the_same_neighbours_as_a_full_scan(filled, monkeypatch):
    exact = [filled.similar(MUG, by=by, limit=3) for by in ("layout", "content")]
    monkeypatch.setattr(nearest, "_EXACT_LAYOUTS", 30)
    monkeypatch.setattr(nearest, "_EXACT_CONTENTS", 20)
    assert filled.similar(MUG, limit=3) == exact[0]
    assert exact[1][0].url in [hit.url for hit in filled.similar(MUG, by="content", limit=3)]


def test_the_neighbour_test_counts_relevant_neighbours_and_shares_ties(tmp_path):
    rows = [
        {"html": page(f"{fruit} {fruit}{n}"), "label": fruit} for fruit in ("apple", "pear") for n in range(6)
    ]
    scores = {one.source: one.relevant for one in neighbour_test(write_manifest(tmp_path, rows))}
    assert scores["title"] == scores["query"] == 5
    assert scores["layout"] == pytest.approx(5 * 5 / 11, abs=1e-3)


def test_wilcoxon_gives_the_exact_p_value():
    assert wilcoxon(np.arange(1.0, 7), np.zeros(6)) == pytest.approx(2 / 2**6)
    assert wilcoxon(np.ones(6), np.ones(6)) == 1


def test_similar_leaves_out_the_site_or_gives_one_page_a_template(filled):
    assert "shop.example" not in {hit.site for hit in filled.similar(MUG, other_sites=True)}
    templates = {one.url: one.template for one in filled.export()}
    found = [templates[hit.url] for hit in filled.similar(MUG, one_per_template=True, limit=99)]
    assert sorted(found) == sorted(set(templates.values()))


def test_a_page_of_the_same_kind_in_other_markup_is_alike_and_the_rest_are_said_not_to_be(
    filled, ingest, run
):
    fields = "<input type=text name=user><input type=password name=pass><button>Go</button>"
    forms = {
        "a": f"<div class=login><h1>Hello</h1><form>{fields}</form></div>",
        "b": f"<main><section class=signin><h2>Hi there</h2><form><fieldset><p>{fields}</fieldset></form></section>",
    }
    ingest([{"html": forms["a"], "url": "https://a.example/x"}])
    said = run("similar", "https://a.example/x")
    assert "Nothing stored is really alike" in said.err and "- not really alike -" in said.out
    ingest([{"html": forms["b"], "url": "https://b.example/y"}])
    assert [hit.url for hit in filled.similar("https://a.example/x") if not hit.near] == [
        "https://b.example/y"
    ]
    nearest, *_ = filled.similar("https://a.example/x", weights={"layout": 10, "content": 1})
    assert (nearest.url, nearest.near) == ("https://b.example/y", False)
