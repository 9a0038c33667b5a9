import contextlib
import io
import os
import threading

import psutil
import pytest

from pageshape import Database
from pageshape.core.workers.processes import ProcessPool
from pageshape.features.visual.drawings import Limits
from pageshape.screenshots import chromium, looker
from tests.samples import needs_browser, sql, start, watching
from tests.screenshots.designs import DARK, LIGHT, archive, css, frames, png, site, story
from tests.screenshots.limited import LIMITED, draw_within_limits
from tests.servers import wait_until

pytestmark = [pytest.mark.slow, needs_browser]


def test_resources_keep_the_rules_of_the_crawl_and_its_archive_replays_without_the_web(db, serve, tmp_path):
    from PIL import Image

    private = serve({"/x.css": css("body { background: #000 }")}, host="127.0.0.2")
    others = "".join(
        f"<link rel=stylesheet href={url}>" for url in (f"{private.url}x.css", "/bounce.css", "/no/a.css")
    )
    pictures = "<img src=/big.png><img src=/no/a.png width=90 height=90>" + "".join(
        f"<img src=/{n}.png width=60 height=60>" for n in range(30)
    )
    web = serve(
        site(LIGHT + ".unused { top: 0 }" * 3000, body=others + pictures)
        | {
            "/robots.txt": "User-agent: *\nDisallow: /no/\nCrawl-delay: 0.1",
            "/bounce.css": (302, {"Location": f"{private.url}x.css"}, ""),
            "/big.png": (200, {"Content-Type": "image/png"}, png("#00c000")),
        }
    )
    summary = db.crawl(
        web.url, delay=0, look=True, max_pages=7, warc=tmp_path / "crawl.warc.gz", user_agent="Audit/1"
    )
    assert (summary.pages, summary.looked, private.log) == (7, {"drawn": 2}, [])
    assert len(web.paths) == len(set(web.paths)) and not any(path.startswith("/no/") for path in web.paths)
    assert 0 < sum(path.endswith(".png") for path in web.paths) <= 2 * 12 and min(web.gaps) >= 0.1
    assert {one.headers["User-Agent"] for one in web.log} == {"Audit/1"}
    assert "3 of its 4 stylesheets" in next(db.rows())["look_detail"]
    asked = len(web.log)
    with Database(tmp_path / "replayed.db") as replayed:
        replayed.ingest(tmp_path / "crawl.warc.gz", look=True, workers=1)
        for one in (db, replayed):
            assert frames(one) == {("drawn", "left", 0): 2, ("inherited", "left", 0): 5}
            red, green, _ = (
                Image.open(io.BytesIO(one.screenshot(web.url).webp)).convert("RGB").getpixel((200, 100))
            )
            assert green > 150 > 60 > red
    assert len(web.log) == asked


def test_look_draws_crawled_pages_afterwards_and_fetches_only_what_they_need(db, serve, run):
    web = serve(site(DARK))
    sheet = web.pages.pop("/site.css")
    db.crawl(web.url, delay=0)
    web.log.clear()
    assert "no styles for" in run("look", "--delay", 0).err and frames(db) == {
        ("unstyled", None, None): 2,
        (None, None, None): 5,
    }
    web.pages["/site.css"] = sheet
    assert db.look(web.name, delay=0, workers=1).looked == {"drawn": 2}
    (url,) = sql(db, "SELECT url FROM pages WHERE look = 'inherited' LIMIT 1")[0]
    assert db.screenshot(url).inherited and db.look(url, workers=1).looked == {"drawn": 1}
    assert db.look(all=True, workers=1).looked == {"drawn": 4} and frames(db) == {("drawn", "right", 1): 7}
    assert web.paths == ["/site.css"] * 2 and "Every template has its drawing" in run("look").err
    assert (
        "not a stored page" in run("look", f"{web.url}other").err and run("look", "other.example").status == 1
    )


