"""What the screens say around a label: the page to offer next, the categories, and what came of the choice."""

from __future__ import annotations

import json
import time
from collections.abc import Collection
from dataclasses import dataclass

from pageshape.browsing import StoredPage
from pageshape.database import Database
from pageshape.web.teacher import Step

_AHEAD = 30  # suggestions worked out at once
_REUSE = 200  # times as long as that took, so that a large database spends little time on it


@dataclass(frozen=True)
class Choice:
    name: str  # empty for a new category
    description: str
    words: list[str]  # that a search reads as this category
    is_likely: bool
    moves: int | None  # about how many pages of the template it would move; None if it goes page by page


def choices(db: Database, page: StoredPage) -> list[Choice]:
    """The page's own category and its likeliest others, the rest by name, and last a new one."""
    descriptions, words = db.browse.categories.names(), db.browse.categories.search_words()
    estimates = db.browse.labels.estimates(page)
    likely = [name for name in (page.category, *json.loads(page.evidence or "{}")) if name in descriptions]
    return [
        Choice(
            name, descriptions.get(name, ""), words.get(name, []), name in likely, estimates.get(name or None)
        )
        for name in dict.fromkeys([*likely, *sorted(descriptions), ""])
    ]


@dataclass(frozen=True)
class Outcome:
    step: Step
    title: str
    is_current: bool  # nobody has changed the label since
    moved: dict[str, int]  # other pages, by site
    unchecked: int  # stored pages that have not met the label yet


def outcome(db: Database, step: Step | None) -> Outcome | None:
    if step is None:
        return None
    label, page = db.browse.labels.of(step.url), db.browse.labels.page_of(step.url)
    is_current = step.after == (label and (label.category, label.reach))
    moved = db.browse.labels.count_moved(label) if label and is_current else {}
    title = page.title if page and page.title else step.url
    return Outcome(step, title, is_current, moved, db.browse.labels.count_unchecked(label))


class Suggestions:
    """A list stays in use for a while, without the pages and templates that have been labelled since."""

    def __init__(self) -> None:
        self._listed: dict[int, int] = {}  # each page, and how many labels its template had
        self._good_until = 0.0

    def next_pages(self, db: Database, skipped: Collection[int], count: int) -> list[StoredPage]:
        found = self._still_wanted(db, skipped) if time.monotonic() < self._good_until else []
        if len(found) < count:
            started = time.monotonic()
            rows = (db.browse.pages.find(page.url) for page in db.suggest(limit=len(skipped) + _AHEAD))
            self._listed = {row.id: db.browse.labels.count_beside(row) for row in rows if row}
            self._good_until = started + _REUSE * (time.monotonic() - started)
            found = self._still_wanted(db, skipped)
        return found[:count]

    def _still_wanted(self, db: Database, skipped: Collection[int]) -> list[StoredPage]:
        listed = self._listed
        stored = db.browse.pages.by_ids(listed)
        rows = (stored[page] for page in listed if page in stored and page not in skipped)
        return [
            row
            for row in rows
            if row.state == "ok" and not row.labelled and db.browse.labels.count_beside(row) <= listed[row.id]
        ]
