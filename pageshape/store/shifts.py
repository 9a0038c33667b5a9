"""How far the tags of each template's pages have moved since those pages were first seen."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pageshape.features.arrays import Floats
from pageshape.features.tags import TAGS
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import TemplateId

_COMMONEST = """(SELECT category FROM (SELECT category FROM page WHERE page.template = {} LIMIT 200)
    GROUP BY category ORDER BY count(*) DESC, category LIMIT 1)"""


@dataclass(frozen=True)
class Shift:
    template: TemplateId
    category: str | None
    pages: int  # that have been seen again
    tags: bytes


@dataclass(frozen=True)
class SiteShift(Shift):
    site: str
    profile: bytes  # the template's


def add(store: Store, template: int, pages: int, tags: Floats) -> str | None:
    """Add to how far a template's tags have moved.

    `pages` were seen again for the first time. Returns the category that the template had when its first was.
    """
    row = store.record(Shift, "SELECT * FROM template_shift WHERE template = ?", [template])
    category: str | None = row.category if row else None
    category = category or store.value(f"SELECT {_COMMONEST.format('?')}", [template])
    if row:
        pages, tags = pages + row.pages, tags + tags_of(row)
    data = tags.astype("<f4").tobytes() if tags.any() else b""
    store.run("REPLACE INTO template_shift VALUES (?, ?, ?, ?)", [template, category, pages, data])
    return category


def tags_of(row: Shift) -> Floats:
    """Return how far the template's tags have moved, summed over its pages."""
    values = np.frombuffer(row.tags, "<f4")
    return np.pad(values.astype(float), (0, len(TAGS) - len(values)))


def fill_categories(store: Store) -> None:
    """Work out the categories that teaching has unsettled."""
    if store.value("SELECT 1 FROM template_shift WHERE category IS NULL LIMIT 1"):
        with store.transaction():
            commonest = _COMMONEST.format("template_shift.template")
            store.run(f"UPDATE template_shift SET category = {commonest} WHERE category IS NULL")


def of_category(store: Store, category: str) -> list[SiteShift]:
    return store.records(
        SiteShift,
        """SELECT template_shift.*, site, profile FROM template_shift JOIN template ON template.id = template
        JOIN template_profile USING (id) WHERE category = ? AND pages ORDER BY site""",
        [category],
    )


def categories(store: Store, sites: Collection[str]) -> list[str]:
    """Return the categories of these sites' templates that have revisited pages."""
    sql = f"""SELECT DISTINCT category FROM template_shift JOIN template ON template.id = template
        WHERE category NOT NULL AND site {IN_LIST}"""
    return store.column(sql, [as_list(sites)])


def relabel(store: Store, template: int | None) -> None:
    """Work out a shift's category again, after teaching has moved one of its template's pages."""
    store.run("UPDATE template_shift SET category = NULL WHERE template = ?", [template])


def merge(store: Store, old: int, new: int) -> None:
    for row in store.records(Shift, "DELETE FROM template_shift WHERE template = ? RETURNING *", [old]):
        add(store, new, row.pages, tags_of(row))


def recount(store: Store, template: int) -> None:
    """Update a shift after pages have left or joined its template. Those that left take an equal share of it."""
    pages = store.value("SELECT count(*) FROM member WHERE template = ? AND revisited", [template])
    row = store.record(Shift, "SELECT * FROM template_shift WHERE template = ?", [template])
    if row and row.pages > pages:
        add(store, template, pages - row.pages, tags_of(row) * (pages / row.pages - 1))
    elif more := pages - (row.pages if row else 0):
        add(store, template, more, np.zeros(len(TAGS)))
