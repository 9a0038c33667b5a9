"""The database's crawl, whichever process runs it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

from pageshape.crawler.seeding import add_seeds
from pageshape.crawler.settings import make_settings, read_settings
from pageshape.errors import PageshapeError
from pageshape.store import locking, seeds
from pageshape.store.connection import Store
from pageshape.store.opening import uploads_of

__all__ = ["Crawl", "make_settings", "read_settings", "uploads_of", "why_not_looking"]


@cache
def why_not_looking() -> str:
    """Return why pages cannot be drawn on this machine, or nothing if they can."""
    from pageshape.screenshots.chromium import find_browser

    try:
        find_browser("Looking")
    except PageshapeError as error:
        return str(error)
    return ""


class Crawl:
    def __init__(self, store: Store) -> None:
        self._store = store

    def is_running(self) -> bool:
        return locking.is_crawling(self._store)

    def is_stopping(self) -> bool:
        return locking.is_asked_to_stop(self._store)

    def was_stopped(self) -> bool:
        """Return True if the last run was ended by someone, and not by itself."""
        return bool(self._store.setting("crawler", {}).get("stopped"))

    def watch_ended_at(self) -> str | None:
        """Return when the last run ended, if it was watching."""
        last = self._store.setting("crawler", {})
        return last.get("heartbeat_at") if last.get("watch") and not self.is_running() else None

    def ask_to_stop(self) -> None:
        locking.ask_to_stop(self._store)

    def add_guest_seeds(self, urls: list[str], scope: str, depth: int | None, is_trusted: bool) -> None:
        """Add a visitor's seeds. They get none of the headers or cookies that the crawl was started with."""
        add_seeds(self._store, urls, scope, depth, is_trusted, is_guest=True)

    def unvisited(self, urls: Sequence[str]) -> list[str]:
        return seeds.unvisited(self._store, urls)

    def last_form(self) -> dict[str, str]:
        return dict(self._store.setting("crawl_form", {}))

    def remember_form(self, values: Mapping[str, str]) -> None:
        self._store.set_setting("crawl_form", values)
