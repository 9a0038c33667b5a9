"""Decides which pages are only their host's answer to a URL that does not exist."""

from __future__ import annotations

import re
import secrets
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from pageshape.core import urls
from pageshape.core.items import Navigation, PageState
from pageshape.crawler.fetches import FetchResult, Hop, RequestType
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.outcomes import retry
from pageshape.crawler.politeness import Host
from pageshape.features import fingerprints, junk_signs
from pageshape.features.fingerprints import Fingerprint
from pageshape.features.page import PageFeatures
from pageshape.pipeline.prepare import Record
from pageshape.store import compression, frontier, kept_html, labels, pages, probes, seeds
from pageshape.store.connection import Store
from pageshape.store.frontier import StoredEntry
from pageshape.store.probes import CrawledPage

_PREFIX = "pageshape-probe-"
_MAX_REDIRECTS = 3
# The same URL in another spelling, or an error page. A home or login page says nothing of errors.
_WORTH_FOLLOWING = re.compile(rf"{_PREFIX}|\b404\b|error|not.?found", re.IGNORECASE)
_REASON = "the same as a URL that cannot exist"
_SPARE_WORDS = 30  # by which a stored copy may differ, besides a fifth for its frame


class Prober:
    """A host is asked just before the first page that its answer could tell something about."""

    def __init__(self, store: Store, scope: Scope) -> None:
        self._store, self._scope = store, scope
        self._settled: set[int] = set()  # hosts that this run has no more to ask
        self._redirects: dict[int, list[Hop]] = {}  # of the probes that are under way
        self._seeds: Counter[str] = Counter()  # by site
        self._seeds_version = 0

    def due_before(self, host: Host, entry: StoredEntry, url: str) -> Hop | None:
        """What to ask for before `url`, to which this frontier entry has led."""
        if not host.settings.probe_404 or host.id in self._settled or entry.kind != RequestType.PAGE:
            return None
        if hops := self._redirects.get(host.id):
            return hops[-1]
        if not probes.was_answered(self._store, host.id):
            if self.is_way_in(url, entry.depth) or not self._is_wanted(host, url):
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


class Soft404Policy:
    def __init__(self, store: Store, prober: Prober) -> None:
        self._store, self._prober = store, prober

    def judge(self, entry: StoredEntry, result: FetchResult) -> FetchResult:
        """The last result of a frontier entry's chain, as a soft 404 if it is one.

        Its HTML alone would not say so. So none is kept, to be reprocessed, and a WARC file gets the outcome.
        """
        item = result.item
        if item is None or item.state is not PageState.OK or not item.html:
            return result
        answer = self._prober.error_page(result.request.host)
        if answer is None or not _has_shape(answer, item.url, item.packed_features):
            return result
        if urls.is_entry(entry.url) or self._is_original(answer, item.url, entry.depth):
            return result
        body = compression.decompress(item.html)
        if not answer.matches(fingerprints.of_page(body, item.url, item.content_type)):
            return result
        found = Record(item.url, fetched_at=item.fetched_at, status=item.status, title=item.title)
        found = replace(found, navigation=Navigation() if entry.depth else item.navigation)
        return replace(result, item=found.failed(PageState.SOFT_404, _REASON), problem=_REASON)

    def revisit_matches(self, host: Host) -> bool:
        """Make those pages due that were stored before the answer came, and may be it. Says if there are any."""
        if (answer := self._prober.error_page(host.id)) is None:
            return False
        spare = _SPARE_WORDS + answer.words // 5
        rows = probes.crawled_pages(self._store, host.origin, answer.words - spare, answer.words + spare)
        matches = [row.url for row in rows if self._may_match(answer, row)]
        for url in matches:
            frontier.drop_validators(self._store, url)
            frontier.make_url_due(self._store, url)
        return bool(matches)

    def _may_match(self, answer: Fingerprint, row: CrawledPage) -> bool:
        url = row.url
        if not _has_shape(answer, url, pages.packed_features(self._store, row.id)):
            return False
        if self._is_original(answer, url, row.depth):
            return False
        with suppress(ValueError):
            if kept := kept_html.read(self._store, row.html):
                return answer.matches(fingerprints.of_page(kept.body, url, kept.content_type))
        return True

    def _is_original(self, answer: Fingerprint, url: str, depth: int) -> bool:
        """Whether this may be a real page that the host also serves in place of those that it lacks."""
        if self._prober.is_way_in(url, depth) or answer.is_at(url) or labels.of(self._store, url):
            return True
        steps = junk_signs.plain(unquote(urlsplit(url).path)).split("/")
        if junk_signs.is_label("fallback", [step.partition(".")[0] for step in steps if step][-1:]):
            return True
        home = pages.final(self._store, f"{urls.origin(url)}/")
        return home is not None and home.url == url


def _has_shape(answer: Fingerprint, url: str, packed_features: bytes) -> bool:
    try:
        return answer.shape == fingerprints.shape_of(PageFeatures.from_bytes(url, packed_features).skeleton)
    except ValueError:  # damaged in the store
        return False
