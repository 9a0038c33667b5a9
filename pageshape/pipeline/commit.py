"""The third step: writing a batch's plan. It holds the write lock, so it computes nothing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from pageshape.core.items import PageState
from pageshape.core.times import to_iso
from pageshape.features import version
from pageshape.pipeline.originals import etag_key, payload_key
from pageshape.pipeline.outcomes import Outcome, copy_key
from pageshape.pipeline.plan import BatchPlan, Html, PagePlan
from pageshape.similarity import layout
from pageshape.store import (
    backlog,
    baselines,
    captures,
    frontier,
    influence,
    kept_html,
    look_queue,
    looks,
    members,
    models,
    observations,
    pages,
    sources,
    templates,
    verdicts,
)
from pageshape.store.captures import NewCapture
from pageshape.store.connection import Store
from pageshape.store.kept_html import NewHtml
from pageshape.store.pages import NewVersion, Reading
from pageshape.store.rows import PageId
from pageshape.teaching import label_pages
from pageshape.templates.placing import Candidate

Plans = Mapping[int, PagePlan]  # by page id


def commit(store: Store, plan: BatchPlan) -> Plans:
    """Write the pages with their history and HTML, and enter them in upkeep's backlog. Needs a transaction."""
    new_ids = count(store.next_id("page"))
    plans = {
        int(one.old.id) if one.old else next(new_ids): one
        for one in plan.pages
        if one.outcome is not Outcome.SKIPPED
    }
    revisits = {page: one for page, one in plans.items() if one.old}
    history = _new_captures(store, plans)
    html = _new_html(store, plans, history)
    _retire_layouts(store, revisits)
    baselines.keep_first(store, [page for page, one in revisits.items() if one.outcome.replaces_page])
    _save_pages(store, plans, html)
    captures.add_all(store, list(history.values()))
    kept_html.add_all(store, list(html.values()))
    _follow_up_revisits(store, revisits)
    # Validators belong to the content that they came with.
    replaced = (one for one in plans.values() if one.outcome.replaces_page)
    frontier.drop_validators(store, *(one.record.url for one in replaced if one.old or one.record.copy_id))
    influence.add_all(store, {page: one.claim for page, one in plans.items() if one.claim})
    models.save_profiles(store, plan.profiles)
    for one in plans.values():
        if one.label and (content := one.record.content):
            label_pages.upgrade(store, one.label, content.data, one.record.html, one.record.content_type)
    backlog.add_all(
        store,
        [_entry(page, one) for page, one in plans.items() if one.outcome.joins_history or one.is_reread],
    )
    return plans


def _save_pages(store: Store, plans: Plans, html: Mapping[int, NewHtml]) -> None:
    template = _template_ids(store, plans)
    latest = {
        page: one for page, one in plans.items() if not one.is_late and one.outcome is not Outcome.REREAD
    }
    files = sources.ids_of(store, (one.record.saved_in for one in latest.values() if one.record.saved_in))
    source = {
        page: files[one.record.saved_in] if one.record.saved_in else None for page, one in latest.items()
    }
    own_html = {page: row.id for page, row in html.items() if plans[page].html is not Html.JOINS}

    def reading(page: int) -> Reading:
        record, old = plans[page].record, plans[page].old
        if old and plans[page].is_reread and old.state == record.state:
            record = replace(record, detail=old.detail)  # the crawl may have known more
        return Reading(
            page, record, record.content.data if record.content else None, template.get(page), version.VERSION
        )

    versions = [
        NewVersion(
            reading(page), one.assignment, to_iso(one.moment), own_html.pop(page, None), source.pop(page)
        )
        for page, one in plans.items()
        if one.outcome.replaces_page and one.assignment
    ]
    pages.save_versions(store, versions)
    pages.save_readings(store, [reading(page) for page, one in plans.items() if one.is_reread])
    pages.set_column(store, "html", own_html)
    pages.set_column(store, "source", source)
    judged = (
        (page, one, one.assignment) for page, one in plans.items() if one.assignment and page in template
    )
    verdicts.touch(
        store, [(template[page], new.labelled) for page, one, new in judged if one.old or new.labelled]
    )


def _template_ids(store: Store, plans: Plans) -> dict[int, int]:
    """Add the templates that pages have started, and follow those that upkeep has moved since the plan was made."""
    placed = {page: one.template for page, one in plans.items() if one.template}
    started = list(
        dict.fromkeys(one for one in placed.values() if isinstance(one, Candidate) and one.id is None)
    )
    for candidate, number in zip(
        started, templates.add_all(store, [one.site for one in started]), strict=True
    ):
        candidate.id = int(number)
    planned = {page: one.id or 0 if isinstance(one, Candidate) else one for page, one in placed.items()}
    successors = templates.successors(store, set(planned.values()))
    return {page: successors[one] for page, one in planned.items()} | members.templates_of(store, planned)


def _new_captures(store: Store, plans: Plans) -> dict[int, NewCapture]:
    ids = count(store.next_id("capture"))
    return {page: _capture(next(ids), page, one) for page, one in plans.items() if one.outcome.joins_history}


