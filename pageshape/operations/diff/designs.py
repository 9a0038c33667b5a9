"""Changes of markup that count only where most of a template's pages show them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pageshape.operations.diff.markup import MarkupChanges
from pageshape.operations.diff.pairing import Finding, Pair

_NEARLY_ALL, _LEAST_PAGES = 0.8, 3  # of a template's, for a change to be the design's and not the content's

Key = tuple[int | None, str]  # a template, and a name or a part


class Designs:
    """`sizes` are the numbers of the first side's pages, by template."""

    def __init__(self, sizes: Counter[int | None]) -> None:
        self._sizes, self._read, self._had = sizes, Counter[int | None](), Counter[Key]()
        self._lost, self._values = (
            defaultdict[Key, list[Finding]](list),
            defaultdict[Key, list[Finding]](list),
        )

    def add(self, pair: Pair, names: frozenset[str], changes: MarkupChanges) -> None:
        """`names` are those that the page had."""
        path, page, template = pair.path, pair.old, pair.old.template
        self._read[template] += 1
        self._had.update((template, name) for name in names | changes.renamed.keys())
        for name, new in changes.renamed.items():
            self._lost[template, name].append(Finding("renamed", path, page, name, name, new))
        for name, text in changes.gone.items():
            self._lost[template, name].append(Finding("removed", path, page, name, text))
        for part, (before, after) in changes.values.items():
            self._values[template, part].append(Finding("part", path, page, part, before, after))

    def findings(self) -> Iterator[Finding]:
        """Where one template shows a name's change, the pages of others follow."""
        broad = {
            (change, name, new)
            for (template, name), rows in self._lost.items()
            for (change, new), pages in Counter((one.change, one.after) for one in rows).items()
            if self._is_broad(template, name, new, pages)
        }
        for rows in self._lost.values():
            yield from (one for one in rows if (one.change, one.what, one.after) in broad)
        for (template, _), rows in self._values.items():
            is_alike = (
                len({one.after for one in rows}) == 1 and len({one.before for one in rows}) >= _LEAST_PAGES
            )
            if is_alike and 2 * len(rows) >= self._sizes[template]:
                yield from (one._replace(after=f"always {one.after}") for one in rows)

    def _is_broad(self, template: int | None, name: str, new: str, pages: int) -> bool:
        size = self._sizes[template]
        if pages < _NEARLY_ALL * self._had[template, name]:
            return False
        is_same_tag = bool(new) and re.split(r"[.#\[]", name)[0] == re.split(r"[.#\[]", new)[0]
        return pages >= max(_LEAST_PAGES, min(size, self._read[template]) / 2) or (
            is_same_tag and 2 * pages >= size
        )
