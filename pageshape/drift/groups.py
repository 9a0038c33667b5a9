"""Groups of stored pages that fit no category and resemble one another: kinds that have no name yet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np

from pageshape.core import urls
from pageshape.errors import NotFoundError
from pageshape.features.arrays import Mask
from pageshape.features.words import STOP_WORDS, own_title, split
from pageshape.records import Group
from pageshape.similarity import layout
from pageshape.store import misfits
from pageshape.store.connection import Store
from pageshape.store.misfits import Misfit

_OF_A_TEMPLATE, _COMPARED = 30, 800  # pages
_ALIKE_IN_LAYOUT, _ALIKE_IN_WORDS = 0.7, 0.5  # cosines, either of which is enough
_SAME_WORDS = 0.75  # what it takes between two templates of one site
_TITLES = 12  # of a site, in which its name is looked for
_LEAST_PAGES = 3
_LEAST_SHINGLES = 12  # near-empty pages resemble one another for no reason
_WORDS, _EXAMPLES = 5, 10
_SAY_NOTHING = frozenset(("html", "htm", "php", "aspx", "index", "page")).union(*STOP_WORDS.values())


@dataclass(frozen=True)
class LikePages:
    members: Sequence[Misfit]  # the first of each site come first, and then the first of each template
    words: Mapping[int, set[str]]  # by page

    def record(self) -> Group:
        sites = list(dict.fromkeys(one.site for one in self.members))
        return Group(
            group=int(min(one.id for one in self.members)),
            pages=round(sum(one.weight for one in self.members)),
            sites=sites,
            words=self._telling_words(),
            examples=[one.url for one in self.members[:_EXAMPLES]],
        )

    def _telling_words(self) -> list[str]:
        """Return the words that a third of the pages have in their titles or URLs, with each site counting once."""
        sizes, shares = Counter(one.site for one in self.members), Counter[str]()
        for one in self.members:
            shares.update(dict.fromkeys(sorted(self.words[one.id]), 1 / sizes[one.site] / len(sizes)))
        least = max(1 / 3, 1.5 / len(self.members))
        return [word for word, share in shares.most_common(_WORDS) if share >= least]


def find(store: Store) -> list[LikePages]:
    """Return the groups, those of most sites first. Each is a page with all that are like it and not yet taken."""
    rows = misfits.sample(store, _OF_A_TEMPLATE, _COMPARED)
    rows = [row for row in rows if len(layout.from_bytes(row.layout)) >= _LEAST_SHINGLES]
    if len(rows) < _LEAST_PAGES:
        return []
    site_words = {site: _site_words(store, site) for site in {row.site for row in rows}}
    words = {int(row.id): _words(row) - site_words[row.site] for row in rows}
    alike, found = _alike(rows, list(words.values())), []
    while (sizes := alike.sum(axis=1)).max() >= _LEAST_PAGES:
        members = np.flatnonzero(alike[sizes.argmax()])
        found.append(LikePages(_varied_first([rows[index] for index in members]), words))
        alike[members] = alike[:, members] = False
    return sorted(found, key=lambda one: (-len({row.site for row in one.members}), -len(one.members)))


def with_page(store: Store, page: int) -> LikePages:
    """Return the group that holds the page with this id. A group is known by the id of its first page."""
    for group in find(store):
        if any(one.id == page for one in group.members):
            return group
    raise NotFoundError(f"no group {page}; `pageshape groups` lists them")


def _words(page: Misfit) -> set[str]:
    path = page.url[len(urls.origin(page.url)) :] if urls.is_web(page.url) else ""
    words = split(f"{own_title(page.title)} {unquote(path)}")
    return {word for word in words if word.isalpha() and (len(word) > 2 or not word.isascii())} - _SAY_NOTHING


def _site_words(store: Store, site: str) -> set[str]:
    """Return the words that most titles have among the site's pages that do fit a category, such as its name."""
    titles = misfits.other_titles(store, site, _TITLES)
    counts = Counter(word for title in titles for word in set(split(title)))
    return {word for word, count in counts.items() if count > max(1, len(titles) / 2)}


def _alike(rows: Sequence[Misfit], words: Sequence[set[str]]) -> Mask:
    """Return for every two pages whether they are alike."""
    shingles = [layout.from_bytes(row.layout) for row in rows]
    in_layout = np.array([layout.similarities(one, shingles) for one in shingles])
    shared = [word for word, pages in Counter(word for own in words for word in own).items() if pages > 1]
    has_word = np.array([[word in own for word in shared] for own in words], np.float32)
    has_word /= np.sqrt([[len(own) or 1] for own in words])
    sites = np.unique([row.site for row in rows], return_inverse=True)[1]
    templates = np.array([row.template or 0 for row in rows])
    in_words, may_join = has_word @ has_word.T, (sites[:, None] != sites) | (templates[:, None] == templates)
    is_alike = (in_layout >= _ALIKE_IN_LAYOUT) | (in_words >= _ALIKE_IN_WORDS)
    return np.asarray(is_alike & may_join | (in_words >= _SAME_WORDS))


def _varied_first(rows: Sequence[Misfit]) -> list[Misfit]:
    seen, turns = Counter[object](), {}
    for row in rows:
        turns[row.id] = min(seen[row.site], 1), seen[row.template]
        seen.update((row.site, row.template))
    return sorted(rows, key=lambda row: turns[row.id])
