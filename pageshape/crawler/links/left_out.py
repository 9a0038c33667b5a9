"""The links that a run saw and did not follow, by reason, and what the user is told of them."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from enum import StrEnum

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.times import to_iso
from pageshape.crawler.fetches import Gap
from pageshape.crawler.links import trials
from pageshape.records import Summary
from pageshape.store import frontier, pages
from pageshape.store.connection import Store

log = logging.getLogger("pageshape")
_REMEMBERED = 20_000  # URLs for each reason; past that, a count is too low
_USUAL_OUTBOUND = 5  # links to other sites for each page, which need no explanation


class Reason(StrEnum):
    NOFOLLOW = "nofollow"
    SCOPE = "out-of-scope"
    PATTERNS = "include-exclude"
    DEPTH = "too-deep"
    FILES = trials.FILES
    COMBINATIONS = trials.COMBINATIONS
    TRAIL = "endless-trail"
    IDENTICAL = "on-identical-pages"
    SESSION = "session-id"
    TOKEN = "fresh-token"
    DELETED = "deleted"
    ACTION = "signs-out-or-deletes"
    LIMIT = "past-the-link-limit"


_EXPLANATIONS = {
    Reason.NOFOLLOW: "marked nofollow{example}. If the site is yours, add --ignore-nofollow",
    Reason.SCOPE: "outside the scope{example}. Add a seed there, or widen --scope",
    Reason.PATTERNS: "kept out by include or exclude{example}",
    Reason.DEPTH: "beyond the depth. Raise --depth",
    Reason.FILES: "to files, or to URLs like theirs{example}. If pages are missing, raise max_files",
    Reason.COMBINATIONS: "among combinations that had stopped showing anything new{example}."
    " If pages are missing, raise max_combinations",
    Reason.TRAIL: "at the end of a long trail with no new words{example}. Raise max_trail",
    Reason.IDENTICAL: "only on pages that the site serves many times over{example}. Raise max_identical",
    Reason.SESSION: "the same without what seems a session id{example}. Set session_ids = false to keep it",
    Reason.TOKEN: "the same as a known one but for a random value{example}",
    Reason.DELETED: "to what you have deleted. `pageshape readmit` lets that in again",
    Reason.ACTION: "not followed while signed in, as that may sign out, delete or unpublish{example}."
    " --verbose names them all. Give any that is safe as a seed",
    Reason.LIMIT: "past the limit on one page's links. A sitemap can list them",
}
_CAPS = (Reason.COMBINATIONS, Reason.FILES, Reason.TRAIL, Reason.IDENTICAL)
_BY_STATE = {
    PageState.DISALLOWED: "robots.txt disallows {count}.",
    PageState.BLOCKED: "The site refused {count}: `pageshape status` shows how.",
    PageState.PRIVATE: "A private address kept out {count}. Set allow_private, or name the host as a seed.",
}


class LeftOut:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._urls: dict[Reason, dict[str, None]] = {reason: {} for reason in Reason}
        self._warned: set[tuple[str, Reason]] = set()
        self._has_held: set[Reason] = set()
        self._notes: dict[str, None] = {}
        self._gaps: dict[
            Gap, tuple[int, str, str]
        ] = {}  # the number of pages, and the first one's URL and detail
        self.unread = 0  # links past the limit of a page
        self.files = 0  # that were tried, and were no pages

    def add(self, reason: Reason, found: Iterable[str]) -> None:
        if reason is Reason.ACTION:
            found = [url for url in found if url not in self._urls[reason]]
            for url in found:
                log.debug("not followed while signed in: %s", url)
        if len(known := self._urls[reason]) < _REMEMBERED:
            known.update(dict.fromkeys(found))

    def add_gaps(self, url: str, gaps: Mapping[Gap, str]) -> None:
        for gap, detail in gaps.items():
            count, first, its_detail = self._gaps.get(gap, (0, url, detail))
            self._gaps[gap] = count + 1, first, its_detail

    def hold(self, reason: Reason, url: str) -> None:
        """A URL waits in the frontier, where it is counted if it is still held at the end."""
        self._has_held.add(reason)
        if reason is not Reason.FILES:
            self.warn(reason, url)

    def warn(self, reason: Reason, url: str) -> None:
        """A watch may never end, so each host's first trap is named at once."""
        if (key := (urls.origin(url), reason)) not in self._warned:
            self._warned.add(key)
            log.warning(
                "%s has URLs that may be without end, such as %s; those that show nothing new are held back",
                key[0],
                url,
            )

    def note(self, sentence: str) -> None:
        if len(self._notes) < 20:
            self._notes[sentence] = None
        else:
            log.warning("%s", sentence)

    def report(
        self, summary: Summary, depths: Mapping[str, int | None], started: float, renders: bool
    ) -> None:
        """Count them all. Explain the caps, and whatever kept out a large share."""
        counts, examples = self._counts(depths)
        summary.left_out = {reason.value: count for reason, count in counts.items() if count}
        found = summary.pages + summary.unchanged + summary.waiting
        if counts[Reason.SCOPE] < _USUAL_OUTBOUND * found:
            del counts[Reason.SCOPE]
        missed = sum(counts.values()) + sum(summary.skipped.get(state, 0) for state in _BY_STATE)

        def is_large(count: int) -> bool:
            return missed >= found and count >= max(1, missed // 10)

        summary.notes += self._notes
        for reason, count in sorted(counts.items(), key=lambda pair: -pair[1]):
            is_cap = reason in (Reason.LIMIT, Reason.ACTION) or (reason in _CAPS and reason in examples)
            if is_large(count) or (count and is_cap):
                example = f", such as {examples[reason]}" if reason in examples else ""
                subject = "1 link is" if count == 1 else f"{count:,} links are"
                summary.notes.append(f"{subject} {_EXPLANATIONS[reason].format(example=example)}.")
        for state, sentence in _BY_STATE.items():
            if is_large(count := summary.skipped.get(state, 0)):
                summary.notes.append(sentence.format(count=_urls(count)))
        for gap, (count, url, detail) in self._gaps.items():
            summary.notes.append(gap.value.format(pages=_urls(count), url=url, detail=detail))
        if count := summary.skipped.get(PageState.NEEDS_JAVASCRIPT, 0):
            summary.notes.append(
                f"Even with scripts, nothing showed on {_urls(count)}: `pageshape status` shows why."
                if renders
                else f"Scripts must run to show {_urls(count)}: add --render and --refresh."
            )
        if sent := pages.sent_to_sign_in(self._store, to_iso(started)):
            summary.notes.append(
                f"A sign-in page stands in for {_urls(len(sent))}, such as {sent[0]}. To crawl behind it,"
                " put a session's Cookie in site_headers."
            )

    def _counts(self, depths: Mapping[str, int | None]) -> tuple[dict[Reason, int], dict[Reason, str]]:
        counts, examples, counted = {}, {}, set[str]()
        for reason, found in self._urls.items():
            counted.update(frontier.known_depths(self._store, found))  # reached in another way
            left = [url for url in found if url not in counted]
            counted.update(left)
            counts[reason] = len(left)
            if left:
                examples[reason] = left[0]
        for row in frontier.held(self._store, depths):
            if (reason := Reason(trials.kind_of(row.trial))) in self._has_held:
                counts[reason] += row.urls
                examples.setdefault(reason, row.example)
        counts[Reason.DEPTH], counts[Reason.LIMIT] = frontier.count_too_deep(self._store, depths), self.unread
        counts[Reason.FILES] += self.files
        return counts, examples


def _urls(count: int) -> str:
    return "1 URL" if count == 1 else f"{count:,} URLs"
