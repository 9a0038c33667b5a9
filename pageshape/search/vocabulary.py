"""The words that `search` knows, from vocabulary.toml and from the traits' declarations."""

from __future__ import annotations

import tomllib
from importlib import resources

from pageshape.features.traits import TRAITS

_FILE = tomllib.loads(resources.files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))

NOT_CATEGORIES = frozenset(_FILE["not_categories"].split())
CATEGORIES: dict[tuple[str, ...], str] = {tuple(k.split()): words for k, words in _FILE["categories"].items()}
NARROWER = {tuple(names.split()): words for names, words in _FILE["narrower"].items()}
STARTERS = frozenset(name for names in CATEGORIES for name in names)
STATES = {tuple(names.split()): words for names, words in _FILE["states"].items()}
HEADS: dict[str, str] = _FILE["heads"]
PARTS = {word: trait for trait, words in _FILE["parts"].items() for word in words.split(", ")}
IMPLIED: dict[str, str] = _FILE["implied"]
ALSO: dict[str, str] = _FILE["also"]
MANY_OF: dict[str, str] = _FILE["many_of"]
TOGETHER = {
    frozenset((name, other)): name for name, others in _FILE["together"].items() for other in others.split()
}
EVERYDAY = frozenset(_FILE["everyday"].split())
TOPICS: str = _FILE["topics"]
FRAMING = frozenset(_FILE["framing"].split())
COUNTED = {name: trait.words for name, trait in TRAITS.items() if trait.words}
QUALITIES: dict[str, str] = _FILE["qualities"]
AMOUNTS: dict[str, str] = _FILE["amounts"]
BEFORE_NUMBER: dict[str, str] = _FILE["before_number"]
AFTER_NUMBER: dict[str, str] = _FILE["after_number"]
JOINERS: dict[str, str] = _FILE["joiners"]
NUMBERS: dict[str, int] = _FILE["numbers"]
LANGUAGES: dict[str, str] = _FILE["languages"]
UNSEEN: str = _FILE["unseen"]
UNSURE: str = _FILE["unsure"]
OUTLIERS: str = _FILE["outliers"]
FILLER: list[str] = _FILE["filler"].split()


def singular(word: str) -> str:
    """
    >>> [singular(word) for word in ("galleries", "lists", "boxes", "news", "class")]
    ['gallery', 'list', 'box', 'news', 'class']
    """
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is", "news")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("xes", "ches", "shes", "sses")) else word[:-1]
