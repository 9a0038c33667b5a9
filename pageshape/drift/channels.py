"""Sending one event to one receiver: as JSON to a webhook, or through Apprise to a chat or a mailbox."""

from __future__ import annotations

import json
import logging
import re
import time
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import parse_qs, urljoin, urlsplit

from pageshape.core import VERSION, urls
from pageshape.core.messages import parse_retry_after
from pageshape.errors import UsageError
from pageshape.records import Event

log = logging.getLogger("pageshape")
logging.getLogger("apprise").disabled = True  # its messages quote the URLs

TIMEOUT = 10.0
WEBHOOK, APPRISE = "webhook", "apprise"
_MAX_REDIRECTS = 5
_SUMMARY_LENGTH = 1500  # in a message; Discord takes 2,000 characters
# The paths of the URLs that chat services hand out.
_CHAT_PATHS = {
    "Slack": r"/services/T\w+/B\w+/\w+",
    "Discord": r"/api(?:/v\d+)?/webhooks/\d+/[\w-]+",
    "Teams": r".*/workflows/[\w-]+/triggers/manual/paths/invoke",
    "Google Chat": r"/v1/spaces/[^/]+/messages",
}
_MAIL_OPTIONS = {"to", "cc", "bcc", "from", "name", "user", "pass", "smtp", "mode"}
_CHAT_OPTIONS = {"key", "token", "api-version", "sp", "sv", "sig", "thread_id"}
_OTHER_DISCORD = re.compile(r"^https://(?:ptb\.|canary\.)?discord(?:app)?\.com/api(?:/v\d+)?/", re.IGNORECASE)


@dataclass(frozen=True)
class Failure:
    problem: str
    retry_after: float | None = None


def kind_of(url: str) -> str:
    """Return how a new receiver is sent to. Raises `UsageError` if it cannot be."""
    if _apprise_channel(url):
        return APPRISE
    if not urls.normalize(url):
        raise UsageError(f"{redacted(url)} is neither an http(s) URL nor one that Apprise knows")
    if service := _chat_service(url):
        log.warning(
            "%s has the path of a %s webhook, but is not a whole URL as %s hands it out. So it gets the event as JSON,"
            " which that service may not show. Try it with `pageshape alerts test`",
            *(redacted(url), service, service),
        )
    return WEBHOOK


def redacted(url: str) -> str:
    """Receivers carry their secrets in the URL, so only scheme and host are ever shown."""
    if canonical := urls.normalize(url):
        return f"{urls.origin(canonical)}/…"
    scheme = re.match(r"[A-Za-z0-9+]{1,20}://", url)
    return f"{scheme[0]}/…" if scheme else "the address"


def unfit_for_guests(url: str) -> str:
    """Say why a visitor of a server that others can reach may not send to this, if so.

    Apprise has services on the machine itself, and options that name files or other hosts. So only some are open.
    """
    options, channel = set(parse_qs(urlsplit(url).query.replace(";", "&").lower())), _apprise_channel(url)
    if url.lower().startswith(("mailto://", "mailtos://")) and channel and options <= _MAIL_OPTIONS:
        host = channel[0].smtp_host
    elif urls.normalize(url) and (not channel or options <= _CHAT_OPTIONS):
        host = urls.hostname(urls.normalize(url) or "")
    else:
        return "only a webhook, a chat's URL or a plain mailto:// URL can be added here; use `pageshape alerts add`"
    if all(map(urls.is_public, urls.addresses_of(host))):
        return ""
    return f"{host} is a private address, and this server was not started with --allow-private"


def send(url: str, event: Event, link: str, is_guest: bool = False) -> Failure | None:
    """Returns None if the receiver has taken it."""
    if is_guest and (problem := unfit_for_guests(url)):
        return Failure(problem)
    text = f"{as_plain_text(event.summary[:_SUMMARY_LENGTH])}\n{link}"
    try:
        if channel := _apprise_channel(url):
            title = as_plain_text(
                f"pageshape: {event.kind} {event.host or event.site or event.category or ''}".strip()
            )
            # Called plain text, a chat's message would be escaped as Markdown, and its link with it.
            is_sent = channel.notify(
                title=title, body=text, body_format=None if _chat_service(url) else "text"
            )
            return None if is_sent else Failure("Apprise could not send it")
        return _post(url, json.dumps({**asdict(event), "text": text, "link": link}))
    except (
        Exception
    ) as error:  # whatever one receiver's URL makes a library raise, the others are still served
        return Failure(type(error).__name__)  # its text would repeat the URL


def as_plain_text(text: str) -> str:
    """Return text in which no chat finds a mention or a disguised link.

    >>> as_plain_text("<!channel> [a](b) https://a.example/@b"), "@here" in as_plain_text("@here")
    ('‹!channel› [a] (b) https://a.example/%40b', False)
    """
    text = re.sub(r"https?://\S+", lambda url: url[0].replace("@", "%40"), text)
    # Apprise makes a Slack mention of "!channel>" even without its opening bracket.
    text = text.replace("<", "‹").replace(">", "›")
    return text.replace("@", "@\N{ZERO WIDTH SPACE}").replace("](", "] (")


def _chat_service(url: str) -> str | None:
    path = urlsplit(url).path.rstrip("/")
    return next((name for name, pattern in _CHAT_PATHS.items() if re.fullmatch(pattern, path)), None)


def _apprise_channel(url: str) -> Any:
    """Return None for a URL that Apprise does not know, and for an http(s) URL that is no chat's."""
    if urls.normalize(url) and not _chat_service(url):
        return None
    import apprise

    channel = apprise.Apprise()
    return channel if channel.add(_OTHER_DISCORD.sub("https://discord.com/api/", url)) else None


def _post(url: str, body: str) -> Failure | None:
    """A redirect to another path with 302 or 303 leads to a receipt. Any other is followed with the same POST."""
    import requests

    headers = {"Content-Type": "application/json", "User-Agent": f"pageshape/{VERSION}"}
    for _ in range(_MAX_REDIRECTS + 1):
        with requests.post(
            url, body, headers=headers, timeout=TIMEOUT, allow_redirects=False, stream=True
        ) as answer:
            status, target = answer.status_code, urljoin(url, answer.headers.get("Location", ""))
        if 200 <= status < 300:
            return None
        if not answer.is_redirect:
            return Failure(
                f"HTTP {status}", parse_retry_after(answer.headers.get("Retry-After", ""), time.time())
            )
        if status in (302, 303) and urls.is_sign_in(target):
            return Failure(f"HTTP {status}, to a sign-in page")
        if status == 303 or (
            status == 302 and urlsplit(target).path.rstrip("/") != urlsplit(url).path.rstrip("/")
        ):
            return None
        if not _may_follow(url, target):
            return Failure(f"HTTP {status}, to a less safe address")
        url = target
    return Failure("too many redirects")


def _may_follow(url: str, target: str) -> bool:
    """Return False for a redirect from https to http, or from the public internet into a private network."""
    if not target.startswith(("https://", url[: url.index(":")].lower() + "://")):
        return False
    return urls.hostname(target) == urls.hostname(url) or not _is_public(url) or _is_public(target)


def _is_public(url: str) -> bool:
    return all(map(urls.is_public, urls.addresses_of(urls.hostname(url))))
