"""Decides what counts as a redirect, how far one is followed, and what it does to the scope."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import urljoin

from pageshape import urls
from pageshape.crawler.fetches import FetchResult, Kind, SelfRedirect
from pageshape.crawler.links.discovery import Discovery, LinkSource
from pageshape.items import PageItem, PageState
from pageshape.store import frontier, pages
from pageshape.store.connection import Row, Store

STATUSES = (301, 302, 303, 307, 308)
MAX_PAGE_HOPS = 10
MAX_RESOURCE_HOPS = 5  # for robots.txt, as RFC 9309 asks, and for a rendered page's own requests
_REMEMBERED = 10_000  # redirects


def read_location(
    result: FetchResult, asked: str, location: bytes | None, cookies: Iterable[bytes]
) -> FetchResult:
    """Add where a response to the URL `asked` leads, from its Location and Set-Cookie headers."""
    if result.status not in STATUSES or not location:
        return result
    request = result.request
    target = urls.resolver(request.url)(location.decode("utf-8", "replace")) or ""
    if target != request.url or request.kind is not Kind.PAGE:
        return replace(result, location=target)
    spelling = urljoin(asked, location.decode("latin-1").strip())
    pairs = [cookie.decode("latin-1").partition(";")[0] for cookie in cookies]
    return replace(result, location=target, self_redirect=SelfRedirect(spelling, "; ".join(pairs)))


def with_item(result: FetchResult, item: PageItem) -> FetchResult:
    """Join a response and its page, so that both name the redirect, whether by header or by meta refresh."""
    if result.location:
        item = replace(item, detail=f"moved to {result.location}", redirect=result.location)
    elif result.status in STATUSES:
        item = item.failed(PageState.ERROR, "redirects to something that is not an http(s) URL")
    return replace(result, item=item, location=item.redirect)


def by_script(result: FetchResult, target: str) -> FetchResult:
    """A rendered page whose script took the browser elsewhere."""
    item = PageItem(result.request.url, fetched_at=result.at, status=result.status, redirect=target)
    return replace(
        result, item=item.failed(PageState.REDIRECT, f"a script moves it to {target}"), location=target
    )


class RedirectChain:
    """The redirects of a robots.txt file, which are followed at once and never queued."""

    def __init__(self) -> None:
        self.next_url = ""
        self._hops = 0

    def follow(self, result: FetchResult) -> bool:
        """False when the chain has ended, at a final response or at the limit."""
        goes_on = bool(result.location) and self._hops < MAX_RESOURCE_HOPS
        self.next_url, self._hops = (result.location, self._hops + 1) if goes_on else ("", 0)
        return goes_on


class RedirectPolicy:
    """A page's redirect joins the frontier like a link, at the same depth."""

    def __init__(self, store: Store, discovery: Discovery) -> None:
        self._store, self._discovery = store, discovery
        self._recent: dict[str, str] = {}  # where URLs have led in this run

    def check_loop(self, item: PageItem, entry: Row) -> PageItem:
        """A redirect that comes back round to where it started, in this run, is an error."""
        location, trail = item.redirect, [item.url]
        self._recent.pop(item.url, None)
        if not location:
            return item
        if len(self._recent) >= _REMEMBERED:
            self._recent.clear()
        self._recent[item.url] = location
        while location and location not in trail and len(trail) <= MAX_PAGE_HOPS:
            trail.append(location)
            stored = pages.find(self._store, location)
            if stored and stored["redirect"] == item.url and location not in self._recent:
                frontier.make_url_due(self._store, location)  # it may have turned round since
                self._discovery.touched.add(entry["host"])
            location = self._recent.get(location, "")
        if location == item.url or entry["hops"] >= MAX_PAGE_HOPS:
            return replace(item, state=PageState.ERROR, detail="redirects in a loop", redirect="")
        return item

    def follow(self, source: LinkSource, entry: Row, result: FetchResult) -> None:
        if entry["hops"] >= MAX_PAGE_HOPS:
            return
        if entry["depth"] == 0:
            self._seed_moved(source.root, result.location)
        links = [(result.location, entry["anchor"])]
        self._discovery.add(replace(source, hops=entry["hops"] + 1), links, result.at)

    def _seed_moved(self, root: str, target: str) -> None:
        """The place that a seed redirects to is the site that the user meant."""
        scope = self._discovery.scope
        if scope.root_for(root, target) is None:
            moved = self._store.setting("moved_seeds", {})
            moved.setdefault(root, []).append(target)
            self._store.set_setting("moved_seeds", moved)
            scope.extend(root, target)
