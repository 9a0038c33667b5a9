"""Delivery: the queues, redirects, and the chats."""

import json
import socket
import time
from types import SimpleNamespace

import pytest
import requests

from pageshape.drift import alerts, channels
from pageshape.records import Event
from tests.samples import captures, page

HOME = page("Home")
EVENT = Event(
    1, "template", None, "a.example", "", "", "@everyone <!channel> <users/all> <at>Ann</at>", False, {}
)
LINK = "https://shapes.example/event?id=1"


@pytest.fixture
def outage(ingest):
    """Raise an `unavailable` event, and then a `recovered` one."""
    return lambda: ingest(captures("https://a.example/", HOME, 500, 500, HOME))


def kinds(site):
    return [json.loads(one.body)["kind"] for one in site.log]


def test_each_receiver_gets_its_alerts_in_order_whatever_the_others_do(db, serve, outage):
    dead, late, good = serve({"/": (410, {}, "")}), serve({"/secret": (503, {}, "")}), serve({"/": "ok"})
    for url in (dead.url, dead.url.replace("//", "//bob:p%E2%82%ACss@"), f"{late.url}secret", good.url):
        db.add_receiver(url)
    outage()
    assert kinds(good) == ["unavailable", "recovered"] and set(kinds(late)) == {"unavailable"}
    assert [one.unsent for one in db.receivers()] == [2, 2, 2, 0] and "secret" not in str(db.receivers())
    late.pages["/secret"] = "thanks"
    assert db.send_alerts() == (2, 4) and kinds(late)[-2:] == ["unavailable", "recovered"]


def test_retry_after_is_waited_out_even_when_told_to_send(db, serve, outage):
    hook = serve({"/": (429, {"Retry-After": "600"}, "")})
    db.add_receiver(hook.url)
    outage()
    hook.pages["/"] = "ok"
    assert db.send_alerts() == (0, 2) and len(hook.log) == 1
    assert alerts.deliver(db._store, lambda: time.time() + 601) == (2, 0)


@pytest.mark.parametrize(
    ("status", "to", "posts", "problem"),
    [
        (301, "/new", ["/hook", "/new"], ""),
        (307, "/new", ["/hook", "/new"], ""),
        (302, "/hook/", ["/hook", "/hook/"], ""),
        (302, "/new", ["/hook"], ""),
        (302, "/login", ["/hook"], "HTTP 302, to a sign-in page"),
        (308, "/hook", ["/hook"] * 6, "too many redirects"),
    ],
)
def test_a_redirect_is_a_move_or_a_receipt(db, serve, status, to, posts, problem):
    hook = serve({"/hook": (status, {"Location": to}, ""), "/new": "ok", "/hook/": "ok"})
    db.add_receiver(f"{hook.url}hook")
    assert [one.problem for one in db.test_receivers()] == [problem]
    assert [one.path for one in hook.log] == posts and all(one.body for one in hook.log)


@pytest.mark.parametrize("target", ["http://hooks.example/a", "https://inside.example/a"])
def test_a_redirect_never_leads_to_plain_http_or_into_a_private_network(monkeypatch, target):
    posted, addresses = [], {"hooks.example": "93.184.216.34", "inside.example": "10.0.0.7"}

    def post(url, *body, **options):
        posted.append(url)
        answer = requests.Response()
        answer.status_code, answer.headers["Location"], answer._content_consumed = 307, target, True
        return answer

    monkeypatch.setattr(requests, "post", post)
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, port: [(0, 0, 0, "", (addresses[host], 0))])
    assert "less safe" in channels.send("https://hooks.example/a", EVENT, LINK).problem and len(posted) == 1


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (f"https://hooks.slack.com/services/T1JJ3T3L2/B1BRTD4JD/{'a' * 24}", "attachments"),
        (f"https://discord.com/api/webhooks/123456789012345678/{'a' * 68}", "content"),
        (f"https://ptb.discord.com/api/v10/webhooks/123456789012345678/{'a' * 68}", "content"),
        (
            f"https://prod-1.westus.logic.azure.com:443/workflows/{'a' * 32}/triggers/manual/paths/invoke"
            "?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=abc",
            "attachments",
        ),
        ("https://chat.googleapis.com/v1/spaces/AAAA/messages?key=kkk&token=ttt", "text"),
    ],
    ids=["Slack", "Discord", "Discord's other host", "Teams", "Google Chat"],
)
def test_a_chats_own_url_gets_a_message_with_the_link_and_no_mention(monkeypatch, url, key):
    sent = []

    def request(session, method, url, data=None, **options):
        sent.append(json.loads(data))
        return SimpleNamespace(status_code=200, content=b"ok", text="ok", headers={})

    monkeypatch.setattr(requests.Session, "request", request)
    assert channels.kind_of(url) == "apprise" and channels.send(url, EVENT, LINK) is None
    text = json.dumps(sent[0][key], ensure_ascii=False)
    assert LINK in text and "everyone" in text and "@everyone" not in text and "<" not in text


def test_a_url_that_only_looks_like_a_chats_is_taken_with_a_warning(run, serve):
    assert "Discord" in run("alerts", "add", f"{serve({}).url}api/webhooks/123/abc").err


def test_an_alert_links_to_its_event_where_the_interface_was_last_served(db, serve, outage):
    hook, chat = serve({"/": "ok"}), serve({"/": "ok"})
    db.add_receiver(hook.url)
    db.add_receiver(f"json://{chat.name}/")
    alerts.note_address(db._store, "https://shapes.example/", is_given=True)
    alerts.note_address(db._store, "http://127.0.0.1:5000", is_given=False)
    outage()
    body = json.loads(hook.log[0].body)
    assert (
        body["link"] == LINK
        and body["text"].endswith(LINK)
        and (body["host"], body["severity"]) == ("a.example", "high")
    )
    assert json.loads(chat.log[0].body)["message"].endswith(LINK)


def test_the_sample_says_which_receivers_work_and_queues_nothing(db, run, serve):
    assert run("alerts", "test").status == 1
    for site in (serve({"/": "ok"}), serve({"/": (500, {}, "")})):
        db.add_receiver(site.url)
    tried = run("alerts", "test")
    assert tried.status == 1 and "it took the sample" in tried.err and "failed (HTTP 500)" in tried.err
    assert run("alerts", "test", 1).status == 0 and db.status().unsent_alerts == 0


def test_an_event_stays_new_until_it_has_been_shown(db, outage):
    def full_disk(events):
        raise OSError("no space left")

    outage()
    with pytest.raises(OSError, match="no space"):
        db.drift(new=True, show=full_disk)
    assert [len(db.drift(new=True)) for _ in range(2)] == [2, 0]
