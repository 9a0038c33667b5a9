"""Error pages that no phrase gives away, found by asking for a URL that cannot exist."""

import secrets
from itertools import count
from urllib.parse import unquote

import pytest

from pageshape import Database
from tests.samples import moved, needs_browser, spelled, sql, states

pytestmark = pytest.mark.thorough

FRAME = "".join(f"<p>{spelled(number)} {spelled(number + 1000)}</p>" for number in range(300))
DATES = ["Jumatatu, 3 Machi 2025", "Ijumaa, 11 Aprili 2025", "Alhamisi, 1 Januari 2026"]
_turns = count()


def framed(title, main, *links, head=""):
    menu = "".join(f'<a href="{link}">kiungo</a>' for link in links)
    return (
        f"<html><head><title>{title}</title>{head}</head><body><nav>{menu}</nav><main><h1>{title}</h1>{main}</main>"
        f"<footer>{FRAME}<p>{spelled(next(_turns))}</p></footer></body></html>"
    )


def error_page(asked):
    """In Swahili, which the phrases lack."""
    notice = f"<p>Ukurasa {unquote(asked.path)} haupatikani.</p>"
    return framed(
        "Samahani", f"{notice}<p>{DATES[next(_turns) % 3]}</p><p>Nambari {secrets.token_hex(8)}</p>"
    )


def short_page(title, text):
    """With the very tags of the error page."""
    return framed(title, f"<p>{text}</p><p>{DATES[0]}</p><p>Nambari 12</p>")


DEAD = ["/zamani", "/habari/mvua%20kubwa?id=7"]
PAGES = {
    "/": framed("Karibu", "<p>Duka letu la chai.</p>", *DEAD, "/saa", "/samahani"),
    "/saa": short_page("Saa", "Tunafungua asubuhi."),
    "/samahani": short_page("Samahani", "Ukurasa huu unaomba radhi."),
}
EXPECTED = dict.fromkeys(PAGES, "ok") | dict.fromkeys(DEAD, "soft-404")


def site(pages=PAGES, otherwise=error_page):
    known = {"/robots.txt": "", "/sitemap.xml": (404, {}, "")} | pages
    return lambda asked: known.get(asked.path, otherwise)


def test_pages_like_the_answer_are_soft_404s_through_revisits_reprocessing_and_replay(db, serve, tmp_path):
    web = serve(site(PAGES | {"/robots.txt": "User-agent: *\nCrawl-delay: 0.05"}))
    summary = db.crawl(web.url, delay=0, max_pages=5, warc=tmp_path / "crawl.warc")
    assert (summary.pages, summary.skipped, summary.waiting) == (3, {"soft-404": 2}, 0)
    assert states(db, web) == EXPECTED and min(web.gaps) >= 0.05
    assert not sql(db, "SELECT url FROM frontier WHERE url LIKE '%probe%'")
    db.crawl(delay=0, refresh=True, warc=tmp_path / "crawl.warc")
    db.reprocess(all=True)
    assert states(db, web) == EXPECTED and len(web.probes) == 1 and not sql(db, "SELECT * FROM event")
    with Database(tmp_path / "replayed.db") as replayed:
        replayed.ingest(tmp_path / "crawl.warc", workers=1)
        assert states(replayed, web) == EXPECTED


def test_a_resumed_crawl_does_not_ask_again_and_a_page_that_appears_is_taken(db, serve):
    web = serve(site())
    db.crawl(web.url, delay=0, max_pages=2)
    db.crawl(delay=0)
    assert states(db, web) == EXPECTED
    web.pages = site(PAGES | {"/zamani": short_page("Zamani", "Historia ya duka.")})
    db.crawl(delay=0, refresh=True)
    assert states(db, web)["/zamani"] == "ok" and len(web.probes) == 1


@pytest.mark.parametrize("keep_html", [True, False])
def test_it_can_be_turned_off_and_pages_stored_meanwhile_are_corrected_later(db, serve, run, keep_html):
    def cached(asked):
        return (304, {}, "") if asked.headers["If-None-Match"] else (200, {"ETag": "1"}, error_page(asked))

    web = serve(site(otherwise=cached))
    run("crawl", web.url, "--delay", 0, "--no-probe-404", "--keep-html" if keep_html else "--no-keep-html")
    assert set(states(db, web).values()) == {"ok"} and not web.probes
    db.crawl(f"{web.url}mpya", delay=0, keep_html=keep_html)
    assert states(db, web) == EXPECTED | {"/mpya": "soft-404"}
    assert web.paths.count("/saa") == (1 if keep_html else 2)


LOGIN = framed("Ingia", "<form><input name=a><input type=password></form>")
SEARCH = framed("Tafuta", "<p>Andika neno lako.</p><form action=/tafuta><input name=q></form>")
HOME = framed("Karibu", "<p>Duka letu la chai.</p>", "/ingia", "/tafuta", "/tafuta?q=chai", "/zamani")
REAL = {"/": HOME, "/ingia": LOGIN, "/tafuta": SEARCH, "/tafuta?q=chai": SEARCH}


