"""Which URL to fetch next: a window of hosts on the frontier, each served at its own pace."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterator

from pageshape.crawler.fetches import PAGE, ROBOTS, FetchRequest, FetchResult
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.politeness import Host, Pace
from pageshape.crawler.settings import CrawlSettings
from pageshape.pipeline.extraction import Capture, Source
from pageshape.store import frontier, models
from pageshape.store.connection import Row, Store
from pageshape.times import describe

log = logging.getLogger("pageshape")
MAX_HOST_WAIT = 120.0  # seconds that a run without --watch waits for a host
_WINDOW = 300  # hosts in memory
_BUFFER = 32  # URLs in memory for each
_WELL_AHEAD = 1.5  # in priority; a link costs 1
_BATCH_SECONDS = 20.0

Ranker = Callable[[int, int | None], list[Row]]


class Scheduler:
    def __init__(
        self, store: Store, settings: CrawlSettings, scope: Scope, rank: Ranker | None = None
    ) -> None:
        self.scope = scope
        self.hosts: dict[int, Host] = {}
        self.open = 0  # requests
        self.spent = 0  # of the page budget
        self.refused: list[FetchResult] = []  # answered here, without a request
        self._store, self._settings, self._rank = store, settings, rank
        self._left: set[int] = set()  # hosts that this run will not return to
        self._spent_on: Counter[int] = Counter()

    @property
    def out_of_budget(self) -> bool:
        return self._settings.max_pages is not None and self.spent >= self._settings.max_pages

    def rotate(self, now: float, touched: set[int]) -> None:
        """Let go of hosts with nothing to do soon, and take on waiting ones. Needs a transaction."""
        watch, crowded = self._settings.watch, len(self.hosts) >= _WINDOW
        for host in list(self.hosts.values()):
            if host.id in touched or watch:
                host.exhausted = False
                host.queue.clear()  # better URLs may have come in
            if host.busy or host.pace.open or host.robots_trail:
                continue
            wait = host.pace.ready_at - now
            if host.root not in self.scope.roots or not self._fill(host):
                frontier.update(self._store, "host", host.id, {"pending": 0})
            elif self._room_on(host) <= 0 or (not watch and (host.down or wait > MAX_HOST_WAIT)):
                self._left.add(host.id)
                if host.down and not host.needs_robots(now):
                    log.warning("%s keeps failing (%s); run the crawl again later", host.origin, host.problem)
                elif wait > MAX_HOST_WAIT and not host.down:
                    log.warning(
                        "%s asks for a pause of %s; run the crawl again after that",
                        host.origin,
                        describe(wait),
                    )
            elif wait <= MAX_HOST_WAIT and not crowded:
                continue
            del self.hosts[host.id]
        horizon = now + MAX_HOST_WAIT if watch else float("inf")
        paces = {host.origin.partition("://")[2]: host.pace for host in self.hosts.values()}
        skip = [*self.hosts, *self._left]
        for row in frontier.pending_hosts(
            self._store, self.scope.roots, horizon, skip, _WINDOW - len(self.hosts)
        ):
            netloc = row["origin"].partition("://")[2]
            pace = paces.setdefault(netloc, Pace(frontier.ready_at(self._store, netloc)))
            self.hosts[row["id"]] = Host.from_row(row, self._settings, pace)

    def _fill(self, host: Host) -> bool:
        if not host.queue and not host.exhausted and host.root in self.scope.roots:
            depth = self.scope.roots[host.root].depth
            if self._rank:
                rows = self._rank(host.id, depth)
            else:
                rows = frontier.due(self._store, host.id, depth, _BUFFER + len(host.busy))
            host.queue.extend(row for row in rows if row["url"] not in host.busy)
            host.exhausted = not host.queue
        return bool(host.queue)

    def _room_on(self, host: Host) -> float:
        settings, unlimited = self._settings, float("inf")
        overall = (settings.max_pages or unlimited) - self.spent
        here = (settings.max_pages_per_host or unlimited) - self._spent_on[host.id]
        return here if here <= 0 else max(min(here, overall), 0.5)

    def lease(self, now: float, batch: int, most: int) -> Iterator[list[FetchRequest]]:
        """Lists of jobs, each for one host, until `most` requests are open."""
        while self.open < most and not self.out_of_budget and len(self.refused) < 500:
            ready = [
                host
                for host in self.hosts.values()
                if host.has_room(now, batch > 1) and self._room_on(host) >= 1 and self._fill(host)
                if self._settings.watch or not host.down
            ]
            if not ready:
                return
            ready.sort(key=lambda host: host.queue[0]["priority"] if self._rank else host.pace.ready_at)
            for host in ready[: 1 if self._rank else None]:
                if (
                    self.open < most
                    and host.has_room(now, batch > 1)
                    and (jobs := self._jobs(host, now, batch))
                ):
                    self.open += len(jobs)
                    host.pace.open += len(jobs)
                    yield jobs

    def _jobs(self, host: Host, now: float, batch: int) -> list[FetchRequest]:
        if host.needs_robots(now):
            url = host.robots_trail[-1] if host.robots_trail else f"{host.origin}/robots.txt"
            return [
                FetchRequest(
                    url,
                    ROBOTS,
                    host.id,
                    self.scope.headers_for(url),
                    self.scope.trusts(url),
                    delay=host.delay,
                )
            ]
        jobs: list[FetchRequest] = []
        batch = min(batch, 1 + 4 * host.successes, int(_BATCH_SECONDS / max(host.delay, 0.01)) + 1)
        while len(jobs) < batch and self._room_on(host) >= 1 and self._fill(host):
            row = host.queue.popleft()
            job = self._job(host, row)
            host.busy[job.url] = row
            if job.kind == PAGE and not self.scope.wants(job.url):
                self.refused.append(FetchResult(job, now))
            elif not host.rules.allow(job.url):
                capture = Capture(Source(job.url, at=now), "disallowed", "disallowed by robots.txt")
                self.refused.append(FetchResult(job, now, capture=capture if job.kind == PAGE else None))
            else:
                self._spend(job, 1)
                jobs.append(job)
            if len(self.refused) >= 500:
                break
        return jobs

    def _job(self, host: Host, row: Row) -> FetchRequest:
        url = row["url"]
        label = models.label_of(self._store, url)
        wants_html = bool(label and label["lacks_html"])
        headers = self.scope.headers_for(url)
        if not wants_html and not self._settings.render:
            validators = {"If-None-Match": row["etag"], "If-Modified-Since": row["modified"]}
            headers |= {name: value for name, value in validators.items() if value}
        spelling, cookies = host.insisted.pop(url, ("", ""))
        if cookies:
            headers["Cookie"] = "; ".join(filter(None, (headers.get("Cookie"), cookies)))
        rules = host.rules.text if self._settings.render else ""
        return FetchRequest(
            url,
            row["kind"],
            host.id,
            headers,
            self.scope.trusts(url),
            row["depth"] == 0,
            wants_html,
            rules,
            host.delay,
            spelling,
        )

    def _spend(self, job: FetchRequest, pages: int) -> None:
        if job.kind == PAGE:
            self.spent += pages
            if self._settings.max_pages_per_host:
                self._spent_on[job.host] += pages

    def refund(self, job: FetchRequest) -> None:
        """A redirect, or a try that will be repeated, is not a page of the budget."""
        self._spend(job, -1)

    def answered(self, visit: FetchResult, now: float) -> None:
        self.open -= 1
        self.hosts[visit.job.host].answered(visit, now)

    def may_lead_ahead(self, visit: FetchResult) -> bool:
        """Whether this page's links would go to the front of the queue, and so should not wait."""
        host = self.hosts[visit.job.host]
        if not (visit.capture and visit.capture.links and host.queue):
            return False
        return bool(host.busy[visit.job.url]["priority"] + _WELL_AHEAD < host.queue[0]["priority"])

    def next_moment(self, now: float) -> float:
        """When the next host that is waiting becomes ready."""
        return min(
            (h.pace.ready_at for h in self.hosts.values() if h.pace.ready_at > now), default=float("inf")
        )
