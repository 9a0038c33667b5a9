"""Lists of sites, and the pages that stand for them."""

from __future__ import annotations

from collections.abc import Iterable

from pageshape.store import listings, sites, whole_sites
from pageshape.store.connection import Store


class Sites:
    def __init__(self, store: Store) -> None:
        self._store = store

    def listed(
        self, name: str, category: str, order: str, limit: int, offset: int = 0
    ) -> list[listings.SiteLine]:
        return listings.sites(self._store, name, category, order, limit, offset)

    def named(self, name: str) -> str:
        """Return the stored site that a name, a host or a URL means."""
        return sites.named(self._store, name)

    def count_real(self) -> int:
        return sites.count_real(self._store)

    def fronts(self, names: Iterable[str], category: str = "") -> dict[str, str]:
        """Return the URL of the page that stands for each site, or for its pages of one category."""
        if category:
            return {
                name: row.url for name in names if (row := sites.surest_of(self._store, name, [category]))
            }
        return {site: row.url for site, row in sites.fronts(self._store, list(names)).items()}

    def one_of_each_category(self, site: str, categories: Iterable[str]) -> dict[str, str]:
        """Return the URL of the site's surest page of each of these categories."""
        return {name: row.url for name in categories if (row := sites.surest_of(self._store, site, [name]))}

    def history(self, site: str) -> tuple[tuple[str, str], bool]:
        """Return the times of the site's first and last fetch, and whether any page was fetched twice."""
        first, last, has_revisits = whole_sites.fetch_times(self._store, site)
        return (first, last), has_revisits
