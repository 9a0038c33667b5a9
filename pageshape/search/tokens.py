"""A query as tokens: the longest phrases that are known, and single words between them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pageshape.search import looks
from pageshape.search import vocabulary as known
from pageshape.search.rewriting import QUOTED
from pageshape.search.vocabulary import singular

Phrases = Mapping[tuple[str, ...], tuple[str, Any]]  # each one's kind of token, and its value

MAX_TOKENS = 60
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# Vowel signs and accents are part of a word, and not of `\w`.
_MARKS = "".join(char for char in map(chr, range(0x300, 0x2000)) if unicodedata.category(char)[0] == "M")
_TOKEN = re.compile(
    r"""(?:(?:like|similar\ to|resembling)\ )?["'“‘<]?(?P<like>(?:https?|file)://[^\s"”’>]+)["”]?
    | (?:like|similar\ to|resembling)\ (?P<domain>(?:[\w-]+\.)+[a-z]{2,}(?:/\S*)?)(?!\w)
    | lang(?:uage)?:\ ?(?P<language>[a-z]{2,3})(?:-[a-z]+)?\b
    | category:\ ?(?:["“](?P<quoted>[^"”]+)["”] | (?P<assigned>[^\s"“”]+))
    | site:\ ?(?P<site>[^\s"”’]+)
    | (?P<phrase>QUOTED)
    | (?:since[:\ ]\ ?|(?:after|in\ the\ (?:last|past))\ )(?P<since>
        (?:\d{1,2}\ )?MONTH\ (?:\d{1,2},?\ )?\d{4} | today | yesterday | (?:last\ )?(?:day|week|month|year)\b
        | \d+\ ?(?:second|minute|hour|day|week|month|year)s?(?:\ ago)? | \d[\w:./+-]*)
    | (?P<number>[0-9]{1,3}(?:,[0-9]{3}){1,3}(?![0-9]) | [0-9]{1,12}(?!\w))
    | (?P<word>[^\W_](?:[^\W_]|[MARKS])* | [<>=;] | (?<=[0-9])\+)
    """.replace("MONTH", _MONTH)
    .replace("MARKS", _MARKS)
    .replace("QUOTED", QUOTED),
    re.VERBOSE | re.IGNORECASE,
)
_WORD = re.compile(rf"(?:[^\W_]|[{_MARKS}])+|[<>=;+]")
FILLER = frozenset(known.FILLER) | frozenset(map(singular, known.FILLER))


@dataclass(frozen=True)
class Token:
    kind: str
    value: Any
    words: str
    span: tuple[int, int]


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def phrase_key(phrase: str) -> tuple[str, ...]:
    return tuple(map(singular, words_of(phrase)))


@cache
def _built_in() -> Phrases:
    tables: dict[str, Mapping[Any, str]] = {
        "joiner": known.JOINERS,
        "amount": known.AMOUNTS,
        "before": known.BEFORE_NUMBER,
        "after": known.AFTER_NUMBER,
        "quality": known.QUALITIES,
        "language": known.LANGUAGES,
        "unseen": {"": known.UNSEEN},
        "unsure": {"": known.UNSURE},
        "outlier": {"": known.OUTLIERS},
        "category": known.CATEGORIES,
        "narrower": known.NARROWER,
        "state": known.STATES,
        "trait": known.COUNTED,
        "word": {"": known.TOPICS},
    }
    found = {
        phrase_key(phrase): (kind, value)
        for kind, table in tables.items()
        for value, phrases in table.items()
        for phrase in phrases.split(",")
    }
    return found | {phrase_key(words): ("number", number) for words, number in known.NUMBERS.items()}


def known_phrases(categories: Mapping[str, tuple[str, ...]]) -> Phrases:
    """With these further phrases for categories."""
    found = dict(_built_in())
    for phrase, names in categories.items():
        # "about" stays the joiner, and "links" the trait.
        if (key := phrase_key(phrase)) and key not in (("link",), ("about",)):
            found[key] = found[(*key[:-1], f"{key[-1]}s")] = ("category", names)
    return found


def tokenize(text: str, phrases: Phrases) -> list[Token]:
    raw = list(_TOKEN.finditer(text))[:MAX_TOKENS]
    keys = [singular(match[0].lower()) for match in raw]
    longest, tokens, at = max(map(len, phrases)), [], 0
    while at < len(raw):
        match = raw[at]
        sizes = range(1, min(longest, len(raw) - at) + 1)
        size = max((n for n in sizes if tuple(keys[at : at + n]) in phrases), default=0)
        if size == 2 and keys[at] == "or" and keys[at + 2 : at + 3] == ["than"]:
            size = 1  # "or more than 5" is not "or more"
        kind = str(match.lastgroup)
        value: Any = match[kind]
        if size:
            kind, value = phrases[tuple(keys[at : at + size])]
        elif kind == "number":
            value = int(value.replace(",", ""))
        elif kind == "word":
            kind, value = "filler" if keys[at] in FILLER else "word", value.lower()
        look = looks.phrase_at(text, match.start()) if match.lastgroup in ("word", "number") else None
        if look and (covered := sum(later.start() < look[1] for later in raw[at:])) >= size:
            kind, value, size = "look", look[0], covered
        span = (match.start(), raw[at + max(size, 1) - 1].end())
        kind = {"domain": "like", "quoted": "assigned"}.get(kind, kind)
        tokens.append(Token(kind, value, text[span[0] : span[1]].lower(), span))
        at += max(size, 1)
    return tokens
