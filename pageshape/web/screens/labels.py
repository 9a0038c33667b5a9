"""Giving and taking back single labels, reviewing them, and finding examples for a category."""

from collections import Counter

from fastapi import APIRouter, Request, Response

from pageshape.browsing import LabelLine
from pageshape.browsing.labels import is_near, label_name, one_line
from pageshape.database import Database
from pageshape.errors import PageshapeError
from pageshape.records import Hit
from pageshape.web import pictures
from pageshape.web.forms import Form, PageNumber, Paging, go_back
from pageshape.web.rendering import respond
from pageshape.web.shared import shared
from pageshape.web.teaching_views import outcome

router = APIRouter(include_in_schema=False)
_LABELS, _CANDIDATES = 24, 12  # on a screen
_OF_ONE_SITE = 4  # candidates, while other sites have any
_SITES_WANTED = 5  # with examples; the model's figures for a new category are for this many


@router.post("/learn")
def learn(request: Request, form: Form) -> Response:
    state, description = shared(request), one_line(form.get("description", ""))
    step = state.teacher.label(form.get("url", ""), form.get("category", ""), form.get("reach", "similar"))
    assert step.after
    with state.reading() as db:
        if description and not db.browse.categories.names().get(step.after[0]):
            db.describe_category(step.after[0], description)
    return go_back(request, form.get("back", ""), step=step.id)


@router.post("/forget")
def forget(request: Request, form: Form) -> Response:
    step = shared(request).teacher.forget(form.get("url", ""))
    if step.before is None:
        return go_back(request, form.get("back", ""), "It had no label.", step=None)
    return go_back(request, form.get("back", ""), step=step.id)


@router.post("/undo")
def undo(request: Request, form: Form) -> Response:
    return go_back(
        request, form.get("back", ""), shared(request).teacher.undo(form.get("step", "")), step=None
    )


@router.get("/moved")
def moved(request: Request, step: str) -> Response:
    """What has come of a label so far, for the screens to show in place."""
    state = shared(request)
    with state.reading() as db:
        return respond(request, "moved", outcome=outcome(db, state.teacher.step(step)))


@router.get("/preview")
def preview(request: Request, url: str, category: str, reach: str = "similar") -> Response:
    with shared(request).with_model() as db:
        url = db.browse.pages.stored_url(url)
        summary, stored = db.learn(category, url, reach=reach, dry_run=True), db.status().pages
    (name,) = summary.categories
    return respond(
        request,
        "preview",
        url=url,
        category=name,
        summary=summary,
        stored=stored,
        tried=shared(request).tried_in_dry_run,
    )


@router.get("/labels")
def review(
    request: Request, category: str = "", words: str = "", page: PageNumber = 1, step: str = ""
) -> Response:
    state, paging = shared(request), Paging(page, _LABELS)
    with state.reading() as db:
        rows = db.browse.labels.listed(category, words.strip(), paging.size, paging.offset)
        return respond(
            request, "labels", rows=rows, paging=paging, category=category, words=words,
            counts=db.browse.labels.counts(), names=db.browse.categories.names(),
            moved={row.url: sum(db.browse.labels.count_moved(row).values()) for row in rows},
            outcome=outcome(db, state.teacher.step(step)),
            pictures=pictures.of_pages(db, (row.url for row in rows)),
        )  # fmt: skip


@router.get("/examples")
def examples(
    request: Request, category: str = "", description: str = "", q: str = "", step: str = ""
) -> Response:
    """`q` is a search for more examples. Without one, the category's name and its latest example find them."""
    state, values = shared(request), {"description": description, "q": q, "wanted": _SITES_WANTED}
    if not category.strip():
        return respond(request, "examples", category="", **values)
    name = label_name(category)
    with state.reading() as db:
        known, given = db.browse.categories.names(), db.browse.labels.listed(name)
        try:
            candidates, problem = _candidates(db, name, q, given), ""
        except PageshapeError as error:
            candidates, problem = [], str(error)
        is_behind = bool(given) and not db.browse.labels.is_caught_up()
        doubtful = db.browse.categories.least_sure(name, _CANDIDATES // 2) if given else []
        shown = [*(hit.url for hit in candidates), *(label.url for label in given[:_CANDIDATES])]
        shown += [page.url for page in doubtful]
        return respond(
            request, "examples", category=name, known=known, given=given, shown=_CANDIDATES,
            near=[other for other in known if name not in known and is_near(name, other)],
            meant=db.categories_meant(name),
            candidates=candidates, problem=problem, doubtful=doubtful, is_behind=is_behind,
            outcome=outcome(db, state.teacher.step(step)), pictures=pictures.of_pages(db, shown), **values,
        )  # fmt: skip


def _candidates(db: Database, name: str, words: str, given: list[LabelLine]) -> list[Hit]:
    """One page of each template that has no such label yet. Sites that have no example come first."""
    stored = [row for row in given if row.state == "ok"]
    hits = db.search(words.strip() or f"about {name}", limit=10 * _CANDIDATES).pages
    if stored and not words.strip():
        alike = db.similar(stored[0].url, other_sites=True, one_per_site=True, limit=_CANDIDATES // 2)
        hits = [*hits[: _CANDIDATES // 2], *(hit for hit in alike if not hit.near), *hits[_CANDIDATES // 2 :]]
    templates = {page.template for row in stored if (page := db.browse.labels.page_of(row.url))}
    templates = set() if words.strip() else templates  # what is searched for is shown
    taught, offered = {row.site for row in stored}, Counter[str]()
    firsts, others = list[Hit](), list[Hit]()
    for hit in hits:
        page = db.browse.pages.find(hit.url)
        if page and not page.labelled and page.template not in templates:
            templates.add(page.template)
            offered[hit.site] += 1
            (others if hit.site in taught or offered[hit.site] > _OF_ONE_SITE else firsts).append(hit)
    return [*firsts, *others][:_CANDIDATES]
