import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scrapy.exceptions import DropItem, IgnoreRequest

from pageshape import PageshapeError, UsageError
from pageshape.crawler.politeness import RisingLatency, make_throttle
from pageshape.crawler.scrapy.scrapy_options import for_fetching
from pageshape.crawler.settings import make_settings
from tests.samples import page, spelled, states, titles, tree

pytestmark = pytest.mark.thorough


class Pipeline:
    @classmethod
    def from_crawler(cls, crawler):
        made = cls()
        made.path, made.seen = Path(crawler.settings["SEEN_FILE"]), 0
        return made

    def process_item(self, item):
        self.seen += 1
        if item["url"].endswith("/1"):
            raise DropItem("unwanted")
        if item["url"].endswith("/2"):
            raise KeyError("price")
        return item | {"shout": item["category"].upper()}

    def close_spider(self):
        self.path.write_text(str(self.seen))


class Downloader:
    def process_request(self, request):
        request.headers["X-Seen"] = "yes"
        if request.url.endswith("/1"):
            raise IgnoreRequest

    def process_response(self, request, response):
        return response.replace(body=response.body.replace(b"<title>", b"<title>Seen "))


class Swallower:
    async def process_spider_output(self, response, result):
        async for item in result:
            if not item.url.endswith("/2"):
                yield item


def test_pipelines_and_feeds_get_each_classified_page_once_from_several_workers(db, serve, tmp_path, caplog):
    feeds = {
        str(tmp_path / "a.json"): {"format": "json"},
        str(tmp_path / "a.csv"): {"format": "csv", "fields": ["url"]},
    }
    scrapy = {
        "FEEDS": feeds,
        "ITEM_PIPELINES": {f"{__name__}.Pipeline": 1},
        "SEEN_FILE": str(tmp_path / "seen"),
    }
    site = serve(tree(20))
    summary = db.crawl(
        site.url, delay=0, workers=2, scrapy=scrapy, adapt=False
    )  # or pages are corrected later
    items, stored = json.loads((tmp_path / "a.json").read_text()), {row["url"]: row for row in db.rows()}
    assert len(items) == 18 and len(stored) == 20 and (tmp_path / "seen").read_text() == "20"
    assert all(item == stored[item["url"]] | {"shout": item["category"].upper()} for item in items)
    assert len(list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))) == 18
    assert caplog.messages == [f"an item pipeline failed on {site.url}p/2: KeyError: 'price'"]
    counted = ("item_scraped_count", "item_dropped_count", "downloader/request_count", "finish_reason")
    assert [summary.stats[name] for name in counted] == [18, 1, len(site.log), "finished"]


@pytest.mark.parametrize(
    ("scrapy", "cause"),
    [({"ITEM_PIPELINES": {"no_such.Pipeline": 1}}, "no_such"), ({"FEEDS": {"a": {"format": "xls"}}}, "xls")],
)
def test_a_pipeline_or_feed_that_cannot_start_stops_the_crawl_before_any_request(db, serve, scrapy, cause):
    site = serve(tree(1))
    with pytest.raises(PageshapeError, match=f"cannot start.*{cause}"):
        db.crawl(site.url, delay=0, scrapy=scrapy)
    assert not site.log


def test_middlewares_see_every_request_and_may_drop_a_request_or_an_item(db, serve):
    site = serve(tree(4))
    scrapy = {
        "DOWNLOADER_MIDDLEWARES": {f"{__name__}.Downloader": 543},
        "SPIDER_MIDDLEWARES": {f"{__name__}.Swallower": 5},
    }
    db.crawl(site.url, delay=0, scrapy=scrapy)
    assert states(db, site) == {"/": "ok", "/p/1": "error", "/p/3": "ok"}
    assert next(db.export()).title.startswith("Seen") and all(asked.headers["X-Seen"] for asked in site.log)


