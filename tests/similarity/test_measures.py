from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pageshape import UsageError
from pageshape.features.words import to_terms
from pageshape.similarity import distances, tfda
from pageshape.similarity.comparison import MEASURES, compare
from pageshape.similarity.sources import Collection, query_similarity
from tests.samples import SITES, features

URL = "https://a.example/"
TABLE_2 = {
    "artists": (np.array([7.40, 5.40, 6.73, 1.14]), np.array([3.57, 2.70, 4.08, 0.80])),
    "lawyers": (np.array([6.95, 2.83, 10.62, 0.53]), np.array([3.22, 2.24, 4.54, 0.90])),
    "education": (np.array([9.29, 3.07, 6.44, 0.43]), np.array([5.01, 2.52, 2.86, 0.32])),
}
FIGURE_3 = (
    "<table><tr><td>AAA<td>BBB<tr><td>CCC<td>DDD</table>",
    "<table><tr><td{}><table><tr><td>AAA<td>BBB</table></td></tr><tr><td><table><tr>"
    "<td>CCC</table></td><td><table><tr><td>DDD</table></td></tr></table>",
)
FIGURE_4 = [
    f"<table><tr><td>{'First<br>' * 4}</td>{row}<td>{'Second<br>' * 4}</td></table>" for row in ("", "<tr>")
]


def distance(first, second, measure, **options):
    return compare(features(first, URL), features(second, URL), [measure], **options)[0].distance


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [("artists", "lawyers", 6.533), ("artists", "education", 2.381), ("lawyers", "education", 9.858)],
)
def test_tfda_gives_the_distances_of_the_papers_table_2(one, other, expected):
    assert tfda.between_categories(*TABLE_2[one], *TABLE_2[other]) == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("html", "group", "code"),
    [
        ("<table><tr><th>a<td><table><tr><td>b</table></table>", "tables", "0(3(2)0)0"),
        ("<dl><dt>a<dd>b<dd>c</dl><dl><dd>d</dl>", "dl", "0(2)0(1)0"),
        ("<ol><li>a<ul><li>b</ul><li>c</ol>", "ol", "0(2)0"),
        ("<p>a<center>b<br>c</center><p>d", "paragraphs", "1(1)1"),
        ("<p>a", "ul", "0"),
    ],
)
def test_each_tag_group_is_encoded_as_in_the_paper(html, group, code):
    assert distances.encode(features(html).skeleton, group) == code


def test_formula_weights_are_the_users():
    assert distance("<ul><li>a</ul>", "<ul><li>a<li>b<li>c</ul>", "ul", weights={"sum": 2}) == 8
    with pytest.raises(UsageError, match="nonsense"):
        distance("<p>a", "<p>a", "ul", weights={"nonsense": 1})


@pytest.mark.parametrize("span", ["", " colspan=2"])
def test_grid_ranks_the_papers_figures_the_other_way_from_edit_distance(span):
    alike = (FIGURE_3[0], FIGURE_3[1].format(span))
    assert distance(*alike, "grid") == 0 < distance(*FIGURE_4, "grid")
    for measure in ("edit", "tree"):
        assert distance(*alike, measure) > distance(*FIGURE_4, measure) > 0


def test_anchor_text_counts_only_for_links_to_the_same_page():
    link = "<a href={}>garden tools</a>".format
    assert distance(link("/x"), link("/x"), "anchor") == 0
    assert distance(link("/x"), link("/y"), "anchor") == 1
    assert 0 < distance(f"<p>sharp {link('/x')}", f"<p>blunt {link('/x')}", "anchor") < 1


def test_query_similarity_follows_equations_2_and_3():
    pages = Collection(
        [features(f"<p>{text}") for text in ("apple pear plum", "apple pear fig", "plum fig kiwi")]
    )
    index = pages._index("content")
    query = np.isin(index.vocabulary, to_terms(["apple"], "en")) * index.idf
    expected = [query_similarity(np.sqrt(index.dense(0) * index.dense(n)), query) for n in range(3)]
    by_query, by_content = (pages.similarities(0, "query", "apples"), pages.similarities(0, "content"))
    assert by_query == pytest.approx(expected) and by_query[1] > by_query[2] == 0
    assert pages.similarities(0, "query-product", "apples") == pytest.approx(by_query * by_content)
    assert pages.mixed(0, {"content": 4, "query": 1}, "apples") == pytest.approx(
        0.8 * by_content + 0.2 * by_query
    )


