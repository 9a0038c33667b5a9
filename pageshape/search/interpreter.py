"""Clauses to conditions. Vague amounts take their meaning from the pages that are stored."""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

from pageshape.core import times, urls
from pageshape.core.unspaced import UNSPACED
from pageshape.errors import UsageError
from pageshape.features.decoding import to_text
from pageshape.features.traits import TRAITS
from pageshape.features.words import STOP_WORDS, split
from pageshape.search import looks
from pageshape.search import vocabulary as known
from pageshape.search.clauses import Atom, Clause
from pageshape.search.parser import parse
from pageshape.search.tokens import words_of
from pageshape.store import fulltext, kept_html, models, pages, searching, sites
from pageshape.store.conditions import (
    Among,
    AnyOf,
    Assigned,
    Bound,
    Condition,
    HasTraits,
    HasWords,
    InCategory,
    InLanguage,
    InState,
    IsUnsure,
    Not,
    OnSite,
    Shows,
    Since,
    Worth,
)
from pageshape.store.connection import Store
from pageshape.store.looks import any_drawn

_WORDING = {">": "more than", ">=": "at least", "<": "fewer than", "<=": "at most", "=": "exactly"}
_LIKE_PAGES = 500
_MANY_SHOWN = 8  # pictures, which is many however many the HTML of the stored pages has
_ALSO = 0.45  # the worth of a quality that stands in for a kind
MAX_READ = 2000  # pages
_MAX_TRIED = 200  # places in one page
_BETWEEN = r"(?:<[^<>]*+>|&#?\w{1,8};|[^\w<]|_)++"
_ENTITY = re.compile(r"&(?!lt;|gt;)#?\w{1,8};")
_UNSEEN = (("<", ">"), ("<script", "</script"), ("<style", "</style"), ("<!--", "-->"))


@dataclass(frozen=True)
class Meaning:
    condition: Condition
    text: str
    reasons: Mapping[int, str] = field(default_factory=dict, compare=False)  # why a page matches, by its id

    @property
    def is_description(self) -> bool:
        """Whether it says what a page is like, and not only where it is or what it is not."""
        return not isinstance(self.condition, Assigned | InLanguage | OnSite | Since | Not)


def noun(column: str) -> str:
    return TRAITS[column].noun or column.replace("_", " ")


def _as_shown(atom: Atom, counted: Condition, guess: Condition) -> Shows | None:
    """The same of a drawing, which has no hidden or tiny things in it. A number that was typed counts the HTML.

    The HTML can be trusted to show that there is none or little of a thing, or any picture; but not about sidebars.
    """
    if not atom.amount and atom.value in looks.ANY:
        is_trusted = atom.negated and atom.value != "sidebars"
        return replace(looks.ANY[atom.value], guess=guess, is_negated=atom.negated, is_trusted=is_trusted)
    if not isinstance(counted, HasTraits) or atom.amount in _WORDING:
        return None
    first = counted.bounds[0]
    if not (column := looks.COUNTED.get(first.column)):
        return None
    is_more = ">" in first.operator
    bound = Bound(column, first.operator, min(float(first.value), _MANY_SHOWN) if is_more else first.value)
    is_trusted = not atom.amount or is_more == atom.negated
    return Shows(
        (bound,), column if is_more else f"-{column}", counted.typical, False, guess, atom.negated, is_trusted
    )


