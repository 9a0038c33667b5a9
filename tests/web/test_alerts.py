import json
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from pageshape.core import urls
from pageshape.demo import sites
from pageshape.drift import channels
from tests.samples import captures
from tests.servers import unused_port
from tests.web.visiting import client, fake_resolver, text_of


@pytest.fixture
def mailbox():
    """A mail server that wants a password. Gives its URL and what it has got."""
    got = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            got.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
            return "250 OK"

    port = unused_port()
    server = Controller(
        Handler(),
        hostname="127.0.0.1",
        port=port,
        auth_require_tls=False,
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"s3cret", handled=False),
    )
    server.start()
    yield f"mailto://ann:s3cret@127.0.0.1:{port}?from=pageshape@a.example&to=ops@a.example", got
    server.stop()


def test_a_redesign_arrives_by_mail_and_a_wrong_password_is_told(db, ingest, mailbox):
    url, got = mailbox
    db.init()
    web = client(db)
    assert "s3cret" not in web.post("/alerts", data={"receiver": url}).text
    assert "took the test" in text_of(web.post("/alerts/test", data={"id": 1}), "#toast")
    ingest(captures("https://paper.example/", *(sites.newspaper(one)["/"] for one in (0, 1, 1))))
    (_, test), (to, mail) = got
    assert "test" in test["Subject"] and to == ["ops@a.example"]
    assert mail["Subject"] == "pageshape: redesign paper.example"
    assert "/event?id=1" in mail.get_body(["plain"]).get_content()
    web.post("/alerts", data={"receiver": url.replace("s3cret", "wrong")})
    assert "did not get to" in text_of(web.post("/alerts/test", data={"id": 2}))


def test_a_webhook_is_added_tested_and_removed(db, serve):
    db.init()
    web, hook = client(db), serve(lambda asked: "ok")
    assert "neither" in text_of(web.post("/alerts", data={"receiver": "nonsense"}))
    web.post("/alerts", data={"receiver": f"{hook.url}secret", "everything": "on"})
    web.post("/alerts/test", data={"id": 1})
    assert json.loads(hook.log[0].body)["kind"] == "test" and db.receivers()[0].takes_all
    assert "Nobody is told" in text_of(web.post("/alerts/remove", data={"id": 1}))


@pytest.fixture
def exposed(db, monkeypatch):
    """Nothing is looked up, and nothing is sent."""
    names, sent = {"intranet.example": ["10.0.0.5"]}, []
    monkeypatch.setattr(urls, "addresses_of", fake_resolver(names))
    monkeypatch.setattr(channels, "_post", lambda url, body: sent.append(url))
    db.init()
    web = client(db, host="0.0.0.0", token="t")
    web.headers["Authorization"] = "Bearer t"
    return web, names, sent


@pytest.mark.parametrize(
    "url",
    [
        "http://10.0.0.5/hook",
        "https://intranet.example/hook",
        "json://intranet.example/",
        "mailto://a:b@intranet.example?to=x@a.example",
        "mailto://a:b@a.example?smtp=intranet.example",
        "mailto://a:b@a.example?pgpkey=/etc/key",
    ],
)
def test_a_server_that_others_reach_takes_no_private_receiver(db, exposed, url):
    assert exposed[0].post("/alerts", data={"receiver": url}).status_code == 400 and not db.receivers()


def test_a_visitors_receiver_is_not_sent_to_once_its_name_is_private(db, exposed):
    web, names, sent = exposed
    web.post("/alerts", data={"receiver": "https://hooks.example/a"})
    assert not db.test_receivers()[0].problem
    names["hooks.example"] = ["10.0.0.5"]
    assert "private address" in db.test_receivers()[0].problem and len(sent) == 1
