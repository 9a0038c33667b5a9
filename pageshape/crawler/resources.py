"""Fetching the stylesheets and images that drawing wants, under all the rules of a crawl."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from pageshape.core import urls
from pageshape.core.times import DAY, Clock
from pageshape.core.workers.pool import WorkerPool
from pageshape.crawler import fetching
from pageshape.crawler.fetches import FetchResult, Kind
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.outcomes import retry
from pageshape.crawler.scheduler import Scheduler
from pageshape.crawler.secret_headers import SecretHeaders
from pageshape.crawler.settings import CrawlSettings
from pageshape.screenshots.site_cache import SiteCache, Wanted
from pageshape.store import frontier, sites
from pageshape.store.connection import Store

_DOWN_SECONDS = 600.0


class ResourceFetcher:
    """Between a cache and a scheduler."""

    def __init__(self, store: Store, clock: Clock, cache: SiteCache, scheduler: Scheduler) -> None:
        self._store, self._clock, self._cache, self._scheduler = store, clock, cache, scheduler
        self._numbers = count(1)
        self._open: dict[int, tuple[Wanted, int]] = {}  # with the tries so far
        self._down: dict[str, tuple[float, str]] = {}  # origins that are left alone until then, and why

    def ask(self) -> None:
        if wanted := self._cache.take_wanted():
            self._down = {origin: why for origin, why in self._down.items() if why[0] > self._clock()}
            with self._store.transaction():
                for one in wanted:
                    if down := self._down.get(urls.origin(one.url)):
                        self._cache.put(one, self._clock(), None, down[1], may_pass=True)
                    else:
                        self._ask(one, 0)

    def handle(self, results: Iterable[FetchResult]) -> None:
        """Needs a transaction."""
        for result in results:
            wanted, attempts = self._open.pop(result.request.resource)
            host = self._scheduler.hosts.get(result.request.host)
            if not sites.is_stored(self._store, wanted.site):  # it has been deleted meanwhile
                self._cache.open.discard(wanted.key)
                continue
            if host and not host.is_deleted:
                frontier.update_host(self._store, host.id, host.health())
            if host and host.down:
                self._down[host.origin] = self._clock() + _DOWN_SECONDS, host.problem
            is_worth_retrying = result.untried or not (wanted.is_image or attempts)
            if is_worth_retrying and retry.will_retry(result, attempts) and not (host and host.down):
                self._ask(wanted, attempts + (not result.untried))
            else:
                self._cache.put(wanted, result.at, result.raw, result.problem, retry.is_transient(result))

    def _ask(self, wanted: Wanted, attempts: int) -> None:
        self._open[number := next(self._numbers)] = wanted, attempts
        self._scheduler.add_resource(number, wanted)


class ResourceCrawl:
    """A crawl that asks for no pages, and leaves the frontier as it is. Its user is the sole crawler."""

    def __init__(
        self, store: Store, clock: Clock, settings: CrawlSettings, named_hosts: Iterable[str]
    ) -> None:
        self._store, self._clock = store, clock
        self._settings = replace(settings, max_pages=0, watch=False, render=False, warc=None, workers=1)
        self._scheduler = Scheduler(
            store, self._settings, Scope(store, self._settings, SecretHeaders(store, settings))
        )
        self._scheduler.scope.named_hosts.update(named_hosts)
        self.waiting = self._scheduler.scope.waiting
        self.cache = SiteCache(store, clock(), DAY, refresh=settings.refresh)
        self._fetcher = ResourceFetcher(store, clock, self.cache, self._scheduler)
        self._pool: WorkerPool | None = None

    def step(self, timeout: float) -> None:
        """Ask for what the cache wants, and store what comes back in that time."""
        self._fetcher.ask()
        if not self.cache.open:
            return
        scheduler, size = self._scheduler, fetching.task_size(self._settings)
        self._pool = self._pool or fetching.open_pool(self._settings)
        for requests in scheduler.lease(self._clock(), size, self._settings.concurrency * size):
            self._pool.submit(requests)
        results = fetching.results_of(self._pool.collect(timeout))
        for result in results:
            scheduler.on_result(result, self._clock())
        if results := [
            one for one in results + scheduler.take_refused() if one.request.kind is Kind.RESOURCE
        ]:
            with self._store.transaction():
                self._fetcher.handle(results)
        scheduler.drop_idle_hosts(self._clock())

    def close(self) -> None:
        if self._pool:
            self._pool.close()
