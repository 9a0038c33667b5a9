"""Labelling the suggested pages, one after another.

The address holds the visitor's `steps`, the newest last: "s12" skipped page 12, and "l" starts a label's key.
"""

import re

from fastapi import APIRouter, Request, Response

from pageshape.errors import NotFoundError, UsageError
from pageshape.web import pictures
from pageshape.web.forms import Form, go_back
from pageshape.web.rendering import respond
from pageshape.web.shared import shared
from pageshape.web.teaching_views import choices, outcome

router = APIRouter(include_in_schema=False)
_REMEMBERED = 200  # steps
_AHEAD = 6  # pages under "Up next"


def _steps(text: str) -> list[str]:
    return re.findall(r"s[0-9]{1,12}|l[0-9a-f]{8}", text)[-_REMEMBERED:]


def _skipped(steps: list[str]) -> list[int]:
    return [int(step[1:]) for step in steps if step[0] == "s"]


@router.get("/teach")
def teach(request: Request, steps: str = "", first: str = "") -> Response:
    """`first` is the number of a page to show before the suggested ones."""
    state, done = shared(request), _steps(steps)
    skipped = _skipped(done)
    with state.with_model() as db:
        asked = db.browse.pages.by_ids(map(int, re.findall(r"[0-9]{1,12}", first)[:1]))
        suggested = state.suggestions.next_pages(db, [*skipped, *asked], _AHEAD + 1)
        shown = [*(row for row in asked.values() if row.state == "ok"), *suggested][: _AHEAD + 1]
        page, queue = next(iter(shown), None), shown[1:]
        last = done[-1] if done else ""
        return respond(
            request, "teach", page=page, queue=queue, steps=".".join(done), skipped=skipped,
            outcome=outcome(db, state.teacher.step(last[1:])) if last.startswith("l") else None,
            passed=db.browse.pages.by_ids(skipped[-1:]).get(skipped[-1]) if last.startswith("s") else None,
            text=page and db.browse.pages.text(page),
            choices=page and choices(db, page),
            template=page and db.browse.pages.template(page.template),
            pictures=pictures.of_pages(db, (row.url for row in shown)),
            has_pages=db.browse.pages.has_real(),
        )  # fmt: skip


@router.post("/teach")
def take_step(request: Request, form: Form) -> Response:
    """Label the page at `url` as `category`; or with an `action`, skip it or undo the last step."""
    state, done = shared(request), _steps(form.get("steps", ""))
    first, message = None, ""
    match form.get("action", "label"):
        case "label":
            step = state.teacher.label(
                form.get("url", ""), form.get("category", ""), form.get("reach", "similar")
            )
            earlier = state.teacher.step(done[-1][1:]) if done else None
            if earlier and (earlier.url, earlier.after) == (step.url, step.after):  # a key was pressed twice
                state.teacher.undo(done.pop()[1:])
                message = "That key came twice for the same page, so it counted once."
            done.append(f"l{step.id}")
        case "skip":
            with state.reading() as db:
                page = db.browse.pages.find(db.browse.pages.stored_url(form.get("url", "")))
                last = state.teacher.step(done[-1][1:]) if done else None
                # The screen may not have moved on yet. Each key is still one step, and no skip does harm.
                if page and (page.id in _skipped(done) or (last and last.page == page.id)):
                    page = next(iter(state.suggestions.next_pages(db, _skipped(done), 1)), None)
            done += [f"s{page.id}"] if page else []
        case "undo" if not done:
            message = "There is nothing to undo."
        case "undo" if done[-1].startswith("s"):
            first = int(done.pop()[1:])
        case "undo":
            undone = state.teacher.step(key := done.pop()[1:])
            first = undone.page if undone else None
            try:
                message = state.teacher.undo(key)
            except NotFoundError:
                message = "That label can no longer be undone here. Change it on the Labels screen."
        case action:
            raise UsageError(f"no action named {action!r}")
    return go_back(request, "/teach", message, steps=".".join(done), first=first)