@pytest.mark.parametrize(
    ("scrapy", "message"),
    [
        ({"ROBOTSTXT_OBEY": False}, "ROBOTSTXT_OBEY cannot have an effect: robots.txt is always obeyed"),
        ({"JOBDIR": "job"}, "JOBDIR cannot have an effect"),
        ({"RETRY_TIMES": 9}, "RETRY_TIMES cannot have an effect"),
        (
            {"AUTOTHROTTLE_START_DELAY": 1},
            "AUTOTHROTTLE_START_DELAY cannot have an effect without AUTOTHROTTLE_ENABLED",
        ),
        ({"download_dely": 1}, "download_dely is not a Scrapy setting; did you mean DOWNLOAD_DELAY"),
        ({"CLOSESPIDER_TIMEOUT": "soon"}, "CLOSESPIDER_TIMEOUT should be a number"),
        ({"DOWNLOAD_MAXSIZE": 0}, "DOWNLOAD_MAXSIZE cannot lift"),
        ({"FEEDS": "out.json"}, "FEEDS should be a table"),
    ],
)
def test_a_setting_that_cannot_have_an_effect_is_refused_by_name(scrapy, message):
    with pytest.raises(UsageError, match=f"^scrapy.{message}"):
        make_settings({"scrapy": scrapy})


def test_scrapys_names_for_our_settings_are_understood():
    scrapy = {"DOWNLOAD_DELAY": 3, "DEPTH_LIMIT": 0, "CLOSESPIDER_PAGECOUNT": 9, "CLOSESPIDER_ITEMCOUNT": 5}
    settings = make_settings(
        {"scrapy": scrapy | {"ROBOTSTXT_OBEY": True, "USER_AGENT": "A"}, "user_agent": "B"}
    )
    assert (settings.delay, settings.depth, settings.max_pages, settings.user_agent) == (3, None, 5, "B")


def test_closespider_ends_a_watch_and_an_overridden_setting_is_named(db, serve, caplog):
    scrapy = {"CLOSESPIDER_TIMEOUT": 1.5, "DOWNLOAD_DELAY": 9}
    summary = db.crawl(serve(tree(1)).url, delay=0, watch=True, scrapy=scrapy)
    assert summary.stats["finish_reason"] == "closespider_timeout"
    assert caplog.messages == ["scrapy.DOWNLOAD_DELAY has no effect, because delay is set too"]


def delays(throttle, latencies):
    return [round(throttle.update(latency, 200) or throttle.delay, 2) for latency in latencies]


def test_a_host_gets_a_pause_when_its_latency_rises_and_none_for_being_slow_or_uneven():
    assert not any(delays(RisingLatency(), [2.0] * 20) + delays(RisingLatency(), [0.01, 0.1] * 20))
    pauses = delays(RisingLatency(), [0.1] * 5 + [2.0] * 10 + [0.1] * 10)
    assert pauses[4] == pauses[-1] == 0 and 0.5 < pauses[5] < pauses[10] < 1.9


def test_autothrottle_follows_scrapys_rule():
    scrapy = {"AUTOTHROTTLE_ENABLED": True, "AUTOTHROTTLE_TARGET_CONCURRENCY": 2, "AUTOTHROTTLE_MAX_DELAY": 9}
    assert delays(make_throttle(make_settings({"scrapy": scrapy})), [2, 2, 8, 99]) == [3, 2, 4, 9]


@pytest.mark.slow
def test_a_crawl_slows_down_when_the_server_does(db, serve):
    def answer(asked):
        number = int(asked.path[1:]) if asked.path[1:].isdigit() else 99
        time.sleep(1.2 if number == 3 else 0)
        return page(spelled(number), f"/{number + 1}") if number < 5 else None

    site = serve(answer)
    db.crawl(f"{site.url}0", delay=0, sitemaps=False, probe_404=False)
    assert site.gaps[4] > 1.2 + 0.3


