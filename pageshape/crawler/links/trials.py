"""URLs that look like files or like endless combinations are fetched on trial.

Each group of them has an allowance. A member that turns out to be a page with something new earns
the group more, and the rest wait in the frontier, where a higher limit finds them.
"""

from __future__ import annotations

import re
from collections import Counter, OrderedDict
from collections.abc import Collection
from urllib.parse import unquote

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.crawler.links.scope import Scope
from pageshape.features.arrays import hash_text
from pageshape.features.page import PageFeatures
from pageshape.features.words import NUMBER, STOP
from pageshape.pipeline.prepare import Record
from pageshape.store import frontier
from pageshape.store.connection import Store
from pageshape.store.frontier import StoredEntry

COMBINATIONS = "combinations"
_MAX_REPEATS = 3  # of one path segment
_MAX_SEGMENTS = 20
_MIN_OPTIONS, _MAX_OPTIONS = 4, 500  # links of a page that each add to its own URL
_PAGING = re.compile(
    r"(?<=[?&])(?:p|pg|pn|page|paged|page_?n(?:o|um|umber)|start|offset|from|skip)=[0-9]*(?![^&])"
    r"|/(?:page|p)[-/]?[0-9]+/?(?![^?])",
    re.IGNORECASE,
)


class Suspects:
    """Judges the new links of one page to its own host. Both rules leave page numbers aside."""

    def __init__(self, store: Store, page: StoredEntry, links: Collection[str], has_new_text: bool) -> None:
        self._store, self._page, self._has_new_text = store, page, has_new_text
        self._words = {url: words_of(url) for url in (page.url, *links)}
        self._parameters = _parameters(page.url)
        wanted = set().union(*self._words.values()) if self._words[page.url] else ()
        known = frontier.pattern_counts(store, page.host, map(_option_key, wanted))
        self._offered_by = {word: known[key] for word in wanted if (key := _option_key(word)) in known}
        self._note_options(links)

    def trial(self, url: str) -> str | None:
        if repeats_itself(url):
            return f"{COMBINATIONS} of folders"
        return self._by_options(url) or self._by_parameters(url)

    def _note_options(self, links: Collection[str]) -> None:
        """Words that a page offers to add to its URL, in whatever syntax, are its options."""
        own = self._words[self._page.url]
        added = [self._words[url] - own for url in links if own and self._words[url] > own]
        if _MIN_OPTIONS <= len(added) <= _MAX_OPTIONS:
            for word in set[str]().union(*added).difference(self._offered_by):
                frontier.count_pattern(self._store, self._page.host, _option_key(word), self._page.id)

    def _by_options(self, url: str) -> str | None:
        """A link that keeps one of a page's options, and brings nothing but others of them."""
        own, words, offered_by = self._words[self._page.url], self._words[url], self._offered_by
        kept = {offered_by[word] for word in own & words if word in offered_by}
        brought = {offered_by.get(word) for word in words - own}
        if not kept or None in brought:
            return None
        if (self._page.trial or "").startswith(f"{COMBINATIONS} of options"):
            return str(self._page.trial)
        shared = kept & brought
        return f"{COMBINATIONS} of options {min(filter(None, shared))}" if shared else None

    def _by_parameters(self, url: str) -> str | None:
        """A query whose every value has been seen on its path, or that grows out of the page's own."""
        (path, pairs), (own_path, own_pairs) = _parameters(url), self._parameters
        trial = f"{COMBINATIONS} {path}"
        if (path, pairs) == (own_path, own_pairs):  # another page of the same listing
            return trial if self._page.trial == trial else None
        is_refinement = path == own_path and bool(own_pairs)
        if is_refinement and _lengthens_a_value(own_pairs, pairs):
            return trial
        if len(pairs) < 2:
            return None
        new = [pair for pair in pairs if self._is_first(f"{path}?{'='.join(pair)}")]
        new_keys = [key for key, _ in new if self._is_first(f"{path}?{key}")]
        is_idle = not self._has_new_text and not any(value.isdigit() for _, value in new)
        return trial if not new or (is_refinement and (new_keys or is_idle)) else None

    def _is_first(self, choice: str) -> bool:
        return not frontier.count_pattern(self._store, self._page.host, f"choice {hash_text(choice)}", 1)


def words_of(url: str) -> frozenset[str]:
    """
    >>> sorted(words_of("http://a.example/c/blue+green?f=118_109&page=2"))
    ['109', '118', 'blue', 'c', 'f', 'green']
    """
    return frozenset(re.findall(r"[^\W_]+", unquote(_without_paging(url)).lower()))


