"""What the seeds permit: which URLs to follow, which hosts to trust, and each site's settings and headers."""

from __future__ import annotations

import operator
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from pageshape.core import credentials, urls
from pageshape.crawler import seed_settings
from pageshape.crawler.links import actions
from pageshape.crawler.links.shards import is_in_shard
from pageshape.crawler.secret_headers import PROXY, SecretHeaders
from pageshape.crawler.settings import CrawlSettings
from pageshape.records import Seed
from pageshape.store import frontier, seeds
from pageshape.store.connection import Store
from pageshape.store.frontier import StoredEntry, StoredHost


class Scope:
    """The seeds of one run, and all that follows from them.

    Parameters
    ----------
    left_out
        The stored seeds that this run does not take, unless they are added again.
    can_render
        Whether the run's workers have a browser.

    Attributes
    ----------
    waiting
        The run's sites that it does not crawl, each with what it was crawled with before and now lacks.
    """

    def __init__(
        self,
        store: Store,
        settings: CrawlSettings,
        secrets: SecretHeaders,
        left_out: Collection[str] = (),
        can_render: bool = True,
    ) -> None:
        self._store, self._settings, self._secrets, self._left_out = store, settings, secrets, set(left_out)
        self._first_version, self._can_render = store.setting("seeds_version", 0), can_render
        self.named_hosts: set[str] = set()  # that are trusted too, for their own pages' resources
        self.read()

    def read(self) -> None:
        """Take in the stored seeds, and where they have moved."""
        settings, moves = self._settings, frontier.moves(self._store)
        stored = [seed for seed in seeds.listed(self._store) if is_in_shard(seed.site, settings.shard)]
        self._whole = _Reach(stored, moves, settings.shard)
        self._left_out -= seeds.saved_since(self._store, self._first_version)
        taken = [seed for seed in stored if seed.url not in self._left_out]
        self._by_root = self._read_settings(stored, {seed.site for seed in taken})
        lacking = self._secrets.missing()
        if not self._can_render:
            lacking |= {seed.site: "--render" for seed in taken if self.settings_for(seed.site).render}
        self.waiting = {seed.site: lacking[seed.site] for seed in taken if seed.site in lacking}
        taken = [seed for seed in taken if seed.site not in lacking]
        if settings.depth is not None:
            taken = [replace(seed, depth=settings.depth) for seed in taken]
        self._reach = _Reach(taken, moves, settings.shard, closed=lacking.keys())
        self.seeds, self.roots = {seed.url: seed for seed in taken}, self._reach.roots
        self.seeds_at: dict[str, list[str]] = {}  # by origin
        for url in self.seeds:
            self.seeds_at.setdefault(urls.origin(url), []).append(url)
        self._trusted = set(map(urls.hostname, seeds.trusted(self._store).intersection(self.seeds)))
        self._plain_sites = {seed.site for seed in taken if not seed.url.startswith("https:")}

    def _read_settings(self, stored: Iterable[Seed], roots: Collection[str]) -> dict[str, CrawlSettings]:
        """Return the settings of each site that has any stored. This run's own count for its `roots`."""
        sites = {seed.url: seed.site for seed in stored}
        of_site: dict[str, list[seed_settings.Stored]] = {}
        by_root: dict[str, list[seed_settings.Stored]] = {}  # the same, of this run's seeds
        trusted = seeds.trusted(self._store)
        with_strangers = {seed.site for seed in stored if seed.url not in trusted}
        for url, values in seeds.settings(self._store).items():
            if sites.get(url) in with_strangers:  # their seeds must not gain from what the operator allowed
                values = {name: value for name, value in values.items() if name != "allow_private"}
            of_site.setdefault(sites.get(url, ""), []).append(values)
            if url in sites and url not in self._left_out:
                by_root.setdefault(sites[url], []).append(values)
        of_site.pop("", None)  # another shard's
        exclusions = seeds.exclusions(self._store)
        # A new seed that has none follows the others of its site.
        by_root = {site: [] for site in exclusions} | of_site | by_root
        made: dict[str, CrawlSettings] = {}  # a long list of seeds has few different ones
        found = {}
        for root, own in by_root.items():
            if (key := repr((own, exclusions.get(root), root in roots))) not in made:
                run = self._settings if root in roots else CrawlSettings()
                made[key] = seed_settings.apply(seed_settings.of_site(own), run, exclusions.get(root, ()))
            found[root] = made[key]
        return found

    def settings_for(self, root: str) -> CrawlSettings:
        return self._by_root.get(root, self._settings)

    def settings_at(self, url: str) -> CrawlSettings:
        """Return the settings of the crawl that this URL's host belongs to."""
        row = frontier.host_row(self._store, urls.origin(url))
        return self.settings_for(row.root if row else urls.site_of(url))

    @property
    def depths(self) -> dict[str, int | None]:
        return {root: seed.depth for root, seed in self.roots.items()}

    def mark_hosts(self, roots: Collection[str]) -> None:
        """Record which hosts of these roots the seeds still reach. Needs a transaction."""
        for host in frontier.hosts_of(self._store, roots):
            in_scope = self._whole.root_for(host.root, f"{host.origin}/") is not None
            if in_scope != host.in_scope:
                frontier.set_in_scope(self._store, host.id, in_scope)

    def note_move(self, root: str, entry: StoredEntry, target: str | None) -> None:
        """A seed, or a URL that one led to, redirects to `target` for good; or with None, it does not."""
        if entry.moved_to == target:
            return
        frontier.update_entry(self._store, entry.id, {"moved_to": target})
        if entry.moved_to or (target and self.root_for(root, target) is None):
            moves = frontier.moves(self._store)
            self._whole.follow(root, moves)
            self._reach.follow(root, moves)
            self.mark_hosts([root])

    def root_for(self, root: str, url: str) -> str | None:
        """The root whose crawl takes this URL, found while crawling `root`."""
        return self._reach.root_for(root, url)

    def stored_root_for(self, url: str) -> str | None:
        """The root that takes this URL among all stored seeds, in this run or not."""
        return self._whole.root_for("", url)

    def host_of(self, url: str, found_by: str) -> StoredHost:
        """The URL's row of `host`, under a root that this run will fetch it for. Needs a transaction."""
        owner = self.root_for(found_by, url)
        root, origin = owner or found_by, urls.origin(url)
        row = frontier.host_row(self._store, origin)
        if row is None:
            return frontier.save_host(self._store, origin, root, self._whole.root_for(root, url) is not None)
        is_taken = row.root in self.roots and (row.in_scope or not owner)
        if is_taken or root not in self.roots:
            return row
        lent_by = row.lent_by or (row.root if row.root not in self.roots else None)
        return frontier.save_host(self._store, origin, root, owner is not None, lent_by)

    def wants(self, root: str, url: str, is_link: bool = True) -> bool:
        """Whether the patterns of `root` let a page through. Seeds always pass, and `include` is only for links."""
        if url in self.seeds:
            return True
        settings = self.settings_for(self.root_for(root, url) or root)
        if any(re.search(pattern, url) for pattern in settings.exclude):
            return False
        return not (is_link and settings.include) or any(re.search(one, url) for one in settings.include)

    def is_signed_in(self, url: str) -> bool:
        """Return True if a request for this URL would carry a user's cookie, password or key."""
        return self._secrets.has_any and any(
            name != PROXY for name in self._secrets.marks_for(urls.site_of(url))
        )

    def forbids(self, url: str, text: str = "") -> bool:
        """Return True for a link that may sign the user out, or delete something of theirs. A seed is never one."""
        return self.is_signed_in(url) and url not in self.seeds and actions.is_action(url, text)

    def will_visit(self, root: str, url: str, depth: int, hops: int) -> bool:
        """Return True if a crawl of all the stored seeds would ask for this entry of the frontier."""
        seed = self._whole.roots.get(root)
        if seed is None or (seed.depth is not None and depth > seed.depth):
            return False
        return not depth or self.wants(root, url, is_link=not hops)

    def note_rules(self) -> None:
        """Links that an earlier run's stricter rules kept out were never queued, so its pages are read again."""
        usual = _leeway(CrawlSettings())
        by_root, changed = self._store.setting("patterns", {}), []
        for root in self.roots:
            settings, before = self.settings_for(root), by_root.pop(root, [[], []])
            patterns, leeway = [list(settings.include), list(settings.exclude)], _leeway(settings)
            had_less = any(map(operator.lt, before[2:] or usual, leeway))
            if had_less or (any(before[:2]) and before[:2] != patterns):
                changed.append(root)
            if any(patterns) or leeway != usual:
                by_root[root] = [*patterns, *leeway]
        frontier.refresh(self._store, changed, in_full=True)
        self._store.set_setting("patterns", by_root)

    def trusts(self, root: str, url: str, for_page: str = "") -> bool:
        host = urls.hostname(url)
        is_named = host in self.named_hosts and host == urls.hostname(for_page or url)
        return self.settings_for(root).allow_private or host in self._trusted or is_named

    def headers_for(self, root: str, url: str) -> dict[str, str]:
        """Custom headers stay on the sites that they were given for, and never drop to http."""
        site, settings = urls.site_of(url), self.settings_for(root)
        headers = (
            {} if settings.user_agent == self._settings.user_agent else {"User-Agent": settings.user_agent}
        )
        if site not in self.roots:
            return headers | self._secrets.for_url(url)
        if site not in self._plain_sites and not url.startswith("https:"):
            return headers
        own = self.settings_for(site).headers.items()
        public = {name: value for name, value in own if not credentials.is_secret_header(name)}
        return headers | public | self._secrets.for_url(url)

    def user_agent_for(self, root: str, url: str) -> str:
        return self.headers_for(root, url).get("User-Agent") or self._settings.user_agent


