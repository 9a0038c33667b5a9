"""URLs that look like files or like endless combinations are fetched on trial.

Each group of them has an allowance. A member that turns out to be a page with something new earns
the group more, and the rest wait in the frontier, where a higher limit finds them.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Collection

from pageshape.crawler.links import traps
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.arrays import hash_text
from pageshape.features.page import PageFeatures
from pageshape.features.words import NUMBER, STOP
from pageshape.items import PageItem, PageState
from pageshape.store import frontier
from pageshape.store.connection import Row, Store

FILES, COMBINATIONS = "files", "combinations"
_EARNED = {FILES: 20, COMBINATIONS: 3}  # further URLs, by one good page
_NEW_WORDS = 5  # occurrences; a listing may name its filters in its title and heading
_REMEMBERED = 200  # groups whose words are kept
_NO_EVIDENCE = (PageState.GONE, PageState.ERROR, PageState.SOFT_404, PageState.NEEDS_JAVASCRIPT)


def kind_of(trial: str | None) -> str:
    return (trial or "").partition(" ")[0]


class Trials:
    def __init__(self, store: Store, settings: CrawlSettings) -> None:
        self._store = store
        self._limits = {FILES: settings.max_files, COMBINATIONS: settings.max_combinations}
        self._words: OrderedDict[tuple[int, str], set[int]] = OrderedDict()

    def group(
        self, host: int, url: str, source: Row | None, has_new_text: bool, facets: Collection[str]
    ) -> str | None:
        """The trial that a new URL joins, if any. `source` is the entry of the page that links to it."""
        files = traps.file_group(url)
        return self._combination(host, url, source, has_new_text, facets) or (files and f"{FILES} {files}")

    def _combination(
        self, host: int, url: str, source: Row | None, has_new_text: bool, facets: Collection[str]
    ) -> str | None:
        if traps.repeats_itself(url):
            return f"{COMBINATIONS} of folders"
        if source is None or not (facets or "?" in url) or not (after := traps.listing(url, facets)).choices:
            return None
        before, trial = traps.listing(source["url"], facets), f"{COMBINATIONS} {after.path}"
        if before == after:  # another page of the same listing
            return trial if source["trial"] == trial else None
        is_refinement = before.path == after.path and bool(before.choices)
        if is_refinement and traps.lengthens_a_value(before, after):
            return trial
        if len(after.choices) < 2:
            return None
        # Filters recombine a few values without end, whereas each article brings a value of its own.
        new = [choice for choice in after.choices if self._is_first(host, after.path, "=".join(choice))]
        new_keys = [key for key, _ in new if self._is_first(host, after.path, key)]
        is_idle = not has_new_text and not any(value.isdigit() for _, value in new)
        return trial if not new or (is_refinement and (new_keys or is_idle)) else None

    def admit(self, host: int, trial: str) -> bool:
        """Whether a new URL of this trial may be fetched now."""
        if self._spend(host, trial, 0) >= self._limits[kind_of(trial)]:
            return False
        self._spend(host, trial, 1)
        return True

    def judge(self, entry: Row, item: PageItem | None, new_links: int) -> bool:
        """Take in the first fetch of an entry, which led to so many new URLs. Says whether any were released."""
        host, trial = entry["host"], entry["trial"]
        if not trial or entry["interval"] is not None or item is None:
            return False
        if item.state is PageState.OK:
            is_good = kind_of(trial) == FILES or self._has_new_words(host, trial, item) or new_links > 0
            earned = _EARNED[kind_of(trial)] if is_good else 0
        else:
            earned = int(kind_of(trial) == FILES and item.state in _NO_EVIDENCE)
        return bool(earned) and self._release(host, trial, earned)

    def resume(self, roots: Collection[str]) -> None:
        """The limits may be higher than in the run that held URLs back."""
        for row in frontier.held(self._store, roots):
            self._release(row["host"], row["trial"], 0)

    def _release(self, host: int, trial: str, earned: int) -> bool:
        room = self._limits[kind_of(trial)] - self._spend(host, trial, -earned) + earned
        released = frontier.release_held(self._store, host, trial, max(room, 0))
        self._spend(host, trial, released)
        return released > 0

    def _spend(self, host: int, trial: str, amount: int) -> int:
        """Returns what had been spent before."""
        return frontier.count_pattern(self._store, host, f"trial {trial}", amount)

    def _is_first(self, host: int, path: str, choice: str) -> bool:
        return not frontier.count_pattern(self._store, host, f"choice {hash_text(f'{path}?{choice}')}", 1)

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
