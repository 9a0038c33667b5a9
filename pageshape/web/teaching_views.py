"""What the screens say around a label: the categories to choose from, and what came of the choice."""

from __future__ import annotations

import json
from dataclasses import dataclass

from pageshape.browsing import StoredPage
from pageshape.database import Database
from pageshape.web.teacher import Step


@dataclass(frozen=True)
class Choice:
    name: str  # empty for a new category
    description: str
    is_likely: bool
    moves: int | None  # about how many pages of the template it would move; None if it goes page by page


def choices(db: Database, page: StoredPage) -> list[Choice]:
    """The page's own category and its likeliest others, the rest by name, and last a new one."""
    descriptions = db.browse.categories.names()
    estimates = db.browse.labels.estimates(page)
    likely = [name for name in (page.category, *json.loads(page.evidence or "{}")) if name in descriptions]
    return [
        Choice(name, descriptions.get(name, ""), name in likely, estimates.get(name or None))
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
