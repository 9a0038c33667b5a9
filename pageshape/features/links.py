"""A page's links, and where they lead."""

from __future__ import annotations

from functools import cached_property
from itertools import islice

import numpy as np

from pageshape.core import urls
from pageshape.core.limits import MAX_LINKS
from pageshape.features import signals
from pageshape.features.arrays import Ints, Mask
from pageshape.features.parsing import Document
from pageshape.features.skeleton import Skeleton
from pageshape.features.text import Words
from pageshape.features.words import NUMBER

_HEADLINE_WORDS = 5


class Links:
    """The keys of `hrefs`, `leaving` and `external` are positions of `a` elements."""

    def __init__(self, document: Document, tree: Skeleton, text: Words, url: str) -> None:
        self._document, self._tree, self._text, self._url = document, tree, text, url
        base = next((href for element in document.every("base") if (href := element.get("href"))), None)
        self.resolve = urls.resolver((base and urls.resolver(url)(base)) or url, document.encoding)
        anchors = np.flatnonzero(tree.where("a")).tolist()
        self.hrefs = {i: href for i in anchors if (href := document.elements[i].get(b"href")) is not None}
        self.mask: Mask = np.zeros(len(tree), dtype=bool)
        self.mask[list(self.hrefs)] = True
        self.words: Ints = tree.words * tree.inside(self.mask)  # of each element, if it is in a link
        distinct = islice(dict.fromkeys(self.hrefs.values()), MAX_LINKS)
        self.resolved = {href: self.resolve(href) for href in distinct}
        self.leaving = {
            i: to for i, href in self.hrefs.items() if (to := self.resolved.get(href)) and to != url
        }
        self._targets = dict.fromkeys(self.leaving.values())
        self.shapes, self.stories = signals.link_shapes(self._targets)

    @cached_property
    def external(self) -> dict[int, str]:
        """The host of each link that leaves the page's own."""
        hosts = {index: target.split("/", 3)[2] for index, target in self.leaving.items()}
        if not urls.is_web(self._url):
            return hosts
        home = self._url.split("/", 3)[2].removeprefix("www.")
        return {index: host for index, host in hosts.items() if not f".{host}".endswith(f".{home}")}

    @cached_property
    def own_headlines(self) -> int:
        """How many pages of the same host are linked by a headline's worth of words."""
        is_long = (self._tree.text >= _HEADLINE_WORDS).tolist()
        return len(
            {to for index, to in self.leaving.items() if is_long[index] and index not in self.external}
        )

    @property
    def fragments(self) -> int:
        return sum("#" in href[:-1] for href in self.hrefs.values())

    @property
    def page_numbers(self) -> int:
        """How many links read "2" or "3" and are not footnotes."""
        owners = self._text.owners[self._text.terms & NUMBER > 0]
        has_number = np.bincount(owners, minlength=len(self._tree)) > 0
        lone_numbers = np.flatnonzero(self.mask & (self._tree.text == 1) & has_number).tolist()
        texts = {index: (self._document.elements[index].text or "").strip() for index in lone_numbers}
        return sum(text in ("2", "3") and "#" not in self.hrefs[index] for index, text in texts.items())

    def per_target(self, count: int) -> float:
        return count / max(1, len(self._targets))
