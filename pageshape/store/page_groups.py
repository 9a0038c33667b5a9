"""The ids of pages to classify again: a template's, a site's, a category's, or the outdated ones."""

from __future__ import annotations

from pageshape.store.connection import Store
from pageshape.store.members import SPREAD

_GROUPS = {
    "template": "SELECT id FROM page WHERE template = :key",
    "site": "SELECT id FROM page WHERE site = :key AND state = 'ok'",
    "category": "SELECT page AS id FROM page_score WHERE category = :key",  # with those that are only near it
    "all": "SELECT id FROM page WHERE template NOT NULL",
}


def pages_of(store: Store, kind: str, key: object, limit: int) -> list[int]:
    """Return the ids of one group's pages, in an order that makes any first few a fair sample."""
    sql = f"SELECT id FROM ({_GROUPS[kind]}) ORDER BY {SPREAD.format('id')} LIMIT :limit"
    return store.column(sql, {"key": key, "limit": limit})
