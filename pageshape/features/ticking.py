"""Text that moves by itself while its page stays the same: clocks, timings, ages and visit counters."""

from __future__ import annotations

import re
import tomllib
from functools import cache, lru_cache
from importlib import resources

import numpy as np

from pageshape.features.arrays import Mask
from pageshape.features.skeleton import Skeleton
from pageshape.features.text import Words
from pageshape.features.words import BREAK, NUMBER

_MAX_WORDS = 30  # in a run of text; a longer one is prose
_CLOCK = r"[0-9]:[0-5][0-9]:[0-5][0-9]"
_MONEY = re.compile(r"[$¢£¤¥\u20a0-\u20c0]|\b(?:usd|eur|gbp|chf|kr|zł)\b")


@cache
def _phrases() -> list[str]:
    text = resources.files(__package__).joinpath("ticking.toml").read_text("utf-8")
    return [phrase.strip() for line in tomllib.loads(text).values() for phrase in line.split(",")]


@lru_cache(maxsize=256)
def _pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join([_CLOCK, *(rf"(?<![a-z]){re.escape(one)}(?![a-z])" for one in phrases)]))


def ticking_words(words: Words, tree: Skeleton) -> Mask:
    """Mark the words of each short run of text that has a number, and either a clock or a telling phrase.

    The phrase may also open the parent element, as in `Generated at <time>…</time>`. A price never counts.
    """
    sizes = np.bincount(words.runs, minlength=1)
    numbers = np.flatnonzero(words.terms & NUMBER > 0)
    runs, firsts = np.unique(words.runs[numbers], return_index=True)
    is_short = sizes[runs] <= _MAX_WORDS
    runs, owners = runs[is_short], words.owners[numbers[firsts[is_short]]]
    if not len(runs):
        return np.zeros(len(words.runs), bool)
    owner_of_run = np.full(len(sizes), -1)
    owner_of_run[words.runs] = words.owners
    has_label = (owner_of_run[runs - 1] == tree.parents[owners]) & (sizes[runs - 1] <= _MAX_WORDS)
    pieces = words.source.split(BREAK)
    texts = [
        pieces[run - 1] + pieces[run] if is_labelled else pieces[run]
        for run, is_labelled in zip(runs.tolist(), has_label.tolist(), strict=True)
    ]
    # Most pages have none of the phrases, and looking for a plain string is far quicker than a pattern.
    lowered = BREAK.join(texts).lower()
    pattern = _pattern(tuple(phrase for phrase in _phrases() if phrase in lowered))
    is_ticking = np.zeros(len(sizes), bool)
    if pattern.search(lowered):
        is_ticking[runs] = [
            bool(pattern.search(text)) and not _MONEY.search(text) for text in lowered.split(BREAK)
        ]
    return np.asarray(is_ticking[words.runs])
