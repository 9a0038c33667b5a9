"""Edit distances (Cruz et al. 1998, section 2.3), and `grid`, which mends their two failures."""

from __future__ import annotations

from math import gcd

import numpy as np
from rapidfuzz.distance import Levenshtein

from pageshape.features.boxes import CARD_COLUMNS, Box, page_box
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import TAGS

MAX_SEQUENCE = 100_000  # elements; both distances grow with the product of the two sizes
MAX_TREE = 3_000
_MAX_TREE_WORK = 3_000_000_000  # the product of the sums of subtree sizes: deep trees cost more


class UnmeasurableError(ValueError):
    """The pages are past a measure's size limit, or its library is missing."""


def sequence_distance(first: Skeleton, second: Skeleton) -> int:
    """Insertions, deletions and substitutions between the two sequences of start tags."""
    if max(len(first), len(second)) > MAX_SEQUENCE:
        raise UnmeasurableError(f"over {MAX_SEQUENCE:,} elements")
    return Levenshtein.distance(*(tree.tags.astype(np.uint8).tobytes() for tree in (first, second)))


def tree_distance(first: Skeleton, second: Skeleton) -> int:
    """Insertions, deletions and relabellings of nodes between the two ordered trees."""
    try:
        import xted
    except ImportError:
        raise UnmeasurableError("needs `pip install x-ted`") from None

    work = int((first.depths + 1).sum()) * int((second.depths + 1).sum())
    if max(len(first), len(second)) > MAX_TREE or work > _MAX_TREE_WORK:
        raise UnmeasurableError(f"over {MAX_TREE:,} elements, or nested too deeply")
    arguments = []
    for tree in (first, second):
        arguments += [[-1, *tree.parents[1:].tolist()], [TAGS[tag] for tag in tree.tags]]
    return int(xted.x_ted_compute(*arguments))


def grid(skeleton: Skeleton) -> str:
    """The rows and columns that would be drawn: `x` is a cell, `[]` a row and `()` a column.

    >>> from pageshape import extract
    >>> grid(extract(b"<table><tr><td>a<td>b<tr><td>c<td>d</table>").features.skeleton)
    '([xx][xx])'
    """
    return _drawn(page_box(skeleton))


def grid_distance(first: Skeleton, second: Skeleton) -> float:
    """The edit distance between two grids, as a share of the longer: from 0 to 1."""
    return Levenshtein.normalized_distance(grid(first), grid(second))


def _drawn(box: Box) -> str:
    if not box.children:
        return "x"
    parts = [_drawn(child) for child in box.children]
    if box.kind == "cards":
        rows = [parts[start : start + CARD_COLUMNS] for start in range(0, len(parts), CARD_COLUMNS)]
        return _joined([_joined(row, "[]") for row in rows], "()")
    if box.kind in ("posts", "topics"):  # the author stands beside each message
        return _joined([_joined(["x", part], "[]") for part in parts], "()")
    if box.kind == "row":
        unit = gcd(*(child.span for child in box.children))
        spans = ["-" * (child.span // unit - 1) for child in box.children]
        return _joined([part + span for part, span in zip(parts, spans, strict=True)], "[]")
    if box.kind not in ("table", "frame"):  # blocks that merely follow one another are one cell
        parts = [part for i, part in enumerate(parts) if part != "x" or parts[i - 1 : i] != ["x"]]
    return _joined(parts, "()")


def _joined(parts: list[str], brackets: str) -> str:
    """A row of one is its cell, and a row in a row is one row. Columns likewise."""
    if len(parts) == 1:
        return parts[0]
    inner = (part[1:-1] if part[0] + part[-1] == brackets else part for part in parts)
    return brackets[0] + "".join(inner) + brackets[1]
