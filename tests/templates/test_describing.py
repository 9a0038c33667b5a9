import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parsel import Selector

from benchmarks.templates import coverages, regex_scores
from pageshape import UsageError, extract
from pageshape.templates import url_patterns
from pageshape.templates.class_names import Sort, names_of
from tests.samples import spelled, sql
from tests.templates import shop


def test_parts_have_stable_selectors_samples_and_the_coverage_that_parsel_finds(db, ingest):
    ingest(shop.rows(shop.whole() | shop.products(2, start=8, price="")))
    found = {
        one.name: {role: (p.selector, p.coverage) for role, p in one.parts.items()} for one in db.templates()
    }
    assert found["product"] == {
        "title": ("h1.product-title", 1),
        "main": ("article.product", 1),
        "price": ("p.price", 0.8),
    }
    assert found["mugs"] == {
        "title": ("h1", 1),
        "main": ("main", 1),
        "record": ("li.tile", 1),
        "link": ("li.tile h3 a", 1),
        "next": ("a.next-page", 0.667),
        "price": ("li.tile p.price", 1),
    }
    assert (found["blog"]["date"], found["blog"]["author"]) == (("time", 1), ("span.author", 1))
    assert db.template("mugs").parts["link"].sample == f"/products/{spelled(0)}"
    assert all(
        reported == measured for reported, measured in (*coverages(db).values(), *regex_scores(db).values())
    )
    assert sql(
        db, "SELECT coverage, pages FROM template_parts WHERE name = 'product' AND part = 'price'"
    ) == [(0.8, 10)]
    assert sql(db, "SELECT name, category, pattern FROM templates WHERE pages = 10") == [
        ("product", "product", "/products/{slug}")
    ]


def test_a_part_that_a_scrapers_parser_cannot_reach_is_not_offered(db, ingest):
    ingest(
        shop.rows(
            {path: f"<html><body><p>Hi</p></body></html>{html}" for path, html in shop.products(3).items()}
        )
    )
    assert "price" not in db.templates()[0].parts


@pytest.mark.parametrize(
    ("label", "stable"),
    [
        ("col-md-3 mt-2 product_pod active", (".product_pod",)),
        ("css-1x9b2k ehlwgur1 sc-bdVaJa kXqPzR x1n2onr6 svelte-abcde", ()),
        ("sc-lofLdf ZsPdoh teaser-card", (".teaser-card",)),
        ("Card_price__x7Gh2", ('[class*="Card_price__"]',)),
        ("card__title card--wide", (".card__title", ".card--wide")),
        ("post-1042 hentry #post-1042", (".hentry",)),
        ("md:w-1/2 #content", ("#content",)),
    ],
)
def test_generated_names_states_and_styling_are_not_stable(label, stable):
    classes, _, identifier = label.partition(" #")
    assert tuple(one.ending for one in names_of(classes, identifier) if one.sort <= Sort.ID) == stable


