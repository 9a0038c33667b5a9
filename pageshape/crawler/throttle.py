"""The pause that a host gets, beyond the usual delay, because of how long it takes to answer."""

from __future__ import annotations

from pageshape.crawler.settings import CrawlSettings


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
        if status != 200:  # redirects, errors and "not modified" are quick on any server
            return
        if self._usual is None:
            self._usual = self._recent = latency
        self._recent += 0.3 * (latency - self._recent)
        # The usual follows a fall soon and a rise slowly, so a lasting change stops counting as one.
        self._usual += (0.2 if latency < self._usual else 0.01) * (latency - self._usual)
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
