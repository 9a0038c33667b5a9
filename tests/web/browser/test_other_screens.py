import re

import pytest

from pageshape.demo import sites
from tests.samples import captures, needs_browser, page
from tests.web.visiting import MUG

pytestmark = [pytest.mark.slow, needs_browser, pytest.mark.xdist_group("browser")]
expect = pytest.importorskip("playwright.sync_api").expect

REDESIGN = [sites.newspaper(edition)["/"] for edition in (0, 1, 1)]


def test_a_search_is_refined_and_back_restores_the_box(visit, filled):
    tab = visit(filled)
    tab.keyboard.press("/")
    tab.keyboard.type("forum with video\n")
    expect(tab.get_by_text("none of them matches [has videos]")).to_be_visible()
    tab.locator("#q").fill("shop")
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(re.compile("q=shop"))
    tab.go_back()
    expect(tab.locator("#q")).to_have_value("forum with video")
    tab.get_by_label("Remove: has videos").click()
    tab.locator(".card a", has_text="Slugs ate").click()
    expect(tab.locator("#reason")).to_contain_text("taken for forum")
    expect(tab.locator(".reasons")).to_be_hidden()
    assert tab.locator("aside .sketch").evaluate("async image => (await image.decode(), image.naturalWidth)")


def test_ten_presses_on_a_slider_make_one_search(visit, filled):
    tab, asked = visit(filled), []
    tab.clock.install()
    tab.goto(f"/similar?url={MUG}")
    tab.clock.pause_at(tab.evaluate("Date.now()") / 1000 + 5)
    before = tab.locator("#results").inner_text()
    tab.get_by_text("More choices").click()
    tab.on("request", lambda request: "/similar" in request.url and asked.append(request.url))
    for _ in range(10):
        tab.locator("input[name=title]").press("ArrowRight")
        tab.clock.run_for(100)
    tab.clock.resume()
    expect(tab.locator("#results")).not_to_have_text(before, use_inner_text=True)
    expect(tab.locator("input[name=title]")).to_be_focused()
    assert len(asked) == 1 and "title=10" in tab.url


def test_a_site_is_found_by_typing_a_selector_copied_and_two_categories_compared(visit, filled):
    tab = visit(filled)
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto("/sites")
    tab.get_by_role("searchbox").press_sequentially("sho")
    expect(tab.locator(".card")).to_have_count(1)
    tab.locator(".card a").click()
    tab.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    tab.get_by_label("Copy the selector of price").first.click()
    expect(tab.locator("#toast")).to_have_text("Copied.")
    assert (
        tab.evaluate("navigator.clipboard.readText()")
        == filled.templates("shop.example")[0].parts["price"].selector
    )
    tab.get_by_role("link", name="Categories").click()
    tab.locator("[name=second]").select_option("forum")
    tab.get_by_role("button", name="Compare").click()
    expect(tab.locator("h1")).to_contain_text("and forum")


def test_an_event_is_accepted_from_the_keyboard_which_keeps_its_place(visit, db, ingest):
    ingest(captures("https://paper.example/", *REDESIGN))
    tab = visit(db, width=375)
    tab.goto("/drift")
    tab.get_by_role("button", name="Accept").press("Enter")
    expect(tab.locator("#toast")).to_contain_text("is accepted")
    expect(tab.locator("#toast")).to_be_in_viewport()
    expect(tab.get_by_role("button", name="Undo accepting")).to_be_focused()
    tab.get_by_label("State").select_option("open")
    expect(tab.locator(".event")).to_have_count(0)


def test_long_names_widen_no_screen_of_a_phone_and_the_report_fits_a4(visit, filled, ingest, run, tmp_path):
    long, name = "w" * 60, f"{'w' * 60}.example"
    url = f"https://{name}/{long * 3}"
    ingest(
        [
            *captures(f"https://{name}/", *REDESIGN),
            {"html": page(long * 3), "url": url},
            *captures(f"{url}/x", 500),
        ]
    )
    filled.learn(long, url, f"https://{name}/")
    filled.add_seeds(f"http://127.0.0.1:9/{long * 3}")
    tab = visit(filled, width=360)
    paths = f"""/ /?q={long} /?q=site:{name} /?q=not+forum&sites=true /page?url={url} /similar?url={url} /alike /sites
        /site?name={name} /site/delete?name={name} /categories /category?name={long} /compare?first={long}&second=forum
        /drift /event?id=1 /teach /labels /examples /examples?category={long} /pages?moved_by={url}
        /crawl /page?url={long}"""
    for path in paths.split():
        tab.goto(path)
        tab.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        assert tab.locator("html").evaluate("node => node.scrollWidth") <= 360, path
    run("report")
    tab.goto((tmp_path / "report.html").as_uri())
    assert tab.locator("html").evaluate("node => node.scrollWidth") <= 360
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 680, "height": 1000})  # A4 within its margins
    assert tab.locator("html").evaluate("node => node.scrollWidth") <= 680
    assert re.search(rb"/MediaBox \[0 0 59[45][.0-9]* 84[12]", tab.pdf(prefer_css_page_size=True))


def test_undrawn_pages_are_counted_and_drawn_from_the_search(visit, db, ingest):
    words = "<p>Some words about the harbour and its market go on here.</p>" * 12
    ingest(
        [
            {
                "url": f"https://{name}.example/",
                "html": page(name, body=f"<style>body {{ {css} }}</style>{words}"),
            }
            for name, css in (("night", "background: #111; color: #eee"), ("day", "color: #111"))
        ]
    )
    tab = visit(db)
    tab.goto("/?q=dark")
    expect(tab.locator("#undrawn")).to_contain_text("2 pages may match")
    tab.get_by_role("button", name="Draw the likeliest").click()
    expect(tab.locator("aside b")).to_have_text("1 page")
    expect(tab.locator(".card strong")).to_have_text(["night"])
    expect(tab.locator("#undrawn, #drawing")).to_have_count(0)


def test_a_page_is_drawn_from_its_own_screen(visit, filled):
    tab = visit(filled)
    tab.goto(f"/page?url={MUG}")
    tab.get_by_role("button", name="Take its screenshot").click()
    expect(tab.locator("aside .shot img")).to_be_visible()


def test_results_come_first_for_the_keyboard_and_on_a_phone(visit, filled):
    tab = visit(filled, width=375)
    tab.goto("/?q=with+links")
    expect(tab.get_by_role("heading", name="Category")).to_be_visible()
    tab.locator("#q").focus()
    for _ in range(5):
        tab.keyboard.press("Tab")
    expect(tab.locator(".card > a").first).to_be_focused()
    tab.goto(f"/similar?url={MUG}")
    expect(tab.locator(".card").first).to_be_in_viewport(ratio=0.6)


def test_two_servers_on_one_host_keep_their_users_signed_in(visit, filled):
    first, second = (visit(filled, "--token", token) for token in ("one", "two"))
    homes = [re.match("http://[^/]+/", one.url)[0] for one in (first, second)]
    for home, token in zip(homes, ("one", "two"), strict=True):
        first.goto(f"{home}?token={token}")
    assert [first.goto(home).status for home in homes] == [200, 200]
