"""`crawl --focus`: learn which words in a link promise a matching page, and go there first."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from pageshape import urls
from pageshape.search import ranking
from pageshape.search.vocabulary import singular
from pageshape.store import frontier, pages
from pageshape.store.connection import Row, Store

_FROM_MATCH = "\x01"  # marks, in a link's stored anchor text, that a matching page links to it
_LEARNING_RATE = 0.6
_PRIOR = 1.5  # the weight that the query's own words start with
_EXPLORATION = 1.2  # for words never tried, so that the crawl finds new sections
_CANDIDATES = 1500
_MAX_WORDS = 20_000


@lru_cache(maxsize=20_000)
def _tokens(url: str, anchor: str) -> tuple[str, ...]:
    text = f"{url.split('/', 3)[-1]} {anchor}".lower()
    words = {singular(word) for word in re.findall(r"[^\W\d_]{2,}", text)}
    return (
        *sorted(words),
        f"host:{urls.origin(url)}",
        f"shape:{urls.pattern(url)}",
        f"from:{_FROM_MATCH in anchor}",
    )


class Focus:
    """Online logistic regression, with a bonus for the untried. It is saved with the crawl."""

    def __init__(self, store: Store, words: str, now: float) -> None:
        self._store = store
        self._query = ranking.prepare(store, words, now)
        self._key = f"focus {words}"
        self._words: dict[str, list[float]] = {}  # weight, times seen
        self.load()

    def load(self) -> None:
        self._words = self._store.setting(self._key, {word: [_PRIOR, 0.0] for word in self._query.hints})

    def _estimate(self, tokens: Sequence[str]) -> tuple[float, float]:
        known = [self._words.get(token, (0.0, 0.0)) for token in tokens]
        uncertainty = sum((1 + seen) ** -0.5 for _, seen in known) / len(known)
        return sum(weight for weight, _ in known) - 1.5, uncertainty

    def rank(self, host: int, max_depth: int | None) -> list[Row]:
        """The most promising due URLs of a host, each with its `priority`."""
        rows = {
            row["id"]: dict(row)
            for newest in (False, True)
            for row in frontier.due(self._store, host, max_depth, _CANDIDATES, newest)
        }
        for row in rows.values():
            logit, uncertainty = self._estimate(_tokens(row["url"], row["anchor"]))
            row["priority"] = -(logit + _EXPLORATION * uncertainty) + 0.05 * row["depth"]
        return sorted(rows.values(), key=lambda row: row["priority"])[:12]  # type: ignore[return-value]

    def learn(self, row: Row, links: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        """Learn from a page that has just been stored. Returns its links, marked if it matched."""
        page = pages.find(self._store, row["url"])
        matched = page is not None and ranking.matches(self._store, self._query, page["id"])
        tokens = _tokens(row["url"], row["anchor"])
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
        if len(self._words) > _MAX_WORDS:
            strongest = sorted(self._words.items(), key=lambda item: -abs(item[1][0]))
            hosts = [item for item in strongest if item[0].startswith("host:")]  # `delete` goes by these
            self._words = dict(strongest[: _MAX_WORDS // 2] + hosts)
        self._store.set_setting(self._key, self._words)
