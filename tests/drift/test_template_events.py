import re

import pytest

from pageshape import PageshapeError, UsageError
from tests.samples import spelled, sql
from tests.templates import shop

FIRST = f"https://shop.example/products/{spelled(0)}"
RENAMED = '<span class="c-amount">£{}.50</span>'
RELATED = '<aside class=related><p class="price">£1</p></aside>'


@pytest.fixture
def visit(db, ingest):
    days = iter(range(99))

    def store(pages, **options):
        ingest(shop.rows(pages, next(days)), **options)
        return [event.summary.partition(". See")[0].removeprefix("On shop.example, ") for event in db.drift()]

    return store


def test_a_renamed_part_is_one_event_with_both_sides_and_a_new_version(db, visit):
    visit(shop.whole())
    said = [
        "product pages: the price `p.price` is gone from 8 of 8; `span.c-amount` is in its place."
        " Also, mugs pages: the price `li.tile p.price` is gone from 3 of 3; `span.c-amount` is in its place"
    ]
    for _ in range(2):
        assert visit(shop.products(price=RENAMED) | shop.listings(price=RENAMED)) == said
    (event,) = db.drift()
    example = event.details["examples"][0]
    assert (event.kind, event.site, event.began_at[:10], example["url"]) == (
        "template",
        "shop.example",
        "2025-01-02",
        FIRST,
    )
    assert (example["before"], example["after"]) == (shop.PRICE.format(0), RENAMED.format(0))
    assert (db.html(FIRST, before=event.id), db.html(FIRST, after=event.id)) == (
        shop.product(0),
        shop.product(0, RENAMED),
    )
    product = db.template("product")
    assert (product.template, product.version, product.parts["price"].selector) == (1, 2, "span.c-amount")
    assert visit(shop.products() | shop.listings())[1:] == ["product pages: the price `p.price` works again"]
    assert db.drift()[0].ended_at[:10] == "2025-01-04"


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({}, {"price": ""}, "the price `p.price` is gone from 8 of 8"),
        (
            {},
            {"price": '<p class="cost">£{}.50</p>'},
            "the price `p.price` is gone from 8 of 8; `p.cost` is in its place",
        ),
        ({}, {"extra": "<div id=stock>Few left</div>"}, "`div#stock` has appeared on 8 of 8"),
        (
            {"extra": RELATED},
            {"extra": RELATED, "price": ""},
            "the price `div.offer p.price` is gone from 8 of 8",
        ),
    ],
    ids=["removed", "only its class", "appeared", "removed, with its like elsewhere"],
)
@pytest.mark.parametrize("keep_html", [True, False])
def test_each_kind_of_change_is_named(visit, before, after, said, keep_html):
    visit(shop.products(**before), keep_html=keep_html)
    assert visit(shop.products(**after), keep_html=keep_html) == [f"product pages: {said}"]


def test_a_change_is_found_page_by_page_across_runs_and_despite_one_stale_page(visit):
    visit(shop.products(30))
    changed = shop.products(12, price="") | shop.products(1, start=2)
    counts = [len(visit(dict(list(changed.items())[start : start + 3]))) for start in range(0, 12, 3)]
    assert counts == [0, 0, 1, 1] and visit(shop.products(30, price="")) == [
        "product pages: the price `p.price` is gone from 11 of 12"
    ]


def test_a_change_between_undated_copies_and_after_an_outage_is_found(db, ingest, visit):
    for pages in (shop.products(), shop.products(price='<p class="cost">£{}.50</p>')):
        ingest([{"html": html, "url": f"https://files.example{path}"} for path, html in pages.items()])
    visit(shop.products())
    visit(dict.fromkeys(shop.products(), 503))
    visit(shop.products(price=""))
    assert {event.site for event in db.drift() if event.kind == "template"} == {
        "files.example",
        "shop.example",
    }


def named(*names):
    return "".join(f"<div class={name}>{spelled(n)}</div>" for n, name in enumerate(names))


