"""Plain words to clauses. Nothing here looks at the database, and no input is an error."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from pageshape.core.unspaced import split_unspaced
from pageshape.features.traits import TRAITS
from pageshape.search import kinds, rewriting
from pageshape.search import vocabulary as known
from pageshape.search.clauses import Atom, Clause, Parsed
from pageshape.search.tokens import Token, known_phrases, tokenize, words_of

_ITEMS, _LENGTHS = ("item", "items"), ("long", "short")
_HAVE_LENGTH = ("words", *(name for name, trait in TRAITS.items() if trait.length))
_NO_NOUN = re.compile(r".{3,}(?:ing|ed|ly)")
_LEAST_UNQUOTED = 4  # words


def parse(query: str, categories: Mapping[str, tuple[str, ...]] | None = None) -> Parsed:
    """`categories` maps further phrases, such as taught names and synonyms, to categories.

    >>> [str(atom.value) for c in parse("a forum about python with code").clauses for atom in c.atoms]
    ["('forum',)", "('python',)", 'code_blocks']
    """
    text, phrases = rewriting.tidied(query), known_phrases(categories or {})
    is_pasted = re.fullmatch(rewriting.QUOTED, text) and len(text.split()) >= _LEAST_UNQUOTED
    inside = {token.kind for token in tokenize(text[1:-1], phrases)} if is_pasted else set()
    if "category" in inside and "word" not in inside:
        text = text[1:-1]  # a whole search with its quotes is no phrase
    text, typed = rewriting.in_plain_words(text)
    reader, tokens = _Reader(Parsed(text, typed)), tokenize(text, phrases)
    for index, token in enumerate(tokens):
        reader.take(token, [later for later in tokens[index + 1 :] if later.kind != "filler"])
    return reader.finish()


class _Reader:
    """Left to right. `or` binds tighter than `and`, and `not` reaches over a following `or`."""

    def __init__(self, parsed: Parsed) -> None:
        self.parsed = parsed
        self.negated = self.either = self.topic = self.adjacent = self.has_with = False
        self.amount, self.number = "", 0
        self.start: int | None = None
        self.previous = self.negator = ""
        self.unseen: list[str] = []

    @property
    def last(self) -> Atom | None:
        return self.parsed.clauses[-1].atoms[-1] if self.parsed.clauses else None

    def take(self, token: Token, ahead: list[Token]) -> None:
        """`ahead` holds the tokens after this one, without filler."""
        kind, following = token.kind, ahead[0].kind if ahead else ""
        after_in, self.previous = self.previous == "in", token.words
        if self.start is None:
            self.start = token.span[0]
        if kind == "joiner":
            self._join(
                token.value,
                token.words,
                "number" if following == "look" and ahead[0].words[0].isdigit() else following,
            )
        elif kind == "filler":
            return
        elif kind in ("assigned", "site", "since", "like"):
            self._add(Atom(kind, token.value.rstrip(",.;")), token)
        elif kind == "phrase":
            if any(map(str.isalnum, token.words)):
                self._add(Atom(kind, token.words[1:-1].strip()), token)
        elif kind == "language" and (
            ":" in token.words or (following != "word" and (after_in or not self.topic))
        ):
            self._add(Atom(kind, token.value.lower()), token)
        elif kind == "look":
            self._look(token, ahead)
        elif self._count(token, ahead):
            return
        elif kind == "unseen" and following != "word" and not self.topic:
            self.unseen.append(token.words)
            self.negated = self.negated and following in ("trait", "category", "look", "unseen")
        elif (
            self.topic or kind in ("word", "number", "language", "unseen") or self._begins_topic(token, ahead)
        ):
            self._text(token)
        elif kind == "amount":
            self._vague(token, ahead[0] if ahead else None)
        elif kind == "trait":
            self._trait(token)
        elif kind in ("category", "narrower"):
            self._category(token)
        elif kind in ("quality", "state", "unsure", "outlier"):
            self._add(Atom(kind, token.value), token)

    def _begins_topic(self, token: Token, ahead: list[Token]) -> bool:
        """An everyday word in the singular, just before a noun."""
        if token.words not in known.EVERYDAY or not ahead or ahead[0].kind != "word":
            return False
        between = self.parsed.text[token.span[1] : ahead[0].span[0]]
        return between == " " and ahead[0].words.isascii() and not _NO_NOUN.fullmatch(ahead[0].words)

    def _look(self, token: Token, ahead: list[Token]) -> None:
        """An everyday phrase next to a topic word is part of the topic: "dark chocolate", "red or white wine"."""
        last, clauses = self.last, self.parsed.clauses
        ends_topic = bool(last and last.kind in ("text", "hint") and clauses[-1].span[1] + 1 == token.span[0])
        end = token.span[1]
        while (
            len(ahead) > 1
            and ahead[0].value in ("and", "or")
            and ahead[1].kind == "look"
            and ahead[1].value.colour
        ):
            end, ahead = ahead[1].span[1], ahead[2:]
        begins_topic = bool(ahead) and ahead[0].kind == "word" and ahead[0].span[0] == end + 1
        if self.topic or (token.value.is_everyday and (begins_topic or ends_topic)):
            self._text(token)
        else:
            self._add(Atom("look", token.value), token)

    def _count(self, token: Token, ahead: list[Token]) -> bool:
        """Take a part of an exact amount, such as "more than 5" or "20 items", if this is one."""
        kind, following = token.kind, ahead[0].kind if ahead else ""
        counts = any(later.kind == "trait" or later.words in (*_ITEMS, "posts") for later in ahead[:3])
        if kind == "number" and counts and following != "word" and not self.topic:
            self.number = token.value
            self.amount = self.amount if self.amount in known.BEFORE_NUMBER else "="
        elif token.words in _ITEMS and self.amount and self.amount not in known.AMOUNTS:
            self._add(Atom("trait", "longest_list", self.amount, self.number), token)
        elif token.words == "posts" and self.amount:
            self._add(Atom("trait", "thread_posts", self.amount, self.number), token)
        elif kind == "number" and ahead and ahead[0].words in _ITEMS and token.words != "one":
            self.number, self.amount = token.value, self.amount or "="
        elif (kind, following) == ("before", "number") or (kind, self.amount) == ("after", "="):
            self.amount, self.topic = token.value, False
        else:
            return False
        return True

    def _vague(self, token: Token, following: Token | None) -> None:
        """`long` and `short` are about lists if lists follow, and else about the page's text."""
        is_length = token.value in _LENGTHS
        if self.amount in _LENGTHS or not (is_length and following and following.kind == "amount"):
            self.amount = token.value
        if is_length and not (following and following.value in _HAVE_LENGTH):
            self._add(Atom("trait", "words", token.value), token)

    def _trait(self, token: Token) -> None:
        """A list after `without` is all negated: "without video, images and forms"."""
        last = self.last
        if last and last.negated and self.negator == "without" and not self.amount:
            self.negated |= self.parsed.text[self.parsed.clauses[-1].span[1] : token.span[0]] in (
                ", ",
                " and ",
            )
        if self.negated and self.amount == "many":
            self.negated, self.amount = False, "few"
        self._add(Atom("trait", token.value, self.amount, self.number, is_part=self.has_with), token)

    def _category(self, token: Token) -> None:
        names, last, clauses = token.value, self.last, self.parsed.clauses
        is_contained = bool(
            last
            and (last.kind, last.negated, last.amount) == ("trait", False, "")
            and last.value in kinds.CONTAINERS
            and self.adjacent
            and token.words.endswith("s")
        )
        if (is_contained or self.amount in ("many", "several")) and names[0] != "links":
            names = tuple(dict.fromkeys(known.MANY_OF.get(name, name) for name in names))
        if is_contained:
            self.has_with = bool(last and last.is_part)
            self.start = clauses.pop().span[0]
            self.adjacent = False
        atom = Atom("category", names, is_part=self.has_with, words=token.words)
        is_negated = self.negated
        self._add(atom, token)
        if names == ("listing",) != token.value:
            clauses[-1].prefers = tuple(words_of(token.words))
        if token.kind == "narrower" and not is_negated:
            clauses[-1].prefers = tuple(word for word in words_of(token.words) if word not in known.FILLER)
            self.parsed.notes.append(
                f'No category is called "{token.words}", so the nearest stands in: {names[0]}.'
            )

    def _join(self, joiner: str, words: str, following: str) -> None:
        last = self.last
        self.adjacent = False
        if joiner == "not":
            self.negated, self.topic, self.negator = True, False, words
        elif joiner == "about":
            self.topic = following != "number"
        elif joiner == "or":
            self.negated = self.negated or words == "nor" or bool(last and last.negated)
            self.either = last is not None and not last.negated
        else:
            self.topic = False
            self.has_with |= words not in ("and", "but", ";")

    def _text(self, token: Token) -> None:
        words = tuple(re.findall(r"[^\s<>=;+]+", split_unspaced(token.words)))
        if not words:
            return
        kind, last, clauses = "text" if self.topic or self.negated else "hint", self.last, self.parsed.clauses
        if self.adjacent and last and (last.kind == kind or (last.kind == "text" and last.negated)):
            clauses[-1].atoms[-1] = replace(last, value=last.value + words)
            clauses[-1].span, self.start = (clauses[-1].span[0], token.span[1]), None
        else:
            self._add(Atom(kind, words), token)

    def _add(self, atom: Atom, token: Token) -> None:
        clauses, atom, last = self.parsed.clauses, replace(atom, negated=self.negated), self.last
        start = token.span[0] if self.start is None else self.start
        are_kinds = bool(last and last.kind == atom.kind == "category")
        if are_kinds and last and not (last.negated or atom.negated):
            # No page is in two categories, so "forums, shops and blogs" lists alternatives.
            between = self.parsed.text[clauses[-1].span[1] : token.span[0]].lower()
            self.either = self.either or bool(re.search(r",|\band\b", between) and not atom.is_part)
        if are_kinds and last and not self.either and clauses[-1].span[1] + 1 >= token.span[0]:
            names = kinds.joined(last.value, atom.value) or atom.value  # "magazine article"
            clauses[-1].atoms[-1] = replace(atom, value=names, negated=last.negated)
            clauses[-1].span = (clauses[-1].span[0], token.span[1])
        elif self.either:
            clauses[-1].atoms.append(atom)
            clauses[-1].span = (clauses[-1].span[0], token.span[1])
        else:
            own = self.parsed.text[start : token.span[0]].lower()
            inherits = atom.negated and self.negator not in own
            clauses.append(Clause([atom], (start, token.span[1]), token.span[0] if inherits else None))
        self.negated = self.either = False
        self.topic = self.topic and atom.kind == "text"
        self.amount, self.number, self.start, self.adjacent = "", 0, None, True

    def finish(self) -> Parsed:
        kinds.settle(self.parsed)
        for word in dict.fromkeys(self.unseen):
            self.parsed.notes.append(f'"{word}" was left out: it is not measured.')
        return self.parsed