class _Reach:
    """The sites or hosts that some seeds take in: their own, and those that they have moved to for good."""

    def __init__(
        self, taken: Iterable[Seed], moves: Mapping[str, str], shard: str | None, closed: Collection[str] = ()
    ) -> None:
        """No link leads into the sites that are `closed`, whatever the scope."""
        self._shard, self._closed = shard, closed
        self.roots: dict[str, Seed] = {}
        self._seeds: dict[str, list[str]] = {}
        self._places: dict[str, set[str]] = {}
        for seed in taken:
            self.roots[seed.site] = _wider(seed, self.roots.get(seed.site, seed))
            self._seeds.setdefault(seed.site, []).append(seed.url)
        for root in self.roots:
            self.follow(root, moves)

    def follow(self, root: str, moves: Mapping[str, str]) -> None:
        reached = set(last := self._seeds[root])
        while last := [moves[url] for url in last if url in moves and moves[url] not in reached]:
            reached.update(last)
        self._places[root] = {self._place(root, url) for url in reached}

    def root_for(self, root: str, url: str) -> str | None:
        if (site := urls.site_of(url)) in self._closed:
            return None
        for candidate in (root, site):
            if candidate in self.roots and self._place(candidate, url) in self._places[candidate]:
                return candidate
        goes_anywhere = root in self.roots and self.roots[root].scope == "web"
        return root if goes_anywhere and is_in_shard(site, self._shard) else None

    def _place(self, root: str, url: str) -> str:
        return urls.site_of(url) if self.roots[root].scope == "site" else url.split("/", 3)[2]


def _leeway(settings: CrawlSettings) -> list[int]:
    """The more of each, the more links are queued."""
    switches = not settings.obey_nofollow, not settings.session_ids, settings.allow_private
    return [*switches, settings.max_trail, settings.max_identical, settings.max_redirects]


def _wider(one: Seed, other: Seed) -> Seed:
    scope = max(one.scope, other.scope, key=("host", "site", "web").index)
    unlimited = one.depth is None or other.depth is None
    return Seed(one.url, one.site, scope, None if unlimited else max(one.depth or 0, other.depth or 0))
