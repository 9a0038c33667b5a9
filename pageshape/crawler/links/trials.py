"""URLs that look like files or like endless combinations are fetched on trial.

Each group of them has an allowance. A member that turns out to be a page with something new earns
the group more, and the rest wait in the frontier, where a higher limit finds them.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Collection

from pageshape.core.items import PageItem, PageState
from pageshape.crawler.links.combinations import COMBINATIONS
from pageshape.crawler.links.scope import Scope
from pageshape.features.page import PageFeatures
from pageshape.features.words import NUMBER, STOP
from pageshape.store import frontier
from pageshape.store.connection import Row, Store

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

    def judge(self, entry: Row, item: PageItem | None, new_links: int) -> bool:
        """Take in the first fetch of an entry, which led to so many new URLs. Says whether any were released."""
        host, trial = entry["host"], entry["trial"]
        if not trial or entry["interval"] is not None:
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
            self._release(row["host"], row["trial"], 0)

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

    def _has_new_words(self, host: int, trial: str, item: PageItem) -> bool:
        seen = self._words[host, trial] = self._words.pop((host, trial), set())
        if len(self._words) > _REMEMBERED:
            self._words.popitem(last=False)
        terms, counts = PageFeatures.from_bytes(item.url, item.packed_features).terms.field("content")
        telling = terms & (NUMBER | STOP) == 0
        found = dict(zip(terms[telling].tolist(), counts[telling].tolist(), strict=True))
        is_new: bool = sum(found[term] for term in found.keys() - seen) >= _NEW_WORDS
        seen.update(found)
        return is_new
