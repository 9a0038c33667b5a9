"""Starting, watching and stopping a crawl, and its seeds."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response

from pageshape.browsing.crawl import make_settings, why_not_looking
from pageshape.database import Database
from pageshape.errors import UsageError
from pageshape.web import pictures
from pageshape.web.crawling import MAX_SEEDS, CrawlOrder
from pageshape.web.forms import Form, PageNumber, Paging, go_back
from pageshape.web.rendering import respond
from pageshape.web.shared import shared
from pageshape.web.wording import count

router = APIRouter(include_in_schema=False)
_NEWEST, _SEEDS = 12, 20  # on the screen
_OF_THE_RUN = ("max_pages", "delay", "watch", "look")
_FIRST_FORM = {"max_pages": "200", "scope": "site", "depth": "", "delay": "", "watch": "", "look": "on"}


def form_values(db: Database) -> dict[str, Any]:
    """The settings as they were last sent."""
    return (
        _FIRST_FORM
        | db.browse.crawl.last_form()
        | {"why_not_looking": why_not_looking(), "first_budget": _FIRST_FORM["max_pages"]}
    )


@router.get("/crawl")
def crawl(request: Request, page: PageNumber = 1) -> Response:
    state = shared(request)
    with state.reading() as db:
        now, newest, job = db.status(), db.browse.pages.newest(_NEWEST), state.crawls.crawl
        is_ours = job is not None and job.pid == now.crawler.get("pid")
        return respond(
            request, "crawl", now=now, seeds=db.seeds(), paging=Paging(page, _SEEDS), form=form_values(db),
            job=job if is_ours else None, ingest=state.uploads.job,
            is_stopping=now.crawler["running"] and db.browse.crawl.is_stopping(),
            newest=newest, pictures=pictures.of_pages(db, (row.url for row in newest)),
        )  # fmt: skip


@router.post("/crawl")
def start(request: Request, form: Form) -> Response:
    """With `resume`, all stored seeds too; with `refresh`, all their pages again."""
    state, is_resuming = shared(request), "resume" in form or "refresh" in form
    if "joining" in form:  # the run's settings were locked; they count if that crawl ends first
        with state.reading() as db:
            last = form_values(db)
        form = form | {name: last[name] for name in _OF_THE_RUN if last[name]}
    seeds = [text for text in re.split(r"[,;]?(?:\s+|$)", form.get("seeds", "")) if text]
    if not seeds and not is_resuming:
        raise UsageError("type the address of a site, such as example.com")
    if len(seeds) > MAX_SEEDS:
        raise UsageError(f"at most {MAX_SEEDS:,} addresses can be added at once")
    order = CrawlOrder(
        seeds=seeds,
        scope=make_settings({"scope": form.get("scope")}).scope,
        depth=_whole(form, "depth", "the depth", 0),
        max_pages=_whole(form, "max_pages", "the budget", 1),
        delay=form.get("delay", "").strip().replace(",", ".") or None,
        **{name: name in form for name in ("watch", "look", "refresh")},
    )
    started = state.crawls.start(order, is_resuming)
    if started.joined:
        message = (
            f"Added {count(len(seeds), 'seed')} to the running crawl."
            if seeds
            else "A crawl is running already."
        )
        return go_back(request, "/crawl", " ".join([message, *([] if "joining" in form else started.notes)]))
    with state.reading() as db:
        db.browse.crawl.remember_form({name: form.get(name, "") for name in _FIRST_FORM})
    return go_back(request, "/crawl", "The crawl has started.")


def _whole(form: dict[str, str], name: str, what: str, least: int) -> int | None:
    if not (text := form.get(name, "").strip()):
        return None
    digits = re.sub(r"[ ,.'_](?=[0-9]{3}\b)", "", text)
    if not digits.isdecimal() or len(digits) > 15 or int(digits) < least:
        raise UsageError(
            f"{what} must be a whole number from {least} up, or empty for no limit; not {text[:40]!r}"
        )
    return int(digits)


@router.post("/crawl/stop")
def stop(request: Request) -> Response:
    was_running = shared(request).crawls.stop()
    return go_back(
        request,
        "/crawl",
        "The crawl is stopping. Nothing is lost." if was_running else "No crawl is running.",
    )


@router.post("/upload/stop")
def stop_reading(request: Request) -> Response:
    shared(request).uploads.cancel()
    return go_back(request, "/crawl", "Reading is stopping. The pages that were read are kept.")


@router.post("/seeds/remove")
def remove_seed(request: Request, form: Form) -> Response:
    with shared(request).reading() as db:
        db.remove_seed(seed := form.get("seed", ""))
    return go_back(request, form.get("back", "/crawl"), f"Removed the seed {seed}. Its pages stay.")
