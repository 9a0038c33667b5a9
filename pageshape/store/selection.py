"""Working out what a request to delete covers. Nothing here changes the database."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from pageshape.core import urls
from pageshape.errors import NotFoundError
from pageshape.store import pages, sites
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.pages import StoredPage

_PAGE = "SELECT * FROM page"


@dataclass(frozen=True)
class ChosenLabel:
    url: str
    category: str
    taught_at: str


@dataclass
class Selection:
    pages: dict[int, StoredPage] = field(default_factory=dict)
    urls: set[str] = field(default_factory=set)  # in every spelling, and also those that have no page
    emptied_sites: set[str] = field(default_factory=set)  # of which no page will be left
    # Pages that stay, though they now redirect to one.
    leading_there: list[StoredPage] = field(default_factory=list)
    labels: list[ChosenLabel] = field(default_factory=list)
    seeds: list[str] = field(default_factory=list)
    queued: int = 0  # URLs that have no page yet
    unknown: list[str] = field(default_factory=list)  # what was named and is not in the database
    other_spellings: list[str] = field(default_factory=list)  # stored URLs that are much like a named one
    before: str | None = None
    place: str | None = None  # the site or host that was named
    named: set[str] = field(default_factory=set)  # the known URLs that were named, and mere redirects to them

    @property
    def sites(self) -> set[str]:
        return {page.site for page in self.pages.values()} | self.emptied_sites

    def takes(self, label: ChosenLabel) -> bool:
        """Return True if this label of one of the pages goes too. A recent one of an old page stays."""
        return self.before is None or label.taught_at < self.before

    def __bool__(self) -> bool:
        return bool(self.pages or self.labels or self.seeds or self.queued)


def select(store: Store, named: Sequence[str], site: str | None, before: str | None) -> Selection:
    """Select the `named` URLs and the pages of `site`, or with neither all pages, if fetched `before` a time."""
    found = Selection(before=before)
    rows: list[StoredPage] = []
    for url in named:
        spellings = {url, urls.normalize(url) or url}
        if not _is_known(store, spellings):
            spellings.add(pages.without_session(store, urls.normalize(url) or url))
        rows += store.records(
            StoredPage, f"{_PAGE} WHERE url {IN_LIST} OR canonical {IN_LIST}", [as_list(spellings)] * 2
        )
        found.urls |= spellings
        if _is_known(store, spellings):
            found.named |= spellings
        else:
            found.unknown.append(url)
    if site is not None:
        name, found.place, is_on_it = _site_or_host(store, site)
        rows += [
            row
            for row in store.records(StoredPage, f"{_PAGE} WHERE site = ?", [name])
            if is_on_it(row.url, name)
        ]
        found.urls |= set(_other_urls(store, is_on_it))
        if not rows and not found.urls:
            found.unknown.append(site)
    if before is not None:
        rows = (
            rows
            if named or site is not None
            else store.records(StoredPage, f"{_PAGE} WHERE fetched_at < ?", [before])
        )
        rows = [row for row in rows if row.fetched_at < before]
        found.urls.clear()  # only a page has a time
    _add_pages(found, rows)
    while mere_redirects := [row for row in _redirects_to(store, found) if not _was_a_page(store, row)]:
        _add_pages(found, mere_redirects)
        found.named.update(row.url for row in mere_redirects if row.redirect in found.named)
    found.leading_there = _redirects_to(store, found)
    found.other_spellings = [
        other for url in named for other in pages.spelled_like(store, url) if other not in found.urls
    ]
    listed = [as_list(found.urls)]
    sql = f"SELECT url, category, taught_at FROM label WHERE url {IN_LIST} OR canonical {IN_LIST}"
    found.labels = [label for label in store.records(ChosenLabel, sql, listed * 2) if found.takes(label)]
    if before is None:  # a seed has no age
        found.seeds = store.column(f"SELECT url FROM seed WHERE url {IN_LIST}", listed)
    unfetched = "kind = 'page' AND url NOT IN (SELECT url FROM page)"
    found.queued = store.value(f"SELECT count(*) FROM frontier WHERE url {IN_LIST} AND {unfetched}", listed)
    found.emptied_sites = _emptied(store, found)
    return found


def of_pages(store: Store, ids: Iterable[int], before: str) -> Selection:
    """Select pages that have expired at a time. No label, seed or other page goes with them."""
    found = Selection(before=before)
    _add_pages(found, store.records(StoredPage, f"{_PAGE} WHERE id {IN_LIST}", [as_list(ids)]))
    found.emptied_sites = _emptied(store, found)
    return found


def _add_pages(found: Selection, rows: Iterable[StoredPage]) -> None:
    for row in rows:
        found.pages[row.id] = row
        found.urls.update(filter(None, (row.url, row.canonical)))


def _is_known(store: Store, spellings: Collection[str]) -> bool:
    columns = (
        "page WHERE url",
        "page WHERE canonical",
        "label WHERE url",
        "label WHERE canonical",
        "frontier WHERE url",
    )
    return any(
        store.value(f"SELECT 1 FROM {where} {IN_LIST} LIMIT 1", [as_list(spellings)]) for where in columns
    )


def _site_or_host(store: Store, text: str) -> tuple[str, str, Callable[[str, str], bool]]:
    """Return a site's stored name, the site or host that is meant, and a test of a URL and its site.

    Someone who names blog.example.com does not mean the rest of example.com.
    """
    url = urls.from_user(text)
    name = urls.site_of(url) if url else text.lower()
    with suppress(NotFoundError):  # it may have only seeds or labels
        name = sites.named(store, text)
    host = urls.hostname(url).removeprefix("www.") if url else name
    if not host.endswith(f".{name}"):
        return name, name, lambda url, site: site == name
    return name, host, lambda url, site: f".{urls.hostname(url)}".endswith(f".{host}")


def _other_urls(store: Store, is_meant: Callable[[str, str], bool]) -> Iterable[str]:
    """Return the site's URLs among the labels and in the frontier."""
    for url in store.column("SELECT url FROM label WHERE url LIKE 'http%'"):
        if is_meant(url, urls.site_of(url)):
            yield url
    origins = store.pairs("SELECT id, origin FROM host")
    hosts = [host for host, origin in origins.items() if is_meant(origin, urls.site_of(origin))]
    yield from store.column(f"SELECT url FROM frontier WHERE host {IN_LIST}", [as_list(hosts)])


def _redirects_to(store: Store, found: Selection) -> list[StoredPage]:
    rows = store.records(StoredPage, f"{_PAGE} WHERE redirect {IN_LIST}", [as_list(found.urls)])
    return [row for row in rows if row.id not in found.pages]


def _was_a_page(store: Store, row: StoredPage) -> bool:
    sql = """SELECT 1 FROM capture WHERE page = ? AND state = 'ok'
        UNION ALL SELECT 1 FROM label WHERE url = ?2 OR canonical = ?2"""
    return store.row(sql, [row.id, row.url]) is not None


def _emptied(store: Store, found: Selection) -> set[str]:
    left = store.column(
        f"SELECT DISTINCT site FROM page WHERE site {IN_LIST} AND id NOT {IN_LIST}",
        [as_list(found.sites), as_list(found.pages)],
    )
    return found.sites.difference(left)
