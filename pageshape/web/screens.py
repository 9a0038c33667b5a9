"""The HTML screens. Each one's whole state is in its URL."""

from collections import Counter
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from pageshape.api import views
from pageshape.errors import UsageError
from pageshape.features.tags import TAG_CLASSES
from pageshape.web.rendering import drift_values, link, respond, shared, sketches

router = APIRouter(include_in_schema=False)
PAGE_SIZE = 24
EXAMPLES = (
    "looks like a newspaper",
    "just a collection of links",
    "several unordered lists",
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
SLIDERS = ("layout", *TAG_CLASSES)
_FACETED = 240  # results that facets are counted over
Number = Annotated[int, Query(ge=1, le=200)]


async def _fields(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode("utf-8", "replace")))


Form = Annotated[dict[str, str], Depends(_fields)]


@router.get("/")
def search(request: Request, q: str = "", sites: bool = False, page: Number = 1) -> Response:
    shown = slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)
    with shared(request).reading() as db:
        results = (
            db.search(q, sites=sites, limit=max(_FACETED, shown.stop + 1)) if q.strip() else None
        )
        hits, site_hits = (
            (results.pages, results.sites) if results else (views.one_of_each(db, 2), [])
        )
        fronts = views.site_fronts(db, [hit.site for hit in site_hits[shown]])
        drawn = sketches(db, [*(hit.url for hit in hits[shown]), *fronts.values()])
    facets = {
        "categories": Counter(h.category for h in hits if h.category),
        "sites": Counter(h.site for h in hits),
    }
    found = len(hits or site_hits)
    return respond(
        request, "search", q=q, sites=sites, page=page, results=results, hits=hits[shown], site_hits=site_hits[shown],
        fronts=fronts, sketches=drawn, facets=facets, found=found, capped=found >= _FACETED, more=found > shown.stop,
        examples=EXAMPLES, refinements=[words for words in REFINEMENTS if words not in q],
    )  # fmt: skip


@router.get("/similar")
def similar(request: Request, url: str, query: str = "", per_site: bool = False) -> Response:
    given = {name: request.query_params.get(name, "") for name in SLIDERS}
    weights = {
        name: min(int(text), 10) if text.isdecimal() and len(text) < 4 else 0
        for name, text in given.items()
    }
    weights["layout"] = weights["layout"] if any(weights.values()) else 10
    mix = {**weights, "query": sum(weights.values()) / 4 * bool(query.strip())}
    with shared(request).reading() as db:
        url = views.stored_url(db, url)
        hits = db.similar(url, weights=mix, query=query, one_per_site=per_site, limit=PAGE_SIZE)
        drawn = sketches(db, [url, *(hit.url for hit in hits)])
    return respond(
        request,
        "similar",
        url=url,
        weights=weights,
        query=query,
        per_site=per_site,
        hits=hits,
        sketches=drawn,
    )


@router.get("/page")
def page(request: Request, url: str) -> Response:
    with shared(request).reading() as db:
        view = views.page_view(db, url)
        url = view.page.url
        hits = db.similar(views.stored_url(db, url), limit=6) if view.page.state == "ok" else []
        drawn, names = sketches(db, [url, *(hit.url for hit in hits)]), views.category_names(db)
    return respond(request, "page", view=view, hits=hits, sketches=drawn, names=names)


@router.get("/sites")
def sites(request: Request, page: Number = 1) -> Response:
    with shared(request).reading() as db:
        counts = list(views.largest_sites(db, page * PAGE_SIZE + 1).items())[
            (page - 1) * PAGE_SIZE :
        ]
        fronts = views.site_fronts(db, dict(counts))
        drawn = sketches(db, fronts.values())
    return respond(
        request,
        "sites",
        counts=counts[:PAGE_SIZE],
        fronts=fronts,
        sketches=drawn,
        page=page,
        more=len(counts) > PAGE_SIZE,
    )


@router.get("/site")
def site(request: Request, name: str) -> Response:
    with shared(request).reading() as db:
        profile = db.site(name)
        fronts = views.site_fronts(db, [hit.site for hit in profile.similar])
        drawn = sketches(
            db, [*(one.example for one in profile.templates[:PAGE_SIZE]), *fronts.values()]
        )
        events = db.drift(site=profile.site)
    return respond(
        request,
        "site",
        profile=profile,
        templates=profile.templates[:PAGE_SIZE],
        fronts=fronts,
        sketches=drawn,
        events=events,
    )


@router.get("/categories")
def categories(request: Request) -> Response:
    with shared(request).reading() as db:
        return respond(
            request, "categories", categories=db.categories(), matrix=db.category_distances()
        )


@router.get("/category")
def category(request: Request, name: str) -> Response:
    with shared(request).reading() as db:
        one = db.categories(name)[0]
        commonest = sorted(one.tags, key=lambda tag: -one.tags[tag]["mean"])[:14]
        tags = [{"tag": tag, **one.tags[tag]} for tag in commonest]
        heaviest = sorted(one.tags, key=lambda tag: -one.tags[tag]["weight"])[:5]
        hits = [hit for hit in views.one_of_each(db, 12) if hit.category == one.category]
        weights, drawn = (
            views.weights_over_time(db, one.category, heaviest),
            sketches(db, (hit.url for hit in hits)),
        )
    return respond(
        request, "category", category=one, tags=tags, weights=weights, hits=hits, sketches=drawn
    )


@router.get("/drift")
def drift(request: Request) -> Response:
    with shared(request).reading() as db:
        return respond(request, "drift", **drift_values(db))


@router.get("/teach")
def teach(
    request: Request, skip: Annotated[int, Query(ge=0, le=500)] = 0, taught: str = ""
) -> Response:
    with shared(request).reading() as db:
        queue = db.suggest(limit=skip + 7)[skip:]
        label = views.label_of(db, taught) if taught else None
        drawn, names = sketches(db, (page.url for page in queue)), views.category_names(db)
    return respond(
        request,
        "teach",
        queue=queue,
        skip=skip,
        taught=taught,
        label=label,
        sketches=drawn,
        names=names,
    )


@router.get("/crawl")
def crawl(request: Request) -> Response:
    with shared(request).reading() as db:
        return respond(request, "crawl", now=db.status(), seeds=db.seeds())


def _back(form: dict[str, str]) -> Response:
    """Only ever to one of our own screens."""
    path, _, query = form.get("back", "").partition("?")
    return RedirectResponse(
        link(path if path in ("/page", "/teach", "/drift") else "/", **dict(parse_qsl(query))), 303
    )


@router.post("/learn")
def learn(request: Request, form: Form) -> Response:
    with shared(request).teaching() as db:
        db.learn(form.get("category", ""), views.stored_url(db, form.get("url", "")))
    return _back(form)


@router.post("/forget")
def forget(request: Request, form: Form) -> Response:
    with shared(request).teaching() as db:
        db.forget(views.stored_url(db, form.get("url", "")))
    return _back(form)


@router.post("/accept")
def accept(request: Request, form: Form) -> Response:
    if not form.get("event", "").isdecimal():
        raise UsageError("an event is named by its number")
    with shared(request).reading() as db:
        db.accept(int(form["event"][:30]))
    return _back(form)
