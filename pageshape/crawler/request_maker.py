"""What a URL is asked for with: headers, cookies and validators; or why it is not asked for."""

from __future__ import annotations

from dataclasses import replace

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.crawler.cookies import Cookies
from pageshape.crawler.fetches import FetchRequest, FetchResult, Gap, Hop, RequestType
from pageshape.crawler.links.scope import Scope
from pageshape.crawler.links.sessions import SessionIds
from pageshape.crawler.politeness import Host, Lease
from pageshape.crawler.settings import CrawlSettings
from pageshape.features import version
from pageshape.pipeline.prepare import Record
from pageshape.screenshots.site_cache import Wanted
from pageshape.store import labels, pages
from pageshape.store.connection import Store


class RequestMaker:
    """Pages, sitemaps and robots.txt all go this way, so that a site sees one client."""

    def __init__(self, store: Store, settings: CrawlSettings, scope: Scope) -> None:
        self.cookies = Cookies()
        self._store, self._settings, self._scope = store, settings, scope
        self._sessions = SessionIds(store, scope)

    def for_robots(self, host: Host) -> FetchRequest:
        return self._request(host, host.robots_hop, RequestType.ROBOTS, {})

    def for_probe(self, host: Host, hop: Hop) -> FetchRequest:
        return self._request(host, hop, RequestType.PROBE, {})

    def for_lease(self, host: Host, lease: Lease) -> FetchRequest:
        entry, kind = lease.entry, RequestType(lease.entry.kind)
        given = {"If-None-Match": entry.etag, "If-Modified-Since": entry.modified}
        validators = {name: value for name, value in given.items() if value}
        is_known = lease.hop.url == entry.url and (validators or entry.checksum)
        if not is_known or (kind is RequestType.PAGE and self._needs_body(host, entry.url)):
            return self._request(host, lease.hop, kind, {}, lease)
        checksum = 0 if self._settings.warc else entry.checksum or 0
        return replace(self._request(host, lease.hop, kind, validators, lease), checksum=checksum)

    def for_resource(self, host: Host, number: int, wanted: Wanted) -> FetchRequest:
        accepted = "image/*,*/*;q=0.5" if wanted.is_image else "text/css,*/*;q=0.1"
        headers = {"Accept": accepted, "Referer": f"{urls.origin(wanted.page)}/", **wanted.validators}
        request = self._request(host, Hop(wanted.url), RequestType.RESOURCE, headers)
        return replace(
            request, resource=number, trusted=self._scope.trusts(host.root, wanted.url, wanted.page)
        )

    def resource_refusal(self, host: Host, url: str) -> str:
        if not self._scope.wants(host.root, url, is_link=False):
            return "an `exclude` pattern matches it"
        return "" if host.rules.allow(url) else "disallowed by robots.txt"

    def refusal(self, host: Host, lease: Lease, request: FetchRequest, now: float) -> FetchResult | None:
        """The result, if it is known without a request."""
        url, is_page = request.url, request.kind is RequestType.PAGE
        is_allowed = host.rules.allow(url) and (not request.spelling or host.rules.allow(request.spelling))
        if is_page and not lease.steps:
            if not self._scope.wants(host.root, url, is_link=not (lease.is_seed or lease.entry.hops)):
                return FetchResult(request, now)
            if self._scope.forbids(url, lease.entry.anchor):  # it was queued by a run that was not signed in
                return FetchResult(request, now, gaps={Gap.ACTION: ""})
            is_session = url not in self._scope.seeds and self._sessions.verdict(url)
            if is_session or (is_session is None and not is_allowed):
                return FetchResult(request, now, location=urls.without_session(url))
        if is_allowed:
            return None
        item = Record(url, fetched_at=now).failed(PageState.DISALLOWED, "disallowed by robots.txt")
        return FetchResult(request, now, item=item, problem=item.detail)

    def _request(
        self, host: Host, hop: Hop, kind: RequestType, validators: dict[str, str], lease: Lease | None = None
    ) -> FetchRequest:
        headers = self._scope.headers_for(host.root, hop.url) | validators
        return FetchRequest(
            hop.url,
            kind,
            host.id,
            self.cookies.added_to(headers, hop.url),
            trusted=self._scope.trusts(host.root, hop.url),
            is_seed=lease is not None and lease.is_seed,
            render=host.settings.render,
            is_signed_in=self._scope.is_signed_in(hop.url),
            robots=host.rules.text if host.settings.render else "",
            delay=host.delay,
            spelling="" if hop.spelling == hop.url else hop.spelling,
            lease=lease.number if lease else 0,
        )

    def _needs_body(self, host: Host, url: str) -> bool:
        """Whether "not modified" would be no answer."""
        label, page = labels.of(self._store, url), pages.find(self._store, url)
        if host.settings.render or (label and label.lacks_html):
            return True
        if page is None or page.state != PageState.OK:
            return True
        return not page.html and (self._settings.keep_html or page.features_version < version.VERSION)
