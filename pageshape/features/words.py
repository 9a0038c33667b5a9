"""Text to stemmed, hashed terms."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from importlib import resources
from itertools import chain
from zlib import crc32

import numpy as np
import Stemmer

from pageshape.core.unspaced import split_unspaced
from pageshape.features.arrays import ODD, TERM_BITS, TERM_MASK, Array, Ints, Memo, windows

_LISTS = tomllib.loads(resources.files(__package__).joinpath("stop_words.toml").read_text("utf-8"))
STOP_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}
_LANGUAGES_OF: dict[str, list[str]] = {}  # each stop word of two letters or more
for _language, _words in STOP_WORDS.items():
    for _word in _words:
        if len(_word) > 1:
            _LANGUAGES_OF.setdefault(_word, []).append(_language)


def language_of(declared: str, words: Sequence[str]) -> str:
    """The declared language, unless the words clearly say otherwise. Empty if nothing tells.

    >>> language_of("en-US", "das ist nicht der Text und wir sind auch nicht die".split())
    'de'
    """
    code = declared.strip().lower().replace("_", "-").partition("-")[0]
    code = {"nb": "no", "nn": "no"}.get(code, code) if code.isalpha() and len(code) < 4 else ""
    hits = dict.fromkeys(STOP_WORDS, 0) | Counter(
        chain.from_iterable(filter(None, map(_LANGUAGES_OF.get, words)))
    )
    best = max(hits, key=hits.__getitem__)
    if code and code not in hits:
        return best if hits[best] > max(5, len(words) // 5) else code
    return best if hits[best] > 2 * hits.get(code, 0) + (4 if code else 1) else code


# A term is a hash whose two lowest bits say what kind of word it came from.
STOP, NUMBER = 1, 2
_HASH_BITS = TERM_MASK & ~3
BREAK = "\x00"  # parts one run of text from the next; the parser never lets it through
_CACHE_BITS = 18
_KEYED_BYTES = 24  # longer words are not told apart by their keys, so they are never cached
_FIRST_BYTES = np.array([(1 << 8 * size) - 1 for size in range(8)] + [-1])
_ASCII = bytes(byte if byte > 127 or byte == 0 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
_AFTER_FIRST_PART = re.compile(r"(?:\s[–—·•»:-]+\s|[|｜]).*")
_NOT_ASCII = re.compile(r"([^\x00-\x7f][^\x00-\x7f]*)")


def _cleaned(text: str) -> bytes:
    """Lower-case words with spaces between them."""
    if not text.isascii():
        pieces = _NOT_ASCII.split(unicodedata.normalize("NFC", text))
        pieces[1::2] = map(_REFINED.__getitem__, pieces[1::2])
        text = "".join(pieces)
    return text.encode("utf-8", "replace").translate(_ASCII)


def split(text: str) -> list[str]:
    """Lower-case words. Scripts written without spaces give overlapping pairs of characters.

    >>> split("Don’t PANIC: 東京都")
    ['don', 't', 'panic', '東京', '京都']
    """
    return _cleaned(text).decode().split()


def own_title(title: str) -> str:
    """Return a title's first part, which leaves out the site's name.

    >>> own_title("Opening hours - The Mill Museum"), own_title("Drop-in talks")
    ('Opening hours', 'Drop-in talks')
    """
    return _AFTER_FIRST_PART.sub("", title.lstrip("|｜ "))


class _Letters(dict[int, str]):
    """For `str.translate`: keeps letters, marks and numbers, and makes spaces of the rest."""

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, chr(code) if unicodedata.category(chr(code))[0] in "LMN" else " ")


def _refine(run: str) -> str:
    return split_unspaced(unicodedata.normalize("NFKC", run.replace("™", " ")).lower().translate(_LETTERS))


_LETTERS = _Letters({ord("\N{SOFT HYPHEN}"): ""})
_REFINED = Memo(_refine, 50_000)


class Tokens:
    """The words of a text as places in its bytes. Making a string of each costs more than parsing."""

    def __init__(self, text: str) -> None:
        self._bytes = b" " + _cleaned(text) + b" " * 8
        inside = np.frombuffer(self._bytes, np.uint8) != ord(" ")
        edges = (inside[1:] != inside[:-1]).nonzero()[0] + 1
        self._starts, self._ends = edges[::2], edges[1::2]

    def __len__(self) -> int:
        return len(self._starts)

    def spell(self, places: Array | slice) -> list[str]:
        spans = zip(self._starts[places].tolist(), self._ends[places].tolist(), strict=True)
        return b" ".join([self._bytes[start:end] for start, end in spans]).decode().split()

    def terms(self, language: str) -> Ints:
        """One term a word, and -1 for each BREAK."""
        stem, table = _vocabulary(language)
        keys, sizes = self._keys(), self._ends - self._starts
        slots, tags = keys >> (64 - _CACHE_BITS) & (len(table) - 1), keys << TERM_BITS
        terms = table.take(slots) ^ tags
        missed = ((terms >> TERM_BITS != 0) | (sizes > _KEYED_BYTES)).nonzero()[0]
        # Each new word is spelled once. A long one's key may be another's too, so it goes by its place.
        identities = np.where(sizes[missed] > _KEYED_BYTES, missed, keys[missed])
        _, firsts, word_of = np.unique(identities, return_index=True, return_inverse=True)
        terms[missed] = stem(self.spell(missed[firsts]))[word_of]
        table[slots[missed]] = tags[missed] | terms[missed]
        terms[np.frombuffer(self._bytes, np.uint8).take(self._starts) == ord(BREAK)] = -1
        return terms

    def _keys(self) -> Ints:
        """64 bits from each word's length and its first, middle and last eight bytes."""
        eights = windows(self._bytes)
        keys = sizes = self._ends - self._starts
        beyond, mask = np.maximum(sizes - 8, 0), _FIRST_BYTES.take(np.minimum(sizes, 8))
        for offset in (0, beyond >> 1, beyond):
            keys = (keys ^ (keys >> 31) ^ (eights[self._starts + offset] & mask)) * ODD + sizes
        mixed: Ints = (keys ^ (keys >> 32)) * ODD
        return mixed


@lru_cache(maxsize=16)  # of 2 MB each
def _vocabulary(language: str) -> tuple[Callable[[Iterable[str]], Ints], Ints]:
    """Return the function from words to their terms, and a cache of it: each slot holds a word's key above its term."""
    try:
        stem = Stemmer.Stemmer(language or "en", 0).stemWord
    except KeyError:
        stem = str
    stops = STOP_WORDS.get(language, STOP_WORDS["en"])

    def terms(words: Iterable[str]) -> Ints:
        found = [
            crc32(word.encode()) & _HASH_BITS | NUMBER
            if word.isdigit()
            else crc32(stem(word[:40]).encode()) & _HASH_BITS | (word in stops)
            for word in words
        ]
        return np.array(found, np.int64)

    return terms, np.zeros(1 << _CACHE_BITS, np.int64)


def to_terms(words: Iterable[str], language: str) -> Ints:
    return _vocabulary(language)[0](words)
