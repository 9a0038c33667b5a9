"""`look` and `ingest --look`: drawing stored pages outside a crawl."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

from pageshape.core import urls
from pageshape.core.interrupts import stop_on_signals
from pageshape.core.items import PageItem, PageState
from pageshape.core.times import Clock
from pageshape.crawler import seeding
from pageshape.crawler.settings import CrawlSettings, make_settings
from pageshape.errors import NotFoundError, PageshapeError
from pageshape.operations.ingestion import ingest
from pageshape.pipeline.prepare import Record
from pageshape.pipeline.writer import PageWriter, Progress
from pageshape.readers.targets import url_of
from pageshape.records import Summary
from pageshape.screenshots import planning
from pageshape.screenshots.chromium import find_browser
from pageshape.screenshots.looker import Looker, Workers, can_look
from pageshape.search import queries, undrawn
from pageshape.store import locking, look_queue, pages, sites
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.templates import regrouping

_POLL_SECONDS = 0.05
_MAX_SEEN = 200_000  # pages that an ingest takes before it draws


def look(
    store: Store,
    clock: Clock,
    targets: Sequence[str],
    everything: bool,
    settings: CrawlSettings,
    progress: Progress | None,
    stop: threading.Event | None,
) -> Summary:
    if settings.cluster in (None, "local"):
        find_browser("Looking")
    summary = Summary()
    with stop_on_signals(stop) as stop:
        wanted = _queue(store, targets, everything, settings.refresh, summary)
        named = filter(None, map(urls.normalize, targets))
        if problem := _draw_queued(store, clock, wanted, settings, summary, progress, stop, named):
            raise PageshapeError(problem)
    return summary


def look_for(
    store: Store,
    clock: Clock,
    words: str,
    settings: CrawlSettings,
    progress: Progress | None,
    stop: threading.Event | None,
) -> Summary:
    """Draw the pages that a search can neither find nor rule out."""
    request, summary = queries.prepare(store, words, clock()).request, Summary()
    if chosen := undrawn.to_draw(store, request):
        if settings.cluster in (None, "local"):
            find_browser("Looking")
        with store.transaction():
            look_queue.add(store, [page.id for page in chosen], is_asked=True)
        with stop_on_signals(stop) as stop:
            if problem := _draw_queued(
                store, clock, {page.site for page in chosen}, settings, summary, progress, stop, ()
            ):
                raise PageshapeError(problem)
    if left := undrawn.count(store, request):
        summary.notes += undrawn.notes(store, request, left, words)
    elif not chosen:
        summary.notes.append("This search waits for no drawing.")
    return summary


def ingest_and_look(
    items: Iterable[Record],
    open_writer: Callable[[Summary], PageWriter],
    open_store: Callable[[], Store],
    clock: Clock,
    options: Mapping[str, Any],
    progress: Progress | None,
) -> Summary:
    """Store saved pages and draw them.

    `options` are settings of a crawl, for the pages that were named by their URLs.
    """
    settings, summary = make_settings({**options, "look": True}), Summary()
    if not can_look(settings.cluster, summary):
        return ingest(items, open_writer, progress, summary)
    with closing(_Waves(Workers(settings.workers, settings.cluster), progress)) as waves:
        ingest(items, open_writer, progress, summary, waves)
    if waves.fetched and not summary.interrupted:
        with stop_on_signals() as stop:
            wanted = _queue(open_store(), sorted(set(waves.fetched.values())), False, False, summary)
            _draw_queued(open_store(), clock, wanted, settings, summary, progress, stop, waves.fetched)
    return summary


def _queue(
    store: Store, targets: Sequence[str], everything: bool, refresh: bool, summary: Summary
) -> set[str]:
    """Queue the pages that `targets` stand for, and return their sites. With no targets, every site's."""
    found = [_named(store, target) for target in targets]
    whole = [one for one in found if isinstance(one, str)] if targets else sites.names(store)
    single = [one for one in found if not isinstance(one, str)]
    with store.transaction():
        look_queue.add(store, [page.id for page in single], is_asked=True)
    for site in whole:
        if regrouping.due(store, [site], regrouping.Occasion.END):
            regrouping.settle(store, site)
        with store.transaction():
            planning.plan(store, site)
            planning.recheck(store, site, refresh)
            if everything:
                look_queue.add_undrawn(store, site)
    if lacking := look_queue.count_without_html(store, whole):
        summary.notes.append(
            f"{lacking:,} of the pages have no kept HTML, and cannot be drawn: `crawl --refresh` or `ingest` adds it."
        )
    return {*whole, *(page.site for page in single)}


