import gzip
import io
import os
import random
import re
import signal
import threading

import pytest

from pageshape import Database, UsageError
from pageshape.core.workers.pool import Finished
from pageshape.errors import UnreadableError
from pageshape.operations import loading
from pageshape.readers import http_files, spans
from pageshape.readers.archive_lists import read_archive_list
from tests.samples import article, exchange, record, spelled, sql, start
from tests.servers import wait_until


def warc(site, count=12, noise=600):
    """A gzip member for each record. Noise keeps them from compressing to nothing."""
    rng = random.Random(site)
    bodies = (article(spelled(n)) + f"<!-- {rng.randbytes(noise).hex()} -->" for n in range(count))
    return b"".join(
        gzip.compress(record(f"https://{site}.example/{n}", body)) for n, body in enumerate(bodies)
    )


def files(contents, ranges=True):
    """A server's answers, which a test may replace by a status."""

    def answer(asked):
        body = contents.get(asked.path, 404)
        if isinstance(body, int):
            return body, {}, ""
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", asked.headers.get("Range", "")) if ranges else None
        if not wanted:
            return 200, {"Content-Type": "application/warc"}, body
        part = body[int(wanted[1]) : int(wanted[2]) + 1]
        return 206, {"Content-Range": f"bytes {wanted[1]}-{int(wanted[1]) + len(part) - 1}/{len(body)}"}, part

    return answer


def downloaded(site):
    """The files of which more was asked for than the size."""
    return {asked.path for asked in site.log if asked.headers["Range"] != "bytes=0-0"}


def contents(db):
    return sql(
        db,
        "SELECT url, title, pages.category, fetched_at FROM fetches JOIN pages USING (url, fetched_at)",
    )


@pytest.fixture(autouse=True)
def _small_spans(monkeypatch):
    monkeypatch.setattr(spans, "SPAN_BYTES", 2500)
    monkeypatch.setattr(http_files, "WAITS", (0, 0))


@pytest.mark.parametrize("size", [1200, 1201, 2500, 7000])
def test_the_spans_of_an_archive_hold_each_of_its_records_once_and_in_order(tmp_path, monkeypatch, size):
    monkeypatch.setattr(spans, "SPAN_BYTES", size)
    (path := tmp_path / "a.warc.gz").write_bytes(warc("a", 3) + warc("b", 1, noise=9000) + warc("c", 9))
    planned = list(spans.Planner({}, True).spans(str(path)))
    wanted = [
        f"https://{site}.example/{n}" for site, count in (("a", 3), ("b", 1), ("c", 9)) for n in range(count)
    ]
    for sent in (planned, map(spans.with_bytes, planned)):
        assert [one.url for item in sent for one in spans.read(item)[:-1]] == wanted
    assert len(planned) > 2


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize(
    "form", [lambda data: data, gzip.decompress, lambda data: gzip.compress(gzip.decompress(data))]
)
def test_an_archive_at_a_url_gives_what_its_file_gives(db, serve, tmp_path, ranges, form):
    (path := tmp_path / "a.warc.gz").write_bytes(data := form(warc("a")))
    with Database(tmp_path / "file.db") as from_file:
        from_file.ingest(path)
        summary = db.ingest(f"{serve(files({'/a.warc.gz': data}, ranges)).url}a.warc.gz", workers=1)
        assert contents(db) == contents(from_file) and (summary.pages, summary.skipped) == (12, {})


def test_an_archive_that_fails_is_named_and_only_it_is_read_next_time(db, run, serve, tmp_path):
    served = {"/x/a.warc.gz": warc("a"), "/x/b.warc.gz": 503, "/x/c.warc.gz": warc("c")}
    site = serve(files(served))
    (tmp_path / "warc.paths.gz").write_bytes(
        gzip.compress("".join(f"{path[1:]}\n" for path in served).encode())
    )
    command = ["ingest", "--list", "warc.paths.gz", "--prefix", site.url, "--workers", 1]
    ran = run(*command)
    assert "b.warc.gz: it could not be read (HTTP 503)" in ran.err and (ran.status, db.status().pages) == (
        1,
        24,
    )
    served["/x/b.warc.gz"], site.log = warc("b"), []
    assert "Passed over 2 archives" in run(*command).err and db.status().pages == 36
    assert downloaded(site) == {"/x/b.warc.gz"}
    assert "36 unchanged" in run(*command).err  # that run was whole, so nothing is remembered


