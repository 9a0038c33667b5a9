import pytest

from pageshape.web.screens import sites
from tests.samples import article, captures, page, spelled
from tests.web.visiting import MUG, client, found, text_of, texts


def test_a_page_shows_its_headings_and_text_and_none_of_its_markup(db, ingest):
    body = (
        "<nav><a href=/a>Menu entry</a></nav><main><h1>Tea <em>time</em></h1><p>Steep &lt;b&gt;it&lt;/b&gt; for"
        " <b>five</b> <i>minutes</i>, then pour.<script>hidden()</script></p>"
        "<h2>Cups</h2><table><tr><td>one<td>two</table>"
        "<form><input placeholder=Email><input type=hidden name=csrf>"
        "<button><b>Join</b> <b>us</b></button></form></main>"
    )
    ingest([{"html": f"<title>Tea</title>{body}", "url": "https://tea.example/time"}])
    answer = client(db).get("/page?url=https://tea.example/time")
    assert texts(answer, "#headings p") == ["Tea time", "Cups"]
    assert texts(answer, "[role=region] p") == [
        "Tea time",
        "Steep <b>it</b> for five minutes, then pour.",
        "Cups",
        "one two",
        "Join us",
    ]
    assert "Fields and buttonsEmailJoin us" in text_of(answer)


def test_a_page_without_kept_html_shows_its_words_and_says_so(db, ingest):
    ingest([{"html": article("teapots"), "url": "https://tea.example/a"}], keep_html=False)
    said = text_of(client(db).get("/page?url=https://tea.example/a"))
    assert "Its HTML was not kept" in said and "teapots" in said.partition("Its HTML was not kept")[2]


def test_the_reason_is_a_sentence_or_two_and_the_figures_are_folded_away(filled):
    web = client(filled)
    answer = web.get("/page", params={"url": MUG})
    reason = text_of(answer, "#reason")
    assert reason.startswith("It is taken for product") and reason.count(". ") <= 1
    assert "Nearest: product" in text_of(answer, "#figures:not([open])")
    filled.learn("mug", MUG)
    assert text_of(web.get("/page", params={"url": MUG}), "#reason") == "You labelled this page mug."
    other = next(one.url for one in filled.export(category="mug") if one.url != MUG)
    assert "labelled" in web.get("/api/page", params={"url": other}).json()["reason"]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("name=SHO", ["shop.example"]),
        ("name=https://shop.example/products/", ["shop.example"]),
        ("name=%25", []),
        ("category=forum", ["forum.example"]),
        ("name=o&sort=name", ["directory.example", "forum.example", "shop.example", "studio.example"]),
    ],
)
def test_sites_are_filtered_and_sorted(filled, query, names):
    assert texts(client(filled).get(f"/sites?{query}"), ".card strong") == names


def test_a_long_list_of_sites_says_which_part_is_shown(db, ingest):
    ingest([{"html": article(spelled(n)), "url": f"https://s{n:02}.example/"} for n in range(50)])
    web = client(db)
    second = web.get(found(web.get("/sites?sort=name"), "[rel=next]::attr(href)").get())
    assert texts(second, ".card strong") == ["s48.example", "s49.example"]
    assert "Sites 49 to 50 of 50" in text_of(second) and "There are no more" in text_of(
        web.get("/sites?page=9")
    )


def test_every_template_is_on_some_part_of_the_map_with_its_parts(filled, monkeypatch):
    monkeypatch.setattr(sites, "_TEMPLATES", 1)
    web, templates = client(filled), filled.templates("shop.example")
    for place, one in enumerate(templates, 1):
        answer = web.get("/site", params={"name": "shop.example", "template": one.template})
        assert f"Templates {place} to {place} of {len(templates)}" in text_of(answer)
        copies = texts(answer, f"#template-{one.template} .copyable code")
        assert copies == [one.pattern, *(part.selector for part in one.parts.values()), one.regex]
        assert len(found(web.get("/pages", params={"template": one.template}), ".card")) == one.pages


def test_two_categories_are_compared_by_their_profiles_and_pages(filled):
    answer = client(filled).get("/compare?first=forum&second=product")
    (distance,) = filled.compare("category:forum", "category:product")
    assert f"{distance.distance:.1f} apart" in text_of(answer)
    assert set(texts(answer, ".card .badge")) == {"forum", "product"}
    assert "prices" in texts(answer, ".paired th")


def test_a_search_that_fails_keeps_its_words(filled):
    answer = client(filled).get("/?q=like+other.com")
    assert found(answer, "#q::attr(value)").get() == "like other.com"
    assert "is not a stored page" in text_of(answer, "#problem")


def test_a_page_shows_all_of_its_history(db, ingest):
    ingest(captures("https://a.example/", *[page()] * 55))
    assert len(client(db).get("/api/page?url=https://a.example/").json()["history"]) == 55


def test_a_site_is_deleted_only_after_saying_what_will_go(filled):
    web, count = client(filled), filled.site("shop.example").pages
    step = web.post("/forget", data={"url": MUG, "back": "/labels"})
    web.post("/learn", data={"url": MUG, "category": "mug"})
    asked = text_of(web.get("/site/delete?name=shop.example"))
    assert f"{count} pages" in asked and "1 label of yours (mug)" in asked and "had no label" in step.text
    done = web.post("/site/delete", data={"name": "shop.example"})
    assert text_of(done, "#toast") == f"Deleted shop.example: {count} pages."
    assert "shop.example" not in text_of(done) and not filled.labels()
    assert web.post("/site/delete").status_code == 404 and filled.status().sites == 5
