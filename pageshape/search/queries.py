"""From plain words to a request, with all that the database and the model know of them."""

from __future__ import annotations

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from rapidfuzz.distance import OSA

from pageshape.core import urls
from pageshape.features.words import STOP_WORDS, split
from pageshape.records import Reading
from pageshape.search import described, kinds, looks, undrawn, vocabulary
from pageshape.search import vocabulary as known
from pageshape.search.clauses import Clause, Parsed
from pageshape.search.interpreter import Interpreter, Meaning
from pageshape.search.parser import parse
from pageshape.search.rewriting import QUOTED, in_plain_words, meant_by, tidied
from pageshape.search.tokens import Phrases, known_phrases, phrase_key, tokenize
from pageshape.store import fulltext, labels, models, pages, searching, sites
from pageshape.store.conditions import Condition, HasWords, Request
from pageshape.store.connection import Store

if TYPE_CHECKING:  # most searches need no model, and should not wait for it
    from pageshape.classifier.vectors import Vocabulary


log = logging.getLogger("pageshape")
_LIKE = re.compile(
    r"\b(?:like|similar to|resembling) (?:the )?([\w-]+(?: [\w-]+){0,3})(?![\w.:/-]*[.:/]\w)", re.I
)
_LIKE_DOMAIN = re.compile(r"\blike (?:www\.)?(?=([\w-]+)\.)([\w-]+\.[a-z.]+)(?!\S)", re.I)
_DOMAIN = re.compile(
    rf"{QUOTED}|(?:like|similar to|resembling|about|site:) ?\S+"
    r"|(?<!\S)(?P<domain>(?:[\w-]+\.)+\w+(?::\d+)?)/?(?![^\s,;])",
    re.I,
)
_TITLE_GAP = re.compile(r"\s*(?:[|–—·•:,]|\s-)\s+")
_TITLES_READ = 200
_TELLING_GAIN = 1.2
_LEAST_LETTERS, _LETTERS_FOR_TWO_SLIPS = 4, 9


@dataclass(frozen=True)
class Query:
    request: Request
    meanings: list[Meaning]  # of the conditions, as they were typed
    reading: list[Reading]
    notes: list[str]
    warnings: list[str]  # those notes that tell of what could not be asked as it was meant
    link_words: list[str]  # that might appear in a link to a matching page

    @property
    def conditions(self) -> list[Condition]:
        return [*self.request.required, *self.request.wanted]


def prepare(store: Store, words: str, now: float, guesses: bool = False) -> Query:
    """With `guesses`, whatever the HTML suggests stands for a look."""
    parsed = _understood(store, words)
    asked = [name for one in parsed.clauses if one.is_kind for atom in one.atoms for name in atom.value]
    interpreter, meanings, reading = Interpreter(store, now, asked, guesses), [], []
    required, wanted = list[Condition](), list[Condition]()
    hints = [word for one in parsed.clauses for word in (one.atoms[0].value if one.is_hint else one.prefers)]
    for clause in parsed.clauses:
        if clause.is_hint:
            reading.append(Reading(f'prefers "{" ".join(clause.atoms[0].value)}"', _without(parsed, clause)))
        elif (meaning := interpreter.clause(clause)) and meaning not in meanings:
            is_known = all(look.is_trusted for look in searching.looks_in([meaning.condition]))
            (required if is_known and all(atom.is_strict for atom in clause.atoms) else wanted).append(
                meaning.condition
            )
            meanings.append(meaning)
            prefers = f', prefers "{" ".join(clause.prefers)}"' if clause.prefers and clause.is_kind else ""
            reading.append(Reading(meaning.text + prefers, _without(parsed, clause)))
    if (
        hints and not wanted and not any(one.is_description for one in meanings)
    ):  # they are all there is to go by
        wanted.append(HasWords(tuple(hints)))
        meanings.append(Meaning(wanted[0], f'text "{" ".join(hints)}"'))
        reading = [replace(one, text=one.text.replace('prefers "', 'text "', 1)) for one in reading]
    # A title may have them in order.
    runs = [" ".join(one.atoms[0].value) for one in parsed.clauses if one.is_hint]
    request = Request(tuple(required), tuple(wanted), tuple(dict.fromkeys([*hints, *runs])))
    notes = [*parsed.notes, *interpreter.notes]
    link_words = [*hints, *_link_words(parsed)]
    return Query(request, meanings, reading, notes, interpreter.notes, link_words)


