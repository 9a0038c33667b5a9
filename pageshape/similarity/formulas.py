"""Formula-based distances (Cruz et al. 1998, section 2.2)."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from pageshape.errors import UsageError
from pageshape.features.skeleton import Skeleton
from pageshape.features.tags import TAG_ID, tag_set

# For each group: the tag that opens a level, and the tags that are counted inside it.
GROUPS = {
    "tables": ("table", "tr td th"),
    "dl": ("dl", "dd"),
    "ul": ("ul", "li"),
    "ol": ("ol", "li"),
    "paragraphs": ("center", "p br"),
}
WEIGHTS = {"len": 0.25, "lef": 0.25, "sum": 0.25, "ave": 0.25, "pmseq": 0.0, "depth": 0.0}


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
