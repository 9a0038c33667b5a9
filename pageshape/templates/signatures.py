"""A page's signature: the set of marks that its template left on it, its tags, and its parts."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass

import numpy as np

from pageshape.features.arrays import (
    Array,
    Floats,
    Ints,
    steps,
)
from pageshape.features.parsed import ParsedPage
from pageshape.templates.landmarks import Proposal
from pageshape.templates.marks import SOURCE_SHIFT, MarkSource, marks_of
from pageshape.templates.markup import Markup
from pageshape.templates.parts import ROLES, propose

# Primes the compression of stored signatures, so it never changes.
_USUAL_TEXT = (
    b'meta[name=\\"author\\"] a[rel~=\\"next\\"] table tr td span.date time p.price li.item article.post section'
    b' https://www. [["h1","h1.title","div.header > h1"],"The "],'
    b'[["div#content","div.container","main","body"],"],0,0,0,0'
)


@dataclass(frozen=True, eq=False)
class Signature:
    marks: Ints  # distinct and ascending
    tag_counts: Array
    parts: dict[str, Proposal]
    is_mended: bool = False  # so a scraper's parser may not find those parts

    @property
    def tags(self) -> Floats:
        """The square roots of the tags' shares, which keep `div` from drowning the rest."""
        roots: Floats = np.sqrt(self.tag_counts / max(self.tag_counts.sum(), 1))
        return roots

    @property
    def selectors(self) -> set[int]:
        return set(self.marks[self.marks >> SOURCE_SHIFT == MarkSource.SELECTOR].tolist())

    @property
    def offered(self) -> set[str]:
        """The selectors of its parts."""
        return {selector for part in self.parts.values() for selector in part.selectors}

    @property
    def matching(self) -> set[str]:
        """The offered selectors that are known to match the page in parsel too."""
        return set() if self.is_mended else self.offered

    def to_bytes(self) -> bytes:
        """Pack it small, since every page stores one: marks as differences, a byte plane at a time."""
        numbers = np.concatenate((self.tag_counts, steps(self.marks))).astype("<u4")
        start = [len(self.tag_counts), self.is_mended, *(self.parts.get(role, 0) for role in ROLES)]
        text = json.dumps(start, separators=(",", ":"), ensure_ascii=False).encode("utf-8", "replace")
        packer = zlib.compressobj(wbits=-15, zdict=_USUAL_TEXT)
        planes = numbers.view(np.uint8).reshape(-1, 4).T.tobytes()
        return (
            packer.compress(text + b"\n")
            + packer.flush(zlib.Z_BLOCK)
            + packer.compress(planes)
            + packer.flush()
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Signature:
        text, _, planes = zlib.decompressobj(-15, _USUAL_TEXT).decompress(data).partition(b"\n")
        tags, is_mended, *parts = json.loads(text)
        numbers = np.frombuffer(planes, np.uint8).reshape(4, -1).T.copy().view("<u4").ravel().astype(np.int64)
        proposals = {role: Proposal(*one) for role, one in zip(ROLES, parts, strict=False) if one}
        return cls(np.cumsum(numbers[tags:]), numbers[:tags], proposals, is_mended)


def signature_of(page: ParsedPage) -> tuple[Signature, tuple[str, ...]]:
    """Return a page's signature, and the text of its `SELECTOR` marks."""
    markup = Markup(page)
    marks, selectors = marks_of(markup)
    return Signature(marks, page.tree.tag_counts, propose(markup), page.notes.is_mended), tuple(selectors)
