"""The pages that a search for a look can neither find nor rule out, as they have not been drawn."""

from __future__ import annotations

import shlex

from pageshape.store import looks as stored_looks
from pageshape.store import pages, searching
from pageshape.store.conditions import Drawable, Request
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage

MOST_DRAWN = 200  # pages, at one time
_CONSIDERED = 20 * MOST_DRAWN


def count(store: Store, request: Request) -> int:
    """In a large database it is an estimate."""
    if not searching.looks_in([*request.required, *request.wanted]):
        return 0
    rows, scale = searching.counts(store, searching.undrawn(request))
    found = scale * sum(row.pages for row in rows)
    return int(found if scale == 1 else float(f"{found:.2g}"))


def can_draw(store: Store, request: Request) -> bool:
    return bool(searching.matching(store, [*searching.undrawn(request).required, Drawable()], 1))


def notes(store: Store, request: Request, number: int, words: str) -> list[str]:
    """Say that so many pages are unknown, and what can be done about it."""
    if not number:
        return []
    subject = "1 page may match, but has" if number == 1 else f"{number:,} pages may match, but have"
    if not can_draw(store, request):
        return [f"{subject} no known look: stylesheets or HTML are missing, or drawing failed."]
    command = f"pageshape look --search {shlex.quote(' '.join(words.replace('`', ' ').split()))}"
    return [f"{subject} not been drawn. `{command}` draws the likeliest."]


def to_draw(store: Store, request: Request) -> list[StoredPage]:
    """Return the likeliest that can be drawn: one of each template, if its drawing would answer for the others."""
    looks = searching.looks_in([*request.required, *request.wanted])
    if not looks:
        return []
    likely = tuple(one.guess for one in looks if one.guess)
    possible = (*searching.undrawn(request).required, Drawable())
    ids = [one for more in (likely, ()) for one in searching.matching(store, [*possible, *more], _CONSIDERED)]
    rows, is_shared = pages.by_ids(store, ids), all(one.is_inherited for one in looks)
    chosen: dict[object, StoredPage] = {}
    for page in (rows[one] for one in ids):
        stands_for_all = is_shared and page.template and not stored_looks.shown_for(store, page)
        chosen.setdefault((page.template, page.category) if stands_for_all else page.url, page)
        if len(chosen) == MOST_DRAWN:
            break
    return list(chosen.values())
