"""The picture that stands for a page: its screenshot, its template's, or a guess. Each says which it is."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from pageshape import records
from pageshape.core.items import PageState
from pageshape.features.page import PageFeatures
from pageshape.store import events, looks, pages
from pageshape.store.looks import Look, Outcome
from pageshape.store.pages import StoredPage
from pageshape.web import views
from pageshape.web.connections import WebDatabase
from pageshape.web.wireframe import wireframe

_SHOT = Markup('<span class="shot"><img src="{}" alt="{}" loading="lazy" width="512" height="640">{}</span>')
_WIREFRAME = Markup(
    '<img class="sketch" src="/sketches/{}.svg?of={}" alt="A guess at the layout, from the HTML alone"'
    ' loading="lazy" width="240" height="300">'
)
_MARK = Markup('<span class="shot-mark">{}</span>')


def of_pages(db: WebDatabase, wanted: Iterable[str], embedded: bool = False) -> dict[str, Markup]:
    """By URL. `embedded` ones need no server. The others are asked for as they come into view."""
    found = {}
    for url in wanted:
        if (page := pages.find(db.store, url)) is None:
            continue
        if look := shown_for(db, page):
            found[url] = _screenshot(db, look, look.page != page.id, embedded)
        elif embedded:
            found[url] = Markup(wireframe_svg(pages.packed_features(db.store, page.id)))
        elif page.state == PageState.OK:
            found[url] = _WIREFRAME.format(page.id, page.digest)
    return found


def shown_for(db: WebDatabase, page: StoredPage) -> Look | None:
    """Its drawing; or its template's, unless that is of another kind of page in the same frame."""
    look = looks.shown_for(db.store, page)
    if look is None or look.outcome == Outcome.FAILED:
        return None
    drawn = page if look.page == page.id else pages.by_ids(db.store, [look.page])[look.page]
    return look if drawn.category == page.category else None


@lru_cache(maxsize=1000)
def wireframe_svg(features: bytes) -> str:
    """As SVG, from a page's stored features. Empty if those are gone or damaged."""
    try:
        return wireframe(PageFeatures.from_bytes("", features).skeleton)
    except ValueError:
        return ""


class Pair(NamedTuple):
    url: str
    before: Markup
    after: Markup
    is_guess: bool = False


def before_and_after(db: WebDatabase, event: records.Event, embedded: bool = False) -> Pair | None:
    """The screenshots that show most of an event. Of a redesign that was not drawn, guesses."""
    examples = events.examples(event.details) if event.kind in ("redesign", "template") else []
    for example in sorted(examples, key=lambda one: -len(one.get("seen", ()))):
        before, after = (looks.get(db.store, example.get(f"look_{side}")) for side in ("before", "after"))
        if event.kind == "template" and (page := pages.find(db.store, example["url"])):
            before, after = looks.around_time(db.store, page.id, event.began_at)
            if after and after.shows_at > event.detected_at:  # it may show a later change
                continue
        if before and after:
            return Pair(
                example["url"],
                _screenshot(db, before, False, embedded),
                _screenshot(db, after, False, embedded),
            )
    # After new stylesheets, the HTML would give the same guess twice.
    if event.kind != "redesign" or examples[0].get("cause") == "stylesheets":
        return None
    guesses = [Markup(wireframe(skeleton)) for skeleton in views.before_and_after(db, event)]
    return Pair(examples[0]["url"], guesses[0], guesses[1], is_guess=True) if guesses else None


def _screenshot(db: WebDatabase, look: Look, is_inherited: bool, embedded: bool) -> Markup:
    source, what, mark = f"/screenshots/{look.id}.webp", "Screenshot of the page", ""
    if embedded:
        source = f"data:image/webp;base64,{base64.b64encode(looks.screenshot(db.store, look.id)).decode()}"
    if is_inherited:
        what, mark = "Screenshot of another page of the same template", "from its template"
    elif look.outcome == Outcome.UNSTYLED:
        what, mark = "Screenshot of the page without its stylesheets", "stylesheets missing"
    return _SHOT.format(source, what, _MARK.format(mark) if mark else "")
