"""`Database.browse`: the lists, pictures and small facts that screens need, beyond what the commands show.

The web interface knows a database only through `Database` and this package.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from pageshape.browsing.categories import Categories
from pageshape.browsing.crawl import Crawl
from pageshape.browsing.events import Events
from pageshape.browsing.labels import Labels
from pageshape.browsing.pages import Pages
from pageshape.browsing.pictures import Pictures
from pageshape.browsing.sites import Sites
from pageshape.features.tags import TAG_CLASSES
from pageshape.store.connection import LockedError, Store
from pageshape.store.listings import EventFilter, EventLine, LabelLine
from pageshape.store.pages import StoredPage
from pageshape.teaching.model_store import ModelStore

__all__ = ["TAG_CLASSES", "Browsing", "EventFilter", "EventLine", "LabelLine", "LockedError", "StoredPage"]


class Browsing:
    """`models` gives the database's model, which is loaded only if it is needed."""

    def __init__(self, store: Store, models: Callable[[], ModelStore]) -> None:
        self._store = store
        self.pages, self.labels = Pages(store, models), Labels(store, models)
        self.pictures, self.sites, self.categories = Pictures(store), Sites(store), Categories(store)
        self.events, self.crawl = Events(store), Crawl(store)

    def snapshot(self) -> AbstractContextManager[None]:
        """Make all reads within it see one state of the database."""
        return self._store.snapshot()
