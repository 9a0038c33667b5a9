"""Which of a page's links join the frontier, and where in the queue."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pageshape.core import urls
from pageshape.crawler.fetches import RequestType
from pageshape.crawler.links import traps, trials
from pageshape.crawler.links.left_out import LeftOut, Reason
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.links.sessions import SessionIds
from pageshape.crawler.links.trials import Suspects
from pageshape.store import deleted, frontier
from pageshape.store.connection import Store
from pageshape.store.frontier import Entry, StoredEntry

_REMEMBERED = 20_000  # URLs that have been met twice; most links are those of menus


@dataclass(frozen=True)
class LinkSource:
    """How the crawl came to a set of links."""

    root: str
    depth: int  # that the links get
    page: StoredEntry | None = None  # the entry of the page that has them
    kind: RequestType = RequestType.PAGE  # of what they lead to
    has_new_text: bool = True
    is_unchanged: bool = False  # the page was the same at its last visit


class Discovery:
    def __init__(self, store: Store, scope: Scope) -> None:
        self.scope, self.trials = scope, trials.Trials(store, scope)
        self.left_out, self.sessions = LeftOut(store), SessionIds(store, scope)
        self.touched: set[int] = set()  # hosts that have new URLs
        self._store = store
        self._depths: dict[str, int] = {}

    def clear_cache(self) -> None:
        self._depths.clear()

    def add(self, source: LinkSource, links: Iterable[tuple[str, str]], now: float) -> int:
        """Queue the new ones among these URLs, each given with its anchor text. Returns how many are on no trial."""
        depths, depth = self._depths, source.depth
        fresh = {
            self._plain(source.root, url): anchor
            for url, anchor in links
            if depths.get(url, depth + 1) > depth
        }
        fresh = self._in_known_order(fresh)
        if not (roots := self._roots(source, fresh)):
            return 0
        if len(depths) > _REMEMBERED:
            depths.clear()
        known = frontier.known_depths(self._store, roots)
        home = source.page and urls.origin(source.page.url)
        for url in {urls.origin(url): url for url in known if urls.origin(url) != home}.values():
            self.scope.host_of(url, roots[url])  # it may be queued under a seed that this run leaves out
        for url in known:
            if known[url] > depth:
                self._move_up(roots[url], url, depth)
            depths[url] = min(known[url], depth)
        new = {url: root for url, root in roots.items() if url not in known}
        for reason, unwanted in (
            (Reason.DELETED, deleted.among(self._store, new)),
            (Reason.TOKEN, traps.token_repeats(self._store, new, source.is_unchanged)),
        ):
            self.left_out.add(reason, unwanted)
            new = {url: root for url, root in new.items() if url not in unwanted}
        families: dict[tuple[int, str], list[Entry]] = {}
        for entry in self._past_traps(source, new, now):
            families.setdefault((entry.host, traps.family(entry.url)), []).append(entry)
        entries = []
        for (host, family), members in families.items():
            before = frontier.count_pattern(self._store, host, family, len(members))
            for place, entry in enumerate(members, before):
                priority = depth + math.log2(1 + place)
                entries.append(entry._replace(priority=priority, anchor=fresh[entry.url]))
            self.touched.add(host)
        frontier.add(self._store, entries)
        return sum(entry.trial is None for entry in entries)

    def add_target(self, root: str, before: StoredEntry, url: str, due_at: float = 0.0) -> StoredEntry | None:
        """Queue the URL that the entry `before` redirects to, and return its entry; None if it is out of scope."""
        if (owner := self.scope.root_for(root, url)) is None and before.kind == RequestType.PAGE:
            return None
        host = self.scope.host_of(url, root).id
        inherited = {
            name: getattr(before, name)
            for name in ("kind", "depth", "priority", "pages_without_new_text", "anchor")
        }
        frontier.add(self._store, [Entry(url, host, **inherited, hops=before.hops + 1, due_at=due_at)])
        self._move_up(owner or root, url, before.depth)
        self.touched.add(host)
        return frontier.entry_of(self._store, url)

    def _move_up(self, root: str, url: str, depth: int) -> None:
        seed = self.scope.roots.get(root)
        frontier.move_up(self._store, url, depth, refetch=seed is not None and seed.depth is not None)

    def _plain(self, root: str, url: str) -> str:
        """Drop a URL's session id, if that is what it has, or if the user excludes it with one."""
        verdict = self.sessions.verdict(url)
        is_excluded = verdict is None and not self.scope.wants(root, url, is_link=False)
        return urls.without_session(url) if verdict or is_excluded else url

    def _roots(self, source: LinkSource, links: dict[str, str]) -> dict[str, str]:
        """Return the root of each link that may be followed. A site's sitemaps may be anywhere."""
        roots = {url: self.scope.root_for(source.root, url) for url in links}
        if source.kind is RequestType.SITEMAP:
            return {url: root or source.root for url, root in roots.items()}
        if source.page is None:  # a host of sitemaps may serve seeds that this run leaves out
            roots = {url: root or self.scope.stored_root_for(url) for url, root in roots.items()}
        self.left_out.add(Reason.SCOPE, (url for url, root in roots.items() if not root))
        wanted = {url: root for url, root in roots.items() if root and self.scope.wants(root, url)}
        self.left_out.add(Reason.PATTERNS, (url for url, root in roots.items() if root and url not in wanted))
        self.left_out.add(
            Reason.ACTION, actions := {url for url in wanted if self.scope.forbids(url, links[url])}
        )
        return {url: root for url, root in wanted.items() if url not in actions}

    def _in_known_order(self, links: dict[str, str]) -> dict[str, str]:
        """Put each link's parameters in the order first seen, since any order names the same page."""
        queries = {url: query for url in links if "&" in url and (query := urls.sorted_query(url))}
        if not queries:
            return links
        first = frontier.known_orders(self._store, queries.values())
        return {
            first.setdefault(queries[url], url) if url in queries else url: anchor
            for url, anchor in links.items()
        }

    def _past_traps(self, source: LinkSource, new: dict[str, str], now: float) -> Iterator[Entry]:
        """Yield an entry for each URL that is not at the end of a trail. `new` gives each URL's root."""
        page, year = source.page, time.gmtime(now).tm_year
        hosts = {urls.origin(page.url): page.host} if page else {}
        own = {url for url in new if urls.origin(url) in hosts}
        suspects = Suspects(self._store, page, own, source.has_new_text) if page and own else None
        # A month of an archive has no new words, yet is worth following if it leads to a new post.
        is_month = page is not None and traps.is_dated(page.url)
        leads_on = source.has_new_text or (is_month and not all(map(traps.is_dated, new)))
        for url, root in new.items():
            count = (
                traps.pages_without_new_text_after(url, page.pages_without_new_text, leads_on, year)
                if page
                else 0
            )
            if count > self.scope.settings_for(root).max_trail:
                self.left_out.add(Reason.TRAIL, [url])
                self.left_out.warn(Reason.TRAIL, url)
                continue
            if (origin := urls.origin(url)) not in hosts:
                hosts[origin] = self.scope.host_of(url, root).id
            trial = suspects.trial(url) if suspects and url in own else None
            if not trial and source.kind is RequestType.PAGE and (files := traps.file_group(url)):
                trial = f"{trials.FILES} {files}"
            entry = Entry(
                url, hosts[origin], source.kind, source.depth, pages_without_new_text=count, trial=trial
            )
            if trial and not self.trials.admit(entry.host, trial):
                entry = entry._replace(due_at=None)
                self.left_out.hold(Reason(trials.kind_of(trial)), url)
            yield entry
