"""What the screens' forms have in common: their fields, the way back, and pages of a long list."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from pageshape.web.rendering import link
from pageshape.web.shared import shared
from pageshape.web.uploads import limited

_MAX_FORM = 1 << 20
_WITH_FORMS = (
    "/",
    "/alerts",
    "/groups",
    "/page",
    "/teach",
    "/labels",
    "/examples",
    "/drift",
    "/event",
    "/crawl",
    "/site",
    "/sites",
)
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


async def _fields(request: Request) -> dict[str, str]:
    body = b"".join([part async for part in limited(request, _MAX_FORM, "a form")])
    # An error shows them again.
    request.state.form = fields = dict(parse_qsl(body.decode("utf-8", "replace")))
    return fields


Form = Annotated[dict[str, str], Depends(_fields)]


def go_back(request: Request, back: str, message: str = "", **changed: object) -> Response:
    """Only ever to one of our own screens, which shows the message."""
    path, _, query = back.partition("?")
    said = message and shared(request).messages.add(message)
    parameters = {**dict(parse_qsl(query)), **changed, "said": said}
    return RedirectResponse(link(path, **parameters) if path in _WITH_FORMS else "/", 303)


@dataclass(frozen=True)
class Paging:
    number: int
    size: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def slice(self) -> slice:
        return slice(self.offset, self.offset + self.size)


def host_in(typed: str) -> str:
    """Return what to filter sites or hosts by, for a part of a name, a host or any URL.

    >>> host_in(" https://WWW.Example.org/a?b "), host_in("docs.example.org/a"), host_in("Exam")
    ('example.org', 'docs.example.org', 'exam')
    """
    return re.sub(r"^(?:\w+://)?(?:www\.)?|[/?#].*", "", typed.strip().lower())
