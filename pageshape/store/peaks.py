"""Each trait's highest value in every run of pages, so that a search by amount reads only the runs that can match.

It does the work of an index on each trait, for a few rows a batch. A peak is never lowered, so it is an upper bound.
"""

from __future__ import annotations

from collections.abc import Collection

from pageshape.features.traits import TRAITS
from pageshape.store.connection import IN_LIST, Store, as_list

_RUN = 32  # pages, by id


def note(store: Store, pages: Collection[int] | None = None) -> None:
    """Raise the peaks to these pages' stored traits; with None, to those of all pages."""
    chosen, values = ("1", []) if pages is None else (f"id {IN_LIST}", [as_list(pages)])
    highest = ", ".join(f"max({name})" for name in TRAITS)
    runs = store.each(f"SELECT id / {_RUN}, {highest} FROM main.page WHERE {chosen} GROUP BY 1", values)
    rows = [
        (run, name, peak) for run, *peaks in runs for name, peak in zip(TRAITS, peaks, strict=True) if peak
    ]
    store.run_many(
        "INSERT INTO main.trait_peak VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET peak = ?3 WHERE peak < ?3",
        rows,
    )


def runs_reaching(trait: str, least: str, limit: int, table: str) -> str:
    """Return SQL that joins `table`, as `f`, to up to `limit` runs whose peak is `least` or more, the highest first."""
    assert trait in TRAITS
    runs = f"SELECT run FROM trait_peak WHERE trait = '{trait}' AND peak >= {least} ORDER BY peak DESC LIMIT {limit}"
    return f"({runs}) CROSS JOIN {table} f ON f.id BETWEEN run * {_RUN} AND run * {_RUN} + {_RUN - 1}"
