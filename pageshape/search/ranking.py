"""Answering a plain-words query, and saying why each result is there."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from pageshape.core import doubt
from pageshape.features.traits import TRAITS
from pageshape.records import Hit, Results, SiteHit
from pageshape.search import undrawn
from pageshape.search.interpreter import Meaning, noun
from pageshape.search.queries import Query, prepare
from pageshape.store import looks, pages, searching
from pageshape.store.conditions import (
    AnyOf,
    Assigned,
    Condition,
    HasTraits,
    InCategory,
    IsUnsure,
    Request,
    Shows,
    Worth,
)
from pageshape.store.connection import Store
from pageshape.store.looks import Look
from pageshape.store.pages import StoredPage
from pageshape.store.searching import FoundPage, FoundSite

_FACETS = 20  # of each kind
_FIGURES = {
    "shown_pictures": "pictures shown",
    "gallery_pictures": "pictures in a gallery",
    "grid_columns": "cards across",
    "table_rows": "rows in a table",
    "screens": "screens",
}


def matches(store: Store, query: Query, page: int) -> bool:
    return page in searching.scores(store, query.conditions, [page])


def search(
    store: Store, words: str, now: float, sites: bool, limit: int, near: bool = False, facets: bool = False
) -> Results:
    """Where nothing matches, the near misses are given whether or not they were asked for."""
    query, limit = prepare(store, words, now), min(limit, 2**40)
    notes = query.notes
    if not query.conditions:
        notes.append('Nothing in this describes a page. Try "looks like a newspaper" or "several tables".')
        return Results([], [], [], notes, "")
    for with_near in (near, True):
        statement = (searching.site_statement if sites else searching.page_statement)(
            query.request, limit, with_near
        )
        found_sites = searching.find_sites(store, statement) if sites else []
        found_pages = [] if sites else searching.find_pages(store, statement)
        if (rows := found_sites or found_pages) or with_near or not (query.request.wanted and limit):
            break
    total, is_estimate, counted = rows[0].seen if rows else 0, False, dict[str, dict[str, int]]()
    if (total or not limit) and not sites and (facets or total >= (limit + searching.CANDIDATES) // 2):
        total, is_estimate, counted = _count(store, query.request, total, limit)
    unseen = undrawn.count(store, query.request)
    if not total and limit:
        why = "No page is known to match." if unseen else _why_none(store, query)
        notes.append(why + " These come nearest." * bool(rows))
    notes += undrawn.notes(store, query.request, unseen, words)
    return Results(
        _hits(store, query, found_pages),
        list(map(_site_hit, found_sites)),
        query.reading,
        notes,
        statement.readable(),
        total,
        is_estimate,
        counted if facets else {},
        unseen,
    )


def _count(
    store: Store, request: Request, seen: int, limit: int
) -> tuple[int, bool, dict[str, dict[str, int]]]:
    rows, scale = searching.counts(store, request, is_few=seen < (limit + searching.CANDIDATES) // 2)
    facets = {"category": Counter[str](), "site": Counter[str]()}
    for name, counts in facets.items():
        for row in rows:
            counts[getattr(row, name)] += round(row.pages * scale)
    top = {name: {key: n for key, n in counts.most_common(_FACETS) if key} for name, counts in facets.items()}
    unsure = Counter[str]()
    for row in rows:
        unsure[row.category or ""] += round(row.unsure * scale)
    if guessed := {name: unsure[name] for name in top["category"] if unsure[name]}:
        top["unsure"] = guessed
    total = facets["site"].total()
    return (total, False, top) if scale == 1 else (max(seen, int(float(f"{total:.2g}"))), True, top)


def _hits(store: Store, query: Query, rows: Sequence[FoundPage]) -> list[Hit]:
    stored = pages.by_ids(store, [row.id for row in rows])
    near = [row.id for row in rows if row.near]
    met = {one: searching.scores(store, [one.condition], near) for one in query.meanings} if near else {}
    hits, traits = [], pages.traits(store, stored)
    for row in rows:
        if page := stored.get(row.id):
            missed = [one for one, ids in met.items() if row.near and row.id not in ids]
            why = of_page(query.meanings, missed, page, traits.get(page.id, {}), _look_of(store, page))
            score = round(row.rank, 4)
            hits.append(
                Hit(row.url, row.site, row.title, row.category, score, why, bool(row.near), bool(page.unsure))
            )
    return hits


def _look_of(store: Store, page: StoredPage) -> Look | None:
    """A template's drawing stands only for pages of the drawn one's category."""
    look = looks.shown_for(store, page)
    is_other = (
        look and not page.look and pages.by_ids(store, [look.page])[look.page].category != page.category
    )
    return None if is_other else look


def _site_hit(row: FoundSite) -> SiteHit:
    return SiteHit(row.site, round(row.rank, 4), row.pages, of_site(row), bool(row.near))


def _why_none(store: Store, query: Query) -> str:
    def any_match(conditions: Sequence[Condition]) -> bool:
        return bool(searching.matching(store, conditions, 1))

    if not any_match([]):
        return "No pages are stored yet. Add some with `pageshape crawl URL` or `pageshape ingest`."
    conditions = [meaning.condition for meaning in query.meanings]
    last = next(
        (n for n in range(len(conditions)) if not any_match(conditions[: n + 1])), len(conditions) - 1
    )
    earlier = " and ".join(meaning.text for meaning in query.meanings[:last])
    start = f"Some pages match [{earlier}], but none of them" if last else "No page"
    return f"{start} matches [{query.meanings[last].text}]."


def of_page(
    meanings: Sequence[Meaning],
    missed: Collection[Meaning],
    page: StoredPage,
    traits: Mapping[str, float | None],
    look: Look | None,
) -> str:
    def reasons(condition: Condition, text: str) -> list[str]:
        match condition:
            case InCategory(names) | Assigned(names) if page.category in names:
                return [_category_of(page)]
            case IsUnsure():
                return [_category_of(page)]
            case Shows():
                return [_shown(condition, text, page, look)]
            case HasTraits(bounds) if not all(
                _holds(traits[one.column], one.operator, one.value) for one in bounds
            ):
                return []
            case HasTraits(bounds) if bounds[0].column == "link_density":
                return [f"{traits['link_density']:.0%} of words in links"]
            case HasTraits(bounds) if not TRAITS[bounds[0].column].is_flag:
                return [f"{noun(bounds[0].column)}: {traits[bounds[0].column]:g}"]
            case Worth(inner):
                return reasons(inner, text)
            case AnyOf(options):
                held = [o for o in options if not isinstance(o, InCategory) or page.category in o.names]
                if kinds := [one for one in held if isinstance(one, InCategory)]:
                    return reasons(kinds[0], text)
                return list(dict.fromkeys(reason for one in held for reason in reasons(one, text))) or [text]
        return [text]

    met = [
        reason
        for one in meanings
        if one not in missed
        for reason in reasons(one.condition, one.reasons.get(page.id, one.text))
    ]
    unknown = [
        one
        for one in missed
        if not all(_is_drawn(s, page, look) for s in searching.looks_in([one.condition]))
    ]
    why = "not drawn with its styles" if look and look.outcome == "unstyled" else "not drawn"
    lacks = (
        f"{why}, so [{one.text}] is unknown" if one in unknown else f"misses [{one.text}]" for one in missed
    )
    return "; ".join([*dict.fromkeys(met), *lacks])


def _category_of(page: StoredPage) -> str:
    how = "your label" if page.labelled else f"{page.confidence:.0%}"
    return f"{doubt.worded(page.category, page.unsure)} ({how})"


def _holds(value: float | None, operator: str, bound: float | str) -> bool:
    """A trait that is newer than the page's features is None."""
    sign = "" if value is None else "=" if value == bound else ">" if value > float(bound) else "<"
    return bool(sign) and sign in operator


def _is_drawn(shows: Shows, page: StoredPage, look: Look | None) -> bool:
    return bool(look and look.outcome == "drawn" and (shows.is_inherited or page.look))


def _shown(shows: Shows, text: str, page: StoredPage, look: Look | None) -> str:
    if look is None or not _is_drawn(shows, page, look):
        return f"{text} (guessed from the HTML)"
    if not page.look:
        return f"{text} (as its template)"
    column = shows.bounds[0].column
    return f"{_FIGURES[column]}: {look.traits[column]:g}" if column in _FIGURES else text


def of_site(row: FoundSite) -> str:
    entry = ["its entry page matches"] if row.entry >= 0.3 and row.matching else []
    share = f"{row.matching} of {row.pages} pages match" if row.matching else "only partly like it"
    return "; ".join([*entry, share])
