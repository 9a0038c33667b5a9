"""`crawl --look`: drawing beside the crawl, in the time and the requests that it can spare."""

from __future__ import annotations

import time
from collections.abc import Iterable

from pageshape.core import urls
from pageshape.core.times import DAY, Clock, to_iso
from pageshape.crawler.fetches import FetchResult
from pageshape.crawler.resources import ResourceFetcher
from pageshape.crawler.scheduler import Scheduler
from pageshape.crawler.settings import CrawlSettings
from pageshape.records import Summary
from pageshape.screenshots import planning
from pageshape.screenshots.looker import Looker, Workers
from pageshape.screenshots.site_cache import SiteCache
from pageshape.store import frontier, look_queue
from pageshape.store.connection import Store
from pageshape.templates import regrouping
from pageshape.templates.regrouping import Occasion

_PLAN_SECONDS = 5.0  # between looks at a site whose pages are still coming
_QUIET_SECONDS = 30.0  # after which its templates are taken as settled
_TURN_SECONDS = 0.05
_BUSY_SHARE = 0.2  # of the engine's time, while it has pages to fetch


class CrawlLooking:
    def __init__(
        self, store: Store, clock: Clock, settings: CrawlSettings, scheduler: Scheduler, summary: Summary
    ) -> None:
        self._store, self._clock, self._settings, self._started = store, clock, settings, clock()
        lifetime = settings.min_interval if settings.watch else DAY
        cache = SiteCache(
            store, self._started, lifetime, refresh=settings.refresh, in_full=bool(settings.warc)
        )
        self._fetcher = ResourceFetcher(store, clock, cache, scheduler)
        # An earlier run may have been killed before it drew them.
        self._sites = {
            urls.site_of(host["origin"]) for host in frontier.hosts_of(store, scheduler.scope.roots)
        }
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
            lambda page: page["site"] in self._sites and not page["source"],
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
            with self._store.transaction():
                if is_settled:
                    regrouping.settle(
                        self._store, [site], Occasion.PAUSE if self._settings.watch else Occasion.END
                    )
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
