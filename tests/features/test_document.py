"""What a `Document` finds in a serialisation is what lxml's own elements hold, however broken the markup was."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from pageshape import extract
from pageshape.features.document import Document
from pageshape.features.tags import TAG_ID

NAMES = ["class", "id", "data-testid", "x-data-testid", "subclass", 'q"r', "a<b", "é"]
TAGS = [
    "div",
    "span",
    "a",
    "br",
    "h1",
    "blockquote",
    "textarea",
    "progress-bar",
    "o:p",
    "b<i",
    "figcaptio",
    "blockquoxx",
]
TEXTS = st.lists(
    st.sampled_from(
        ["tea", " ", "\n", "&lt;", "&gt;", "&amp;", "&amp;lt;", '"', "=", " class=", "東京", "/"]
    ),
    max_size=4,
).map("".join)
ATTRIBUTES = st.lists(st.builds(" {}='{}'".format, st.sampled_from(NAMES), TEXTS), max_size=3).map("".join)
PIECES = st.one_of(
    TEXTS,
    st.builds("<{}{}>".format, st.sampled_from(TAGS), ATTRIBUTES),
    st.builds("</{}>".format, st.sampled_from(TAGS)),
)


def shown(text):
    return text if text and text.strip() else ""


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(PIECES, max_size=25))
def test_tags_attributes_and_texts_are_lxmls(pieces):
    root = etree.HTML(f"<body>{''.join(pieces)}")
    document, elements = Document(etree.tostring(root, encoding="utf-8")), list(root.iter())
    assert document.tags.tolist() == [TAG_ID.get(one.tag, 0) for one in elements]
    assert document.parents.tolist()[1:] == [elements.index(one.getparent()) for one in elements[1:]]
    for index, one in enumerate(elements):
        assert (document.tag(index), document.attributes(index)) == (one.tag, dict(one.items()))
        assert (document.text(index), document.tail(index)) == (shown(one.text), shown(one.tail))
        assert document.texts_in(index) == list(filter(shown, one.itertext()))
        assert document.texts_in(index, 2) == list(filter(shown, list(one.itertext())[:2]))
        outside = (
            one.xpath("descendant::text()[not(ancestor::span)]") if not one.xpath("ancestor::span") else None
        )
        assert outside is None or document.texts_without(index, lambda i: document.tag(i) == "span") == list(
            filter(shown, outside)
        )
        assert document.ends[index] == index + len(list(one.iter()))
    for name in ("class", "id", "data-testid"):
        assert document.values(name) == {
            i: one.get(name) for i, one in enumerate(elements) if name in one.attrib
        }
    assert "".join(text for _, _, text in document.walk()) == "".join(root.itertext())


def test_an_xhtml_doctype_adds_nothing_to_the_page():
    doctype = '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "xhtml1-strict.dtd">'
    html = "<title>Tea</title><p><a name=sidebar>Green</a> tea is steamed."
    plain, declared = (extract(one.encode()).features for one in (html, doctype + html))
    assert declared.to_bytes() == plain.to_bytes()


def test_a_control_character_parts_words_as_a_space_does():
    assert extract(b"<title>Green\x0ctea\x1b</title><p>Steamed leaves.").title == "Green tea"


def test_a_quote_in_a_tags_name_costs_no_later_attribute():
    page = extract(b'<h1>Green tea</h1><divclass="a><a href=/y>More</a>', "https://a.example/")
    assert page.links == (("https://a.example/y", "More"),)


@pytest.mark.parametrize("html", ["<p>Green<wbr>tea\ufffe\x0b", "<body><p>Green</p></body>tea\x0b"])
def test_characters_that_xml_lacks_are_no_error_where_the_tree_is_mended(html):
    assert extract(html.encode(), "file:///caf\udce9.html").features.measures["words"] == 2