def test_pages_are_fetched_while_a_stylesheet_hangs_and_a_killed_crawl_draws_them_later(db, serve, tmp_path):
    release = threading.Event()
    web = serve(site(stories=8) | {"/site.css": lambda asked: release.wait(120) and css(LIGHT)})
    web.pages["/story/7"] = lambda asked: (
        wait_until(lambda: "/site.css" in web.paths) or story(7, body="<a href=/last>x</a>")
    )
    web.pages["/last"] = story(8)
    db.init()
    # Or the page that is held back would leave its host one request at a time, which the stylesheet takes.
    (config := tmp_path / "crawl.toml").write_text("throttle = false")
    with start("crawl", web.url, "--config", config, "--delay", 0, "--look", "--db", db.path) as crawl:
        try:
            wait_until(lambda: db.status().pages == 10)
        finally:
            crawl.kill()
    assert list(db.status().looks) == ["waiting"]
    release.set()
    assert db.crawl(delay=0, look=True).total == 0
    assert {look for look, *_ in frames(db)} == {"drawn", "inherited"} and "waiting" not in db.status().looks


def test_a_page_that_goes_while_its_stylesheet_is_fetched_is_dropped(db, serve):
    release = threading.Event()  # the server's thread must not use the test's connection
    cdn = serve({"/a.css": lambda asked: release.wait(120) and css(LIGHT)})
    web = serve({"/": story(1, f"{cdn.url}a.css", stories=0)})
    with watching(db, web.url, look=True, min_interval=1, max_interval=1):
        wait_until(lambda: cdn.paths)
        web.pages.clear()
        wait_until(lambda: db.status().states == {"gone": 1})
        release.set()
        wait_until(lambda: not db.status().looks)
    assert cdn.paths == ["/a.css"]


def test_a_watch_says_at_once_that_it_cannot_look(db, serve, monkeypatch, caplog):
    monkeypatch.setenv("PAGESHAPE_BROWSER", "no-such-browser")
    with watching(db, serve(site()).url, look=True):
        wait_until(lambda: db.status().pages == 7)
        assert caplog.text.count("needs Chromium") == 1


def test_a_page_that_is_rebuilt_while_it_waits_is_drawn_as_it_is_now(db, serve):
    release = threading.Event()
    cdn = serve({"/a.css": lambda asked: release.wait(120) and css(LIGHT)})
    web = serve({"/": story(1, f"{cdn.url}a.css", stories=0)})
    with watching(db, web.url, look=True, min_interval=1, max_interval=1):
        wait_until(lambda: cdn.paths)
        web.pages["/"] = (
            "<title>New</title><body bgcolor=black text=white><table>" + "<tr><td>Some new words" * 30
        )
        wait_until(lambda: next(db.export()).title == "New")
        release.set()
        wait_until(lambda: "drawn" in db.status().looks)
    assert sql(db, "SELECT dark FROM look") == [(1,)]


def test_a_watch_draws_what_look_queues_meanwhile(db, serve):
    web = serve(site())
    with watching(db, web.url, look=True):
        wait_until(lambda: db.status().looks == {"drawn": 2})
        assert "only queued" in db.look(all=True).notes[0]
        wait_until(lambda: db.status().looks == {"drawn": 7})


def test_a_page_that_needed_its_scripts_is_drawn_with_the_rules_that_they_added(db, serve):
    script = f"""const sheet = document.head.appendChild(document.createElement('style')).sheet;
        sheet.insertRule('body {{ background: #111; color: #eee }}'); root.innerHTML = `{story(1, stories=0)}`"""
    web = serve(
        {
            "/": f"<title>App</title><body><div id=root></div><script>{script}</script>",
            "/site.css": css("p { top: 0 }"),
        }
    )
    db.crawl(web.url, delay=0, render=True, look=True)
    assert frames(db) == {("drawn", "none", 1): 1}


def browsers_of(pid):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "--remote-debugging-pipe" in (words := " ".join(process.cmdline())) and "--type=" not in words:
                found.append(process)
    return found


