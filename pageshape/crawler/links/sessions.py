"""Learning whether a parameter such as `sid` names a session or the content, from the pages themselves."""

from __future__ import annotations

from pageshape import urls
from pageshape.items import PageItem
from pageshape.store import frontier
from pageshape.store.connection import Store

_VOTES = 3  # more for one answer than for the other
_OVERLAP = 0.9  # of their words; a page may show the time, or who is online


class SessionIds:
    """Until a host's parameter is known, each page that has it is also fetched without."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def verdict(self, url: str) -> bool | None:
        """Whether the URL has a session id; None if that remains to be seen."""
        if not urls.session_parameter(url):
            return False
        votes = frontier.pattern_count(self._store, urls.origin(url), _key(url))
        return None if abs(votes) < _VOTES else votes > 0

    def compare(self, host: int, given: PageItem, without: PageItem | None) -> bool:
        """Whether the page is the same without the parameter. That counts towards the verdict."""
        is_same = False
        if without and without.text and given.text and without.title == given.title:
            ours, theirs = set(given.text.words), set(without.text.words)
            is_same = len(ours & theirs) >= _OVERLAP * len(ours | theirs)
        frontier.count_pattern(self._store, host, _key(given.url), 1 if is_same else -1)
        return is_same


def _key(url: str) -> str:
    """One name may serve both ends on a host, but hardly with values of one length."""
    name, _, value = (urls.session_parameter(url) or "").partition("=")
    return f"session {name} {len(value)}"
