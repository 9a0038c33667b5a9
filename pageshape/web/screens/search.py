"""Finding pages: by words, by a page, and by a screenshot."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated
from weakref import WeakValueDictionary

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.requests import ClientDisconnect

from pageshape.browsing import TAG_CLASSES
from pageshape.browsing.crawl import why_not_looking
from pageshape.errors import PageshapeError, UsageError
from pageshape.web import pictures
from pageshape.web.forms import Form, Paging, go_back
from pageshape.web.rendering import respond, status_of
from pageshape.web.screens.crawl import form_values
from pageshape.web.shared import shared
from pageshape.web.uploads import Picture

router = APIRouter(include_in_schema=False)
PAGE_SIZE, LAST_PAGE = 24, 200
EXAMPLES = (
    "looks like a newspaper",
    "just a collection of links",
    "dark background",
    "sidebar on the left",
    "forum with code blocks",
    "shop without video",
    "text-heavy with no images",
)
REFINEMENTS = (
    "with images",
    "with tables",
    "with code blocks",
    "with forms",
    "with a sidebar",
    "without video",
    "text-heavy",
    "link-heavy",
)
LOOK_REFINEMENTS = (
    "dark",
    "single column",
    "sidebar on the left",
    "big picture at the top",
    "grid of cards",
    "serif",
)
SLIDERS = ("layout", *TAG_CLASSES)
_turns: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()


@router.get("/")
def search(
    request: Request,
    q: str = "",
    sites: bool = False,
    page: Annotated[int, Query(ge=1, le=LAST_PAGE)] = 1,
    near: bool = False,
) -> Response:
    paging, box = Paging(page, PAGE_SIZE), {"q": q, "sites": sites}
    with shared(request).reading() as db:
        if not q.strip():
            hits = db.browse.categories.one_of_each()
            if not db.browse.pages.last_id():
                return respond(request, "start", running=db.browse.crawl.is_running(), form=form_values(db))
            drawn = pictures.of_pages(db, (hit.url for hit in hits))
            running = db.browse.crawl.is_running()
            return respond(
                request, "home", hits=hits, pictures=drawn, examples=EXAMPLES, running=running, **box
            )
        try:
            results = db.search(q, sites=sites, limit=paging.slice.stop + 1, near=near, facets=True)
        except PageshapeError as error:
            return respond(
                request, "search", status_of(error), results=None, job=None, problem=str(error), **box
            )
        hits, site_hits = results.pages[paging.slice], results.sites[paging.slice]
        fronts = db.browse.sites.fronts([hit.site for hit in site_hits])
        drawn = pictures.of_pages(db, [*(hit.url for hit in hits), *fronts.values()])
        refinements = (*(LOOK_REFINEMENTS if db.browse.pictures.any_drawn() else ()), *REFINEMENTS)
    return respond(
        request, "search", page=page, last_page=LAST_PAGE, near=near, results=results,
        job=shared(request).drawing.of(q), why_not_looking=results.undrawn and why_not_looking(),
        hits=hits, site_hits=site_hits, fronts=fronts, pictures=drawn,
        more=len(results.pages or results.sites) > paging.slice.stop,
        refinements=[words for words in refinements if words.split()[-1] not in q.lower()], **box,
    )  # fmt: skip


@router.post("/look")
def draw(request: Request, form: Form) -> Response:
    """Start to draw the stored page at `url`, or those that the search `q` can neither find nor rule out."""
    state, url = shared(request), form.get("url", "")
    if url and not state.options.trusts_seeds:  # to name a page is to trust its host
        raise UsageError("on this server a single page can be drawn only with `pageshape look URL`")
    with state.reading() as db:
        state.drawing.start(form.get("q", ""), url and db.browse.pages.stored_url(url))
    return go_back(request, form.get("back", "/"))


async def _in_turn(request: Request) -> AsyncIterator[None]:
    """One visitor's weighings of one page run one at a time, and those that they have given up on not at all."""
    parameters = request.query_params
    if len(parameters) < 2:
        yield
        return
    key = request.client and request.client.host, request.headers.get("user-agent"), parameters.get("url")
    async with _turns.setdefault(key, asyncio.Lock()):
        if await request.is_disconnected():
            raise ClientDisconnect
        yield


@router.get("/similar", dependencies=[Depends(_in_turn)])
def similar(
    request: Request,
    url: str,
    query: str = "",
    per_site: bool = False,
    other_sites: bool = False,
    every_page: bool = False,
) -> Response:
    given = {name: request.query_params.get(name, "") for name in SLIDERS}
    weights = {
        name: min(int(text), 10) if text.isdecimal() and len(text) < 4 else 0 for name, text in given.items()
    }
    weights["layout"] = weights["layout"] if any(weights.values()) else 10
    mix: dict[str, float] = {
        name: notches**2 for name, notches in weights.items()
    }  # so the first notches are fine ones
    mix["query"] = sum(mix.values()) / 4 * bool(query.strip())
    with shared(request).reading() as db:
        url = db.browse.pages.stored_url(url)
        hits = db.similar(
            url,
            weights=mix,
            query=query,
            one_per_site=per_site,
            one_per_template=not every_page,
            other_sites=other_sites,
            limit=PAGE_SIZE,
        )
        hits = [hit for hit in hits if hit.score > 0]
        drawn = pictures.of_pages(db, [url, *(hit.url for hit in hits)])
    return respond(
        request,
        "similar",
        url=url,
        weights=weights,
        query=query,
        per_site=per_site,
        other_sites=other_sites,
        every_page=every_page,
        hits=hits,
        pictures=drawn,
    )


@router.get("/alike")
def alike(request: Request, url: str = "") -> Response:
    """By look. With no `url` it only offers to take a screenshot."""
    with shared(request).reading() as db:
        url = url and db.browse.pages.stored_url(url)
        hits = db.similar(url, by="look", limit=PAGE_SIZE) if url else []
        drawn = pictures.of_pages(db, [url, *(hit.url for hit in hits)])
    return respond(request, "alike", url=url, is_upload=False, hits=hits, pictures=drawn)


@router.post("/alike")
def alike_to_upload(request: Request, picture: Picture) -> Response:
    with shared(request).reading() as db:
        hits = db.browse.pictures.pages_like(picture, PAGE_SIZE)
        drawn = pictures.of_pages(db, [hit.url for hit in hits])
    return respond(request, "alike", url="", is_upload=True, hits=hits, pictures=drawn)
