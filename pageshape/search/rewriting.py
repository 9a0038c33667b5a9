"""Tidying a query, and putting other languages, idioms and shorthands into the words that the parser knows."""

from __future__ import annotations

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rapidfuzz.distance import OSA

from pageshape.core.files import read_text
from pageshape.core.unspaced import UNSPACED
from pageshape.errors import InputError

_MAX_CHARACTERS = 2000
_LEAST_SPELLED = 6  # letters, of a word that a typo is corrected to
_TABLES = ("words", "beside")
QUOTED = r"""["“„«「][^"“”„«»「」]+["“”»」]"""
_AS_TYPED = re.compile(
    rf"category: ?{QUOTED}|{QUOTED}|(?:site|category): ?\S+|\S+://\S+|[\w-]+(?:\.[a-z][\w-]+)+\S*", re.I
)
_JOINERS = ("with", "without", "and", "but", "or", "not")
# Each needs a space or the start before it, so URLs are left alone.
_SHORTHANDS = [
    (re.compile(rf"(?<!\S){pattern}(?![^\s,.])", re.IGNORECASE), plain)
    for pattern, plain in (
        (r"([0-9]{1,6})k", r"\g<1>000"),
        (
            r"(?:between )?([0-9]+)(?: and | to |-)([0-9]+) ((?:\w+ )??\w+s)",
            r"at least \1 \3 and at most \2 \3",
        ),
        (r"((?:\w+ (?=lists|blocks))?[a-z]+s) ?([<>]=?|=) ?([0-9]+)", r"\2 \3 \1"),
        (r"([a-z]+)-free", r"without \1"),
        (r"-([a-z]+)", r"without \1"),
    )
]


@dataclass(frozen=True)
class _Entry:
    phrase: str  # folded
    spelling: str  # as the file has it
    plain: str
    is_beside: bool  # it counts only in a query that has another of its file


def tidied(query: str) -> str:
    printable = "".join(char if char.isprintable() else " " for char in query[:_MAX_CHARACTERS])
    text = " ".join(unicodedata.normalize("NFKC", printable).split())
    return text + '"' * (text.count('"') == 1 and bool(re.search(r'(?<!\S)"\w', text)))  # a phrase left open


def in_plain_words(text: str) -> tuple[str, dict[tuple[int, int], str]]:
    """Return the plain text, and what was typed for some of its spans. Quotes, addresses and topics stay as they are.

    >>> in_plain_words("eine Zeitung with Bildern"), in_plain_words("Artikel über Rezepte")[0]
    (('newspaper with images', {(0, 9): 'eine Zeitung', (15, 21): 'Bildern'}), 'article about Rezepte')
    """
    folded = _AS_TYPED.sub(lambda kept: "\0" * len(kept[0]), _fold(text))
    found = [match for entries in _files() for match in _matches(entries, folded)]
    found += [(*word.span(), word[0]) for word in re.finditer(rf"\b(?:about|{'|'.join(_JOINERS)})\b", folded)]
    parts, at, in_topic = list[str](), 0, False
    typed, dropped = dict[tuple[int, int], str](), ""
    for start, end, plain in sorted(found, key=lambda match: (match[0], -match[1])):
        is_amount = plain.isdigit() and not text[at:start].strip()  # "sur deux colonnes"
        if start >= at and (not in_topic or is_amount or plain.partition(" ")[0] in _JOINERS):
            dropped = "" if text[at:start].strip(" '’") else dropped
            is_same = folded[start:end] == plain and text[start:end].isascii()
            parts += [text[at:start], text[start:end] if is_same else _spaced(text, start, end, plain)]
            if plain and not is_same:
                last = len(" ".join("".join(parts).split()))
                typed[last - len(plain), last] = f"{dropped} {text[start:end]}".strip()
            dropped = "" if plain else f"{dropped} {text[start:end]}"
            at, in_topic = end, plain == "about"
    text = " ".join("".join([*parts, text[at:]]).split())
    pieces = re.split(f"({QUOTED})", text)
    for pattern, plain in _SHORTHANDS:
        pieces[::2] = [pattern.sub(plain, piece) for piece in pieces[::2]]
    return "".join(pieces), typed if "".join(pieces) == text else {}


def meant_by(slip: str) -> str | None:
    """Return the word of another language, or its stem, that this is one slip away from."""
    folded = _fold(slip)
    for entry in (one for entries in _files() for one in entries if not one.is_beside):
        stem = entry.phrase.removesuffix("*")
        if len(stem) >= _LEAST_SPELLED and stem.isalpha() and stem[0] == folded[0]:
            lengths = (
                (len(stem), len(folded))
                if entry.phrase.endswith("*") and len(stem) > _LEAST_SPELLED
                else (len(folded),)
            )
            if any(OSA.distance(folded[:length], stem) == 1 for length in lengths):
                return entry.spelling
    return None


def _spaced(text: str, start: int, end: int, plain: str) -> str:
    return f" {plain}" if text[end : end + 1] == "," else f" {plain} "


def _fold(text: str) -> str:
    """Without case, and without the accents of Latin letters and ё. The length stays."""
    return "".join(
        unicodedata.normalize("NFD", char)[0].lower()[0]
        if char < "\u0250" or char in "ёЁ"
        else char.lower()[0]
        for char in text
    )


def _matches(entries: list[_Entry], folded: str) -> list[tuple[int, int, str]]:
    found = [
        (entry, match.span())
        for entry in entries
        if entry.phrase.split()[0].rstrip("*") in folded
        for match in re.finditer(_pattern(entry.phrase), folded)
    ]
    is_this_language = any(not entry.is_beside for entry, _ in found)
    return [(*span, entry.plain) for entry, span in found if is_this_language]


def _pattern(phrase: str) -> str:
    body = "[ '’-]+".join(re.escape(word).replace(r"\*", r"\w*") for word in phrase.split())
    return body if UNSPACED.search(phrase) else rf"(?<!\w){body}(?!\w)"


def _user_folder() -> Path:
    given = os.environ.get("PAGESHAPE_WORDS")
    if given and not Path(given).is_dir():
        raise InputError(given, "PAGESHAPE_WORDS must name a folder")
    return Path(given or os.path.expanduser("~/.config/pageshape/words"))


def _files() -> Iterator[list[_Entry]]:
    """The user's come first, so that they win. One that has the name of one of ours adds to it."""
    ours = {path.name: path for path in sorted(Path(__file__).with_name("words").glob("*.toml"))}
    for path in sorted(_user_folder().glob("*.toml")):
        shipped = ours.pop(path.name.lower(), None)
        yield _read(path) + (_shipped(shipped) if shipped else [])
    yield from map(_shipped, ours.values())


def _read(path: Path) -> list[_Entry]:
    try:
        tables = {name.lower(): table for name, table in tomllib.loads(read_text(path)).items()}
    except tomllib.TOMLDecodeError as error:
        raise InputError(path, f"not TOML: {error}") from None
    entries = []
    for name, table in tables.items():
        if name not in _TABLES or not isinstance(table, dict):
            raise InputError(path, f"{name!r} is neither of the tables [words] and [beside]")
        for plain, given in table.items():
            listed = given if isinstance(given, list) else [given]
            if not all(isinstance(one, str) for one in listed):
                raise InputError(path, f"the phrases for {plain!r} must be text in quotes")
            for one in map(tidied, re.split("[,;，、]", ",".join(listed))):
                if (phrase := re.sub("[ '’-]+", " ", _fold(one))).strip("* "):
                    entries.append(_Entry(phrase, one.rstrip("*"), plain, name == "beside"))
    return entries


_shipped = cache(_read)
