"""`crawl --focus` and `--template`: learn which words in a link promise what is wanted, and go there first."""

from __future__ import annotations

import heapq
import math
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from pageshape.core import urls
from pageshape.records import Template
from pageshape.search import queries, ranking
from pageshape.search.vocabulary import singular
from pageshape.store import focuses, frontier, pages
from pageshape.store.connection import Store
from pageshape.store.frontier import StoredEntry

_FROM_MATCH = "\x01"  # marks, in a link's stored anchor text, that a matching page links to it
_LEARNING_RATE = 0.6
_PRIOR = 1.5  # the weight that the query's own words start with
_EXPLORATION = 1.2  # for words never tried, so that the crawl finds new sections
_CANDIDATES, _RANKED = 1500, 12
_RESCAN_SECONDS = 60
_FIRST = -1000.0  # a priority ahead of any that is learned


@lru_cache(maxsize=20_000)
def _tokens(url: str, anchor: str) -> tuple[str, ...]:
    text = f"{url.split('/', 3)[-1]} {anchor}".lower()
    words = {singular(word) for word in re.findall(r"[^\W\d_]{2,}", text)}
    return (
        *sorted(words),
        focuses.host_word(urls.origin(url)),
        f"shape:{urls.pattern(url)}",
        f"from:{_FROM_MATCH in anchor}",
    )


class Focus:
    """Online logistic regression, with a bonus for the untried. It is saved with the crawl."""

    def __init__(self, store: Store, name: str, hints: Iterable[str]) -> None:
        self._store, self._name, self._hints = store, name, list(hints)
        self._words: focuses.Words = {}  # weight, times seen
        self.load()

    def load(self) -> None:
        self._words = focuses.load(self._store, self._name) or {word: [_PRIOR, 0.0] for word in self._hints}

    def _is_wanted(self, url: str, links: Sequence[tuple[str, str]]) -> bool:
        raise NotImplementedError

    def _estimate(self, tokens: Sequence[str]) -> tuple[float, float]:
        known = [self._words.get(token, (0.0, 0.0)) for token in tokens]
        uncertainty = sum((1 + seen) ** -0.5 for _, seen in known) / len(known)
        return sum(weight for weight, _ in known) - 1.5, uncertainty

    def rank(self, host: int, max_depth: int | None) -> list[StoredEntry]:
        """The most promising due URLs of a host, each with its `priority`."""
        rows = {
            row.id: row
            for newest in (False, True)
            for row in frontier.due(self._store, host, max_depth, _CANDIDATES, newest)
        }
        ranked = heapq.nsmallest(_RANKED, rows.values(), key=self._priority)
        return [replace(row, priority=self._priority(row)) for row in ranked]

    def _priority(self, row: StoredEntry) -> float:
        logit, uncertainty = self._estimate(_tokens(row.url, row.anchor))
        return -(logit + _EXPLORATION * uncertainty) + 0.05 * row.depth

    def learn(self, row: StoredEntry, links: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        """Learn from a page that has just been stored. Returns its links, marked if it matched."""
        matched = self._is_wanted(row.url, links)
        tokens = _tokens(row.url, row.anchor)
        error = matched - 1 / (1 + math.exp(-max(-30, min(30, self._estimate(tokens)[0]))))
        for token in tokens:
            weight, seen = self._words.get(token, (0.0, 0.0))
            self._words[token] = [
                weight + _LEARNING_RATE * error * (2 if matched else 1) / (1 + seen) ** 0.25,
                seen + 1,
            ]
        mark = _FROM_MATCH if matched else ""
        return tuple((url, anchor + mark) for url, anchor in links)

    def save(self) -> None:
        self._words = focuses.save(self._store, self._name, self._words)


class SearchFocus(Focus):
    """Wants the pages that fit a search."""

    def __init__(self, store: Store, words: str, now: float) -> None:
        self._query = queries.prepare_aloud(store, words, now, guesses=True)
        super().__init__(store, words, self._query.link_words)

    def _is_wanted(self, url: str, links: Sequence[tuple[str, str]]) -> bool:
        page = pages.find(self._store, url)
        return page is not None and ranking.matches(self._store, self._query, page.id)


class TemplateFocus(Focus):
    """Takes the URLs that match a template's regex first. When none is queued, it wants pages that link to new ones."""

    def __init__(self, store: Store, template: Template) -> None:
        self._regex = template.regex
        self._scanned: dict[
            int, tuple[int, float]
        ] = {}  # by host: the id below which no due URL matches, and when
        super().__init__(store, f"template:{template.template}", ["page"])

    def rank(self, host: int, max_depth: int | None) -> list[StoredEntry]:
        since, scanned_at = self._scanned.get(host, (0, -math.inf))
        if time.monotonic() - scanned_at > _RESCAN_SECONDS:  # older URLs may have fallen due
            since, scanned_at = 0, time.monotonic()
        matching = frontier.due_matching(self._store, host, max_depth, _RANKED, self._regex, since)
        if len(matching) < _RANKED:
            since = min((row.id for row in matching), default=frontier.last_id(self._store))
        self._scanned[host] = since, scanned_at
        first = [replace(row, priority=_FIRST) for row in matching]
        return first or super().rank(host, max_depth)

    def _is_wanted(self, url: str, links: Sequence[tuple[str, str]]) -> bool:
        matching = {link for link, _ in links if re.search(self._regex, link)}
        return len(frontier.known_depths(self._store, matching)) < len(matching)
