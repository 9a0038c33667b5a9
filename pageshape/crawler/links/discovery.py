"""Which of a page's links join the frontier, and where in the queue."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pageshape import urls
from pageshape.crawler.fetches import Kind
from pageshape.crawler.links import traps
from pageshape.crawler.links.scope import Scope
from pageshape.store import frontier
from pageshape.store.connection import Store
from pageshape.store.frontier import Entry

log = logging.getLogger("pageshape")
_REMEMBERED = 20_000  # URLs; most links are menus seen a moment ago


@dataclass(frozen=True)
class LinkSource:
    """How the crawl came to a set of links."""

    root: str
    url: str
    depth: int  # that the links get
    kind: Kind = Kind.PAGE  # of what they lead to
    pages_without_new_text: int = 0  # in a row, on the way here
    has_new_text: bool = True
    hops: int = 0  # redirects, if the link is one


class Discovery:
    def __init__(self, store: Store, scope: Scope) -> None:
        self.scope = scope
        self.touched: set[int] = set()  # hosts that have new URLs
        self._store = store
        self._depths: dict[str, int] = {}
        self._warned: set[int] = set()

    def clear_cache(self) -> None:
        self._depths.clear()

    def add(self, source: LinkSource, links: Iterable[tuple[str, str]], now: float) -> None:
        """Queue the new ones among these URLs, each given with its anchor text."""
        depths, depth = self._depths, source.depth
        fresh = {url: anchor for url, anchor in links if depths.get(url, depth + 1) > depth}
        if not source.hops:  # a redirect may be asking for another order
            fresh = self._in_known_order(fresh)
        roots = {
            url: root
            for url in fresh
            if (root := self.scope.root_for(source.root, url))
            and (source.kind is not Kind.PAGE or self.scope.wants(url))
        }
        if not roots:
            return
        if len(depths) > _REMEMBERED:
            depths.clear()
        known = frontier.known_depths(self._store, roots)
        for url in known:
            if known[url] > depth:
                limited = self.scope.roots[roots[url]].depth is not None
                frontier.move_up(self._store, url, depth, refetch=limited)
            depths[url] = min(known[url], depth)
        new = {url: root for url, root in roots.items() if url not in known}
        families: dict[tuple[int, str], list[Entry]] = {}
        for entry in self._past_traps(source, new, now):
            depths[entry.url] = depth
            families.setdefault((entry.host, traps.family(entry.url)), []).append(entry)
        entries = []
        for (host, family), members in families.items():
            before = frontier.count_pattern(self._store, host, family, len(members))
            for place, entry in enumerate(members, before):
                priority = depth + (0 if source.hops else math.log2(1 + place))
                entries.append(entry._replace(priority=priority, anchor=fresh[entry.url]))
            self.touched.add(host)
        frontier.add(self._store, entries)

    def _in_known_order(self, links: dict[str, str]) -> dict[str, str]:
        """Parameters in another order name the same page, so the first order seen stands for all."""
        queries = {url: query for url in links if "&" in url and (query := urls.sorted_query(url))}
        if not queries:
            return links
        first = frontier.known_orders(self._store, queries.values())
        return {
            first.setdefault(queries[url], url) if url in queries else url: anchor
            for url, anchor in links.items()
        }

    def _past_traps(self, source: LinkSource, new: dict[str, str], now: float) -> Iterator[Entry]:
        """An entry for each URL that no trap rule stops. `new` gives each URL's root."""
        year, facets = time.gmtime(now).tm_year, traps.facet_keys(new)
        hosts: dict[str, int] = {}
        # A month of an archive has no new words, yet is worth following if it leads to a new post.
        leads_on = source.has_new_text or (traps.is_dated(source.url) and not all(map(traps.is_dated, new)))
        for url, root in new.items():
            if (origin := urls.origin(url)) not in hosts:
                hosts[origin] = frontier.host_id(self._store, origin, root)
            host = hosts[origin]
            count = traps.pages_without_new_text_after(url, source.pages_without_new_text, leads_on, year)
            listing = traps.refined_listing(source.url, url, source.has_new_text, facets)
            refinements = frontier.count_pattern(self._store, host, f"refined {listing}", 1) if listing else 0
            if count is not None and refinements < traps.MAX_REFINEMENTS and not traps.is_endless(url):
                yield Entry(
                    url, host, source.kind, source.depth, pages_without_new_text=count, hops=source.hops
                )
            elif host not in self._warned:
                self._warned.add(host)
                log.warning("%s has URLs without end, such as %s; they are left out", origin, url)
