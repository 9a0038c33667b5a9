"""robots.txt (RFC 9309)."""

from __future__ import annotations

import math
import re

from protego import Protego
from w3lib.encoding import html_to_unicode

from pageshape.core.times import DAY

MAX_BYTES = 512 * 1024  # the RFC asks that at least 500 KiB be read
LIFETIME = DAY
LEAST_REDIRECTS = 5  # that the RFC asks to be followed

_NAME = r"[A-Za-z0-9_-]+(?:\.[A-Za-z][A-Za-z0-9_-]*)*"
_AGENT_LINE = re.compile(
    rf"(?:^|(?<=\r))[ \t]*user[- ]?agent(?:[ \t]*:|[ \t])[ \t]*({_NAME})[^\r\n]*",
    re.IGNORECASE | re.MULTILINE,
)


def product_token(user_agent: str) -> str:
    """
    >>> product_token("Mozilla/5.0 (compatible; AuditBot/2.1)"), product_token("Site2Map/1")
    ('auditbot', 'site2map')
    """
    name = re.search(rf"compatible; *({_NAME})", user_agent) or re.match(rf"\s*({_NAME})", user_agent)
    return name[1].lower() if name else "pageshape"


def is_unreachable(status: int) -> bool:
    """RFC 9309, section 2.3.1: a 5xx allows nothing and a 4xx allows all. A 429 means to wait."""
    return status >= 500 or status == 429


def decode(body: bytes) -> str:
    """UTF-8, unless a byte order mark says otherwise. A broken mark must not hide the first line."""
    return html_to_unicode("text/plain; charset=utf-8", body[:MAX_BYTES])[1].lstrip("\ufeff\ufffd")


class Rules:
    def __init__(self, text: str, user_agent: str) -> None:
        self.text = text
        self.token = product_token(user_agent)
        # Protego would take a group whose name is only part of ours, and miss one that adds a version.
        named = _AGENT_LINE.sub(
            lambda line: f"User-agent: {'us' if line[1].lower() == self.token else 'other'}", text
        )
        self._parsed = Protego.parse(named)
        delay = self._parsed.crawl_delay("us") or 0.0
        self.delay = min(max(delay, 0.0), DAY) if math.isfinite(delay) else 0.0
        self.sitemaps = list(self._parsed.sitemaps)

    def allow(self, url: str) -> bool:
        return not self.text or bool(self._parsed.can_fetch(url, "us"))
