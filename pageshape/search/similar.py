"""The stored pages nearest to a page, from stored vectors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from pageshape.errors import PageshapeError, UsageError
from pageshape.features import layout
from pageshape.features.arrays import Array
from pageshape.features.page import PageFeatures
from pageshape.features.similarity import Collection, check_weights
from pageshape.features.words import split
from pageshape.records import Hit
from pageshape.store import pages, searching
from pageshape.store.connection import Store
from pageshape.store.searching import Condition

PRESETS = {"layout": {"layout": 1.0}, "content": {"content": 0.8, "title": 0.2}}
PRESETS["both"] = {"layout": 0.4, "content": 0.48, "title": 0.12}
_QUERY_SHARE = 0.2  # the best in Tombros and Ali's Table 5
_EXACT_LAYOUTS = 5000  # signatures narrow larger databases down to this many
_EXACT_CONTENTS = 1500  # the full-text index does the same for words
_TELLING_WORDS = 24


def weights_for(by: str, query: str) -> dict[str, float]:
    if by not in PRESETS:
        raise UsageError(f"similarity is by layout, content or both, not {by!r}")
    return PRESETS[by] | ({"query": _QUERY_SHARE / (1 - _QUERY_SHARE)} if query.strip() else {})


def layout_candidates(store: Store, shingles: Array, count: int) -> list[int]:
    """The pages whose signatures differ from this layout's in the fewest bits."""
    last = pages.last_id(store)
    if last <= count:
        return list(range(1, last + 1))
    wanted = np.frombuffer(layout.signature(shingles), np.uint64)
    differing = np.full(last + pages.BLOCK_PAGES, 999, np.uint16)
    for block, bits in pages.signature_blocks(store):
        words = np.bitwise_count(np.frombuffer(bits, np.uint64).reshape(-1, len(wanted)) ^ wanted)
        place = differing[block * pages.BLOCK_PAGES :][: pages.BLOCK_PAGES]
        place[:] = sum(words.T.astype(np.uint16))[: len(place)]  # type: ignore[index]
    return sorted(np.argpartition(differing[: last + 1], count)[:count].tolist())


def by_layout(store: Store, shingles: Array, ids: Sequence[int]) -> dict[int, float]:
    stored = pages.layouts(store, ids)
    cosines = layout.similarities(shingles, list(map(layout.from_bytes, stored.values())))
    return dict(zip(stored, cosines.tolist(), strict=True))


def layout_neighbours(store: Store, url: str, count: int) -> tuple[tuple[int, float], ...]:
    """For `like URL` in a query. The page must be stored, since a search fetches nothing."""
    row = pages.final(store, url) or pages.final(store, url.replace("https:", "http:", 1))
    if row is None or row["state"] != "ok":
        raise PageshapeError(
            f"{url} is not a stored page. Ingest it first, or use `pageshape similar`"
        )
    shingles = layout.from_bytes(pages.layouts(store, [row["id"]])[row["id"]])
    scores = by_layout(store, shingles, layout_candidates(store, shingles, _EXACT_LAYOUTS))
    del scores[row["id"]]
    return tuple(
        (page, round(scores[page], 4)) for page in _best(scores, count) if scores[page] > 0
    )


def similar(
    store: Store,
    page: PageFeatures,
    words: Sequence[str],
    weights: Mapping[str, float],
    query: str = "",
    filters: Sequence[Condition] = (),
    limit: int = 10,
    per_site: bool = False,
    digest: int | None = None,
) -> list[Hit]:
    """`words` are the page's own, the most prominent first. `digest` leaves out a file's stored copy."""
    check_weights(weights, query)
    shingles = layout.shingles(page.skeleton)
    room = max(_EXACT_LAYOUTS, 4 * limit)
    few = (
        [row["id"] for row in searching.run(store, searching.page_statement(filters, room + 1))]
        if filters
        else []
    )
    exhaustive = bool(filters) and len(few) <= room
    nearby = by_layout(
        store, shingles, few if exhaustive else layout_candidates(store, shingles, room)
    )
    if any(weight for name, weight in weights.items() if name != "layout"):
        ids = _best(
            nearby,
            max(limit, _EXACT_CONTENTS if len(nearby) <= _EXACT_CONTENTS else _EXACT_CONTENTS // 3),
        )
        if len(nearby) > _EXACT_CONTENTS:
            ids += searching.sharing_words(
                store, [*_telling(store, words), *split(query)], max(limit, _EXACT_CONTENTS)
            )
        stored = list(pages.features(store, searching.scores(store, filters, ids)))
        collection = Collection(
            [page, *(PageFeatures.from_bytes(row["url"], row["data"]) for row in stored)]
        )
        nearby = dict(
            zip(
                (row["id"] for row in stored),
                collection.mixed(0, weights, query)[1:].tolist(),
                strict=True,
            )
        )
    hits: list[Hit] = []
    ranked, sites = _best(nearby, len(nearby)), set()
    for start in range(0, len(ranked), 200):
        rows = pages.by_ids(store, searching.scores(store, filters, ranked[start : start + 200]))
        for row in filter(None, map(rows.get, ranked[start : start + 200])):
            if (
                row["url"] != page.url
                and row["digest"] != digest
                and not (per_site and row["site"] in sites)
            ):
                sites.add(row["site"])
                hits.append(
                    Hit(
                        row["url"],
                        row["site"],
                        row["title"],
                        row["category"],
                        round(nearby[row["id"]], 4),
                    )
                )
        if len(hits) >= limit:
            break
    return hits[:limit]


def _best(scores: Mapping[int, float], count: int) -> list[int]:
    return sorted(scores, key=lambda page: (-scores[page], page))[:count]


def _telling(store: Store, words: Sequence[str]) -> list[str]:
    """The page's frequent words that few other pages have."""
    common = min(3000, max(50, pages.last_id(store) // 10))
    found = {word: searching.pages_with_word(store, word, common) for word in words[:100]}
    rare = [word for word in found if found[word] < common]
    return rare[:_TELLING_WORDS] or list(words[:3])