def _capture(number: int, page: int, plan: PagePlan) -> NewCapture:
    record, repeated = plan.record, plan.old if plan.outcome is Outcome.UNCHANGED else None
    judged = repeated or plan.assignment
    assert judged
    is_not_modified = record.state is PageState.NOT_MODIFIED
    return NewCapture(
        id=number,
        page=page,
        fetched_at=to_iso(plan.moment),
        status=record.status,
        state=repeated.state if repeated else (PageState.OK if is_not_modified else record.state).value,
        detail=(repeated or record).detail,
        category=judged.category,
        confidence=judged.confidence,
        unsure=judged.unsure,
        model_version=judged.model_version,
        changed=not (repeated or is_not_modified),
        origin=copy_key(record) if record.copy_id else None,
        checksum=record.checksum or None,
        payload=payload_key(record) if record.html else None,
        etag=etag_key(record) if record.checksum else None,
        has_current_layout=plan.outcome.replaces_page and record.content is not None,
        layout=record.content.data.layout if plan.is_late and record.content else None,
        skeleton=plan.skeleton if plan.is_late else None,
        title=record.title if record.content else None,
        main_words=record.content.data.main_words if record.content else None,
        noindex_tag=record.noindex_tag if record.content else None,
        noindex_header=record.noindex_header,
    )


def _new_html(store: Store, plans: Plans, history: Mapping[int, NewCapture]) -> dict[int, NewHtml]:
    found, ids = {}, count(store.next_id("html"))
    for page, one in plans.items():
        if one.html in (Html.JOINS, Html.FOLLOWS, Html.REPLACES):
            record, capture = one.record, history.get(page) or captures.newest(store, page)
            at = one.old.fetched_at if one.old and page not in history else capture.fetched_at
            is_real = record.state is PageState.OK
            found[page] = NewHtml(
                next(ids),
                page,
                record.site,
                capture.id,
                at,
                is_real,
                record.checksum,
                record.content_type,
                record.html,
            )
    return found


def _retire_layouts(store: Store, revisits: Plans) -> None:
    """Move the layouts that are about to be replaced into the history."""
    replaced = [
        (page, one.old.layout, one.skeleton)
        for page, one in revisits.items()
        if one.outcome.replaces_page and one.record.content and one.old and one.old.layout
    ]
    captures.retire_layouts(store, replaced)


def _follow_up_revisits(store: Store, revisits: Plans) -> None:
    """Make the changes that only a page which was stored before can need."""
    fetched_at, seen_earlier, steady, reassigned = {}, {}, {}, {}
    for page, one in revisits.items():
        old, record, at = one.old, one.record, to_iso(one.moment)
        assert old
        if one.outcome is Outcome.UNCHANGED:
            fetched_at[page] = at
        elif one.outcome is Outcome.CONFIRMED:
            captures.repeat_latest(store, page, at)
            fetched_at[page] = old.fetched_at
        elif one.outcome in (Outcome.LATE, Outcome.LATE_COPY):
            seen_earlier[page] = at
        if record.content and not (old.steady_digest or one.is_late or one.outcome is Outcome.SUPERSEDED):
            steady[page] = record.content.data.steady_digest
        if one.is_reread and one.assignment:
            reassigned[page] = one.assignment
            observations.relabel(store, old, one.assignment)
        if one.html is Html.GOES:
            kept_html.discard(store, page)
        elif one.html is Html.REPLACES and old.html:
            kept_html.remove_unmentioned(store, [old.html])
        if old.look and not one.is_late and one.outcome is not Outcome.REREAD:
            _check_look(store, one)
    pages.set_column(store, "fetched_at", fetched_at)
    pages.seen_earlier(store, seen_earlier)
    pages.add_steady_digests(store, steady)
    pages.assign(store, reassigned)


def _check_look(store: Store, plan: PagePlan) -> None:
    """Queue a drawn page's stylesheets for a check, since it may look different with the same HTML."""
    assert plan.old
    if plan.record.state in (PageState.OK, PageState.NOT_MODIFIED):
        look_queue.renew(store, plan.old.id)
    if plan.moved > layout.REBUILT:
        looks.outdate(store, plan.old)


def _entry(page: int, plan: PagePlan) -> backlog.NewEntry:
    old, record = plan.old, plan.record
    content = record.content if plan.template else None
    is_html_kept = old is not None and plan.html not in (Html.GOES, Html.REPLACES)
    return backlog.NewEntry(
        page=PageId(page),
        moment=plan.moment if plan.outcome.joins_history else None,
        state=record.state.value,
        is_latest=not plan.is_late,
        is_live=not record.copy_id,
        has_moved=plan.moved > layout.MOVED,
        previous_at=old.fetched_at if old else None,
        previous_template=old.template if old else None,
        previous_html=old.html if old and is_html_kept else None,
        is_comparable=old is not None
        and plan.outcome.replaces_page
        and old.features_version == version.VERSION,
        signature=content.signature if content else None,
        selectors=content.selectors if content else "",
    )
