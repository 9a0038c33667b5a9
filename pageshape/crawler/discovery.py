"""Which of a page's links join the frontier, and where in the queue."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

from pageshape import urls
from pageshape.crawler import traps
from pageshape.crawler.jobs import PAGE
from pageshape.crawler.scope import Scope
from pageshape.store import frontier
from pageshape.store.connection import Store
from pageshape.store.frontier import Entry

_REMEMBERED = 20_000  # URLs; most links are menus seen a moment ago


@dataclass(frozen=True)
class Trail:
    """How the crawl came to a set of links."""

    root: str
    source: str
    depth: int
    kind: str = PAGE
    barren: int = 0
    novel: bool = True
    hops: int = 0


class Discovery:
    def __init__(self, store: Store, scope: Scope) -> None:
        self.scope = scope
        self.touched: set[int] = set()  # hosts that have new URLs
        self._store = store
        self._depths: dict[str, int] = {}

    def add(self, trail: Trail, links: Iterable[tuple[str, str]], now: float) -> None:
        """Queue the new ones among these URLs, each given with its anchor text."""
        depths, depth = self._depths, trail.depth
        fresh = {url: anchor for url, anchor in links if depths.get(url, depth + 1) > depth}
        roots = {
            url: root
            for url in fresh
            if (root := self.scope.root_for(trail.root, url))
            and (trail.kind != PAGE or self.scope.wants(url))
            and not traps.is_endless(url)
        }
        if not roots:
            return
        if len(depths) > _REMEMBERED:
            depths.clear()
        known = frontier.known_depths(self._store, roots)
        year, hosts = time.gmtime(now).tm_year, {}
        families: dict[tuple[int, str], list[tuple[str, int]]] = {}
        for url, root in roots.items():
            if url in known:
                if known[url] > depth:
                    limited = self.scope.roots[root].depth is not None
                    frontier.move_up(self._store, url, depth, refetch=limited)
                depths[url] = min(known[url], depth)
                continue
            if (barren := traps.barren_after(url, trail.barren, trail.novel, year)) is None:
                continue
            if (origin := urls.origin(url)) not in hosts:
                hosts[origin] = frontier.host_id(self._store, origin, root)
            if traps.is_refinement(trail.source, url):
                path = f"refined {url.partition('?')[0]}"
                if (
                    frontier.count_pattern(self._store, hosts[origin], path, 1)
                    >= traps.MAX_REFINEMENTS
                ):
                    continue
            depths[url] = depth
            families.setdefault((hosts[origin], traps.family(url)), []).append((url, barren))
        entries = []
        for (host, family), members in families.items():
            before = frontier.count_pattern(self._store, host, family, len(members))
            for place, (url, barren) in enumerate(members, before):
                priority = depth + (0 if trail.hops else math.log2(1 + place))
                entries.append(
                    Entry(url, host, trail.kind, depth, priority, barren, trail.hops, fresh[url])
                )
            self.touched.add(host)
        frontier.add(self._store, entries)
