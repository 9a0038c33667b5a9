"""The JSON API. Its OpenAPI document is at /openapi.json."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import StreamingResponse

from pageshape import records
from pageshape.browsing.pages import PageView
from pageshape.errors import NotFoundError
from pageshape.web import openapi
from pageshape.web.crawling import CrawlOrder, CrawlStart
from pageshape.web.shared import shared
from pageshape.web.uploads import Picture, ingest_archive
from pageshape.web.wording import count

router = APIRouter(prefix="/api", responses=openapi.PROBLEMS)
_ROWS_AT_ONCE = 50
Limit = Annotated[int, Query(ge=1, le=1000)]
Text = Annotated[str, Body(embed=True, max_length=100_000)]  # with a limit, it is checked to be Unicode too
MaybeText = Annotated[str | None, Body(max_length=100_000)]


@router.get("/search")
def search(
    request: Request, q: str, sites: bool = False, limit: Limit = 20, near: bool = False, facets: bool = False
) -> records.Results:
    """Pages or sites that fit a description in plain words."""
    with shared(request).reading() as db:
        return db.search(q, sites=sites, limit=limit, near=near, facets=facets)


@router.get("/similar")
def similar(
    request: Request,
    url: str,
    by: Literal["layout", "look", "content", "both"] = "layout",
    query: str = "",
    one_per_site: bool = False,
    limit: Limit = 10,
    other_sites: bool = False,
    one_per_template: bool = False,
) -> list[records.Hit]:
    """The stored pages nearest to a stored page."""
    with shared(request).reading() as db:
        return db.similar(
            db.browse.pages.stored_url(url),
            by=by,
            query=query,
            one_per_site=one_per_site,
            limit=limit,
            other_sites=other_sites,
            one_per_template=one_per_template,
        )


@router.post("/similar", openapi_extra=openapi.file_body("image/png", "image/jpeg", "image/webp"))
def similar_to_picture(request: Request, picture: Picture, limit: Limit = 10) -> list[records.Hit]:
    """The drawn pages that look most like a screenshot. The body is the PNG, JPEG or WebP itself."""
    with shared(request).reading() as db:
        return db.browse.pictures.pages_like(picture, limit)


@router.get("/page")
def page(request: Request, url: str) -> PageView:
    """A stored page, why it got its category, and its history."""
    with shared(request).with_model() as db:
        return db.browse.pages.view(url)


@router.get("/site")
def site(request: Request, name: str) -> records.SiteProfile:
    """A site's categories, templates, traits and similar sites."""
    with shared(request).reading() as db:
        return db.site(name)


@router.get("/templates")
def templates(request: Request, site: str | None = None) -> list[records.Template]:
    """The templates of every site or of one, with their URL patterns and parts."""
    with shared(request).reading() as db:
        return db.templates(site)


@router.get("/templates/{template}")
def template(request: Request, template: int) -> records.Template:
    """One template, also by a former id."""
    with shared(request).reading() as db:
        return db.template(template)


@router.post("/templates/{template}/name")
def rename_template(request: Request, template: int, name: Text) -> records.Template:
    """Give a template a name of your own. An empty one takes it back."""
    with shared(request).reading() as db:
        return db.rename_template(template, name)


@router.get("/scrape", response_model=list[dict[str, Any]])
def scrape(
    request: Request, site: str | None = None, template: str | None = None, records: bool = False
) -> Response:
    """Each stored page's title, date, author, price, text and your own fields; or with `records`, each record's."""

    def pieces() -> Iterator[str]:
        with shared(request).reading() as db:
            rows = map(json.dumps, db.scrape(site, template=template, records=records))
            yield f"[{next(rows, '')}"
            while part := list(islice(rows, _ROWS_AT_ONCE)):
                yield "".join(f",\n{row}" for row in part)
        yield "]"

    rest = pieces()
    return StreamingResponse(
        chain([next(rest)], rest), media_type="application/json"
    )  # errors come with the first


@router.get("/audit")
def audit(request: Request, site: str) -> records.Audit:
    """A site's broken links, the depth of its pages, those that no link reaches, and its outliers."""
    with shared(request).reading() as db:
        return db.audit(site)


@router.get("/diff")
def diff(request: Request, a: str, b: str) -> records.Diff:
    """How the pages of `b` differ from those of `a`. Each is a host, or `host@date`."""
    with shared(request).reading() as db:
        return db.diff(a, b)


@router.get("/selectors")
def selectors(request: Request) -> list[records.WatchedSelector]:
    """The selectors that are watched, with their coverage now."""
    with shared(request).reading() as db:
        return db.selectors()


