"""Which URL to fetch next: a window of hosts on the frontier, each served at its own pace."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, islice
from weakref import WeakValueDictionary

from pageshape.core import urls
from pageshape.core.times import describe
from pageshape.crawler.fetches import Failure, FetchRequest, FetchResult, Hop, RequestType
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.outcomes import retry
from pageshape.crawler.outcomes.retry import MAX_HOST_WAIT
from pageshape.crawler.outcomes.soft_404s import Prober
from pageshape.crawler.politeness import Host, Lease, Pace
from pageshape.crawler.request_maker import RequestMaker
from pageshape.crawler.settings import CrawlSettings
from pageshape.pipeline.prepare import Record
from pageshape.screenshots.site_cache import Wanted
from pageshape.store import frontier
from pageshape.store.connection import Store
from pageshape.store.frontier import StoredEntry, StoredHost

log = logging.getLogger("pageshape")
_WINDOW = 300  # hosts in memory
_BUFFER = 32  # URLs in memory for each
_MAX_REFUSED = 500  # before they are committed
_WELL_AHEAD = 1.5  # in priority; a link costs 1
_PAGES_PER_RESOURCE = 3  # while both wait for a host
_TASK_SECONDS = 20.0  # that one task of paced requests may take

Ranker = Callable[[int, int | None], list[StoredEntry]]


class Scheduler:
    def __init__(
        self, store: Store, settings: CrawlSettings, scope: Scope, rank: Ranker | None = None
    ) -> None:
        self.scope = scope
        self.hosts: dict[int, Host] = {}
        self.leases: dict[int, Lease] = {}
        self.open = 0  # requests
        self.prober = Prober(store, scope)
        self._maker, self._numbers = RequestMaker(store, settings, scope), count(1)
        self._store, self._settings, self._rank = store, settings, rank
        self._refused: list[FetchResult] = []
        self._left: set[int] = set()  # hosts that this run will not return to
        self._paces: WeakValueDictionary[str, Pace] = WeakValueDictionary()  # of the hosts in memory
        self._promising: set[int] = set()  # hosts that were asked for robots.txt, and not yet for a page
        self._spent = 0  # of the page budget
        self._spent_on: Counter[int] = Counter()

    @property
    def out_of_budget(self) -> bool:
        return self._settings.max_pages is not None and self._spent >= self._settings.max_pages

    @property
    def is_finished(self) -> bool:
        return not (self.open or self.leases or any(host.resources for host in self.hosts.values())) and (
            self.out_of_budget or not (self.hosts or self._settings.watch)
        )

    @property
    def has_no_pages(self) -> bool:
        """None is under way or waiting, though resources may be."""
        waiting = (host for host in self.hosts.values() if host.queue or not host.exhausted)
        return not self.leases and (self.out_of_budget or not any(waiting))

    def lease(self, now: float, task_size: int, max_open: int) -> Iterator[list[FetchRequest]]:
        """Yield lists of requests, each for one host, until `max_open` are open."""
        batched = task_size > 1
        self._end_stranded_hops(now)
        while self.open < max_open and len(self._refused) < _MAX_REFUSED:
            ready = [host for host in self.hosts.values() if self._is_ready(host, now, batched)]
            if not ready:
                return
            if self._rank:
                ready = [min(ready, key=_best_priority)]
            for host in sorted(ready, key=lambda host: host.pace.ready_at):
                has_room = self.open < max_open and host.has_room(now, batched) and self._may_begin(host, now)
                if has_room and (requests := self._requests(host, now, task_size)):
                    self.open += len(requests)
                    host.pace.open += len(requests)
                    yield requests

    def take_refused(self) -> list[FetchResult]:
        """Return the results of URLs that were ruled out without a request."""
        refused, self._refused = self._refused, []
        return refused

    def on_result(self, result: FetchResult, now: float) -> None:
        self.open -= 1
        (host := self.hosts[result.request.host]).on_result(result, now)
        if host.failures:
            self._promising.discard(host.id)
        if host.settings.cookies:
            self._maker.cookies.keep(result.request.url, result.cookies)

    def turn_back(self, seconds: float) -> None:
        """Shift all waits, because the clock has been set back by this much."""
        for pace in {id(host.pace): host.pace for host in self.hosts.values()}.values():
            pace.ready_at -= seconds
        for host in self.hosts.values():
            host.robots_at, host.asked_at = 0.0, host.asked_at - seconds

    def extend(self, lease: Lease, hop: Hop, not_before: float) -> bool:
        """Queue a chain's next request, unless this run has given up on its host. Needs a transaction."""
        row = self.scope.host_of(hop.url, lease.host.root)
        if row.id in self._left:
            return False
        host = self.hosts.get(row.id) or self._load(row)
        host.root = row.root
        lease.hop = hop
        lease.take(host, hop.url)
        host.hops.append(lease)
        host.pace.ready_at = max(host.pace.ready_at, not_before)
        return True

    def add_resource(self, number: int, wanted: Wanted) -> None:
        """Queue a resource. It waits its turn at its host, and counts towards no budget. Needs a transaction."""
        origin, root = urls.origin(wanted.url), self.scope.stored_root_for(wanted.url)
        row = frontier.host_row(self._store, origin) or frontier.save_host(
            self._store, origin, root or wanted.site, bool(root)
        )
        (self.hosts.get(row.id) or self._load(row)).resources.append((number, wanted))

    def drop_idle_hosts(self, now: float) -> None:
        """Do what `rotate` does, for a run that fetches only resources."""
        if len(self.hosts) > _WINDOW:
            self.hosts = {
                key: host for key, host in self.hosts.items() if host.is_busy or host.pace.ready_at > now
            }

    def is_leased(self, url: str) -> bool:
        return any(url in host.leased for host in self.hosts.values())

    def end(self, lease: Lease, is_page: bool) -> None:
        """Close a lease. Redirects, retries, sitemaps and files do not count towards the budget."""
        del self.leases[lease.number]
        lease.give_back()
        if lease.is_charged and not is_page:
            self._spend(lease.host, -1)

    def cancel_deleted(self) -> None:
        """Forget the hosts and URLs that have left the frontier. Their ids may since name others."""
        origins = frontier.origins(self._store, self.hosts)
        self._left.clear()
        self.prober.clear_cache()
        for host in self.hosts.values():
            host.is_deleted |= origins.get(host.id) != host.origin
            host.queue.clear()
            host.exhausted = host.is_deleted
        entries = frontier.entry_ids(self._store, [lease.entry.url for lease in self.leases.values()])
        for lease in self.leases.values():
            lease.is_cancelled |= entries.get(lease.entry.url) != lease.entry.id
            lease.is_cancelled |= any(host.is_deleted for host, _ in lease.taken)

    def without_cancelled(self, results: list[FetchResult]) -> list[FetchResult]:
        wanted = []
        for result in results:
            lease = self.leases.get(result.request.lease)
            if not (self.hosts[result.request.host].is_deleted or (lease and lease.is_cancelled)):
                wanted.append(result)
            elif lease:
                self.end(lease, is_page=False)
        return wanted

    def may_lead_ahead(self, result: FetchResult) -> bool:
        """Return True if a result redirects, or its links would go to the front of the queue."""
        host, lease = self.hosts[result.request.host], self.leases.get(result.request.lease)
        if not (lease and result.item and result.item.navigation.links and host.queue):
            return bool(result.location)
        return bool(lease.entry.priority + _WELL_AHEAD < host.queue[0].priority)

    def next_moment(self, now: float) -> float:
        """Return when the next host that is waiting becomes ready."""
        return min((h.pace.ready_at for h in self.hosts.values() if h.pace.ready_at > now), default=math.inf)

    def rotate(self, now: float, touched: set[int], in_hand: set[int]) -> None:
        """Let go of hosts with nothing to do soon, and take on waiting ones. Needs a transaction.

        The `touched` hosts have new URLs, and those `in_hand` have results that are yet to be committed.
        """
        watch, crowded = self._settings.watch, len(self.hosts) >= _WINDOW
        for host in list(self.hosts.values()):
            if (host.id in touched or watch) and not host.is_deleted:
                host.exhausted = False
                host.queue.clear()  # better URLs may have come in
            if not host.is_busy and host.id not in in_hand and self._release(host, now, crowded):
                del self.hosts[host.id]
                self._promising.discard(host.id)
        horizon = now + MAX_HOST_WAIT if watch else math.inf
        waiting = (
            number
            for number, root in frontier.pending_hosts(self._store, horizon)
            if root in self.scope.roots and number not in self.hosts and number not in self._left
        )
        for number in list(islice(waiting, max(0, _WINDOW - len(self.hosts)))):
            self._load(frontier.host_by_id(self._store, number))

    def _load(self, row: StoredHost) -> Host:
        netloc = row.origin.partition("://")[2]
        pace = self._paces.get(netloc) or self._paces.setdefault(
            netloc, Pace(frontier.ready_at(self._store, netloc))
        )
        host = self.hosts[row.id] = Host(
            row,
            self.scope.settings_for(row.root),
            pace,
            self.scope.user_agent_for(row.root, row.origin),
        )
        return host

    def _end_stranded_hops(self, now: float) -> None:
        """End the redirect chains that wait for a host which is down, or has asked for a long pause."""
        for host in self.hosts.values():
            if host.pace.ready_at - now > MAX_HOST_WAIT and not self._settings.watch:
                host.abandon_robots()
            is_stranded = host.is_deleted or retry.gives_up_on_host(host.down, host.pace.ready_at - now)
            while host.resources and is_stranded:
                request = self._maker.for_resource(host, *host.resources.popleft())
                problem = host.problem or "its host asks for a long pause"
                self._refused.append(FetchResult(request, now, failure=Failure.OTHER, problem=problem))
            while host.hops and is_stranded:
                request = self._maker.for_lease(host, host.hops.popleft())
                item = Record(request.url, fetched_at=now).failed(host.failure_state, host.problem)
                self._refused.append(FetchResult(request, now, item=item if host.down else None))

    def _release(self, host: Host, now: float, crowded: bool) -> bool:
        """Return True if an idle host leaves the window: for good, for this run, or until its turn."""
        if host.is_deleted:
            return True
        if host.root not in self.scope.roots:  # a redirect only passed through it
            return True
        if not self._fill(host):
            frontier.update_host(self._store, host.id, {"pending": 0})
            return True
        wait = host.pace.ready_at - now
        gives_up = not self._settings.watch and retry.gives_up_on_host(host.down, wait)
        if not gives_up and self._budget_on(host) > 0:
            return wait > MAX_HOST_WAIT or (crowded and wait > 0 and host.id not in self._promising)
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
        return host.has_room(now, batched) and self._may_begin(host, now) and self._has_request(host)

    def _may_begin(self, host: Host, now: float) -> bool:
        """Return True if a new host may be asked. Under a budget, only as many are as may be needed to fill it."""
        if self._settings.max_pages is None or host.id in self._promising or host.hops or host.resources:
            return True
        needed = max(self._settings.max_pages - self._spent, self._settings.concurrency)
        return len(self._promising) < needed or not host.needs_robots(now)

    def _has_request(self, host: Host) -> bool:
        return bool(host.resources) or self._has_page(host)

    def _has_page(self, host: Host) -> bool:
        return bool(host.hops) or (self._can_spend(host) and self._fill(host))

    def _fill(self, host: Host) -> bool:
        """Return True if the host has a URL to fetch, reading more from the frontier if need be."""
        if not host.queue and not host.exhausted and host.root in self.scope.roots:
            depth = self.scope.roots[host.root].depth
            if self._rank:
                entries = self._rank(host.id, depth)
            else:
                entries = frontier.due(self._store, host.id, depth, _BUFFER + len(host.leased))
            host.queue.extend(entry for entry in entries if entry.url not in host.leased)
            host.exhausted = not host.queue
        return bool(host.queue)

    def _budget_on(self, host: Host) -> float:
        return (self._settings.max_pages_per_host or math.inf) - self._spent_on[host.id]

    def _can_spend(self, host: Host) -> bool:
        return self._budget_on(host) > 0 and not self.out_of_budget

    def _spend(self, host: Host, pages: int) -> None:
        self._spent += pages
        self._promising.discard(host.id)
        if self._settings.max_pages_per_host:
            self._spent_on[host.id] += pages

    def _requests(self, host: Host, now: float, task_size: int) -> list[FetchRequest]:
        if host.needs_robots(now):
            if self._settings.max_pages and self._settings.max_pages < _WINDOW + self._spent:
                self._promising.add(host.id)
            return [self._maker.for_robots(host)]
        in_time = int(_TASK_SECONDS / max(host.delay, 0.01)) + 1
        size = min(task_size, 1 + 4 * host.successes, in_time)  # a host has to earn long tasks
        requests: list[FetchRequest] = []
        while len(requests) < size and len(self._refused) < _MAX_REFUSED and self._has_request(host):
            if host.resources and (
                host.pages_since_resource >= _PAGES_PER_RESOURCE or not self._has_page(host)
            ):
                requests += self._next_resource(host, now)
                continue
            if hop := self.prober.due_before(host, *_next_page(host)):
                host.awaits_probe = not requests  # it goes alone
                return requests or [self._maker.for_probe(host, hop)]
            host.pages_since_resource += 1
            if (lease := host.hops.popleft() if host.hops else self._next_lease(host)) is None:
                continue
            request = self._maker.for_lease(host, lease)
            if refusal := self._maker.refusal(host, lease, request, now):
                self._refused.append(refusal)
                continue
            if request.kind is RequestType.PAGE and not lease.is_charged:
                lease.is_charged = True
                self._spend(lease.host, 1)
            requests.append(request)
        return requests

    def _next_resource(self, host: Host, now: float) -> list[FetchRequest]:
        request = self._maker.for_resource(host, *host.resources.popleft())
        if problem := self._maker.resource_refusal(host, request.url):
            self._refused.append(FetchResult(request, now, problem=problem))
            return []
        host.pages_since_resource = 0
        return [request]

    def _next_lease(self, host: Host) -> Lease | None:
        entry = host.queue.popleft()
        if entry.url in host.leased:  # a redirect has led there meanwhile
            return None
        lease = Lease(next(self._numbers), host, entry, Hop(entry.url))
        lease.take(host, entry.url)
        self.leases[lease.number] = lease
        return lease


def _next_page(host: Host) -> tuple[StoredEntry, str]:
    """The frontier entry whose turn it is, and the URL that it has come to."""
    if host.hops:
        return host.hops[0].entry, host.hops[0].hop.url
    return host.queue[0], host.queue[0].url


def _best_priority(host: Host) -> float:
    return -math.inf if host.hops or host.resources else float(host.queue[0].priority)
