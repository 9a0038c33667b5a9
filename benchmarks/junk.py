"""Pages that say "nothing here" with status 200: how many are caught, and how many real pages with them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pageshape.core.items import PageItem, PageState
from pageshape.operations.loading import read_all
from pageshape.readers.reading import Purpose
from pageshape.readers.targets import expand
from scripts.starter import CORPUS

REAL_SETS = ("types", "fronts", "genres", "kinds", "topics", "apps")
_JUNK_STATES = (
    PageState.SOFT_404,
    PageState.PARKED,
    PageState.PLACEHOLDER,
    PageState.BLOCKED,
    PageState.ERROR,
    PageState.CONSENT_WALL,
    PageState.NEEDS_JAVASCRIPT,
    PageState.EMPTY,
)


def states(collection: str) -> list[PageState]:
    """Of a set's pages, in its order, without those that their status or a refresh rules out."""
    archives = sorted((CORPUS / collection).glob("*.warc.gz"))
    targets: list[Path] = archives if collection == "apps" else [CORPUS / f"{collection}.csv"]
    return [item.state for item in read_all(expand(targets), Purpose.CLASSIFY) if _is_judged(item)]


def _is_judged(item: PageItem) -> bool:
    return item.status in (None, 200) and item.state in (PageState.OK, *_JUNK_STATES)


def count_junk(found: Iterable[PageState]) -> int:
    return sum(state is not PageState.OK for state in found)


def caught() -> None:
    found = states("junk")
    for name, part in (("all", found), ("even files", found[::2]), ("odd files, held out", found[1::2])):
        print(f"junk, {name}: {count_junk(part)} of {len(part)} caught ({count_junk(part) / len(part):.2f})")


def lost() -> None:
    everything: list[PageState] = []
    for collection in REAL_SETS:
        everything += (found := states(collection))
        kinds = Counter(state.value for state in found if state is not PageState.OK)
        print(f"{collection}: {count_junk(found)} of {len(found)} taken for junk {dict(kinds)}")
    total = count_junk(everything)
    print(f"all: {total} of {len(everything)} ({total / len(everything):.2%})")


PARTS = [caught, lost]
