"""One page, its picture, and plain lists of pages."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from pageshape.browsing.crawl import why_not_looking
from pageshape.errors import NotFoundError
from pageshape.web import pictures
from pageshape.web.forms import PageNumber, Paging
from pageshape.web.rendering import respond
from pageshape.web.shared import shared
from pageshape.web.teaching_views import choices, outcome

router = APIRouter(include_in_schema=False)
_PAGE_SIZE = 48


@router.get("/page")
def page(request: Request, url: str, step: str = "") -> Response:
    """`step` is a label that has just been given or taken back."""
    state = shared(request)
    with state.with_model() as db:
        view = db.browse.pages.view(url)
        url, is_real = view.page.url, view.page.state == "ok"
        row = db.browse.pages.find(url)
        assert row
        hits = db.similar(db.browse.pages.stored_url(url), one_per_template=True, limit=6) if is_real else []
        return respond(
            request, "page", view=view, hits=hits, job=state.drawing.of(url),
            can_draw=row.html and not row.look and state.options.trusts_seeds and not why_not_looking(),
            text=db.browse.pages.text(row) if is_real else None,
            template=db.browse.pages.template(row.template),
            choices=choices(db, row) if is_real else [],
            outcome=outcome(db, state.teacher.step(step)),
            pictures=pictures.of_pages(db, [url, *(hit.url for hit in hits)]),
        )  # fmt: skip


@router.get("/pages")
def listed(request: Request, template: int = 0, moved_by: str = "", page: PageNumber = 1) -> Response:
    """Those of a `template`, or those moved by the label of the URL `moved_by`."""
    paging = Paging(page, _PAGE_SIZE)
    with shared(request).reading() as db:
        browse, label, design = db.browse, None, None
        if moved_by:
            if (label := browse.labels.of(moved_by)) is None:
                raise NotFoundError(f"{moved_by} has no label")
            total = sum(browse.labels.count_moved(label).values())
            rows = browse.labels.moved_by(label, paging.size, paging.offset)
        else:
            if (design := browse.pages.template(template)) is None:
                raise NotFoundError(f"no template {template}")
            rows, total = browse.pages.of_template(design.id, paging.size, paging.offset)
        drawn = pictures.of_pages(db, (row.url for row in rows))
    return respond(
        request, "pages", label=label, template=design, rows=rows, total=total, paging=paging, pictures=drawn
    )


@router.get("/screenshots/{number}.webp")
def screenshot(request: Request, number: int) -> Response:
    with shared(request).reading() as db:
        data = db.browse.pictures.image(number)
    if not data:
        raise NotFoundError(f"no screenshot {number}")
    return Response(data, media_type="image/webp")


@router.get("/sketches/{number}.svg")
def wireframe(request: Request, number: Annotated[int, Path(ge=1, le=2**62)]) -> Response:
    """Its address has the page's digest too, so a browser may keep it."""
    with shared(request).reading() as db:
        svg = db.browse.pictures.wireframe(number)
    if not svg:
        raise NotFoundError(f"no wireframe of page {number}")
    return Response(svg, media_type="image/svg+xml", headers={"Cache-Control": "private, max-age=86400"})
