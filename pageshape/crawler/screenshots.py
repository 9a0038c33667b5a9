"""The crawler's part in drawing: fetching stylesheets and images under a crawl's rules, and `crawl --look`."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from pageshape.core import urls
from pageshape.core.times import DAY, Clock, to_iso
from pageshape.core.workers.pool import WorkerPool
from pageshape.crawler import fetching
from pageshape.crawler.fetches import FetchResult, RequestType
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.outcomes import retry
from pageshape.crawler.scheduler import Scheduler
from pageshape.crawler.secret_headers import SecretHeaders
from pageshape.crawler.settings import CrawlSettings
from pageshape.pipeline.writer import PageWriter
from pageshape.screenshots import planning
from pageshape.screenshots.looker import Looker, Workers
from pageshape.screenshots.site_cache import SiteCache, Wanted
from pageshape.store import frontier, look_queue, sites
from pageshape.store.connection import Store
from pageshape.templates import regrouping
from pageshape.templates.regrouping import Occasion

_DOWN_SECONDS = 600.0
_PLAN_SECONDS = 5.0  # between looks at a site whose pages are still coming
_QUIET_SECONDS = 30.0  # after which its templates are taken as settled
_TURN_SECONDS = 0.05
_BUSY_SHARE = 0.2  # of the engine's time, while it has pages to fetch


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
            one for one in results + scheduler.take_refused() if one.request.kind is RequestType.RESOURCE
        ]:
            with self._store.transaction():
                self._fetcher.handle(results)
        scheduler.drop_idle_hosts(self._clock())

    def close(self) -> None:
        if self._pool:
            self._pool.close()


class CrawlLooking:
    def __init__(self, writer: PageWriter, settings: CrawlSettings, scheduler: Scheduler) -> None:
        store, clock, summary, self._writer = writer.store, writer.store.clock, writer.summary, writer
        self._store, self._clock, self._settings, self._started = store, clock, settings, clock()
        lifetime = settings.min_interval if settings.watch else DAY
        cache = SiteCache(
            store, self._started, lifetime, refresh=settings.refresh, in_full=bool(settings.warc)
        )
        self._fetcher = ResourceFetcher(store, clock, cache, scheduler)
        # An earlier run may have been killed before it drew them.
        self._sites = {urls.site_of(host.origin) for host in frontier.hosts_of(store, scheduler.scope.roots)}
        self._written_at = dict.fromkeys(self._sites, time.monotonic())  # of those that are not settled
        self._planned_at: dict[str, float] = {}
        self._rest_until = 0.0
        self._has_made_due = False  # pages, which the scheduler learns of at the next commit
        workers = Workers(None if settings.cluster else 1, settings.cluster, yields=True)
        self._looker = Looker(
            store,
            clock,
            summary,
            workers,
            lambda page: page.site in self._sites and not page.source,
            cache,
        )

    def handle(self, results: list[FetchResult]) -> None:
        """Those of resources. Needs a transaction."""
        self._fetcher.handle(results)

    def on_stored(self, stored: Iterable[FetchResult]) -> None:
        """Called at every commit."""
        self._has_made_due = False
        for site in {result.item.site for result in stored if result.item}:
            self._sites.add(site)
            self._written_at[site] = time.monotonic()

    def work(self, is_busy: bool, is_idle: bool) -> bool:
        """Take a short turn, and say whether any drawing is left to do. `is_idle`: no page is due."""
        started = time.monotonic()
        if is_busy and started < self._rest_until:
            return True
        self._plan(started, is_idle)
        has_work = self._looker.step()
        self._fetcher.ask()
        self._revisit_restyled()
        self._rest_until = started + max((time.monotonic() - started) / _BUSY_SHARE, _TURN_SECONDS)
        return has_work or bool(self._written_at) or self._has_made_due

    def close(self) -> None:
        self._looker.close()

    def _plan(self, now: float, is_idle: bool) -> None:
        for site, written_at in list(self._written_at.items()):
            is_settled = is_idle or now - written_at > _QUIET_SECONDS
            if not is_settled and now - self._planned_at.setdefault(site, now) < _PLAN_SECONDS:
                continue
            if is_settled:
                self._writer.catch_up(() if self._settings.watch else [site])
            if is_settled and self._settings.watch:
                self._writer.catch_up(regrouping.due(self._store, [site], Occasion.PAUSE))
            with self._store.transaction():
                if is_settled:
                    del self._written_at[site]
                    look_queue.visit_drawn_by(
                        self._store, site, self._clock() + max(DAY, self._settings.min_interval)
                    )
                planning.plan(self._store, site, is_settled)
            self._planned_at[site] = now
            if time.monotonic() - now > _TURN_SECONDS:
                return

    def _revisit_restyled(self) -> None:
        """The site's other drawn pages have probably changed too, and their HTML may have with them."""
        sites, self._looker.restyled = self._looker.restyled, set()
        since = self._clock() - self._settings.min_interval if self._settings.watch else self._started
        for site in sites:
            with self._store.transaction():
                for url in look_queue.drawn_before(self._store, site, to_iso(since)):
                    frontier.make_url_due(self._store, url)
            self._has_made_due = True
