"""Which drawing of a page a user means."""

from __future__ import annotations

from pageshape.errors import NotFoundError
from pageshape.features.visual import boxes
from pageshape.operations.versions import example_of
from pageshape.records import Box, Screenshot
from pageshape.store import looks, pages
from pageshape.store.connection import Store
from pageshape.store.looks import Look, Outcome


def of_page(store: Store, url: str) -> Screenshot:
    if (page := pages.final(store, url)) is None:
        raise NotFoundError(f"{url} is not a stored page; `pageshape export` lists them")
    look = looks.shown_for(store, page)
    if look is None:
        raise NotFoundError(f"{url} has not been drawn; `pageshape look {url}` does that")
    if look.outcome == Outcome.FAILED:
        raise NotFoundError(f"{url} could not be drawn: {look.problem}")
    return _record(store, look, inherited=look.page != page.id)


def around_event(store: Store, url: str, number: int, side: str) -> Screenshot:
    """Return a page's screenshot from "before" or "after" an event."""
    if (look := looks.get(store, example_of(store, url, number).get(f"look_{side}"))) is None:
        raise NotFoundError(f"no drawing of {url} from {side} event {number} is kept")
    return _record(store, look, inherited=False)


def _record(store: Store, look: Look, inherited: bool) -> Screenshot:
    shown = boxes.unpack(looks.boxes(store, look.id))
    return Screenshot(
        look.id,
        look.url,
        inherited,
        look.outcome == Outcome.UNSTYLED,
        look.shows_at,
        looks.screenshot(store, look.id),
        [Box(box.kind, box.x, box.y, box.width, box.height, box.colour) for box in shown],
    )
