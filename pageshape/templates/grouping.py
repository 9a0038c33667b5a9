"""Whether pages are of one template: an affinity between profiles, and clustering by it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from pageshape.features.arrays import Array, Floats, Ints, Mask, places_of
from pageshape.similarity import tfda
from pageshape.templates.marks import SOURCE_SHIFT, MarkSource
from pageshape.templates.profile import RARE, Profile, tag_moments

_KIND_WEIGHTS = {
    MarkSource.CLASS: 0.34,
    MarkSource.NESTING: 1.0,
    MarkSource.BARE: 0.77,
    MarkSource.ID: 1.6,
    MarkSource.SPINE: 0.7,
    MarkSource.PROSE: 0.15,
    MarkSource.FRAME: 0.28,
    MarkSource.FIELD: 1.9,
    MarkSource.LABEL: 0.35,
    MarkSource.HEAD: 0.95,
    MarkSource.HABIT: 1.7,
    MarkSource.URL_SHAPE: 0.48,
    MarkSource.URL_FOLDER: 1.25,
    MarkSource.URL_END: 0.43,
    MarkSource.URL_KEY: 1.1,
    MarkSource.URL_VALUE: 2.4,
}
# The surest joins are made first, so that doubtful ones are judged on profiles of several pages.
_THRESHOLDS = (4, 3, 2, 1, 0.5, *[0] * 12)
KNOWN_PAGES = 7.4  # a profile of more pages is hardly surer
_SAME_HABITS = 0.88  # a cosine, above what one other habit in three leaves
_NOVEL_MARKS = 3
_FRAME_ONLY = 0.5  # added to a cosine's products, so that two pages with nothing but the frame are alike
_IS_STRUCTURE = ~np.isin(
    list(MarkSource),
    (MarkSource.PROSE, MarkSource.LABEL, MarkSource.URL_FOLDER, MarkSource.URL_END, MarkSource.SELECTOR),
)
_TAG_EPSILON, _TAG_FLOOR = 0.05, 0.02  # the floor lets a tag that a template never has count too


class _Vector:
    """Ascending marks with their weights."""

    def __init__(self, marks: Array, values: Array) -> None:
        self.marks, self.values, self.size = marks, values, len(marks)
        self.norm = math.sqrt(float(values @ values) + _FRAME_ONLY)

    def cosines(self, others: Sequence[_Vector]) -> Floats:
        products: Array = np.zeros(len(others))
        if others and self.size:
            marks, values = (
                np.concatenate(list(map(attrgetter(name), others))) for name in ("marks", "values")
            )
            places = self.marks.searchsorted(marks).clip(max=self.size - 1)
            owners = np.arange(len(others)).repeat([one.size for one in others])
            products = np.bincount(
                owners, (self.marks[places] == marks) * self.values[places] * values, len(others)
            )
        result: Floats = (products + _FRAME_ONLY) / self.norm / np.array([one.norm for one in others])
        return result


class Outline(NamedTuple):
    habits: _Vector
    markup: _Vector


@dataclass(frozen=True)
class Grouper:
    """Two profiles are of one template when their affinity is positive.

    What tells templates apart is a mark that one always has and the other never has. Each profile weighs
    its marks as TFDA weighs tags, by mean over deviation, so the marks that come and go with the content
    fade as it grows. What joins them is a shared mark that few of the site's other templates have, which
    leaves out the frame. URLs count in the same two ways, but cannot part pages whose markup agrees.

    docs/results.md says how the numbers were chosen.

    Parameters
    ----------
    epsilon
        TFDA's ε for marks. None gives marks and tags no TFDA weights.
    lone
        The weight of a mark that only one page of the site has.
    shared_frame
        The weight of the frame's marks, when two profiles share them.
    rarity, many
        The power by which a shared mark fades with the number of other templates that have it, up to `many`.
    slight
        The difference in markup up to which each mark counts in full. Beyond it they count less and less.
    kinship
        The cosine of their markup, frame and all, from which pages may be of one application.
    heavy
        The weight of all a profile's marks, above which differences count as a share of it.
    text, same_url
        The share of prose that makes a page a text, and the difference in URLs below which two are alike.
    sections
        How far two texts count as alike whatever their URLs, as in a manual's folders.
    url_gate
        The difference in markup at which a difference in URLs counts by half.
    bias, texts, shared, cosine, shared_url
        The terms that join.
    lesser, greater, tags, url, evidence
        The terms that part: the lesser and the greater of the two sides' own marks, the TFDA distance
        of the tags, the URLs' own marks, and the number of pages that bear the difference out.
    """

    kinds: Mapping[MarkSource, float] = field(default_factory=lambda: _KIND_WEIGHTS)
    epsilon: float | None = 0.13
    lone: float = 0.45
    shared_frame: float = 0.08
    rarity: float = 0.66
    slight: float = 2.9
    many: float = 12.0
    same_url: float = 0.5
    text: float = 0.6
    kinship: float = 0.3
    sections: float = 0.5
    heavy: float = 100.0
    url_gate: float = 2.9
    bias: float = -0.7
    texts: float = 1.0
    shared: float = 0.75
    cosine: float = 3.4
    shared_url: float = 2.3
    lesser: float = 1.2
    greater: float = 0.95
    tags: float = 3.0
    url: float = 1.45
    evidence: float = 1.65

    def outline(self, profile: Profile) -> Outline:
        """Return the weighted marks by which `kin` tells whether a page may be of this template."""
        marks, shares = profile.usual(range(MarkSource.HABIT + 1))
        values = (shares * np.sqrt(self.kind_weights)[marks >> SOURCE_SHIFT]).astype(np.float32)
        marks, split = marks.astype(np.int32), marks.searchsorted(MarkSource.HABIT << SOURCE_SHIFT)
        return Outline(_Vector(marks[split:], values[split:]), _Vector(marks[:split], values[:split]))

    def kin(self, page: Outline, templates: Sequence[Outline]) -> dict[int, float]:
        """Return the places of the templates that may be of the page's application, with their markup's cosine."""
        alike = places_of(page.habits.cosines([one.habits for one in templates]) > _SAME_HABITS)
        shared = page.markup.cosines([templates[index].markup for index in alike.tolist()])
        is_kin = shared >= self.kinship
        return dict(zip(alike[is_kin].tolist(), shared[is_kin].tolist(), strict=True))

    def group(self, pages: Sequence[Profile]) -> Ints:
        """Return a group's number for each page, whatever order they are in.

        A site may run several applications, each with a frame of its own, so each is grouped apart.
        """
        rows = len(pages)
        families = _components(self._have_same_habits(pages, rows) & self._share_markup(pages, rows))
        labels = np.zeros(len(pages), np.int64)
        for family in range(families.max() + 1):
            indices = places_of(families == family).tolist()
            labels[indices] = labels.max() + 1 + self._group_family([pages[index] for index in indices])
        return labels

    def _have_same_habits(self, profiles: Sequence[Profile], rows: int) -> Mask:
        return (
            MarkTable(self, profiles, rows, range(MarkSource.HABIT, MarkSource.HABIT + 1)).plain_cosines()
            > _SAME_HABITS
        )

    def _share_markup(self, profiles: Sequence[Profile], rows: int) -> Mask:
        return MarkTable(self, profiles, rows, range(MarkSource.HABIT)).plain_cosines() >= self.kinship

    def _group_family(self, groups: list[Profile]) -> Ints:
        labels, affinities = np.arange(len(groups)), None
        for threshold in _THRESHOLDS:
            if len(groups) == 1:
                break
            if affinities is None:
                affinities = self.affinities(groups, len(groups))
                np.fill_diagonal(affinities, -np.inf)
            best = affinities.max(axis=1, keepdims=True)
            joined = _components((affinities > threshold) & (affinities >= best - 1e-3))
            if joined.max() + 1 < len(groups):
                members = (places_of(joined == number) for number in range(joined.max() + 1))
                groups = [Profile.total([groups[index] for index in indices]) for indices in members]
                labels, affinities = joined[labels], None
            elif threshold == 0:
                break
        return labels

    def affinities(self, profiles: Sequence[Profile], rows: int) -> Floats:
        """Return the affinity of each of the first `rows` profiles with all of them."""
        table = MarkTable(self, profiles, rows)
        ours, theirs, shared = table.compare(table.kinds < MarkSource.URL_SHAPE)
        our_url, their_url, shared_url = table.compare(table.kinds >= MarkSource.URL_SHAPE)
        sizes = np.maximum(table.sizes / self.heavy, 1)
        ours, theirs = (one / np.minimum(sizes[:rows, None], sizes) for one in (ours, theirs))
        gate = (ours + theirs) / (ours + theirs + self.url_gate)
        fewer_pages = np.minimum(table.pages[:rows, None], table.pages)
        joining = self.shared * np.log1p(shared) + self.cosine * table.cosines()
        joining += self.shared_url * np.log1p(shared_url)
        parting = self.lesser * np.log1p(np.minimum(ours, theirs) / self.slight)
        parting += self.greater * np.log1p(np.maximum(ours, theirs) / self.slight)
        parting += self.tags * self._tag_distances(profiles, table.pages, rows)
        parting += self.url * gate * np.log1p(our_url + their_url)
        # Texts fall into sorts by what their authors used, so among them more pages prove little.
        like_texts = self._like_texts(table.prose_shares(), our_url + their_url)
        joining += self.texts * like_texts
        parting += self.evidence * (1 - like_texts) * np.log(np.minimum(fewer_pages, KNOWN_PAGES))
        result: Floats = self.bias + joining - parting
        return result

    def tag_weights(self, mean: Floats, deviation: Floats) -> Floats:
        if self.epsilon is None:
            return tfda.normalised((mean > 0).astype(float))
        return tfda.category_weights(mean + _TAG_FLOOR * (mean > 0).any(axis=0), deviation, _TAG_EPSILON)

    @cached_property
    def kind_weights(self) -> Floats:
        return np.array([self.kinds.get(kind, 0.0) for kind in MarkSource])

    def _like_texts(self, prose_shares: Floats, url_differences: Floats) -> Floats:
        """Score each pair from 0 to 1: one is a text and their URLs have one shape, or both are texts."""
        prose = np.minimum(prose_shares / self.text, 1)
        first = prose[: len(url_differences), None]
        at_like_urls = np.maximum(first, prose) / (1 + url_differences / self.same_url)
        result: Floats = np.maximum(at_like_urls, self.sections * np.minimum(first, prose))
        return result

    def _tag_distances(self, profiles: Sequence[Profile], pages: Floats, rows: int) -> Floats:
        """Return the root of the TFDA distance, taken with each side's weights in turn."""
        mean, deviation = tag_moments(np.array([profile.tag_sums for profile in profiles]), pages)
        weights = self.tag_weights(mean, deviation)
        # Σ w · (a - b)² for every pair, with the first one's weights, written out as products of matrices.
        weighted = weights * mean
        squares = (weighted * mean).sum(axis=1)[:, None] - 2 * weighted @ mean.T + weights @ (mean**2).T
        distances: Floats = np.sqrt(np.maximum(squares + squares.T, 0)[:rows] / 2)
        return distances


