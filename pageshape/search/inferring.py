"""Reading words that are not understood as the description of a kind of page."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from pageshape.search import described
from pageshape.search import vocabulary as known
from pageshape.search.clauses import Atom, Clause, Parsed
from pageshape.search.tokens import phrase_key, words_of
from pageshape.search.vocabulary import singular

Telling = Callable[[str], Mapping[str, float]]  # how much a word tells of each category, from 0 to 1

_AS_TOPIC = 0.65  # the worth of having the words: less than being of the kind with them, more than without
_BESIDE_SURE, _SHORT = 0.05, 3  # the same, where a sentence of more words than that surely describes the kind
_ENOUGH = 0.6  # evidence for a taught kind
_LIKELY = 0.35  # confidence in a described kind
_OVERRULING = 0.75  # and in one that is not the kind that is named
_MINE = re.compile(r"(?:our|my|your) ", re.IGNORECASE)  # "our story" is no story
_NEARLY_AS_GOOD = 0.8  # of the best kind's evidence


def infer(parsed: Parsed, telling: Telling, is_known: Callable[[str], bool]) -> None:
    """Read words that are not understood as the description of a kind, if they are one.

    `telling` is for the categories that the user has taught, and `is_known` says which of the starter's are left.
    """
    atoms = [atom for clause in parsed.clauses for atom in clause.atoms if not atom.negated]
    if any(atom.kind in ("like", "state", "assigned") for atom in atoms):
        return
    hints = [clause for clause in parsed.clauses if clause.is_hint]
    named = [name for atom in atoms if atom.kind == "category" for name in atom.value]
    words = list(dict.fromkeys(word for clause in hints for word in clause.atoms[0].value))
    if words and not named and (names := _taught(parsed, words, telling)):
        is_bare = len(words) == 1 and len(words_of(parsed.text)) == 1
        _read_as(parsed, hints, names, words, "hint" if is_bare else "", _AS_TOPIC)
        return
    loose = [clause for clause in parsed.clauses if _is_loose(clause)]
    text = _free_text(parsed)
    is_one_name = len(loose) == 1 and len(named) == 1 and text.lower() != loose[0].atoms[0].words
    if not parsed.clauses and (found := described.guess(text)) and found.is_example and is_known(found.name):
        kind = Atom("category", (found.name,))  # "how to find us" is all filler
        parsed.clauses.append(Clause([kind], (0, len(parsed.text))))
        return
    if not (words or (is_one_name and _MINE.match(text))) or not known.STARTERS.issuperset(named):
        return
    found = (
        None if known.NOT_CATEGORIES.issuperset(words or [""]) else described.guess(text)
    )  # "information about tea"
    if not found or not is_known(found.name) or found.confidence < (_OVERRULING if named else _LIKELY):
        return
    if found.name in named or any(len(clause.atoms) > 1 and clause.is_kind for clause in loose):
        return
    is_one_word = found.is_example and len(words_of(text)) == 1
    as_topic = "titled" if is_one_word else "hint" if loose == hints and not found.is_example else ""
    is_sure = found.confidence >= _OVERRULING and len(words_of(text)) > _SHORT
    _read_as(parsed, loose, (found.name,), words, as_topic, _BESIDE_SURE if is_sure else _AS_TOPIC)


def _is_loose(clause: Clause) -> bool:
    """Whether it may only be a part of a description, as "list" is in "a list of sites that they like"."""
    atom = clause.atoms[0]
    is_thing = atom.kind == "trait" and not (atom.negated or atom.amount or atom.is_part)
    return clause.is_hint or clause.is_kind or is_thing


def _free_text(parsed: Parsed) -> str:
    """Return the query without its filters and looks. What a page has counts only within a longer description."""
    text, said = parsed.text, sum(len(one.atoms[0].value) for one in parsed.clauses if one.is_hint)
    for clause in parsed.clauses:
        is_filter = all(atom.is_strict or atom.kind in ("look", "quality") for atom in clause.atoms)
        if is_filter or (said < 2 and not _is_loose(clause)):
            start, end = clause.span
            text = text[:start] + " " * (end - start) + text[end:]
    return " ".join(text.split())


def _read_as(
    parsed: Parsed,
    clauses: Sequence[Clause],
    names: tuple[str, ...],
    words: Sequence[str],
    as_topic: str,
    worth: float,
) -> None:
    """Put one kind in the place of these clauses. `as_topic` is the kind of atom by which the words match too."""
    first, *others = clauses
    first.atoms = [
        Atom("category", names),
        *([Atom(as_topic, tuple(words), worth=worth)] if as_topic else []),
    ]
    first.prefers = tuple(words)
    for clause in others:
        parsed.clauses.remove(clause)
        first.also_at.append(clause.span)
    parsed.notes.append(
        f'Took this to describe {" or ".join(names)} pages. After "about", words are a topic.'
    )


def _taught(parsed: Parsed, words: Sequence[str], telling: Telling) -> tuple[str, ...]:
    """Return the taught categories that enough of the words tell of."""
    told, evidence = [telling(word) for word in words], defaultdict[str, float](float)
    for found in told:
        for name, strength in found.items():
            evidence[name] += strength
    best = max(evidence.values(), default=0)
    names = tuple(sorted(name for name in evidence if evidence[name] >= max(_ENOUGH, _NEARLY_AS_GOOD * best)))
    clues = sum(not found.keys().isdisjoint(names) for found in told)
    framing = len(known.FRAMING.intersection(map(singular, words_of(parsed.text))))
    framing += any(not clause.is_hint for clause in parsed.clauses)
    return names if len(names) <= 2 and clues >= _needed(len(words), framing) else ()


def _needed(words: int, framing: int) -> float:
    """How many of the words must point to the kind: all of a bare topic, and fewer of a sentence."""
    return 1 if framing > 1 else words / 2 if framing else max(min(words, 2), words / 2)


def by_description(word: str, descriptions: Mapping[str, str]) -> dict[str, float]:
    return {name: _ENOUGH for name, text in descriptions.items() if singular(word) in phrase_key(text)}
