import pytest

from tests.samples import article, needs_browser, spelled, write_manifest
from tests.web.visiting import MUG

pytestmark = [pytest.mark.slow, needs_browser, pytest.mark.xdist_group("browser")]
expect = pytest.importorskip("playwright.sync_api").expect


def labels(db):
    return {one.url: one.category for one in db.labels()}


def shown(tab):
    return tab.locator("#picker [name=url]").input_value()


def hold_answers(tab):
    """Until the function that this returns is called, no label is saved."""
    held = []
    tab.route("**/teach", lambda route: held.append(route), times=1)

    def release():
        tab.wait_for_timeout(200)
        assert len(held) == 1
        held[0].continue_()

    return release


def test_keys_pressed_while_a_label_is_saving_apply_in_order_to_the_page_on_the_screen(visit, filled):
    tab = visit(filled)
    tab.goto("/teach")
    good = shown(tab)
    tab.keyboard.type("wiki\n")
    expect(tab.locator("#outcome")).to_contain_text("as wiki")
    page, release = shown(tab), hold_answers(tab)
    tab.keyboard.press("1")
    tab.keyboard.press("Control+z")
    expect(tab.locator("#toast")).to_contain_text("Saving")
    release()
    expect(tab.locator("#toast")).to_contain_text("Undone")
    assert labels(filled) == {good: "wiki"} and shown(tab) == page
    release = hold_answers(tab)
    tab.keyboard.type("1forum\n")
    release()
    expect(tab.locator("#outcome")).to_contain_text("as forum")
    assert labels(filled) == {good: "wiki", page: "forum"}


def test_one_of_a_hundred_categories_is_chosen_by_typing_and_a_skip_is_undone(visit, filled, tmp_path):
    rows = [{"html": article(spelled(n)), "label": f"sort {spelled(n)}"} for n in range(69)]
    filled.learn_from(write_manifest(tmp_path, rows), reach="page")
    tab = visit(filled)
    tab.goto("/teach")
    assert tab.locator(".choices li:visible").count() == 100
    skipped = shown(tab)
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("#outcome")).to_contain_text("Skipped")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator("#picker [name=url]")).to_have_value(skipped)
    tab.keyboard.type(f"sort {spelled(68)}"[:-1])
    expect(tab.locator(".choices .marked")).to_contain_text(spelled(68))
    tab.keyboard.press("Shift+Enter")
    expect(tab.locator("#preview")).to_contain_text("would change category")
    tab.keyboard.press("Enter")
    expect(tab.locator("#outcome")).to_contain_text("moved")
    assert labels(filled)[skipped] == f"sort {spelled(68)}"


def test_a_refused_name_stays_in_its_box(visit, filled):
    tab = visit(filled, width=375)
    tab.goto("/teach")
    tab.locator("#typed").fill("a.html")
    tab.get_by_role("button", name="Label", exact=True).click()
    expect(tab.locator("#toast")).to_contain_text("not the name of a category")
    expect(tab.locator("#toast")).to_be_in_viewport()
    expect(tab.locator("#typed")).to_have_value("a.html")


def test_a_page_is_corrected_on_a_phone_with_the_outcome_in_view(visit, filled):
    tab = visit(filled, width=375)
    tab.goto(f"/page?url={MUG}")
    tab.get_by_text("Correct it").click()
    tab.locator(".choices button[value=wiki]").click()
    expect(tab.locator("#outcome")).to_contain_text("23 other pages moved")
    expect(tab.locator("#outcome")).to_be_in_viewport()
    tab.get_by_role("button", name="Undo").click()
    expect(tab.locator("#verdict")).to_contain_text("product")
    assert not labels(filled)


def test_a_new_category_is_made_from_examples_and_reviewed(visit, filled):
    tab = visit(filled)
    tab.goto("/teach")
    tab.get_by_role("link", name="New category").click()
    tab.get_by_label("Name").fill("mug")
    tab.get_by_role("button", name="Find examples").click()
    tab.get_by_role("button", name="Use as an example").first.click()
    expect(tab.locator("#progress")).to_contain_text("1 example from 1 site")
    tab.get_by_role("link", name="Your labels").click()
    tab.get_by_role("button", name="Take it back").click()
    expect(tab.locator("#outcome")).to_contain_text("Took back")
    assert not labels(filled)


def test_a_slip_in_a_name_marks_the_category_that_was_meant(visit, filled):
    tab = visit(filled)
    tab.goto("/teach")
    meant = {
        "lisitng": "listing",
        "earch": "search",
        "forums": "forum",
        "wiky": "wiki",
        "card game": "card game",
    }
    for typed, name in meant.items():
        tab.locator("#typed").fill(typed)
        expect(tab.locator(".choices .marked b span")).to_have_text(name)


def test_a_name_typed_slowly_labels_the_page_that_is_shown_and_nothing_else(visit, filled):
    tab, meant = visit(filled), {}
    tab.goto("/teach")
    for name in ("search", "user list"):
        meant[shown(tab)] = name
        tab.keyboard.type(f"{name}\n", delay=450)
        expect(tab.locator("#outcome")).to_contain_text(f"as {name}")
    assert labels(filled) == meant


def test_a_double_click_labels_one_page_however_soon_the_next_is_shown(visit, filled):
    tab = visit(filled)
    tab.goto("/teach")
    page, button = shown(tab), tab.locator(".choices button").first
    button.hover()
    tab.mouse.down(), tab.mouse.up()
    expect(tab.locator("#outcome")).to_contain_text("Labelled")
    button.hover()
    tab.mouse.down(click_count=2), tab.mouse.up(click_count=2)
    tab.wait_for_timeout(1000)
    assert list(labels(filled)) == [page]


def test_number_keys_work_after_a_reach_is_chosen(visit, filled):
    tab = visit(filled)
    tab.goto("/teach")
    tab.locator("[name=reach]").focus()
    tab.keyboard.press("End")
    tab.keyboard.press("1")
    expect(tab.locator("#outcome")).to_contain_text("Labelled")
    assert [one.reach for one in filled.labels()] == ["page"]
