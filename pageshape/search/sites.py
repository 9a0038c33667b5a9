"""A site's layout profile, and the sites that resemble it."""

from __future__ import annotations

import math

from pageshape.records import SiteHit, SiteProfile, Template
from pageshape.similarity import layout, nearest
from pageshape.store import sites
from pageshape.store.connection import Store
from pageshape.store.sites import Front

_COMPARED = 2000  # sites


def profile(store: Store, site: str, templates: list[Template], similar: int = 5) -> SiteProfile:
    counts, front = sites.mixes(store, [site]).get(site, {}), sites.fronts(store, [site]).get(site)
    hits = []
    if front is not None:
        others = _candidates(store, front, counts)
        mixes, fronts = sites.mixes(store, others), sites.fronts(store, others)
        shingles = [layout.from_bytes(row.layout) for row in fronts.values()]
        cosines = layout.similarities(layout.from_bytes(front.layout), shingles)
        for (other, row), cosine in zip(fronts.items(), cosines.tolist(), strict=True):
            overlap, same = _overlap(counts, mixes[other]), row.category == front.category
            why = f"category mix {overlap:.0%} alike; entry layout {cosine:.0%} alike"
            score = round(0.35 * overlap + 0.25 * same + 0.4 * cosine, 4)
            if other != site:
                hits.append(SiteHit(other, score, sum(mixes[other].values()), why))
    return SiteProfile(
        site,
        sum(counts.values()),
        None if front is None else front.url,
        sites.category_counts(store, site),
        sites.mean_traits(store, site),
        templates,
        sorted(hits, key=lambda hit: -hit.score)[:similar],
        sites.unsure_counts(store, site),
    )


def _candidates(store: Store, front: Front, counts: dict[str, int]) -> set[str]:
    """All sites, if they are few. Else those with a page like this entry page, or much of its main category."""
    if len(every := sites.largest(store, "", _COMPARED + 1)) <= _COMPARED:
        return set(every)
    alike = nearest.layout_candidates(store, layout.from_bytes(front.layout), _COMPARED)
    main = max(counts, key=counts.__getitem__)
    return {*sites.of_pages(store, alike), *sites.largest(store, main, _COMPARED // 2)}


def _overlap(first: dict[str, int], second: dict[str, int]) -> float:
    """The Bhattacharyya coefficient of two mixes, so that small categories count too."""
    shared = sum(math.sqrt(count * second.get(name, 0)) for name, count in first.items())
    return shared / math.sqrt(sum(first.values()) * sum(second.values()))
