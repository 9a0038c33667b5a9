"""Politeness towards one host: its robots.txt, its pace, and backing off when it struggles."""

from __future__ import annotations

import logging
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pageshape.core.items import PageState
from pageshape.crawler import robots
from pageshape.crawler.fetches import FetchResult, Hop, RequestType
from pageshape.crawler.outcomes import retry
from pageshape.crawler.settings import CrawlSettings
from pageshape.store.frontier import StoredEntry, StoredHost

if TYPE_CHECKING:
    from pageshape.screenshots.site_cache import Wanted


log = logging.getLogger("pageshape")
_FAILURES_WORTH_A_WARNING = 3  # in a row


class Throttle:
    """Adds no pause."""

    delay = 0.0

    def update(self, latency: float, status: int) -> None:
        """`latency` is the seconds until a response's headers came."""


class RisingLatency(Throttle):
    """A host that has become slower than it was gets the difference as a pause. One that is just slow gets none.

    Parameters
    ----------
    factor, margin
        Latency has risen when it is this many times the usual, and this many seconds more.
    max_delay
        The longest pause.
    """

    def __init__(self, factor: float = 2.0, margin: float = 0.2, max_delay: float = 30.0) -> None:
        self._factor, self._margin, self._max_delay = factor, margin, max_delay
        self._usual: float | None = None
        self._recent = 0.0

    def update(self, latency: float, status: int) -> None:
        if status == 200:
            usual = latency if self._usual is None else self._usual
            self._recent = latency if self._usual is None else self._recent + 0.3 * (latency - self._recent)
            # The usual follows a fall soon and a rise slowly, so a lasting change stops counting as one.
            self._usual = usual + (0.2 if latency < usual else 0.01) * (latency - usual)
        elif status == 304 and self._usual is not None:
            # It is quick on any server, so it sets no standard. But a watch may get nothing else to end a pause.
            self._recent += 0.1 * (max(latency, self._usual) - self._recent)
        else:
            return
        rise = self._recent - self._usual
        has_risen = rise > self._margin and self._recent > self._factor * self._usual
        self.delay = min(rise, self._max_delay) if has_risen else 0.0


class AutoThrottle(Throttle):
    """Scrapy's rule. Its own extension sees only one worker's share of a host's requests."""

    def __init__(self, start_delay: float, max_delay: float, target_concurrency: float) -> None:
        self.delay, self._max_delay, self._target_concurrency = start_delay, max_delay, target_concurrency

    def update(self, latency: float, status: int) -> None:
        target = latency / self._target_concurrency
        delay = min(max(target, (self.delay + target) / 2), self._max_delay)
        if status == 200 or delay > self.delay:
            self.delay = delay


def make_throttle(settings: CrawlSettings) -> Throttle:
    if not settings.throttle:
        return Throttle()
    if not settings.scrapy.get("AUTOTHROTTLE_ENABLED"):
        return RisingLatency()
    defaults = {"START_DELAY": 5, "MAX_DELAY": 60, "TARGET_CONCURRENCY": 1}
    return AutoThrottle(*(settings.scrapy_number(f"AUTOTHROTTLE_{name}", n) for name, n in defaults.items()))


def unpaced_requests(settings: CrawlSettings) -> int:
    """How many a host may have open when there is no delay. That is reached step by step."""
    return max(1, int(settings.scrapy_number("CONCURRENT_REQUESTS_PER_DOMAIN", 8)))


@dataclass
class Pace:
    """Shared by the http and https sides of a host."""

    ready_at: float = 0.0
    open: int = 0