class Interpreter:
    def __init__(
        self, store: Store, now: float, kinds: Sequence[str] = (), guesses: bool = False, site: str = ""
    ) -> None:
        """`kinds` are those that the query asks for. With `guesses`, whatever the HTML suggests stands for a look.

        `site` is one that all its results must be on.
        """
        self._store, self._now, self._kinds, self._guesses = store, now, kinds, guesses
        self._site = site.lower() if sites.is_stored(store, site.lower()) else None
        self._values = cache(lambda column: searching.sample(store, column))
        self._has_drawings = any_drawn(store) and not guesses
        self.notes: list[str] = []

    def clause(self, clause: Clause) -> Meaning | None:
        """None if it asks only for what no drawing can tell yet."""
        options = [
            meaning if atom.worth == 1 else replace(meaning, condition=Worth(meaning.condition, atom.worth))
            for atom in clause.atoms
            if (meaning := self._with_looks(atom))
        ]
        if len(options) < 2:
            return options[0] if options else None
        return Meaning(AnyOf(tuple(o.condition for o in options)), " or ".join(o.text for o in options))

    def _with_looks(self, atom: Atom) -> Meaning | None:
        if atom.kind == "look":
            return self._look(atom.value, atom.negated)
        meaning = self._signed(atom)
        is_shown = self._has_drawings and atom.kind == "trait"
        if is_shown and (shows := _as_shown(atom, self._atom(atom).condition, meaning.condition)):
            least = f"at least {shows.bounds[0].value}".removesuffix(".0")
            return Meaning(shows, re.sub(r"at least [\d.]+", least, meaning.text))
        return meaning

    def _look(self, asked: looks.Asked, negated: bool) -> Meaning | None:
        look = looks.meaning(asked)
        text, guess = f"not ({look.text})" if negated else look.text, None
        if look.guess:
            (atom,) = parse(look.guess).clauses[0].atoms
            guess = self._signed(replace(atom, negated=atom.negated != negated))
        if self._guesses:
            instead = f"guessed from the HTML, as [{guess.text}]" if guess else "left out"
            self.notes.append(f"[{text}] was {instead}: a page is drawn only after it has been fetched.")
            return guess
        is_trusted = looks.is_trusted(asked, negated)
        shows = replace(
            look.shows, guess=guess.condition if guess else None, is_negated=negated, is_trusted=is_trusted
        )
        return Meaning(shows, text)

    def _signed(self, atom: Atom) -> Meaning:
        meaning = self._atom(atom)
        if not atom.negated:
            return meaning
        if atom.kind == "trait" and not atom.amount:
            return Meaning(Not(meaning.condition), meaning.text.replace("has ", "no ", 1))
        return Meaning(Not(meaning.condition), f"not ({meaning.text})")

    def _atom(self, atom: Atom) -> Meaning:
        value = atom.value
        match atom.kind:
            case "category":
                return self._category(value, atom.negated)
            case "assigned":
                self._check_names([name := models.plain_name(value)])
                return Meaning(Assigned((name,)), f"category {name}")
            case "text" | "hint":
                return Meaning(HasWords(value), f'text "{" ".join(value)}"')
            case "titled":
                return Meaning(HasWords(value, in_title=True), f'"{" ".join(value)}" in its title')
            case "state":
                return Meaning(InState(value), f"is {' or '.join(value)}")
            case "unsure":
                return Meaning(IsUnsure(), "unsure of its category")
            case "outlier":
                return self._outliers()
            case "phrase":
                return self._phrase(value)
            case "language":
                name = known.LANGUAGES.get(value, "").title() or f"language {value}"
                return Meaning(InLanguage(value), f"in {name}")
            case "site":
                host = (urls.from_user(value) or f"//{value.lower()}").split("/")[2]
                site = host.removeprefix("www.")
                return Meaning(OnSite(site), f"on {site}")
            case "since":
                return self._since(value.lower().removeprefix("last "))
            case "like":
                return self._like(value)
            case "quality":
                return self._quality(value)
        if atom.amount == "mostly" and TRAITS[value].mostly:
            return self._quality(TRAITS[value].mostly)
        return self._trait(value, atom.amount, atom.number)

    def _check_names(self, names: Sequence[str]) -> None:
        if set(names).isdisjoint(models.names(self._store)):
            self.notes.append(f"This database has no category named {names[0]}.")

    def _category(self, names: tuple[str, ...], negated: bool) -> Meaning:
        self._check_names(names)
        also = [
            Worth(self._quality(known.ALSO[name]).condition, _ALSO) for name in names if name in known.ALSO
        ]
        kind = InCategory(names)
        return Meaning(
            AnyOf((kind, *also)) if also and not negated else kind, f"looks like {' or '.join(names)}"
        )

    def _outliers(self) -> Meaning:
        from pageshape.templates import descriptions, outliers

        found = outliers.of_templates(self._store, descriptions.listed(self._store, self._site))
        scores = tuple((page, round(one.deviations / (one.deviations + 1), 4)) for page, one in found.items())
        return Meaning(
            Among(scores), "strays from its template", {page: one.why for page, one in found.items()}
        )

    def _phrase(self, phrase: str) -> Meaning:
        found, notes = pages_with(self._store, phrase)
        self.notes += notes
        scores = tuple((page, round(1 - 0.6 * place / len(found), 4)) for place, page in enumerate(found))
        return Meaning(Among(scores), f'the phrase "{phrase}"')

    def _like(self, address: str) -> Meaning:
        from pageshape.similarity import alike

        page = alike.page_named(self._store, address, self._kinds)
        itself = () if "/" in address else ((int(page.id), 1.0),)  # a site's name finds that site too
        return Meaning(
            Among(itself + alike.neighbours(self._store, page, _LIKE_PAGES), alike.ALIKE),
            f"laid out like {page.url}",
        )

    def _since(self, text: str) -> Meaning:
        try:
            moment = times.parse_since(
                f"1 {text}" if text in ("day", "week", "month", "year") else text, self._now
            )
        except ValueError as error:
            raise UsageError(f"since: {error}") from None
        time = times.to_iso(moment)
        return Meaning(Since(time), f"fetched since {time.removesuffix('T00:00:00Z')}")

    def _quantile(self, column: str, share: float, among_present: bool = True) -> float:
        values = [value for value in self._values(column) if value or not among_present]
        return values[int(share * len(values))] if values else 0

    def _has(self, text: str, *bounds: Bound) -> Meaning:
        return Meaning(HasTraits(bounds, self._quantile(bounds[0].column, 0.5) or 1), text)

    def _trait(self, column: str, amount: str, number: int) -> Meaning:
        if amount in ("long", "short"):
            column = TRAITS[column].length or column
        trait = TRAITS[column]
        least, name = trait.least, noun(column)
        if amount in _WORDING:
            return self._has(f"{_WORDING[amount]} {number} {name}", Bound(column, amount, number))
        if not amount or trait.is_flag:
            return self._has(f"has {trait.presence or name}", Bound(column, ">=", least))
        if amount in ("few", "short"):
            most = max(2 * least, self._quantile(column, 0.25))
            some = [Bound(column, ">=", 1)] if amount == "short" else []
            return self._has(f"{amount}: at most {most:g} {name}", Bound(column, "<=", most), *some)
        floor, share = {"several": (3, 0.25), "long": (8, 0.75)}.get(amount, (4, 0.75))
        fewest = max(floor, least, self._quantile(column, share))
        return self._has(f"{amount}: at least {fewest:g} {name}", Bound(column, ">=", fewest))

    def _quality(self, name: str) -> Meaning:
        def at(column: str, share: float) -> float:
            return self._quantile(column, share, among_present=False)

        if name == "only-links":
            bounds = Bound("link_density", ">=", 0.9), Bound("links", ">=", 20), Bound("images", "<=", 5)
            return Meaning(HasTraits(bounds), name)
        if name == "text-only":
            bounds = Bound("words", ">=", 50), Bound("images", "<=", 1), Bound("videos", "=", 0)
            return self._has(
                f"{name}: at most one image, and mostly not links", *bounds, Bound("link_density", "<", 0.5)
            )
        if name == "link-heavy":
            density = min(max(0.4, at("link_density", 0.75)), 0.7)
            return self._has(
                f"{name}: at least {density:.0%} of words in links",
                Bound("link_density", ">=", density),
                Bound("links", ">=", 10),
            )
        if name == "text-heavy":
            words = max(200, at("words", 0.6))
            return self._has(
                f"{name}: at least {words:g} words, under 25% in links",
                Bound("words", ">=", words),
                Bound("link_density", "<", 0.25),
            )
        if name == "image-heavy":
            images, words = max(6, at("images", 0.7)), max(300, at("words", 0.6))
            return self._has(
                f"{name}: at least {images:g} images, at most {words:g} words",
                Bound("images", ">=", images),
                Bound("words", "<=", words),
            )
        elements, words = max(30, at("elements", 0.2)), max(100, at("words", 0.3))
        return self._has(
            f"{name}: at most {elements:g} elements and {words:g} words",
            Bound("elements", "<=", elements),
            Bound("words", "<=", words),
        )


