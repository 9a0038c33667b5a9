import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from w3lib.encoding import resolve_encoding

from pageshape import extract
from pageshape.core import limits
from pageshape.features.decoding import decode
from pageshape.features.page import PageFeatures
from pageshape.features.tags import TAGS
from pageshape.features.words import Tokens, split, to_terms
from pageshape.similarity.sources import class_terms
from tests.samples import FORMATS, SITES, features, needs_shared

URL = "https://a.example/page"
TEXT = (
    "<html><head><title>Café crème</title>"
    '</head>\n<body>\n<h1>Grüße</h1>\n<ul>\n<li>naïve</li>\n<li><a href="/x">señor</a>'
    "</li>\n</ul>\n<p>one</p>\n<section>two</section>\n</body></html>"
)


def outline(html):
    tree = features(html).skeleton
    return " ".join(
        f"{TAGS[tag]}{depth}" for tag, depth in zip(tree.tags[tree.body], tree.depths[tree.body], strict=True)
    )


def has(page, name, word):
    return to_terms(split(word), page.language)[0] in page.terms.field(name)[0]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (TEXT.encode("utf-8-sig"), ""),
        (TEXT.encode("utf-16"), ""),
        (TEXT.encode("utf-16-le"), "text/html; charset=utf-16le"),
        (TEXT.encode("cp1252"), "text/html; charset=ISO-8859-1"),
        (TEXT.encode("cp1252"), ""),
        (gzip.compress(TEXT.encode()), ""),
        (TEXT.replace("\n", "\r\n").encode(), ""),
        (TEXT.replace("\n", "").encode(), ""),
        (re.sub(r"\n|</li>|</p>|</?html>|</?head>|</?body>", "", TEXT).encode(), ""),
        (re.sub(r"</?\w+|href", lambda tag: tag[0].upper(), TEXT).encode(), ""),
        (b'<?xml version="1.0" encoding="utf-8"?>' + TEXT.encode(), ""),
    ],
)
def test_a_page_is_the_same_in_any_encoding_line_ending_case_or_minification(body, content_type):
    expected, found = extract(TEXT.encode(), URL), extract(body, URL, content_type)
    assert found.title == "Café crème"
    assert found.features.to_bytes() == expected.features.to_bytes()
    assert found.digest == expected.digest


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>a<wbr>b<b>c</b></p>", "body1 p2 wbr3 b3"),
        ("<video><source src=a><track src=b><i>x</i></video>", "body1 video2 source3 track3 i3"),
        ("<title>t</title><main>x</main>", "body1 main2"),
        ("<table><tbody><tr><td>x</table>", "body1 table2 tr3 td4"),
        ("<body><p>a</p></body></html><div>b</div>", "body1 p2 div2"),
        ("<body><p>a</p></body>b<i>c</i></html><body><p>d", "body1 p2 i2 p2"),
        ("<p>" + "a<wbr>" * 3000 + "<i>b</i>", "body1 p2 " + "wbr3 " * 3000 + "i3"),
        ("<ul><li><div>a<li>b</ul>", "body1 ul2 li3 div4 li3"),
        (
            "<p>a<svg><title>i</title><g/></svg><template><b>x</b></template>"
            "<script>1</script><noscript><img></noscript>",
            "body1 p2 svg3",
        ),
    ],
)
def test_the_tree_is_the_one_that_a_browser_builds(html, expected):
    assert outline(html) == expected


def test_content_after_deep_nesting_is_kept_and_a_cut_is_recorded():
    deep = extract(("<div>" * 300 + "</div>" * 300 + "<p>tail</p>").encode())
    assert has(deep.features, "content", "tail") and not deep.truncated
    assert extract(("<p>start</p>" + "<div>" * (limits.MAX_DEPTH + 9) + "lost").encode()).truncated


def test_bad_bytes_and_a_huge_script_lose_nothing_after_them():
    body = b'<meta charset="shift_jis"><p>\x81\xff\x00<script>' + b"x" * 11_000_000 + b"</script><p>tail"
    assert has(extract(body).features, "content", "tail")


def test_content_served_only_inside_noscript_is_read():
    page = features("<div id=app></div><noscript>" + "<p>a post about gardens</p>" * 30 + "</noscript>")
    assert page.measures["paragraphs"] == 30


@pytest.mark.parametrize(
    ("body", "state"),
    [
        (b"", "empty"),
        (b"<!-- only this -->", "empty"),
        (bytes(range(256)), "not-html"),
        (b"%PDF-1.7 <x>", "not-html"),
        (b"no markup", "not-html"),
        (gzip.compress(b"<p>cut" * 99)[:10] + b"\xff" * 30, "error"),
        (gzip.compress(b" " * (limits.MAX_BODY_BYTES + 1), 1), "too-large"),
        (b"<br>" * (limits.MAX_ELEMENTS + 1), "too-large"),
    ],
    ids=range(8),
)
def test_what_is_no_page_gets_a_state(body, state):
    assert extract(body).state == state


def test_each_tag_class_holds_its_own_stemmed_words():
    page = features(
        "<title>Titled</title><h2>Headings</h2><table><tr><td>cells 42</table><ul>"
        "<li>items</ul><b>bolder</b>"
        "<p>window <img alt=alternative></p><p>around <a href=/t>anchors</a></p><p>the plain</p>",
        URL,
    )
    homes = {
        "title": "title",
        "heading": "heading",
        "table": "cell",
        "list": "item",
        "font": "bolder",
        "image": "window alternative",
        "anchor": "around anchor",
    }
    for name, words in homes.items():
        assert set(page.terms.field(name)[0]) == set(to_terms(words.split(), "en")), name
    assert has(page, "content", "42")
    assert to_terms(["the"], "en")[0] not in class_terms(page, "content")[0]


