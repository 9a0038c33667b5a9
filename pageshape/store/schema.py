"""Bringing a file's tables up to date: the migrations, and a column for each declared trait.

Tables have singular names and are private. Views have plural names and are the public interface.
"""

from __future__ import annotations

from sqlite_utils import Migrations

from pageshape.features.traits import TRAITS
from pageshape.features.visual.traits import LOOK_TRAITS, UNLISTED
from pageshape.store import looks
from pageshape.store.connection import Store
from pageshape.store.migrations import (
    format1,
    format2,
    format2_looks,
    format2_probes,
    format2_scale,
    format2_searching,
    format2_teaching,
    format2_web,
    format3,
)

APPLICATION_ID = 0x70677368  # "pgsh"
VERSION = 3  # of the format, kept in PRAGMA user_version
migrations = Migrations("pageshape")
migrations(name="0001_first_tables")(format1.apply)
migrations(name="0002_kept_pages")(format2.apply)
migrations(name="0002_looks")(format2_looks.apply)
migrations(name="0002_probes")(format2_probes.apply)
migrations(name="0002_teaching")(format2_teaching.apply)
migrations(name="0002_searching")(format2_searching.apply)
migrations(name="0002_web")(format2_web.apply)
migrations(name="0002_scale")(format2_scale.apply)
migrations(name="0003_safety")(format3.apply)

# The columns of the `pages` view that are neither format 1's nor traits.
_DERIVED = {
    "features_version": "iif(state = 'ok', features_version, NULL)",
    "has_html": "html NOT NULL",
    "canonical_url": "canonical_url",
    "look": "iif(page.look, look.outcome, iif(look.id, 'inherited', NULL))",
    "look_detail": "nullif(iif(page.look, look.problem, ''), '')",
    **{
        name: f"look.{name}" if trait.is_frame else f"iif(page.look, look.{name}, NULL)"
        for name, trait in LOOK_TRAITS.items()
    },
}
_SQL_TYPES = {str: "TEXT", float: "REAL", int: "INTEGER", bool: "INTEGER"}


def version(store: Store) -> int:
    return int(store.value("PRAGMA user_version"))


def is_current(store: Store) -> bool:
    if version(store) < VERSION or not {*TRAITS, *LOOK_TRAITS} <= set(_columns(store, "pages")):
        return False
    return not migrations.pending(store.as_sqlite_utils())


def migrate(store: Store) -> None:
    with store.erasing(), store.transaction():
        migrations.apply(store.as_sqlite_utils())
        store.run(f"PRAGMA user_version = {VERSION}")
        _add_traits(store)


def _add_traits(store: Store) -> None:
    """A new trait is null for the stored pages until they are reprocessed. The view only grows at its end."""
    stored, shown = _columns(store, "page"), _columns(store, "pages")
    for name in TRAITS:
        if name not in stored:
            store.run(f"ALTER TABLE page ADD COLUMN {name} NUMERIC")
            store.run(f"CREATE INDEX page_by_{name} ON page ({name}) WHERE {name} > 0")
    drawn = _columns(store, "look")
    for name in (name for name in (*LOOK_TRAITS, *UNLISTED) if name not in drawn):
        kind = LOOK_TRAITS[name].type if name in LOOK_TRAITS else float
        store.run(f"ALTER TABLE look ADD COLUMN {name} {_SQL_TYPES[kind]}")
    names = dict.fromkeys([*shown, *_DERIVED, *TRAITS])
    columns = [f"{_DERIVED.get(name, f'page.{name}')} AS {name}" for name in names]
    store.run("DROP VIEW IF EXISTS pages")
    store.run(f"CREATE VIEW pages AS SELECT {', '.join(columns)} FROM page {looks.joined('page')}")


def _columns(store: Store, table: str) -> list[str]:
    return store.column("SELECT name FROM pragma_table_info(?)", [table])