def pages_with(store: Store, phrase: str) -> tuple[list[int], list[str]]:
    """The best first, and notes on what could not be checked."""
    words = split(phrase)
    # A page's index lacks the stop words of its own language.
    indexed = [word for word in words if not any(word in stops for stops in STOP_WORDS.values())]
    indexed = indexed or [word for word in words if word not in STOP_WORDS["en"]]
    found = (
        fulltext.best(store, fulltext.all_of(indexed), MAX_READ + 1)
        if indexed
        else pages.first(store, MAX_READ + 1)
    )
    notes = [f'"{phrase}" was looked for in only the {MAX_READ:,} likeliest pages.'] * (len(found) > MAX_READ)
    pattern, rows, kept, unread = _pattern(phrase), pages.by_ids(store, found[:MAX_READ]), [], 0
    for page in found[:MAX_READ]:
        version = kept_html.read(store, rows[page].html)
        if version is None and indexed:
            unread += not pattern.search(_folded(rows[page].title))
            kept.append(page)
        elif version and _shows(to_text(version.body, version.content_type), pattern):
            kept.append(page)
    if unread and len(words) > 1:
        notes.append(
            f'{unread:,} pages have no kept HTML, so the words of "{phrase}" may stand in any order there.'
        )
    return kept, notes


def _pattern(phrase: str) -> re.Pattern[str]:
    """Tags may stand between the words. It begins with a plain word, which is found many times faster."""
    first, *others = words_of(_folded(phrase)) or [phrase]
    start = "" if UNSPACED.match(first) else rf"(?<!\w{re.escape(first)})"
    end = "" if UNSPACED.match([first, *others][-1][-1]) else r"(?!\w)"
    return re.compile(re.escape(first) + start + "".join(_BETWEEN + re.escape(word) for word in others) + end)


def _shows(markup: str, pattern: re.Pattern[str]) -> bool:
    """Whether it is found outside tags, scripts and comments."""
    text = (
        markup.lower()
        if pattern.pattern.isascii()
        else _folded(_ENTITY.sub(lambda one: html.unescape(one[0]), markup))
    )
    found = (match.start() for match in islice(pattern.finditer(text), _MAX_TRIED))
    return any(
        all(text.rfind(opens, 0, at) <= text.rfind(closes, 0, at) for opens, closes in _UNSEEN)
        for at in found
    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("\xad", "")
