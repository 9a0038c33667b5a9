"""What deserves an alert, what is only history, and what is nothing at all."""

import random

import pytest

from tests.samples import page, spelled, write_manifest
from tests.templates import shop

pytestmark = pytest.mark.thorough

RENAMED = '<span class="amount">£{}.50</span>'
BUTTON = "<button id=theme><span class=moon></span></button>"


def high(events):
    return [event for event in events if event.severity == "high"]


def listing(size=12, price=shop.PRICE):
    return {"/mugs": shop.listing(0, 0, price, size)}


def edited(pages, old, new):
    return {path: html.replace(old, new) for path, html in pages.items()}


def same_title(pages):
    return {
        path: html.replace(f">The {path.split('/')[-1]} mug</h1>", ">Loading</h1>")
        for path, html in pages.items()
    }


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (
            shop.products(),
            shop.products(price="<p class=price></p>"),
            "the price `p.price` is blank on 8 of 8",
        ),
        (shop.products(), shop.products(price="<p class=price>£0.00</p>"), "`p.price` is now always “£0.00”"),
        (
            shop.products(),
            same_title(shop.products()),
            "the title `h1.product-title` is now always “Loading”",
        ),
        (listing(), listing(1), "has lost its rows on 1 of 1 (1 a page, was 12)"),
        (listing(), listing(price="<p class=price>£0.00</p>"), "is now always “£0.00”"),
        (listing(), listing(price="<p class=price></p>"), "p.price` is blank"),
        (shop.products(2), shop.products(2, price=RENAMED), "the price `p.price` is gone from 2 of 2"),
        (
            shop.products(price="<p class=цена>£{}.50</p>"),
            shop.products(price="<p class=価格>£{}.50</p>"),
            "`p.цена` is gone from 8 of 8; `p.価格` is in its place",
        ),
        (
            shop.products(price="<b class=css-4h7j2p data-testid=product-price>£{}.50</b>"),
            shop.products(price="<b class=css-4h7j2p data-testid=cost>£{}.50</b>"),
            'the price `b[data-testid="product-price"]` is gone',
        ),
    ],
    ids=[
        "blank",
        "zero",
        "one title",
        "rows",
        "listed zeros",
        "listed blanks",
        "two pages",
        "any script",
        "test id",
    ],
)
def test_what_breaks_a_scraper_is_one_alert_that_ends_when_it_is_mended(days, before, after, said):
    (event,) = days(before, after, after)
    assert (event.kind, event.severity, event.host) == (
        "template",
        "high",
        "shop.example",
    ) and said in event.summary
    first, recovery = days(before, before)
    assert first.ended_at[:10] == "2025-01-04" and (recovery.kind, recovery.details["event"]) == (
        "recovered",
        first.id,
    )


def test_a_blank_part_and_lost_rows_are_found_without_kept_html(days):
    broken = shop.products(price="<p class=price></p>") | listing(1)
    (event,) = days(shop.products() | listing(), broken, broken, keep_html=False)
    assert "`p.price` is blank" in event.summary and "has lost its rows" in event.summary


def test_a_new_button_is_history_and_only_those_who_ask_hear_of_it(db, days, run, serve):
    usual, keen = serve({"/": "ok"}), serve({"/": "ok"})
    db.add_receiver(usual.url)
    db.add_receiver(keen.url, everything=True)
    (event,) = days(shop.products(), shop.products(extra=BUTTON))
    assert (event.severity, len(usual.log), len(keen.log), db.status().open_events) == ("low", 0, 1, 0)
    assert [run("drift", "--fail-on-new", *more).status for more in ((), ("--all",), ("--all",))] == [0, 3, 0]


def test_a_low_event_is_sent_when_a_worse_change_of_its_deploy_is_found(db, days, serve):
    hook = serve({"/": "ok"})
    db.add_receiver(hook.url)
    before, after = shop.products() | listing(), shop.products(extra=BUTTON) | listing(1)
    assert [event.severity for event in days(before, after)] == ["low"] and db.drift(
        new=True, everything=True
    )
    (event,) = days(after)
    assert [one["severity"] for one in event.details["changes"]] == ["high", "low"]
    assert "lost its rows" in event.summary and len(hook.log) == 1 and db.drift(new=True) == [event]


def test_one_deploy_is_one_event_with_the_worst_first_and_the_next_is_another(days):
    deployed = shop.products(price=RENAMED, extra=BUTTON) | listing(1) | dict.fromkeys(shop.posts(), 404)
    (event,) = days(shop.products() | listing() | shop.posts(), deployed, deployed)
    assert [one["kind"] for one in event.details["changes"]] == ["unavailable", "template", "template"]
    assert event.kind == "unavailable" and event.summary.startswith(
        "all 4 blog pages on shop.example are gone"
    )
    assert len(days(edited(shop.products(price=RENAMED, extra=BUTTON), "h1", "h2"))) == 2


@pytest.mark.parametrize("pages", [1, 8])
@pytest.mark.parametrize("seed", range(3))
def test_an_ab_test_is_told_at_most_once(days, pages, seed):
    variants, rng = (shop.products(pages), shop.products(pages, price=RENAMED)), random.Random(seed)
    runs = [variants[number % 2] for number in range(8) for _ in range(rng.randint(1, 2))]
    assert [event.kind for event in days(*runs)] in ([], ["template"], ["template", "recovered"])


