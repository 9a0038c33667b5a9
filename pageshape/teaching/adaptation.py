"""Letting unlabelled pages move their categories' profiles, and taking that back when they are deleted."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pageshape.classifier.profiles import Moments
from pageshape.core.items import PageItem
from pageshape.features.tags import TAGS
from pageshape.store import influence, models
from pageshape.store.pages import Assignment
from pageshape.teaching.model_store import ModelStore

ADAPT_ABOVE = 0.8  # confidence
_REPLAYED = 3000  # pages; the weight of earlier ones has faded to nothing


def adapt(model_store: ModelStore, page: int, item: PageItem, assignment: Assignment, moment: float) -> None:
    """Only a confident page counts, and only within its site's allowance."""
    category = assignment.category
    if category is None or item.example is None or assignment.unsure or assignment.labelled:
        return
    if (assignment.confidence or 0) >= ADAPT_ABOVE and influence.claim(
        model_store.store, page, item, category, moment
    ):
        model_store.adapt_one(item.example, category)


def replay(model_store: ModelStore, category: str, added: int) -> None:
    """A fading mean cannot give pages back (`added` below 0) or take them out of order, so it is made again."""
    before = model_store.model.state.adapted.get(category, Moments())
    if not before.count and added <= 0:
        return
    profile = Moments()
    for counts in influence.latest(model_store.store, category, _REPLAYED):
        profile = _updated(model_store, profile, counts)
    if profile.count:
        profile = replace(profile, count=max(profile.count, before.count + added))
    model_store.set_adapted({category: profile})


def rewrite_history(model_store: ModelStore, first_days: Mapping[str, str]) -> None:
    """Work out each category's daily profiles again from a day on, with the labels as they are now."""
    store, state = model_store.store, model_store.model.state
    for category in set(first_days).intersection(model_store.model.categories):
        left = deque(influence.by_day(store, category))
        adapted = Moments()
        for day in models.history(store, category):
            while left and left[0][0] <= day:
                adapted = _updated(model_store, adapted, left.popleft()[1])
            if day >= first_days[category]:
                profile = state.from_labels(category) + adapted
                models.save_snapshot(store, category, day, profile.count, profile.by_tag())


def _updated(model_store: ModelStore, profile: Moments, counts: Mapping[str, int]) -> Moments:
    values = np.array([counts.get(tag, 0) for tag in TAGS])
    return profile.updated(values * (100.0 / values.sum()), 1 - model_store.model.fading_factor)