@pytest.mark.parametrize(
    "versions",
    [
        [shop.products(), *(shop.products() | shop.products(3, start=n, price="") for n in (0, 4, 2))],
        [shop.products(), shop.products(20, start=8, price="")],
        [shop.products(extra=named(f"css-1x{n}b2k", f"Card_note__x7Gh{n}", f"ehlwgur{n}")) for n in range(3)],
        [shop.products(extra=named(*names.split())) for names in ("bodal temuk ravic", "lomit kasef dunar")],
        [shop.products(), shop.products(extra="<div class=cookie-banner><b class=accept>OK</b></div>")],
    ],
    ids=[
        "out of stock",
        "only new pages",
        "generated names",
        "generated names like words",
        "a consent banner",
    ],
)
def test_what_is_no_change_of_the_template_raises_nothing(visit, versions):
    assert [visit(pages) for pages in versions][-1] == []


def test_reading_pages_again_with_new_features_is_no_change(db, visit, next_version):
    visit(shop.products())
    next_version()
    assert db.reprocess(workers=1).pages == 8 and db.drift() == []


def test_an_event_outlives_a_deleted_example_and_forgets_it(db, visit):
    visit(shop.products())
    visit(shop.products(price=RENAMED))
    db.delete(FIRST)
    (event,) = db.drift()
    assert FIRST not in str(event) and len(event.details["examples"]) == 2
    db.delete(site="shop.example")
    tables = ("template", "template_profile", "baseline", "site_drift", "member", "mention", "event")
    assert [sql(db, f"SELECT count(*) FROM {table}") for table in tables] == [[(0,)]] * 7


def test_a_watched_selector_tells_when_its_coverage_falls_and_when_it_is_back(db, visit):
    def without_text(pages):
        return {path: html.replace("Add to basket", "") for path, html in pages.items()}

    visit(shop.whole())
    watched = db.add_selector("form.buy button::text", template="product")
    assert (watched.coverage, watched.pages) == (1, 8) and db.add_selector(
        watched.selector, template=1
    ) == watched
    assert visit(without_text(shop.products(2))) == []
    assert visit(without_text(shop.products(6))) == [
        "product pages: your selector `form.buy button::text` is gone from 6 of 8"
    ]
    (event,) = db.drift()
    assert "Add to basket" in event.details["examples"][0]["before"] and "Add to" in db.html(
        FIRST, before=event.id
    )
    assert [(one.coverage, one.event) for one in db.selectors()] == [(0.25, event.id)]
    assert visit(shop.products())[1:] == [
        "product pages: your selector `form.buy button::text` is back on 8 of 8"
    ]
    assert db.status().open_events == 0


def test_an_event_shows_the_change_when_it_is_around_what_a_selector_matched(db, visit):
    visit(shop.products())
    db.add_selector("form.buy button", template="product")
    visit({path: re.sub('class="?buy"?', "class=order", html) for path, html in shop.products().items()})
    (event,) = db.drift()
    example = next(one for one in event.details["examples"] if "Add to basket" in one["before"])
    assert 'class="buy"' in example["before"] and 'class="order"' in example["after"]


def test_a_selector_on_a_site_is_expected_only_where_it_matched_or_on_new_pages_like_those(db, visit):
    visit(shop.whole())
    assert db.add_selector("article .price", site="shop.example").coverage == round(8 / 15, 3)
    assert visit(shop.posts(30)) == []
    assert visit(shop.products(3, start=8, price=RENAMED)) == [
        "your selector `article .price` is gone from 3 of 11"
    ]
    db.accept(1)
    assert len(visit(shop.products(3, start=8, price=RENAMED))) == 1 and db.selectors()[0].event is None
    db.accept(1, undo=True)
    assert db.selectors()[0].event == 1
    db.delete(site="shop.example")
    assert db.selectors() == [] and sql(db, "SELECT count(*) FROM selector_page") == [(0,)]


