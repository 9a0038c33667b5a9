"""What a site's pages add up to."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pageshape.core import urls
from pageshape.errors import NotFoundError
from pageshape.features.traits import TRAITS
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.pages import StoredPage
from pageshape.store.rows import PageId


@dataclass(frozen=True)
class Front:
    site: str
    url: str
    category: str | None
    layout: bytes


def named(store: Store, text: str) -> str:
    """Return the stored site that a name, or any URL on it, means."""
    sql = "SELECT site FROM page WHERE site IN (?, ?) LIMIT 1"
    site = store.value(sql, [text, text.lower()])
    if site is None and (url := urls.from_user(text)):
        site = store.value(sql, [urls.site_of(url), None])
    if site is None:
        raise NotFoundError(f"no pages of {text} are stored")
    return str(site)


def category_counts(store: Store, site: str) -> dict[str, int]:
    sql = "SELECT category, pages FROM site_tally WHERE site = ? AND category != '' ORDER BY pages DESC, category"
    return store.pairs(sql, [site])


def unsure_counts(store: Store, site: str) -> dict[str, int]:
    sql = "SELECT category, count(*) FROM page WHERE site = ? AND state = 'ok' AND unsure GROUP BY 1"
    return store.pairs(sql, [site])


def mean_traits(store: Store, site: str) -> dict[str, float]:
    means = ", ".join(f"round(avg({name}), 2) AS {name}" for name in TRAITS)
    row = store.rows(f"SELECT {means} FROM page WHERE site = ? AND state = 'ok'", [site])[0]
    return {name: value for name, value in dict(row).items() if value is not None}


def count_real(store: Store) -> int:
    """Count the sites that have a real page."""
    return int(store.value("SELECT count(*) FROM site_tally WHERE category = '' AND pages > 0"))


def largest(store: Store, category: str, limit: int) -> list[str]:
    """Return the sites with the most real pages of a category, or for "" of any."""
    sql = "SELECT site FROM site_tally WHERE category = ? AND pages > 0 ORDER BY pages DESC, site LIMIT ?"
    return store.column(sql, [category, limit])


def of_pages(store: Store, ids: Collection[int]) -> list[str]:
    return store.column(f"SELECT DISTINCT site FROM page WHERE id {IN_LIST}", [as_list(ids)])


def mixes(store: Store, sites: Collection[str]) -> dict[str, dict[str, int]]:
    """Count each site's real pages by category. Those with none are under ""."""
    found: dict[str, dict[str, int]] = {}
    sql = f"SELECT site, category, pages FROM site_tally WHERE site {IN_LIST} ORDER BY site, category"
    for site, category, count in store.each(sql, [as_list(sites)]):
        mix = found.setdefault(site, {})
        mix[category] = count
        mix[""] -= count if category else 0
    return found


def fronts(store: Store, sites: Collection[str]) -> dict[str, Front]:
    """Return each site's entry page, or else its first page, with its layout."""
    sql = f"""SELECT site, url, category, layout FROM page JOIN page_shape USING (id) WHERE id IN
        (SELECT coalesce(min(id) FILTER (WHERE is_entry), min(id)) FROM page
         WHERE state = 'ok' AND site {IN_LIST} GROUP BY site)"""
    return {row.site: row for row in store.each_record(Front, sql, [as_list(sites)])}


def newest_fetch(store: Store, site: str) -> str | None:
    found: str | None = store.value(
        "SELECT max(fetched_at) FROM page INDEXED BY page_by_site WHERE site = ?", [site]
    )
    return found


def count_pages(store: Store, site: str, up_to: int) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM page WHERE site = ? AND state = 'ok' LIMIT ?)"
    return int(store.value(sql, [site, up_to]))


def last_page(store: Store, site: str) -> PageId:
    return PageId(store.value("SELECT max(id) FROM page INDEXED BY page_by_site WHERE site = ?", [site]) or 0)


def count_since(store: Store, site: str, last_page: int) -> int:
    """Count a site's real pages that were first stored after `last_page`."""
    return int(
        store.value("SELECT count(*) FROM page WHERE site = ? AND state = 'ok' AND id > ?", [site, last_page])
    )


def names(store: Store) -> list[str]:
    return store.column("SELECT site FROM site_tally WHERE category = '' ORDER BY site")


def is_stored(store: Store, site: str) -> bool:
    return bool(store.value("SELECT 1 FROM page WHERE site = ? LIMIT 1", [site]))


def called(store: Store, name: str) -> str | None:
    """Return the main stored site whose domain begins with this name, as "wikipedia" for wikipedia.org."""
    sql = """SELECT site FROM page WHERE site > ?1 || '.' AND site < ?1 || '/' AND state = 'ok' GROUP BY site
        ORDER BY site NOT IN (?1 || '.com', ?1 || '.org'), max(is_entry) DESC, count(*) DESC LIMIT 1"""
    found: str | None = store.value(sql, [name])
    return found


def surest_of(store: Store, site: str, categories: Sequence[str]) -> StoredPage | None:
    sql = f"""SELECT * FROM page WHERE site = ? AND state = 'ok' AND category {IN_LIST}
        ORDER BY confidence DESC LIMIT 1"""
    return store.record(StoredPage, sql, [site, as_list(categories)])


def front(store: Store, site: str, host: str) -> StoredPage | None:
    """Return a site's entry page, on this host if there is one; or else a page of its largest template."""
    entries = store.records(
        StoredPage, "SELECT * FROM page WHERE site = ? AND state = 'ok' AND is_entry LIMIT 200", [site]
    )
    hosts = (f"://{host}/", f"://www.{host}/")
    entry = min(
        entries, key=lambda row: (not any(one in row.url for one in hosts), len(row.url)), default=None
    )
    sql = """SELECT * FROM page WHERE site = ?1 AND state = 'ok' ORDER BY template IS NOT
        (SELECT id FROM template WHERE site = ?1 AND merged_into IS NULL ORDER BY members DESC LIMIT 1), id LIMIT 1"""
    return entry or store.record(StoredPage, sql, [site])
