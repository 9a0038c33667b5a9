"""Events: their list, one of them, and marking them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from pageshape.browsing import EventFilter
from pageshape.errors import NotFoundError, UsageError
from pageshape.web import changes
from pageshape.web.forms import Form, PageNumber, Paging, go_back, host_in
from pageshape.web.rendering import respond
from pageshape.web.report import render_report
from pageshape.web.shared import shared

router = APIRouter(include_in_schema=False)
_EVENTS = 20  # on a screen


@router.get("/drift")
def drift(
    request: Request,
    kind: str = "",
    site: str = "",
    category: str = "",
    state: Literal["", "open", "seen", "accepted", "ended"] = "",
    severity: Literal["", "high", "low"] = "",
    page: PageNumber = 1,
) -> Response:
    paging, wanted = Paging(page, _EVENTS), EventFilter(kind, host_in(site), category, state, severity)
    with shared(request).reading() as db:
        every, found = (db.browse.events.outlines(one) for one in (EventFilter(), wanted))
        return respond(
            request, "drift", wanted=wanted, every=every, total=len(found), paging=paging,
            events=changes.event_views(db, (row.id for row in found[paging.slice])),
            lines=changes.time_lines(found),
            trends=[view for view in changes.trend_views(db) if category in ("", view.trend.category)],
            mix=None if kind or site or category or state or severity else changes.mix_view(db),
            newest=db.browse.events.newest_fetch(), watch_ended_at=db.browse.crawl.watch_ended_at(),
        )  # fmt: skip


@router.get("/event")
def event(request: Request, number: Annotated[int, Query(alias="id", ge=1)]) -> Response:
    with shared(request).reading() as db:
        if not (found := changes.event_views(db, [number])):
            raise NotFoundError(f"there is no event {number}; it may have been deleted with its pages")
        one = found[0].event
        trends = [
            view
            for view in changes.trend_views(db)
            if not one.site
            and (view.is_overall if one.kind == "mix" else view.trend.category == one.category)
        ]
    return respond(request, "event", view=found[0], trends=trends)


@router.get("/report")
def report(request: Request) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="report.html"'}
    return Response(render_report(shared(request).path), media_type="text/html", headers=headers)


def _event(form: dict[str, str]) -> int:
    if not form.get("event", "").isdecimal():
        raise UsageError("an event is named by its number")
    return int(form["event"][:30])


@router.post("/accept")
def accept(request: Request, form: Form) -> Response:
    with shared(request).reading() as db:
        db.accept(number := _event(form), undo="undo" in form)
    done = "is no longer accepted" if "undo" in form else "is accepted as the new normal"
    return go_back(request, form.get("back", ""), f"Event {number} {done}.")


@router.post("/seen")
def mark_seen(request: Request, form: Form) -> Response:
    with shared(request).reading() as db:
        db.mark_seen(number := _event(form), undo="undo" in form)
    return go_back(
        request, form.get("back", ""), f"Event {number} is marked as {'not ' if 'undo' in form else ''}seen."
    )
