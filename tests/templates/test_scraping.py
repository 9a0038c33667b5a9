import ast
import csv
import io
import json
import re
import subprocess
import sys

import pytest

from pageshape import PageshapeError, Scraper, UsageError
from pageshape.operations import scrape
from tests.samples import spelled
from tests.templates import shop
from tests.web.visiting import client

URL = "https://shop.example/a"
FACTS = "<table id=facts><tr><th>Colour</th><td>Blue</td></tr><tr><th>Code</th><td>MUG-{}</td></tr></table>"


def with_facts():
    return {f"/products/{spelled(n)}": shop.product(n, extra=FACTS.format(n)) for n in range(8)}


def json_ld(**values):
    return f'<script type="application/ld+json">{json.dumps(values)}</script>'


def column(rows, name):
    return sorted(row[name] for row in rows)


def test_pages_and_records_have_their_values(db, ingest):
    ingest(shop.rows(shop.whole()))
    rows = {row["url"].removeprefix("https://shop.example"): row for row in db.scrape()}
    assert rows.keys() == shop.whole().keys()
    mug, post = rows[f"/products/{spelled(3)}"], rows[f"/blog/2022/{spelled(2)}"]
    assert (mug["title"], mug["price"], mug["currency"], mug["date"]) == (
        f"The {spelled(3)} mug",
        3.5,
        "GBP",
        None,
    )
    assert (post["title"], post["date"], post["author"]) == (f"On {spelled(2)}", "2025-03-03", "The potter")
    assert "the kiln was late" in post["text"] and "Made here" not in post["text"]
    assert rows["/mugs?page=1"]["price"] is None
    records = [row for row in db.scrape(records=True) if row["url"].endswith("page=1")]
    assert [(row["position"], row["price"], row["link"], row["title"]) for row in records] == [
        (n - 3, n + 0.5, f"https://shop.example/products/{spelled(n)}", f"The {spelled(n)} mug")
        for n in range(4, 8)
    ]


@pytest.mark.parametrize("records", [False, True])
def test_workers_give_the_same_rows_in_the_same_order(db, ingest, monkeypatch, records):
    ingest(shop.rows(shop.whole()))
    alone = list(db.scrape(records=records))
    monkeypatch.setattr(scrape, "_WORTH_WORKERS", 1)
    monkeypatch.setattr(scrape, "cores", lambda: 2)
    monkeypatch.setattr(scrape.Scraper, "page", None)  # so that only another process can read a page
    assert list(db.scrape(records=records)) == alone != []


@pytest.mark.parametrize(
    ("shown", "price"),
    [
        ("1.299,00 €", (1299, "EUR")),
        ("<del>£20</del> <ins>£15.50</ins>", (15.5, "GBP")),
        ("<span class=old-price>$9</span> $7", (7, "$")),
        ("CHF 1'250.50", (1250.5, "CHF")),
        ("12 990 ₽", (12990, "RUB")),
        ("1,980円", (1980, "JPY")),
        ("Call us", (None, None)),
    ],
)
def test_prices_are_those_to_pay(shown, price):
    row = Scraper({"price": "p"}).page(URL, f"<p>{shown}</p>")
    assert (row["price"], row["currency"]) == price


@pytest.mark.parametrize(
    ("language", "shown", "date"),
    [
        ("de", "3. März 2024", "2024-03-03"),
        ("fr", "Publié le 14 juillet 2023", "2023-07-14"),
        ("ja", "2024年5月6日", "2024-05-06"),
        ("en-GB", "03/04/2025", "2025-04-03"),
        ("en-US", "03/04/2025", "2025-03-04"),
        ("en", "14:30", None),
        ("en", "3", None),
        ("en", "3 days ago", None),
    ],
)
def test_dates_are_read_in_the_pages_language(language, shown, date):
    assert Scraper({"date": "p"}).page(URL, f"<html lang={language}><p>{shown}</p>")["date"] == date


