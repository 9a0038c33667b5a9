import pytest
from parsel import Selector

from tests.samples import article, moved, page
from tests.templates import shop
from tests.web.visiting import client, found, text_of

SITEMAP = '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{}</urlset>'
MUGS = list(shop.products(12))
HOSTILE = "&lt;script&gt;alert(1)&lt;/script&gt;"


@pytest.fixture
def site(db, serve):
    pages = {
        "/": page("Front", "/one", "/old", "/private", body=f"<a href=/gone>{HOSTILE}</a>"),
        "/one": article("otters", "/two", "/gone", "/detour"),
        "/old": moved("/new", 301),
        "/new": article("herons"),
        "/detour": moved("/nowhere", 301),
        "/private": (403, {}, ""),
        "/two": article("voles", "/three"),
        "/three": article("newts", "/four"),
        "/four": article("toads"),
        "/hidden": article("moles", "/behind"),
        "/behind": article("shrews"),
    }
    served = serve(pages)
    listed = "".join(f"<url><loc>{served.url}{path}</loc></url>" for path in ("one", "hidden", "stale"))
    pages["/sitemap.xml"] = (200, {"Content-Type": "application/xml"}, SITEMAP.format(listed))
    db.crawl(served.url, delay=0)
    return served


def test_broken_links_depths_and_pages_that_only_a_sitemap_names(db, site):
    audit = db.audit(site.name)

    def paths(urls):
        return [url.removeprefix(site.url) for url in urls]

    assert [(*paths([one.url]), paths(one.pages), one.in_sitemap) for one in audit.broken_links] == [
        ("gone", ["", "one"], False),
        ("detour", ["one"], False),
        ("stale", [], True),
    ]
    assert audit.broken_links[1].problem == f"redirects to {site.url}nowhere: HTTP 404"
    assert list(map(paths, audit.depths.values())) == [[""], ["new", "one"], ["two"], ["three"], ["four"]]
    assert (paths(audit.only_in_sitemap), paths(audit.unlinked), audit.unchecked_links) == (
        ["behind", "hidden"],
        [],
        [f"{site.url}private"],
    )


def test_the_report_and_the_screen_tell_the_same_and_keep_a_links_words_as_text(db, site, run, tmp_path):
    assert run("report", "out.html", "--site", site.name).status == 0
    html = (tmp_path / "out.html").read_text()
    report = Selector(html)
    findings = " ".join(report.css(".findings li::text").getall())
    assert (
        "Links on 2 pages lead to 2 addresses that do not work" in findings
        and "1 page takes more than 3 clicks" in findings
    )
    assert not report.css("script") and "alert(1)" in html
    assert len(report.css(".template .picture svg")) == len(db.templates(site.name))
    with client(db) as web:
        screen = web.get("/site", params={"name": site.name})
        for section in ("#broken-links", "#outliers", "#depth"):
            assert text_of(screen, section) == " ".join(report.css(section).xpath("string()").get().split())
        download = web.get(found(screen, "a[download]::attr(href)").get())
        assert download.text == html and "attachment" in download.headers["Content-Disposition"]
        assert web.get("/api/audit", params={"site": site.name}).json()["only_in_sitemap"] == [
            f"{site.url}behind",
            f"{site.url}hidden",
        ]
    assert run("report", "--site", "other.example").status == 1


def test_the_report_of_a_site_with_no_real_page_says_so(ingest, run, tmp_path):
    ingest(shop.rows({"/": 503}))
    assert run("report", "--site", "shop.example").status == 0
    assert "No page of this site could be read" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "inside", ["<article class=product><h1 class=product-title>Mug</h1></article>", "Sorry"]
)
@pytest.mark.parametrize("gutted", [1, 2])
def test_gutted_pages_are_outliers_and_search_finds_them(db, ingest, inside, gutted):
    pages = shop.whole() | shop.products(12)
    pages |= {path: shop.FRAME.format(title=path, body=inside) for path in MUGS[:gutted]}
    ingest(shop.rows(pages))
    expected = [f"https://shop.example{path}" for path in sorted(MUGS[:gutted])]
    assert [one.url for one in db.audit("shop.example").outliers] == expected
    hits = db.search("outliers site:shop.example").pages
    assert sorted(hit.url for hit in hits) == expected and "1 word of its own (usually 2" in hits[0].why
    assert db.search("not outliers").total == len(pages) - gutted


def test_a_sound_site_has_no_outliers(db, ingest):
    ingest(shop.rows(shop.whole()))
    assert db.audit("shop.example").outliers == [] and db.search("outliers").total == 0


def test_both_reports_tell_of_a_change_and_of_pages_that_no_link_reaches(ingest, run, tmp_path):
    ingest([*shop.rows(shop.whole()), *shop.rows(shop.products(price=""), 1)])
    for options in ([], ["--site", "shop.example"]):
        assert run("report", *options).status == 0
        html = (tmp_path / "report.html").read_text()
        assert "the price went from its product pages" in Selector(html).css(".event").get()
    assert "No way was found to" in html