GROUPER = Grouper()


def is_typical(page: Profile, template: Profile) -> bool:
    """Return True if a page has all that the template nearly always has, and little structure that it lacks."""
    if template.pages < KNOWN_PAGES:
        return False
    places = np.minimum(template.marks.searchsorted(page.marks), len(template.marks) - 1)
    shares = template.shares[places] * (template.marks[places] == page.marks)  # of the page's own marks
    if np.count_nonzero(shares >= 1 - RARE) != template.constant_marks:
        return False
    return bool(np.count_nonzero(_IS_STRUCTURE[page.marks[shares < RARE] >> SOURCE_SHIFT]) <= _NOVEL_MARKS)


def _components(links: Mask) -> Ints:
    """Number the groups that these links make, whichever way they point."""
    first, second = np.nonzero(links | links.T)
    labels = np.arange(len(links))
    while (labels[first] != labels[second]).any():
        np.minimum.at(labels, first, labels[second])
    return np.unique(labels, return_inverse=True)[1]


class MarkTable:
    """All the profiles' marks of some `kinds` in flat arrays, with an entry for each mark of each profile.

    Results have a row for each of the first `rows` profiles, and a column for every profile.
    """

    def __init__(
        self,
        grouper: Grouper,
        profiles: Sequence[Profile],
        rows: int,
        kinds: range = range(MarkSource.SELECTOR),
    ) -> None:
        self._grouper, self._rows = grouper, rows
        self.pages = np.array([profile.pages for profile in profiles], float)
        marks, shares = zip(*(profile.usual(kinds) for profile in profiles), strict=True)
        self._owners = np.repeat(np.arange(len(profiles)), list(map(len, marks)))
        self._shares, all_marks = np.concatenate(shares), np.concatenate(marks)
        self.kinds = all_marks >> SOURCE_SHIFT
        _, self._columns = np.unique(all_marks, return_inverse=True)
        # Only a mark that one of the rows has, and another profile too, adds to a product.
        self._is_shared = (self._by_mark(self._owners < rows) > 0) & (self._by_mark(None) > 1)

    @cached_property
    def _weights(self) -> Floats:
        is_lone = self._by_mark(self._shares * self.pages[self._owners]) < 1.5
        weights: Floats = self._grouper.kind_weights[self.kinds] * np.where(is_lone, self._grouper.lone, 1)
        return weights

    @property
    def sizes(self) -> Array:
        return np.bincount(self._owners, self._shares * self._weights, len(self.pages))

    def compare(self, chosen: Mask) -> tuple[Floats, Floats, Floats]:
        """Return, for each pair, what the first has and the second lacks, the reverse, and what they share."""
        grouper, shares, rows = self._grouper, self._shares, self._rows
        steadiness: Floats = np.ones(len(shares))
        if grouper.epsilon is not None:
            # TFDA's 1 / (deviation + ε), scaled to be 1 for a mark that never varies.
            steadiness = grouper.epsilon / (np.sqrt(shares * (1 - shares)) + grouper.epsilon)
        always, ever = shares * steadiness * self._weights, 1 - (1 - shares) * steadiness
        others = np.clip(self._by_mark(shares) - 1, 1, grouper.many)
        telling = np.where(
            (self.kinds == MarkSource.FRAME) | (self.kinds == MarkSource.HABIT), grouper.shared_frame, 1.0
        )
        in_common = shares * np.sqrt(self._weights * telling / others**grouper.rarity)
        totals = np.bincount(self._owners, always * chosen, len(self.pages))
        always, ever, in_common = self._matrices(chosen, always, ever, in_common)
        return (
            np.maximum(totals[:rows, None] - always[:rows] @ ever.T, 0),
            np.maximum(totals - ever[:rows] @ always.T, 0),
            in_common[:rows] @ in_common.T,
        )

    def prose_shares(self) -> Floats:
        """Return how much of each profile's markup outside its frame is in an author's text."""
        prose, all_of_it = (
            np.bincount(self._owners, self._shares * chosen, len(self.pages))
            for chosen in (self.kinds == MarkSource.PROSE, self.kinds <= MarkSource.PROSE)
        )
        return prose / np.maximum(all_of_it, 1)

    def plain_cosines(self) -> Floats:
        return self._cosines(self._shares * np.sqrt(self._grouper.kind_weights)[self.kinds])

    def cosines(self) -> Floats:
        """Return the cosines of the markup, with each mark weighted by its rarity in the site."""
        chosen, votes = self.kinds < MarkSource.URL_SHAPE, np.sqrt(self.pages)
        frequency = self._by_mark(self._shares * votes[self._owners]) / (votes.sum() + 0.5)
        return self._cosines(self._shares * np.sqrt(self._weights * -np.log(frequency)) * chosen)

    def _cosines(self, values: Floats) -> Floats:
        norms = np.sqrt(np.bincount(self._owners, values**2, len(self.pages)) + _FRAME_ONLY)
        (matrix,) = self._matrices(values > 0, values)
        result: Floats = (matrix[: self._rows] @ matrix.T + _FRAME_ONLY) / norms[: self._rows, None] / norms
        return result

    def _by_mark(self, values: Array | None) -> Array:
        """For each entry, the sum over all the entries of its mark, or with None their number."""
        return np.bincount(self._columns, values)[self._columns]

    def _matrices(self, chosen: Mask, *values: Floats) -> Array:
        """For each of `values`, a row a profile and a column for each chosen mark that is shared."""
        entries = places_of(chosen & self._is_shared)
        is_used = np.bincount(self._columns[entries], minlength=1) > 0
        columns = (np.cumsum(is_used) - 1)[self._columns[entries]]
        matrices = np.zeros((len(values), len(self.pages), is_used.sum()), np.float32)
        matrices[:, self._owners[entries], columns] = [one[entries] for one in values]
        return matrices
