"""The online page classifier."""

from __future__ import annotations

import random
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from river import base

from pageshape.classifier import sketches
from pageshape.classifier.lessons import Lessons, Prototypes
from pageshape.classifier.prediction import Prediction, Scores
from pageshape.classifier.profiles import Moments
from pageshape.classifier.stacking import softmax
from pageshape.classifier.state import LearnedState
from pageshape.classifier.vectors import Example, Vector, Vocabulary, to_example
from pageshape.errors import UsageError
from pageshape.features.arrays import Floats
from pageshape.features.page import PageFeatures
from pageshape.similarity import shapes, tfda

Input = PageFeatures | Example | Mapping[Any, float]
METHODS = ("default", "tfda", "papers", "structure", "content")
_SIZE_PENALTY = 0.08  # on a score, for each factor of e by which its category is larger than the mean
_LEARNED, _FROM_PAPERS, _TFDA = slice(0, 4, 2), slice(1, 4, 2), 1  # of `stacking.TERMS`
_MAX_MARGIN = 1.6  # so that a lesson on the same route is always nearer
_MAX_IMPORTANCE = 16.0  # of a rare category's page, against a common one's
_MAX_REPEATS = 20  # of one correction
_URL_DROPOUT = 0.3  # of replayed pages, because saved files have no URL
_UNSURE_BEYOND = 0.565  # distance; 0.5 is the learned boundary of a category
_UNSURE_UNTIL = 4  # labels
_PAPERS_ALPHA = 0.2  # Tombros and Ali found content best at four times the weight of TFDA
_PAPERS_SHARPNESS = 40.0
_LEAST_COUNTEREXAMPLES = 10  # sketches, for a prototype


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
        A category with fewer labels is scored by the mean of its pages, and not by its margin.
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
        self._prototypes: Prototypes | None = None
        self._is_replaced: list[bool] = []  # for each margin, whether a prototype scores in its place

    @property
    def _multiclass(self) -> bool:
        return True

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}

    @property
    def categories(self) -> list[Any]:
        """The categories that have been learned."""
        return self.state.categories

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
            if self.predict_one(example) == y or y not in self.state.labelled:
                return
            self._update_margins(halves, y)

    def adapt_one(self, x: Input | Scores, y: Hashable) -> None:
        """Let page `x`, which has no label, move the tag profile of category `y` and nothing else."""
        self._check_known(y)
        before = self.state.adapted.get(y, Moments())
        self.state.adapted[y] = before.updated(
            (x if isinstance(x, Scores) else to_example(x)).frequencies, 1 - self.fading_factor
        )
        if self._profile_table is not None:
            profile, row = self.profile(y), self.categories.index(y)
            means, weights = self._profile_table
            means[row], weights[row] = profile.mean, profile.tfda_weights

    def set_adapted(self, adapted: Mapping[Any, Moments]) -> None:
        """Replace what self-assigned pages have added to each profile with `adapted`, by category."""
        known = set(self.categories)
        self.state.adapted = {name: one for name, one in adapted.items() if name in known}
        self._profile_table = None

    def rename_category(self, old: Hashable, new: Hashable | None) -> None:
        """Call category `old` by the name `new`, merge it into `new` if that exists, or with None remove it."""
        self._check_known(old)
        self.state.rename_category(old, new)
        self._profile_table = self._prototypes = None

    def profile(self, category: Hashable) -> Moments:
        """A category's `mean`, `deviation` and `tfda_weights` for each tag."""
        self._check_known(category)
        return self.state.from_labels(category) + self.state.adapted.get(category, Moments())

    def predict_proba_one(self, x: Input, **kwargs: Any) -> dict[Any, float]:
        """The calibrated probability of each category; empty before anything is learned."""
        if not self.categories:
            return {}
        prediction = self.assess_one(x)
        return dict(zip(prediction.categories, prediction.probabilities.tolist(), strict=True))

    def predict_one(self, x: Input, **kwargs: Any) -> Any:
        """The nearest category; None before anything is learned."""
        return self.assess_one(x).category if self.categories else None

    def assess_one(self, x: Input | Scores, method: str = "default") -> Prediction:
        """The page's `category`, `confidence` and `unsure`, and its `distances` to all `categories`.

        Parameters
        ----------
        x
            The page; or, for a method with learned terms, what `score_one` made of it.
        method
            `default`; `structure` or `content` for one half; `tfda` or `papers` for no learned terms.
        """
        check_method(method)
        if not self.categories:
            raise UsageError("the model has learned no category yet")
        if method not in ("tfda", "papers"):
            return self._combined(x if isinstance(x, Scores) else self.score_one(x), method)
        if isinstance(x, Scores):
            raise UsageError(f"the method {method} needs the page itself, and not its scores")
        return self._by_the_papers(to_example(x), method)

    def score_one(self, x: Input) -> Scores:
        """The costly half of `assess_one` for page `x`. Adapting does not change it, so a copy may work it out."""
        example, state, trained = to_example(x), self.state, list(self.state.labelled)
        halves = state.vocabulary.vectors(example)
        margin_scores, terms = np.zeros((2, 0)), np.zeros((4, 0))
        if trained:
            margin_scores = self._margin_scores(halves)
            terms = self._terms(example, halves, margin_scores)
            # Margins lean towards large categories.
            sizes = np.log([profile.count + self.min_labels for profile in state.labelled.values()])
            terms[_LEARNED] += _SIZE_PENALTY / 4 * (sizes - sizes.mean()).clip(-1.3, 1.3)
        by_prototypes = None
        if (prototypes := self._fitted_prototypes()) is not None:
            terms[_LEARNED] = np.where(self._is_replaced, 1, terms[_LEARNED])
            best = int(np.argmin(state.stacker.weights @ terms)) if trained else None  # but for TFDA
            kind = None if best is None else state.kinds.get(trained[best])
            stands_alone = bool(kind and kind.stands_alone and terms[_LEARNED, best].mean() < 0.5)
            by_prototypes = (2 - prototypes.scores(example, halves, state.vocabulary, stands_alone)) / 4
        measures = sketches.of_measures(example, state.vocabulary, shapes.MEASURES)
        return Scores(
            example.frequencies, terms, by_prototypes, shapes.pack(trained, margin_scores[0], measures)
        )

    @property
    def structure_weight(self) -> float:
        """α as it stands: `alpha` if that is set, else what has been learned."""
        return self.state.stacker.alpha if self.alpha is None else self.alpha

    def _check_known(self, category: Hashable) -> None:
        if category not in self.state.labelled and category not in self.state.lessons.profiles:
            raise UsageError(f"the model has no category {category!r}")

    def _count(self, example: Example, label: Hashable) -> None:
        """Add the page to the document frequencies and scales, which its vectors depend on."""
        state = self.state
        if label not in state.labelled:
            state.add_category(label)
            self._profile_table = self._prototypes = None
        state.vocabulary.observe(example)
        state.margins.reserve(state.vocabulary.size)
        state.centroids.reserve(state.vocabulary.size, len(state.labelled))

    def _fit(self, example: Example, label: Hashable) -> None:
        """Test, for the stacker; then train every term."""
        state = self.state
        halves = state.vocabulary.vectors(example)
        column = list(state.labelled).index(label)
        is_few_shot = self._is_few_shot(label)
        if not is_few_shot and len(state.labelled) > 1:
            terms = self._terms(example, halves, self._margin_scores(halves))
            terms[_TFDA] = _log_scale(self._tfda(example.frequencies))[: len(state.labelled)]
            state.stacker.record(terms, column)
        state.labelled[label] = state.labelled[label].updated(example.frequencies)
        self._profile_table = None
        state.centroids.add(halves[1].text_part(example), column)
        room = sketches.KEPT_WHILE_FEW_SHOT if is_few_shot else sketches.KEPT
        state.memory.remember(label, sketches.sketch(example, halves), state.labelled[label].count, room)
        self._prototypes = None
        self._update_margins(halves, label)

    def _update_margins(self, halves: tuple[Vector, Vector], label: Hashable) -> None:
        counts = [profile.count for profile in self.state.labelled.values()]
        importance = min(_MAX_IMPORTANCE, sum(counts) / len(counts) / self.state.labelled[label].count)
        self.state.margins.update(halves, label, self.C, importance)

    def _is_few_shot(self, category: Hashable) -> bool:
        """Whether it has too few labels for a margin, or came too late to meet enough counter-examples."""
        late = 2 * self.state.pages_before[category] > self.state.trained_pages
        return late or self.state.labelled[category].count < self.min_labels

    def _tfda(self, frequencies: Floats) -> Floats:
        if self._profile_table is None:
            profiles = [self.profile(category) for category in self.categories]
            means = np.array([profile.mean for profile in profiles])
            deviations = np.array([profile.deviation for profile in profiles])
            self._profile_table = means, tfda.category_weights(means, deviations)
        return tfda.distance(frequencies, *self._profile_table)

    def _margin_scores(self, halves: tuple[Vector, Vector]) -> Floats:
        trained, margins = list(self.state.labelled), self.state.margins
        return np.array([margins.by_category(margins.scores(half), trained) for half in halves])

    def _terms(self, example: Example, halves: tuple[Vector, Vector], margin_scores: Floats) -> Floats:
        """`stacking.TERMS`, each between 0 and 1, for the categories that have a margin. TFDA's is left at 0."""
        layout, wording = (2 - margin_scores.clip(-2, _MAX_MARGIN)) / 4
        cosines = self.state.centroids.cosines(halves[1].text_part(example))
        return np.array([layout, np.zeros(len(layout)), wording, 1 - cosines])

    def _combined(self, scores: Scores, method: str) -> Prediction:
        """The other half, which brings in the profiles and α as they are now."""
        stacker, trained = self.state.stacker, scores.terms.shape[1]
        terms = np.ones((4, len(self.categories)))
        terms[:, :trained] = scores.terms
        terms[_TFDA, :trained] = _log_scale(self._tfda(scores.frequencies))[:trained]
        alpha = self.structure_weight
        shares = np.array([alpha, 1 - alpha])
        if (theirs := scores.by_prototypes) is not None:
            best = int(np.argmin(stacker.weights @ terms[:, :trained])) if trained else None
            nearer = shares @ theirs < shares @ terms[_LEARNED]
            terms[_LEARNED, nearer] = theirs[:, nearer]
            # A few pages make a poor profile and centroid, so those of the nearest margin stand in.
            terms[_FROM_PAPERS, nearer] = (
                theirs[:, nearer] if best is None else terms[_FROM_PAPERS, best, None]
            )
        if method != "default":
            shares = np.array([method == "structure", method == "content"], float)
        distances = np.array(stacker.halves(terms))
        is_far = (shares @ terms[_LEARNED])[np.argmin(shares @ distances)] > _UNSURE_BEYOND
        return self._prediction(shares, distances, stacker.sharpness, bool(is_far), scores.shape)

    def _by_the_papers(self, example: Example, method: str) -> Prediction:
        halves = self.state.vocabulary.vectors(example)
        tags, cosines = self._tfda(example.frequencies), np.zeros(len(self.categories))
        if (prototypes := self._fitted_prototypes()) is not None:
            cosines = prototypes.cosines(example, halves)
        if trained := len(self.state.labelled):
            cosines[:trained] = self.state.centroids.cosines(halves[1].text_part(example))
        if method == "tfda":
            alpha, sharpness = 1.0, 2 / (float(tags.min()) + 1e-6)
        else:
            alpha, sharpness, tags = _PAPERS_ALPHA, _PAPERS_SHARPNESS, _log_scale(tags)
        shares, distances = np.array([alpha, 1 - alpha]), np.array([tags, 1 - cosines])
        return self._prediction(shares, distances, sharpness, is_far=False)

    def _prediction(
        self, shares: Floats, halves: Floats, sharpness: float, is_far: bool, shape: bytes | None = None
    ) -> Prediction:
        categories, distances = self.categories, shares @ halves
        probabilities = softmax(-sharpness * distances)
        labels = self.state.trained_pages + len(self.state.lessons.lessons)
        is_untaught = len(categories) < 2 or labels < _UNSURE_UNTIL
        unsure = bool(is_far or is_untaught or probabilities.max() < self.unsure_below)
        return Prediction(categories, distances, halves[0], halves[1], probabilities, unsure, shape)

    def _fitted_prototypes(self) -> Prototypes | None:
        """None if the margins score every category alone."""
        state, memory = self.state, self.state.memory
        if self._prototypes is None:
            few_shot = {
                name: kept
                for name, kept in memory.sketches.items()
                if self._is_few_shot(name) and len(memory) - len(kept) >= _LEAST_COUNTEREXAMPLES
            }
            self._is_replaced = [name in few_shot for name in state.labelled]
            with_margin = state.labelled.keys() - few_shot
            self._prototypes = Prototypes(self.categories, state.lessons, few_shot, with_margin, memory)
        return self._prototypes or None


def with_lessons(model: PageClassifier, lessons: Lessons) -> PageClassifier:
    """A model that also knows these. It shares the tables of the first, so neither may learn any more."""
    taught: PageClassifier = model.clone()
    taught.state = replace(model.state, lessons=model.state.lessons + lessons, adapted={})
    return taught


def _log_scale(tfda_distances: Floats) -> Floats:
    scaled: Floats = np.log1p(tfda_distances) / np.log1p(tfda.MAX_DISTANCE)
    return scaled
