"""When a URL is asked for again: after a failure, and at its next visit."""

from __future__ import annotations

from dataclasses import dataclass

from pageshape.core.items import PageState
from pageshape.core.messages import RETRY_STATUSES
from pageshape.core.times import HOUR
from pageshape.crawler.fetches import Failure, FetchResult, RequestType
from pageshape.crawler.settings import CrawlSettings
from pageshape.store.frontier import StoredEntry

MAX_HOST_WAIT = 120.0  # seconds that a run without --watch waits for a host
_MAX_ATTEMPTS = 3
_LASTING_FAILURES = (Failure.TLS, Failure.TOO_LARGE, Failure.PRIVATE, Failure.IGNORED)
_RETRY_PRIORITY = 30.0  # a second try waits for the pages that have had none
# Failures in a row after which a host counts as down.
_MAX_ROBOTS_FAILURES = 3
_MAX_PAGE_FAILURES = 12
_LONGEST_PAUSE = 4.0  # seconds, while a host still counts as up
_FIRST_PAUSE_WHEN_DOWN = 30.0
_WHOLE = (PageState.OK, PageState.NOT_MODIFIED)


def is_transient(result: FetchResult) -> bool:
    """Whether another try might go better."""
    if result.failure:
        return result.failure not in _LASTING_FAILURES
    return result.status in RETRY_STATUSES


def asks_for_pause(result: FetchResult) -> bool:
    return is_transient(result) or bool(result.retry_after)


def will_retry(result: FetchResult, attempts: int, is_host_down: bool = False) -> bool:
    """Whether the URL stays due in this run. `attempts` were made before this one.

    Once its host is down, the failure is stored, since no further try may follow soon.
    """
    if result.untried:
        return True
    soon_enough = (result.retry_after or 0) <= MAX_HOST_WAIT
    return is_transient(result) and soon_enough and attempts + 1 < _MAX_ATTEMPTS and not is_host_down


def gives_up_on_host(is_down: bool, wait: float) -> bool:
    """Whether a run without --watch leaves the host to the next run."""
    return is_down or wait > MAX_HOST_WAIT


def priority_penalty(result: FetchResult, entry: StoredEntry) -> float:
    """A seed that has been seen before keeps its place, because it shows whether its whole host fails."""
    is_known_seed = entry.depth == 0 and entry.interval is not None
    return _RETRY_PRIORITY if is_transient(result) and not is_known_seed else 0.0


def wait_after_giving_up(result: FetchResult, is_news: bool, min_interval: float) -> float | None:
    """Seconds until a URL is due again; None if its usual interval holds.

    A failure that `is_news` is looked at again soon, to learn whether it lasts.
    """
    if result.retry_after:
        return max(result.retry_after, MAX_HOST_WAIT)
    return min_interval if is_news and is_transient(result) else None


@dataclass(frozen=True)
class BackOff:
    failures: int  # in a row, with this one
    pause: float
    is_down: bool


def back_off(result: FetchResult, failures: int, delay: float, min_interval: float) -> BackOff:
    """What a failure means for its host, which has had `failures` before it. Each doubles the pause."""
    is_robots = result.request.kind is RequestType.ROBOTS
    failures += 1
    is_aside = result.request.kind in (RequestType.RESOURCE, RequestType.PROBE) and result.status not in (
        None,
        429,
    )
    if (result.status == 500 and not is_robots) or is_aside:  # one broken URL says little about its host
        failures = min(failures, 2)
    excess = failures - (_MAX_ROBOTS_FAILURES if is_robots else _MAX_PAGE_FAILURES)
    if excess >= 0 or (is_robots and result.failure in _LASTING_FAILURES):
        pause = _FIRST_PAUSE_WHEN_DOWN * 2.0 ** min(max(excess, 0), 8)
        return BackOff(failures, max(delay, min(HOUR, min_interval, pause)), True)
    return BackOff(failures, delay + min(_LONGEST_PAUSE, 0.25 * 2.0**failures), False)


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
    wait = wait_after_giving_up(result, changed or entry.interval is None, settings.min_interval)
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
