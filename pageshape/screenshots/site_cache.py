"""The resources of crawled pages. They are cached for each site, and the crawler fetches what is lacking."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pageshape.core import credentials, urls
from pageshape.core.messages import Message
from pageshape.core.times import DAY, from_iso
from pageshape.screenshots.gathering import Found
from pageshape.store import resources
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage

_MAX_STYLESHEETS = 60  # for a page
_KEPT_HEADERS = ("content-type", "location", "etag", "last-modified")
_VALIDATORS = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
_KEPT_SECONDS = 60 * DAY
_KEPT_IMAGE = 10_000  # bytes. Logos and icons stay, and photographs go once their site is drawn

Key = tuple[str, str]  # a site, and a URL


@dataclass(frozen=True)
class Wanted:
    site: str
    url: str
    page: str  # that refers to it
    is_image: bool
    validators: Mapping[str, str] = field(default_factory=dict)

    @property
    def key(self) -> Key:
        return self.site, self.url


class SiteCache:
    """For one run.

    Parameters
    ----------
    started
        What was fetched since then is fresh, for `lifetime` seconds.
    refresh
        Check all that is older with its server. By default only what is older than its page is.
    in_full
        Fetch all that is older whole, because the responses are being archived.
    """

    def __init__(
        self, store: Store, started: float, lifetime: float, *, refresh: bool = False, in_full: bool = False
    ) -> None:
        self._store, self._started, self._lifetime = store, started, lifetime
        self._refresh, self._in_full = refresh or in_full, in_full
        self._unasked: list[Wanted] = []
        self.open: set[Key] = set()  # wanted, and not yet answered

    def supply(self, page: StoredPage, now: float) -> CachedSupply:
        fresh_from = max(self._started, now - self._lifetime)
        if not self._refresh:  # a page's time is rounded down
            fresh_from = min(fresh_from, max(from_iso(page.fetched_at) + 1, now - DAY))
        return CachedSupply(self, page, fresh_from)

    def take_wanted(self) -> list[Wanted]:
        wanted, self._unasked = self._unasked, []
        return wanted

    def put(self, wanted: Wanted, at: float, response: Message | None, problem: str, may_pass: bool) -> None:
        """A cached copy outlives a failure that `may_pass`. Needs a transaction."""
        site, url = wanted.key
        self.open.discard(wanted.key)
        old = resources.cached(self._store, site, url)
        if old and old.status == 200 and (may_pass or (response and response.status == 304)):
            resources.touch(self._store, site, url, at)
            return
        kept = Message(0, [], b"")
        if response:
            headers = [pair for pair in response.headers if pair[0].lower() in _KEPT_HEADERS]
            headers = [(name, credentials.without_login(value)) for name, value in headers]
            kept = Message(response.status, headers, response.body if response.status < 300 else b"")
        resources.save(self._store, site, url, wanted.is_image, at, kept, problem)

    def trim(self, site: str, now: float) -> None:
        """None of the site's pages is waiting. Needs a transaction."""
        resources.trim(self._store, site, now - _KEPT_SECONDS, _KEPT_IMAGE)

    def look_up(self, wanted: Wanted, fresh_from: float, is_needed: bool) -> Found:
        row = resources.cached(self._store, *wanted.key)
        message = resources.message_of(row) if row else None
        if row and message:
            is_good = 200 <= message.status < 400
            since = fresh_from if is_good else max(fresh_from, self._started)
            if row.fetched_at >= since or (wanted.is_image and is_good and not self._in_full):
                return str(row.problem) or message
        if not is_needed:
            return "not fetched"
        if wanted.key not in self.open:
            self.open.add(wanted.key)
            self._unasked.append(replace(wanted, validators={} if self._in_full else _validators(message)))
        return None


def _validators(cached: Message | None) -> dict[str, str]:
    if cached is None or cached.status != 200:
        return {}
    return {name: value for name, header in _VALIDATORS.items() if (value := cached.header(header))}


class CachedSupply:
    max_stylesheets = _MAX_STYLESHEETS

    def __init__(self, cache: SiteCache, page: StoredPage, fresh_from: float) -> None:
        self.url = urls.normalize(page.url) or page.url
        self._cache, self._site, self._fresh_from = cache, page.site, fresh_from
        self.awaited: set[Key] = set()

    def adapt(self, text: str) -> str:
        return text

    def get(self, url: str, is_image: bool, is_needed: bool) -> Found:
        wanted = Wanted(self._site, url, self.url, is_image)
        if (found := self._cache.look_up(wanted, self._fresh_from, is_needed)) is None:
            self.awaited.add(wanted.key)
        return found
