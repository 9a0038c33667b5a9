"""The formula-based and edit distances of Cruz et al. 1998 (sections 2.2 and 2.3), and `grid`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from math import gcd

import numpy as np
from rapidfuzz.distance import Levenshtein

from pageshape.errors import UsageError
from pageshape.features.boxes import CARD_COLUMNS, GuessedBox, page_box
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import TAG_ID, TAGS, tag_set

# For each group: the tag that opens a level, and the tags that are counted inside it.
GROUPS = {
    "tables": ("table", "tr td th"),
    "dl": ("dl", "dd"),
    "ul": ("ul", "li"),
    "ol": ("ol", "li"),
    "paragraphs": ("center", "p br"),
}
WEIGHTS = {"len": 0.25, "lef": 0.25, "sum": 0.25, "ave": 0.25, "pmseq": 0.0, "depth": 0.0}
MAX_SEQUENCE = 100_000  # elements; both distances grow with the product of the two sizes
MAX_TREE = 3_000
_MAX_TREE_WORK = 3_000_000_000  # the product of the sums of subtree sizes: deep trees cost more


def encode(skeleton: Skeleton, group: str) -> str:
    """Step 1: one tag group as brackets and counts. An `li` belongs to its nearest list.

    >>> from pageshape import extract
    >>> html = b"<ul>" + b"<li>a" * 5 + b"<ul><li>b<li>b<li>b</ul><li>c</ul>"
    >>> encode(extract(html).features.skeleton, "ul")
    '0(5(3)1)0'
    """
    container, counted = GROUPS[group]
    opens, items = skeleton.where(container), tag_set(counted)[skeleton.tags]
    if counted == "li":
        items &= skeleton.tags[skeleton.nearest(tag_set("ul ol")[skeleton.tags])] == TAG_ID[container]
    starts, ends = np.flatnonzero(opens), skeleton.ends[opens]
    places = np.concatenate((ends, starts))
    order = np.argsort(places, kind="stable")
    before = np.concatenate(([0], np.cumsum(items)))
    counts = np.diff(before[np.concatenate(([0], places[order], [len(skeleton)]))])
    brackets = [")" if event < len(ends) else "(" for event in order.tolist()]
    return "".join(
        f"{count}{bracket}" for count, bracket in zip(counts.tolist(), [*brackets, ""], strict=True)
    )


def parameters(code: str) -> dict[str, float]:
    """Step 2: the parametric functions.

    >>> parameters("0(5(3)1)0")
    {'len': 9, 'lef': 2, 'sum': 9, 'ave': 1.8, 'pmseq': 1, 'depth': 2}
    """
    numbers = [int(number) for number in re.findall(r"\d+", code)]
    steps = [1 if char == "(" else -1 for char in code if char in "()"]
    return {
        "len": len(code),
        "lef": code.count("("),
        "sum": sum(numbers),
        "ave": sum(numbers) / len(numbers),
        "pmseq": len(re.findall(r"\(\d+\)", code)),
        "depth": int(np.cumsum([0, *steps]).max()),
    }


def distance(first: str, second: str, weights: Mapping[str, float] | None = None) -> float:
    """Step 3: Σ w · (f(S1) - f(S2))². Given weights replace all of the defaults.

    >>> distance("0(5(3)1)0", "0(5)0", {"lef": 1, "sum": 0.5})
    9.0
    """
    for name, weight in (weights or {}).items():
        if name not in WEIGHTS or not 0 <= weight < float("inf"):
            raise UsageError(f"{name}={weight}: weights are 0 or more, for {', '.join(WEIGHTS)}")
    one, other = parameters(first), parameters(second)
    return float(sum(w * (one[name] - other[name]) ** 2 for name, w in (weights or WEIGHTS).items()))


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


def _drawn(box: GuessedBox) -> str:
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
