"""Sparse evidence for the learner beyond a page's words: markup habits and the URL."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

import numpy as np

from pageshape import urls
from pageshape.features.arrays import TERM_MASK, Array, Ints, hash_text
from pageshape.features.parsing import Document
from pageshape.features.tags import tag_set

Bag = tuple[Ints, Ints]  # distinct terms, ascending, and their counts
_DIGITS = re.compile(r"[0-9]+")
_HYPHENS, _DIGIT_RUNS, _DEPTHS = (
    [f"{name}:{n}" for n in range(9)] for name in ("hyphens", "digits", "depth")
)
_DESCRIBED = tag_set("meta link input")


def bag(terms: Array) -> Bag:
    distinct, counts = np.unique(terms & TERM_MASK, return_counts=True)
    return distinct, np.minimum(counts, 255)


def bag_of(tokens: Iterable[str]) -> Bag:
    counts = Counter(tokens)
    return bag(np.repeat(np.fromiter(map(hash_text, counts), np.int64), list(counts.values()) or 0))


def declarations(document: Document, tags: Ints, declared: list[str]) -> list[str]:
    """What the page says about itself: schema.org types, meta names, roles and input types."""
    tokens = [f"schema:{name}" for name in document.schema_types] + declared
    for index in np.flatnonzero(_DESCRIBED[tags]).tolist():
        element = document.elements[index]
        if element.tag == "meta":
            name = (element.get("property") or element.get("name") or "").lower()
            tokens.append(f"meta:{name}")
            if name in ("og:type", "generator", "twitter:card"):
                tokens.append(f"{name}={element.get('content', '').strip().partition(' ')[0]}")
        elif element.tag == "input":
            tokens.append(f"input:{element.get('type', 'text')}")
        elif (rel := element.get("rel", "").lower()) not in ("stylesheet", "preload"):
            tokens.append(f"rel:{rel}")
    return [token.lower()[:60] for token in tokens]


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
    tokens += re.findall(r"[^\W\d_]+", " ".join(segments))
    tokens += [f"in:{re.sub(r'[0-9]+', 'N', segment)}" for segment in segments[:-1]]
    tokens += [f"digits:{min(len(run), 7)}" for run in re.findall(r"\d+", parts.path)]
    tokens += [f"query:{pair.partition('=')[0]}" for pair in parts.query.split("&") if pair]
    return tokens + [f"extension:{extension}"] * bool(dot)


def link_tokens(targets: Iterable[str]) -> list[str]:
    """The shapes and first folders of a page's links, which say much in any language.

    >>> link_tokens(["https://a.example/sport/2024/late-goal-wins-cup"])
    ['sport', 'hyphens:3', 'digits:4', 'depth:2']
    """
    tokens: list[str] = []
    for target in targets:
        path = target.split("/", 3)[3]
        first, slash, _ = path.partition("/")
        digits = max(map(len, _DIGITS.findall(path)), default=0)
        tokens += (
            first if slash else "",
            _HYPHENS[min(path.count("-"), 6)],
            _DIGIT_RUNS[min(digits, 8)],
            _DEPTHS[min(path.count("/"), 5)],
        )
    return tokens
