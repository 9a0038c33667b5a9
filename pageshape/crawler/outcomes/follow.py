"""Decides which of a response's links, listed URLs and feeds are offered to the frontier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pageshape import urls
from pageshape.crawler.fetches import FetchResult, Kind
from pageshape.crawler.links import traps
from pageshape.crawler.links.discovery import Discovery, LinkSource
from pageshape.crawler.links.focus import Focus
from pageshape.crawler.politeness import Host
from pageshape.items import PageItem
from pageshape.store import pages
from pageshape.store.connection import Row, Store

_MAX_SITEMAP_NESTING = 4
_MAX_SITEMAPS = 50  # named by one robots.txt


class LinkFollower:
    def __init__(self, store: Store, discovery: Discovery, focus: Focus | None, sitemaps: bool) -> None:
        self._store, self._discovery, self._focus, self._sitemaps = store, discovery, focus, sitemaps

    def from_robots(self, host: Host, now: float) -> None:
        named = list(filter(None, map(urls.resolver(f"{host.origin}/"), host.rules.sitemaps)))
        self._add_sitemaps(host, named[:_MAX_SITEMAPS] or [f"{host.origin}/sitemap.xml"], now)

    def from_sitemap(self, source: LinkSource, result: FetchResult) -> None:
        kinds = [Kind.PAGE, Kind.SITEMAP] if source.depth <= _MAX_SITEMAP_NESTING else [Kind.PAGE]
        for wanted in kinds:
            links = [(url, "") for url, kind in result.listed or () if kind is wanted]
            self._discovery.add(
                LinkSource(source.root, source.url, source.depth + 1, wanted), links, result.at
            )

    def from_page(self, host: Host, source: LinkSource, entry: Row, item: PageItem, now: float) -> None:
        links = self._focus.learn(entry, item.links) if self._focus else item.links
        if links:
            same_words, identical = pages.count_duplicates(
                self._store, item.site, item.url, item.wording, item.digest
            )
            if identical < traps.MAX_IDENTICAL:
                self._discovery.add(
                    replace(source, depth=source.depth + 1, has_new_text=not same_words), links, now
                )
        if item.feeds and source.depth == 0:
            self._add_sitemaps(host, item.feeds, now)

    def _add_sitemaps(self, host: Host, found: Sequence[str], now: float) -> None:
        """Only for the seeds' own sites, and not when a depth is set: sitemaps list pages of any depth."""
        seed = self._discovery.scope.roots.get(host.root)
        if not self._sitemaps or seed is None or seed.depth is not None:
            return
        if seed.scope != "web" or urls.site_of(host.origin) == host.root:
            self._discovery.add(LinkSource(host.root, "", 1, Kind.SITEMAP), [(url, "") for url in found], now)
