"""Decides when a URL is due again, and with which validators."""

from __future__ import annotations

from pageshape.core.items import PageState
from pageshape.crawler.fetches import FetchResult, RequestType
from pageshape.crawler.outcomes import retry
from pageshape.crawler.settings import CrawlSettings
from pageshape.store.frontier import StoredEntry

_WHOLE = (PageState.OK, PageState.NOT_MODIFIED)


def next_interval(before: float | None, changed: bool, front: bool, settings: CrawlSettings) -> float:
    """Halve the wait after a change and lengthen it by half after none, within the user's bounds.

    A new page starts midway between the bounds, and a seed or sitemap at the lower one.
    """
    low, high = settings.min_interval, settings.max_interval
    if before is None:
        return low if front else float((low * high) ** 0.5)
    return min(max(before * (0.5 if changed else 1.5), low), high)


def next_visit(
    entry: StoredEntry, result: FetchResult, changed: bool, settings: CrawlSettings
) -> dict[str, object]:
    """The new values of a frontier entry whose fetch is over."""
    front = entry.depth == 0 or (entry.kind == RequestType.SITEMAP and bool(result.listed))
    interval = next_interval(entry.interval, changed, front, settings)
    wait = retry.wait_after_giving_up(result, changed or entry.interval is None, settings.min_interval)
    if not (result.item or result.status):  # not asked for under this run's rules, which may change
        wait = settings.min_interval
    values: dict[str, object] = {
        "interval": interval,
        "attempts": 0,
        "due_at": result.at + (wait or interval),
    }
    if result.status != 304:
        item = result.item
        is_content = item is None or (item.state in _WHOLE and not item.truncated)
        given = {"etag": result.etag, "modified": result.modified, "checksum": result.checksum}
        values |= given if is_content else dict.fromkeys(given)
    return values
