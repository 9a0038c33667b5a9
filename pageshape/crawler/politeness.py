"""Politeness towards one host: its robots.txt, its pace, and backing off when it struggles."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from pageshape.crawler import robots
from pageshape.crawler.fetches import ROBOTS, FetchResult
from pageshape.crawler.settings import CrawlSettings
from pageshape.store.connection import Row
from pageshape.times import HOUR

UNPACED_REQUESTS = 8  # at a time, with no delay; reached step by step
_ROBOTS_FAILURES = 3
_PAGE_FAILURES = 12
_LONGEST_PAUSE = 4.0  # seconds, while a host still counts as up


@dataclass
class Pace:
    """Shared by the http and https sides of a host."""

    ready_at: float = 0.0
    open: int = 0


@dataclass
class Host:
    id: int
    origin: str
    root: str
    settings: CrawlSettings
    pace: Pace
    rules: robots.Rules
    robots_at: float
    failures: int = 0
    problem: str = ""
    successes: int = 0  # in a row
    robots_trail: list[str] = field(default_factory=list)  # redirects followed
    queue: deque[Row] = field(default_factory=deque)
    busy: dict[str, Row] = field(default_factory=dict)  # sent, and not yet committed
    insisted: dict[str, tuple[str, str]] = field(default_factory=dict)  # see `FetchResult.insisted`
    exhausted: bool = False
    down: bool = False

    @classmethod
    def from_row(cls, row: Row, settings: CrawlSettings, pace: Pace) -> Host:
        pace.ready_at = max(pace.ready_at, row["ready_at"])
        rules = robots.Rules(row["robots"], settings.user_agent)
        return cls(
            row["id"],
            row["origin"],
            row["root"],
            settings,
            pace,
            rules,
            row["robots_at"],
            row["failures"],
            row["problem"],
        )

    @property
    def delay(self) -> float:
        return max(self.settings.delay, self.rules.delay)

    def needs_robots(self, now: float) -> bool:
        return now - self.robots_at >= robots.LIFETIME

    def has_room(self, now: float, batched: bool) -> bool:
        alone = batched or self.delay > 0 or self.needs_robots(now)
        most = 1 if alone else min(UNPACED_REQUESTS, 1 + self.successes // 2)
        return self.pace.open < most and self.pace.ready_at <= now

    def answered(self, visit: FetchResult, now: float) -> None:
        """The delay runs from the end of one response, so the server never sees a shorter gap."""
        self.pace.open -= 1
        if visit.untried:
            return
        is_robots = visit.job.kind == ROBOTS
        failed = self._read_robots(visit, now) if is_robots else visit.transient
        pause = self.delay
        if failed:
            pause = self._back_off(visit, is_robots)
        else:
            self.failures, self.problem, self.down = 0, "", False
            self.successes += 1
        if visit.retry_after:
            self.problem += f", with Retry-After {visit.retry_after:.0f} s"
        self.pace.ready_at = max(self.pace.ready_at, now + max(pause, visit.retry_after or 0))

    def _back_off(self, visit: FetchResult, is_robots: bool) -> float:
        self.failures, self.successes = self.failures + 1, 0
        self.problem = visit.problem or f"{'robots.txt answered ' * is_robots}HTTP {visit.status}"
        if visit.status == 500 and not is_robots:  # a broken page says little about its host
            self.failures = min(self.failures, 2)
        excess = self.failures - (_ROBOTS_FAILURES if is_robots else _PAGE_FAILURES)
        self.down = excess >= 0 or (is_robots and bool(visit.problem) and not visit.transient)
        if self.down:
            longer = 30.0 * 2.0 ** min(max(excess, 0), 8)
            return max(self.delay, min(HOUR, self.settings.min_interval, longer))
        return self.delay + min(_LONGEST_PAUSE, 0.25 * 2.0**self.failures)

    def _read_robots(self, visit: FetchResult, now: float) -> bool:
        """Follow a redirect or take the rules. True if they could not be had."""
        if visit.location and len(self.robots_trail) < robots.MAX_REDIRECTS:
            self.robots_trail.append(visit.location)
            return False
        self.robots_trail.clear()
        if visit.status is None or robots.is_unreachable(visit.status):
            return True
        self.rules, self.robots_at = robots.Rules(visit.text, self.settings.user_agent), now
        return False
