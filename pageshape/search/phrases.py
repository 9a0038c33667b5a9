"""Finding a quoted phrase. The index holds no word order, so its candidates are read in their kept HTML."""

from __future__ import annotations

import html
import re
import unicodedata
from itertools import islice

from pageshape.core.unspaced import UNSPACED
from pageshape.features.decoding import to_text
from pageshape.features.languages import STOP_WORDS
from pageshape.features.words import split
from pageshape.search.tokens import words_of
from pageshape.store import fulltext, kept_html, pages
from pageshape.store.connection import Store

MAX_READ = 2000  # pages
_MAX_TRIED = 200  # places in one page
_BETWEEN = r"(?:<[^<>]*+>|&#?\w{1,8};|[^\w<]|_)++"
_ENTITY = re.compile(r"&(?!lt;|gt;)#?\w{1,8};")
_UNSEEN = (("<", ">"), ("<script", "</script"), ("<style", "</style"), ("<!--", "-->"))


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
        version = kept_html.read(store, rows[page]["html"])
        if version is None and indexed:
            unread += not pattern.search(_folded(rows[page]["title"]))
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
