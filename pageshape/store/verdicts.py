"""What each template's pages say together, and which templates have news since."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.pages import StoredPage
from pageshape.store.rows import PageId, TemplateId

_SMALL = 400  # pages; a larger template waits until a share of it is news
_LARGE_SHARE = 0.05
_LEAST_TO_READ = 10  # words, links and pictures
_VOTERS = """SELECT id, url, category, confidence, evidence, pools, model_version FROM page
    WHERE template = ? AND evidence NOT NULL AND NOT labelled"""


@dataclass(frozen=True)
class Voter:
    """A page without a label, whose own `evidence` counts toward its template's verdict."""

    id: PageId
    url: str
    category: str | None
    confidence: float | None
    evidence: str
    pools: bool
    model_version: int | None


@dataclass(frozen=True)
class Doubtful:
    id: TemplateId
    size: int
    is_taught: bool


def get(store: Store, template: int) -> dict[str, Any]:
    return dict(json.loads(store.value("SELECT verdict FROM template WHERE id = ?", [template]) or "{}"))


def save(store: Store, template: int, verdict: Mapping[str, Any], covered: int | None = None) -> None:
    """Store a template's verdict. `covered` is how many of its changed pages that takes in, if not all."""
    sql = "UPDATE template SET verdict = ?, unpooled = max(0, unpooled - coalesce(?, unpooled)) WHERE id = ?"
    store.run(sql, [json.dumps(verdict, separators=(",", ":")), covered, template])


def touch(store: Store, touched: Iterable[tuple[int | None, bool]]) -> None:
    """Note that a page of each template has other evidence; or, where the flag is set, another label."""
    store.run_many("UPDATE template SET unpooled = unpooled + 1 + iif(?2, members, 0) WHERE id = ?1", touched)


def news(store: Store, ids: Iterable[int]) -> dict[int, int]:
    return store.pairs(f"SELECT id, unpooled FROM template WHERE id {IN_LIST} AND unpooled", [as_list(ids)])


def due(store: Store, share: float) -> list[int]:
    """Return the templates where at least `share` of the pages changed since the last verdict."""
    sql = (
        "SELECT id FROM template WHERE unpooled > 0 AND unpooled >= members * max(?, iif(members > ?, ?, 0))"
    )
    return store.column(sql, [share, _SMALL, _LARGE_SHARE])


def voters(store: Store, template: int) -> Iterator[Voter]:
    return store.each_record(Voter, _VOTERS, [template])


def some_voters(store: Store, template: int, after: int, limit: int) -> list[Voter]:
    return store.records(Voter, f"{_VOTERS} AND id > ? ORDER BY id LIMIT ?", [template, after, limit])


def labelled(store: Store, template: int) -> list[StoredPage]:
    return store.records(
        StoredPage, "SELECT * FROM page INDEXED BY page_by_label WHERE template = ? AND labelled", [template]
    )


def rename(store: Store, old: str, new: str | None) -> None:
    """Rename a category in the verdicts' labels. Their mix is worked out again after reclassifying."""

    def renamed(names: Iterable[str | None]) -> list[str]:
        return list(filter(None, (new if name == old else name for name in names)))

    naming = store.pairs("SELECT id, verdict FROM template WHERE instr(verdict, ?)", [json.dumps(old)])
    for template, text in naming.items():
        was = json.loads(text)
        taught = {now: renamed(seemed) for name, seemed in was["taught"].items() for now in renamed([name])}
        ordered = next(iter(renamed([was["ordered"]])), None)
        folders = {now: own for name, own in was.get("folders", {}).items() for now in renamed([name])}
        save(
            store,
            template,
            {"taught": taught, "broad": renamed(was["broad"]), "ordered": ordered, "folders": folders},
        )


def aimed_at(store: Store, rows: Sequence[StoredPage], limit: int) -> list[int]:
    """Return the real pages that labels for these are likeliest to move: their templates', then their sites'."""
    found: dict[int, None] = dict.fromkeys(row.id for row in rows)
    for column in ("template", "site"):
        sql = f"SELECT id FROM page WHERE {column} {IN_LIST} AND state = 'ok' LIMIT ?"
        found |= dict.fromkeys(store.column(sql, [as_list({getattr(row, column) for row in rows}), limit]))
    return list(found)[:limit]


def by_template(store: Store, limit: int) -> list[int]:
    """Return real pages, with those of each template together."""
    return store.column("SELECT id FROM page WHERE state = 'ok' ORDER BY template LIMIT ?", [limit])


def most_doubtful(store: Store, limit: int) -> list[Doubtful]:
    """Rank templates by how many of their pages may be wrong. Those that have a label come last."""
    return store.records(
        Doubtful,
        """SELECT id, coalesce(json_array_length(verdict, '$.broad'), 0) > 0
        OR json_extract(verdict, '$.ordered') NOT NULL AS is_taught,
        iif(members, members, (SELECT count(*) FROM page WHERE template = template.id)) AS size
        FROM template WHERE merged_into IS NULL ORDER BY is_taught,
        size * (1.05 - coalesce((SELECT max(value) FROM json_each(verdict, '$.mix')), 0)) DESC, id LIMIT ?""",
        [limit],
    )


def unlabelled(store: Store, template: int, limit: int) -> list[StoredPage]:
    """Return some of a template's unlabelled pages that show enough for a person to judge."""
    return store.records(
        StoredPage,
        """SELECT * FROM page WHERE template = ? AND state = 'ok' AND NOT labelled
        AND words + links + images + 5 * forms >= ? LIMIT ?""",
        [template, _LEAST_TO_READ, limit],
    )
