"""The online page classifier."""

from __future__ import annotations

import random
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from river import base

from pageshape.classifier import fewshot
from pageshape.classifier.centroids import Centroids
from pageshape.classifier.margins import Margins
from pageshape.classifier.profiles import FADING, Moments
from pageshape.classifier.stacking import Stacker, softmax
from pageshape.classifier.vectors import BLOCKS, Example, Vector, Vocabulary, to_example
from pageshape.errors import UsageError
from pageshape.features.arrays import Floats
from pageshape.features.page import PageFeatures
from pageshape.similarity import tfda

Input = PageFeatures | Example | Mapping[Any, float]
METHODS = ("default", "tfda", "papers", "structure", "content")
_YOUNG_BELOW = 30  # labels
_EVENING = 0.16
_UNSURE_BEYOND = 0.53  # distance; 0.5 is the learned boundary of a category
_UNSURE_UNTIL = 4  # labels
_UNSURE_BELOW = 0.5  # confidence
_FOREIGN_ALPHA = 0.6
_HALF_NEAR, _NEARNESS_SLOPE = 0.55, 22.0
_PAPERS_ALPHA = 0.2  # Tombros and Ali found content best at four times the weight of TFDA
_FIRST_NON_WORD_BLOCK = list(BLOCKS).index("phrases")


@dataclass(frozen=True, eq=False)
class Prediction:
    """A page's distance to every category. Each array follows `categories`."""

    categories: list[Any]
    distances: Floats
    structure: Floats
    content: Floats
    probabilities: Floats
    unsure: bool

    @property
    def nearest(self) -> int:
        return int(np.argmin(self.distances))

    @property
    def category(self) -> Any:
        return self.categories[self.nearest]

    def parts(self, index: int) -> dict[str, Any]:
        found = {"distance": self.distances, "structure": self.structure, "content": self.content}
        return {name: round(float(values[index]), 4) for name, values in found.items()}

    @property
    def closeness(self) -> Floats:
        """From 0 to 1, for ranking. A page can be much like one category and more like another."""
        nearness = 1 / (1 + np.exp(_NEARNESS_SLOPE * (np.minimum(self.distances, 1) - _HALF_NEAR)))
        return np.asarray(np.sqrt(self.probabilities * nearness))

    @property
    def confidence(self) -> float:
        return float(self.probabilities[self.nearest])


