"""Text to stemmed, hashed terms."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

import numpy as np
import Stemmer

from pageshape.features.arrays import TERM_MASK, Ints, Memo, hash_text
from pageshape.features.languages import STOP_WORDS
from pageshape.unspaced import split_unspaced

# A term is a hash whose two lowest bits say what kind of word it came from.
STOP, NUMBER = 1, 2
BREAK = "\x00"  # parts one run of text from the next; the parser never lets it through
_BREAK_TERM = -1
_ASCII = bytes(
    byte if byte > 127 or byte == 0 or chr(byte).isalnum() else 32 for byte in range(256)
).lower()
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")


def split(text: str) -> list[str]:
    """Lower-case words. Scripts written without spaces give overlapping pairs of characters.

    >>> split("Don’t PANIC: 東京都")
    ['don', 't', 'panic', '東京', '京都']
    """
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: _REFINED[run[0]], unicodedata.normalize("NFC", text))
    return text.encode("utf-8", "replace").translate(_ASCII).decode().split()


def _refine(run: str) -> str:
    run = unicodedata.normalize("NFKC", run.replace("™", " ")).lower().replace("\xad", "")
    return split_unspaced("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in run))


_REFINED = Memo(_refine, 50_000)


@lru_cache(maxsize=6)
def _vocabulary(language: str) -> Memo[int]:
    try:
        stem = Stemmer.Stemmer(language or "en", 0).stemWord
    except KeyError:
        stem = str
    stops = STOP_WORDS.get(language, STOP_WORDS["en"])

    def term(word: str) -> int:
        if word == BREAK:
            return _BREAK_TERM
        if word.isdigit():
            return hash_text(word) & TERM_MASK & ~3 | NUMBER
        return hash_text(stem(word[:40])) & TERM_MASK & ~3 | (word in stops)

    return Memo(term)


def to_terms(words: list[str], language: str) -> Ints:
    """One term a word, and -1 for each BREAK."""
    return np.fromiter(map(_vocabulary(language).__getitem__, words), np.int64, len(words))