@pytest.mark.parametrize(
    "declared",
    [
        '<script type="application/ld+json">{oops</script>'
        + json_ld(**{"@type": "Product", "name": "Pot", "offers": {"price": "8.00", "priceCurrency": "EUR"}}),
        "<div itemscope itemtype=https://schema.org/Product><meta itemprop=name content=Pot>"
        "<meta itemprop=price content=8><meta itemprop=priceCurrency content=EUR></div>",
        "<meta property=og:title content=Pot><meta property=product:price:amount content=8>"
        "<meta property=product:price:currency content=EUR>",
    ],
    ids=["json-ld", "microdata", "open graph"],
)
def test_what_is_declared_comes_before_a_part_and_after_a_correction(declared):
    html, selectors = f"{declared}<h1>Sale</h1><p>£5</p>", {"title": "h1", "price": "p"}
    rows = [Scraper(selectors, corrected=corrected).page(URL, html) for corrected in ([], selectors)]
    assert [(row["title"], row["price"], row["currency"]) for row in rows] == [
        ("Pot", 8, "EUR"),
        ("Sale", 5, "GBP"),
    ]


@pytest.mark.parametrize(
    "given",
    [
        {"selector": "#facts tr:last-child td::text"},
        {"selector": "#facts > tbody > tr:nth-child(2) > td"},
        {"selector": '//*[@id="facts"]/tbody/tr[2]/td'},
        {"selector": 'document.querySelector("#facts > tbody > tr:nth-child(2) > td")'},
        {"example": " mug-3 "},
    ],
)
def test_a_field_is_named_by_a_selector_or_an_example(db, ingest, given):
    ingest(shop.rows(with_facts()))
    added = db.add_selector(template=db.templates()[0].template, name="Code", **given)
    assert added.coverage == 1 and column(db.scrape(), "code") == [f"MUG-{n}" for n in range(8)]
    db.remove_selector(added.id)
    assert "code" not in next(db.scrape())


def test_a_correction_outlasts_new_pages(db, ingest):
    ingest(shop.rows(with_facts()))
    db.add_selector("#facts td", site="shop.example", name="title")
    ingest(shop.rows({f"/products/{n}": shop.product(n, extra=FACTS.format(n)) for n in range(20, 50)}))
    assert set(column(db.scrape(), "title")) == {"Blue"} and db.templates()[0].parts["title"].given


@pytest.mark.parametrize(
    ("given", "error", "said"),
    [
        ({"name": "url", "selector": "td"}, UsageError, "column url of its own"),
        ({"name": "=1+1", "selector": "td"}, UsageError, "begins with a letter"),
        ({"name": "price", "selector": "#facts th"}, PageshapeError, "“Colour”, and none holds a price"),
        ({"name": "code"}, UsageError, "either a selector or an example"),
        ({"name": "code", "example": "JUG-1"}, PageshapeError, "is on none of the 8"),
        ({"name": "code", "selector": "td.nope"}, PageshapeError, "matches none of the 8"),
    ],
)
def test_a_field_that_cannot_work_is_refused(db, ingest, given, error, said):
    ingest(shop.rows(with_facts()))
    with pytest.raises(error, match=said):
        db.add_selector(site="shop.example", **given)
    assert db.selectors() == []


def test_a_watched_value_tells_before_and_after_once(db, ingest):
    ingest(shop.rows(shop.products()))
    db.add_selector(template=db.templates()[0].template, name="price", on_change=True)
    cheaper = shop.products() | shop.products(2, price='<p class="price">£{}.25</p>')
    ingest([*shop.rows(shop.products(), 1), *shop.rows(cheaper, 2), *shop.rows(cheaper, 3)])
    (event,) = db.drift()
    assert (event.kind, event.severity) == ("value", "high") and "and changed on 1 more" in event.summary
    assert sorted((one["before"], one["after"]) for one in event.details["examples"]) == [
        ("£0.50", "£0.25"),
        ("£1.50", "£1.25"),
    ]
    with client(db) as web:
        assert "Value before" in web.get("/event", params={"id": event.id}).text


def test_the_command_and_the_api_give_the_same_rows(db, ingest, run):
    ingest(
        shop.rows(shop.whole() | {"/products/x": shop.product(9).replace(f"The {spelled(9)} mug", "=1+1")})
    )
    with client(db) as web:
        body = {"site": "shop.example", "name": "button", "example": "Add to basket"}
        assert web.post("/api/selectors", json=body).json()["name"] == "button"
        for flag in ([], ["--records"]):
            rows = list(db.scrape("shop.example", records=bool(flag)))
            assert run("scrape", "shop.example", *flag, "--json").rows == rows
            assert (
                web.get("/api/scrape", params={"site": "shop.example", "records": bool(flag)}).json() == rows
            )
        assert web.get("/api/scrape", params={"site": "other.example"}).status_code == 404
    assert ",'=1+1," in run("scrape", "--csv").out and "3.50" in run("scrape").out


