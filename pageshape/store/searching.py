"""A search as one statement. Pages, sites and counts are all read from the same table, `fits`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pageshape.features.traits import TRAITS
from pageshape.store import fulltext, pages, peaks
from pageshape.store.conditions import (
    Among,
    AnyOf,
    Assigned,
    Condition,
    HasTraits,
    HasWords,
    InCategory,
    InState,
    Not,
    OnSite,
    Request,
    Shows,
    Undrawn,
    Worth,
)
from pageshape.store.connection import Store
from pageshape.store.rows import PageId
from pageshape.store.scoring import Compiler, Statement

_SAMPLE = 1000
CANDIDATES = 600  # beyond the limit, for ranking by every clause and for spreading over sites
_TOP_RUNS = 100  # of `peaks`: at least as many of the pages with the most of a trait are among the candidates
_ROUNDS = 3  # of candidates, each without the sites that crowd those before
_CROWDING = 20  # a site crowds a round if it has one in this many of its pages
_REPEAT = (1.0, 0.9, 0.6, 0.4, 0.3)  # what a site's first, second, ... result keeps of its score
_NEAR = 0.15  # the least closeness to a category, for a near miss
_MISSED = 0.4  # the score of a wanted condition that fails
_UNSEEN, _LIKELY = 0.6, 0.9  # of a look on a page that is not drawn; and where its HTML suggests it
_UNTITLED = 0.7  # of a page whose title lacks some of the hints
_UNHINTED = 0.6  # and of a page that has none of the hints
_COUNTED_WHOLE, _COUNTED_SAMPLE = 60_000, 2000  # pages
# Where candidates are read from: a source that ends with `fits f`, a condition, and the order that an index gives.
Source = tuple[str, str, str]


@dataclass(frozen=True)
class FoundPage:
    id: PageId
    url: str
    site: str
    title: str
    category: str | None
    rank: float
    near: bool
    seen: int  # matches among all the candidates


@dataclass(frozen=True)
class FoundSite:
    site: str
    pages: int
    matching: int
    entry: float  # the rank of its entry page
    rank: float
    near: bool
    seen: int


@dataclass(frozen=True)
class MatchCount:
    category: str | None
    site: str
    pages: int
    unsure: int


class _Search:
    def __init__(self, request: Request, near: bool, ranks: bool = True) -> None:
        self._request, self._near = request, near
        self._compiler = compiler = Compiler(ranks)
        self.statement = compiler.statement
        required, wanted = (
            [compiler.compile(one) for one in part] for part in (request.required, request.wanted)
        )
        scores = [score for _, score in required if score != "1"]
        for condition, (holds, score) in zip(request.wanted, wanted, strict=True):
            scores.append(f"iif({holds}, {score}, {self._missed(condition)})" if near else score)
        self._hints = compiler.text_table(fulltext.any_of(request.hints)) if request.hints and ranks else None
        if self._hints:
            scores.append(f"({_UNHINTED} + {1 - _UNHINTED} * coalesce({self._hints}.score, 0))")
        if self._hints:
            titled = compiler.text_table(fulltext.in_title([one for one in request.hints if " " not in one]))
            scores.append(f"iif({titled}.score IS NULL, {_UNTITLED}, 1)")
        asked = [*request.required, *request.wanted]
        drawn = [compiler.is_drawn(one) for one in looks_in(asked) if one.is_trusted]
        is_match = " AND ".join(holds for holds, _ in wanted) or "1"
        kept = f"(({is_match}) OR {self._is_near()})" if near else is_match
        may_fail = any(
            isinstance(one, InState) for condition in request.required for one in _options(condition)
        )
        where = " AND ".join(
            ["1" if may_fail else "+p.state = 'ok'", *(holds for holds, _ in required), kept]
        )
        self.definitions = [
            *compiler.definitions,
            f"fits AS NOT MATERIALIZED (SELECT p.*, {f'({is_match}) IS NOT 1' if near else 0} AS near,"
            f"\n    NOT ({' AND '.join(drawn) or 1}) AS guessed, {' * '.join(scores) or '1.0'} AS rank"
            f"\n    FROM {compiler.source}\n    WHERE {where})",
        ]

    def finish(self, select: str) -> Statement:
        self.statement.sql = "WITH " + ",\n".join(self.definitions) + f"\n{select}"
        return self.statement

    @property
    def _kinds(self) -> tuple[str, ...]:
        options = (one for condition in self._request.wanted for one in _options(condition))
        return tuple(name for one in options if isinstance(one, InCategory) for name in one.names)

    def _missed(self, condition: Condition) -> str:
        names = tuple(
            name for one in _options(condition) if isinstance(one, InCategory) for name in one.names
        )
        if isinstance(condition, Among):
            return f"coalesce({self._compiler.table_of(condition)}.score, 0.1)"
        if look := next(iter(looks_in([condition])), None):
            is_likely = self._compiler.compile(look.guess)[0] if look.guess else "0"
            return (
                f"iif({self._compiler.is_drawn(look)}, {_MISSED / 4}, iif({is_likely}, {_LIKELY}, {_UNSEEN}))"
            )
        return f"{_MISSED} * {self._compiler.closeness(names)}" if names else str(_MISSED)

    def _is_near(self) -> str:
        """Close to the kind that is asked for; or, if none is, right in something."""
        compiler = self._compiler
        if self._kinds:
            return f"{compiler.compile(Assigned(self._kinds))[0]} OR {compiler.closeness(self._kinds)} >= {_NEAR}"
        parts = [
            f"{compiler.table_of(one)}.score NOT NULL" if isinstance(one, Among) else compiler.compile(one)[0]
            for one in self._request.wanted
        ]
        parts += [f"NOT {compiler.is_drawn(one)}" for one in looks_in(self._request.wanted)]
        if any(isinstance(one, HasWords | Among | OnSite) for one in self._request.required):
            return "1"
        return " OR ".join([*parts, *([f"{self._hints}.score NOT NULL"] if self._hints else [])]) or "0"

    def candidates(self, count: int | None) -> str:
        """Defines the pages that are ranked: up to `count` from each source, or all. Returns their table."""
        request = self._request
        sources = [(*source, "NOT f.near") for source in self._sources([*request.required, *request.wanted])]
        if self._near and request.wanted:
            likely = [*request.wanted, *(one.guess for one in looks_in(request.wanted) if one.guess)]
            leads = [[InCategory(self._kinds)]] if self._kinds else [[one] for one in likely] + [[]]
            nearer = (source for lead in leads for source in self._sources([*request.required, *lead]))
            sources += [(*source, "f.near") for source in dict.fromkeys(nearer)]
        earlier: list[str] = []
        for number in range(_ROUNDS if count else 1):
            others, most = _after(earlier, count) if earlier else ("", str(count))
            parts = (
                f"SELECT * FROM (SELECT f.id, f.site FROM {source} WHERE {chosen} AND {side}{others}"
                + (f"{order and ' ORDER BY '}{order} LIMIT {most})" if count else ")")
                for source, chosen, order, side in sources
            )
            earlier.append(f"round{number}")
            self.definitions.append(f"{earlier[-1]} AS MATERIALIZED (" + "\n    UNION ".join(parts) + ")")
        every = " UNION ".join(f"SELECT id FROM {table}" for table in earlier)
        self.definitions.append(
            "found AS MATERIALIZED (SELECT * FROM (SELECT id, url, site, title, category, unsure, is_entry, near, rank,"
            " guessed,"
            "\n    row_number() OVER (PARTITION BY coalesce(copy_group, id)"
            " ORDER BY near, canonical_url NOT NULL, rank DESC, id) AS copy"
            f"\n    FROM ({every}) CROSS JOIN fits USING (id)) WHERE copy = 1)"
        )
        return "found"

    def _sources(self, conditions: Sequence[Condition]) -> list[Source]:
        """Return sources that between them hold every page that meets the conditions, each with the best first."""
        led = [(_priority(one), sources) for one in conditions if (sources := self._led_by(one))]
        ranks = any(isinstance(one, AnyOf) or _prefers_less(one) for one in conditions)
        found = (
            min(led, key=lambda pair: pair[0])[1]
            if led
            else [("fits f", "1", "f.rank DESC" if ranks else "f.id DESC")]
        )
        if any(isinstance(one, Shows) for condition in conditions for one in _options(condition)):
            drawn = "page d INDEXED BY page_by_look CROSS JOIN fits f ON f.id = d.id"
            found = [*found, (drawn, "d.look NOT NULL", "f.rank DESC")]
        if self._hints:
            found = [*found, (f"{self._hints} t CROSS JOIN fits f ON f.id = t.id", "1", "f.rank DESC")]
        return found

    def _led_by(self, condition: Condition) -> list[Source]:
        """Return the sources that an index gives for this condition, if any."""
        match condition:
            case HasWords() | Among():
                return [
                    (
                        f"{self._compiler.table_of(condition)} t CROSS JOIN fits f ON f.id = t.id",
                        "1",
                        "f.rank DESC",
                    )
                ]
            case OnSite():
                return [("fits f", "1", "f.rank DESC")]
            case InCategory(names) | Assigned(names):
                scored = "page_score s CROSS JOIN fits f ON f.id = s.page"
                return [
                    (scored, f"s.category = {self.statement.bind(name)}", "s.score DESC") for name in names
                ]
            case HasTraits((first, *_)) if ">" in first.operator and float(first.value) > 0:
                column, least = first.column, self.statement.bind(first.value)
                # The first has the highest of all. The second goes on if the other conditions rule those out.
                top, every = (peaks.runs_reaching(column, least, runs, "fits") for runs in (_TOP_RUNS, -1))
                return [
                    (top, f"f.{column} >= {least}", f"f.{column} DESC"),
                    (every, f"f.{column} >= {least}", ""),
                ]
            case Worth(inner):
                return self._led_by(inner)
            case AnyOf(options):
                each = [self._led_by(option) for option in options]
                return [source for sources in each for source in sources] if all(each) else []
            case Shows(guess=guess, is_trusted=is_trusted):
                guessed = self._led_by(guess) if guess and is_trusted else []
                if is_trusted and not guessed:
                    return []
                shared = (
                    "template CROSS JOIN look ON look.id = template.look CROSS JOIN page m ON m.template = template.id"
                    " CROSS JOIN fits f ON f.id = m.id"
                )
                holds = f"look.outcome = 'drawn' AND {self._compiler.holds(condition)}"
                return [*guessed, (shared, holds if condition.is_inherited else "0", "")]
        return []


def _after(rounds: Sequence[str], count: int | None) -> tuple[str, str]:
    """Return the next round's condition and limit.

    It skips crowding sites, and is empty unless the last was crowded.
    """
    crowding = " UNION ".join(
        f"SELECT site FROM {table} GROUP BY site HAVING count(*) * {_CROWDING} > {count}" for table in rounds
    )
    is_crowded = f"count(*) >= {count} AND count(DISTINCT site) * {_CROWDING} <= count(*)"
    # As a limit of 0 this spares the scan. As a condition, SQLite would try it on every row.
    return f" AND +f.site NOT IN ({crowding})", f"(SELECT {count} * ({is_crowded}) FROM {rounds[-1]})"


def _options(condition: Condition) -> Iterator[Condition]:
    if isinstance(condition, AnyOf):
        for option in condition.conditions:
            yield from _options(option)
    elif isinstance(condition, Worth):
        yield from _options(condition.condition)
    else:
        yield condition


def looks_in(conditions: Sequence[Condition]) -> list[Shows]:
    return [one for condition in conditions for one in _options(condition) if isinstance(one, Shows)]


def undrawn(request: Request) -> Request:
    """Return the request for the pages that are no match now, and may be one when they are drawn."""
    conditions = [*request.required, *request.wanted]
    possible = [
        AnyOf((one, *map(Undrawn, looks))) if (looks := looks_in([one])) else one for one in conditions
    ]
    failing = AnyOf(tuple(Not(one) for one in conditions if looks_in([one])))
    return Request((*possible, failing))


def _priority(condition: Condition) -> int:
    """Rank a condition that an index serves. The lowest leads the search."""
    orders = (HasWords | Among, OnSite, InCategory | Assigned, object)
    return max(
        next(n for n, kinds in enumerate(orders) if isinstance(one, kinds)) for one in _options(condition)
    )


def _prefers_less(condition: Condition) -> bool:
    return (
        isinstance(condition, HasTraits)
        and "<" in condition.bounds[0].operator
        and float(condition.bounds[0].value) > 1
    )


def page_statement(request: Request, limit: int, near: bool = False) -> Statement:
    """Build the search for pages: matches, and then with `near` the near misses."""
    search = _Search(request, near)
    found = search.candidates(limit + CANDIDATES)
    repeat = " ".join(f"WHEN {place} THEN {share}" for place, share in enumerate(_REPEAT[:-1], 1))
    return search.finish(
        f"""SELECT id, url, site, title, category, rank * iif(min(site) OVER () = max(site) OVER (), 1,
    CASE row_number() OVER (PARTITION BY site ORDER BY near, guessed, rank DESC, id)
    {repeat} ELSE {_REPEAT[-1]} END) AS rank,
    near, sum(NOT near) OVER () AS seen
