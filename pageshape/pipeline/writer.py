"""Classifying a batch of items, learning from them, and storing them with their history."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

from pageshape.core import urls
from pageshape.core.items import PageItem, PageState
from pageshape.core.times import DAY, from_iso, to_iso
from pageshape.drift.detector import Fetch, MarkupChange
from pageshape.drift.monitor import Monitor
from pageshape.features.page import PageFeatures, pack_skeleton
from pageshape.pipeline import dating, html_versions
from pageshape.pipeline.originals import Originals, etag_key, payload_key
from pageshape.pipeline.page_rows import PageRows
from pageshape.records import Summary
from pageshape.similarity import layout
from pageshape.store import (
    captures,
    deleted,
    deletion,
    events,
    frontier,
    kept_html,
    labels,
    look_queue,
    looks,
    observations,
    pages,
    sources,
    templates,
)
from pageshape.store.pages import Assignment, StoredPage
from pageshape.store.rows import PageId
from pageshape.teaching import adaptation, label_pages, reclassification
from pageshape.teaching.model_store import ModelStore
from pageshape.templates import regrouping
from pageshape.templates.regrouping import Occasion

_MOVED = 0.1  # layout distance between two fetches, from which a detector may want the earlier one
# Sites that are crawled at one pace fall due together, and would hold the write lock for minutes.
# So a batch regroups only this many pages for each of its own, and other sites wait for a later one.
_REGROUPED_PER_PAGE = 4
_MAX_OUT_OF_ORDER = 10_000  # pages that wait for a pause in the stream

DELETED = "deleted"  # as a reason for skipping
_STAYS_DELETED = "What you have deleted stays out. `pageshape readmit` lets a page or a site in again."

Progress = Callable[[Summary], None]


class PageWriter:
    """The one writer. A batch is all or nothing, and joins the caller's transaction if there is one."""

    def __init__(
        self,
        model_store: ModelStore,
        *,
        adapt: bool = True,
        keep_html: bool = True,
        keep_fetches: int = 50,
        summary: Summary | None = None,
    ) -> None:
        self.store, self.clock = model_store.store, model_store.clock
        self.summary = summary or Summary()
        self._model_store = model_store
        self._adapt, self._keep_html, self._keep_fetches = adapt, keep_html, keep_fetches
        self._last_before = pages.last_id(self.store)
        self._monitor = Monitor(self.store)
        self._rows = PageRows(model_store, adapt)
        self._originals = Originals(self.store)
        self._late = 0  # captures that differ from their page, and are older
        self._unresolved: list[PageItem] = []  # revisit records, whose originals a later archive may bring
        self._deleted: set[str] = set()  # of the URLs in the batch

    @property
    def is_holding_records(self) -> bool:
        """Whether a kill now would lose some that it has been given."""
        return bool(self._unresolved)

    def write(self, items: Sequence[PageItem]) -> list[bool]:
        """Store these, and say of each whether it differs from the page's previous fetch."""
        changed = self._write_batch(items, may_wait=True)
        if len(self._monitor.late_pages) + len(self._unresolved) > _MAX_OUT_OF_ORDER:
            self.finish(is_end=False)
        return changed

    def _write_batch(self, items: Sequence[PageItem], may_wait: bool) -> list[bool]:
        if not items:
            return []
        with self._transaction():
            self._rows = PageRows(self._model_store, self._adapt)
            named = {item.redirect: "" for item in items if item.redirect} | {
                one.url: one.site for one in items
            }
            self._deleted = deleted.among(self.store, named, named)
            changed, now = [], self.clock()
            for _, of_one_day in groupby(items, lambda item: (item.fetched_at or now) // DAY):
                for item in of_one_day:
                    changed.append(self._write(item, may_wait))
                self._model_store.save_profiles(min(item.fetched_at or now, now))
            self._rows.flush()
            sites, budget = sorted(self._rows.templates.sites), _REGROUPED_PER_PAGE * len(items)
            regrouping.settle(self.store, sites, Occasion.STREAM, budget)
            self._pool(Occasion.STREAM)
        return changed

    def finish(self, is_end: bool = True) -> None:
        """Do what waits for a pause in the stream: regrouping templates, and some checks for drift."""
        unresolved, self._unresolved = self._unresolved, []
        self._write_batch(sorted(unresolved, key=lambda item: item.fetched_at or 0), may_wait=False)
        occasion = Occasion.END if is_end else Occasion.PAUSE
        regrouping.settle(self.store, templates.pending_sites(self.store), occasion)
        self._pool(occasion)
        with self._transaction():
            for page in self._monitor.flush():
                captures.mark_repeats(self.store, page)
                html_versions.prune(self.store, page, keep_previous=self._has_just_moved(page))
        if is_end and DELETED in self.summary.skipped and _STAYS_DELETED not in self.summary.notes:
            self.summary.notes.append(_STAYS_DELETED)
        if is_end and self._late:
            self.summary.notes.append(
                f"Of these, {self._late:,} came after a newer capture of the same page, and only joined its history."
                " A part that has gone or been renamed is noticed only if captures come oldest first."
            )
            self._late = 0

    def _pool(self, occasion: Occasion) -> None:
        counts = self.summary.categories

        def recount(row: StoredPage, new: str | None) -> None:
            if row.id > self._last_before and row.category and counts.get(row.category) and new:
                observations.uncount(counts, row.category)
                counts[new] = counts.get(new, 0) + 1

        with self._model_store.reporting_moves(recount):
            reclassification.pool(self._model_store, share=occasion.value[1])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """The events that it raises are counted."""
        with self._model_store.transaction():
            before = events.last_id(self.store)
            yield
            self.summary.events += events.last_id(self.store) - before

    def _write(self, item: PageItem, may_wait: bool) -> bool:
        item, old = self._with_stored(item)
        if item.only_if_known and old is None and not item.repeats:
            return False
        if old is None and item.url in self._deleted:
            self.summary.skipped[DELETED] = self.summary.skipped.get(DELETED, 0) + 1
            return False
        if item.redirect in self._deleted:
            item = replace(item, redirect="", detail=deletion.MOVED)
        if problem := dating.problem(item, old, self.clock()):
            is_repeat = old is not None and (self._was_ingested(old, item) or self._is_same(old, item))
            if item.fetched_at is not None or not is_repeat:
                return self._skip(item, problem)
        moment = dating.moment(item, old, self.clock())
        if item.state is PageState.NOT_MODIFIED and not (old and self._was_ingested(old, item)):
            resolved = self._originals.resolve(item, old, moment)
            if resolved is None:
                return self._without_original(item, old, may_wait)
            if (item := resolved).state is PageState.MISSING:
                return self._skip(item, item.detail)
        elif item.copy_id:
            self._originals.remember(item)
        is_late = old is not None and to_iso(moment) < old.fetched_at
        is_same = old is not None and self._is_same(old, item)
        is_known = old is not None and self._was_ingested(old, item)
        self._count(item, is_news=not (is_same or is_known))
        if (is_same or not is_late) and (label := labels.of(self.store, item.url)):
            label_pages.upgrade(self.store, label, item)
        if old is not None and not is_late:
            self._queue_check(old, item)

        is_same_file = is_same and bool(item.copy_id) and item.fetched_at is None
        if old is not None and (is_known or is_same_file):  # it adds nothing to the history
            if is_same:
                is_newest = not is_late and not (is_known and item.fetched_at is None)
                last_capture = captures.of_page(self.store, old.id, 1)[0].id
                self._renew(old, item, last_capture, old.fetched_at, is_newest)
                self._note_source(old, item, is_late)
            return False
        is_news_for_304s = is_late and not is_same and bool(item.html)
        if old and is_news_for_304s and captures.only_bare_304s_after(self.store, old.id, to_iso(moment)):
            is_late = False  # it is the version that they confirmed
            self._add_fetch(old, item, moment, is_late, is_same)
            captures.repeat_latest(self.store, old.id, to_iso(moment))
            pages.touch(self.store, old.id, old.fetched_at)
        else:
            self._add_fetch(old, item, moment, is_late, is_same)
        self._note_source(old, item, is_late)
        return not is_same

    def _queue_check(self, old: StoredPage, item: PageItem) -> None:
        """A drawn page may look different with the same HTML, so its stylesheets are looked at again."""
        if old.look and item.state in (PageState.OK, PageState.NOT_MODIFIED):
            look_queue.renew(self.store, old.id)

    def _note_source(self, old: StoredPage | None, item: PageItem, is_late: bool) -> None:
        if not is_late and (item.saved_in or (old and old.source)):
            sources.note(self.store, item.url, item.saved_in)

    def _with_stored(self, item: PageItem) -> tuple[PageItem, StoredPage | None]:
        """The item under the URL that its page is stored with, and that page."""
        old = pages.find(self.store, item.url)
        if old is None and item.digest and urls.session_parameter(item.url):
            plain = pages.find(self.store, urls.without_session(item.url))
            if plain and item.copy_id and plain.digest == item.digest:
                item, old = replace(item, url=plain.url), plain
        now = self.clock()
        is_ahead = old is not None and dating.is_future(from_iso(old.fetched_at), now)
        # If a live fetch is ahead, the clock was wrong then or is wrong now. Only the server's can tell which.
        if old and is_ahead and (item.is_date_confirmed or captures.newest(self.store, old.id).origin):
            captures.bring_back(self.store, old.id, to_iso(min(item.fetched_at or now, now)))
            old = pages.find(self.store, item.url)
        return item, old

    def _without_original(self, item: PageItem, old: StoredPage | None, may_wait: bool) -> bool:
        if may_wait and item.copy_id:
            self._unresolved.append(item)
        elif old is not None or not item.only_if_known:
            self._skip(
                item, "it says that the page is unchanged, and no earlier copy is stored that it can mean"
            )
        return False

    def _skip(self, item: PageItem, reason: str) -> bool:
        item.failed(PageState.MISSING, reason).report_skipped(self.summary)
        return False

    def _add_fetch(
        self, old: StoredPage | None, item: PageItem, moment: float, is_late: bool, is_same: bool
    ) -> None:
        """`is_late`: it is older than the stored page. `is_same`: it has that page's content."""
        self._monitor.before_update(item.site, moment)
        has_moved, change = False, None
        if old is not None and is_late:
            page = self._write_late(old, item, moment, is_same)
        elif old is not None and is_same:
            page = self._write_unchanged(old, item, moment)
        else:
            self._group_before_change(old)
            has_moved = old is not None and self._retire_layout(old, item)
            page, change = self._write_changed(old, item, moment)
        if old is not None and not item.copy_id:
            captures.prune(self.store, page, self._keep_fetches)
        self._monitor.update(Fetch(PageId(page), item, moment, old, not is_late, change))
        if (
            old is not None and page not in self._monitor.late_pages
        ):  # else the detectors may yet need any HTML
            # A redesign is confirmed by the next real page, and until then may need the old HTML.
            is_real = item.state in (PageState.OK, PageState.NOT_MODIFIED)
            html_versions.prune(self.store, page, keep_previous=has_moved or not is_real)

    def _group_before_change(self, old: StoredPage | None) -> None:
        """A change is judged against the page's template, so one that is still provisional is settled first."""
        if old and (row := templates.get(self.store, old.template or 0)) and not row.name:
            self._rows.flush()
            regrouping.settle(self.store, [old.site], Occasion.END)
            self._rows = PageRows(self._model_store, self._adapt)

    def _is_same(self, old: StoredPage, item: PageItem) -> bool:
        """The same bytes are the same page, even if this release reads them otherwise."""
        if item.state is PageState.NOT_MODIFIED:
            return True
        if item.html and item.checksum == kept_html.checksum(self.store, old.html):
            return True
        has_same_content = item.digest == old.digest or item.steady_digest == old.steady_digest
        reads_the_same = has_same_content and (old.state, old.detail) == (item.state, item.detail)
        return reads_the_same and not self._rows.has_other_names(old, item)

    def _was_ingested(self, old: StoredPage, item: PageItem) -> bool:
        """Or was crawled, if it comes from the crawl's own WARC."""
        if not item.copy_id:
            return False
        at = "" if item.fetched_at is None else to_iso(item.fetched_at)
        # Copies that differ only in their names have one key.
        checksum = item.checksum if self._rows.has_other_names(old, item) else None
        return captures.has_copy(self.store, old.id, _copy_key(item), at, item.status, checksum)

    def _count(self, item: PageItem, is_news: bool) -> None:
        if item.state not in (PageState.OK, PageState.NOT_MODIFIED):
            item.report_skipped(self.summary)
        elif is_news:
            self.summary.pages += 1
        else:
            self.summary.unchanged += 1

    def _write_changed(
        self, old: StoredPage | None, item: PageItem, moment: float
    ) -> tuple[int, MarkupChange | None]:
        at, is_new = to_iso(moment), old is None
        page, assignment, change = self._rows.save(old, item, at)
        if item.copy_id or not is_new:  # validators belong to the content that they came with
            frontier.drop_validators(self.store, item.url)
        self._learn(page, item, assignment, moment, is_news=True)
        values = _history(item, assignment) | {"has_current_layout": bool(item.layout)}
        capture = self._add_capture(page, item, at, values)
        if item.html and self._keep_html:
            pages.set_html(self.store, page, kept_html.add(self.store, page, capture, at, item))
        elif item.html and not is_new:
            html_versions.discard(self.store, page)
        return page, change

    def _write_unchanged(self, old: StoredPage, item: PageItem, moment: float) -> int:
        page, at = int(old.id), to_iso(moment)
        values = {
            name: getattr(old, name)
            for name in ("state", "detail", "category", "confidence", "model_version")
        }
        capture = self._add_capture(page, item, at, values | {"changed": False})
        pages.touch(self.store, page, at)
        self._renew(old, item, capture, at, is_newest=True)
        return page

    def _write_late(self, old: StoredPage, item: PageItem, moment: float, is_same: bool) -> int:
        """It joins the history, and the page stays as it is."""
        page, at, assignment = int(old.id), to_iso(moment), self._rows.classify(item, None)
        self._learn(page, item, assignment, moment, is_news=not is_same)
        sketch = _sketch(item.url, item.packed_features) if item.layout else None
        capture = self._add_capture(
            page, item, at, _history(item, assignment) | {"layout": item.layout or None, "skeleton": sketch}
        )
        pages.seen_earlier(self.store, page, at)
        if item.html and self._keep_html:
            kept_html.add(self.store, page, capture, at, item)
        self._late += not is_same
        return page

    def _renew(self, old: StoredPage, item: PageItem, capture: int, at: str, is_newest: bool) -> None:
        """The page has not changed, but its HTML may be missing or differ in markup, or its features be outdated."""
        if not item.html:
            return
        kept = kept_html.checksum(self.store, old.html)
        is_other_html = kept != item.checksum
        if is_other_html and kept is not None and not is_newest:
            return
        if item.steady_digest and not old.steady_digest:
            pages.set_steady_digest(self.store, old.id, item.steady_digest)
        is_current = self._rows.has_features_of(old, item)
        if not is_current:
            self._rows.refresh(old, item)
        if is_other_html and self._keep_html:
            pages.set_html(self.store, old.id, kept_html.add(self.store, old.id, capture, at, item))
            is_same_fetch = at == old.fetched_at
            if is_same_fetch and kept is not None:
                kept_html.remove_unmentioned(self.store, [old.html or 0])
        elif is_other_html and not is_current:
            html_versions.discard(self.store, old.id)

    def _learn(self, page: int, item: PageItem, assignment: Assignment, moment: float, is_news: bool) -> None:
        if self._adapt:
            adaptation.adapt(self._model_store, page, item, assignment, moment)
        if is_news and (name := assignment.category):
            self.summary.categories[name] = self.summary.categories.get(name, 0) + 1

    def _add_capture(self, page: int, item: PageItem, at: str, values: dict[str, Any]) -> int:
        identity = {
            "origin": _copy_key(item) if item.copy_id else None,
            "checksum": item.checksum or None,
            "payload": payload_key(item) if item.html else None,
            "etag": etag_key(item) if item.checksum else None,
        }
        return captures.add(
            self.store, values | identity | {"page": page, "fetched_at": at, "status": item.status}
        )

    def _retire_layout(self, old: StoredPage, item: PageItem) -> bool:
        """Move the old layout to the history; if it differs much, with its skeleton to draw. Says whether so."""
        before = pages.layouts(self.store, [old.id]).get(old.id)
        if before is None or not item.layout:
            return False
        has_moved = _moved(before, item.layout)
        if old.look and _moved(before, item.layout, layout.REBUILT):
            looks.outdate(self.store, old)
        sketch = _sketch(old.url, pages.packed_features(self.store, old.id)) if has_moved else None
        captures.retire_layout(self.store, old.id, before, sketch)
        return has_moved

    def _has_just_moved(self, page: int) -> bool:
        real = [fetch for fetch in captures.of_page(self.store, page) if fetch.state == PageState.OK]
        layouts = [fetch.layout for fetch in real if fetch.layout]
        return len(layouts) > 1 and bool(real[-1].layout) and _moved(layouts[-2], layouts[-1])


def _moved(before: bytes, after: bytes, least: float = _MOVED) -> bool:
    return layout.distance(layout.from_bytes(before), layout.from_bytes(after)) > least


def _history(item: PageItem, assignment: Assignment) -> dict[str, Any]:
    """The history row of a fetch that is not a plain repeat of the one before."""
    is_repeat = item.state is PageState.NOT_MODIFIED
    return {
        "state": PageState.OK if is_repeat else item.state,
        "detail": item.detail,
        "changed": not is_repeat,
        **{name: getattr(assignment, name) for name in ("category", "confidence", "model_version")},
    }


def _sketch(url: str, features: bytes) -> bytes | None:
    try:
        return pack_skeleton(PageFeatures.from_bytes(url, features).skeleton)
    except ValueError:  # the damaged features are being replaced anyway
        return None


def _copy_key(item: PageItem) -> int:
    """Identifies a saved copy, so that ingesting it again changes nothing."""
    content = f"{PageState.NOT_MODIFIED} 0" if item.repeats else f"{item.state} {item.digest}"
    text = f"{item.copy_id if item.fetched_at is None else item.fetched_at} {content}"
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=7).digest())
