"""The online page classifier."""

from __future__ import annotations

import random
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from river import base

from pageshape.classifier import fewshot
from pageshape.classifier.prediction import Prediction
from pageshape.classifier.profiles import Moments
from pageshape.classifier.stacking import softmax
from pageshape.classifier.state import LearnedState
from pageshape.classifier.vectors import Example, Vector, Vocabulary, to_example
from pageshape.errors import UsageError
from pageshape.features.arrays import Floats
from pageshape.features.page import PageFeatures
from pageshape.similarity import tfda

Input = PageFeatures | Example | Mapping[Any, float]
METHODS = ("default", "tfda", "papers", "structure", "content")
_SIZE_PENALTY = 0.16  # on a score, for each factor of e by which its category is larger than the mean
_MAX_IMPORTANCE = 16.0  # of a rare category's page, against a common one's
_URL_DROPOUT = 0.3  # of replayed pages, because saved files have no URL
_MAX_REPEATS = 20  # of one correction
_UNSURE_BEYOND = 0.53  # distance; 0.5 is the learned boundary of a category
_UNSURE_UNTIL = 4  # labels
_FOREIGN_ALPHA = 0.6  # at least, for a language that the model has rarely seen
_PAPERS_ALPHA = 0.2  # Tombros and Ali found content best at four times the weight of TFDA
_PAPERS_SHARPNESS = 40.0
_LEAST_COUNTEREXAMPLES = 10  # sketches, for a ridge regression
_REFIT_GROWTH = 1.05  # in labels, after which the regressions are fitted again


class _FewShotFit(NamedTuple):
    pages: int  # that the model had learned at the time
    categories: list[Hashable]
    weights: Floats
    offsets: Floats


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"no method named {method!r}; there are: {', '.join(METHODS)}")


