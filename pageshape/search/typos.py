"""Correcting slips in the words that a search knows."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import TYPE_CHECKING

from rapidfuzz.distance import OSA

from pageshape.search import described, looks
from pageshape.search import vocabulary as known
from pageshape.search.rewriting import meant_by
from pageshape.search.tokens import Phrases
from pageshape.store import fulltext
from pageshape.store.connection import Store

if TYPE_CHECKING:  # most searches need no model, and should not wait for it
    from pageshape.classifier.vectors import Vocabulary


_LEAST_LETTERS, _LETTERS_FOR_TWO_SLIPS = 4, 9


def corrections(unknown: Iterable[str], phrases: Phrases, is_word: Callable[[str], bool]) -> dict[str, str]:
    """`is_word` tells whether something is a word in its own right. It is asked last, as it may be slow."""
    named = {word for key, (kind, _) in phrases.items() if kind != "word" for word in key} | looks.words()
    plain = {*known.FILLER, "website", "layout"}
    found = {}
    for word in unknown:
        if len(word) >= _LEAST_LETTERS and word.isalpha():
            english = (
                _nearest(word, words) for words in (named, described.common_words(), plain) if word.isascii()
            )
            meant = next(filter(None, english), None) or meant_by(word)
            meant = None if meant == word else meant
            is_swap = len(word) > _LEAST_LETTERS + 1 and sorted(word) == sorted(meant or "")
            if (
                meant
                and known.singular(word) not in named
                and (is_swap or not (described.has_word(word) or is_word(word)))
            ):
                found[word] = meant
    return found


def _nearest(word: str, words: Collection[str]) -> str | None:
    """The first letter is rarely the slip, and two letters swapped is the likeliest."""
    most = 1 + (len(word) >= _LETTERS_FOR_TWO_SLIPS)
    spellings = (
        one for other in words if other[0] == word[0] and len(other) >= 4 for one in (other, _plural(other))
    )
    near = [
        (slips, sorted(one) != sorted(word), -len(one), one)
        for one in spellings
        if (slips := OSA.distance(word, one)) <= most
    ]
    return min(near)[-1] if near else None


def _plural(word: str) -> str:
    return re.sub(r"(?<=[^aeiou])y$", "ie", word) + "s"


def corrected(text: str, found: dict[str, str]) -> str:
    return re.sub(r"(?<![\w/.:])\w+(?![\w/:])", lambda word: found.get(word[0].lower(), word[0]), text)


def is_in_use(store: Store, word: str) -> bool:
    """A slip can be in one stored page too."""
    from pageshape.classifier import telling

    return fulltext.pages_with_word(store, word, 3) >= 3 or telling.is_known(word, _starter_vocabulary())


@cache
def _starter_vocabulary() -> Vocabulary:
    from pageshape.classifier import serialization

    return serialization.load(serialization.starter_bytes()).state.vocabulary
