"""A site's broken links, the depth of its pages, and its outliers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain

from pageshape.core import urls
from pageshape.core.items import Link, PageState
from pageshape.records import Audit, BrokenLink, Template
from pageshape.store import links, whole_sites
from pageshape.store.connection import Store
from pageshape.store.whole_sites import Node
from pageshape.templates import outliers

_BROKEN = (PageState.GONE, PageState.ERROR, PageState.SOFT_404, PageState.PARKED, PageState.EMPTY)
_UNKNOWN = (PageState.BLOCKED, PageState.DISALLOWED, PageState.PRIVATE)  # a visitor may well get the page
_MOST_REDIRECTS = 20


class LinkGraph:
    """The links between a site's stored pages. With a `host`, results are only of that host's pages."""

    def __init__(self, store: Store, site: str, host: str | None) -> None:
        nodes = whole_sites.nodes(store, site)
        self._shown = [one for one in nodes if host in (None, urls.host_of(one.url, site))]
        self._by_url = {one.canonical: one for one in nodes if one.canonical} | {
            one.url: one for one in nodes
        }
        self._by_place = {urls.place_key(one.url): one for one in nodes if one.state == PageState.OK}
        self._links = {page: (frame, own) for page, frame, own in links.targets_of_site(store, site)}
        self._files = whole_sites.files(store, site)
        self.end_of = cache(self._end_of)
        self._listed = {end.id for one in nodes if one.is_listed and (end := self.end_of(one.url))}
        self.real = [one for one in self._shown if one.state == PageState.OK]
        # The front page of the shortest host, or what that redirects to; or else the shortest URL.
        fronts = (
            self.end_of(one.url) for one in sorted(self._shown, key=lambda one: len(one.url)) if one.is_entry
        )
        real_fronts = (one for one in fronts if one and one.state == PageState.OK)
        self.start = next(real_fronts, min(self.real, key=lambda one: len(one.url), default=None))

    def _end_of(self, url: str) -> Node | None:
        """Return what a link leads to after redirects. A saved copy may be stored under another spelling."""
        node = self._by_url.get(url) or self._by_place.get(urls.place_key(url))
        for _ in range(_MOST_REDIRECTS):
            if node is None or node.redirect not in self._by_url:
                break
            node = self._by_url[node.redirect]
        return node

    def depths(self, from_sitemaps: bool = False) -> dict[int, int]:
        """Return the fewest clicks to each page that links reach, by its id: from the start, or from listed pages."""
        starts = self._listed if from_sitemaps else [self.start.id] if self.start else []
        found: dict[int, int] = dict.fromkeys(starts, 0)
        queue, followed = list(found), set[int]()
        for page in queue:
            frame, own = self._links.get(page, ((), ()))
            for target, _ in chain(() if id(frame) in followed else frame, own):
                if (end := self.end_of(target)) and end.id not in found:
                    found[end.id] = found[page] + 1
                    queue.append(end.id)
            followed.add(id(frame))
        return found

    def broken(self) -> tuple[list[BrokenLink], list[str]]:
        """Return the broken links, those on most pages first, and the targets that are not known to work or fail."""
        holders, texts = defaultdict[str, dict[str, None]](dict), dict[str, str]()
        doubtful: dict[int, list[Link]] = {}  # of each distinct list of links
        for page in self.real:
            for part in self._links.get(page.id, ()):
                if id(part) not in doubtful:
                    doubtful[id(part)] = [
                        one for one in part if self._state(one[0]) in (*_BROKEN, *_UNKNOWN, None)
                    ]
                for target, text in doubtful[id(part)]:
                    end = self.end_of(target)
                    if end and urls.place_key(end.url) == urls.place_key(
                        target
                    ):  # as with and without a slash
                        target = end.url
                    holders[target][page.url], texts[target] = None, texts.get(target) or text
        listed = {one.url for one in self._shown if one.is_listed}
        found = [
            BrokenLink(url, _problem(url, end), texts.get(url, ""), list(holders.get(url, ())), url in listed)
            for url in {*holders, *listed}
            if (end := self.end_of(url)) and end.state in _BROKEN
        ]
        unchecked = sorted(holders.keys() - {one.url for one in found} - self._files)
        return sorted(found, key=lambda one: (-len(one.pages), one.url)), unchecked

    def _state(self, url: str) -> str | None:
        return end.state if (end := self.end_of(url)) else None


def _problem(url: str, end: Node) -> str:
    problem = end.detail or end.state
    return problem if url in (end.url, end.canonical) else f"redirects to {end.url}: {problem}"


def audit(store: Store, site: str, host: str | None, templates: Sequence[Template]) -> Audit:
    with store.snapshot():
        graph, strays = LinkGraph(store, site, host), outliers.of_templates(store, templates)
    depths, by_depth = graph.depths(), defaultdict[int, list[str]](list)
    for page in graph.real:
        if page.id in depths:
            by_depth[depths[page.id]].append(page.url)
    unreached = [page for page in graph.real if page.id not in depths]
    (broken, unchecked), listed = graph.broken(), graph.depths(from_sitemaps=True)
    return Audit(
        site=host or site,
        start=graph.start.url if graph.start else None,
        depths=dict(sorted(by_depth.items())),
        only_in_sitemap=[page.url for page in unreached if page.id in listed],
        unlinked=[page.url for page in unreached if page.id not in listed],
        broken_links=broken,
        unchecked_links=unchecked,
        outliers=[one for one in strays.values() if host in (None, urls.host_of(one.url, site))],
    )