class PageClassifier(base.Classifier):
    """Sends a page to the nearest category by α · structure + (1 - α) · content.

    Structure joins the TFDA distance to the category's tag profile (Cruz et al. 1998) with a
    learned layout term. Content joins a tf-idf cosine (Tombros and Ali 2005) with a learned term.
    The learned terms come from diagonal AROW (Crammer, Kulesza and Dredze 2009).

    Wherever a method takes `x`, that is the `features` of `extract`, or a dict of numbers.

    Parameters
    ----------
    alpha
        The weight of structure, from 0 to 1. By default it is learned.
    C
        How far one label moves the learned terms: the inverse of AROW's regularisation.
    n_components
        The number of random Fourier features made from a page's layout measures.
    min_labels
        A category with fewer labels is scored by a ridge regression, and not by its margin.
    fading_factor
        How much of the self-assigned pages' weight in a profile fades at each new one.
    unsure_below
        The confidence under which a prediction is `unsure`.

    Attributes
    ----------
    state
        What has been learned. Its form may change between releases.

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

    def __init__(
        self,
        alpha: float | None = None,
        C: float = 1 / 6,
        n_components: int = 384,
        min_labels: int = 30,
        fading_factor: float = 1 / 300,
        unsure_below: float = 0.5,
    ) -> None:
        shares = {"alpha": alpha or 0, "fading_factor": fading_factor, "unsure_below": unsure_below}
        for name, value in shares.items():
            if not 0 <= value <= 1:
                raise UsageError(f"{name} must be between 0 and 1, not {value}")
        for name, value in {"C": C, "n_components": n_components, "min_labels": min_labels}.items():
            if not value > 0:
                raise UsageError(f"{name} must be above 0, not {value}")
        self.alpha = alpha
        self.C = C
        self.n_components = n_components
        self.min_labels = min_labels
        self.fading_factor = fading_factor
        self.unsure_below = unsure_below
        self.state = LearnedState(Vocabulary(n_components))
        self._profile_table: tuple[Floats, Floats] | None = None
        self._few_shot: _FewShotFit | None = None

    @property
    def _multiclass(self) -> bool:
        return True

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}

    @property
    def categories(self) -> list[Any]:
        """The categories that have been learned."""
        return list(self.state.labelled)

    def learn_one(self, x: Input, y: Hashable) -> None:
        """Learn that page `x` is of category `y`. A new label makes a new category."""
        example = to_example(x)
        self._count(example, y)
        self._fit(example, y)

    def learn_all(self, pages: Iterable[tuple[Input, Hashable]], passes: int = 3) -> None:
        """Learn pages that are all at hand, which is more accurate than one at a time.

        Parameters
        ----------
        pages
            Pairs of `x` and `y`.
        passes
            How often the margin learner sees each, in an order that is the same on every run.
        """
        order = [(to_example(x), y) for x, y in pages]
        for example, label in order:
            self._count(example, label)
        rng = random.Random(0)
        rng.shuffle(order)
        for example, label in order:
            self._fit(example, label)
        self.state.stacker.refit()
        for _ in range(passes - 1):
            rng.shuffle(order)
            for example, label in order:
                shown = example.without_url() if rng.random() < _URL_DROPOUT else example
                self._update_margins(self.state.vocabulary.vectors(shown), label)

    def fit_until_correct(self, x: Input, y: Hashable) -> None:
        """Repeat a label that has been learned until it holds: a trained model yields little to one."""
        self._check_known(y)
        example = to_example(x)
        halves = self.state.vocabulary.vectors(example)
        for _ in range(_MAX_REPEATS):
            if self.predict_one(example) == y:
                return
            self._update_margins(halves, y)

    def adapt_one(self, x: Input, y: Hashable) -> None:
        """Let page `x`, which has no label, move the tag profile of category `y` and nothing else."""
        self._check_known(y)
        before = self.state.adapted.get(y, Moments())
        self.state.adapted[y] = before.updated(to_example(x).frequencies, 1 - self.fading_factor)
        if self._profile_table is not None:
            profile, row = self.profile(y), self.categories.index(y)
            means, weights = self._profile_table
            means[row], weights[row] = profile.mean, profile.tfda_weights

    def set_adapted(self, adapted: Mapping[Any, Moments]) -> None:
        """Replace what self-assigned pages have added to each profile with `adapted`, by category."""
        self.state.adapted = {name: one for name, one in adapted.items() if name in self.state.labelled}
        self._profile_table = None

    def rename_category(self, old: Hashable, new: Hashable | None) -> None:
        """Call category `old` by the name `new`, merge it into `new` if that exists, or with None remove it."""
        self._check_known(old)
        self.state.rename_category(old, new)
        self._profile_table = self._few_shot = None

    def profile(self, category: Hashable) -> Moments:
        """A category's `mean`, `deviation` and `tfda_weights` for each tag."""
        self._check_known(category)
        return self.state.labelled[category] + self.state.adapted.get(category, Moments())

    def predict_proba_one(self, x: Input, **kwargs: Any) -> dict[Any, float]:
        """The calibrated probability of each category; empty before anything is learned."""
        if not self.state.labelled:
            return {}
        prediction = self.assess_one(x)
        return dict(zip(prediction.categories, prediction.probabilities.tolist(), strict=True))

    def predict_one(self, x: Input, **kwargs: Any) -> Any:
        """The nearest category; None before anything is learned."""
        return self.assess_one(x).category if self.state.labelled else None

    def assess_one(self, x: Input, method: str = "default") -> Prediction:
        """The page's `category`, `confidence` and `unsure`, and its `distances` to all `categories`.

        Parameters
        ----------
        x
            The page.
        method
            `default`; `structure` or `content` for one half; `tfda` or `papers` for no learned terms.
        """
        check_method(method)
        if not self.state.labelled:
            raise UsageError("the model has learned no category yet")
        example, vocabulary, stacker = to_example(x), self.state.vocabulary, self.state.stacker
        terms = self._terms(example, vocabulary.vectors(example), calibrated=True)
        layout, tags, wording, cosine = terms
        structure, content = stacker.halves(terms)
        alpha, sharpness = self.structure_weight, stacker.sharpness
        if method == "tfda":
            alpha, structure, content = 1.0, self._tfda(example), cosine
            sharpness = 2 / (float(structure.min()) + 1e-6)
        elif method == "papers":
            alpha, structure, content, sharpness = _PAPERS_ALPHA, tags, cosine, _PAPERS_SHARPNESS
        elif method != "default":
            alpha = float(method == "structure")
        elif self.alpha is None and vocabulary.is_foreign(example.language):
            alpha = max(alpha, _FOREIGN_ALPHA)
        distances = alpha * structure + (1 - alpha) * content
        probabilities = softmax(-sharpness * distances)
        learned = alpha * layout + (1 - alpha) * wording
        far = method not in ("tfda", "papers") and learned[np.argmin(distances)] > _UNSURE_BEYOND
        untaught = len(self.state.labelled) < 2 or vocabulary.pages < _UNSURE_UNTIL
        unsure = bool(far or untaught or probabilities.max() < self.unsure_below)
        return Prediction(self.categories, distances, structure, content, probabilities, unsure)

    @property
    def structure_weight(self) -> float:
        """α as it stands: `alpha` if that is set, else what has been learned."""
        return self.state.stacker.alpha if self.alpha is None else self.alpha

    def _check_known(self, category: Hashable) -> None:
        if category not in self.state.labelled:
            raise UsageError(f"the model has no category {category!r}")

    def _count(self, example: Example, label: Hashable) -> None:
        """Add the page to the document frequencies and scales, which its vectors depend on."""
        state = self.state
        if label not in state.labelled:
            state.add_category(label)
            self._profile_table = None
        state.vocabulary.observe(example)
        state.margins.reserve(state.vocabulary.size)
        state.centroids.reserve(state.vocabulary.size, len(state.labelled))

    def _fit(self, example: Example, label: Hashable) -> None:
        """Test, for the stacker; then train every term."""
        state = self.state
        halves = state.vocabulary.vectors(example)
        column = self.categories.index(label)
        is_few_shot = self._is_few_shot(label)
        if not is_few_shot and len(state.labelled) > 1:
            state.stacker.record(self._terms(example, halves), column)
        state.labelled[label] = state.labelled[label].updated(example.frequencies)
        self._profile_table = None
        state.centroids.add(halves[1].text_part(example), column)
        room = fewshot.KEPT_WHILE_FEW_SHOT if is_few_shot else fewshot.KEPT
        state.memory.remember(label, halves, state.labelled[label].count, room)
        if self._few_shot and (is_few_shot or state.vocabulary.pages > _REFIT_GROWTH * self._few_shot.pages):
            self._few_shot = None
        self._update_margins(halves, label)

    def _update_margins(self, halves: tuple[Vector, Vector], label: Hashable) -> None:
        counts = [profile.count for profile in self.state.labelled.values()]
        importance = min(_MAX_IMPORTANCE, sum(counts) / len(counts) / self.state.labelled[label].count)
        self.state.margins.update(halves, label, self.C, importance)

    def _is_few_shot(self, category: Hashable) -> bool:
        """Whether it has too few labels for a margin, or came too late to meet enough counter-examples."""
        late = 2 * self.state.pages_before[category] > self.state.vocabulary.pages
        return late or self.state.labelled[category].count < self.min_labels

    def _tfda(self, example: Example) -> Floats:
        if self._profile_table is None:
            profiles = [self.profile(category) for category in self.state.labelled]
            means = np.array([profile.mean for profile in profiles])
            deviations = np.array([profile.deviation for profile in profiles])
            self._profile_table = means, tfda.category_weights(means, deviations)
        return tfda.distance(example.frequencies, *self._profile_table)

    def _terms(self, example: Example, halves: tuple[Vector, Vector], calibrated: bool = False) -> Floats:
        """The four terms of `stacking.TERMS` for each category, each between 0 and 1."""
        categories, margins = self.categories, self.state.margins
        scores = np.array([margins.by_category(margins.scores(half), categories) for half in halves])
        scores = scores.clip(-2, 1.8)
        if calibrated:
            # Margins lean towards large categories, and say little about those with few labels.
            sizes = np.log([profile.count + self.min_labels for profile in self.state.labelled.values()])
            scores -= _SIZE_PENALTY * (sizes - sizes.mean()).clip(-1.3, 1.3)
            fit = self._fit_few_shot()
            if fit.categories:
                own = np.einsum("hw,hwk->hk", fewshot.sketch(halves), fit.weights) + fit.offsets
                scores[:, [categories.index(name) for name in fit.categories]] = own.clip(-2, 2)
        layout, wording = (2 - scores) / 4
        tags = np.log1p(self._tfda(example)) / np.log1p(tfda.MAX_DISTANCE)
        cosines = self.state.centroids.cosines(halves[1].text_part(example))
        return np.array([layout, tags, wording, 1 - cosines])

    def _fit_few_shot(self) -> _FewShotFit:
        if self._few_shot is None:
            memory = self.state.memory
            few_shot = filter(self._is_few_shot, self.state.labelled)
            names = [name for name in few_shot if memory.others(name) >= _LEAST_COUNTEREXAMPLES]
            weights, offsets = (
                memory.fit(names, self.structure_weight) if names else (np.zeros(0), np.zeros(0))
            )
            self._few_shot = _FewShotFit(self.state.vocabulary.pages, names, weights, offsets)
        return self._few_shot
