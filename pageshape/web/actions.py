"""The forms that change something. Each sends the browser back to the screen that it came from."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from pageshape.errors import UsageError
from pageshape.web import views
from pageshape.web.rendering import link, shared

router = APIRouter(include_in_schema=False)


async def _fields(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode("utf-8", "replace")))


Form = Annotated[dict[str, str], Depends(_fields)]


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


def _event(form: dict[str, str]) -> int:
    if not form.get("event", "").isdecimal():
        raise UsageError("an event is named by its number")
    return int(form["event"][:30])


@router.post("/accept")
def accept(request: Request, form: Form) -> Response:
    with shared(request).reading() as db:
        db.accept(_event(form), undo="undo" in form)
    return _back(form)


@router.post("/seen")
def mark_seen(request: Request, form: Form) -> Response:
    with shared(request).reading() as db:
        db.mark_seen(_event(form), undo="undo" in form)
    return _back(form)