@router.post("/selectors")
def add_selector(
    request: Request,
    selector: MaybeText = None,
    template: Annotated[int | str | None, Body()] = None,
    site: MaybeText = None,
    name: MaybeText = None,
    example: MaybeText = None,
    on_change: Annotated[bool, Body()] = False,
) -> records.WatchedSelector:
    """Watch a CSS selector, or the one that finds an `example` value. With a `name` it is a field of `/api/scrape`."""
    with shared(request).reading() as db:
        return db.add_selector(
            selector, template=template, site=site, name=name, example=example, on_change=on_change
        )


@router.delete("/selectors/{selector}", status_code=204)
def remove_selector(request: Request, selector: int) -> None:
    """Stop watching a selector."""
    with shared(request).reading() as db:
        db.remove_selector(selector)


@router.get("/categories")
def categories(request: Request) -> list[records.Category]:
    """Each category's tag means, deviations and weights."""
    with shared(request).reading() as db:
        return db.categories()


@router.get("/labels")
def labels(request: Request, category: str | None = None) -> list[records.Label]:
    """Your labels, the newest first."""
    with shared(request).reading() as db:
        return db.labels(category)


@router.get("/suggestions")
def suggestions(request: Request, limit: Limit = 10) -> list[records.Page]:
    """The pages most worth labelling."""
    with shared(request).reading() as db:
        return db.suggest(limit=limit)


@router.get("/groups")
def groups(request: Request) -> list[records.Group]:
    """The groups of like pages that fit no category."""
    with shared(request).reading() as db:
        return db.groups()


@router.post("/groups/{group}")
def name_group(request: Request, group: int, category: Text) -> records.Summary:
    """Label a group's pages. Other stored pages follow in the background."""
    return shared(request).teacher.name_group(group, category)


@router.get("/events")
def events(request: Request, since: str | None = None) -> list[records.Event]:
    """Drift events, oldest first."""
    with shared(request).reading() as db:
        return db.drift(since=since)


@router.get("/status")
def status(request: Request) -> records.Status:
    """Counts, the frontier, errors by host, and the age of the data."""
    with shared(request).reading() as db:
        return db.status()


@router.post("/learn")
def learn(
    request: Request,
    url: Text,
    category: Text,
    reach: Annotated[str, Body(embed=True)] = "similar",
    dry_run: Annotated[bool, Body(embed=True)] = False,
) -> records.Summary:
    """Label a stored page, with a `reach` of similar, template or page.

    `moves` has the pages that have moved so far. Above 200 stored pages the rest follow in the background,
    as a note then says; `dry_run` tells beforehand which those are.
    """
    state = shared(request)
    if dry_run:
        with state.with_model() as db:
            return db.learn(category, db.browse.pages.stored_url(url), reach=reach, dry_run=True)
    summary = state.teacher.label(url, category, reach).summary
    with state.reading() as db:
        behind = db.browse.labels.count_unchecked()
    note = f"{count(behind, 'stored page')} will be checked in the background, and more may move."
    return replace(summary, notes=[*summary.notes, note]) if behind else summary


@router.post("/forget")
def forget(request: Request, url: Text) -> dict[str, int]:
    """Take a stored page's label back."""
    return {"forgotten": int(shared(request).teacher.forget(url).before is not None)}


@router.post("/crawl")
def start_crawl(request: Request, order: CrawlOrder) -> CrawlStart:
    """Start a crawl in a process of its own, or add the seeds to the running one. `/api/status` follows it."""
    return shared(request).crawls.start(order)


@router.delete("/crawl")
def stop_crawl(request: Request) -> dict[str, bool]:
    """Stop the running crawl after its batch in hand, wherever it was started."""
    return {"was_running": shared(request).crawls.stop()}


@dataclass(frozen=True)
class UploadOutcome:
    running: bool
    read: int  # pages so far
    error: str
    warnings: list[str]  # the last few
    summary: records.Summary | None  # once it has ended


@router.post("/ingest", status_code=202, openapi_extra=openapi.file_body("application/octet-stream"))
async def ingest(request: Request, name: str = "upload", look: bool = False) -> dict[str, str]:
    """Store the pages of an archive, in a process of its own. The body is the file, and `name` its name."""
    await ingest_archive(request, name, look)
    return {"reading": name}


@router.get("/ingest")
def upload_outcome(request: Request) -> UploadOutcome:
    """How far the latest upload has been read, and what came of it."""
    if (job := shared(request).uploads.job) is None:
        raise NotFoundError("nothing has been uploaded since the server started")
    return UploadOutcome(job.is_running, job.done, job.error, list(job.warnings), job.summary)


@router.post("/events/{event}/accept", status_code=204)
def accept(request: Request, event: int, undo: bool = False) -> None:
    """Take an event's change as the new reference, or with `undo` take that back."""
    with shared(request).reading() as db:
        db.accept(event, undo=undo)


@router.post("/events/{event}/seen", status_code=204)
def mark_seen(request: Request, event: int, undo: bool = False) -> None:
    """Mark an event as seen, or with `undo` as not."""
    with shared(request).reading() as db:
        db.mark_seen(event, undo=undo)