def test_pages_without_html_give_their_title_and_are_counted(db, ingest, caplog):
    ingest(shop.rows(shop.products(2)), keep_html=False)
    assert [(bool(row["title"]), row["price"]) for row in db.scrape()] == [(True, None)] * 2
    assert "Pages without kept HTML: 2" in caplog.text


def test_the_spider_gives_the_rows_of_scrape_and_names_stay_data(db, serve, run, tmp_path):
    hostile = "'''\"\"\"\\ $x {y}"
    pages = {
        path: html.replace("| Shop", f"| {hostile}")
        for path, html in (shop.products(12) | shop.listings()).items()
    }
    risky = "<a href=/basket/7 rel=nofollow>Take one</a>"
    site = serve(pages | {"/": shop.post(1) + "<a href='/mugs?page=0#top'>Mugs</a>" + risky})
    db.crawl(site.url, delay=0)
    by_size = {one.pages: one.template for one in db.templates()}
    db.rename_template(by_size[12], hostile)
    db.add_selector("""button:not([title="'); exit(7) #"])""", template=by_size[12], name="button")
    for template, records in ((by_size[12], "no"), (by_size[3], "yes")):
        source = run("templates", "--template", template, "--spider").out
        literals = {one.value for one in ast.walk(ast.parse(source)) if isinstance(one, ast.Constant)}
        assert db.template(template).name in literals and len(source.splitlines()) < 60
        (tmp_path / "spider.py").write_text(source)
        options = [
            "-O",
            "rows.json",
            "-a",
            f"records={records}",
            "-s",
            "DOWNLOAD_DELAY=0",
            "-s",
            "AUTOTHROTTLE_ENABLED=0",
        ]
        subprocess.run(
            [sys.executable, "-m", "scrapy", "runspider", "spider.py", *options], check=True, timeout=120
        )
        rows = sorted(json.loads((tmp_path / "rows.json").read_text()), key=lambda row: row["url"])
        assert len(rows) == 12 and rows == list(db.scrape(template=template, records=records == "yes"))
    assert "/basket/7" not in site.paths and run("templates", "--spider").status == 2


def test_a_plain_byline_gives_a_date_and_an_author_and_can_serve_two_fields(db, ingest):
    byline = "<p class=entry-meta>January 14, 2015 By Ann Lee</p>"
    ingest(
        shop.rows(
            {
                path: re.sub("<p class=meta>.*?</p>", byline, html, flags=re.S)
                for path, html in shop.posts().items()
            }
        )
    )
    assert {(row["date"], row["author"]) for row in db.scrape()} == {("2015-01-14", "Ann Lee")}
    added = [db.add_selector("p.entry-meta", site="shop.example", name=name) for name in ("date", "author")]
    assert [one.samples for one in db.selectors()] == [["2015-01-14"], ["Ann Lee"]] and added[0].id != added[
        1
    ].id
    db.add_selector("none", site="shop.example", name="date")
    assert {(row["date"], row["author"]) for row in db.scrape()} == {(None, "Ann Lee")}


def test_a_price_is_watched_where_its_class_only_looks_generated(db, ingest):
    price = "<p class=one_item__type><span>Spices</span></p><p class=one_item__price><span>${}.05</span></p>"
    ingest(shop.rows(shop.products(price=price)))
    assert (
        db.add_selector(template=db.templates()[0].template, name="price", on_change=True).samples[0][0]
        == "$"
    )


def test_a_products_text_is_not_only_its_related_links():
    related = "".join(f"<a href=/{n}>Another fine mug number {n}</a>" for n in range(9))
    html = f"<nav>Menu</nav><main><div><h1>Mug</h1><p>Holds tea.</p></div><div id=more>{related}</div></main>"
    assert Scraper({"title": "h1", "main": "#more"}).page(URL, html)["text"].startswith("Mug\nHolds tea.")