@pytest.mark.parametrize(
    ("otherwise", "dead"),
    [
        (HOME, "soft-404"),
        (SEARCH, "soft-404"),
        (LOGIN, "ok"),  # it may be a real page behind the login
        (moved("/"), "redirect"),
        (moved("/ingia"), "redirect"),
        (moved("/tafuta"), "redirect"),
    ],
    ids=["home", "search", "login", "to home", "to login", "to search"],
)
def test_a_real_page_that_stands_in_for_unknown_urls_is_kept(db, serve, otherwise, dead):
    web = serve(site(REAL, otherwise))
    db.crawl(web.url, delay=0)
    assert states(db, web) == dict.fromkeys(REAL, "ok") | {"/zamani": dead} and len(web.probes) == 1


@pytest.mark.parametrize("seed", ["", "duka/mwanzo"])
def test_a_home_page_at_any_address_is_kept(db, serve, seed):
    home = framed("Karibu", "<p>Duka letu la chai.</p>", "/zamani")
    web = serve(site({"/": moved("/duka/mwanzo")}, home))
    for _ in range(2):
        db.crawl(web.url + seed, delay=0, refresh=True)
        assert (states(db, web)["/duka/mwanzo"], states(db, web)["/zamani"]) == ("ok", "soft-404")


def test_a_redirect_to_an_error_page_is_followed(db, serve):
    web = serve(site(PAGES | {"/404.html": error_page}, moved("/404.html")))
    db.crawl(web.url, delay=0)
    assert states(db, web) == EXPECTED | dict.fromkeys(DEAD, "redirect") | {"/404.html": "soft-404"}


@pytest.mark.parametrize("main", ["", "<div id=app><p>Tafadhali subiri kidogo tu.</p></div>"])
def test_a_shell_that_is_the_same_at_every_url_is_no_error_page(db, serve, main):
    web = serve(site({}, framed("Duka", main, "/a", "/b", head="<script src=/app.js></script>")))
    db.crawl(web.url, delay=0)
    assert len(states(db, web)) == 3 and "soft-404" not in states(db, web).values()


def test_pages_that_differ_only_in_a_picture_or_in_many_numbers_are_kept(db, serve):
    def sheet(picture, start):
        cells = "".join(f"<td>{start + number}</td>" for number in range(12))
        return framed("Bei", f"<img src=/{picture}.png><table><tr>{cells}</tr></table>", "/a", "/b", "/c")

    db.crawl((web := serve(site({"/a": sheet("a", 0), "/b": sheet("x", 50)}, sheet("x", 0)))).url, delay=0)
    assert states(db, web) == {"/": "ok", "/a": "ok", "/b": "ok", "/c": "soft-404"}


@pytest.mark.parametrize(("allowed", "folders"), [("/duka/", ["/duka"]), ("/duka/a", [])])
def test_the_probe_obeys_robots_txt(db, serve, allowed, folders):
    rules = f"User-agent: *\nDisallow: /\nAllow: /$\nAllow: {allowed}"
    web = serve(site({"/robots.txt": rules, "/": framed("Karibu", "<p>Chai.</p>", "/duka/a")}))
    db.crawl(web.url, delay=0)
    assert [path.rpartition("/")[0] for path in web.probes] == folders


def test_the_probe_stays_on_its_host(db, serve):
    other = serve({}, host="127.0.0.2")
    web = serve(site(PAGES | dict.fromkeys(DEAD, (404, {}, "")), moved(f"{other.url}404")))
    assert db.crawl(web.url, delay=0).pages == 3 and len(web.probes) == 1 and not other.log


def test_a_probe_that_fails_holds_nothing_up_and_is_left_to_the_next_run(db, serve):
    web = serve(site(PAGES | dict.fromkeys(DEAD, error_page), (503, {}, "")))
    assert db.crawl(web.url, delay=0).pages == 5 and len(web.probes) == 1
    web.pages = site()
    db.crawl(delay=0, refresh=True)
    assert states(db, web) == EXPECTED and len(web.probes) == 2


def test_deleting_a_site_deletes_its_answer(db, serve):
    db.crawl((web := serve(site())).url, delay=0)
    assert sql(db, "SELECT count(fingerprint) FROM probe") == [(1,)]
    db.delete(site=web.name)
    assert not sql(db, "SELECT * FROM probe")


@pytest.mark.slow
def test_a_cluster_finds_the_same(db, serve):
    db.crawl((web := serve(site())).url, delay=0, cluster="local", workers=1)
    assert states(db, web) == EXPECTED and len(web.probes) == 1


@pytest.mark.slow
@needs_browser
def test_with_scripts_running_an_application_s_own_error_view_is_found(db, serve):
    views = {
        "/": "Karibu dukani <a href=/saa>saa</a> <a href=/zamani>zamani</a>",
        "/saa": "Tunafungua asubuhi",
    }
    script = f"root.innerHTML = '<p>' + ({views}[location.pathname] || 'Ukurasa haupatikani')"
    web = serve(site({}, f"<title>Duka</title><body><div id=root></div><script>{script}</script>"))
    db.crawl(web.url, delay=0, render=True)
    assert states(db, web) == {"/": "ok", "/saa": "ok", "/zamani": "soft-404"}
