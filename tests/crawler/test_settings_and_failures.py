import socket

import pytest
from scrapy import exceptions

from pageshape import UsageError
from pageshape.crawler.fetches import Failure, FetchRequest, FetchResult
from pageshape.crawler.outcomes import retry
from pageshape.crawler.scrapy.responses import read_failure
from pageshape.crawler.settings import make_settings
from tests.samples import page

REQUEST = FetchRequest("https://timeout.example/ssl-certificate-refused")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"delay": -1}, "delay: should be greater than or equal to 0, not -1"),
        ({"delay": "soon"}, "delay: 'soon' is not a duration"),
        ({"timeout": float("nan")}, "timeout: should be"),
        ({"depth": True}, "depth: should be a valid integer, not True"),
        ({"watch": "yes"}, "watch: should be a valid boolean"),
        ({"scope": "all"}, "scope: should be 'host', 'site' or 'web', not 'all'"),
        ({"include": ["a", "("]}, "include: '(' is not a regular expression"),
        ({"user_agent": "a\nb"}, "user_agent: expected one line of text"),
        ({"headers": {"X Y": "z"}}, "headers.X…: "),
        ({"site_headers": {"a.example": "Cookie"}}, "site_headers.a.example: "),
        ({"min_interval": "2h", "max_interval": "1h"}, "min_interval is longer than max_interval"),
    ],
)
def test_a_bad_setting_is_refused_by_name(values, message):
    with pytest.raises(UsageError) as refusal:
        make_settings(values)
    assert str(refusal.value).startswith(message)


def test_settings_are_taken_as_people_write_them(tmp_path):
    settings = make_settings(
        {"Max-Interval": "30m", "include": "a", "warc": tmp_path, "delay": 2, "focus": None}
    )
    assert (settings.min_interval, settings.max_interval, settings.delay) == (1800, 1800, 2)
    assert (list(settings.include), settings.warc) == (["a"], str(tmp_path))


@pytest.mark.parametrize(
    ("error", "failure", "is_retried"),
    [
        (socket.gaierror(-2, "unknown"), Failure.DNS, True),
        (exceptions.DownloadTimeoutError("ssl.example took too long"), Failure.TIMEOUT, True),
        (exceptions.DownloadConnectionRefusedError(), Failure.REFUSED, True),
        (exceptions.ResponseDataLossError(), Failure.CUT_SHORT, True),
        (exceptions.DownloadCancelledError(), Failure.TOO_LARGE, False),
        (ValueError("a certificate of size exceeded the timeout"), Failure.OTHER, True),
    ],
)
def test_a_failure_is_known_by_its_type_and_not_by_its_words(error, failure, is_retried):
    result = read_failure(REQUEST, error)
    assert (result.failure, retry.will_retry(result, 0), retry.will_retry(result, 2)) == (
        failure,
        is_retried,
        False,
    )


def test_a_failing_host_waits_longer_each_time_until_it_counts_as_down():
    steps = [
        retry.back_off(FetchResult(REQUEST, 0, 503), failures, 1.0, 3600) for failures in (0, 1, 10, 11, 12)
    ]
    assert [(step.pause, step.is_down) for step in steps] == [
        (1.5, False),
        (2, False),
        (5, False),
        (30, True),
        (60, True),
    ]


@pytest.mark.slow
def test_a_body_that_is_cut_short_or_a_connection_that_is_dropped_says_so(db, serve):
    site = serve({"/": page("Home", "/short", "/dropped"), "/dropped": lambda asked: 1 / 0})
    site.pages["/short"] = (200, {"Content-Length": 999, "Connection": "close"}, "<p>")
    db.crawl(site.url, delay=0)
    assert {one.detail for one in db.export()} == {
        "",
        "the response was cut short",
        "the connection was dropped",
    }
