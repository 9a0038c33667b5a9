"""All that a classifier has learned, apart from the rules by which it learns and predicts."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from pageshape.classifier.centroids import Centroids
from pageshape.classifier.fewshot import Memory
from pageshape.classifier.margins import Margins
from pageshape.classifier.profiles import Moments
from pageshape.classifier.stacking import Stacker
from pageshape.classifier.vectors import Vocabulary


@dataclass(eq=False)
class LearnedState:
    """The order of `labelled` is the order of the categories, and of the centroids' columns."""

    vocabulary: Vocabulary
    labelled: dict[Hashable, Moments] = field(default_factory=dict)  # tag profiles, from labels
    adapted: dict[Hashable, Moments] = field(default_factory=dict)  # and from self-assigned pages
    pages_before: dict[Hashable, int] = field(default_factory=dict)  # learned before a category's first
    margins: Margins = field(default_factory=Margins)
    centroids: Centroids = field(default_factory=Centroids)
    memory: Memory = field(default_factory=Memory)
    stacker: Stacker = field(default_factory=Stacker)

    def add_category(self, category: Hashable) -> None:
        self.pages_before[category] = sum(profile.count for profile in self.labelled.values())
        self.labelled[category] = Moments()
        self.margins.add(category)

    def rename_category(self, old: Hashable, new: Hashable | None) -> None:
        """Rename a category, merge it into `new` if that exists, or with None remove it."""
        column = list(self.labelled).index(old)
        profile, pages_before = self.labelled.pop(old), self.pages_before.pop(old)
        adapted, sketches = self.adapted.pop(old, Moments()), self.memory.sketches.pop(old)
        centroid = self.centroids.sums[:, column]
        sums = np.delete(self.centroids.sums, column, axis=1)
        if new is None:
            self.margins.remove(old)
        else:
            if new not in self.labelled:
                sums = np.pad(sums, ((0, 0), (0, 1)))
            self.labelled[new] = self.labelled.get(new, Moments()) + profile
            self.adapted[new] = self.adapted.get(new, Moments()) + adapted
            self.pages_before[new] = min(pages_before, self.pages_before.get(new, pages_before))
            both = sketches + self.memory.sketches.get(new, [])
            self.memory.sketches[new] = both[::2] + both[1::2]  # so that trimming keeps some of each
            self.margins.owners = [new if owner == old else owner for owner in self.margins.owners]
            sums[:, list(self.labelled).index(new)] += centroid
        self.centroids = Centroids(sums)
