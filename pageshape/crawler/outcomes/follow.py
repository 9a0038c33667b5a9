"""Decides which of a response's links, listed URLs and feeds are offered to the frontier."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from pageshape.core import urls
from pageshape.crawler.fetches import FetchResult, RequestType
from pageshape.crawler.links.discovery import Discovery, LinkSource
from pageshape.crawler.links.focus import Focus
from pageshape.crawler.links.left_out import Reason
from pageshape.crawler.politeness import Host
from pageshape.pipeline.prepare import Record
from pageshape.store import frontier, pages
from pageshape.store.connection import Store
from pageshape.store.frontier import StoredEntry

log = logging.getLogger("pageshape")
_MAX_SITEMAP_NESTING = 5
_USUAL_SITEMAP = "/sitemap.xml"


class LinkFollower:
    def __init__(self, store: Store, discovery: Discovery, focus: Focus | None) -> None:
        self._store, self._discovery, self._focus = store, discovery, focus
        self._scope, self._left_out = discovery.scope, discovery.left_out

    def from_robots(self, host: Host, now: float) -> None:
        if self._scope.root_for(host.root, f"{host.origin}/"):
            named = list(filter(None, map(urls.resolver(f"{host.origin}/"), host.rules.sitemaps)))
            self._add_sitemaps(host, named or [host.origin + _USUAL_SITEMAP], now)

    def from_sitemap(self, host: Host, entry: StoredEntry, result: FetchResult) -> None:
        for wanted in (RequestType.PAGE, RequestType.SITEMAP):
            links = [(url, "") for url, kind in result.listed or () if kind is wanted]
            if links and wanted is RequestType.SITEMAP and entry.depth > _MAX_SITEMAP_NESTING:
                log.warning("skipped the sitemaps in %s: nested too deep; give it as a seed", entry.url)
            else:
                self._discovery.add(LinkSource(host.root, entry.depth + 1, kind=wanted), links, result.at)
                frontier.mark_listed(self._store, [url for url, _ in links])

    def report_sitemap(self, host: Host, entry: StoredEntry, result: FetchResult) -> None:
        """Name one that could not be read, unless it was only a guess that there is one."""
        is_guess = entry.url == host.origin + _USUAL_SITEMAP and not host.rules.sitemaps
        is_absent = result.listed is None and not result.failure and (result.status or 0) < 500
        if result.problem and not (is_guess and is_absent):
            log.warning("skipped the sitemap %s: %s", entry.url, result.problem)

    def report_host(self, host: Host) -> None:
        """Warn of a host that is down, and has no page to record that."""
        for entry in frontier.due(self._store, host.id, None, 1):
            log.warning("skipped the sitemap %s: %s", entry.url, host.problem)

    def from_page(self, host: Host, entry: StoredEntry, item: Record, now: float, has_changed: bool) -> int:
        """Returns how many of its links lead to new pages."""
        links = self._followable(host, item)
        links = self._focus.learn(entry, links) if self._focus else links
        self._left_out.unread += item.navigation.unread
        if entry.depth == 0 and not self._is_nofollow(host, item):
            self._add_sitemaps(host, item.navigation.feeds, now)
        if not links:
            return 0
        same_words, identical = True, 0  # what is no real page has nothing new
        if item.content:
            most = host.settings.max_identical
            same_words, identical = pages.count_duplicates(
                self._store, item.site, item.url, item.content.data.wording, item.digest, most
            )
        if identical >= host.settings.max_identical:
            self._left_out.add(Reason.IDENTICAL, self._in_scope(host, links))
            return 0
        source = LinkSource(
            host.root, entry.depth + 1, entry, has_new_text=not same_words, is_unchanged=not has_changed
        )
        return self._discovery.add(source, links, now)

    def _is_nofollow(self, host: Host, item: Record) -> bool:
        names = ("robots", "pageshape", host.rules.token)
        return host.settings.obey_nofollow and not item.navigation.nofollow_for.isdisjoint(names)

    def _followable(self, host: Host, item: Record) -> tuple[tuple[str, str], ...]:
        links, marked = item.navigation.links, item.navigation.nofollow
        if actions := set(filter(self._scope.is_signed_in, item.navigation.confirmed)):
            self._left_out.add(Reason.ACTION, actions)
            links = tuple(link for link in links if link[0] not in actions)
        if self._is_nofollow(host, item):
            marked = frozenset(url for url, _ in links)
        if not (marked and host.settings.obey_nofollow):
            return links
        self._left_out.add(
            Reason.NOFOLLOW, self._in_scope(host, [link for link in links if link[0] in marked])
        )
        return tuple(link for link in links if link[0] not in marked)

    def _in_scope(self, host: Host, links: Sequence[tuple[str, str]]) -> list[str]:
        return [url for url, _ in links if self._scope.root_for(host.root, url)]

    def _add_sitemaps(self, host: Host, found: Sequence[str], now: float) -> None:
        """Queue a seed site's sitemaps, unless a depth is set: they list pages of any depth."""
        seed = self._scope.roots.get(host.root)
        if not found or not host.settings.sitemaps or seed is None or seed.depth is not None:
            return
        if seed.scope != "web" or urls.site_of(host.origin) == host.root:
            self._discovery.add(
                LinkSource(host.root, 1, kind=RequestType.SITEMAP), [(url, "") for url in found], now
            )