def test_a_browser_that_is_killed_is_replaced_and_none_outlives_the_run(db, tmp_path):
    db.ingest(archive(tmp_path / "a.warc", site(stories=8)))
    earlier, seen = browsers_of(os.getpid()), []

    def between_steps(summary):
        """No further page is handed out meanwhile, so the run cannot get ahead of the test."""
        if summary.looked:
            seen.extend(one for one in browsers_of(os.getpid()) if one not in earlier + seen)
            with contextlib.suppress(psutil.NoSuchProcess):
                seen[0].kill()

    assert db.look(all=True, workers=1, progress=between_steps).looked == {"drawn": 9}
    assert len(seen) > 1  # a child that has just been forked looks like a browser too
    wait_until(lambda: all(map(has_ended, seen)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("limits", "paragraphs", "reason"),
    [
        (Limits(seconds=0.05), 10_000, "over 0.05 s"),
        (Limits(seconds=600, memory=400 << 20), 120_000, "over 400 MB"),
    ],
)
def test_a_page_past_a_limit_fails_and_the_next_is_drawn(
    db, tmp_path, monkeypatch, limits, paragraphs, reason
):
    task = f"{draw_within_limits.__module__}:{draw_within_limits.__name__}"
    monkeypatch.setattr(looker.Workers, "open", lambda workers: ProcessPool(task, limits, 1, lazy=True))
    heavy = story(
        1, body="<div style='columns: 9'>" + "<p><b>some</b> <i>more</i> words</p>" * paragraphs + "</div>"
    )
    db.ingest(archive(tmp_path / "a.warc", {"/": heavy, "/site.css": css(LIGHT)}, origin=LIMITED))
    db.ingest(archive(tmp_path / "b.warc", site()))
    assert db.look(workers=1).looked == {"failed": 1, "drawn": 2}
    assert reason in next(db.rows())["look_detail"]


def test_a_browser_that_does_not_start_ends_the_drawing_and_not_the_crawl(db, serve, monkeypatch):
    monkeypatch.setenv("PAGESHAPE_BROWSER", "false")
    summary = db.crawl(serve(site()).url, delay=0, look=True)
    assert (
        summary.pages == 7
        and "Chromium did not start" in summary.notes[0]
        and db.status().looks == {"waiting": 2}
    )


def test_pages_are_drawn_on_a_cluster(db, serve):
    db.crawl(serve(site(DARK)).url, delay=0, look=True, cluster="local", workers=1)
    assert frames(db) == {("drawn", "right", 1): 2, ("inherited", "right", 1): 5}


@pytest.mark.parametrize(
    ("user", "says", "is_on"), [(0, "", False), (1000, "", True), (1000, "No usable sandbox!", False)]
)
def test_the_sandbox_is_used_wherever_it_can_run(tmp_path, monkeypatch, user, says, is_on):
    (fake := tmp_path / "browser").write_text(f"#!/bin/sh\necho '{says}' >&2; exit {int(bool(says))}")
    fake.chmod(0o755)
    monkeypatch.setenv("PAGESHAPE_BROWSER", str(fake))
    monkeypatch.setattr(os, "geteuid", lambda: user)
    assert chromium.launch_options()["chromium_sandbox"] is is_on
    assert ("without its sandbox" in chromium.sandbox_warning(str(fake))) is not is_on


def test_a_drawing_with_no_stated_size_is_asked_for_though_it_may_be_an_icon(db, serve):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="260" height="200"><rect width="260" height="200"/></svg>'
    web = serve(
        site(LIGHT, body="<div><img src=/i.svg></div>")
        | {"/i.svg": (200, {"Content-Type": "image/svg+xml"}, svg)}
    )
    db.crawl(web.url, delay=0, look=True, max_pages=1)
    assert (260, 200) in {(box.width, box.height) for box in db.screenshot(web.url).boxes}


def test_look_asks_for_the_secret_that_a_site_was_crawled_with(db, run, serve):
    web = serve(site(LIGHT))
    db.crawl(web.url, delay=0, site_headers={web.name: {"Cookie": "member=1"}})
    web.log.clear()
    ran = run("look", "--delay", 0)
    assert ran.status == 1 and "last crawled with the header Cookie" in ran.err and not web.log