class Host:
    """One origin that the scheduler has in memory, loaded from its `host` row."""

    def __init__(self, row: StoredHost, settings: CrawlSettings, pace: Pace, user_agent: str) -> None:
        self.settings, self._user_agent = settings, user_agent
        self._throttle = make_throttle(settings)
        self.id: int = row.id
        self.origin: str = row.origin
        self.root: str = row.root
        self.pace = pace
        pace.ready_at = max(pace.ready_at, row.ready_at)

        self.rules = robots.Rules(row.robots, user_agent)
        self.robots_at: float = row.robots_at
        self._robots_steps: list[FetchResult] = []  # the redirects on the way to it

        self.failures: int = row.failures  # in a row
        self.asked_at: float = row.asked_at  # when it last answered or failed
        self.failing_since: float | None = row.failing_since  # across runs
        self.successes = 0  # in a row
        self.problem: str = row.problem
        self.asked_to_wait = bool(row.asked_to_wait)  # by Retry-After, which outlives a run
        self.down = False
        self.failure_state = PageState.ERROR  # of its URLs, while it is down

        self.queue: deque[StoredEntry] = deque()
        self.exhausted = False  # the frontier has nothing more for it
        self.leased: dict[str, Lease] = {}  # its URLs that are under way, and not yet committed
        self.hops: deque[Lease] = deque()  # redirects that lead here, and go before the queue
        self.resources: deque[tuple[int, Wanted]] = deque()  # for drawing, each with its number
        self.pages_since_resource = 0
        self.awaits_probe = False  # its pages wait until the answer is committed
        self.is_deleted = False

    @property
    def delay(self) -> float:
        return max(self.settings.delay, self.rules.delay, self._throttle.delay)

    @property
    def robots_hop(self) -> Hop:
        return self._robots_steps[-1].hop if self._robots_steps else Hop(f"{self.origin}/robots.txt")

    @property
    def is_busy(self) -> bool:
        return bool(
            self.leased
            or self.hops
            or self.resources
            or self.pace.open
            or ((self._robots_steps or self.awaits_probe) and not self.is_deleted)
        )

    def needs_robots(self, now: float) -> bool:
        return now - self.robots_at >= robots.LIFETIME

    def has_room(self, now: float, batched: bool) -> bool:
        alone = batched or self.delay > 0 or self.needs_robots(now)
        most = 1 if alone else min(unpaced_requests(self.settings), 1 + self.successes // 2)
        return self.pace.open < most and self.pace.ready_at <= now and not self.awaits_probe

    def health(self) -> dict[str, object]:
        """What its row should say."""
        return {
            "ready_at": self.pace.ready_at,
            "failures": self.failures,
            "asked_at": self.asked_at,
            "failing_since": self.failing_since,
            "problem": self.problem,
            "asked_to_wait": self.asked_to_wait,
        }

    def on_result(self, result: FetchResult, now: float) -> None:
        """The delay runs from the end of one response, so the server never sees a shorter gap."""
        self.pace.open -= 1
        if result.untried:
            return
        self.asked_at, is_robots = now, result.request.kind is RequestType.ROBOTS
        failed = not self._read_robots(result, now) if is_robots else retry.is_transient(result)
        if result.latency is not None and result.status and result.request.kind is RequestType.PAGE:
            self._throttle.update(result.latency, result.status)
        pause = self.delay
        if failed:
            step = retry.back_off(result, self.failures, self.delay, self.settings.min_interval)
            self.failures, self.successes, self.down, pause = step.failures, 0, step.is_down, step.pause
            answer = f"robots.txt answered HTTP {result.status}" if is_robots else f"HTTP {result.status}"
            self.problem, self.failing_since = result.problem or answer, self.failing_since or now
            self.failure_state = result.item.state if result.failure and result.item else PageState.ERROR
            if self.settings.watch and self.failures == _FAILURES_WORTH_A_WARNING:
                log.warning("%s keeps failing (%s); it is being asked less often", self.origin, self.problem)
        elif not self._robots_steps:  # a redirect on the way to robots.txt is no answer yet
            if self.settings.watch and self.failures >= _FAILURES_WORTH_A_WARNING:
                log.info("%s answers again", self.origin)
            self.failures, self.problem, self.down, self.failing_since = 0, "", False, None
            self.successes += 1
        self.asked_to_wait = bool(result.retry_after)
        if result.retry_after and failed:
            self.problem += f", with Retry-After {result.retry_after:.0f} s"
        self.pace.ready_at = max(self.pace.ready_at, now + max(pause, result.retry_after or 0))

    def abandon_robots(self) -> None:
        self._robots_steps.clear()

    def _read_robots(self, result: FetchResult, now: float) -> bool:
        """Follow a redirect or take the rules. False if they could not be had."""
        if result.location and len(self._robots_steps) < max(
            self.settings.max_redirects, robots.LEAST_REDIRECTS
        ):
            self._robots_steps.append(result)
            return True
        self._robots_steps.clear()
        if result.status is None or robots.is_unreachable(result.status):
            return False
        self.rules, self.robots_at = robots.Rules(result.robots_text, self._user_agent), now
        return True


@dataclass(eq=False)
class Lease:
    """The entry stays due until the whole chain is committed, so a kill loses no part of it."""

    number: int
    host: Host
    entry: StoredEntry
    hop: Hop  # what is asked for next, or now
    steps: list[FetchResult] = field(default_factory=list)
    probe: list[FetchResult] | None = None  # the same page without its session id, once that is asked for
    taken: list[tuple[Host, str]] = field(default_factory=list)  # where it is in `Host.leased`
    is_charged: bool = False  # to the page budget
    is_cancelled: bool = False  # its URL has been deleted meanwhile

    @property
    def is_seed(self) -> bool:
        """It is one, or one has redirected to it."""
        return bool(self.entry.depth == 0)

    def take(self, host: Host, url: str) -> None:
        if host.leased.setdefault(url, self) is self:
            self.taken.append((host, url))

    def give_back(self) -> None:
        for host, url in self.taken:
            host.leased.pop(url, None)
            if url != self.entry.url:  # a redirect has led there, so it is no longer due
                host.queue.clear()
            host.exhausted = host.is_deleted