def test_an_unfinished_run_does_not_hide_a_replaced_archive_or_deleted_pages(db, run, serve):
    served = {
        "/x/list": b"a.warc.gz\nb.warc.gz\ndead.warc.gz",
        "/x/a.warc.gz": warc("a", 3),
        "/x/b.warc.gz": warc("b", 2),
    }
    site = serve(files(served))
    command = ["ingest", "--list", f"{site.url}x/list", "--workers", 1]
    assert "Stored 5 new" in run(*command).err
    served["/x/a.warc.gz"] = warc("a", 7)
    assert "Passed over 1 archive" in run(*command).err and db.status().pages == 9
    db.delete(site="b.example")
    db.readmit(site="b.example")
    assert "Passed over" not in run(*command).err and db.status().pages == 9
    assert all(asked.headers["User-Agent"].startswith("pageshape/") for asked in site.log)
    assert (
        f"{site.url}none: it could not be read (HTTP 404)" in run("ingest", "--list", f"{site.url}none").err
    )


def test_workers_that_do_not_see_a_file_are_sent_its_bytes(tmp_path):
    (path := tmp_path / "a.warc.gz").write_bytes(warc("a", 30))
    job = loading.Job(loading.Purpose.CLASSIFY, lambda page: page)

    class Elsewhere:
        size, tasks, finished = 1, [], []

        def submit(self, task):
            hidden = path.rename(tmp_path / "hidden")
            self.tasks.append(task)
            self.finished.append(Finished(len(self.tasks), task, loading.read_task(job, task)))
            hidden.rename(path)
            return len(self.tasks)

        def collect(self, timeout):
            return [self.finished.pop(0)]

    read = loading._by_workers(Elsewhere(), spans.Planner({}, True).spans(str(path)), job)
    assert [item.title for item in read if not item.span] == list(map(spelled, range(30)))
    assert Elsewhere.tasks[-1][0].body and not Elsewhere.tasks[0][0].body


def test_a_remote_archive_is_never_drawn_from_the_web(db, serve):
    url = f"{serve(files({'/a.warc.gz': warc('a')})).url}a.warc.gz"
    with pytest.raises(UsageError, match="download"):
        db.ingest(url, look=True)
    db.ingest(url, workers=1)
    assert sql(db, "SELECT count(*) FROM page WHERE source IS NULL") == [(0,)]


@pytest.mark.parametrize(
    "text",
    [
        "a.warc.gz\nsub/b.warc\n",
        '\ufeffArchives\r\n\r\n"a.warc.gz";3 MB\r\n# old\r\n sub\\b.warc \r\na.warc.gz',
        "1,a.warc.gz\n2,sub/b.warc",
    ],
)
def test_a_list_may_be_saved_in_any_usual_way(tmp_path, text):
    (path := tmp_path / "list.txt").write_text(text)
    assert read_archive_list(str(path), None).archives == [
        str(tmp_path / "a.warc.gz"),
        str(tmp_path / "sub/b.warc"),
    ]


