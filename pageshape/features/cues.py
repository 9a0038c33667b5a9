"""The kinds that a page names in its title, URL or class names, as terms that are the same in every language."""

from __future__ import annotations

import tomllib
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import cache, lru_cache
from importlib import resources
from typing import Any
from urllib.parse import unquote

from pageshape.core import urls
from pageshape.features.arrays import TERM_MASK, Ints, hash_text, hash_texts
from pageshape.features.page import PageFeatures
from pageshape.features.words import split, to_terms

_SHORT_TITLE = 8  # distinct words, with those of the description
_SHORT_NAME = 4  # words
_URL_CHARACTERS = 300
Index = dict[Hashable, list[tuple[frozenset[Hashable], str]]]  # phrases and their kinds, by one word of each


def in_markup(page: PageFeatures) -> Ints:
    """The empty term is always there, so that a lone cue does not count as much as several."""
    index = _by_term(page.language)
    title = set(page.terms.field("lead")[0].tolist())
    length = "short" if len(title) <= _SHORT_TITLE else "long"
    heading = title.intersection(page.terms.field("heading")[0].tolist())
    places = {
        f"{length} title": _kinds(index, title),
        f"{length} heading": _kinds(index, heading),
        "name": _kinds(_by_name(), set(page.bags["main_names"][0].tolist())),
    }
    return hash_texts(["", *(f"{place} {kind}" for place, kinds in places.items() for kind in kinds)])


def in_url(page: PageFeatures) -> Ints:
    rest = page.url[len(urls.origin(page.url)) :] if urls.is_web(page.url) else ""
    path, _, query = unquote(rest[:_URL_CHARACTERS]).partition("?")
    folders, _, last = path.rstrip("/").rpartition("/")
    end = split(last)
    places = {"folder": split(folders), "slug" if len(end) > 3 else "end": end, "query": split(query)}
    return hash_texts(
        f"{place} {kind}" for place, words in places.items() for kind in _kinds(_by_word(), set(words))
    )


def in_words(place: str, words: list[str]) -> list[str]:
    """Return a token for each kind that these words name, in any language.

    >>> in_words("title", ["häufige", "fragen"])
    ['title short faq']
    """
    length = "short" if len(words) <= _SHORT_NAME else "long"
    return [f"{place} {length} {kind}" for kind in _kinds(_by_any_word(), set(words))]


def _kinds(index: Index, words: Collection[Hashable]) -> set[str]:
    return {kind for word in index.keys() & words for phrase, kind in index[word] if phrase.issubset(words)}


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _index(tables: Iterable[Mapping[str, str]], keys: Callable[[list[str]], list[Hashable]]) -> Index:
    found = defaultdict(list)
    for kind, phrases in (pair for table in tables for pair in table.items()):
        for phrase in map(keys, map(split, phrases.split(","))):
            found[phrase[-1]].append((frozenset(phrase), kind))
    return dict(found)


@lru_cache(maxsize=32)
def _by_term(language: str) -> Index:
    """Terms are short hashes, so the words of every language at once would match by chance."""
    tables = (_read("cues.toml").get(one, {}) for one in {"en", language})
    return _index(tables, lambda words: to_terms(words, language).tolist())


@cache
def _by_word() -> Index:
    return _index(_read("cues.toml").values(), list)


@cache
def _by_any_word() -> Index:
    return _index([*_read("cues.toml").values(), _read("naming.toml")], list)


@cache
def _by_name() -> Index:
    return _index([_read("cues.toml")["en"]], lambda words: [hash_text(word) & TERM_MASK for word in words])
