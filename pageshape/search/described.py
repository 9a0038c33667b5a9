"""Which of the starter's categories some words describe: naive Bayes over the examples in described.toml."""

from __future__ import annotations

import math
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import pairwise

from pageshape.search import vocabulary as known
from pageshape.search.tokens import FILLER, phrase_key

_TOPIC = "topic"
_STEM = 5  # letters
# These were chosen by learning from one writer's examples, and testing on another's.
_SMOOTHING = 0.03
_UNKNOWN, _SHORT = (
    1.0,
    4.0,
)  # evidence for a topic: of each word that no example has, and of being a single word
_USED, _TYPICAL = 2, 4  # examples of one category that have a word
_SENTENCE = 6  # words, beyond which the filler tells something too
_COMMON = 8  # examples, that have a word which typos are corrected to

Key = tuple[str, ...]


@dataclass(frozen=True)
class Guess:
    name: str
    confidence: float
    is_example: bool  # these very words are listed


@dataclass(frozen=True)
class _Examples:
    names: dict[Key, str]
    counts: dict[str, Counter[str]]  # of the features, by category
    features: Counter[str]


@cache
def _examples() -> _Examples:
    listed = tomllib.loads(resources.files(__package__).joinpath("described.toml").read_text("utf-8"))
    named = (pair for table in (known.CATEGORIES, known.NARROWER) for pair in table.items())
    pairs = [(phrase_key(one), name) for name, text in listed.items() for one in text.split(";")]
    pairs += [
        (phrase_key(one), names[0]) for names, text in named if len(names) == 1 for one in text.split(",")
    ]
    features: dict[str, list[str]] = {name: [] for name in listed}
    for key, name in pairs:
        features[name] += _features(key)
    every = Counter(one for own in features.values() for one in own)
    return _Examples(dict(pairs), {name: Counter(own) for name, own in features.items()}, every)


def _features(words: Key) -> set[str]:
    return {
        *words,
        *(f"{word[:_STEM]}*" for word in words if len(word) >= _STEM),
        *map(" ".join, pairwise(words)),
    }


def guess(text: str) -> Guess | None:
    """Return None if the words are likelier to be a topic.

    >>> guess("how much does a membership cost").name, guess("volcanoes of iceland")
    ('pricing', None)
    """
    examples, words = _examples(), phrase_key(text)
    if name := examples.names.get(words) or examples.names.get(tuple(one for one in words if one != "page")):
        return None if name == _TOPIC else Guess(name, 1.0, True)
    if not (seen := [one for one in _features(words) if one in examples.features]):
        return None
    scores = {}
    for name, counts in examples.counts.items():
        whole = counts.total() + _SMOOTHING * len(examples.features)
        # The features overlap, so their evidence is not added up in full.
        scores[name] = sum(math.log((counts[one] + _SMOOTHING) / whole) for one in seen) / math.sqrt(
            len(seen)
        )
    scores[_TOPIC] += _UNKNOWN * sum(word not in examples.features for word in words) + _SHORT / len(words)
    best = max(scores, key=scores.__getitem__)
    confidence = 1 / sum(math.exp(score - scores[best]) for score in scores.values())
    return Guess(best, confidence, False) if best != _TOPIC and _are_telling(words, best) else None


def _are_telling(words: Key, name: str) -> bool:
    """A thing that some example happens to name, such as a hotel, does not describe that example's category.

    So one word has to be typical of the category, and in a short query all have to be used for it.
    """
    own, every = _examples().counts[name], _examples().features
    meant = [word for word in words if word not in FILLER or len(words) > _SENTENCE]
    forms = [(word, f"{word[:_STEM]}*") for word in meant]
    uses = [max(own[form] for form in pair) for pair in forms]
    if len(meant) <= 3 and sum(one >= _USED for one in uses) < min(2, len(meant) or 1):
        return False
    typical = (one for one in _features(words) if not FILLER.issuperset(one.split()))
    return len(meant) > 3 or any(own[one] >= max(_TYPICAL, every[one] / 3) for one in typical)


def has_word(word: str) -> bool:
    return known.singular(word) in _examples().features


def common_words() -> set[str]:
    return {
        one
        for one, count in _examples().features.items()
        if count >= _COMMON and one.isalpha() and len(one) > _STEM
    }
