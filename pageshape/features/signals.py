"""Sparse evidence for the learner beyond a page's words: markup habits and the URL."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from urllib.parse import unquote, urlsplit
from zlib import crc32

import numpy as np

from pageshape.core import urls
from pageshape.features.arrays import (
    TERM_BITS,
    TERM_MASK,
    Array,
    Ints,
    hash_text,
    places_of,
    run_edges,
)
from pageshape.features.document import Document

Bag = tuple[Ints, Ints]  # distinct terms, ascending, and their counts
_HYPHENS, _DIGITS, _DEPTHS = (
    np.array([hash_text(f"{name}:{n}") for n in range(9)]) for name in ("hyphens", "digits", "depth")
)
_NUMBER = re.compile(r"[0-9]+")
_LETTERS = re.compile(r"[^\W\d_]+")


def bags(named: Mapping[str, Array]) -> dict[str, Bag]:
    """Return a bag for each of these groups of terms, by name. One sort serves them all."""
    groups = list(named.values())
    starts = np.arange(len(groups) + 1, dtype=np.int32) << TERM_BITS
    keyed = (np.concatenate(groups) & TERM_MASK).astype(np.int32) | starts[:-1].repeat(list(map(len, groups)))
    keyed.sort()
    edges = run_edges(keyed)
    keyed, counts = keyed.take(edges[:-1]), np.minimum(edges[1:] - edges[:-1], 255)
    terms = (keyed & TERM_MASK).astype(np.int64)
    spans = zip(named, pairwise(keyed.searchsorted(starts).tolist()), strict=True)
    return {name: (terms[start:end], counts[start:end]) for name, (start, end) in spans}


def step(count: int) -> int:
    """Return one of seven steps for a count, each about twice the one before.

    >>> [step(count) for count in (0, 1, 2, 3, 4, 8, 1000)]
    [0, 1, 2, 2, 3, 4, 6]
    """
    return min(count.bit_length(), 6)


def declarations(document: Document) -> list[str]:
    """What the page's tags say about it: meta names, link relations and input types."""
    tokens = [f"input:{one.get('type', 'text')}" for one in document.every("input")]
    relations = (one.get("rel", "").lower() for one in document.every("link"))
    tokens += [f"rel:{rel}" for rel in relations if rel not in ("stylesheet", "preload")]
    for meta in document.every("meta"):
        name = (meta.get("property") or meta.get("name") or "").lower()
        tokens.append(f"meta:{name}")
        if name in ("og:type", "generator", "twitter:card"):
            tokens.append(f"{name}={meta.get('content', '').strip().partition(' ')[0]}")
    return tokens


def url_tokens(url: str) -> list[str]:
    """
    >>> url_tokens("https://shop.example.com/p/red-mug-42")
    ['depth:2', 'sub:shop', 'hyphens:2', 'end:N', 'p', 'red', 'mug', 'in:p', 'digits:2']
    """
    if not urls.is_web(url):
        return []
    parts = urlsplit(url)
    segments = [part for part in unquote(parts.path).lower().split("/") if part]
    last = segments[-1] if segments else ""
    stem, dot, extension = last.rpartition(".")
    labels = (parts.hostname or "").split(".")
    tokens = [f"depth:{min(len(segments), 5)}"]
    tokens += [f"sub:{label}" for label in labels[:-2] if label != "www" and not label.isdigit()]
    tokens.append(f"hyphens:{min(last.count('-') + last.count('_'), 6)}")
    name = stem if dot else last
    tokens.append(f"end:{'N' if name[-1:].isdigit() else 's' if name.endswith('s') else ''}")
    tokens += _LETTERS.findall(" ".join(segments))
    tokens += [f"in:{_NUMBER.sub('N', segment)}" for segment in segments[:-1]]
    tokens += [f"digits:{min(len(run), 7)}" for run in _NUMBER.findall(parts.path)]
    tokens += [f"query:{pair.partition('=')[0]}" for pair in parts.query.split("&") if pair]
    if dot:
        tokens.append(f"extension:{extension}")
    return tokens


def link_shapes(targets: Iterable[str]) -> tuple[Ints, int]:
    """Terms for the shapes and first folders of a page's links, which say much in any language;
    and how many of the links look like a story's: a long slug or a long number.

    >>> link_shapes(["https://a.example/sport/late-goal-wins-the-cup", "https://a.example/"])[1]
    1
    """
    paths = [target.split("/", 3)[3] for target in targets]
    chars = np.frombuffer("".join([f"{path}\n" for path in paths]).encode(), np.uint8)
    ends = places_of(chars == ord("\n"))
    hyphens, depths = (
        np.bincount(np.searchsorted(ends, places_of(chars == ord(c))), minlength=len(paths)) for c in "-/"
    )
    is_digit = np.concatenate(([False], chars - np.uint8(ord("0")) < 10))
    starts, stops = places_of(is_digit[1:] != is_digit[:-1]).reshape(-1, 2).T
    digits = np.zeros(len(paths), np.int64)
    np.maximum.at(digits, np.searchsorted(ends, starts), stops - starts)
    folders = [crc32(path[: max(path.find("/"), 0)].encode()) for path in paths]
    shapes = (
        _HYPHENS[np.minimum(hyphens, 6)],
        _DIGITS[np.minimum(digits, 8)],
        _DEPTHS[np.minimum(depths, 5)],
    )
    return np.concatenate((np.array(folders, np.int64), *shapes)), int(((hyphens >= 4) | (digits >= 5)).sum())
