"""Jinja, set up so that whatever came from a page is escaped."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from pageshape.browsing.events import MIN_SITES
from pageshape.core import doubt, times, urls
from pageshape.errors import NotFoundError
from pageshape.web import charts, findings, wording
from pageshape.web.shared import shared

# A command in a message is between backticks, or else ends it after a colon.
_COMMAND = re.compile(r"`(pageshape [^`]+)`|(?<=: )(pageshape [a-z]+ .+)$")


def link(path: str, /, **parameters: Any) -> str:
    given = {
        name: value for name, value in parameters.items() if value not in (None, "") and value is not False
    }
    return f"{path}?{urlencode(given)}" if given else path


def with_database(message: str, path: Path) -> str:
    """Each command in it gets `--db`, and backticks.

    >>> with_database("To teach it: pageshape learn NAME a.html", Path("/my crawl.db"))
    "To teach it: `pageshape learn NAME a.html --db '/my crawl.db'`"
    """

    def complete(found: re.Match[str]) -> str:
        return f"`{found[1] or found[2]} --db {shlex.quote(str(path))}`"

    return _COMMAND.sub(complete, message)


@pass_context
def _message(context: Context, text: str) -> Markup:
    """What is between backticks is shown as code."""
    pieces = enumerate(with_database(text, context["database"]).split("`"))
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if place % 2 else piece for place, piece in pieces
    )


environment = Environment(
    loader=PackageLoader("pageshape.web"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
    auto_reload=False,
)
environment.globals |= {
    "link": link,
    "charts": charts,
    "least_sites": MIN_SITES,
    "doubt": doubt,
    "easy_clicks": findings.EASY_CLICKS,
}
environment.tests["web"] = urls.is_web
environment.filters |= {
    "message": _message,
    "sentence": wording.sentence,
    "quoted": lambda url: shlex.quote(url.replace("`", "%60")),
    "in_words": findings.in_words,
    "count": wording.count,
    "day": wording.day,
    "event_kind": wording.event_kind,
    "number": "{:,.0f}".format,
    "percent": "{:.0%}".format,
    "duration": times.describe,
    "moment": wording.moment,
    "http_in_words": wording.http_in_words,
    "host": urls.origin,
    "path": lambda url: unquote(url[len(urls.origin(url)) :]),
    "short": lambda url: url.partition("://")[2].removeprefix("www."),
}


def status_of(error: Exception) -> int:
    return 404 if isinstance(error, NotFoundError) else 400


def respond(request: Request, screen: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    state, parameters = shared(request), dict(request.query_params)
    said = state.messages.get(parameters.pop("said", ""))
    values |= {
        "screen": screen,
        "here": link(request.url.path, **parameters),
        "with_changed": lambda **changed: link(request.url.path, **(parameters | changed)),
        "said": said,
        "database": state.path,
        "read_only": state.options.read_only,
        "standalone": False,
    }
    return HTMLResponse(environment.get_template(f"{screen}.html").render(values), status)