def test_a_selector_that_cannot_be_watched_is_refused_with_the_reason(db, visit, run):
    visit(shop.products(3))
    for selector, reason in {
        "p[": "not a CSS selector",
        "//p[contains(., 'a')]": "of XPath, only a plain path",
        "": "give either a selector or an example",
    }.items():
        with pytest.raises(UsageError, match=reason):
            db.add_selector(selector, site="shop.example")
    with pytest.raises(PageshapeError, match="matches none of the 3 kept pages"):
        db.add_selector(".prize", site="shop.example")
    assert "say where" in run("selectors", "add", ".price").err
    assert "100% of 3 pages" in run("selectors", "add", ".price", "--site", "shop.example").err
    assert [run("selectors", "remove", 1).status for _ in range(2)] == [0, 1]


def test_the_command_shows_the_html_and_marks_events(visit, run):
    visit(shop.products())
    visit(shop.products(price=RENAMED))
    assert f"after  {RENAMED.format(0)}" in run("drift").out
    run("drift", "--seen", 1)
    assert [(one["seen"], one["accepted"]) for one in run("drift", "--json").rows] == [(True, False)]
    run("drift", "--seen", 1, "--undo")
    assert run("drift", "--fail-on-new").status == 3 and run("drift", "--undo").status == 2


def test_a_part_that_came_back_does_not_join_a_later_event(visit):
    visit(shop.products(extra="<div class=promo>Sale on</div>"))
    for _ in range(7):
        visit(shop.products(3, price=""))
    assert visit(shop.products(3)) == ["product pages: `div.promo` is gone from 3 of 3"]


def test_names_that_change_by_a_letter_are_no_new_build(visit):
    visit(shop.products(extra=named("v1-stock", "v1-label", "v1-brand")))
    assert "is in its place" in visit(shop.products(extra=named("v2-stock", "v2-label", "v2-brand")))[0]


def test_a_template_keeps_its_name_and_parts_through_an_outage(visit):
    visit(shop.products(extra=RELATED))
    visit(dict.fromkeys(shop.products(), 503))
    assert visit(shop.products(extra=RELATED, price="")) == [
        "product pages: the price `div.offer p.price` is gone from 8 of 8"
    ]


@pytest.mark.parametrize(
    "selector", ['a:contains("std::vector")', "div.sku > ::text", "div.sku a::attr(href)"]
)
def test_any_selector_that_parsel_takes_can_be_lost_and_its_event_ends_with_it(db, visit, selector):
    visit(shop.products(extra="<div class=sku><a href=/v>std::vector</a></div>"))
    added = db.add_selector(selector, site="shop.example")
    visit(shop.products())
    db.remove_selector(added.id)
    (event,) = [event for event in db.drift() if "selector" in event.details]
    assert "std::vector" in event.details["examples"][0]["before"] and event.ended_at


def test_a_rename_on_half_of_the_pages_is_told(visit):
    visit(shop.products(24))
    changed = {
        path: html.replace("product-title", "name") if n % 2 else html
        for n, (path, html) in enumerate(shop.products(24).items())
    }
    assert visit(changed) == [
        "product pages: the title `h1.product-title` is gone from 12 of 23; `h1.name` is in its place"
    ]


def test_a_template_whose_pages_all_fail_is_an_outage_that_ends(db, visit):
    visit(shop.whole() | shop.products(2, price=""))
    db.add_selector("div.description", template="product")
    down = dict.fromkeys(shop.products(), 500) | shop.posts()
    assert visit(down) == []
    assert visit(down) == ["all 8 product pages on shop.example have failed since 2025-01-02: HTTP 500"]
    assert visit(shop.whole())[1:] == ["product pages on shop.example work again, after 2 days"]
    assert db.status().open_events == 0


def test_pages_that_gain_a_watched_selector_offset_those_that_lose_it(db, visit):
    visit(shop.products(12) | shop.products(4, price=""))
    db.add_selector("p.price", template=1)
    assert visit(shop.products(12) | shop.products(4, start=8, price="")) == []


def test_an_event_goes_on_counting_after_a_run_that_starts_over(db, ingest):
    ingest(shop.rows(shop.products(14)))
    for count, at in ((10, "2025-01-02T10:00"), (14, "2025-01-02T10:05")):
        ingest([row | {"date": at} for row in shop.rows(shop.products(count, price=RENAMED))])
    assert ["14 of 14" in event.summary for event in db.drift()] == [True]