def _named(store: Store, target: str) -> StoredPage | str:
    """Return the stored page that a URL names, or the site that a bare domain names."""
    is_bare = "/" not in target and not os.path.isfile(target)
    url = "" if is_bare else url_of(target)
    if is_bare or (page := pages.final(store, url)) is None:
        if is_bare or (urls.is_web(url) and urls.is_entry(url)):
            return sites.named(store, target)
        raise NotFoundError(f"{url} is not a stored page; crawl or ingest it first")
    if page.state != PageState.OK:
        hint = "; crawl it with --render" if page.state == PageState.NEEDS_JAVASCRIPT else ""
        raise PageshapeError(f"{page.url} is no page to draw: {page.detail or page.state}{hint}")
    if not page.html:
        raise PageshapeError(f"no HTML of {page.url} is kept to draw it from; fetch or ingest it again")
    return page


def _draw_queued(
    store: Store,
    clock: Clock,
    wanted: Collection[str],
    settings: CrawlSettings,
    summary: Summary,
    progress: Progress | None,
    stop: threading.Event,
    named: Iterable[str],
) -> str:
    """Draw the queued pages of the `wanted` sites. Returns why it had to stop, if it did.

    `named` are URLs that the user gave, which may be at private addresses.
    """
    workers = Workers(settings.workers, settings.cluster)
    crawl = None
    with ExitStack() as stack:
        if crawled := look_queue.crawled_sites(store).intersection(wanted):
            if locking.is_crawling(store):  # only one crawler at a time may ask a site for anything
                summary.notes.append(
                    "A crawl is running, so the crawled pages are only queued. It draws them if it has --look;"
                    " if not, run this again when it has ended."
                )
            else:
                from pageshape.crawler.screenshots import ResourceCrawl

                stack.enter_context(locking.sole_crawler(store))
                crawl = stack.enter_context(
                    closing(ResourceCrawl(store, clock, settings, _trusted(crawled, named)))
                )
                waiting = {site: crawl.waiting[site] for site in crawled & crawl.waiting.keys()}
                seeding.note_waiting(waiting, summary, "crawl it with --look")

        def takes(page: StoredPage) -> bool:
            return page.site in wanted and bool(page.source or (crawl and page.site not in crawl.waiting))

        looker = stack.enter_context(
            closing(Looker(store, clock, summary, workers, takes, crawl.cache if crawl else None))
        )
        while not stop.is_set() and looker.step(0.0 if crawl and crawl.cache.open else _POLL_SECONDS):
            if crawl:
                crawl.step(_POLL_SECONDS)
            if progress:
                progress(summary)
    summary.interrupted = stop.is_set()
    return looker.problem


def _trusted(stored: Iterable[str], named: Iterable[str]) -> set[str]:
    """Return the sites that may be private. A bare address was trusted when crawled, and cannot have moved."""
    hosts = (urls.hostname(url) for site in stored if (url := urls.from_user(site)))
    return {host for host in hosts if urls.is_address(host) or host == "localhost"} | set(
        map(urls.hostname, named)
    )


class _Waves:
    """Draws saved pages in waves. One ends when a page comes again, so that a series of archives shows its changes."""

    def __init__(self, workers: Workers, progress: Progress | None) -> None:
        self._workers, self._progress = workers, progress
        self._seen: dict[str, float] = {}  # in this wave, with the time of each
        self._wave: set[str] = set()
        self._looker: Looker | None = None
        self.sites: set[str] = set()
        self.fetched: dict[str, str] = {}  # the URLs of the pages that were not saved ones, and their sites

    def ends_wave(self, item: PageItem) -> bool:
        return _time_of(item) > self._seen.get(item.url, math.inf) or len(self._seen) >= _MAX_SEEN

    def add(self, item: PageItem) -> None:
        if item.state in (PageState.OK, PageState.NOT_MODIFIED):
            self._seen[item.url] = _time_of(item)
            self._wave.add(item.site)
            self.sites.add(item.site)
            if item.saved_in is None:
                self.fetched[item.url] = item.site

    def draw(self, writer: PageWriter, stop: threading.Event) -> None:
        store, wave, self._wave, self._seen = writer.store, self._wave, set(), {}
        for site in sorted(wave):
            with store.transaction():
                planning.plan(store, site)
        if self._looker is None:
            self._looker = Looker(store, writer.store.clock, writer.summary, self._workers, self._takes)
        self._looker.rewind()
        while not stop.is_set() and self._looker.step(_POLL_SECONDS):
            if self._progress:
                self._progress(writer.summary)

    def close(self) -> None:
        if self._looker:
            self._looker.close()

    def _takes(self, page: StoredPage) -> bool:
        return page.site in self.sites and bool(page.source)


def _time_of(item: PageItem) -> float:
    return item.fetched_at or item.saved_at or 0.0