def test_a_pages_url_gives_only_its_row(db, ingest):
    ingest(shop.rows(shop.whole()))
    assert [row["url"] for row in db.scrape("https://shop.example/mugs?page=1")] == [
        "https://shop.example/mugs?page=1"
    ]


def test_a_pages_sections_are_no_records(db, ingest):
    def html(n):
        blocks = (f"<h1>Mug {n}</h1><p class=price>£{n}.50</p>", "<h2>Care</h2>", "<h2>Related</h2>")
        text = "<p>Words about this mug and <a href=/glaze>its glaze</a> go on for a while here.</p>"
        sections = "".join(f"<section class=band>{one}{text}</section>" for one in blocks)
        return f"<title>Mug {n}</title><main>{sections}</main>"

    ingest([{"url": f"https://a.example/mugs/{n}", "html": html(n)} for n in range(1, 7)])
    (template,) = db.templates()
    assert "record" not in template.parts and "price" in template.parts


def test_code_is_no_price(db, ingest):
    code = '<p class="amount">Use <code>${}</code></p>'
    ingest(shop.rows({f"/products/{spelled(n)}": shop.product(n, price=code) for n in range(8)}))
    assert "price" not in db.templates()[0].parts and {row["price"] for row in db.scrape()} == {None}


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<span>£5.95</span><span>1 star</span>", "£5.95 1 star"),
        ("<span><del>£9</del><ins>£5.95</ins></span><span>1 star</span>", "£9£5.95 1 star"),
        ("<a>Home</a><a>About</a>", "Home About"),
        ("<span>Hel</span><span>lo</span> <b>H</b><sub>2</sub>O", "Hello H2O"),
        ("<pre><span>x</span><span>2</span></pre>", "x2"),
    ],
)
def test_elements_that_touch_are_parted_only_where_one_word_plainly_ends(markup, text):
    assert Scraper({"main": "div"}).page(URL, f"<div>{markup}</div>")["text"] == text


def test_a_page_that_its_templates_selectors_miss_is_read_by_its_own_parts():
    selectors, listing = {"main": "div.other", "record": "tr.row"}, shop.listing(0, 1)
    strict, finding = Scraper(selectors), Scraper(selectors, finds_parts=True)
    assert strict.records(URL, listing) == [] == finding.records(URL, shop.post(1))
    assert [row["price"] for row in finding.records(URL, listing)] == [0.5, 1.5, 2.5, 3.5]
    assert Scraper(selectors, corrected=["record"], finds_parts=True).records(URL, listing) == []
    post = shop.post(1).replace("<main>", "<div class=navheader>Prev Up Next</div><main>")
    assert "Prev Up" in strict.page(URL, post)["text"] and "Prev Up" not in finding.page(URL, post)["text"]


def test_csv_keeps_the_lines_of_a_text(db, ingest, run):
    ingest(shop.rows(shop.posts()))
    texts = [row["text"] for row in csv.DictReader(io.StringIO(run("scrape", "--csv").out))]
    assert texts == [row["text"] for row in db.scrape()] and "\n" in texts[0]


def test_a_field_that_is_given_again_says_what_it_replaces_and_keeps_its_options(db, ingest, run):
    ingest(shop.rows(with_facts()))
    db.add_selector("#facts td", template="product", name="fact", on_change=True)
    assert (
        "replaces selector 1, `#facts td`"
        in run("selectors", "add", "h1", "--template", 1, "--name", "fact").err
    )
    assert [(one.selector, one.name, one.on_change) for one in db.selectors()] == [("h1", "fact", True)]


def test_a_date_in_an_example_is_not_the_pages(db, ingest):
    example = "<pre class=listing>VALUES ('1994-11-2{}')</pre>"
    ingest(shop.rows({f"/products/{spelled(n)}": shop.product(n, example) for n in range(8)}))
    assert {row["date"] for row in db.scrape()} == {None}


