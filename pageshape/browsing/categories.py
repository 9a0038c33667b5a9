"""What the stored pages say of each category."""

from __future__ import annotations

from collections import Counter

from pageshape.records import Category, Hit
from pageshape.search import queries
from pageshape.similarity.comparison import between
from pageshape.store import listings, models, pages, status
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage


class Categories:
    def __init__(self, store: Store) -> None:
        self._store = store

    def names(self) -> dict[str, str]:
        """Return every category's name, with its description."""
        descriptions = models.descriptions(self._store)
        return {name: descriptions.get(name, "") for name in models.names(self._store)}

    def search_words(self) -> dict[str, list[str]]:
        """Return the phrases that a search reads as each category."""
        return queries.words_by_category(self._store)

    def typical(self, category: str, limit: int) -> list[Hit]:
        """Return its most typical pages. Each template's first comes before any template's second."""
        rows = pages.most_typical(self._store, category, 1 if limit == 1 else 20 * limit)
        seen, turns = Counter[int | None](), {}
        for row in rows:
            turns[row.id] = seen[row.template] = seen[row.template] + 1
        rows = sorted(rows, key=lambda row: turns[row.id])[:limit]
        return [
            Hit(row.url, row.site, row.title, row.category, row.confidence or 0, unsure=bool(row.unsure))
            for row in rows
        ]

    def one_of_each(self) -> list[Hit]:
        return [hit for name in models.names(self._store) for hit in self.typical(name, 1)]

    def least_sure(self, category: str, limit: int) -> list[StoredPage]:
        return listings.least_sure(self._store, category, limit)

    def mean_counts(self, category: str) -> dict[str, float]:
        """Return the means of the traits that count something."""
        means = listings.mean_traits(self._store, category)
        return {name: value for name, value in means.items() if name != "link_density"}

    def weights_by_day(self, category: str, tags: list[str]) -> dict[str, list[tuple[str, float]]]:
        """Return these tags' TFDA weights up to the last fetch. Later days only reflect teaching and upgrades."""
        last = (status.newest_fetch(self._store) or "")[:10]
        days = {day: values for day, values in models.history(self._store, category).items() if day <= last}
        return {
            tag: [(day, values.get(tag, [0, 0, 0])[2]) for day, values in days.items()]
            for tag in tags
            if days
        }

    @staticmethod
    def distance(first: Category, second: Category) -> float:
        return between(first, second)
