"""Asking each host once for a URL that cannot exist, and remembering what it answered."""

from __future__ import annotations

import re
import secrets
from collections import Counter
from urllib.parse import urlsplit

from pageshape.core import urls
from pageshape.crawler.fetches import FetchResult, Hop, Kind
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.outcomes import retry
from pageshape.crawler.politeness import Host
from pageshape.features.fingerprints import Fingerprint
from pageshape.store import frontier, probes, seeds
from pageshape.store.connection import Row, Store

_PREFIX = "pageshape-probe-"
_MAX_REDIRECTS = 3
# The same URL in another spelling, or an error page. A home or login page says nothing of errors.
_WORTH_FOLLOWING = re.compile(rf"{_PREFIX}|\b404\b|error|not.?found", re.IGNORECASE)


class Prober:
    """A host is asked just before the first page that its answer could tell something about."""

    def __init__(self, store: Store, scope: Scope) -> None:
        self._store, self._scope = store, scope
        self._settled: set[int] = set()  # hosts that this run has no more to ask
        self._redirects: dict[int, list[Hop]] = {}  # of the probes that are under way
        self._seeds: Counter[str] = Counter()  # by site
        self._seeds_version = 0

    def due_before(self, host: Host, entry: Row, url: str) -> Hop | None:
        """What to ask for before `url`, to which this frontier entry has led."""
        if not host.settings.probe_404 or host.id in self._settled or entry["kind"] != Kind.PAGE:
            return None
        if hops := self._redirects.get(host.id):
            return hops[-1]
        if not probes.was_answered(self._store, host.id):
            if self.is_way_in(url, entry["depth"]) or not self._is_wanted(host, url):
                return None
            name = _PREFIX + secrets.token_hex(8)
            for folder in (host.origin, url.partition("?")[0].rpartition("/")[0]):
                if self._may_ask(host, Hop(f"{folder}/{name}")):
                    return Hop(f"{folder}/{name}")
        self._settled.add(host.id)
        return None

    def on_answer(self, host: Host, result: FetchResult) -> None:
        """After a passing failure the next run asks again. Needs a transaction."""
        host.awaits_probe = False
        if result.untried:
            return
        hops = self._redirects.pop(host.id, [])
        if len(hops) < _MAX_REDIRECTS and self._is_worth_following(host, result):
            self._redirects[host.id] = [*hops, result.hop]
            return
        self._settled.add(host.id)
        if result.status == 500 or not retry.is_transient(result):  # some answer so for every unknown URL
            probes.save(self._store, host.id, result.fingerprint.to_bytes() if result.fingerprint else None)

    def error_page(self, host: int) -> Fingerprint | None:
        stored = probes.fingerprint(self._store, host)
        if stored and self._scope.settings_for(frontier.root_of(self._store, host)).probe_404:
            return Fingerprint.from_bytes(stored)
        return None

    def is_way_in(self, url: str, depth: int) -> bool:
        """An entry page, or a site's only seed or its target: what a site may serve for every unknown URL."""
        return urls.is_entry(url) or (depth == 0 and self._count_seeds(urls.site_of(url)) <= 1)

    def clear_cache(self) -> None:
        self._settled.clear()
        self._redirects.clear()

    def _count_seeds(self, site: str) -> int:
        """Those of other runs too, so that a page's state does not depend on which are named."""
        if (version := self._store.setting("seeds_version", 0)) != self._seeds_version:
            self._seeds_version = version
            self._seeds = Counter(seed.site for seed in seeds.listed(self._store))
        return self._seeds[site]

    def _is_wanted(self, host: Host, url: str) -> bool:
        return bool(self._scope.root_for(host.root, url)) and host.rules.allow(url)

    def _may_ask(self, host: Host, hop: Hop) -> bool:
        is_allowed = host.rules.allow(hop.url) and (not hop.spelling or host.rules.allow(hop.spelling))
        return is_allowed and self._scope.wants(host.root, hop.url, is_link=False)

    def _is_worth_following(self, host: Host, result: FetchResult) -> bool:
        if not result.location or urls.origin(result.location) != host.origin:
            return False
        return bool(_WORTH_FOLLOWING.search(urlsplit(result.location).path)) and self._may_ask(
            host, result.hop
        )
