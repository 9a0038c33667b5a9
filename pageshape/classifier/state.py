"""All that a classifier has learned, apart from the rules by which it learns and predicts."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pageshape.classifier.lessons import Lessons
from pageshape.classifier.margins import Centroids, Margins
from pageshape.classifier.profiles import Moments, Profile
from pageshape.classifier.sketches import Memory
from pageshape.classifier.stacking import Stacker
from pageshape.classifier.tag_distance import Correlations
from pageshape.classifier.vectors import Vocabulary


@dataclass(frozen=True)
class Kind:
    """What is known of a category beside its weights. kinds.toml has the starter's."""

    description: str = ""
    stands_alone: bool = False
    is_front: bool = False
    is_rest: bool = False
    is_catch_all: bool = False
    lean: float = 0.0
    terms: Sequence[tuple[int, float]] = ()  # see `telling`


@dataclass(eq=False)
class LearnedState:
    """The order of `labelled` is the order of the centroids' columns."""

    vocabulary: Vocabulary
    labelled: dict[Hashable, Profile] = field(default_factory=dict)  # tag profiles, from the margins' labels
    adapted: dict[Hashable, Profile] = field(default_factory=dict)  # and from self-assigned pages
    pages_before: dict[Hashable, int] = field(default_factory=dict)  # learned before a category's first
    kinds: dict[Hashable, Kind] = field(default_factory=dict)
    margins: Margins = field(default_factory=Margins)
    centroids: Centroids = field(default_factory=Centroids)
    correlations: Correlations = field(default_factory=Correlations)
    memory: Memory = field(default_factory=Memory)
    lessons: Lessons = field(default_factory=Lessons)
    stacker: Stacker = field(default_factory=Stacker)

    @property
    def categories(self) -> list[Hashable]:
        """Those that only lessons know come last."""
        return list(self.labelled | self.lessons.profiles)

    @property
    def trained_pages(self) -> int:
        return sum(profile.count for profile in self.labelled.values())

    def from_labels(self, category: Hashable) -> Moments:
        """Return the moments of the tag frequencies of a category's labelled pages, lessons included."""
        return self.labelled.get(category, _NOTHING).frequencies + self.lessons.profiles.get(
            category, Moments()
        )

    def log_shares(self, category: Hashable) -> Moments:
        """Return the moments that the TFDA term goes by: those of the margins' labels and of self-assigned pages."""
        labelled = self.labelled[
            category
        ].log_shares  # a model of format 1 or 2 has none, and does without the term
        return labelled + self.adapted.get(category, _NOTHING).log_shares if labelled.count else labelled

    def add_category(self, category: Hashable) -> None:
        self.pages_before[category] = self.trained_pages
        self.labelled[category] = Profile()
        self.margins.add(category)

    def without_categories(self) -> LearnedState:
        """Only what it knows of pages in general, which lets a few labels go a long way."""
        memory = Memory()
        memory.unnamed = [*self.memory.sketches.values(), *self.memory.unnamed]
        kinds = {name: replace(kind, terms=()) for name, kind in self.kinds.items()}
        return LearnedState(self.vocabulary, kinds=kinds, memory=memory, correlations=self.correlations)

    def rename_category(self, old: Hashable, new: Hashable | None) -> None:
        """Rename a category, merge it into `new` if that exists, or with None remove it."""
        adapted, kind = self.adapted.pop(old, _NOTHING), self.kinds.pop(old, None)
        if new is not None:
            self.adapted[new] = self.adapted.get(new, _NOTHING) + adapted
            if kind:
                self.kinds.setdefault(new, kind)
        self.lessons = self.lessons.renamed(old, new)
        if old in self.labelled:
            self._rename_trained(old, new)

    def _rename_trained(self, old: Hashable, new: Hashable | None) -> None:
        column = list(self.labelled).index(old)
        profile, pages_before = self.labelled.pop(old), self.pages_before.pop(old)
        sketches, centroid = self.memory.sketches.pop(old), self.centroids.sums[:, column]
        sums = np.delete(self.centroids.sums, column, axis=1)
        if new is None:
            self.margins.remove(old)
        else:
            if new not in self.labelled:
                sums = np.pad(sums, ((0, 0), (0, 1)))
            self.labelled[new] = self.labelled.get(new, _NOTHING) + profile
            self.pages_before[new] = min(pages_before, self.pages_before.get(new, pages_before))
            both = sketches + self.memory.sketches.get(new, [])
            self.memory.sketches[new] = both[::2] + both[1::2]  # so that trimming keeps some of each
            self.margins.owners = [new if owner == old else owner for owner in self.margins.owners]
            sums[:, list(self.labelled).index(new)] += centroid
        self.centroids = Centroids(sums)


_NOTHING = Profile()
