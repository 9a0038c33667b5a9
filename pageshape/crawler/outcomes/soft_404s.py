"""Decides which pages are only their host's answer to a URL that does not exist."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from pageshape.core import urls
from pageshape.core.items import Navigation, PageItem, PageState
from pageshape.crawler.fetches import FetchResult
from pageshape.crawler.politeness import Host
from pageshape.crawler.probing import Prober
from pageshape.features import fingerprints, junk_phrases
from pageshape.features.fingerprints import Fingerprint
from pageshape.features.page import PageFeatures
from pageshape.store import compression, frontier, kept_html, labels, pages, probes
from pageshape.store.connection import Row, Store

_REASON = "the same as a URL that cannot exist"
_SPARE_WORDS = 30  # by which a stored copy may differ, besides a fifth for its frame


class Soft404Policy:
    def __init__(self, store: Store, prober: Prober) -> None:
        self._store, self._prober = store, prober

    def judge(self, entry: Row, result: FetchResult) -> FetchResult:
        """The last result of a frontier entry's chain, as a soft 404 if it is one.

        Its HTML alone would not say so. So none is kept, to be reprocessed, and a WARC file gets the outcome.
        """
        item = result.item
        if item is None or item.state is not PageState.OK or not item.html:
            return result
        answer = self._prober.error_page(result.request.host)
        if answer is None or not _has_shape(answer, item.url, item.packed_features):
            return result
        if urls.is_entry(entry["url"]) or self._is_original(answer, item.url, entry["depth"]):
            return result
        body = compression.decompress(item.html)
        if not answer.matches(fingerprints.of_page(body, item.url, item.content_type)):
            return result
        found = PageItem(item.url, fetched_at=item.fetched_at, status=item.status, title=item.title)
        found = replace(found, navigation=Navigation() if entry["depth"] else item.navigation)
        return replace(result, item=found.failed(PageState.SOFT_404, _REASON), problem=_REASON)

    def revisit_matches(self, host: Host) -> bool:
        """Make those pages due that were stored before the answer came, and may be it. Says if there are any."""
        if (answer := self._prober.error_page(host.id)) is None:
            return False
        spare = _SPARE_WORDS + answer.words // 5
        rows = probes.crawled_pages(self._store, host.origin, answer.words - spare, answer.words + spare)
        matches = [row["url"] for row in rows if self._may_match(answer, row)]
        for url in matches:
            frontier.drop_validators(self._store, url)
            frontier.make_url_due(self._store, url)
        return bool(matches)

    def _may_match(self, answer: Fingerprint, row: Row) -> bool:
        url = row["url"]
        if not _has_shape(answer, url, pages.packed_features(self._store, row["id"])):
            return False
        if self._is_original(answer, url, row["depth"]):
            return False
        with suppress(ValueError):
            if kept := kept_html.read(self._store, row["html"]):
                return answer.matches(fingerprints.of_page(kept.body, url, kept.content_type))
        return True

    def _is_original(self, answer: Fingerprint, url: str, depth: int) -> bool:
        """Whether this may be a real page that the host also serves in place of those that it lacks."""
        if self._prober.is_way_in(url, depth) or answer.is_at(url) or labels.of(self._store, url):
            return True
        steps = junk_phrases.plain(unquote(urlsplit(url).path)).split("/")
        if junk_phrases.is_label("fallback", [step.partition(".")[0] for step in steps if step][-1:]):
            return True
        home = pages.final(self._store, f"{urls.origin(url)}/")
        return home is not None and home["url"] == url


def _has_shape(answer: Fingerprint, url: str, packed_features: bytes) -> bool:
    try:
        return answer.shape == fingerprints.shape_of(PageFeatures.from_bytes(url, packed_features).skeleton)
    except ValueError:  # damaged in the store
        return False