def test_a_broken_field_is_warned_of_and_its_repair_outlasts_a_merge_of_an_older_copy(db, ingest, run):
    ingest(shop.rows(with_facts()))
    db.add_selector("#facts td", template="product", name="colour")
    db.backup(old := db.path.with_name("old.db"))
    ingest(shop.rows({path: html.replace("id=facts", "id=data") for path, html in with_facts().items()}, 1))
    assert "the colour `#facts td` no longer matches" in run("scrape", "--csv").err
    db.add_selector("#data td", template="product", name="colour")
    assert "`#facts td` is dropped" in run("merge", old).err
    assert [one.selector for one in db.selectors()] == ["#data td"]
    ran = run("scrape", "--json")
    assert {row["colour"] for row in ran.rows} == {"Blue"} and "no longer" not in ran.err


def test_a_site_is_not_taken_for_the_name_of_its_report(db, ingest, run):
    ingest(shop.rows(shop.products(2)))
    ran = run("report", "shop.example")
    assert ran.status == 2 and "--site shop.example" in ran.err and run("report", "overview").status == 0


STORY = "<p>" + "The river is quiet in winter and the garden by the harbour bridge is white. " * 8 + "</p>"
COMMENT = (
    "<div class=comment><span class=author>Bob Ray</span><p>Thank you for this story of the river.</p></div>"
)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            "<div>Today is <span class=today>2 January 2027</span></div><h1>Story {n}</h1>"
            "<div class=meta>Posted on {n} March 2023 by Ann Lee</div>{story}",
            ("2023-03-03", "Ann Lee", None),
        ),
        (
            "<div><span>Heute ist der 2. Januar 2027</span></div><h1>Story {n}</h1>"
            "<div class=meta>Geschrieben am {n}. März 2023 von Jörg Weiß | 3 Kommentare</div>{story}",
            ("2023-03-03", "Jörg Weiß", None),
        ),
        ("<div>Gift cards from £50</div><main><h1>About {n}</h1>{story}</main>", (None, None, None)),
        ("<div class=promo>Free delivery over £50</div><h1>About {n}</h1>{story}", (None, None, None)),
        (
            "<h1>Pot {n}</h1><p>List price: <b class=price>£9</b></p><p>Ours: <b class=price>£{n}</b></p>",
            (None, None, 3),
        ),
        (
            "<h1>Pot {n}</h1><p>通常価格：<b class=price-a>￥90</b></p><p><b class=price-b>￥{n}</b></p>",
            (None, None, 3),
        ),
        ("<h1>Pot {n}</h1><p>Regular price: <b class=price>£{n}</b></p>", (None, None, 3)),
        ("<div class=cart-price>£0</div><h1>About {n}</h1>{story}", (None, None, None)),
        ("<h1>Pot {n}</h1>{story}<div id=reviews>{comment}</div>", (None, None, None)),
        ("<h2 class=title>Page {n}: apples for 2 €</h2>{story}", (None, None, None)),
        ("<h1>Story {n}</h1>{story}<div id=comments>{comment}</div>", (None, None, None)),
        ("<h1>Story {n}</h1>{story}<div id=comments>" + 12 * "{comment}" + "</div>", (None, None, None)),
        (
            "<h1>Topic {n}</h1>" + 3 * "<div class=post><span class=details>Joined: 05 May 2010</span>"
            "<div class=body><span class=details>Posted: {n} Mar 2021</span>{story}</div></div>",
            ("2021-03-03", None, None),
        ),
    ],
)
def test_a_value_that_is_about_something_else_is_not_the_pages(db, ingest, html, expected):
    pages = {
        f"/p/{n}": f"<title>Page {n}</title><body>" + html.format(n=n, story=STORY, comment=COMMENT)
        for n in range(1, 6)
    }
    ingest(shop.rows(pages))
    row = next(row for row in db.scrape() if row["url"].endswith("/3"))
    assert (row["date"], row["author"], row["price"]) == expected
    assert "reviews" in html or "Thank you" not in row["text"]


def test_text_keeps_the_indentation_of_code_and_drops_a_frame_that_only_has_names():
    html = (
        "<body><ul class=menu><li><a href=/>Home</a></ul><ul class=menu><li>Soup of the day</ul>"
        "<pre>if x:\n<span>    </span>y()\n</pre><p><b>£29.99</b><b>£19.99</b></p><div id=footer>Made here</div>"
    )
    assert (
        Scraper({"main": "body"}).page(URL, html)["text"] == "Soup of the day\nif x:\n    y()\n£29.99 £19.99"
    )
