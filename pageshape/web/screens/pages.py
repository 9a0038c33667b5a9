"""One page, its picture, and plain lists of pages."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from pageshape.errors import NotFoundError
from pageshape.store import browsing, labels, looks, pages, templates
from pageshape.web import pictures, reading, views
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
        view = views.page_view(db, url)
        url, is_real = view.page.url, view.page.state == "ok"
        row = pages.find(db.store, url)
        assert row
        hits = db.similar(views.stored_url(db, url), one_per_template=True, limit=6) if is_real else []
        return respond(
            request, "page", view=view, hits=hits,
            text=reading.read(db.store, row) if is_real else None,
            template=templates.get(db.store, row.template or 0),
            choices=choices(db, row) if is_real else [],
            outcome=outcome(db, state.teacher.step(step)),
            pictures=pictures.of_pages(db, [url, *(hit.url for hit in hits)]),
        )  # fmt: skip


@router.get("/pages")
def listed(request: Request, template: int = 0, moved_by: str = "", page: PageNumber = 1) -> Response:
    """Those of a `template`, or those moved by the label of the URL `moved_by`."""
    paging = Paging(page, _PAGE_SIZE)
    with shared(request).reading() as db:
        store, label, design = db.store, None, None
        if moved_by:
            if (label := labels.of(store, moved_by)) is None:
                raise NotFoundError(f"{moved_by} has no label")
            total = sum(labels.count_moved(store, label).values())
            rows = list(
                pages.by_ids(store, labels.moved_by(store, label, paging.size, paging.offset)).values()
            )
        else:
            if (design := templates.get(store, template)) is None:
                raise NotFoundError(f"no template {template}")
            total = templates.count_pages(store, design.id, -1)
            rows = browsing.pages_of_template(store, design.id, paging.size, paging.offset)
        drawn = pictures.of_pages(db, (row.url for row in rows))
    return respond(
        request, "pages", label=label, template=design, rows=rows, total=total, paging=paging, pictures=drawn
    )


@router.get("/screenshots/{number}.webp")
def screenshot(request: Request, number: int) -> Response:
    with shared(request).reading() as db:
        data = looks.screenshot(db.store, number) if looks.get(db.store, number) else b""
    if not data:
        raise NotFoundError(f"no screenshot {number}")
    return Response(data, media_type="image/webp")


@router.get("/sketches/{number}.svg")
def wireframe(request: Request, number: Annotated[int, Path(ge=1, le=2**62)]) -> Response:
    """Its address has the page's digest too, so a browser may keep it."""
    with shared(request).reading() as db:
        svg = pictures.wireframe_svg(pages.packed_features(db.store, number))
    if not svg:
        raise NotFoundError(f"no wireframe of page {number}")
    return Response(svg, media_type="image/svg+xml", headers={"Cache-Control": "private, max-age=86400"})
