"""Which URL to fetch next: a window of hosts on the frontier, each served at its own pace."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator

from pageshape.crawler.fetches import FetchRequest, FetchResult, Kind
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.outcomes import retry
from pageshape.crawler.outcomes.retry import MAX_HOST_WAIT
from pageshape.crawler.politeness import Host, Pace
from pageshape.crawler.settings import CrawlSettings
from pageshape.features import version
from pageshape.items import PageItem, PageState
from pageshape.store import frontier, models, pages
from pageshape.store.connection import Row, Store
from pageshape.times import describe

log = logging.getLogger("pageshape")
_WINDOW = 300  # hosts in memory
_BUFFER = 32  # URLs in memory for each
_MAX_REFUSED = 500  # before they are committed
_WELL_AHEAD = 1.5  # in priority; a link costs 1
_TASK_SECONDS = 20.0  # that one task of paced requests may take

Ranker = Callable[[int, int | None], list[Row]]


class Scheduler:
    def __init__(
        self, store: Store, settings: CrawlSettings, scope: Scope, rank: Ranker | None = None
    ) -> None:
        self.scope = scope
        self.hosts: dict[int, Host] = {}
        self.open = 0  # requests
        self._store, self._settings, self._rank = store, settings, rank
        self._refused: list[FetchResult] = []
        self._left: set[int] = set()  # hosts that this run will not return to
        self._spent = 0  # of the page budget
        self._spent_on: Counter[int] = Counter()

    @property
    def out_of_budget(self) -> bool:
        return self._settings.max_pages is not None and self._spent >= self._settings.max_pages

    @property
    def is_finished(self) -> bool:
        return not self.open and (self.out_of_budget or not (self.hosts or self._settings.watch))

    def lease(self, now: float, task_size: int, max_open: int) -> Iterator[list[FetchRequest]]:
        """Lists of requests, each for one host, until `max_open` are open."""
        batched = task_size > 1
        while self.open < max_open and not self.out_of_budget and len(self._refused) < _MAX_REFUSED:
            ready = [host for host in self.hosts.values() if self._is_ready(host, now, batched)]
            if not ready:
                return
            if self._rank:
                ready = [min(ready, key=lambda host: host.queue[0]["priority"])]
            for host in sorted(ready, key=lambda host: host.pace.ready_at):
                has_room = self.open < max_open and host.has_room(now, batched)
                if has_room and (requests := self._requests(host, now, task_size)):
                    self.open += len(requests)
                    host.pace.open += len(requests)
                    yield requests

    def take_refused(self) -> list[FetchResult]:
        """The results of URLs that were ruled out without a request."""
        refused, self._refused = self._refused, []
        return refused

    def on_result(self, result: FetchResult, now: float) -> None:
        request, host = result.request, self.hosts[result.request.host]
        self.open -= 1
        host.on_result(result, now)
        if request.kind is Kind.PAGE:
            is_repeated = retry.will_retry(result, host.leased[request.url]["attempts"])
            if result.location or result.listed is not None or is_repeated:
                self._spend(request, -1)  # none of these is a page of the budget

    def cancel_deleted(self) -> None:
        """Forget the hosts and URLs that have left the frontier. Their ids may since name others."""
        origins = frontier.origins(self._store, self.hosts)
        self._left.clear()
        for host in self.hosts.values():
            host.is_deleted |= origins.get(host.id) != host.origin
            entries = frontier.entry_ids(self._store, host.leased)
            host.cancelled |= {url for url, entry in host.leased.items() if entries.get(url) != entry["id"]}
            host.queue.clear()
            host.exhausted = host.is_deleted

    def without_cancelled(self, results: list[FetchResult]) -> list[FetchResult]:
        wanted = []
        for result in results:
            host, url = self.hosts[result.request.host], result.request.url
            if host.is_deleted or url in host.cancelled:
                host.leased.pop(url, None)
                host.cancelled.discard(url)
            else:
                wanted.append(result)
        return wanted

    def may_lead_ahead(self, result: FetchResult) -> bool:
        """Whether this page's links would go to the front of the queue, and so should not wait."""
        host = self.hosts[result.request.host]
        if not (result.item and result.item.links and host.queue):
            return False
        return bool(host.leased[result.request.url]["priority"] + _WELL_AHEAD < host.queue[0]["priority"])

    def next_moment(self, now: float) -> float:
        """When the next host that is waiting becomes ready."""
        return min((h.pace.ready_at for h in self.hosts.values() if h.pace.ready_at > now), default=math.inf)

    def rotate(self, now: float, touched: set[int]) -> None:
        """Let go of hosts with nothing to do soon, and take on waiting ones. Needs a transaction."""
        watch, crowded = self._settings.watch, len(self.hosts) >= _WINDOW
        for host in list(self.hosts.values()):
            if (host.id in touched or watch) and not host.is_deleted:
                host.exhausted = False
                host.queue.clear()  # better URLs may have come in
            if not host.is_busy and self._release(host, now, crowded):
                del self.hosts[host.id]
        horizon = now + MAX_HOST_WAIT if watch else math.inf
        paces = {host.origin.partition("://")[2]: host.pace for host in self.hosts.values()}
        skip, room = [*self.hosts, *self._left], _WINDOW - len(self.hosts)
        for row in frontier.pending_hosts(self._store, self.scope.roots, horizon, skip, room):
            netloc = row["origin"].partition("://")[2]
            pace = paces.setdefault(netloc, Pace(frontier.ready_at(self._store, netloc)))
            self.hosts[row["id"]] = Host(row, self._settings, pace)

    def _release(self, host: Host, now: float, crowded: bool) -> bool:
        """Whether an idle host leaves the window: for good, for this run, or until its turn."""
        if host.is_deleted:
            return True
        if host.root not in self.scope.roots or not self._fill(host):
            frontier.update_host(self._store, host.id, {"pending": 0})
            return True
        wait = host.pace.ready_at - now
        gives_up = not self._settings.watch and retry.gives_up_on_host(host.down, wait)
        if not gives_up and self._budget_on(host) > 0:
            return wait > MAX_HOST_WAIT or crowded
        self._left.add(host.id)
        if host.down and not host.needs_robots(now):
            log.warning("%s keeps failing (%s); run the crawl again later", host.origin, host.problem)
        elif wait > MAX_HOST_WAIT and not host.down:
            log.warning(
                "%s asks for a pause of %s; run the crawl again after that", host.origin, describe(wait)
            )
        return True

    def _is_ready(self, host: Host, now: float, batched: bool) -> bool:
        if host.down and not self._settings.watch:
            return False
        return host.has_room(now, batched) and self._can_spend(host) and self._fill(host)

    def _fill(self, host: Host) -> bool:
        """Whether the host has a URL to fetch, reading more from the frontier if need be."""
        if not host.queue and not host.exhausted and host.root in self.scope.roots:
            depth = self.scope.roots[host.root].depth
            if self._rank:
                entries = self._rank(host.id, depth)
            else:
                entries = frontier.due(self._store, host.id, depth, _BUFFER + len(host.leased))
            host.queue.extend(entry for entry in entries if entry["url"] not in host.leased)
            host.exhausted = not host.queue
        return bool(host.queue)

    def _budget_on(self, host: Host) -> float:
        return (self._settings.max_pages_per_host or math.inf) - self._spent_on[host.id]

    def _can_spend(self, host: Host) -> bool:
        return self._budget_on(host) > 0 and not self.out_of_budget

    def _spend(self, request: FetchRequest, pages: int) -> None:
        if request.kind is Kind.PAGE:
            self._spent += pages
            if self._settings.max_pages_per_host:
                self._spent_on[request.host] += pages

    def _requests(self, host: Host, now: float, task_size: int) -> list[FetchRequest]:
        if host.needs_robots(now):
            url = host.robots_url
            headers, trusted = self.scope.headers_for(url), self.scope.trusts(url)
            return [FetchRequest(url, Kind.ROBOTS, host.id, headers, trusted, delay=host.delay)]
        in_time = int(_TASK_SECONDS / max(host.delay, 0.01)) + 1
        size = min(task_size, 1 + 4 * host.successes, in_time)  # a host has to earn long tasks
        requests: list[FetchRequest] = []
        while len(requests) < size and self._can_spend(host) and self._fill(host):
            entry = host.queue.popleft()
            request = self._request(host, entry)
            host.leased[request.url] = entry
            if refusal := self._refusal(host, request, now):
                self._refused.append(refusal)
            else:
                self._spend(request, 1)
                requests.append(request)
            if len(self._refused) >= _MAX_REFUSED:
                break
        return requests

    def _refusal(self, host: Host, request: FetchRequest, now: float) -> FetchResult | None:
        is_page = request.kind is Kind.PAGE
        if is_page and not self.scope.wants(request.url):
            return FetchResult(request, now)
        if host.rules.allow(request.url):
            return None
        item = PageItem(request.url, fetched_at=now).failed(PageState.DISALLOWED, "disallowed by robots.txt")
        return FetchResult(request, now, item=item if is_page else None)

    def _request(self, host: Host, entry: Row) -> FetchRequest:
        url = entry["url"]
        headers = self.scope.headers_for(url)
        validators = {"If-None-Match": entry["etag"], "If-Modified-Since": entry["modified"]}
        if any(validators.values()) and not self._needs_body(url):
            headers |= {name: value for name, value in validators.items() if value}
        again = host.self_redirects.pop(url, None)
        if again and again.cookies:
            headers["Cookie"] = "; ".join(filter(None, (headers.get("Cookie"), again.cookies)))
        return FetchRequest(
            url,
            Kind(entry["kind"]),
            host.id,
            headers,
            trusted=self.scope.trusts(url),
            is_seed=entry["depth"] == 0,
            robots=host.rules.text if self._settings.render else "",
            delay=host.delay,
            spelling=again.spelling if again else "",
        )

    def _needs_body(self, url: str) -> bool:
        """Whether "not modified" would be no answer."""
        label, page = models.label_of(self._store, url), pages.find(self._store, url)
        if self._settings.render or (label and label["lacks_html"]):
            return True
        if page is None or page["html"]:
            return False
        return self._settings.keep_html or page["features_version"] < version.VERSION
