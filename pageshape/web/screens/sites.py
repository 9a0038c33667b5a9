"""The list of sites, one site's map, and deleting a site."""

import re
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from pageshape.core import urls
from pageshape.records import Deletion
from pageshape.web import changes, pictures
from pageshape.web.forms import Form, PageNumber, Paging, go_back, host_in
from pageshape.web.rendering import respond
from pageshape.web.report import render_report
from pageshape.web.shared import shared
from pageshape.web.wording import count

router = APIRouter(include_in_schema=False)
_SITES, _TEMPLATES = 48, 24  # on a screen


@router.get("/sites")
def sites(
    request: Request,
    name: str = "",
    category: str = "",
    sort: Literal["pages", "name", "fetched", "events"] = "pages",
    page: PageNumber = 1,
) -> Response:
    paging, typed = Paging(page, _SITES), host_in(name)
    with shared(request).reading() as db:
        rows = db.browse.sites.listed(typed, category, sort, paging.size, paging.offset)
        if not rows and (url := urls.from_user(typed)):  # a host of some site
            rows = db.browse.sites.listed(urls.site_of(url), category, sort, paging.size, paging.offset)
        fronts = db.browse.sites.fronts((row.site for row in rows), category)
        return respond(
            request, "sites", rows=rows, paging=paging, name=name, category=category, sort=sort,
            names=sorted(db.browse.categories.names()), fronts=fronts, pictures=pictures.of_pages(db, fronts.values()),
        )  # fmt: skip


@router.get("/site")
def site(request: Request, name: str, page: PageNumber = 1, template: int = 0) -> Response:
    """With a `template`, the part of the map that has it."""
    with shared(request).reading() as db:
        profile = db.site(name)
        ids = {one.template: {one.template, *one.former_ids} for one in profile.templates}
        place = next((place for place, own in enumerate(ids.values()) if template in own), None)
        paging = Paging(page if place is None else 1 + place // _TEMPLATES, _TEMPLATES)
        shown, events = profile.templates[paging.slice], db.drift(site=profile.site)[::-1]
        history = {one.template: [event for event in events if changes.is_about(event, one)] for one in shown}
        audit = db.audit(profile.site)
        fronts = db.browse.sites.fronts([hit.site for hit in profile.similar])
        drawn = pictures.of_pages(db, [*(one.example for one in shown), *fronts.values()])
    return respond(
        request, "site", profile=profile, shown=shown, paging=paging, history=history, events=events,
        fronts=fronts, pictures=drawn, audit=audit,
    )  # fmt: skip


@router.get("/site/report")
def report(request: Request, name: str) -> Response:
    html, file = render_report(shared(request).path, name), re.sub(r"[^\w.-]", "-", name, flags=re.ASCII)
    return HTMLResponse(html, headers={"Content-Disposition": f'attachment; filename="report-{file}.html"'})


@router.post("/site/rename")
def rename_template(request: Request, form: Form) -> Response:
    with shared(request).reading() as db:
        renamed = db.rename_template(form.get("template", ""), form.get("name", ""))
    return go_back(
        request, form.get("back", ""), f"Template {renamed.template} is now called {renamed.name}."
    )


@router.get("/site/delete")
def confirm_deletion(request: Request, name: str) -> Response:
    planned: list[Deletion] = []

    def decline(plan: Deletion) -> bool:
        planned.append(plan)
        return False

    with shared(request).reading() as db:
        site = db.browse.sites.named(name)
        db.delete(site=site, confirm=decline)
    return respond(request, "delete", site=site, plan=planned[0])


@router.post("/site/delete")
def delete(request: Request, form: Form) -> Response:
    state = shared(request)
    with state.with_model() as db:
        site = db.browse.sites.named(form.get("name", ""))
        gone = db.delete(site=site, keep_labels="keep_labels" in form)
    assert gone
    state.teacher.forget_steps()
    state.crawls.forget_ended()
    state.uploads.forget_ended()
    return go_back(request, "/sites", f"Deleted {site}: {count(gone.pages, 'page')}.")
