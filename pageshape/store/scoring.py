"""Conditions as SQL expressions over a page `p`. Whatever the user typed reaches SQLite only as a bound value."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from pageshape.features.traits import TRAITS
from pageshape.features.visual.traits import LOOK_TRAITS, UNLISTED
from pageshape.store import fulltext, looks
from pageshape.store.conditions import (
    Among,
    AnyOf,
    Assigned,
    Bound,
    Condition,
    Drawable,
    HasTraits,
    HasWords,
    InCategory,
    InLanguage,
    InState,
    IsUnsure,
    Not,
    OnSite,
    Shows,
    Since,
    Undrawn,
    Worth,
)

_TEXT_WEIGHTS = "1.0, 6.0, 3.0, 2.0"  # body, title, headings, emphasis
_UNSURE = 0.3  # of its score, so that a page whose category is a guess comes after the sure ones
_GUESSED = 0.2  # the most that a look scores where only the HTML tells
_OPERATORS = (">=", "<=", ">", "<", "=")


@dataclass
class Statement:
    sql: str = ""
    values: dict[str, Any] = field(default_factory=dict)

    def bind(self, value: Any) -> str:
        self.values[name := f"v{len(self.values)}"] = value
        return f":{name}"

    def readable(self) -> str:
        """Return the statement with its values written in, to paste into sqlite3."""

        def literal(match: re.Match[str]) -> str:
            value = self.values[match[1]]
            return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)

        return re.sub(r":(v\d+)", literal, self.sql)


class Compiler:
    """Without `ranks`, text is matched and not scored, which is quicker."""

    def __init__(self, ranks: bool = True) -> None:
        self.statement = Statement()
        self.tables: dict[object, str] = {}  # of ids and scores, by what they hold
        self.definitions: list[str] = []
        self._ranks, self._reads_looks = ranks, False

    @property
    def source(self) -> str:
        """Return the FROM clause: the pages as `p`, and the tables that the expressions so far need."""
        joins = "".join(f" LEFT JOIN {table} ON {table}.id = p.id" for table in self.tables.values())
        return f"page p{joins} {looks.joined('p')}" if self._reads_looks else f"page p{joins}"

    def _table(self, key: object, select: str) -> str:
        name = self.tables[key] = f"found{len(self.tables)}"
        # The second part has no rows. It makes SQLite expect many, and so index the table where it is joined.
        self.definitions.append(
            f"{name} AS MATERIALIZED ({select}\n    UNION ALL SELECT id, 0 FROM page WHERE 0)"
        )
        return name

    def text_table(self, match: str) -> str:
        """Define a table of the pages that fit this full-text query, with scores up to 1. Returns its name."""
        if match in self.tables:
            return self.tables[match]
        found = f"FROM page_text_fts WHERE page_text_fts MATCH {self.statement.bind(match)}"
        if not self._ranks:
            return self._table(match, f"SELECT rowid AS id, 1 AS score {found}")
        # The LIMIT stops older SQLites from merging this into an aggregate, where bm25 is an error.
        raw = f"text{len(self.tables)}"
        ranked = f"SELECT rowid AS id, bm25(page_text_fts, {_TEXT_WEIGHTS}) AS bm25 {found} LIMIT -1"
        self.definitions.append(f"{raw} AS MATERIALIZED ({ranked})")
        return self._table(match, f"SELECT id, bm25 / (SELECT min(bm25) FROM {raw}) AS score FROM {raw}")

    def table_of(self, condition: HasWords | Among) -> str:
        if isinstance(condition, HasWords):
            return self.text_table(
                (fulltext.in_title if condition.in_title else fulltext.all_of)(condition.words)
            )
        if condition not in self.tables:
            listed = self.statement.bind(json.dumps(dict(condition.scores)))
            self._table(
                condition, f"SELECT CAST(key AS INTEGER) AS id, value AS score FROM json_each({listed})"
            )
        return self.tables[condition]

    def closeness(self, names: tuple[str, ...]) -> str:
        listed = ", ".join(map(self.statement.bind, names))
        return f"coalesce((SELECT min(1, sum(score)) FROM page_score WHERE page = p.id AND category IN ({listed})), 0)"

    def is_drawn(self, shows: Shows) -> str:
        self._reads_looks = True
        is_like = " OR (SELECT category FROM page WHERE id = look.page) IS p.category" * shows.is_inherited
        return f"(look.outcome IS 'drawn' AND (p.look NOT NULL{is_like}))"

    def _shows(self, shows: Shows) -> tuple[str, str]:
        is_known = self.is_drawn(shows)
        holds, strength = self.holds(shows), "1"
        if not shows.is_negated and (column := shows.by.removeprefix("-")):
            assert column in (*LOOK_TRAITS, *UNLISTED)
            share = f"1.0 * look.{column} / (look.{column} + {self.statement.bind(float(shows.typical))})"
            strength = f"1 - {share}" if shows.by.startswith("-") else share
        elif (
            not shows.is_negated and shows.bounds[0].operator == "has"
        ):  # the earlier in the list, the more of it there is
            strength = (
                f"6.0 / (5 + max(1, instr(look.colours, {self.statement.bind(shows.bounds[0].value)})))"
            )
        guessed, score = self.compile(shows.guess) if shows.guess and shows.is_trusted else ("0", "0")
        seen = f"iif(p.look, 0.8 + 0.2 * ({strength}), 0.62 + 0.1 * ({strength}))"
        return f"iif({is_known}, {holds}, {guessed})", f"iif({is_known}, {seen}, {_GUESSED} * {score})"

    def holds(self, shows: Shows) -> str:
        return f"{'NOT ' * shows.is_negated}({' AND '.join(map(self._look_bound, shows.bounds))})"

    def _look_bound(self, bound: Bound) -> str:
        assert bound.column in (*LOOK_TRAITS, *UNLISTED)
        column, value = f"look.{bound.column}", self.statement.bind(bound.value)
        if bound.operator in _OPERATORS:
            return f"{column} {bound.operator} {value}"
        whole, word = (value, column) if bound.operator == "in" else (column, value)
        return f"instr(' ' || {whole} || ' ', ' ' || {word} || ' ') {'= 1' if bound.operator == 'starts' else '> 0'}"

    def compile(self, condition: Condition) -> tuple[str, str]:
        """Return SQL for what a page must satisfy, and for its score from 0 to 1."""
        bind = self.statement.bind
        match condition:
            case InCategory(names):
                where, by_doubt = self.compile(Assigned(names))
                return where, f"{by_doubt} * (0.3 + 0.7 * {self.closeness(names)})"
            case IsUnsure():
                return "p.unsure IS 1", "1"
            case Assigned(names):
                return (
                    f"coalesce(p.category, '') IN ({', '.join(map(bind, names))})",
                    f"iif(p.unsure, {_UNSURE}, 1)",
                )
            case Not(inner):
                return f"NOT ({self.compile(inner)[0]})", "1"
            case Worth(inner, share):
                where, score = self.compile(inner)
                return where, f"{float(share)} * {score}"
            case AnyOf(options):
                wheres, scores = zip(*map(self.compile, options), strict=True)
                each = [f"iif({where}, {score}, 0)" for where, score in zip(wheres, scores, strict=True)]
                return f"({' OR '.join(wheres)})", f"max({', '.join(each)}, 0)"
            case HasTraits(bounds, typical):
                assert all(b.column in TRAITS and b.operator in _OPERATORS for b in bounds)
                where = " AND ".join(f"p.{b.column} {b.operator} {bind(b.value)}" for b in bounds)
                part = f"0.5 * p.{bounds[0].column} / (p.{bounds[0].column} + {bind(float(typical))})"
                return f"({where})", f"(0.5 + {part})" if ">" in bounds[0].operator else f"(1 - {part})"
            case Shows():
                return self._shows(condition)
            case Drawable():
                unstyled = """SELECT template FROM page INDEXED BY page_by_look CROSS JOIN look ON look.id = page.look
                    WHERE page.look NOT NULL AND outcome = 'unstyled' AND template NOT NULL"""
                return (
                    f"p.html NOT NULL AND p.look IS NULL AND coalesce(p.template, 0) NOT IN ({unstyled})",
                    "1",
                )
            case Undrawn(look):
                return f"NOT {self.is_drawn(look)}", "1"
            case HasWords():
                table = self.table_of(condition)
                return f"{table}.score NOT NULL", f"(0.4 + 0.6 * {table}.score)"
            case Among(_, least):
                table = self.table_of(condition)
                return f"coalesce({table}.score, -1) >= {float(least)}", f"{table}.score"
            case OnSite(site):
                from_host = " OR ".join(
                    f"(p.url >= {bind(f'{scheme}://{site}/')} AND p.url < {bind(f'{scheme}://{site}0')})"
                    for scheme in ("http", "https")
                )
                return f"(p.site = {bind(site)} OR {from_host})", "1"
            case InState(states):
                return f"+p.state IN ({', '.join(map(bind, states))})", "1"
            case InLanguage(code):
                return f"p.language IS {bind(code)}", "1"
            case Since(time):
                return f"p.fetched_at >= {bind(time)}", "1"