@pytest.mark.parametrize("reactor", ["{}", "dict(TWISTED_REACTOR_ENABLED=False)"])
def test_the_addon_tells_the_callback_what_a_page_is_and_never_blocks_the_loop(db, serve, reactor):
    site = serve(tree(12))
    db.init()
    script = f"""
import asyncio, json, sqlite3, scrapy.crawler
class Own(scrapy.Spider):
    name = "own"
    async def start(self):
        lock = sqlite3.connect("{db.path}")
        lock.execute("BEGIN IMMEDIATE")
        asyncio.get_running_loop().call_later(1, lock.close)  # only a loop that runs can free the database
        yield scrapy.Request("{site.url}", meta=dict(category="mine"))
    def parse(self, response):
        print(json.dumps([response.url, response.meta["pageshape"], response.meta.get("category")]))
        yield from response.follow_all(css="a")
quiet = dict({reactor}, LOG_LEVEL="ERROR", TELNETCONSOLE_ENABLED=False, REMOTE_CONTROL_ENABLED=False)
process = scrapy.crawler.AsyncCrawlerProcess(dict(quiet, ADDONS={{"pageshape.Addon": 500}}, PAGESHAPE_DB="{db.path}",
    PAGESHAPE_ADAPT=False))
process.crawl(Own)
process.start()
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=90)
    seen = list(map(json.loads, ran.stdout.splitlines()))
    assert ran.stderr == "" and len(seen) == 12 and seen[0][2] == "mine"
    assert {url: (meta["category"], meta["confidence"], meta["template"]) for url, meta, _ in seen} == {
        one.url: (one.category, one.confidence, one.template) for one in db.export() if one.template
    }


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("test.db/a.csv", {}, "cannot write the feed"),
        ("test.db/%(name)s.csv", {}, "a feed or an extension failed: .*Error"),
        ("a.csv", {"fields": ["titel"]}, "no field 'titel'"),
    ],
)
def test_a_feed_that_would_lack_pages_is_an_error(db, serve, tmp_path, name, options, message):
    with pytest.raises(PageshapeError, match=message):
        db.crawl(
            serve(tree(1)).url,
            delay=0,
            scrapy={"FEEDS": {str(tmp_path / name): {"format": "csv", **options}}},
        )


def test_all_refused_settings_are_named_at_once_and_false_turns_a_component_off():
    with pytest.raises(UsageError, match=r"JOBDIR.*SPIDER_MODULES"):
        make_settings({"scrapy": {"JOBDIR": "a", "SPIDER_MODULES": ["b"]}})
    assert for_fetching({"EXTENSIONS": {"a.B": False, "a.C": 0}})["EXTENSIONS"] == {"a.B": None, "a.C": 0}


@pytest.mark.slow
def test_the_addon_stores_only_answers_to_a_get_and_a_cached_one_is_not_news(db, serve, tmp_path):
    site = serve({"/": lambda asked: page(f"{asked.method} old")})
    script = f"""
import scrapy.crawler
class Own(scrapy.Spider):
    name = "own"
    async def start(self):
        yield scrapy.Request("{site.url}")
    def parse(self, response):
        print(response.request.method, response.meta["pageshape"]["state"])
        if response.request.method == "GET":
            yield from (scrapy.Request(response.url, method=method) for method in ("HEAD", "POST"))
process = scrapy.crawler.AsyncCrawlerProcess(dict(LOG_LEVEL="ERROR", TELNETCONSOLE_ENABLED=False,
    REMOTE_CONTROL_ENABLED=False, ADDONS={{"pageshape.Addon": 500}}, PAGESHAPE_DB="{db.path}",
    HTTPCACHE_ENABLED=True, HTTPCACHE_DIR="{tmp_path}/cache"))
process.crawl(Own)
process.start()
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=90)
    assert "POST ok" in ran.stdout and titles(db) == ["GET old"], ran.stderr
    site.pages["/"] = page("New")
    db.crawl(site.url, delay=0, refresh=True)
    subprocess.run([sys.executable, "-c", script], check=True, timeout=90)
    assert titles(db) == ["New"]


@pytest.mark.slow
def test_a_csv_feed_has_one_header_and_no_formula_and_a_json_feed_is_not_appended_to(db, serve, tmp_path):
    site, table, array = serve({"/": page("=1+1")}), tmp_path / "a.csv", tmp_path / "a.json"
    feeds = {str(table): {"format": "csv", "fields": ["title"]}}
    db.crawl(site.url, delay=0, scrapy={"FEEDS": feeds | {str(array): {"format": "json"}}})
    db.crawl(site.url, delay=0, refresh=True, scrapy={"FEEDS": feeds})
    assert table.read_text().split() == ["title", "'=1+1", "'=1+1"]
    with pytest.raises(PageshapeError, match="appending would make the feed"):
        db.crawl(site.url, delay=0, refresh=True, scrapy={"FEEDS": {str(array): {"format": "json"}}})
    assert [item["title"] for item in json.loads(array.read_text())] == ["=1+1"]
