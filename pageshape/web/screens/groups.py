"""The groups of like pages that fit no category, and naming one."""

from fastapi import APIRouter, Request, Response

from pageshape.errors import UsageError
from pageshape.web import pictures
from pageshape.web.forms import Form, PageNumber, Paging, go_back
from pageshape.web.rendering import respond
from pageshape.web.shared import shared
from pageshape.web.wording import count

router = APIRouter(include_in_schema=False)
_GROUPS, _EXAMPLES = 12, 4  # on a screen, and of each


@router.get("/groups")
def groups(request: Request, page: PageNumber = 1) -> Response:
    paging = Paging(page, _GROUPS)
    with shared(request).reading() as db:
        found = db.groups()
        shown = {one.group: one.examples[:_EXAMPLES] for one in found[paging.slice]}
        return respond(
            request, "groups", groups=found[paging.slice], paging=paging, total=len(found),
            examples={group: list(filter(None, map(db.browse.pages.find, urls))) for group, urls in shown.items()},
            pictures=pictures.of_pages(db, (url for urls in shown.values() for url in urls)),
            names=sorted(db.browse.categories.names()),
        )  # fmt: skip


@router.post("/groups")
def name_group(request: Request, form: Form) -> Response:
    if not (group := form.get("group", "")).isdecimal():
        raise UsageError("say which group to name")
    summary = shared(request).teacher.name_group(int(group[:18]), form.get("category", ""))
    (name,) = summary.categories
    done = f"Labelled {count(summary.pages, 'page')} as {name}. They are under Your labels."
    return go_back(request, "/groups", " ".join([done, *summary.notes]))
