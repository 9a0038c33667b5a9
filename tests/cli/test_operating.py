import json
import os
import re
import time
from pathlib import Path

import httpx
import pyarrow.parquet
import pytest
import yaml
from fastapi.testclient import TestClient

from pageshape import Database
from pageshape.core.times import DAY
from pageshape.crawler.monitoring import Heartbeat
from pageshape.records import Summary
from pageshape.web.server import make_app
from tests.samples import article, page, sql, start, tree, watching
from tests.servers import unused_port, wait_until


def test_the_check_and_healthz_fail_when_the_data_is_stale(db, run, ingest):
    ingest([{"html": page(), "url": "a.example", "date": str(int(time.time() - 3 * DAY))}])
    ingest([{"html": "", "url": "b.example", "status": 503}])  # a failure is no fresh data
    stale, fresh = run("status", "--check"), run("status", "--check", "--max-age", "1w", "--json")
    assert stale.status == 1 and "stale: the last page was fetched 3 days ago" in stale.out
    assert (fresh.status, fresh.rows) == (0, [{"ok": True, "problems": []}])
    client = TestClient(make_app(db), "http://localhost")
    assert [client.get(f"/healthz{query}").status_code for query in ("", "?max_age=1w", "?max_age=x")] == [
        503,
        200,
        400,
    ]


@pytest.mark.slow
def test_the_check_fails_when_the_crawler_is_killed_or_silent(db, serve):
    db.init()
    with start("crawl", serve(tree(1)).url, "--delay", 0, "--watch", "--db", db.path) as crawler:
        try:
            wait_until(lambda: db.status().pages)
            assert db.check() == []
            with Database(db.path, clock=lambda: time.time() + 600) as later:
                assert "has been silent" in later.check()[0]
        finally:
            crawler.kill()
    assert "the crawler died" in db.check()[0] and db.status().crawler["died"]


def test_a_watching_crawl_serves_its_own_counters_and_health(db, serve):
    port = unused_port()
    site = serve({"/": page("Home", "/gone")})
    with watching(db, site.url, metrics=port, sitemaps=False, probe_404=False):
        wait_until(lambda: db.status().states.get("gone"))
        text, health = (
            httpx.get(f"http://127.0.0.1:{port}/{path}", trust_env=False).text
            for path in ("metrics", "healthz")
        )
    values = {name: float(value) for name, value in re.findall(r"^pageshape_(\S+) (\S+)", text, re.MULTILINE)}
    assert [values[name] for name in ("fetches_total", "fetch_errors_total", "crawler_up")] == [3, 2, 1]
    assert values["fetched_bytes_total"] > len(page()) and "# TYPE pageshape_fetches_total counter" in text
    assert health == "ok\n" and "watching crawler was stopped" in db.check()[0]


def test_the_rate_is_pages_over_time_however_often_it_is_reported(db):
    db.init()
    heartbeat = Heartbeat(db._store, True, 0)
    for pages in range(1, 200):
        heartbeat.beat(Summary(pages=pages), 3 + pages / 1.7, False, lambda: 0)
        assert db.status().crawler["pages_per_second"] == (1.7 if pages > 1 else 0)


def test_a_log_has_times_and_levels_and_may_be_quiet_verbose_or_json(run, serve):
    site = serve({"/": page("Home", "/gone")})
    crawl = "crawl", site.url, "--delay", 0, "--refresh"
    lines = run(*crawl, "--verbose").err.splitlines()
    levels = [re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ (\w+) ", line)[1] for line in lines]
    assert set(levels) == {"DEBUG", "INFO", "WARNING"} and any(
        "downloader/request_count=5" in one for one in lines
    )
    (only,) = map(json.loads, run(*crawl, "--quiet", "--log-format", "json").err.splitlines())
    assert (only["level"], only["url"], only["state"]) == ("warning", f"{site.url}gone", "gone")
    assert json.loads(run("crawl", "--delay", "x", "--log-format", "json").err)["level"] == "error"


def test_export_gives_every_column_after_those_of_a_page_in_every_format(filled, run, tmp_path):
    rows, first = run("export", "--json").rows, vars(next(filled.export()))
    view = [name for (name,) in sql(filled, "SELECT name FROM pragma_table_info('pages')")]
    assert list(rows[0])[: len(first)] == list(first) and set(rows[0]) == set(view)
    assert run("export", "--parquet", "a.parquet").status == 0
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pylist() == rows
    number = rows[-1]["template"]
    assert run("export", "--template", number, "--json").rows == [
        row for row in rows if row["template"] == number
    ]
    assert "no template 999" in run("export", "--template", 999).err
    assert "not a Parquet file" in run("export", "--parquet", filled.path).err


def test_export_into_a_closed_pipe_ends_in_silence(filled):
    with start("export", "--json", "--db", filled.path) as export:
        export.stdout.close()
        assert export.stderr.read() == ""


def test_copies_that_name_one_canonical_url_are_one_result_and_different_pages_are_not(db, ingest):
    def row(path, topic, canonical):
        html = article(topic, head=f"<link rel=canonical href={canonical}><p>kettle</p>")
        return {"html": html, "url": f"https://a.example{path}"}

    ingest(
        [
            row("/k?from=a", "steel", "/k"),
            row("/k", "steel", "/k"),
            row("/sale/k", "steel", "/k"),
            row("/x", "copper", "/k"),
        ]
    )
    assert sorted(hit.url for hit in db.search("about kettle").pages) == [
        "https://a.example/k",
        "https://a.example/x",
    ]


@pytest.mark.parametrize(("word", "other"), [("किताब", "कुतुब"), ("கடல்", "குடல்"), ("বাংলা", "বেংলি")])
def test_vowel_signs_are_part_of_a_word(db, ingest, word, other):
    ingest([{"html": page(one), "url": f"https://a.example/{n}"} for n, one in enumerate((word, other))])
    assert [hit.title for hit in db.search(f"about {word}").pages] == [word]


@pytest.mark.slow
def test_the_compose_files_commands_share_one_database_stay_healthy_and_stop_cleanly(db, serve):
    root = Path(__file__).resolve().parents[2]
    services = yaml.safe_load((root / "compose.yaml").read_text())["services"]
    here = {"/etc/pageshape/crawl.toml": root / "docker/crawl.toml", "0.0.0.0": "127.0.0.1", "8377": 0}
    here["0.0.0.0:9377"] = "127.0.0.1:0"
    env = os.environ | {"PAGESHAPE_DB": str(db.path), "PAGESHAPE_TOKEN": "secret"}
    crawler, web = (
        start(*(here.get(one, one) for one in service["command"]), env=env) for service in services.values()
    )
    with crawler, web:
        try:
            address = next(found[0] for line in web.stderr if (found := re.search(r"http://\S+", line)))
            db.add_seeds(serve({"/": page()}).url)
            wait_until(
                lambda: (
                    httpx.get(
                        f"{address}healthz", headers={"Authorization": "Bearer secret"}, trust_env=False
                    ).is_success
                    and db.status().pages
                )
            )
            with start(*services["crawler"]["healthcheck"]["test"][2:], env=env) as check:
                assert check.communicate()[0] == "ok\n"
        finally:
            crawler.terminate()
            web.terminate()
        said = crawler.stderr.read()
    assert crawler.returncode == 0 and not db.status().crawler["running"], said