def repeats_itself(url: str) -> bool:
    """
    >>> repeats_itself("http://a.example/products/products/products/products/")
    True
    """
    segments = url.partition("?")[0].split("/")[3:]
    if len(segments) <= _MAX_REPEATS:
        return False
    return len(segments) > _MAX_SEGMENTS or max(Counter(segments).values()) > _MAX_REPEATS


def _without_paging(url: str) -> str:
    """Its path and query. A whole path such as /p/7 is an id, and not a page of something."""
    rest = url[len(urls.origin(url)) :]
    return _PAGING.sub(lambda found: "" if found.start() else found[0], rest)


def _parameters(url: str) -> tuple[str, set[tuple[str, str]]]:
    path, _, query = _without_paging(url).partition("?")
    return path, {
        (key, value) for key, _, value in (pair.partition("=") for pair in query.split("&") if pair)
    }


def _lengthens_a_value(before: set[tuple[str, str]], after: set[tuple[str, str]]) -> bool:
    """As a link does that holds the address of its own page."""
    return any(
        key == old_key and old and value.startswith(old) and not value.isdigit()
        for key, value in after - before
        for old_key, old in before - after
    )


def _option_key(word: str) -> str:
    return f"option {hash_text(word)}"


FILES = "files"
_EARNED = {FILES: 20, COMBINATIONS: 3}  # further URLs, by one good page
_NEW_WORDS = 5  # occurrences; a listing may name its filters in its title and heading
_REMEMBERED = 200  # groups whose words are kept
_OF_FILES = (PageState.NOT_HTML, PageState.TOO_LARGE, PageState.EMPTY, PageState.REDIRECT)


def kind_of(trial: str | None) -> str:
    return (trial or "").partition(" ")[0]


class Trials:
    def __init__(self, store: Store, scope: Scope) -> None:
        self._store, self._scope = store, scope
        self._words: OrderedDict[tuple[int, str], set[int]] = OrderedDict()

    def admit(self, host: int, trial: str) -> bool:
        """Whether a new URL of this trial may be fetched now."""
        if self._spend(host, trial, 0) >= self._limit(host, trial):
            return False
        self._spend(host, trial, 1)
        return True

    def judge(self, entry: StoredEntry, item: Record | None, new_links: int) -> bool:
        """Take in the first fetch of an entry, which led to so many new URLs. Says whether any were released."""
        host, trial = entry.host, entry.trial
        if not trial or entry.interval is not None:
            return False
        if item and item.state is PageState.OK:
            is_good = kind_of(trial) == FILES or self._has_new_words(host, trial, item) or new_links > 0
            earned = _EARNED[kind_of(trial)] if is_good else 0
        else:  # what was disallowed or failed shows nothing either way
            earned = int(not (item and item.state in _OF_FILES and kind_of(trial) == FILES))
        return bool(earned) and self._release(host, trial, earned)

    def resume(self, roots: Collection[str]) -> None:
        """The limits may be higher than in the run that held URLs back."""
        for row in frontier.held(self._store, roots):
            self._release(row.host, row.trial, 0)

    def _release(self, host: int, trial: str, earned: int) -> bool:
        room = self._limit(host, trial) - self._spend(host, trial, -earned) + earned
        released = frontier.release_held(self._store, host, trial, max(room, 0))
        self._spend(host, trial, released)
        return released > 0

    def _limit(self, host: int, trial: str) -> int:
        settings = self._scope.settings_for(frontier.root_of(self._store, host))
        return settings.max_files if kind_of(trial) == FILES else settings.max_combinations

    def _spend(self, host: int, trial: str, amount: int) -> int:
        """Returns what had been spent before."""
        return frontier.count_pattern(self._store, host, f"trial {trial}", amount)

    def _has_new_words(self, host: int, trial: str, item: Record) -> bool:
        seen = self._words[host, trial] = self._words.pop((host, trial), set())
        if len(self._words) > _REMEMBERED:
            self._words.popitem(last=False)
        terms, counts = PageFeatures.from_bytes(item.url, item.packed_features).terms.field("content")
        telling = terms & (NUMBER | STOP) == 0
        found = dict(zip(terms[telling].tolist(), counts[telling].tolist(), strict=True))
        is_new: bool = sum(found[term] for term in found.keys() - seen) >= _NEW_WORDS
        seen.update(found)
        return is_new
