"""Labels that are kept one by one beside the margins, so that each is cheap to add and can be taken back exactly.

A lesson reaches a page in one of two ways. A page in the same frame as the labelled one (the same site, or
the same software) resembles it whatever its kind, so it is reached only if it looks like the same route.
Any other page is scored by ridge regression, with the category's lessons as its examples, and the other lessons and
the sketches in the model's memory as counter-examples.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pageshape.classifier import sketches
from pageshape.classifier.profiles import Moments
from pageshape.classifier.sketches import Memory, project, unpacked
from pageshape.classifier.vectors import Example, Vector, Vocabulary
from pageshape.features.arrays import Array, Floats, Mask

# The parts of a lesson's `portrait`.
_SKETCH, _TEXT, _FRAME, _MARKUP, _URL, _SITE, _MEASURES = (
    slice(*ends) for ends in pairwise((0, 4096, 5120, 6144, 6656, 6912, 6915, 7168))
)
_FRAME_BLOCKS = {"names": 0.5, "control": 0.5}
# The cosine from which two pages share a frame: on one site, and elsewhere.
_SAME_FRAME_ON_SITE, _SAME_FRAME = 0.05, 0.22
_SAME_FRAME_AMONG_MANY, _MANY_SITES = 0.6, 4  # where one lesson's frame is a small part of the prototype
# The shares of a likeness, which tells whether two pages in one frame are of one route.
_MARKUP_BLOCKS = {
    "declared": 0.1,
    "cues": 0.12,
    "nesting": 0.12,
    "fields": 0.08,
    "phrases": 0.04,
    "main_names": 0.04,
}
_URL_BLOCKS = {"url": 0.12, "url_grams": 0.1}
_MEASURES_SHARE = 0.28
_LEAST_URL = 0.35  # likeness: many sites give the pages of a route URLs that have nothing in common
_SAME_ROUTE = 0.78  # a likeness that 1% of pairs from two routes reach
_ROUTE_GAIN = 24.0  # the score's slope from there
_SAME_PAGE = 0.84  # likeness
_MAX_BY_REGRESSION = 1.8  # so that a lesson on the same route is always nearer
# From the regression, where a lesson is 1 and the usual page 0, to a margin's score.
_OFFSET, _GAIN = -2.3, 12.0
_SAME_FRAME_DISCOUNT = 0.4  # multiplies the gain if one of the category's lessons shares the page's frame
_KNOWN_KIND_DISCOUNT = 0.4  # multiplies the gain if a margin already knows the category


@dataclass(frozen=True, eq=False)
class Lesson:
    """What is kept of one labelled page. With an empty `portrait` it reaches no other."""

    frequencies: Floats
    portrait: Array

    @classmethod
    def of(cls, example: Example, vocabulary: Vocabulary) -> Lesson:
        halves = vocabulary.vectors(example)
        markup, url, measures = _route(example, vocabulary)
        parts = (
            sketches.sketch(example, halves, vocabulary),
            _text(example, halves),
            _frame(example, vocabulary),
            markup,
            url,
        )
        portrait = (sketches.packed(np.concatenate(parts)), _site(example), sketches.packed(measures))
        return cls(example.frequencies, np.concatenate(portrait))

    def confined(self) -> Lesson:
        return Lesson(self.frequencies, self.portrait[:0])

    def to_bytes(self) -> bytes:
        return self.frequencies.astype("<f8").tobytes() + self.portrait.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Lesson:
        """Raises ValueError if the data is damaged."""
        frequencies = np.frombuffer(data, "<f8", len(Moments().mean))
        portrait = np.frombuffer(data[frequencies.nbytes :], np.int8)
        if len(portrait) not in (0, _MEASURES.stop):
            raise ValueError("a lesson has the wrong size")
        return cls(frequencies, portrait)


@dataclass(frozen=True, eq=False)
class Lessons:
    categories: tuple[Hashable, ...] = ()
    lessons: tuple[Lesson, ...] = ()

    def __add__(self, other: Lessons) -> Lessons:
        return Lessons(self.categories + other.categories, self.lessons + other.lessons)

    def renamed(self, old: Hashable, new: Hashable | None) -> Lessons:
        kept = [i for i, name in enumerate(self.categories) if name != old or new is not None]
        names = tuple(new if self.categories[i] == old else self.categories[i] for i in kept)
        return Lessons(names, tuple(self.lessons[i] for i in kept))

    @cached_property
    def profiles(self) -> dict[Hashable, Moments]:
        found: dict[Hashable, list[Floats]] = {}
        for category, lesson in zip(self.categories, self.lessons, strict=True):
            found.setdefault(category, []).append(lesson.frequencies)
        return {category: Moments.of(np.array(rows)) for category, rows in found.items()}


class Prototypes:
    """Scores on the margins' scale, from the lessons and from the sketches of categories with too few labels.

    Parameters
    ----------
    categories
        All of the model's, in the order of its scores.
    remembered
        The sketches of the few-shot categories.
    with_margin
        The categories that a margin scores too.
    """

    def __init__(
        self,
        categories: Sequence[Hashable],
        lessons: Lessons,
        remembered: Mapping[Hashable, Sequence[Array]],
        with_margin: Collection[Hashable],
        memory: Memory,
    ) -> None:
        column = {name: index for index, name in enumerate(categories)}
        reaching = [
            pair for pair in zip(lessons.categories, lessons.lessons, strict=True) if len(pair[1].portrait)
        ]
        self._owners = np.array([column[name] for name, _ in reaching], np.intp)
        self._portraits = np.array([one.portrait for _, one in reaching], np.int8).reshape(-1, _MEASURES.stop)
        self._frames = unpacked(self._portraits[:, _FRAME])
        self._width = len(categories)
        sites = Counter(
            owner for owner, _ in set(zip(self._owners, map(bytes, self._portraits[:, _SITE]), strict=True))
        )
        is_broad = np.array([sites[owner] >= _MANY_SITES for owner in self._owners], bool)
        self._same_frame = np.where(is_broad, _SAME_FRAME_AMONG_MANY, _SAME_FRAME)
        self._has_margin = np.array([name in with_margin for name in categories])
        rows = [(column[name], one, -1) for name, kept in remembered.items() for one in kept]
        for owner in dict.fromkeys(self._owners.tolist()):
            own = np.flatnonzero(self._owners == owner)
            chosen = own[:: 1 + len(own) // sketches.KEPT_WHILE_FEW_SHOT].tolist()
            rows += [(owner, self._portraits[lesson, _SKETCH], lesson) for lesson in chosen]
        # For each example of the regression: its category's column, and its lesson or -1.
        self._columns, self._lessons = (np.array([row[part] for row in rows], np.intp) for part in (0, 2))
        if rows:
            self._fit(unpacked(np.array([row[1] for row in rows])), memory.background(without=remembered))

    def _fit(self, examples: Array, background: sketches.Background) -> None:
        """Work out the weights whose product with a page is the part that each example has in predicting it."""
        self._centre, residuals = background.centre, background.residuals(examples)
        kernel = residuals @ (examples - self._centre).T + sketches.RIDGE * np.eye(
            len(examples), dtype=np.float32
        )
        self._weights = np.linalg.solve(kernel, residuals)
        self._by_category = (self._columns == np.arange(self._width)[:, None]).astype(
            np.float32
        ) @ self._weights

    def __len__(self) -> int:
        return len(self._columns)

    def scores(
        self,
        example: Example,
        halves: tuple[Vector, Vector],
        vocabulary: Vocabulary,
        stands_alone: bool,
        is_catch_all: bool,
    ) -> Floats:
        """Return a score for each category, from -2 (far, or it has no examples) to 2.

        A page of a kind that `stands_alone` shares its route with other kinds, so that says less of it.
        One of a kind that `is_catch_all` is of a lesson's route only if their URLs are alike too.
        """
        page = sketches.sketch(example, halves, vocabulary).astype(np.float32) - self._centre
        fitted = self._by_category @ page * np.where(self._has_margin, _KNOWN_KIND_DISCOUNT, 1)
        kin, likeness = self._compare(
            example, vocabulary, 0 if is_catch_all and example.origin else _LEAST_URL
        )
        if kin.any():
            others = np.flatnonzero(
                np.isin(self._columns, self._owners[kin]) & ~np.append(kin, False)[self._lessons]
            )
            without_kin = np.bincount(self._columns[others], self._weights[others] @ page, self._width)
            discount = _SAME_FRAME_DISCOUNT * np.where(self._has_margin, _KNOWN_KIND_DISCOUNT, 1)
            fitted[self._owners[kin]] = (discount * without_kin)[self._owners[kin]]
        scores = np.full(self._width, -2.0)
        bounded = _MAX_BY_REGRESSION * np.tanh((_OFFSET + _GAIN * fitted) / _MAX_BY_REGRESSION)
        scores[self._columns] = bounded[self._columns]
        near = likeness >= (_SAME_PAGE if stands_alone else _SAME_ROUTE)
        by_route = np.minimum(_ROUTE_GAIN * (likeness - _SAME_ROUTE), 1.9 + 0.1 * likeness).clip(max=2)
        # Where a margin knows the category, a page that it surely puts elsewhere is of a neighbouring route.
        by_route[self._has_margin[self._owners[kin]] & (likeness < _SAME_PAGE)] *= _KNOWN_KIND_DISCOUNT
        np.maximum.at(scores, self._owners[kin][near], by_route[near])
        return scores

    def cosines(self, example: Example, halves: tuple[Vector, Vector]) -> Floats:
        """Between the page's words and the mean of each category's lessons."""
        found: Floats = self._text_means @ _text(example, halves)
        return found.clip(0, 1)

    @cached_property
    def _text_means(self) -> Array:
        sums = np.zeros((self._width, _TEXT.stop - _TEXT.start))
        np.add.at(sums, self._owners, self._portraits[:, _TEXT])
        return np.asarray(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9))

    @cached_property
    def _routes(self) -> list[Array]:
        return [unpacked(self._portraits[:, part]) for part in (_MARKUP, _URL, _MEASURES)]

    def _compare(self, example: Example, vocabulary: Vocabulary, least_url: float) -> tuple[Mask, Floats]:
        """Which lessons share the page's frame, and its likeness to each of those."""
        if not len(self._owners):
            return np.zeros(0, bool), np.zeros(0)
        frame = _frame(example, vocabulary).astype(np.float32)
        on_site = (self._portraits[:, _SITE] == _site(example)).all(axis=1) & bool(example.site)
        kin: Mask = self._frames @ frame >= np.where(on_site, _SAME_FRAME_ON_SITE, self._same_frame)
        has_frame = bool(frame.any())
        kin = kin if has_frame else np.count_nonzero(self._frames, axis=1) == 0
        if not kin.any():
            return kin, np.zeros(0)
        own = [part.astype(np.float32) for part in _route(example, vocabulary)]
        markup, url, measures = ((theirs @ ours)[kin] for theirs, ours in zip(self._routes, own, strict=True))
        gaps = np.einsum("ij,ij->i", self._routes[2], self._routes[2])[kin] - 2 * measures + own[2] @ own[2]
        likeness = (
            sum(_MARKUP_BLOCKS.values()) * markup
            + sum(_URL_BLOCKS.values()) * np.maximum(url, least_url)
            + _MEASURES_SHARE * np.exp(-2 * gaps)
        )
        if not has_frame:  # then only a copy is known to belong with it
            kin[kin], likeness = likeness >= _SAME_PAGE, likeness[likeness >= _SAME_PAGE]
        return kin, likeness


def _unit(ids: Array, values: Array, part: slice) -> Floats:
    projected = project(ids, values, part.stop - part.start)
    return projected / max(float(np.linalg.norm(projected)), 1e-9)


def _text(example: Example, halves: tuple[Vector, Vector]) -> Floats:
    words = halves[1].text_part(example)
    return _unit(words.ids, words.values, _TEXT)


def _site(example: Example) -> Array:
    return np.array([example.site], "<i8").view(np.int8)[: _SITE.stop - _SITE.start]


def _frame(example: Example, vocabulary: Vocabulary) -> Floats:
    return _unit(*vocabulary.weighted(example, _FRAME_BLOCKS), _FRAME)


def _route(example: Example, vocabulary: Vocabulary) -> tuple[Floats, Floats, Floats]:
    """What tells a site's routes apart: some of the markup, the URL, and the measures."""
    measures = sketches.of_measures(example, vocabulary, _MEASURES.stop - _MEASURES.start)
    markup = _unit(*vocabulary.weighted(example, _MARKUP_BLOCKS), _MARKUP)
    return markup, _unit(*vocabulary.weighted(example, _URL_BLOCKS), _URL), measures
