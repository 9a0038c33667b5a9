import gzip
import json

import pytest

from pageshape import extract
from pageshape.core import limits
from tests.samples import features, page, spelled

URL = "https://a.example/one/two"
WORDY = f"<p>{'Plenty of words to read here. ' * 20}</p>"


@pytest.mark.parametrize(
    "markup",
    [
        "<iframe src=/to></iframe>",
        "<iframe srcdoc='<a href=/to>go</a>'></iframe>",
        "<object data=/to></object>",
        "<link rel=alternate hreflang=de href=/to>",
        "<link rel='NEXT' href='\\to'>",
        "<svg><a xlink:href=/to><text>go</text></a></svg>",
        "<noscript><a href=/to>go</a></noscript>",
        "<noscript><meta http-equiv=refresh content='0;url=/to'></noscript>",
        "<meta http-equiv=Refresh content='600, \"/to\"'>",
        "<x-nav><template shadowrootmode=open><a href=' /t\no '>go</a></template></x-nav>",
    ],
)
def test_whatever_a_browser_could_go_to_is_a_link(markup):
    unseen = (
        "<template><a href=/no>no</a></template><link rel=stylesheet href=/no.css><frame src=about:blank>"
    )
    item = extract(page(body=WORDY + unseen + markup).encode(), URL)
    assert item.state == "ok" and [url for url, _ in item.links] == ["https://a.example/to"]


@pytest.mark.parametrize(
    ("content", "redirect", "is_temporary"),
    [
        ("0;URL='/a b'", "/a%20b", False),
        ("10; /it's", "/it's", True),
        ("900; url=/out", "", False),
        ("5", "", False),
    ],
)
def test_a_mere_notice_with_a_prompt_refresh_is_a_redirect(content, redirect, is_temporary):
    item = extract(f'<meta http-equiv=refresh content="{content}"><p>Moved'.encode(), URL)
    assert (item.redirect.removeprefix("https://a.example"), item.is_temporary) == (redirect, is_temporary)


@pytest.mark.parametrize(
    ("encoding", "query"), [("shift_jis", "%92%83%26%23233%3B"), ("utf-16", "%E8%8C%B6%C3%A9")]
)
def test_a_query_is_in_the_pages_encoding_and_a_path_in_utf8(encoding, query):
    item = extract(page("T", "/茶?q=茶&eacute;").encode(encoding), URL, f"text/html; charset={encoding}")
    assert item.links[0][0] == f"https://a.example/%E8%8C%B6?q={query}"


def test_only_the_host_and_its_subdomains_are_internal():
    links = ["https://bigbox.example/", "https://help.box.example/", "https://box.example/x"]
    assert features(page("T", *links), "https://www.box.example/").measures["external_links"] == 1


@pytest.mark.parametrize("attribute", ["a{} ", "a{}=1 ", 'a{}=">"', "a{}='<b>'/"])
def test_a_tag_with_too_many_attributes_is_refused_and_such_text_elsewhere_is_not(attribute):
    def tag(count):
        return f"<div {''.join(map(attribute.format, range(count)))}>"

    refused = extract(page(body="<!--><xmp><!--</xmp>" + tag(limits.MAX_ATTRIBUTES + 1)).encode())
    assert (refused.state, refused.detail) == ("too-large", "an element has more than 1,000 attributes")
    harmless = f"<script>{tag(5000)}</script><!-- {tag(5000)} -->{tag(limits.MAX_ATTRIBUTES)}"
    assert extract(page(body=harmless).encode()).state == "ok"


def test_a_cut_gzip_stream_is_a_truncated_page():
    body = gzip.compress(page("Cut", body=" ".join(map(spelled, range(9000)))).encode())
    assert [(one.state, one.truncated) for one in map(extract, (body, body[:999]))] == [
        ("ok", False),
        ("ok", True),
    ]


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (json.dumps([{"html": page()}]), "JSON"),
        ("<?xml version='1.0'?><rss><item>a</item></rss>", "a sitemap or feed"),
        ("a.html".ljust(257, "\0") + "ustar\0" + page(), "a tar file"),
        ("From: a\nContent-Type: multipart/mixed;\n\n" + page(), "a MIME message"),
        ("WARC/1.0\r\n" + page(), "a web archive"),
    ],
    ids=range(5),
)
def test_a_container_is_refused_by_name(body, name):
    assert extract(body.encode()).detail.startswith(f"{name}, not HTML")


def test_a_link_that_is_never_closed_ends_at_the_next():
    html = b"<h1>Three teas</h1><ul><li><a href=/1>One<li><a href=/2>Two<li><a href=/3>Three</ul>"
    assert [text for _, text in extract(html, "https://a.example/").site_links.own] == ["One", "Two", "Three"]