FROM {found} ORDER BY near, guessed, 6 DESC, id LIMIT {int(limit)}"""
    )


def site_statement(request: Request, limit: int, near: bool = False) -> Statement:
    """Build the search for sites. A site ranks by its entry page, most of its pages, or its best page."""
    search = _Search(request, near)
    found = search.candidates(None)
    return search.finish(
        f"""SELECT site, pages, matching, entry,
    1 - (1 - 0.85 * entry) * (1 - 0.8 * total / pages) * (1 - 0.15 * best) AS rank,
    matching = 0 AS near, sum(matching > 0) OVER () AS seen
FROM (
    SELECT site, sum(NOT near) AS matching, sum(rank) AS total, max(rank) AS best, max(rank * is_entry) AS entry,
        min(guessed OR near) AS guessed,
        max(count(*), (SELECT count(*) FROM page WHERE site = {found}.site AND state = 'ok')) AS pages
    FROM {found} GROUP BY site)
ORDER BY near, guessed, rank DESC, site LIMIT {int(limit)}"""
    )


def find_pages(store: Store, statement: Statement) -> list[FoundPage]:
    return store.records(FoundPage, statement.sql, statement.values)


def find_sites(store: Store, statement: Statement) -> list[FoundSite]:
    return store.records(FoundSite, statement.sql, statement.values)


def counts(store: Store, request: Request, is_few: bool = False) -> tuple[list[MatchCount], float]:
    """Return the matches by category and site, and the pages that each stands for: 1 unless a sample was counted."""
    search, last = _Search(request, near=False, ranks=False), pages.last_id(store)
    if is_few or last <= _COUNTED_WHOLE:
        source, scale = search.candidates(None), 1.0
    else:
        ids = search.statement.bind(json.dumps(_spread_ids(last, _COUNTED_SAMPLE)))
        source, scale = f"json_each({ids}) CROSS JOIN fits ON fits.id = value", last / _COUNTED_SAMPLE
    counted = "count(*) AS pages, count(*) FILTER (WHERE unsure) AS unsure"
    statement = search.finish(f"SELECT category, site, {counted} FROM {source} GROUP BY 1, 2")
    return store.records(MatchCount, statement.sql, statement.values), scale


def matching(store: Store, conditions: Sequence[Condition], limit: int) -> list[int]:
    """Return any pages that meet all of these, copies included."""
    search = _Search(Request(tuple(conditions)), near=False, ranks=False)
    search.candidates(limit)
    statement = search.finish(f"SELECT id FROM round0 LIMIT {int(limit)}")
    return store.column(statement.sql, statement.values)


def scores(store: Store, conditions: Sequence[Condition], ids: Sequence[int]) -> dict[int, float]:
    """Return the scores of those of these pages that meet all the conditions."""
    search = _Search(Request(tuple(conditions)), near=False)
    listed = search.statement.bind(json.dumps(list(ids)))
    statement = search.finish(
        f"SELECT id, rank FROM fits WHERE id IN (SELECT value FROM json_each({listed}))"
    )
    return store.pairs(statement.sql, statement.values)


def _spread_ids(last: int, count: int) -> list[int]:
    """Pick ids by the golden ratio, since even steps may beat against the order of a crawl."""
    return sorted({1 + int(last * (n * 0.6180339887498949 % 1)) for n in range(count)})


def sample(store: Store, column: str) -> list[float]:
    """Return a trait's values over an even sample of the pages, ascending."""
    assert column in TRAITS
    last = store.value("SELECT max(id) FROM page") or 0
    ids = sorted({1 + i * last // _SAMPLE for i in range(_SAMPLE)})
    sql = f"SELECT {column} FROM page WHERE id IN (SELECT value FROM json_each(?))"
    values = store.column(sql, [json.dumps(ids)])
    if 2 * len(values) < len(ids):  # deletions have left gaps
        remaining = store.column("SELECT id FROM page ORDER BY id")
        values = store.column(sql, [json.dumps(remaining[:: 1 + len(remaining) // _SAMPLE])])
    return sorted(value for value in values if value is not None)
