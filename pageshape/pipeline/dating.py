"""When an item was seen, and which dates cannot be believed."""

from __future__ import annotations

from pageshape.core import urls
from pageshape.core.items import PageItem
from pageshape.core.times import DAY, from_iso, to_iso
from pageshape.store.pages import StoredPage

_CLOCK_ERROR = DAY  # by which a date may lie ahead, as when it is in local time
_FIRST_PAGES = from_iso("1991-01-01T00:00:00Z")  # packaging tools set files' dates to 1970 or 1980


def is_future(date: float, now: float) -> bool:
    return date > now + _CLOCK_ERROR


def problem(item: PageItem, old: StoredPage | None, now: float) -> str:
    """Why a saved copy cannot be placed in time. A file with no date may add a page, but not replace one."""
    if item.fetched_at is not None:
        is_wrong = item.copy_id and is_future(item.fetched_at, now)
        return f"its date, {to_iso(item.fetched_at)[:10]}, is in the future" if is_wrong else ""
    if old is None or item.saved_at is None or _file_date(item, now) or not urls.is_web(item.url):
        return ""
    return "the file's date cannot be right, so it may be older than the stored page; date it in a manifest"


def moment(item: PageItem, old: StoredPage | None, now: float) -> float:
    """A live page, or a file that is its own URL, is never older than the stored one."""
    seen = (_file_date(item, now) or now) if item.fetched_at is None else item.fetched_at
    if item.copy_id:
        seen = min(seen, now)
    is_present = not item.copy_id or (item.fetched_at is None and not urls.is_web(item.url))
    return max(seen, from_iso(old.fetched_at)) if old is not None and is_present else seen


def _file_date(item: PageItem, now: float) -> float | None:
    date = item.saved_at
    return date if date and date > _FIRST_PAGES and not is_future(date, now) else None
