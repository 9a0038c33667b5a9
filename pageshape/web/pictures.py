"""Pages' pictures as HTML. Each says whether it is a screenshot, the template's, or a guess."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from typing import NamedTuple

from markupsafe import Markup

from pageshape import records
from pageshape.browsing.pictures import Screenshot
from pageshape.core.items import PageState
from pageshape.database import Database

_SHOT = Markup('<span class="shot"><img src="{}" alt="{}" loading="lazy" width="512" height="640">{}</span>')
_WIREFRAME = Markup(
    '<img class="sketch" src="/sketches/{}.svg?of={}" alt="A guess at the layout, from the HTML alone"'
    ' loading="lazy" width="240" height="300">'
)
_MARK = Markup('<span class="shot-mark">{}</span>')


def of_pages(db: Database, wanted: Iterable[str], embedded: bool = False) -> dict[str, Markup]:
    """Return a picture for each stored URL. `embedded` ones need no server; the others load as they come into view."""
    browse, found = db.browse, {}
    for url in wanted:
        if (page := browse.pages.find(url)) is None:
            continue
        if shot := browse.pictures.screenshot_for(page):
            found[url] = _markup(db, shot, embedded)
        elif embedded:
            found[url] = _markup(db, browse.pictures.wireframe(page.id), embedded)
        elif page.state == PageState.OK:
            found[url] = _WIREFRAME.format(page.id, page.digest)
    return found


class Pair(NamedTuple):
    url: str
    before: Markup
    after: Markup
    is_guess: bool
    is_alike: bool


def before_and_after(db: Database, event: records.Event, embedded: bool = False) -> Pair | None:
    if (change := db.browse.pictures.of_event(event)) is None:
        return None
    before, after = (_markup(db, one, embedded) for one in (change.before, change.after))
    return Pair(
        change.url, before, after, isinstance(change.before, str), db.browse.pictures.look_alike(change)
    )


def _markup(db: Database, picture: Screenshot | str, embedded: bool) -> Markup:
    if isinstance(picture, str):  # a wireframe
        return Markup(picture)
    source, what, mark = f"/screenshots/{picture.id}.webp", "Screenshot of the page", ""
    if embedded:
        source = f"data:image/webp;base64,{base64.b64encode(db.browse.pictures.image(picture.id)).decode()}"
    if picture.is_inherited:
        what, mark = "Screenshot of another page of the same template", "from its template"
    elif picture.is_unstyled:
        what, mark = "Screenshot of the page without its stylesheets", "stylesheets missing"
    return _SHOT.format(source, what, _MARK.format(mark) if mark else "")