@pytest.mark.slow
def test_a_cluster_reads_a_list_of_urls_and_resumes_by_file_after_a_kill(db, serve, tmp_path):
    pytest.importorskip("distributed")
    served, gate = {f"/{n}.warc.gz": warc(f"s{n}") for n in range(12)}, threading.Event()
    answer = files(served)
    site = serve(lambda asked: (asked.path != "/11.warc.gz" or gate.wait(120)) and answer(asked))
    (listed := tmp_path / "list.txt").write_text("\n".join(site.url[:-1] + path for path in served))
    db.init()
    command = ["ingest", "--list", listed, "--cluster", "local", "--workers", 1, "--db", db.path]
    with start(*command, start_new_session=True) as first:
        wait_until(lambda: sql(db, "SELECT 1 FROM archive_progress"), 120)
        os.killpg(first.pid, signal.SIGKILL)
    gate.set()
    done = {f"/{name.rpartition('/')[2]}" for (name,) in sql(db, "SELECT archive FROM archive_progress")}
    site.log.clear()
    with start(*command) as second:
        assert f"Passed over {len(done)} archive" in second.communicate()[1]
    assert db.status().pages == len(contents(db)) == 144 and done.isdisjoint(downloaded(site))


def test_mixing_up_lists_and_archives_is_named(run, tmp_path):
    (tmp_path / "a.warc.gz").write_bytes(warc("a"))
    (tmp_path / "list.txt").write_text("a.warc.gz\n")
    assert "leave out --list" in run("ingest", "--list", "a.warc.gz").err
    assert "needs `ingest --list`" in run("ingest", "list.txt").err
    assert "needs its scheme" in run("ingest", "--list", "list.txt", "--prefix", "127.0.0.1:8400/").err


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(http_files, "_BLOCK_BYTES", 700)


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("fault", ["503", "429", "cut"])
def test_a_server_that_fails_every_third_request_gives_every_page(db, serve, small_blocks, ranges, fault):
    answer = files({"/a.warc.gz": warc("a")}, ranges)

    def unreliable(asked):
        status, headers, body = answer(asked)
        if len(site.log) % 3 != 2:
            return status, headers, body
        if fault == "cut":
            return (
                status,
                {**headers, "Content-Length": len(body), "Connection": "close"},
                body[: len(body) // 2],
            )
        return int(fault), {}, "Slow down"

    site = serve(unreliable)
    summary = db.ingest(f"{site.url}a.warc.gz", workers=1)
    assert (summary.pages, summary.skipped, summary.unread) == (12, {}, [])


def test_a_download_that_keeps_breaking_off_goes_on_from_where_it_was(serve):
    data = bytes(range(256)) * 20
    answer = files({"/a": data})

    def in_scraps(asked):
        status, headers, body = answer(asked)
        return status, {**headers, "Content-Length": len(body), "Connection": "close"}, body[:500]

    http_files.download(f"{serve(in_scraps).url}a", file := io.BytesIO())
    assert file.getvalue() == data


def test_retry_after_is_waited_for_unless_it_is_very_long(serve):
    site = serve(lambda asked: (503, {"Retry-After": asked.path[1:]}, "") if len(site.log) != 2 else "here")
    assert http_files.stat(f"{site.url}1").size == 4 and site.gaps[0] >= 1
    with pytest.raises(UnreadableError, match="Retry-After 7200"):
        http_files.stat(f"{site.url}7200")


def test_a_signed_url_is_sent_exactly_also_after_a_redirect_and_its_login_stays_behind(db, serve):
    signed = "/a%7Eb%2fc.warc.gz?Signature=x%2By%3d%7E&Expires=1"
    storage = serve(files({signed: warc("a", 2)}))
    front = serve({signed: (302, {"Location": storage.url[:-1] + signed}, "")})
    assert db.ingest(front.url[:-1].replace("//", "//bob:p%40ss@") + signed, workers=1).pages == 2
    assert {asked.headers["Authorization"] for asked in front.log} == {"Basic Ym9iOnBAc3M="}
    assert {(asked.method, asked.headers["Authorization"]) for asked in storage.log} == {("GET", None)}


def test_an_archive_and_its_list_come_through_the_proxy(run, db, serve, monkeypatch):
    served = {"http://data.example/all.txt": b"a.warc.gz", "http://data.example/a.warc.gz": warc("a")}
    monkeypatch.setenv("http_proxy", serve(files(served)).url)
    assert run("ingest", "--list", "http://data.example/all.txt", "--workers", 1).status == 0
    assert db.status().pages == 12


def test_an_archive_that_is_replaced_by_one_of_the_same_size_is_read_again(db, serve):
    served = {"site": "a"}

    def answer(asked):
        data = record(f"https://{served['site']}.example/", article("tea"))
        return (200, {"ETag": served["site"]}, data) if asked.path == "/a.warc" else None

    targets = [f"{(site := serve(answer)).url}a.warc", f"{site.url}dead.warc"]
    db.ingest(*targets, workers=1)
    assert db.ingest(*targets, workers=1).resumed == 1
    served["site"] = "b"
    assert db.ingest(*targets, workers=1).pages == 1


def test_archives_that_differ_only_in_their_queries_are_told_apart(db, serve):
    served = {f"/get.warc?id={name}": record(f"https://{name}.example/", article("tea")) for name in "ab"}
    site = serve(files(served))
    db.ingest(f"{site.url}get.warc?id=a", f"{site.url}dead.warc", workers=1)
    assert db.ingest(f"{site.url}get.warc?id=b", workers=1).pages == 1


@pytest.mark.parametrize("count", [1, 12])
def test_an_archive_without_pages_is_named_once_whatever_its_size(db, serve, caplog, count):
    noise = random.Random(0).randbytes
    data = b"".join(
        gzip.compress(record(f"https://a.example/{n}", noise(900), kind="conversion")) for n in range(count)
    )
    site = serve(files({"/a.warc.gz": warc("a"), "/b.warc.wet.gz": data}))
    db.ingest(f"{site.url}a.warc.gz", f"{site.url}b.warc.wet.gz", workers=1)
    assert caplog.messages == [f"skipped {site.url}b.warc.wet.gz: no HTML pages in this archive"]


@pytest.mark.parametrize("is_request_first", [True, False])
@pytest.mark.parametrize("size", [700, 811, 1500])
def test_no_span_parts_a_request_from_its_answer(tmp_path, monkeypatch, size, is_request_first):
    monkeypatch.setattr(spans, "SPAN_BYTES", size)
    pairs = (
        exchange(f"https://a.example/{n}", article(spelled(n)), "POST" if n % 3 else "GET") for n in range(18)
    )
    records = (one for pair in pairs for one in (pair if is_request_first else pair[::-1]))
    (path := tmp_path / "a.warc.gz").write_bytes(b"".join(map(gzip.compress, records)))
    found = [one.url for item in spans.Planner({}, True).spans(str(path)) for one in spans.read(item)[:-1]]
    assert found == [f"https://a.example/{n}" for n in range(0, 18, 3)]


@pytest.mark.parametrize(
    "unread", ["gone.warc", "gone.csv", "no-folder", "empty", "junk.warc", "junk.wacz", "junk.har"]
)
def test_the_exit_status_tells_of_an_archive_a_manifest_or_a_folder_that_was_not_read(
    run, db, tmp_path, unread
):
    (tmp_path / "a.warc.gz").write_bytes(warc("a", 2))
    (tmp_path / "empty").mkdir()
    for name in ("junk.warc", "junk.har"):
        (tmp_path / name).write_text("This is no archive.")
    (tmp_path / "junk.wacz").write_bytes(b"PK\x03\x04 and no more")
    ran = run("ingest", unread, "a.warc.gz", "--workers", 1)
    assert (ran.status, db.status().pages) == (1, 2) and f"left out {unread}" in ran.err


@pytest.mark.parametrize(("line", "status"), [("My archives", 0), ("b.warc", 1), ("b.warc.zst", 1)])
def test_the_exit_status_tells_of_a_lists_line_that_was_not_read(run, tmp_path, line, status):
    (tmp_path / "a.warc.gz").write_bytes(warc("a", 2))
    (tmp_path / "list.txt").write_text(f"{line}\na.warc.gz")
    assert run("ingest", "--list", "list.txt", "--workers", 1).status == status
