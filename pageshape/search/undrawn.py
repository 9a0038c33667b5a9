"""The pages that a search for a look can neither find nor rule out, as they have not been drawn."""

from __future__ import annotations

import shlex

from pageshape.store import pages, searching
from pageshape.store.conditions import Request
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


def notes(number: int, words: str) -> list[str]:
    subject = "1 page may match, but has" if number == 1 else f"{number:,} pages may match, but have"
    command = f"pageshape look --search {shlex.quote(' '.join(words.replace('`', ' ').split()))}"
    return [f"{subject} not been drawn. `{command}` draws the likeliest."] if number else []


def to_draw(store: Store, request: Request) -> list[StoredPage]:
    """Return the likeliest that can be drawn: one of each template, if its drawing would answer for the others."""
    looks = searching.looks_in([*request.required, *request.wanted])
    if not looks:
        return []
    likely = tuple(one.guess for one in looks if one.guess)
    possible = searching.undrawn(request).required
    ids = [one for more in (likely, ()) for one in searching.matching(store, [*possible, *more], _CONSIDERED)]
    rows, is_shared = pages.by_ids(store, ids), all(one.is_inherited for one in looks)
    chosen: dict[object, StoredPage] = {}
    for page in (rows[one] for one in ids):
        if page.html and not page.look:
            chosen.setdefault((is_shared and page.template) or page.url, page)
    return list(chosen.values())[:MOST_DRAWN]
