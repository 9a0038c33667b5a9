"""Which of a page's elements has which name. Each distinct name is read once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

import numpy as np

from pageshape.features.arrays import Array, Ints, Mask, expanded, numbered
from pageshape.features.parsed import ParsedPage
from pageshape.templates.class_names import (
    CLASSES,
    IDS,
    TEST_IDS,
    Name,
    Sort,
    classes_in,
    names_of,
    read_test_id,
)


class Naming:
    """A table of the page's names, and a list of their uses.

    Attributes
    ----------
    sorts, texts, forms, endings
        The fields of each `Name`.
    owners, used
        The element and the name of each use.
    first
        For each element, the one class that best stands for it.
    keys
        For each element, a number that it shares with those of the same class attribute, id and test id.
    """

    def __init__(self, page: ParsedPage) -> None:
        self._given = given = page.names
        self._test_ids: dict[int, Name] = {}
        for attribute in reversed(TEST_IDS):
            found = page.document.values(attribute)
            read = {value: read_test_id(attribute, value) for value in set(found.values())}
            self._test_ids |= {index: read[value] for index, value in found.items()}

        # A label is split only if it is a class attribute, since an id may hold spaces.
        in_use = np.bincount(given.class_of).nonzero()[0]
        written = [classes_in(given.labels[label]) for label in in_use.tolist()]
        classes, class_numbers = numbered(chain.from_iterable(written))
        identified = given.id_of.nonzero()[0]
        ids = map(given.labels.__getitem__, given.id_of.take(identified).tolist())
        names = [*map(CLASSES.__getitem__, classes), *map(IDS.__getitem__, ids), *self._test_ids.values()]
        sorts, *fields, self._words = zip(*names, strict=True)
        self.sorts: Ints = np.array(sorts)
        self.texts, self.forms, self.endings = np.array(fields, object)

        sizes = np.zeros(len(given.labels), np.int64)
        sizes[in_use] = list(map(len, written))
        members, classed = expanded(sizes, given.class_of)
        tested = np.array(list(self._test_ids), np.int64)
        self.owners: Ints = np.concatenate((classed, identified, tested))
        self.used: Ints = np.concatenate((class_numbers.take(members), np.arange(len(classes), len(names))))

        # A class's rank is its sort and then its place, so a label's least is the earliest of its most useful sort.
        # A label without classes keeps the place after the last, where the empty name is appended.
        count = len(class_numbers) + 1
        best = np.full(len(sizes), count * (Sort.USELESS + 1) - 1)
        ranks = self.sorts.take(class_numbers) * count + np.arange(count - 1)
        np.minimum.at(best, np.arange(len(sizes)).repeat(sizes), ranks)
        self.first: Ints = np.append(class_numbers, 0).take(best % count).take(given.class_of)

        self.keys: Ints = given.class_of * len(sizes) + given.id_of
        self.keys[tested] += numbered(one.ending for one in self._test_ids.values())[1] * len(sizes) ** 2

    def of(self, index: int) -> list[Name]:
        """Return one element's names, the most useful first."""
        labels, tested = self._given.labels, self._test_ids.get(index)
        classes, identifier = labels[self._given.class_of.item(index)], labels[self._given.id_of.item(index)]
        return names_of(classes, identifier, *([tested] if tested else []))

    def having(self, names: Mask | Array) -> Mask:
        """Mark the elements that have any of the marked names."""
        marks = np.zeros(len(self.first), dtype=bool)
        marks[self.owners[names.take(self.used)]] = True
        return marks

    def called(self, words: Iterable[str]) -> Mask:
        """Mark the elements that have any of these words in a stable name."""
        if not (found := self._by_word.keys() & words):
            return np.zeros(len(self.first), dtype=bool)
        names = np.zeros(len(self.sorts), dtype=bool)
        names[[name for word in found for name in self._by_word[word]]] = True
        return self.having(names)

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for name, words in enumerate(self._words):
            for word in words:
                found[word].append(name)
        return found
