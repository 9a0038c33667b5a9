"""Which kind of page a query asks for, when it names several, or only describes one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from pageshape.search import described
from pageshape.search import vocabulary as known
from pageshape.search.clauses import Atom, Clause, Parsed
from pageshape.search.tokens import phrase_key, words_of
from pageshape.search.vocabulary import singular

Telling = Callable[[str], Mapping[str, float]]  # how much a word tells of each category, from 0 to 1

CONTAINERS = ("lists", "cards")  # traits, as in "a list of" and "a grid of"
_TRAIT_BESIDE_KIND = 0.28  # its worth, below that of any page of the kind
_AS_TOPIC = 0.65  # the worth of having the words: less than being of the kind with them, more than without
_BESIDE_SURE, _SHORT = 0.05, 3  # the same, where a sentence of more words than that surely describes the kind
_ENOUGH = 0.6  # evidence for a taught kind
_LIKELY, _OVERRULING = (
    0.35,
    0.75,
)  # confidence in a described kind; and in one that is not the kind that is named
_MINE = re.compile(r"(?:our|my|your) ", re.IGNORECASE)  # "our story" is no story
_NEARLY_AS_GOOD = 0.8  # of the best kind's evidence


def joined(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    """What a page that is called both must be. Empty if they are at odds.

    >>> joined(["collection", "product"], ["collection"]), joined(["recipe"], ["article"]), joined(["job"], ["cart"])
    (('collection',), ('recipe',), ())
    """
    pairs = (frozenset((one, other)) for one in first for other in second)
    common = tuple(name for name in first if name in second)
    return common or tuple(dict.fromkeys(known.TOGETHER[pair] for pair in pairs if pair in known.TOGETHER))


def settle(parsed: Parsed) -> None:
    """A page is of one kind, so later ones narrow the first or become hints. With none, a trait may name one."""
    for clause in parsed.clauses:
        clause.atoms = list(map(_as_part, clause.atoms))
    asked = [clause for clause in parsed.clauses if clause.is_kind]
    _drop_contradictions(parsed, [atom.value for clause in asked for atom in clause.atoms])
    for later in asked[1:]:
        first, atom = asked[0], later.atoms[0]
        names = joined([name for one in first.atoms for name in one.value], atom.value)
        is_plural_part = atom.is_part and atom.words.endswith("s")
        if names and is_plural_part and len(first.atoms[0].value) > 1:  # "shop with products"
            names = joined(first.atoms[0].value, [known.MANY_OF.get(name, name) for name in names]) or names
        if names and len(later.atoms) == 1 and not (atom.is_part and set(names) - set(first.atoms[0].value)):
            first.atoms, first.prefers = [replace(first.atoms[0], value=names)], first.prefers + later.prefers
            parsed.clauses.remove(later)
            first.also_at.append(later.span)
        else:
            words = (word for one in later.atoms for word in words_of(one.words) if word not in known.FILLER)
            later.atoms = [Atom("hint", tuple(words) or atom.value)]
    if not asked:
        _name_by_trait(parsed)


def _as_part(atom: Atom) -> Atom:
    """ "With a login" asks for the form, on a page of any kind."""
    trait = (
        known.PARTS.get(atom.words) if atom.kind == "category" and (atom.is_part or atom.negated) else None
    )
    return replace(atom, kind="trait", value=trait) if trait else atom


def _drop_contradictions(parsed: Parsed, asked: Sequence[tuple[str, ...]]) -> None:
    for clause in [one for one in parsed.clauses if one.atoms[0].negated and one.atoms[0].value in asked]:
        if (atom := clause.atoms[0]).kind == "category":
            parsed.clauses.remove(clause)
            parsed.notes.append(f'"{atom.words}" was not excluded: it is the same category, {atom.value[0]}.')


def _name_by_trait(parsed: Parsed) -> None:
    for clause in parsed.clauses:
        atom = clause.atoms[0]
        if len(clause.atoms) > 1 or atom.kind != "trait" or atom.negated:
            continue
        if name := known.IMPLIED.get(atom.value):
            parsed.clauses.append(Clause([Atom("category", (name,))], clause.span))
            return
        if not (atom.amount or atom.is_part) and (name := known.HEADS.get(atom.value)):
            others = [] if name in known.ALSO else [replace(atom, worth=_TRAIT_BESIDE_KIND)]
            clause.atoms = [Atom("category", (name,)), *others]
            for container in [one for one in parsed.clauses if one.atoms == [Atom("trait", "lists")]]:
                parsed.clauses.remove(container)  # "a list of useful links"
                clause.also_at.append(container.span)
            return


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
    if (
        not parsed.clauses
        and len(words_of(text)) > 2
        and (found := described.guess(text))
        and is_known(found.name)
    ):
        parsed.clauses.append(
            Clause([Atom("category", (found.name,))], (0, len(parsed.text)))
        )  # "how to find us"
        return
    if not (words or (is_one_name and _MINE.match(text))) or not known.STARTERS.issuperset(named):
        return
    found = described.guess(text)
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
