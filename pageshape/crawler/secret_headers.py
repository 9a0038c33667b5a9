"""Decides which sites get the run's passwords and headers, and notices when a site's are missing."""

from __future__ import annotations

import hashlib
import logging
import secrets
import urllib.request
from collections.abc import Iterable, Mapping

from pageshape.core import credentials, urls
from pageshape.crawler.settings import CrawlSettings
from pageshape.errors import UsageError
from pageshape.store import seeds
from pageshape.store.connection import Store

log = logging.getLogger("pageshape")

PROXY = "proxy"  # is listed among a site's secrets like a header
PASSWORD = "password"  # as the mark of an Authorization header that came from the seed's URL


class SecretHeaders:
    """The values are only ever in memory. A site's rules store their names, so that a later run can ask for them.

    With the name of one of `headers` they store a mark: a slow, salted hash of the value. By that, a run
    which names no seeds knows which sites the header was written for.
    """

    def __init__(self, store: Store, settings: CrawlSettings) -> None:
        self._store, self._settings = store, settings
        named = {text: url for text in settings.seeds if (url := urls.from_user(text))}
        self._logins = {
            urls.origin(url): login for text, url in named.items() if (login := credentials.login_of(text))
        }
        self._sites_with_logins = set(map(urls.site_of, self._logins))
        places = ((urls.Place.parse(key), table) for key, table in settings.site_headers.items())
        # The narrowest comes last, and wins.
        self._tables = sorted(places, key=lambda pair: (len(pair[0].host), bool(pair[0].port)))
        self._marks = {
            name: self._mark(value)
            for name, value in settings.headers.items()
            if credentials.is_secret_header(name)
        }
        named_sites = set(map(urls.site_of, named.values()))
        self.has_any = bool(
            self._marks or self._tables or self._logins or settings.scrapy.get("HTTPAUTH_USER")
        )
        self._sites = {name: self._sites_of(name, named_sites) for name in self._marks}

    def for_url(self, url: str) -> dict[str, str]:
        site = urls.site_of(url)
        headers = {name: self._settings.headers[name] for name, sites in self._sites.items() if site in sites}
        for place, table in self._tables:
            if place.holds(url):
                headers |= table
        if login := self._logins.get(urls.origin(url)):
            headers["Authorization"] = credentials.basic_authorization(login)
        return headers

    def marks_for(self, site: str) -> dict[str, str]:
        """Return what to store for a site: the name of each secret that it gets, with any mark."""
        tables = (table for place, table in self._tables if place.is_on(site))
        found = {name: "" for table in tables for name in table if credentials.is_secret_header(name)}
        found |= {name: self._marks[name] for name, sites in self._sites.items() if site in sites}
        if site in self._sites_with_logins:
            found["Authorization"] = PASSWORD
        if self._settings.scrapy.get("HTTPAUTH_USER") and self._has_scrapy_login(site):
            found.setdefault("Authorization", "")
        return found | ({PROXY: ""} if self._settings.proxy else {})

    def missing(self) -> dict[str, str]:
        """Return the stored sites that were crawled with a secret which this run lacks, each with what that is."""
        has_proxy = {"http", "https"} & urllib.request.getproxies().keys()
        found: dict[str, dict[str, str]] = {}
        for site, marks in seeds.secrets(self._store):
            for name in marks.keys() - self.marks_for(site).keys() - ({PROXY} if has_proxy else set()):
                found.setdefault(site, {})[name] = marks[name]
        return {site: _describe(marks) for site, marks in found.items()}

    def warn_of_unused(self, sites: Iterable[str]) -> None:
        """Name each key of `site_headers` that is on none of these sites. It may be mistyped."""
        known = list(sites)
        for place, _ in self._tables:
            if known and not any(map(place.is_on, known)):
                log.warning(
                    "site_headers: %s is on no seed's site; it gets them if a page leads there", place
                )

    def _sites_of(self, name: str, named: set[str]) -> set[str]:
        stored = seeds.secrets(self._store)
        sites = named | {site for site, marks in stored if marks.get(name) == self._marks[name]}
        if sites or self._settings.guest_seeds:
            return sites
        own = seeds.own_sites(self._store)
        if len(own) > 1:
            raise UsageError(
                f"headers: nothing says which of the {len(own):,} stored sites may get {name}."
                " Name their seeds in this run, or put the header under site_headers"
            )
        if not own:
            log.warning("headers: %s is not sent, because no seed is named; put it under site_headers", name)
        return own

    def _has_scrapy_login(self, site: str) -> bool:
        domain = self._settings.scrapy.get("HTTPAUTH_DOMAIN")
        return not domain or (
            (url := urls.from_user(domain)) is not None and urls.Place.parse(url).is_on(site)
        )

    def _mark(self, value: str) -> str:
        with self._store.transaction():
            if not (salt := self._store.setting("header_salt")):
                self._store.set_setting("header_salt", salt := secrets.token_hex(16))
        return hashlib.pbkdf2_hmac("sha256", value.encode(), salt.encode(), 200_000, 12).hex()


def _describe(marks: Mapping[str, str]) -> str:
    return " and ".join(
        "a proxy" if name == PROXY else "a password in its seed" if mark == PASSWORD else f"the header {name}"
        for name, mark in sorted(marks.items())
    )