def test_layout_ignores_how_full_a_template_is_and_what_its_classes_are_called():
    from pageshape.demo.sites import _page

    short, long = (_page("forum", "thread", title="T", posts=["Some words."] * count) for count in (3, 60))
    assert distance(short, long, "layout") == 0 < distance(short, SITES["forum.example"]["/"], "layout")
    assert distance(short, short.replace('class="', 'class="xqzt-'), "layout") == 0


def test_layout_sees_nesting():
    tags = ["div", "section", "article", "blockquote", "div", "form"]
    flat, nested = "".join(f"<{t}>x</{t}>" for t in tags), "".join(f"<{t}>x" for t in tags)
    assert distance(flat, nested, "tfda") == 0
    assert distance(flat, nested, "layout") > 0.6


def test_tree_distance_has_a_size_limit():
    big = features("<p>x" * distances.MAX_TREE)
    found = compare(big, big, ["tree", "edit"])
    assert (found[0].distance, found[1].distance) == (None, 0) and "3,000" in found[0].note


TREES = st.recursive(
    st.sampled_from(
        [
            "<p>red fox</p>",
            "<h2>blue hen</h2>",
            "<ul><li>one</li></ul>",
            "<a href=/x>fox</a>",
            "<b>hen</b><img>",
            "<table><tr><td>a<td>b</table>",
        ]
    ),
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag}>",
        st.sampled_from(["div", "section"]),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=4,
)


@given(TREES, TREES)
def test_tree_distance_equals_the_textbook_recursion(first, second):
    def nested(tree, index=0):
        return int(tree.tags[index]), tuple(nested(tree, child) for child in tree.children(index))

    @cache
    def forests(one, other):
        options = []
        if one:
            options.append(1 + forests(one[:-1] + one[-1][1], other))
        if other:
            options.append(1 + forests(one, other[:-1] + other[-1][1]))
        if one and other:
            options.append(
                forests(one[:-1], other[:-1])
                + forests(one[-1][1], other[-1][1])
                + (one[-1][0] != other[-1][0])
            )
        return min(options, default=0)

    a, b = features(first).skeleton, features(second).skeleton
    assert distances.tree_distance(a, b) == forests((nested(a),), (nested(b),))


@given(TREES, TREES)
def test_every_measure_has_identity_symmetry_and_bounds(first, second):
    a, b = features(first, URL), features(second, URL)
    options = {"query": "fox", "weights": {"layout": 1, "content": 2}}
    unbounded = ("lists", *distances.GROUPS, "edit", "tree")
    found = compare(a, b, **options)
    assert [one.measure for one in found] == list(MEASURES)
    for there, back, same in zip(found, compare(b, a, **options), compare(a, a, **options), strict=True):
        assert there.distance == pytest.approx(back.distance), there.measure
        assert (
            0
            <= there.distance
            <= (10_000 if there.measure == "tfda" else np.inf if there.measure in unbounded else 1)
        )
        # A query-sensitive measure asks how much two pages are about the query, so it has no identity.
        assert (
            same.distance == 0
            or same.measure.startswith("query")
            or (same.measure == "mix" and not a.measures["words"])
        )


@given(st.sampled_from(["<p>extra</p>", "<b>news</b>", "<ul><li>x</li></ul>", "<img>"]), st.integers(1, 19))
def test_a_small_edit_gives_a_small_distance(insert, place):
    front = SITES["newspaper.example"]["/"]
    parts = front.split("</h3>")
    edited = "</h3>".join(parts[:place]) + "</h3>" + insert + "</h3>".join(parts[place:])
    near = compare(features(front, URL), features(edited, URL))
    for one in near:
        limit = (
            1
            if one.measure == "tfda"
            else 8
            if one.measure in ("lists", *distances.GROUPS, "edit", "tree")
            else 0.15
        )
        assert one.distance <= limit or (one.measure == "font" and "<b>" in insert), one
