"""Words as queries of the full-text index."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from pageshape.core.unspaced import UNSPACED
from pageshape.store.connection import Store

_HANGUL, _CYRILLIC = re.compile("[\uac00-\ud7a3]+"), re.compile("[\u0400-\u04ff]+")
_LEAST_STEM = 4


def _term(word: str) -> str:
    """Return a word as a query term. The index stems only English, so other words match by their beginning."""
    is_prefix = bool(_HANGUL.fullmatch(word) or (len(word) == 1 and UNSPACED.match(word)))
    if _CYRILLIC.fullmatch(word):
        import Stemmer

        if len(stem := Stemmer.Stemmer("ru").stemWord(word)) >= _LEAST_STEM and word.startswith(stem):
            word, is_prefix = stem, True
    return '"' + word.replace('"', '""') + '"' + "*" * is_prefix


def all_of(words: Iterable[str]) -> str:
    return " ".join(map(_term, words))


def in_title(words: Sequence[str]) -> str:
    return f"title: ({all_of(words)})" if words else ""


def any_of(words: Iterable[str]) -> str:
    return " OR ".join(map(_term, words))


def best(store: Store, match: str, limit: int) -> list[int]:
    sql = "SELECT rowid FROM page_text_fts WHERE page_text_fts MATCH ? ORDER BY rank LIMIT ?"
    return store.column(sql, [match, limit]) if match else []


def sharing_words(store: Store, words: Sequence[str], limit: int) -> list[int]:
    """Return pages that have any of these words, the best matches first."""
    return best(store, any_of(words), limit)


def pages_with_word(store: Store, word: str, up_to: int) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM page_text_fts WHERE page_text_fts MATCH ? LIMIT ?)"
    return int(store.value(sql, [_term(word), up_to]))