_NAMES = st.sampled_from(
    ["", "price", "next", "a:b", "1x", "Card_date__x7Gh2", 'q"r', "author row", "é", "title"]
)
_TAGS = st.sampled_from("div p li a h1 span table tr td o:p my-card time noscript source form pre".split())
_TREES = st.recursive(
    st.sampled_from(["£5", "Next", "May 3, 2025", "some words here"]),
    lambda inner: st.builds(
        lambda tag, name, attribute, inside, times: (
            f"<{tag} {attribute}='{name}' href=/x>{inside}</{tag}>" * times
        ),
        _TAGS,
        _NAMES,
        st.sampled_from(["class", "id", "itemprop", "title"]),
        st.lists(inner, max_size=3).map("".join),
        st.integers(1, 3),
    ),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(_TREES)
def test_every_selector_that_a_page_offers_matches_it_in_parsel(body):
    html = f"<title>A page</title><body><p>Some plain words.</p>{body}"
    item = extract(html.encode(), "https://a.example/")
    offered = item.signature.matching if item.signature else ()
    assert [selector for selector in offered if not Selector(html, type="html").css(selector)] == []


WORDS = [spelled(n) for n in range(12)]


@pytest.mark.parametrize(
    ("groups", "patterns", "unseen"),
    [
        (
            [["/shop/", "/shop/?page=2"], [f"/shop/{w}_{n}/" for n, w in enumerate(WORDS)]],
            ["/shop/", "/shop/{slug}/"],
            ["/shop/?page=9", "/shop/tea-pot_77/"],
        ),
        (
            [
                [f"/doku.php?id={w}" for w in WORDS],
                [f"/doku.php?id={w}&do=diff" for w in WORDS[:4]],
                ["/doku.php?do=login"],
            ],
            ["/doku.php?id={id}", "/doku.php?do=diff&id={id}", "/doku.php?do=login"],
            ["/doku.php?id=new", "/doku.php?do=diff&rev=3&id=new", "/doku.php?lang=de&do=login"],
        ),
        (
            [[f"/wiki/{w}" for w in WORDS], [f"/wiki/Category:{w}" for w in WORDS[:4]], ["/wiki/Search"]],
            ["/wiki/{slug}", "/wiki/Category:{slug}", "/wiki/Search"],
            ["/wiki/Tea", "/wiki/Category:Tea", "/wiki/Search?q=tea"],
        ),
        (
            [
                ["/", "/index2.html", "/index3.html"],
                [f"/{w}.html" for w in WORDS],
                ["/src/a", "/src/a/b", "/src/c/d/e.py"],
            ],
            ["/index{id}.html, /", "/{slug}.html", "/src/{path}"],
            ["/index40.html", "/new.html", "/src/x/y/z/w"],
        ),
        (
            [[f"/{lang}/(a+b)/{n}" for n, lang in enumerate(["de", "fr", "en-gb"])], ["/de/%C3%BCber"]],
            ["/{lang}/(a+b)/{id}", "/de/über"],
            ["/ja/(a+b)/99", "/de/%C3%BCber"],
        ),
    ],
)
def test_a_regex_takes_its_own_templates_new_urls_and_no_others(groups, patterns, unseen):
    found = url_patterns.learn(
        {n: [f"https://a.example{path}" for path in paths] for n, paths in enumerate(groups)}
    )
    assert [(one.pattern, one.f1, one.overlaps) for one in found.values()] == [
        (pattern, 1, []) for pattern in patterns
    ]
    for number, path in enumerate(unseen):
        assert [n for n, one in found.items() if re.search(one.regex, f"http://www.a.example{path}")] == [
            number
        ]
        assert not re.search(found[number].regex, f"https://b.example{path}")


def test_it_says_so_when_urls_cannot_tell_two_templates_apart(run, ingest):
    ingest(shop.rows({f"/node/{n}": shop.product(n) if n % 2 else shop.post(n) for n in range(12)}))
    ran = run("templates", "--json")
    assert [(one["pattern"], one["regex_f1"], len(one["overlaps"])) for one in ran.rows] == [
        ("/node/{id}", 0.667, 1)
    ] * 2
    assert (
        ran.err.count("URLs cannot tell these pages from") == 2
        and len({one["name"] for one in ran.rows}) == 2
    )


def test_a_few_fixed_pages_among_many_are_listed_and_the_likeness_is_still_noted():
    found = url_patterns.learn(
        {
            1: [f"https://a.example/{w}/" for w in WORDS],
            2: ["https://a.example/about/", "https://a.example/terms/"],
        }
    )
    assert [(one.pattern, one.f1, one.overlaps) for one in found.values()] == [
        ("/{slug}/", 1, [2]),
        ("/{about|terms}/", 1, [1]),
    ]


def test_a_template_is_named_by_its_id_or_its_name(db, run, ingest):
    ingest(shop.rows(shop.whole()) + shop.rows(shop.products(3), site="https://other.example"))
    shown = run("templates", "shop.example", "--template", "Product").out
    assert "/products/{slug}" in shown and re.search(r"price +p\.price +100% of 8 +£0.50", shown)
    assert len(run("export", "--template", "blog", "--json").rows) == 4
    with pytest.raises(UsageError, match="2 sites have a template named product"):
        db.template("product")
    assert "no template nothing" in run("templates", "--template", "nothing").err


def test_a_crawl_for_a_template_spends_its_budget_on_matching_urls(db, serve):
    home = shop.FRAME.format(
        title="Home",
        body="<a href=/mugs?page=0>Mugs</a>"
        + "".join(f"<a href={path}>A post</a>" for path in shop.posts(30)),
    )
    site = serve({"/": home} | shop.products(32) | shop.listings(4, size=8) | shop.posts(30))
    elsewhere = serve({"/": home})
    # As seeds, these come first. Which links a small budget reaches depends on the timing of batches.
    first = ["/", "/mugs?page=0", *list(shop.products(32))[-5:], *list(shop.posts(30))[:5]]
    db.crawl(*(site.url.rstrip("/") + path for path in first), delay=0, max_pages=len(first))
    db.add_seeds(elsewhere.url)
    before = len(site.log)
    (product,) = (one for one in db.templates() if one.category == "product")
    db.crawl(delay=0, template=product.name, max_pages=20, concurrency=1)
    assert (
        sum(asked.path.startswith("/products/") for asked in site.log[before:]) >= 14 and elsewhere.log == []
    )
    with pytest.raises(UsageError, match="give a URL of that site"):
        db.crawl(elsewhere.url, template=product.template)


def test_a_price_in_two_forms_is_found_on_every_page_and_card_and_never_a_related_products(db, ingest):
    sale = '<del class="old-price">£99</del> <ins class="sale-price">£{}.50</ins>'
    related = '<aside class=related><p class="price">£1000</p></aside>'
    pages = {
        f"/products/{spelled(n)}": shop.product(n, sale if n % 4 == 0 else shop.PRICE, related)
        for n in range(12)
    }
    lists = {
        path: html.replace(shop.PRICE.format(5), sale.format(5)) for path, html in shop.listings(2).items()
    }
    ingest(
        shop.rows(
            pages | lists | {"/mugs?page=5": shop.listing(1, 1).replace(shop.PRICE.format(4), sale.format(4))}
        )
    )
    own, card = (db.template(name).parts["price"].selector for name in ("product", "mugs"))
    assert [Selector(html).css(own).css("::text").getall() for html in pages.values()] == [
        [f"£{n}.50"] for n in range(12)
    ]
    assert Selector(lists["/mugs?page=1"]).css(card).css("::text").getall() == [
        f"£{n}.50" for n in range(4, 8)
    ]
