"""What the seeds permit: which URLs to follow, which hosts to trust, who gets which headers."""

from __future__ import annotations

import base64
import logging
import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from pageshape import urls
from pageshape.crawler.settings import CrawlSettings
from pageshape.records import Seed
from pageshape.store import frontier
from pageshape.store.connection import Store
from pageshape.store.frontier import Entry

log = logging.getLogger("pageshape")
_NOT_PAGES = frozenset(
    """7z aac apk avi avif bin bmp bz2 css csv deb dmg doc docx eot epub exe flac flv gif gz ico ics
    iso jar jpeg jpg json m4a m4v mkv mov mp3 mp4 mpeg mpg msi odp ods odt ogg otf pdf png ppt pptx
    ps rar rpm svg tar tgz tif tiff ttf wav webm webp whl wma wmv woff woff2 xls xlsx xz zip
    zst""".split()
)


def add_seeds(store: Store, texts: Iterable[str], scope: str, depth: int | None) -> list[Seed]:
    """Save seeds and queue them. One that is no URL is named and left out."""
    added = []
    with store.transaction():
        known = {seed.url: seed for seed in frontier.seeds(store)}
        for text in texts:
            if (url := urls.from_user(text)) is None:
                log.warning("skipped %s: not an http(s) URL or a domain name", text)
                continue
            seed = Seed(url, urls.site_of(url), scope, depth)
            before = known.get(url, seed)
            if before.scope != scope:  # links that were out of scope are not kept
                frontier.refresh(store, [seed.site], in_full=True)
            elif before.depth is not None and depth is None:  # a depth had ruled out its sitemaps
                frontier.reread_robots(store, seed.site)
            frontier.save_seed(store, seed)
            frontier.add(
                store, [Entry(url, frontier.host_id(store, urls.origin(url), seed.site, claim=True))]
            )
            frontier.move_up(store, url, 0, refetch=depth is not None)
            frontier.retry_failed(store, url)
            added.append(seed)
    return added


class Scope:
    def __init__(self, settings: CrawlSettings, seeds: Iterable[Seed], moved: dict[str, list[str]]) -> None:
        """`moved` holds, for each root, the URLs that its seeds redirected to."""
        self._settings = settings
        self._include = [re.compile(pattern) for pattern in settings.include]
        self._exclude = [re.compile(pattern) for pattern in settings.exclude]
        self.seeds = {seed.url: seed for seed in seeds}
        self.roots: dict[str, Seed] = {}
        self._reach: dict[str, set[str]] = {}
        for seed in self.seeds.values():
            self.roots[seed.site] = _wider(seed, self.roots.get(seed.site, seed))
        for seed in self.seeds.values():
            for url in (seed.url, *moved.get(seed.site, ())):
                self.extend(seed.site, url)
        self._trusted = {urls.hostname(url) for url in self.seeds}
        self._credentials = dict(filter(None, map(_credentials, settings.seeds)))
        given = set(filter(None, map(urls.from_user, settings.seeds))) or set(self.seeds)
        self._given_sites = {(urls.site_of(url), url.startswith("https:")) for url in given}

    def _place(self, root: str, url: str) -> str:
        return urls.site_of(url) if self.roots[root].scope == "site" else url.split("/", 3)[2]

    def extend(self, root: str, url: str) -> None:
        self._reach.setdefault(root, set()).add(self._place(root, url))

    def root_for(self, root: str, url: str) -> str | None:
        """The root whose crawl takes this URL, found while crawling `root`."""
        for candidate in (root, urls.site_of(url)):
            if candidate in self.roots and self._place(candidate, url) in self._reach[candidate]:
                return candidate
        return root if root in self.roots and self.roots[root].scope == "web" else None

    def wants(self, url: str) -> bool:
        """Whether the include and exclude patterns let a page through. Seeds always pass."""
        if url in self.seeds:
            return True
        extension = url.partition("?")[0].rpartition(".")[2].lower()
        if extension in _NOT_PAGES or any(pattern.search(url) for pattern in self._exclude):
            return False
        return not self._include or any(pattern.search(url) for pattern in self._include)

    def note_patterns(self, store: Store) -> None:
        """Links that an earlier run's patterns kept out were never queued, so its pages are read again."""
        patterns = [list(self._settings.include), list(self._settings.exclude)]
        by_root = store.setting("patterns", {})
        changed = [root for root in self.roots if by_root.pop(root, patterns) != patterns]
        frontier.refresh(store, changed, in_full=True)
        if any(patterns):
            by_root |= dict.fromkeys(self.roots, patterns)
        store.set_setting("patterns", by_root)

    def trusts(self, url: str) -> bool:
        return self._settings.allow_private or urls.hostname(url) in self._trusted

    def headers_for(self, url: str) -> dict[str, str]:
        """Custom headers stay on the sites that they were given for, and never drop to http."""
        site, settings = urls.site_of(url), self._settings
        headers = dict(settings.site_headers.get(site, {}))
        plain_seed = (site, False) in self._given_sites
        if plain_seed or (site, True) in self._given_sites:
            if not plain_seed and not url.startswith("https:"):
                return {}
            headers = {**settings.scrapy.get("DEFAULT_REQUEST_HEADERS", {}), **settings.headers, **headers}
        if secret := self._credentials.get(urls.origin(url)):
            headers["Authorization"] = secret
        return headers


def _wider(one: Seed, other: Seed) -> Seed:
    scope = max(one.scope, other.scope, key=("host", "site", "web").index)
    unlimited = one.depth is None or other.depth is None
    return Seed(one.url, one.site, scope, None if unlimited else max(one.depth or 0, other.depth or 0))


def _credentials(text: str) -> tuple[str, str] | None:
    """A user name and password in a seed are held in memory, and never stored."""
    url = urls.normalize(text)
    if url is None or not (parts := urlsplit(text.strip())).username:
        return None
    pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    return urls.origin(url), f"Basic {base64.b64encode(pair.encode()).decode()}"
