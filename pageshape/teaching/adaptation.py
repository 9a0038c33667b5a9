"""Letting unlabelled pages move their categories' profiles, and taking that back when they are deleted."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.profiles import Profile, TagCounts
from pageshape.core.times import to_iso
from pageshape.store import influence, models
from pageshape.store.connection import Store
from pageshape.store.models import ProfileRow
from pageshape.store.pages import Assignment

ADAPT_ABOVE = 0.8  # confidence
_REPLAYED = 3000  # pages; the weight of earlier ones has faded to nothing


def may_adapt(assignment: Assignment) -> bool:
    """Return True if a page is sure enough of its category to move that profile."""
    return not (assignment.unsure or assignment.labelled) and (assignment.confidence or 0) >= ADAPT_ABOVE


def saved(store: Store) -> dict[str, Profile]:
    """Return what self-assigned pages have added to each profile, as last saved."""
    found = {}
    for name, row in models.adapted(store).items():
        with suppress(ValueError):  # it has none
            found[name] = Profile.from_row(np.frombuffer(row, "<f8"))
    return found


def profile_rows(model: PageClassifier, names: Iterable[str], moment: float | None) -> list[ProfileRow]:
    """Return these categories' profiles as they are stored. They join the history as of `moment`, if it is given."""
    rows, day = [], None if moment is None else to_iso(moment)[:10]
    for name in names:
        profile, adapted = model.profile(name), model.state.adapted.get(name, Profile())
        packed = adapted.to_row().astype("<f8").tobytes() if adapted.count else b""
        rows.append(
            ProfileRow.of(name, (profile.count - adapted.count, adapted.count), packed, profile.by_tag(), day)
        )
    return rows


def set_adapted(store: Store, model: PageClassifier, category: str, adapted: Profile) -> None:
    model.set_adapted({**model.state.adapted, category: adapted})
    models.save_profiles(store, profile_rows(model, [category], store.clock()))


def replay(store: Store, model: PageClassifier, category: str, added: int) -> None:
    """Make a profile again. A fading mean cannot give pages back (`added` below 0) or take them out of order."""
    before = model.state.adapted.get(category, Profile())
    if not before.count and added <= 0:
        return
    profile = Profile()
    for counts in influence.latest(store, category, _REPLAYED):
        profile = _updated(model, profile, counts)
    if profile.count:
        count = max(profile.count, before.count + added)
        profile = replace(profile, frequencies=replace(profile.frequencies, count=count))
    set_adapted(store, model, category, profile)


def rewrite_history(store: Store, model: PageClassifier, first_days: Mapping[str, str]) -> None:
    """Work out each category's daily profiles again from a day on, with the labels as they are now."""
    for category in set(first_days).intersection(model.categories):
        left = deque(influence.by_day(store, category))
        adapted = Profile()
        for day in models.history(store, category):
            while left and left[0][0] <= day:
                adapted = _updated(model, adapted, left.popleft()[1])
            if day >= first_days[category]:
                profile = model.state.from_labels(category) + adapted.frequencies
                models.save_snapshot(store, category, day, profile.count, profile.by_tag())


def _updated(model: PageClassifier, profile: Profile, counts: Mapping[str, int]) -> Profile:
    return profile.updated(TagCounts.from_names(counts), 1 - model.fading_factor)
