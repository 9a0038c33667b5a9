"""What the parser makes of a query."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from pageshape.search.vocabulary import BEFORE_NUMBER

_JOINED = re.compile(r"\W*(?:and|with|without|but|or|that|about)\b|\s*;|\s*,(?=\s*not?\b)", re.IGNORECASE)
_STRICT = ("assigned", "text", "phrase", "language", "site", "since", "state", "unsure", "outlier")


@dataclass(frozen=True)
class Atom:
    """One thing asked for.

    `kind` is category, assigned, trait, quality, look, text, titled, phrase, language, site, since, state, unsure,
    outlier or like; or hint, for words that are not understood.
    """

    kind: str
    value: Any
    amount: str = ""  # a vague word, or an operator that goes with `number`
    number: int = 0
    negated: bool = False
    is_part: bool = False  # it comes after "with", so the page has it and is something else
    words: str = ""  # as typed
    worth: float = 1.0  # the most that it can score

    @property
    def may_be_slip(self) -> bool:
        return self.kind == "hint" or (self.kind == "text" and self.negated)

    @property
    def is_strict(self) -> bool:
        return self.negated or self.kind in _STRICT or self.amount in BEFORE_NUMBER


@dataclass
class Clause:
    """Any one of `atoms` satisfies it. `span` is where it stands in the query."""

    atoms: list[Atom]
    span: tuple[int, int]
    inherits_at: int | None = None  # where its own words begin, if it is negated by the clause before
    prefers: tuple[str, ...] = ()  # words that help a page
    also_at: list[tuple[int, int]] = field(default_factory=list)  # later spans that were folded into it

    @property
    def is_hint(self) -> bool:
        return [atom.kind for atom in self.atoms] == ["hint"]

    @property
    def is_kind(self) -> bool:
        return all(atom.kind == "category" and not atom.negated for atom in self.atoms)


@dataclass
class Parsed:
    text: str
    typed: dict[tuple[int, int], str] = field(
        default_factory=dict
    )  # the user's own words for spans of the text
    clauses: list[Clause] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def without(self, clause: Clause, as_typed: bool = False) -> str:
        """The query without this clause, and with the others meaning what they did."""
        (start, end), text = clause.span, list(self.text)
        for (first, last), words in self.typed.items() if as_typed else ():
            text[first:last] = [words, *[""] * (last - first - 1)]
        for first, last in clause.also_at:
            text[first:last] = " " * (last - first)
        following = next((other for other in self.clauses if other.span[0] >= end), None)
        rest = "".join(text[end:])
        if following and following.inherits_at is not None and clause.inherits_at is None:
            rest = f"without {''.join(text[following.inherits_at :])}"
        elif following and self.clauses[0] is not clause and not _JOINED.match(self.text[end:]):
            rest = f"; {rest}"  # or its neighbours would be read as one
        return " ".join(f"{''.join(text[:start])} {rest}".split())
