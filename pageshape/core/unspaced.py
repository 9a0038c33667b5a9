"""Writing systems that put no spaces between words. Indexing and queries split them alike."""

from __future__ import annotations

import re
from operator import add

# Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")


def split_unspaced(text: str) -> str:
    """Rewrite each unspaced run as overlapping pairs of characters, with spaces between."""

    def pairs(run: re.Match[str]) -> str:
        return f" {' '.join(map(add, run[0], run[0][1:])) or run[0]} "

    return UNSPACED.sub(pairs, text)
