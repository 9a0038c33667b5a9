"""The pages that stand for a site, and those that have to be read within it."""

from __future__ import annotations

from collections.abc import Collection

from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.pages import StoredPage

_GROWN = 200  # pages; a larger site tells no more of itself, so its pages are read only once
# A page is due if its site has grown or shrunk by the factor :change since the page was read.
_DUE = """SELECT id FROM page INDEXED BY page_by_site_size WHERE page.site = {site} AND site_size < {size} / :change
    UNION ALL SELECT id FROM page INDEXED BY page_by_site_size
    WHERE page.site = {site} AND site_size > {size} * :change"""


def due_sites(store: Store, among: Collection[str] | None, least_pages: int, change: float) -> dict[str, int]:
    """Return the sizes, up to `_GROWN`, of those sites that have pages to read. None means among all."""
    sql = f"""SELECT site, min(pages, {_GROWN}) FROM site_tally AS tally WHERE category = '' AND pages >= :least
        {"" if among is None else "AND site " + IN_LIST.replace("?", ":among")}
        AND EXISTS ({_DUE.format(site="tally.site", size=f"min(tally.pages, {_GROWN})")})"""
    return store.pairs(sql, {"among": as_list(among or ()), "least": least_pages, "change": change})


def due_pages(store: Store, site: str, size: int, change: float) -> list[int]:
    values = {"site": site, "size": size, "change": change}
    return sorted(store.column(_DUE.format(site=":site", size=":size"), values))


def sample(store: Store, site: str, size: int) -> list[StoredPage]:
    """Return a site's entry page and others, chosen by a hash of their words: the same in any order of fetching."""
    entry = (
        "SELECT * FROM page WHERE site = ? AND state = 'ok' AND is_entry ORDER BY length(url), url LIMIT 1"
    )
    others = """SELECT * FROM page INDEXED BY page_by_wording WHERE site = ? AND wording > 0 AND state = 'ok'
        ORDER BY wording, digest LIMIT ?"""
    rows = (*store.records(StoredPage, entry, [site]), *store.records(StoredPage, others, [site, size]))
    return list({row.id: row for row in rows}.values())