class PageClassifier(base.Classifier):
    """Sends a page to the nearest category by α · structure + (1 - α) · content.

    Structure joins the TFDA distance to the category's tag profile (Cruz et al. 1998) with a
    learned layout term. Content joins a tf-idf cosine (Tombros and Ali 2005) with a learned term.

    Parameters
    ----------
    alpha
        The weight of structure, from 0 to 1. By default it is learned.

    Examples
    --------
    >>> from pageshape import extract
    >>> links = extract(b"<ul>" + b"<li><a href=/a>a link</a>" * 30).features
    >>> essay = extract(b"<h1>Tea</h1>" + b"<p>Long words about tea and water.</p>" * 9).features
    >>> model = PageClassifier()
    >>> for page, label in [(links, "links"), (essay, "article")] * 2:
    ...     model.learn_one(page, label)
    >>> model.predict_one(extract(b"<ul>" + b"<li><a href=/b>one link</a>" * 12).features)
    'links'
    """

    def __init__(self, alpha: float | None = None) -> None:
        if alpha is not None and not 0 <= alpha <= 1:
            raise UsageError(f"alpha must be between 0 and 1, not {alpha}")
        self.alpha = alpha
        self._labelled: dict[Hashable, Moments] = {}
        self._adapted: dict[Hashable, Moments] = {}
        self._born: dict[Hashable, int] = {}  # pages learned before the category's first
        self._vocabulary = Vocabulary()
        self._margins = Margins()
        self._centroids = Centroids()
        self._memory = fewshot.Memory()
        self._stacker = Stacker()
        self._profile_table: tuple[Floats, Floats] | None = None
        self._young_fit: tuple[int, list[Hashable], Floats, Floats] | None = None

    @property
    def _multiclass(self) -> bool:
        return True

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}

    def learn_one(self, x: Input, y: Hashable) -> None:
        """Learn one labelled page. A new label makes a new category."""
        example = to_example(x)
        self._observe(example, y)
        self._study(example, y)

    def predict_proba_one(self, x: Input, **kwargs: Any) -> dict[Any, float]:
        """The calibrated probability of each category; empty before anything is learned."""
        if not self._labelled:
            return {}
        prediction = self._assess(x)
        return dict(zip(prediction.categories, prediction.probabilities.tolist(), strict=True))

    def predict_one(self, x: Input, **kwargs: Any) -> Any:
        """The nearest category; None before anything is learned."""
        return self._assess(x).category if self._labelled else None

    def _learn_all(self, pages: Sequence[tuple[Example, Hashable]], passes: int = 3) -> None:
        """Learn pages that are all at hand. Replays hide some URLs, as saved files have none."""
        for example, label in pages:
            self._observe(example, label)
        order = list(pages)
        rng = random.Random(0)
        rng.shuffle(order)
        for example, label in order:
            self._study(example, label)
        self._stacker.refit()
        for _ in range(passes - 1):
            rng.shuffle(order)
            for example, label in order:
                shown = example.without_url() if rng.random() < 0.3 else example
                self._move(self._vocabulary.vectors(shown), label)

    def _insist(self, example: Example, label: Hashable) -> None:
        """Repeat a correction until it holds: a well-trained model yields little to one label."""
        halves = self._vocabulary.vectors(example)
        for _ in range(20):
            if self._assess(example).category == label:
                return
            self._move(halves, label)

    def _adapt(self, frequencies: Floats, category: Hashable) -> None:
        """Let a page that the model assigned itself move the profile, and nothing else."""
        before = self._adapted.get(category, Moments())
        self._adapted[category] = before.updated(frequencies, FADING)
        if self._profile_table is not None:
            profile, row = self._profile(category), list(self._labelled).index(category)
            means, weights = self._profile_table
            means[row], weights[row] = profile.mean, profile.tfda_weights

    def _set_adapted(self, adapted: Mapping[Any, Moments]) -> None:
        self._adapted = {name: row for name, row in adapted.items() if name in self._labelled}
        self._profile_table = None

    def _profile(self, category: Hashable) -> Moments:
        return self._labelled[category] + self._adapted.get(category, Moments())

    def _observe(self, example: Example, label: Hashable) -> None:
        if label not in self._labelled:
            self._labelled[label] = Moments()
            self._born[label] = sum(profile.count for profile in self._labelled.values())
            self._margins.add(label)
            self._profile_table = None
        self._vocabulary.observe(example)
        self._margins.reserve(self._vocabulary.size)
        self._centroids.reserve(self._vocabulary.size, len(self._labelled))

    def _study(self, example: Example, label: Hashable) -> None:
        halves = self._vocabulary.vectors(example)
        column = list(self._labelled).index(label)
        young = self._is_young(label)
        if not young and len(self._labelled) > 1:
            self._stacker.record(self._terms(example, halves), column)
        self._labelled[label] = self._labelled[label].updated(example.frequencies)
        self._profile_table = None
        self._centroids.add(_words(example, halves[1]), column)
        room = fewshot.KEPT_WHILE_YOUNG if young else fewshot.KEPT
        self._memory.remember(label, halves, self._labelled[label].count, room)
        if self._young_fit and (young or self._vocabulary.pages > 1.05 * self._young_fit[0]):
            self._young_fit = None
        self._move(halves, label)

    def _move(self, halves: tuple[Vector, Vector], label: Hashable) -> None:
        counts = [profile.count for profile in self._labelled.values()]
        importance = min(16.0, sum(counts) / len(counts) / self._labelled[label].count)
        self._margins.update(halves, label, importance)

    def _is_young(self, category: Hashable) -> bool:
        late = 2 * self._born[category] > self._vocabulary.pages
        return late or self._labelled[category].count < _YOUNG_BELOW

    def _tfda(self, example: Example) -> Floats:
        if self._profile_table is None:
            profiles = [self._profile(category) for category in self._labelled]
            means = np.array([profile.mean for profile in profiles])
            deviations = np.array([profile.deviation for profile in profiles])
            self._profile_table = means, tfda.category_weights(means, deviations)
        return tfda.distance(example.frequencies, *self._profile_table)

    def _terms(self, example: Example, halves: tuple[Vector, Vector], final: bool = False) -> Floats:
        """The four terms of `mixing.TERMS` for each category, each between 0 and 1."""
        categories = list(self._labelled)
        margins = self._margins
        scores = np.array([margins.by_category(margins.scores(h), categories) for h in halves])
        scores = scores.clip(-2, 1.8)
        if final:  # margins lean towards large categories even so; this evens that out
            sizes = np.log([profile.count + _YOUNG_BELOW for profile in self._labelled.values()])
            scores -= _EVENING * (sizes - sizes.mean()).clip(-1.3, 1.3)
        if final and (fit := self._fit_young())[1]:
            _, names, weights, offsets = fit
            own = np.einsum("hw,hwk->hk", fewshot.sketch(halves), weights) + offsets
            scores[:, [categories.index(name) for name in names]] = own.clip(-2, 2)
        layout, wording = (2 - scores) / 4
        tags = np.log1p(self._tfda(example)) / np.log1p(tfda.MAX_DISTANCE)
        cosines = self._centroids.cosines(_words(example, halves[1]))
        return np.array([layout, tags, wording, 1 - cosines])

    def _fit_young(self) -> tuple[int, list[Hashable], Floats, Floats]:
        if self._young_fit is None:
            names = [c for c in self._labelled if self._is_young(c) and self._memory.others(c) >= 10]
            fit = self._memory.fit(names, self._shares()[0]) if names else (np.zeros(0), np.zeros(0))
            self._young_fit = (self._vocabulary.pages, names, *fit)
        return self._young_fit

    def _shares(self) -> tuple[float, Floats, Floats]:
        """α, and the mix inside each half."""
        structure, content = np.split(self._stacker.weights, 2)
        learned = float(structure.sum() / self._stacker.weights.sum())
        alpha = learned if self.alpha is None else self.alpha
        return alpha, structure / structure.sum(), content / content.sum()

    def _assess(self, x: Input, method: str = "default") -> Prediction:
        example = to_example(x)
        terms = self._terms(example, self._vocabulary.vectors(example), final=True)
        alpha, inside_structure, inside_content = self._shares()
        if self.alpha is None and self._vocabulary.is_foreign(example.language):
            alpha = max(alpha, _FOREIGN_ALPHA)
        structure, content = inside_structure @ terms[:2], inside_content @ terms[2:]
        sharpness = float(self._stacker.weights.sum())
        if method == "tfda":
            alpha, structure, content = 1.0, self._tfda(example), terms[3]
            sharpness = 2 / (float(structure.min()) + 1e-6)
        elif method == "papers":
            alpha, structure, content, sharpness = _PAPERS_ALPHA, terms[1], terms[3], 40.0
        elif method != "default":
            alpha = float(method == "structure")
        distances = alpha * structure + (1 - alpha) * content
        probabilities = softmax(-sharpness * distances)
        learned = alpha * terms[0] + (1 - alpha) * terms[2]
        far = method not in ("tfda", "papers") and learned[np.argmin(distances)] > _UNSURE_BEYOND
        untaught = len(self._labelled) < 2 or self._vocabulary.pages < _UNSURE_UNTIL
        unsure = bool(far or untaught or probabilities.max() < _UNSURE_BELOW)
        return Prediction(list(self._labelled), distances, structure, content, probabilities, unsure)

    def _rename(self, old: Hashable, new: Hashable | None) -> None:
        """Rename a category, merge it into `new` if that exists, or with None remove it."""
        before = list(self._labelled)
        profile, born = self._labelled.pop(old), self._born.pop(old)
        adapted, sketches = self._adapted.pop(old, Moments()), self._memory.sketches.pop(old)
        moved = self._centroids.sums[:, before.index(old)]
        sums = np.delete(self._centroids.sums, before.index(old), axis=1)
        if new is None:
            self._margins.remove(old)
        else:
            if new not in self._labelled:
                sums = np.pad(sums, ((0, 0), (0, 1)))
            self._labelled[new] = self._labelled.get(new, Moments()) + profile
            self._adapted[new] = self._adapted.get(new, Moments()) + adapted
            self._born[new] = min(born, self._born.get(new, born))
            both = sketches + self._memory.sketches.get(new, [])
            self._memory.sketches[new] = both[::2] + both[1::2]
            self._margins.owners = [new if owner == old else owner for owner in self._margins.owners]
            sums[:, list(self._labelled).index(new)] += moved
        self._centroids = Centroids(sums)
        self._profile_table = self._young_fit = None


def _words(example: Example, content: Vector) -> Vector:
    """The part of the content vector that holds the tag classes' words."""
    end = int(np.searchsorted(example.blocks[content.kept], _FIRST_NON_WORD_BLOCK))
    return Vector(content.ids[:end], content.rows[:end], content.values[:end], content.kept[:end])
