"""Learning whether a parameter such as `sid` names a session or the content, from the pages themselves."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence

from pageshape.core import urls
from pageshape.crawler.links.scope import Scope
from pageshape.features.arrays import hash_text
from pageshape.features.page import PageFeatures
from pageshape.pipeline.prepare import Record
from pageshape.store import compression, frontier
from pageshape.store.connection import Store

log = logging.getLogger("pageshape")
_VOTES = 3  # more for one answer than for the other
_NOISE_FACTOR = 1.5  # how much two fetches may differ, against two of the very same URL
_SOURCE = re.compile(rb"""\ssrc=["']?([^\s"'>?;]+)""", re.IGNORECASE)  # queries may hold the id


class SessionIds:
    """Until a host's parameter is known, each page that has it is also fetched without."""

    def __init__(self, store: Store, scope: Scope) -> None:
        self._store, self._scope = store, scope

    def verdict(self, url: str) -> bool | None:
        """Whether the URL has a session id; None if that remains to be seen."""
        if not (urls.session_parameter(url) and self._scope.settings_at(url).session_ids):
            return False
        votes = frontier.pattern_count(self._store, urls.origin(url), _key(url))
        return None if abs(votes) < _VOTES else votes > 0

    def compare(self, host: int, given: Record, without: Sequence[Record]) -> bool:
        """Whether the page is the same without the parameter. That counts towards the verdict.

        A page may show the time or a random tip, so two fetches `without` show how much it varies anyway.
        """
        is_same = False
        if without and all(one.title == given.title for one in without):
            noise = _difference(without[0], without[-1])
            is_same = _difference(given, without[0]) <= (_NOISE_FACTOR * noise + 2 if noise else 0)
        # Many ids may show one placeholder, so it takes different pages to prove a session.
        if not is_same:
            frontier.count_pattern(self._store, host, _key(given.url), -1)
        elif not frontier.count_pattern(self._store, host, f"same {hash_text(without[0].url)}", 1):
            self._vote_for_session(host, given.url)
        return is_same

    def _vote_for_session(self, host: int, url: str) -> None:
        if frontier.count_pattern(self._store, host, _key(url), 1) + 1 == _VOTES:
            name = (urls.session_parameter(url) or "").partition("=")[0]
            log.info(
                "%s is a session id on %s, and is dropped; session_ids = false keeps it",
                name,
                urls.origin(url),
            )


def needs_second_look(given: Record, without: Record) -> bool:
    return given.title == without.title and _difference(given, without) > 0


def _difference(one: Record, other: Record) -> int:
    return len(_contents(one) ^ _contents(other))


def _contents(page: Record) -> set[int | bytes]:
    """Its words, and the pictures and frames that it shows."""
    terms = PageFeatures.from_bytes(page.url, page.packed_features).terms.terms.tolist()
    return {*terms, *_SOURCE.findall(compression.decompress(page.html))}


def _key(url: str) -> str:
    """One name may serve both ends on a host, but hardly with values of one length."""
    name, _, value = (urls.session_parameter(url) or "").partition("=")
    return f"session {name} {len(value)}"
