"""The stored sites that a query names: by their domain, its first word, or their title."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from pageshape.core import urls
from pageshape.features.words import STOP_WORDS, split
from pageshape.search.rewriting import QUOTED, in_plain_words
from pageshape.search.tokens import known_phrases, tokenize
from pageshape.store import fulltext, pages, sites
from pageshape.store.connection import Store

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


def resolved(store: Store, text: str, own: Mapping[str, tuple[str, ...]]) -> str:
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
