"""What a record is to its stored page: new, changed, unchanged, late, or a repeat. Pure."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from pageshape.core import urls
from pageshape.core.items import PageItem, PageState
from pageshape.core.times import from_iso, is_future, to_iso
from pageshape.features import version
from pageshape.pipeline.prepare import Record
from pageshape.store.captures import Capture
from pageshape.store.pages import ComparedPage
from pageshape.templates.signatures import Signature

_FIRST_PAGES = from_iso("1991-01-01T00:00:00Z")  # packaging tools set files' dates to 1970 or 1980


class Outcome(Enum):
    # These become the page's latest record.
    NEW = auto()
    CHANGED = auto()
    CONFIRMED = auto()  # it is older than the page, but only 304s that named no version have come since
    # These join its history.
    UNCHANGED = auto()
    LATE = auto()  # it is older than the page, and differs
    LATE_COPY = auto()  # it is older, and has the same content
    # These add nothing to its history.
    KNOWN = auto()  # this very capture is stored, and the page still has its content
    SUPERSEDED = auto()  # this very capture is stored, and the page has changed since
    SAME_FILE = auto()  # a file with no date, which has the page's content
    REREAD = auto()  # the page's own kept HTML
    SKIPPED = auto()

    @property
    def replaces_page(self) -> bool:
        return self in (Outcome.NEW, Outcome.CHANGED, Outcome.CONFIRMED)

    @property
    def is_news(self) -> bool:
        """True if the record differs from what was stored."""
        return self.replaces_page or self is Outcome.LATE

    @property
    def joins_history(self) -> bool:
        return self.is_news or self in (Outcome.UNCHANGED, Outcome.LATE_COPY)


@dataclass(frozen=True)
class Stored:
    """A page, with those of its captures that a saved copy may repeat or come before."""

    page: ComparedPage
    captures: Sequence[Capture] = ()


def decide(record: Record, stored: Stored | None, moment: float) -> Outcome:
    """Return what a record that was seen at `moment` is to its page."""
    if stored is None:
        return Outcome.NEW
    at, is_same = to_iso(moment), has_same_content(record, stored.page)
    if is_stored_already(record, stored):
        return Outcome.KNOWN if is_same else Outcome.SUPERSEDED
    if is_same and record.copy_id and record.fetched_at is None:
        return Outcome.SAME_FILE
    if at >= stored.page.fetched_at:
        return Outcome.UNCHANGED if is_same else Outcome.CHANGED
    if is_same:
        return Outcome.LATE_COPY
    later = [capture for capture in stored.captures if capture.fetched_at > at]
    return Outcome.CONFIRMED if record.html and later and all(map(_is_bare_304, later)) else Outcome.LATE


def has_same_content(record: Record, page: ComparedPage) -> bool:
    """Return True if nothing has changed. The same bytes are the same page, however they are read."""
    if record.state is PageState.NOT_MODIFIED or (record.html and record.checksum == page.html_checksum):
        return True
    steady_digest = record.content.data.steady_digest if record.content else 0
    reads_the_same = record.digest == page.digest or steady_digest == page.steady_digest
    is_same_answer = (record.state, record.detail) == (page.state, page.detail)
    return reads_the_same and is_same_answer and not _has_other_names(record, page)


def is_stored_already(record: Record, stored: Stored) -> bool:
    """Return True if this saved copy has been ingested before, or is the crawl's own record of a fetch."""
    if not record.copy_id:
        return False
    origin, at = copy_key(record), "" if record.fetched_at is None else to_iso(record.fetched_at)
    same = [
        capture
        for capture in stored.captures
        if capture.origin == origin
        or (capture.origin, capture.fetched_at, capture.status) == (None, at, record.status)
    ]
    if same and _has_other_names(record, stored.page):  # copies that differ only in their names have one key
        return any(capture.checksum in (None, record.checksum) for capture in same)
    return bool(same)


def copy_key(record: Record) -> int:
    """Return the number that identifies a saved copy, so that ingesting it again changes nothing."""
    content = f"{PageState.NOT_MODIFIED} 0" if record.repeats else f"{record.state} {record.digest}"
    text = f"{record.copy_id if record.fetched_at is None else record.fetched_at} {content}"
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=7).digest())


def date_problem(record: Record, stored: Stored | None, now: float) -> str:
    """Return why a saved copy cannot be placed in time. A file with no date may add a page, but not replace one."""
    if record.fetched_at is not None:
        is_wrong = record.copy_id and is_future(record.fetched_at, now)
        return f"its date, {to_iso(record.fetched_at)[:10]}, is in the future" if is_wrong else ""
    if stored is None or record.saved_at is None or _file_date(record, now) or not urls.is_web(record.url):
        return ""
    if is_stored_already(record, stored) or has_same_content(record, stored.page):
        return ""
    return "the file's date cannot be right, so it may be older than the stored page; date it in a manifest"


def moment_of(item: PageItem, page: ComparedPage | None, now: float) -> float:
    """Return when it was seen. A live page, or a file that is its own URL, is never older than the stored one."""
    seen = (_file_date(item, now) or now) if item.fetched_at is None else item.fetched_at
    if item.copy_id:
        seen = min(seen, now)
    is_present = not item.copy_id or (item.fetched_at is None and not urls.is_web(item.url))
    return max(seen, from_iso(page.fetched_at)) if page is not None and is_present else seen


def _has_other_names(record: Record, page: ComparedPage) -> bool:
    """Return True if a stable class or id has come or gone. That changes a page for a scraper."""
    content = record.content
    if not (content and page.signature and page.features_version == version.VERSION):
        return False
    return page.signature != content.signature and (
        Signature.from_bytes(page.signature).selectors != Signature.from_bytes(content.signature).selectors
    )


def _is_bare_304(capture: Capture) -> bool:
    return (
        capture.status == 304 and capture.etag is None and capture.origin is not None and not capture.changed
    )


def _file_date(item: PageItem, now: float) -> float | None:
    date = item.saved_at
    return date if date and date > _FIRST_PAGES and not is_future(date, now) else None