def _without(parsed: Parsed, clause: Clause) -> str:
    """In the user's own words, unless those that are left would be read otherwise."""
    plain, typed = parsed.without(clause), parsed.without(clause, as_typed=True)
    if typed == plain:
        return plain
    first, second = ([one.atoms for one in parse(text).clauses] for text in (plain, typed))
    return typed if first == second else plain


def prepare_aloud(store: Store, words: str, now: float, guesses: bool = False) -> Query:
    """For those who show no notes."""
    query = prepare(store, words, now, guesses)
    for warning in (
        *query.warnings,
        *undrawn.notes(store, query.request, undrawn.count(store, query.request), words),
    ):
        log.warning("%s", warning)
    return query


def filters(store: Store, words: str, now: float) -> list[Condition]:
    return prepare_aloud(store, words, now).conditions if words.strip() else []


def words_by_category(store: Store | None) -> dict[str, list[str]]:
    """Return the phrases that a search reads as each category, such as "blog" for `article`."""
    renamed, found = models.category_changes(store) if store else {}, defaultdict[str, list[str]](list)
    for names, phrases in (*vocabulary.CATEGORIES.items(), *vocabulary.NARROWER.items()):
        for name in filter(None, (renamed.get(one, one) for one in names)):
            found[name] += map(str.strip, phrases.split(","))
    for phrase, name in models.synonyms(store).items() if store else ():
        found[name].append(phrase)
    return found


def categories_meant(store: Store | None, words: str) -> list[str]:
    """Return the categories that a search reads these words as."""
    key = phrase_key(words)
    return [name for name, phrases in words_by_category(store).items() if key in map(phrase_key, phrases)]


def _understood(store: Store, words: str) -> Parsed:
    names = models.names(store)
    meant = set(names) - (vocabulary.NOT_CATEGORIES - labels.taught_names(store))
    meant |= _only_word(words) & {*vocabulary.FILLER, "information"}
    own = {name: (name,) for name in names if name in meant}
    own |= {phrase: (name,) for phrase, name in models.synonyms(store).items()}
    parsed = parse(typed := _with_sites(store, tidied(words), own), own)
    unknown = [
        word for clause in parsed.clauses for one in clause.atoms if one.may_be_slip for word in one.value
    ]
    if slips := corrections(unknown, known_phrases(own), lambda word: _is_word(store, word)):
        parsed = parse(corrected(typed, slips), own)
        parsed.notes += [
            f'Read "{slip}" as "{word}". Put it in quotes to keep it.' for slip, word in slips.items()
        ]
    renamed = {old: new for old, new in models.category_changes(store).items() if new and old not in names}
    taught = set(names) - {renamed.get(name, name) for name in known.STARTERS}
    kinds.infer(parsed, partial(_telling, store, taught), lambda name: renamed.get(name, name) in names)
    for clause in parsed.clauses:
        clause.atoms = [
            replace(one, value=tuple(dict.fromkeys(renamed.get(name, name) for name in one.value)))
            if one.kind == "category"
            else one
            for one in clause.atoms
        ]
    return parsed


def _only_word(query: str) -> set[str]:
    """Return the query's one word beside its filters, if it has just one. Alone, "other" or "search" names a kind."""
    filters = ("site", "since", "language", "unsure", "joiner")
    found = [token.words for token in tokenize(query, known_phrases({})) if token.kind not in filters]
    return set(found) if len(found) == 1 else set()


def _with_sites(store: Store, text: str, own: Mapping[str, tuple[str, ...]]) -> str:
    """ "like wikipedia" means the stored site of that name, if there is one. A stored domain alone means its pages."""

    def on_site(match: re.Match[str]) -> str:
        url = match["domain"] and urls.from_user(match["domain"].lower())
        return f"site:{match['domain']}" if url and sites.is_stored(store, urls.site_of(url)) else match[0]

    def named(match: re.Match[str]) -> str:
        words = match[1].lower().split()
        for count in range(len(words), 0, -1):
            name = " ".join(words[:count])
            if any(token.kind == "word" for token in tokenize(name, known_phrases(own))) and (
                site := sites.called(store, name.replace(" ", "")) or _titled(store, name)
            ):
                return " ".join(["like", site, *match[1].split()[count:]])
        return match[0]

    def well_known(match: re.Match[str]) -> str:
        by_name = f"like {match[1]}"
        return (
            by_name
            if in_plain_words(by_name)[0] != by_name and not sites.is_stored(store, match[2].lower())
            else match[0]
        )

    return _DOMAIN.sub(on_site, _LIKE.sub(named, _LIKE_DOMAIN.sub(well_known, text)))