def test_a_variant_that_stays_is_told_after_all(days):
    old, new = shop.products(), shop.products(price=RENAMED)
    assert len(days(old, new, old, new, new)) == 2
    assert [event.ended_at for event in days(new) if event.kind == "template"][1:] == [None]


def test_going_back_after_accepting_is_a_change_of_its_own(db, days):
    days(shop.products(), shop.products(price=RENAMED))
    db.accept(1)
    assert (
        "`span.amount` is gone from 8 of 8; `p.price` is back in its place"
        in high(days(shop.products()))[1].summary
    )


def streamed(html):
    start, rest = html.split("<main>")
    content, end = rest.split("</main>")
    waiting = '<!--$?--><template id="B:0"></template><p class=spinner>Loading</p><!--/$-->'
    return f'{start}<main>{waiting}</main>{end}<div hidden id="S:0">{content}</div><script>$RC("B:0","S:0")</script>'


@pytest.mark.parametrize(
    "versions",
    [
        [listing(), listing(1), listing(), listing()],
        [shop.products(1), shop.products(1, price=""), shop.products(1), shop.products(1)],
        [listing(), listing(9), listing(7), listing(7)],
        [shop.products(1, extra=BUTTON * (n // 2 % 2)) for n in range(6)],
        [shop.products(price=f"<p class=price>£{n}{{}}.99</p>") for n in range(1, 4)],
        [
            shop.products(),
            *[{path: streamed(html) for path, html in shop.products().items()}] * 2,
            shop.products(),
        ],
        [shop.whole(), *[shop.whole() | dict.fromkeys(list(shop.products())[:3], 404)] * 3],
        [shop.whole(), dict.fromkeys(shop.whole(), 503), shop.whole()],
    ],
    ids=[
        "odd listing",
        "odd page",
        "fewer rows",
        "a box",
        "new prices",
        "streamed",
        "three removed",
        "a hiccup",
    ],
)
def test_what_affects_nobody_raises_nothing(days, versions):
    assert days(*versions) == []


def test_a_watched_selector_that_goes_blank_is_told_and_one_miss_is_not(db, days):
    def mug(stock):
        return {"/mug": page("Mug").replace("</body>", f"{stock}</body>")}

    days(mug("<b class=stock>7 left</b>"))
    db.add_selector("b.stock", site="shop.example")
    assert days(mug(""), mug("<b class=stock>6 left</b>")) == []
    (event,) = days(*[mug("<b class=stock></b>")] * 3)
    assert "your selector `b.stock` is blank" in event.summary


def test_a_muted_selector_raises_nothing_until_it_is_removed(db, days, run):
    days(shop.products())
    assert run("selectors", "mute", ".price", "--template", "product").status == 0
    assert "is muted there" in run("selectors", "add", ".price", "--template", "product").err
    assert days(shop.products(price="<p class=price></p>"), shop.products()) == []
    db.remove_selector(db.selectors()[0].id)
    assert len(high(days(shop.products(price="")))) == 1


def test_a_template_keeps_the_name_that_an_event_has_used(db, days):
    def parcel(n):
        return (
            "<title>Parcel</title><table class=steps>"
            + f"<tr class=line><td>Parcel {spelled(n)} has left" * 12
        )

    (event,) = days(shop.posts(), edited(shop.posts(), "headline", "lead"))
    days({f"/blog/{2020 + n}/{spelled(n)}/{k}": parcel(n + k) for n in range(5) for k in (1, 2)})
    told = event.details["templates"][0]
    assert db.template(told["name"]).template == told["template"]


def test_one_command_gives_the_same_events_in_any_order(tmp_path, db):
    versions = [shop.whole(), shop.whole(), *[shop.whole() | shop.products(price=RENAMED)] * 2]
    rows = [row for day, pages in enumerate(versions) for row in shop.rows(pages, day)]
    random.Random(0).shuffle(rows)
    parts = [rows[:20], rows[20:]]
    for number in range(2):
        (tmp_path / str(number)).mkdir()
    db.ingest(*(write_manifest(tmp_path / str(number), part) for number, part in enumerate(parts)), workers=1)
    (event,) = db.drift()
    assert event.began_at[:10] == "2025-01-03" and "`p.price` is gone from 8 of 8" in event.summary


def test_another_fault_of_a_part_that_was_once_rolled_back_is_told_at_once(days):
    days(shop.products(), shop.products(price=RENAMED), shop.products())
    assert "is blank" in days(shop.products(price="<p class=price></p>"))[-1].summary


def test_a_wrapper_round_every_block_is_no_redesign(days):
    wrapped = edited(shop.products(), "<main>", "<div><div><main><div><div>")
    wrapped = edited(wrapped, "</main>", "</div></div></main></div></div>")
    assert high(days(shop.products(), wrapped, wrapped, wrapped)) == []


def test_an_outage_that_ends_is_one_event_and_its_recovery(days):
    site = shop.whole() | {"/": shop.post(9)}
    down = dict.fromkeys(site, 503)
    assert [event.kind for event in days(site, down, down, site, site)] == ["unavailable", "recovered"]


def test_a_sign_in_form_in_a_pages_place_is_a_lost_page_and_no_redesign(days):
    form = "<h1>Sign in</h1><form><input name=user><input type=password name=password><button>Sign in</button></form>"
    locked = dict.fromkeys(shop.products(), shop.FRAME.format(title="Sign in", body=form))
    (event,) = high(days(shop.whole(), shop.whole() | locked, shop.whole() | locked))
    assert (event.kind, event.details["cause"]) == ("unavailable", "sign-in")
