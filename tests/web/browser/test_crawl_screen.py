import pytest

from tests.samples import article, needs_browser, page, record, tree
from tests.servers import wait_until

pytestmark = [pytest.mark.slow, needs_browser, pytest.mark.xdist_group("browser")]
expect = pytest.importorskip("playwright.sync_api").expect


def test_a_stranger_crawls_a_site_stops_resumes_and_deletes_it_on_a_phone(visit, db, serve):
    site, tab = serve(tree(30)), visit(db, "--token", "a+b", width=375)
    tab.locator("input[type=password]").fill("a+b")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    box = tab.get_by_label("The address of a site")
    box.fill("not a site")
    box.press("Enter")
    expect(tab.locator("#toast")).to_contain_text("is not a web address")
    expect(tab.locator("#toast")).to_be_in_viewport()
    expect(box).to_have_value("not a site")
    box.fill(site.name)
    tab.get_by_label("Take screenshots").uncheck()
    box.press("Enter")
    expect(tab.locator("#toast")).to_have_text("The crawl has started.")
    box.press_sequentially("half typed")
    expect(tab.locator("#newest .card").nth(2)).to_be_visible()
    expect(box).to_be_focused()
    expect(box).to_have_value("half typed")
    tab.get_by_role("button", name="Stop").click()
    expect(tab.locator("#news")).to_contain_text("It was stopped")
    assert db.status().pages < 30
    box.clear()
    tab.get_by_label("Seconds between requests").fill("0")
    tab.get_by_label("Take screenshots").check()
    tab.get_by_label("Keep watching").check()
    tab.get_by_role("button", name="Resume").click()
    expect(tab.locator("h1")).to_contain_text("watching")
    expect(tab.locator(".figures dd").first).to_have_text("30")
    expect(tab.locator("#newest .shot img").first).to_be_visible()
    tab.get_by_role("link", name="Sites").click()
    tab.locator(".card a").click()
    tab.get_by_role("link", name="Delete this site").click()
    tab.get_by_role("button", name="Delete it").click()
    expect(tab.locator("#toast")).to_contain_text("30 pages")
    assert not db.seeds() and db.status().pages == 0


def test_an_archive_is_uploaded_and_a_second_seed_added_and_removed(visit, db, serve, tmp_path):
    (archive := tmp_path / "a.warc").write_bytes(record("https://a.example/", article("teapots")))
    tab = visit(db)
    tab.get_by_label("Take screenshots").uncheck()
    tab.get_by_label("Or upload an archive").set_input_files(archive)
    expect(tab.locator("#newest")).to_contain_text("teapots")
    first, second = serve(tree(40)), serve({"/": article("kettles")})
    tab.get_by_label("Take screenshots").uncheck()
    for site, button in ((first, "Crawl"), (second, "Add to the crawl")):
        tab.get_by_label("The address of a site").fill(site.url)
        tab.get_by_role("button", name=button, exact=True).click()
        expect(tab.locator("#seed-list")).to_contain_text(site.url)
    expect(tab.locator("#newest")).to_contain_text("kettles")
    tab.get_by_label(f"Remove {first.url}").click()
    expect(tab.locator("#seed-list")).not_to_contain_text(first.url)


def test_a_lost_server_is_said_and_its_crawl_does_not_outlive_it(visit, db, serve):
    tab = visit(db)
    tab.request.post("/api/crawl", data={"seeds": [serve(tree(3)).url], "watch": True})
    tab.goto("/crawl")
    expect(tab.locator("h1 .badge:visible")).to_have_text("watching")
    tab.server.kill()
    expect(tab.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(tab.locator("h1 .badge:visible")).to_have_text("unknown")
    wait_until(lambda: not db.status().crawler["running"])


def test_watching_clears_the_first_budget_and_says_when_another_ends_it(visit, db, serve):
    site, tab = serve({"/": page("Home", "/a"), "/a": page("Other")}), visit(db)
    tab.goto("/crawl")
    tab.get_by_label("Keep watching").check()
    expect(tab.get_by_label("Budget")).to_have_value("")
    tab.get_by_label("Take screenshots").uncheck()
    tab.get_by_label("Budget").fill("1")
    tab.locator("#seeds").fill(site.url)
    tab.locator("#start").click()
    expect(tab.locator("#news")).to_contain_text("Watching has ended, because the budget")
    other = serve({"/": page("Typed later")})
    tab.get_by_label("Keep watching").uncheck()
    tab.get_by_label("Budget").fill("")
    tab.locator("#seeds").fill(other.url)
    tab.locator("#resume").click()
    expect(tab.locator("#newest .card")).to_have_count(3)
