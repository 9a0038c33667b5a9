import gzip
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pageshape import PageshapeError
from pageshape.core import credentials
from tests.samples import article, moved, page, record, tree

LOCKED = "http://ann:hunter2@127.0.0.1:9"


def files_with(folder, *words):
    return [
        one.name
        for one in folder.iterdir()
        if one.is_file() and any(word in one.read_bytes() for word in words)
    ]


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@given(st.text("aZ9/#?@:%!$&", min_size=1, max_size=12), st.sampled_from(["https://", "ftp://", ""]))
def test_a_password_is_hidden_whatever_it_holds(middle, scheme):
    said = credentials.hide(f"skipped {scheme}ann:x{middle}hunter2@example.com/a: no")
    assert said == f"skipped {scheme}***@example.com/a: no"


@pytest.mark.parametrize(
    "text",
    [
        "https://a.example:81/@ann?page=2&key=x",
        "mailto:ann@a.example",
        "127.0.0.1:80/u/@ann",
        "file:///a:b@c",
    ],
)
def test_what_is_no_secret_is_left_readable(text):
    assert credentials.hide(text) == text


@pytest.mark.parametrize(
    "url", [f"{LOCKED}/a", "ann:hunter2@a.example", "ftp://ann:hunter2@a.example/a", "http://ann:hunter2/@[/"]
)
def test_no_command_repeats_a_password(filled, run, url):
    commands = [
        *(["html"], ["screenshot"], ["site"], ["templates"], ["forget"], ["readmit"], ["delete", "--yes"]),
        *(["delete", "--site"], ["seeds", "remove"], ["seeds", "add"], ["status"]),
        *(["alerts", "remove"], ["crawl", "--depth"], ["drift", "--site"], ["merge"]),
    ]
    if not url.startswith(LOCKED):  # nothing is fetched
        commands += [
            ["classify"],
            ["classify", "--json"],
            ["ingest"],
            ["learn", "x"],
            ["similar"],
            ["alerts", "add"],
        ]
    if "://" in url:  # anything else is words to a search
        commands.append(["search", "like"])
    said = {" ".join(command): run(*command, url) for command in commands}
    assert {name: ran for name, ran in said.items() if "hunter2" in ran.out + ran.err} == {}
    filled.close()
    assert files_with(filled.path.parent, b"hunter2") == []


@pytest.mark.parametrize(
    "text",
    [
        '[headers]\nAuthorization = ["Bearer hunter2"]',
        '[headers]\nAuthorization = "Bearer hunter2\\n"',
        '[headers]\n"Authorization: Bearer hunter2" = ""',
        'headers = "Authorization: hunter2"',
        '[site_headers.example.com]\nCookie = "hunter2"',
        '[site_headers]\nCookie = "hunter2"',
        'proxy = ["http://ann:hunter2@proxy.example"]',
        'seeds = [{url = "hunter2"}]',
        '[scrapy]\nDEFAULT_REQUEST_HEADERS = "Cookie: hunter2"',
        'scrapy = "HTTPAUTH_PASS=hunter2"',
    ],
)
def test_an_error_in_the_settings_does_not_quote_a_secret(db, tmp_path, text):
    (config := tmp_path / "c.toml").write_text(text)
    with pytest.raises(PageshapeError, match=r"headers|proxy|seeds|scrapy") as raised:
        db.crawl("127.0.0.1:9", config=config)
    assert "hunter2" not in str(raised.value)


def test_a_receiver_without_a_scheme_is_not_quoted(run):
    ran = run("alerts", "add", "hooks.example.com/services/hunter2")
    assert ran.status and "hunter2" not in ran.err


def test_an_archives_password_and_signature_reach_neither_the_log_nor_the_file(db, run, serve, tmp_path):
    data = gzip.compress(
        record("https://a.example/", article("tea")) + record("https://a.example/b", status=404)
    )
    site = serve(
        {
            "/a.warc.gz?Policy=SIGNED": data,
            "/list?Policy=SIGNED": "a.warc.gz\ngone.warc.gz\nhttp://b.example/?Policy=SIGNED",
        }
    )
    base = site.url.replace("//", "//bob:hunter2@")
    said = run(
        "ingest",
        "--list",
        f"{base}list?Policy=SIGNED",
        "--prefix",
        f"{base}?Policy=SIGNED",
        "--log-format",
        "json",
    ).err
    said += run("ingest", "--look", f"{base}a.warc.gz?Policy=SIGNED").err
    said += run("classify", f"{base}a.warc.gz?Policy=SIGNED").out
    assert (
        db.status().pages == 1 and "gone.warc.gz" in said and "hunter2" not in said and "SIGNED" not in said
    )
    db.close()
    assert files_with(tmp_path, b"hunter2", b"SIGNED") == []


def test_a_targets_password_is_used_and_one_in_a_redirect_is_dropped(db, run, serve, tmp_path):
    site = serve(lambda asked: pages.get(asked.path) if asked.headers["Authorization"] else (401, {}, ""))
    pages = {"/": moved(site.url.replace("//", "//eve:hunter3@") + "next"), "/next": page("Next")}
    ran = run("ingest", site.url.replace("//", "//ann:hunter2@"))
    assert [one.title for one in db.export()] == ["Next"] and "hunter" not in ran.err
    db.close()
    assert files_with(tmp_path, b"hunter") == []


def test_files_that_can_hold_secrets_are_private(db, serve, tmp_path, usual_umask):
    (old_backup := tmp_path / "copy.db").touch()
    (old_warc := tmp_path / "a.warc").touch()
    db.crawl(serve(tree(1)).url, delay=0, warc=old_warc)
    db.status()
    db.backup(old_backup)
    modes = {one.name: one.stat().st_mode & 0o077 for one in tmp_path.iterdir() if one.suffix != ".lock"}
    assert modes == dict.fromkeys(["test.db", "test.db-wal", "test.db-shm", "copy.db", "a.warc"], 0)


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o660, 0o660)])
def test_a_receiver_closes_a_database_that_all_can_read_and_leaves_no_trace(db, tmp_path, before, after):
    db.init()
    db.path.chmod(before)
    db.add_receiver("http://127.0.0.1:9/" + "hunter2" * 200)
    assert db.path.stat().st_mode & 0o777 == after
    db.remove_receiver("1")
    assert files_with(tmp_path, b"hunter2") == []