def test_words_are_stemmed_by_language_and_unspaced_scripts_are_split():
    assert has(features('<html lang="de"><p>Die Häuser'), "content", "Haus")
    assert has(features('<html lang="ja"><p>東京都の天気'), "content", "天気")


@given(st.lists(st.text("abcé東1 -", max_size=40) | st.text(max_size=9), max_size=30))
def test_the_word_cache_gives_the_same_terms_as_stemming_each_word(parts):
    text = " ".join(parts).replace("\0", "")
    for _ in range(2):
        assert Tokens(text).terms("en").tolist() == to_terms(split(text), "en").tolist()


def test_traits_are_the_true_counts():
    html = """<ul><li>a<li>b<ol><li>c<li>d<li>e</ol></ul>
        <dl><dt>f</dl><pre>g</pre><img><img><video></video>
        <iframe src="https://www.youtube.com/embed/x"></iframe>
        <form><input type=PASSWORD></form><form></form>
        <table><tr><th>h<tr><td>i</table><table><tr><td><h2>j</h2></table><aside>k</aside>
        <div class=pagination><a href=?page=2>2</a></div><a href=https://b.example/>l</a><a name=m>m</a>"""
    expected = {
        "lists": 3, "unordered_lists": 1, "ordered_lists": 1, "nested_lists": 1, "longest_list": 3,
        "longest_unordered_list": 2, "code_blocks": 1,
        "images": 2, "videos": 2, "forms": 2, "login_forms": 1, "tables": 2, "data_tables": 1, "layout_tables": 1,
        "sidebars": 1, "pagination": 1, "links": 2, "external_links": 1, "words": 14,
    }  # fmt: skip
    assert {name: features(html, URL).measures[name] for name in expected} == expected


def test_only_http_links_are_followed_and_nofollow_is_obeyed():
    html = (
        '<base href="/b/"><a href=c>1</a><a href=file:///etc>2</a><a'
        ' href="javascript:x">3</a><a rel=nofollow href=d>4</a>'
    )
    assert extract(html.encode(), URL).links == (("https://a.example/b/c", "1"),)
    assert extract(b'<meta name=ROBOTS content="noindex, NOFOLLOW">' + html.encode(), URL).links == ()


def test_features_survive_storage():
    page = features(SITES["newspaper.example"]["/"], URL)
    again = PageFeatures.from_bytes(URL, page.to_bytes())
    assert again.measures == page.measures and again.to_bytes() == page.to_bytes()
    assert np.array_equal(again.skeleton.parents, page.skeleton.parents)


PIECES = (
    "<div> </div> <p> <li> <table> <td colspan=9999> <tr> <a href=http://[> <a href=/x> </a>"
    " <svg> </html> <body> <head> <frameset> <title> <noscript> <img alt=é> <h1> <base"
    " href=:> <nav hidden> word 字 &#0; \x00 <!-- <meta http-equiv=refresh content=0;url=/y>"
    " <form> <x:y role=main>"
).split(" <")


@given(
    st.lists(st.sampled_from([f"<{piece.lstrip('<')}" for piece in PIECES]), max_size=25)
    .map("".join)
    .map(str.encode)
    | st.binary()
)
def test_any_bytes_give_a_state_or_sound_features(body):
    from pageshape.browsing.wireframe import wireframe
    from pageshape.core.items import PageItem
    from pageshape.pipeline.prepare import prepare

    item = prepare(PageItem(URL, body=body))
    assert "could not be read" not in item.detail
    if item.content:
        page = PageFeatures.from_bytes(URL, item.packed_features)
        assert page.skeleton.frequencies.sum() == pytest.approx(100)
        assert np.isfinite(item.content.evidence.values).all()
        assert wireframe(page.skeleton).endswith("</svg>")


@needs_shared
def test_encodings_are_those_of_the_html5lib_suite():
    wrong, cases = [], 0
    for path in (FORMATS / "html_encoding").glob("*.dat"):
        for data, label in re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", path.read_bytes(), re.DOTALL):
            probe = "<p>café ¡°±".encode("utf-8" if label.lower() == b"utf-8" else "latin-1")
            expected = probe.decode(resolve_encoding(label.decode()), "replace")
            cases += 1
            if label.lower() != b"euc-jp" and not decode(data + b"\n" + probe).utf8.decode(
                "utf-8", "replace"
            ).endswith(expected):
                wrong.append(data[:200])
    assert cases > 80
    # w3lib reads six contrived cases otherwise: a cut-off tag, padded values, a tag inside a script.
    assert all(re.search(rb'euc-jp$|Content-Type "|<script|<style', data) for data in wrong)
    assert len(wrong) <= 6


@pytest.mark.parametrize(("schemes", "is_dark"), [("dark", 1), ("Dark only", 1), ("light dark", 0), ("", 0)])
def test_a_page_declares_dark_by_naming_that_as_its_only_colour_scheme(schemes, is_dark):
    page = TEXT.replace("<head>", f'<head><meta name="color-scheme" content="{schemes}">')
    assert extract(page.encode(), URL).features.measures["declares_dark"] == is_dark
