"""Where alerts go: adding, testing and removing receivers."""

from fastapi import APIRouter, Request, Response

from pageshape.errors import PageshapeError, UsageError
from pageshape.web.forms import Form, go_back
from pageshape.web.rendering import respond
from pageshape.web.shared import shared

router = APIRouter(include_in_schema=False)


@router.get("/alerts")
def alerts(request: Request) -> Response:
    with shared(request).reading() as db:
        return respond(request, "alerts", receivers=db.receivers())


@router.post("/alerts")
def add(request: Request, form: Form) -> Response:
    state, url = (
        shared(request),
        form.pop("receiver", "").strip(),
    )  # it is a secret, so no error shows it again
    if not url:
        raise UsageError("paste the URL of a webhook or a chat, or a mailto:// URL")
    with state.reading() as db:
        db.browse.events.add_receiver(url, "everything" in form, is_guest=not state.options.trusts_seeds)
    return go_back(request, "/alerts", "Added. Send it a test, to see that it arrives.")


@router.post("/alerts/test")
def test(request: Request, form: Form) -> Response:
    with shared(request).reading() as db:
        (receiver,) = db.test_receivers(_number(form))
    if receiver.problem:
        raise PageshapeError(f"the test did not get to {receiver.address} ({receiver.problem})")
    return go_back(request, "/alerts", f"{receiver.address} took the test.")


@router.post("/alerts/remove")
def remove(request: Request, form: Form) -> Response:
    with shared(request).reading() as db:
        db.remove_receiver(str(_number(form)))
    return go_back(request, "/alerts", "Removed, with what was queued for it.")


def _number(form: dict[str, str]) -> int:
    if not form.get("id", "").isdecimal():
        raise UsageError("a receiver is named by its number")
    return int(form["id"][:18])
