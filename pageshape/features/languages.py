"""Stop words, and which language a page is in."""

from __future__ import annotations

import tomllib
from collections import Counter
from collections.abc import Sequence
from importlib import resources

_LISTS = tomllib.loads(resources.files(__package__).joinpath("stop_words.toml").read_text("utf-8"))
STOP_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}
_TELLING = frozenset(word for words in STOP_WORDS.values() for word in words if len(word) > 1)


def language_of(declared: str, words: Sequence[str]) -> str:
    """The declared language, unless the words clearly say otherwise. Empty if nothing tells.

    >>> language_of("en-US", "das ist nicht der Text und wir sind auch nicht die".split())
    'de'
    """
    code = declared.strip().lower().replace("_", "-").partition("-")[0]
    code = {"nb": "no", "nn": "no"}.get(code, code) if code.isalpha() and len(code) < 4 else ""
    counts = Counter(words)
    present = counts.keys() & _TELLING
    hits = {language: sum(counts[word] for word in stops & present) for language, stops in STOP_WORDS.items()}
    best = max(hits, key=hits.__getitem__)
    if code and code not in hits:
        return best if hits[best] > max(5, len(words) // 5) else code
    return best if hits[best] > 2 * hits.get(code, 0) + (4 if code else 1) else code
