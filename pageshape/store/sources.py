"""The files that pages were ingested from. Their stylesheets and images are read from there when they are drawn."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from pageshape.core.items import SavedIn
from pageshape.store.connection import Store


def ids_of(store: Store, files: Iterable[SavedIn]) -> dict[SavedIn, int]:
    """Return each file's id, and add those that have none."""
    sql = "INSERT INTO source VALUES (NULL, ?1, ?2) ON CONFLICT DO UPDATE SET folder = ?2 RETURNING id"
    return {
        one: store.value(sql, [os.fsencode(one.path), os.fsencode(one.folder)])
        for one in dict.fromkeys(files)
    }


def get(store: Store, source: int) -> SavedIn:
    path, folder = store.rows("SELECT path, folder FROM source WHERE id = ?", [source])[0]
    return SavedIn(Path(os.fsdecode(path)), Path(os.fsdecode(folder)))


def beside(store: Store, source: int, limit: int) -> list[Path]:
    """Return the other files from this source's folder, those that were ingested nearest to it first."""
    sql = """SELECT path FROM source WHERE id != ?1 AND id BETWEEN ?1 - ?2 AND ?1 + ?2
        AND folder = (SELECT folder FROM source WHERE id = ?1) ORDER BY abs(id - ?1) LIMIT ?2"""
    return [Path(os.fsdecode(path)) for path in store.column(sql, [source, limit])]
