"""The pages that a person would call alike: by their markup, their shape and, if both are drawn, their look."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from pageshape.core import urls
from pageshape.errors import PageshapeError
from pageshape.features.arrays import Array
from pageshape.similarity import by_look, layout, nearest, shapes
from pageshape.store import pages, sites
from pageshape.store.conditions import Condition
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage

ALIKE = 0.6  # the score from which four pairs in five are of one kind
_BY_SHAPE = 0.9  # the most that it can give: only the same markup is wholly alike
_MARKUP_POWER = 3  # unrelated pages share a good part of their arrangements
_NEAR_IN_SHAPE = 1500  # candidates on each side of the page's key
_LOOKED_AT = 300  # of the best
_USUAL_LOOK, _LOOK_WEIGHT = 0.3, 0.6


def scores(
    store: Store,
    shingles: Array,
    shape: bytes | None,
    page: StoredPage | None,
    filters: Sequence[Condition] = (),
    limit: int = 0,
    but_site: str = "",
    also: Sequence[int] = (),
) -> dict[int, float]:
    """The likely neighbours' scores by page id, and `also` these pages'. `page` is the target, if it is stored."""
    ids = {*nearest.candidates(store, shingles, filters, limit), *also}
    if shape and len(ids) < pages.last_id(store):
        ids.update(pages.near_in_shape(store, shapes.key(shape), _NEAR_IN_SHAPE, but_site))
    found = nearest.by_layout(store, shingles, sorted(ids))
    if shape and (theirs := pages.shapes(store, found)):
        markup = np.array([found[one] for one in theirs])
        alike = _BY_SHAPE * shapes.similarities(shape, list(theirs.values()))
        found.update(zip(theirs, (1 - (1 - alike) * (1 - markup**_MARKUP_POWER)).tolist(), strict=True))
    return _with_looks(store, found, page) if page else found


def _with_looks(store: Store, found: Mapping[int, float], page: StoredPage) -> dict[int, float]:
    """A look that is more alike than usual raises a score, and one that is less lowers it."""
    looked = by_look.to_pages(store, page, nearest.best(found, _LOOKED_AT))
    shifts = {one: _LOOK_WEIGHT * (look - _USUAL_LOOK) for one, look in looked.items()}
    moved = {
        one: found[one] * (1 + shift * (1 if shift < 0 else 2 * (1 - found[one])))
        for one, shift in shifts.items()
    }
    return {**found, **moved}


def neighbours(store: Store, page: StoredPage, count: int) -> tuple[tuple[int, float], ...]:
    """Of a stored page, the best first."""
    shingles = layout.from_bytes(pages.layouts(store, [page.id])[page.id])
    found = scores(store, shingles, page.shape, page)
    found.pop(page.id, None)
    return tuple((one, round(found[one], 4)) for one in nearest.best(found, count) if found[one] >= ALIKE / 2)


def page_named(store: Store, address: str, kinds: Sequence[str]) -> StoredPage:
    """A stored page in any spelling. A site stands for a page of these kinds, or its front. Nothing is fetched."""
    url = urls.as_written(address) or address
    spellings = (pages.final(store, one) for one in (url, *pages.spelled_like(store, url)))
    row = next((one for one in spellings if one and one.state == "ok"), None)
    if urls.is_web(url) and urls.normalize(url) and urls.is_entry(url):
        site, host = urls.site_of(url), url.split("/")[2].removeprefix("www.")
        typical = None if row and row.category in kinds else sites.surest_of(store, site, kinds)
        row = typical or row or sites.front(store, site, host)
    if row is None:
        raise PageshapeError(
            f"{url} is not a stored page. Crawl or ingest it first, or use `pageshape similar {url}`"
        )
    return row
