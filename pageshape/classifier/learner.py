"""The online page classifier."""

from __future__ import annotations

import random
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from river import base

from pageshape.classifier import sketches
from pageshape.classifier.lessons import Lessons, Prototypes
from pageshape.classifier.margins import joined
from pageshape.classifier.prediction import Prediction, Scores
from pageshape.classifier.profiles import Moments, Profile, TagCounts
from pageshape.classifier.stacking import Terms, softmax
from pageshape.classifier.state import Kind, LearnedState
from pageshape.classifier.tag_distance import TagDistance
from pageshape.classifier.vectors import Example, Vector, Vocabulary, to_example
from pageshape.errors import UsageError
from pageshape.features.arrays import Floats
from pageshape.features.page import PageFeatures
from pageshape.similarity import shapes, tfda

Input = PageFeatures | Example | Mapping[Any, float]
Labelled = tuple[Input, Hashable] | tuple[Input, Hashable, Hashable]
Score = TypeVar("Score", float, Floats)
METHODS = ("default", "tfda", "papers", "structure", "content", "tags")
# On the margins' scale, 0 is the boundary of a category, and 1 is well inside.
_MAX_MARGIN = 1.6  # so that a lesson on the same route is always nearer
_UNSURE_BELOW_MARGIN, _FITS_NONE_BELOW_MARGIN = -0.33, -0.7
_CLEAR_LEAD = 0.55  # over the next category; the rest of a site hardly ever overturns more
_SIZE_PENALTY = 0.06  # for each factor of e by which a category is larger than the mean
_MAX_IMPORTANCE, _IMPORTANCE_POWER = 16.0, 0.75  # of a rare category's page, against a common one's
_MAX_REPEATS = 20  # of one correction
_URL_DROPOUT = 0.2  # of replayed pages, because saved files have no URL
_UNSURE_UNTIL = 4  # labels
_PAPERS_ALPHA = 0.2  # Tombros and Ali found content best at four times the weight of TFDA
_PAPERS_SHARPNESS = 40.0
_TAGS_SHARPNESS = 10.0
_LEAST_COUNTEREXAMPLES = 10  # sketches, for a category to be scored by its examples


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
        A category with fewer labels is scored by regression on its pages, and not by its margin.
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
        self._tag_distance: TagDistance | None = None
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

    def learn_all(self, pages: Iterable[Labelled], passes: int = 3) -> None:
        """Learn pages that are all at hand, which is more accurate than one at a time.

        Parameters
        ----------
        pages
            Pairs of `x` and `y`. A third item is another category that would also be right.
        passes
            How often the margin learner sees each, in an order that is the same on every run.
        """
        order = [
            (number, to_example(x), y, next(iter(also), None)) for number, (x, y, *also) in enumerate(pages)
        ]
        for _, example, label, _ in order:
            self._count(example, label)
        rng = random.Random(0)
        for turn in range(passes):
            rng.shuffle(order)
            for number, example, label, also in order:
                # A page that comes with its site is shown alone in one pass of four, so that both ways work.
                shown = example.alone if example.alone and (number + turn) % 4 == 0 else example
                if turn == 0:
                    self._fit(shown, label, also)
                else:
                    shown = shown.without_url() if rng.random() < _URL_DROPOUT else shown
                    self._update_margins(self.state.vocabulary.vectors(shown), label, also)
            self.state.stacker.refit()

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
        state, tags = self.state, (x if isinstance(x, Scores) else to_example(x)).tags
        state.adapted[y] = state.adapted.get(y, Profile()).updated(tags, 1 - self.fading_factor)
        self._follow_profile(y)

    def set_adapted(self, adapted: Mapping[Any, Profile]) -> None:
        """Replace what self-assigned pages have added to each profile with `adapted`, by category."""
        known = set(self.categories)
        self.state.adapted = {name: one for name, one in adapted.items() if name in known}
        self._tag_distance = None

    def rename_category(self, old: Hashable, new: Hashable | None) -> None:
        """Call category `old` by the name `new`, merge it into `new` if that exists, or with None remove it."""
        self._check_known(old)
        self.state.rename_category(old, new)
        self._tag_distance = self._prototypes = None

    def profile(self, category: Hashable) -> Moments:
        """A category's `mean`, `deviation` and `tfda_weights` for each tag."""
        self._check_known(category)
        return self.state.from_labels(category) + self.state.adapted.get(category, Profile()).frequencies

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
            `default`; `structure` or `content` for one half; `tags` for its TFDA term alone; `tfda` or `papers`
            for the papers' rules.
        """
        check_method(method)
        if not self.categories:
            raise UsageError("the model has learned no category yet")
        if method not in ("tfda", "papers"):
            return self._combined(x if isinstance(x, Scores) else self.score_one(x), method)
        if isinstance(x, Scores):
            raise UsageError(f"the method {method} needs the page itself, and not its scores")
        return self._by_the_papers(to_example(x), method)

    def score_one(self, x: Input, in_site: Floats | None = None) -> Scores:
        """The costly half of `assess_one` for page `x`. Adapting does not change it, so a copy may work it out.

        `in_site` takes the place of the page's own margin scores: see `sites.SiteReader`.
        """
        example, state, trained = to_example(x), self.state, list(self.state.labelled)
        halves = state.vocabulary.vectors(example)
        alone = self.margin_scores(halves)
        if example.is_entry:
            alone += [state.kinds.get(name, Kind()).lean for name in trained]
        margins, ranked = alone if in_site is None else in_site, np.sort(joined(alone))
        by_lessons = None
        if (prototypes := self._fitted_prototypes()) is not None:
            margins = np.where(self._is_replaced, -2.0, margins)
            best = state.kinds.get(trained[int(joined(margins).argmax())], Kind()) if trained else Kind()
            by_lessons = prototypes.scores(
                example,
                halves,
                state.vocabulary,
                best.stands_alone and joined(margins).max() > 0,
                best.is_catch_all,
            )
        measures = sketches.of_measures(example, state.vocabulary, shapes.MEASURES)
        return Scores(
            example.tags,
            margins,
            state.centroids.distances(halves[1].text_part(example)),
            by_lessons,
            shapes.pack(trained, alone[0], measures),
            is_close=len(ranked) > 1 and bool(ranked[-1] - ranked[-2] < _CLEAR_LEAD),
        )

    def margin_scores(self, halves: tuple[Vector, Vector]) -> Floats:
        """The scores of the two vectors in `halves`, evened out between large and small categories."""
        state = self.state
        if not state.labelled:
            return np.zeros((2, 0))
        penalties = _size_penalties(
            tuple([one.frequencies.count for one in state.labelled.values()]), self.min_labels
        )
        return np.asarray(state.margins.by_category(halves, list(state.labelled)) - penalties)

    @property
    def tag_distance(self) -> TagDistance:
        """The TFDA term, for the categories that have a margin."""
        if self._tag_distance is None:
            state = self.state
            self._tag_distance = TagDistance(list(map(state.log_shares, state.labelled)), state.correlations)
        return self._tag_distance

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
            self._tag_distance = self._prototypes = None
        state.vocabulary.observe(example)
        state.margins.reserve(state.vocabulary.size)
        state.centroids.reserve(state.vocabulary.size, len(state.labelled))

    def _fit(self, example: Example, label: Hashable, also: Hashable = None) -> None:
        """Test, for the stacker; then train every term."""
        state, alone = self.state, example.alone or example
        halves, column = state.vocabulary.vectors(example), list(state.labelled).index(label)
        words, is_few_shot = halves[1].text_part(example), self._is_few_shot(label)
        if not is_few_shot and len(state.labelled) > 1 and also is None:
            terms = self._terms(example.tags, self.margin_scores(halves), state.centroids.distances(words))
            state.stacker.record(terms, column)
        if (before := state.labelled[label].log_shares).count:
            state.correlations.update(example.tags.log_shares - before.mean)
        state.labelled[label] = state.labelled[label].updated(example.tags)
        self._follow_profile(label)
        state.centroids.add(words, column)
        room = sketches.KEPT_WHILE_FEW_SHOT if is_few_shot else sketches.KEPT

        def sketch() -> Floats:
            vectors = halves if alone is example else state.vocabulary.vectors(alone)
            return sketches.sketch(alone, vectors, state.vocabulary)

        state.memory.remember(label, sketch, state.labelled[label].count, room)
        self._prototypes = None
        self._update_margins(halves, label, also)

    def _follow_profile(self, category: Hashable) -> None:
        if self._tag_distance and category in self.state.labelled:
            self._tag_distance.replace(
                list(self.state.labelled).index(category), self.state.log_shares(category)
            )

    def _update_margins(self, halves: tuple[Vector, Vector], label: Hashable, also: Hashable = None) -> None:
        counts = [profile.count for profile in self.state.labelled.values()]
        rarity = min(_MAX_IMPORTANCE, sum(counts) / len(counts) / self.state.labelled[label].count)
        self.state.margins.update(halves, label, also, self.C, rarity**_IMPORTANCE_POWER)

    def _is_few_shot(self, category: Hashable) -> bool:
        """Whether it has too few labels for a margin, or came too late to meet enough counter-examples."""
        late = 2 * self.state.pages_before[category] > self.state.trained_pages
        return late or self.state.labelled[category].count < self.min_labels

    def _terms(self, tags: TagCounts, margins: Floats, cosines: Floats) -> Terms:
        """Return the four terms for the categories that have a margin."""
        layout, wording = _as_distance(margins.clip(-2, _MAX_MARGIN))
        return Terms(layout, self.tag_distance.distances(tags.log_shares), wording, cosines)

    def _with_lessons(self, terms: Terms, by_lessons: Floats, shares: Floats) -> Terms:
        """Extend the terms to all categories, and let a category's lessons score it where they are nearer."""
        table, taught = np.ones((len(terms), len(by_lessons))), _as_distance(by_lessons)
        table[:, : len(terms.layout)] = terms
        own = Terms(*table)
        # A few pages make a poor profile and centroid, so those of the nearest margin stand in.
        best = int(np.argmin(shares @ self.state.stacker.halves(own)))
        tfda, cosine = (one[best] if len(terms.layout) else taught for one in (own.tfda, own.cosine))
        is_nearer = taught < shares @ (own.layout, own.wording)
        return Terms(*np.where(is_nearer, np.broadcast_arrays(taught, tfda, taught, cosine), table))

    def _combined(self, scores: Scores, method: str) -> Prediction:
        """The other half, which brings in the profiles and α as they are now."""
        stacker, alpha = self.state.stacker, self.structure_weight
        shares, terms = np.array([alpha, 1 - alpha]), self._terms(scores.tags, scores.margins, scores.cosines)
        if method == "tags":
            distances = np.pad(terms.tfda, (0, len(self.categories) - len(terms.tfda)), constant_values=1)
            return self._prediction(np.array([1.0, 0.0]), np.array([distances, distances]), _TAGS_SHARPNESS)
        if len(terms.layout) < len(self.categories) or scores.by_lessons is not None:
            by_lessons = (
                np.full(len(self.categories), -2.0) if scores.by_lessons is None else scores.by_lessons
            )
            terms = self._with_lessons(terms, by_lessons, shares)
        if method != "default":
            shares = np.array([method == "structure", method == "content"], float)
        found = self._prediction(shares, stacker.halves(terms), stacker.sharpness)
        learned = float(shares @ (terms.layout[found.nearest], terms.wording[found.nearest]))
        return replace(
            found,
            unsure=found.unsure or learned > _as_distance(_UNSURE_BELOW_MARGIN),
            fits_none=learned > _as_distance(_FITS_NONE_BELOW_MARGIN),
            is_close=scores.is_close,
            shape=scores.shape,
        )

    def _by_the_papers(self, example: Example, method: str) -> Prediction:
        halves, profiles = self.state.vocabulary.vectors(example), list(map(self.profile, self.categories))
        means, deviations = np.array([(one.mean, one.deviation) for one in profiles]).transpose(1, 0, 2)
        tags = tfda.distance(example.frequencies, means, tfda.category_weights(means, deviations))
        words = np.ones(len(profiles))
        if (prototypes := self._fitted_prototypes()) is not None:
            words -= prototypes.cosines(example, halves)
        words[: len(self.state.labelled)] = self.state.centroids.distances(halves[1].text_part(example))
        if method == "tfda":
            alpha, sharpness = 1.0, 2 / (float(tags.min()) + 1e-6)
        else:
            alpha, sharpness = _PAPERS_ALPHA, _PAPERS_SHARPNESS
            tags = np.log1p(tags) / np.log1p(tfda.MAX_DISTANCE)
        return self._prediction(np.array([alpha, 1 - alpha]), np.array([tags, words]), sharpness)

    def _prediction(self, shares: Floats, halves: Floats, sharpness: float) -> Prediction:
        categories, distances = self.categories, shares @ halves
        probabilities = softmax(-sharpness * distances)
        labels = self.state.trained_pages + len(self.state.lessons.lessons)
        is_untaught = len(categories) < 2 or labels < _UNSURE_UNTIL
        unsure = bool(is_untaught or probabilities.max() < self.unsure_below)
        return Prediction(categories, distances, halves[0], halves[1], probabilities, unsure)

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


@lru_cache(maxsize=4)
def _size_penalties(pages: tuple[int, ...], min_labels: int) -> Floats:
    sizes = np.log(np.array(pages) + min_labels)
    return np.asarray(_SIZE_PENALTY * (sizes - sizes.mean()).clip(-1.3, 1.3))


def _as_distance(margin: Score) -> Score:
    """Map a margin's score from 2 down to -2 onto a distance from 0 to 1."""
    return (2 - margin) / 4
