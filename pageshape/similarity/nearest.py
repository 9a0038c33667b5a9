"""The stored pages nearest to a page, from stored vectors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pageshape.errors import UsageError
from pageshape.features.arrays import Array
from pageshape.features.page import PageFeatures
from pageshape.features.words import split
from pageshape.records import Hit
from pageshape.similarity import layout
from pageshape.similarity.comparison import PAIRWISE, as_score, compare
from pageshape.similarity.sources import SOURCES, Collection, check_weights
from pageshape.store import fulltext, pages, searching
from pageshape.store.conditions import Condition
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage

PRESETS = {"layout": {"layout": 1.0}, "content": {"content": 0.8, "title": 0.2}}
PRESETS["both"] = {"layout": 0.4, "content": 0.48, "title": 0.12}
_QUERY_SHARE = 0.2  # the best in Tombros and Ali's Table 5
_EXACT_LAYOUTS = 5000  # simhashes narrow larger databases down to this many
_EXACT_CONTENTS = 1500  # the full-text index does the same for words
_COSTLY = {"tree": 20, "grid": 300}  # so these rank only the nearest by layout
_TELLING_WORDS = 60
_NO_PAGE = 999  # more bits than a simhash has


def layout_candidates(store: Store, shingles: Array, count: int) -> list[int]:
    """The pages whose simhashes differ from this layout's in the fewest bits."""
    last = pages.last_id(store)
    if last <= count:
        return list(range(1, last + 1))
    wanted = np.frombuffer(layout.simhash(shingles), np.uint64)
    differing = np.full(last + pages.BLOCK_PAGES, _NO_PAGE, np.uint16)
    for block, bits in pages.simhash_blocks(store):
        simhashes = np.frombuffer(bits, np.uint64).reshape(-1, len(wanted))
        words = np.bitwise_count(simhashes ^ wanted)
        place = differing[block * pages.BLOCK_PAGES :][: pages.BLOCK_PAGES]
        place[:] = sum(words.T.astype(np.uint16))[: len(place)]  # type: ignore[index]
        place[simhashes[: len(place), 0] == 0] = _NO_PAGE
    return sorted(np.argpartition(differing[: last + 1], count)[:count].tolist())


def by_layout(store: Store, shingles: Array, ids: Sequence[int]) -> dict[int, float]:
    stored = pages.layouts(store, ids)
    cosines = layout.similarities(shingles, list(map(layout.from_bytes, stored.values())))
    return dict(zip(stored, cosines.tolist(), strict=True))


def candidates(store: Store, shingles: Array, filters: Sequence[Condition], limit: int) -> list[int]:
    """All that pass the filters, if those are few; else the nearest by simhash."""
    room = max(_EXACT_LAYOUTS, 4 * limit)
    few = searching.matching(store, filters, room + 1) if filters else []
    return few if filters and len(few) <= room else layout_candidates(store, shingles, room)


@dataclass(frozen=True)
class Narrowing:
    """Which of the scored pages are given."""

    filters: Sequence[Condition] = ()
    per_site: bool = False
    per_template: bool = False
    but_site: str = ""


@dataclass(frozen=True)
class Criteria:
    """What should be alike: a mix of sources, or one of Cruz's measures with its own weights."""

    weights: Mapping[str, float]
    query: str = ""
    measure: str = ""

    @property
    def layout_share(self) -> float:
        """0 unless layout is most of what counts: no other source has a score from which pages are really alike."""
        share = 0.0 if self.measure else self.weights.get("layout", 0) / sum(self.weights.values())
        return share if share > 0.5 else 0.0


def criteria(by: str, measure: str | None, weights: Mapping[str, float] | None, query: str) -> Criteria:
    if measure in PAIRWISE:
        return Criteria(weights or {}, measure=measure or "")
    if by not in PRESETS:
        raise UsageError(f"similarity is by layout, look, content or both, not {by!r}")
    if measure is not None and measure not in SOURCES:
        raise UsageError(f"no measure named {measure!r}; there are: {', '.join((*PAIRWISE, *SOURCES))}")
    asked = {"query": _QUERY_SHARE / (1 - _QUERY_SHARE)} if query.strip() else {}
    mix = {measure: 1.0} if measure else weights or PRESETS[by] | asked
    check_weights(mix, query)
    return Criteria(mix, query)


def scores(
    store: Store,
    page: PageFeatures,
    words: Sequence[str],
    like: Criteria,
    alike: Callable[[Sequence[int]], dict[int, float]],
    filters: Sequence[Condition],
    limit: int,
) -> dict[int, float]:
    """The likely neighbours' scores, by page id. `words` are the page's own, the prominent first.

    `alike` gives the scores by layout: of the nearest in that, and of any further pages that it is given.
    """
    nearby = alike(())
    if not like.measure and not any(weight for name, weight in like.weights.items() if name != "layout"):
        return nearby
    most = _COSTLY.get(like.measure, _EXACT_CONTENTS)
    if like.measure or len(nearby) <= most:
        ids = best(nearby, max(limit + 1, most))
    else:
        telling = [*_telling(store, words), *split(like.query)]
        ids = best(nearby, max(limit, most // 3)) + fulltext.sharing_words(store, telling, max(limit, most))
    others = {
        row.id: PageFeatures.from_bytes(row.url, row.data)
        for row in pages.features(store, searching.scores(store, filters, ids))
    }
    if like.measure:
        found = {
            n: as_score(compare(page, other, [like.measure], like.weights)[0]) for n, other in others.items()
        }
        return {number: score for number, score in found.items() if score is not None}
    if like.weights.get("layout") and (further := [one for one in others if one not in nearby]):
        nearby = alike(further)
    layouts = np.array([1.0, *(nearby.get(one, 0.0) for one in others)])
    mixed = Collection([page, *others.values()]).mixed(0, like.weights, like.query, layouts)
    return dict(zip(others, mixed[1:].tolist(), strict=True))


def hits_of(
    store: Store,
    scored: Mapping[int, float],
    narrowing: Narrowing,
    is_target: Callable[[StoredPage], bool],
    alike: float = 0,
) -> Iterator[Hit]:
    """The best first, without the target. Those that score under `alike` are marked."""
    ranked, seen = best(scored, len(scored)), set[object]()
    for start in range(0, len(ranked), 200):
        part = ranked[start : start + 200]
        rows = pages.by_ids(store, searching.scores(store, narrowing.filters, part))
        for row in filter(None, map(rows.get, part)):
            group = row.site if narrowing.per_site else narrowing.per_template and row.template
            if not is_target(row) and row.site != narrowing.but_site and not (group and group in seen):
                seen.add(group)
                score = round(scored[row.id], 4)
                yield Hit(
                    row.url,
                    row.site,
                    row.title,
                    row.category,
                    score,
                    near=score < alike,
                    unsure=bool(row.unsure),
                )


def best(scores: Mapping[int, float], count: int) -> list[int]:
    return sorted(scores, key=lambda page: (-scores[page], page))[:count]


def _telling(store: Store, words: Sequence[str]) -> list[str]:
    """The page's frequent words that few other pages have."""
    common = min(3000, max(50, pages.last_id(store) // 10))
    found = {word: fulltext.pages_with_word(store, word, common) for word in words[:100]}
    rare = [word for word in found if found[word] < common]
    return rare[:_TELLING_WORDS] or list(words[:3])
