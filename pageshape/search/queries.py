"""From plain words to a request, with all that the database and the model know of them."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from pageshape.records import Reading
from pageshape.search import inferring, site_names, typos, undrawn, vocabulary
from pageshape.search import vocabulary as known
from pageshape.search.clauses import Clause, Parsed
from pageshape.search.interpreter import Interpreter, Meaning
from pageshape.search.parser import parse
from pageshape.search.rewriting import tidied
from pageshape.search.tokens import known_phrases, phrase_key, tokenize
from pageshape.store import labels, models, searching
from pageshape.store.conditions import Condition, HasWords, Request
from pageshape.store.connection import Store

log = logging.getLogger("pageshape")
_TELLING_GAIN = 1.2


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
    alone = (one.atoms[0] for one in parsed.clauses if len(one.atoms) == 1)
    site = next((atom.value for atom in alone if atom.kind == "site" and not atom.negated), "")
    interpreter, meanings, reading = Interpreter(store, now, asked, guesses, site), [], []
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
    parsed = parse(typed := site_names.resolved(store, tidied(words), own), own)
    unknown = [
        word for clause in parsed.clauses for one in clause.atoms if one.may_be_slip for word in one.value
    ]
    if slips := typos.corrections(unknown, known_phrases(own), lambda word: typos.is_in_use(store, word)):
        parsed = parse(typos.corrected(typed, slips), own)
        parsed.notes += [
            f'Read "{slip}" as "{word}". Put it in quotes to keep it.' for slip, word in slips.items()
        ]
    renamed = {old: new for old, new in models.category_changes(store).items() if new and old not in names}
    taught = set(names) - {renamed.get(name, name) for name in known.STARTERS}
    inferring.infer(parsed, partial(_telling, store, taught), lambda name: renamed.get(name, name) in names)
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


def _telling(store: Store, taught: Collection[str], word: str) -> dict[str, float]:
    if not taught:
        return {}
    from pageshape.classifier import telling

    terms, languages = models.telling_terms(store)
    learned = telling.strengths(word, languages, terms)
    texts = {name: f"{name} {text}" for name, text in models.descriptions(store).items()}
    said = inferring.by_description(word, texts)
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
