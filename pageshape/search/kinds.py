"""Which kind of page a query asks for, when it names several or only a trait."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pageshape.search import vocabulary as known
from pageshape.search.clauses import Atom, Clause, Parsed
from pageshape.search.tokens import words_of

CONTAINERS = ("lists", "cards")  # traits, as in "a list of" and "a grid of"
_TRAIT_BESIDE_KIND = 0.28  # its worth, below that of any page of the kind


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