def _titled(store: Store, name: str) -> str | None:
    """Return the site whose entry page, or several of whose pages, have this name as a piece of their title."""
    indexed = [word for word in split(name) if word not in STOP_WORDS["en"]]
    found = fulltext.best(store, fulltext.in_title(indexed), _TITLES_READ)
    votes = Counter[str]()
    for page in pages.by_ids(store, found).values():
        pieces = (split(piece.removeprefix("the ")) for piece in _TITLE_GAP.split(page.title.lower()))
        votes[page.site] += (1 + page.is_entry) * (split(name) in pieces)
    return next((site for site, count in votes.most_common(1) if count > 1), None)


def _is_word(store: Store, word: str) -> bool:
    """A slip can be in one stored page too."""
    from pageshape.classifier import telling

    return fulltext.pages_with_word(store, word, 3) >= 3 or telling.is_known(word, _starter_vocabulary())


@cache
def _starter_vocabulary() -> Vocabulary:
    from pageshape.classifier import serialization

    return serialization.load(serialization.starter_bytes()).state.vocabulary


def _telling(store: Store, taught: Collection[str], word: str) -> dict[str, float]:
    if not taught:
        return {}
    from pageshape.classifier import telling

    terms, languages = models.telling_terms(store)
    learned = telling.strengths(word, languages, terms)
    texts = {name: f"{name} {text}" for name, text in models.descriptions(store).items()}
    said = kinds.by_description(word, texts)
    found = {name: max(min(1, _TELLING_GAIN * learned.get(name, 0)), said.get(name, 0)) for name in taught}
    return {name: strength for name, strength in found.items() if strength}


def _link_words(parsed: Parsed) -> list[str]:
    found = []
    for atom in (atom for clause in parsed.clauses for atom in clause.atoms if not atom.negated):
        if atom.kind == "text":
            found += atom.value
        elif atom.kind == "category":
            phrases = [*atom.value, *vocabulary.CATEGORIES.get(atom.value, "").split(",")]
            found += [key[0] for key in map(phrase_key, phrases) if len(key) == 1]
    return found


def corrections(unknown: Iterable[str], phrases: Phrases, is_word: Callable[[str], bool]) -> dict[str, str]:
    """`is_word` tells whether something is a word in its own right. It is asked last, as it may be slow."""
    named = {word for key, (kind, _) in phrases.items() if kind != "word" for word in key} | looks.words()
    plain = {*known.FILLER, "website", "layout"}
    found = {}
    for word in unknown:
        if len(word) >= _LEAST_LETTERS and word.isalpha():
            english = (
                _nearest(word, words) for words in (named, described.common_words(), plain) if word.isascii()
            )
            meant = next(filter(None, english), None) or meant_by(word)
            meant = None if meant == word else meant
            is_swap = len(word) > _LEAST_LETTERS + 1 and sorted(word) == sorted(meant or "")
            if (
                meant
                and known.singular(word) not in named
                and (is_swap or not (described.has_word(word) or is_word(word)))
            ):
                found[word] = meant
    return found


def _nearest(word: str, words: Collection[str]) -> str | None:
    """The first letter is rarely the slip, and two letters swapped is the likeliest."""
    most = 1 + (len(word) >= _LETTERS_FOR_TWO_SLIPS)
    spellings = (
        one for other in words if other[0] == word[0] and len(other) >= 4 for one in (other, _plural(other))
    )
    near = [
        (slips, sorted(one) != sorted(word), -len(one), one)
        for one in spellings
        if (slips := OSA.distance(word, one)) <= most
    ]
    return min(near)[-1] if near else None


def _plural(word: str) -> str:
    return re.sub(r"(?<=[^aeiou])y$", "ie", word) + "s"


def corrected(text: str, found: dict[str, str]) -> str:
    return re.sub(r"(?<![\w/.:])\w+(?![\w/:])", lambda word: found.get(word[0].lower(), word[0]), text)
