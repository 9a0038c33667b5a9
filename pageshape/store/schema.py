"""Making a database from schema.sql, and bringing one of an earlier format up to it."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib import resources

from pageshape.features.traits import TRAITS
from pageshape.features.visual.traits import LOOK_TRAITS, UNLISTED
from pageshape.store import peaks
from pageshape.store.connection import IN_LIST, Store, as_list

APPLICATION_ID = 0x70677368  # "pgsh"
VERSION = 3  # of the format, kept in PRAGMA user_version
PAGE_SIZE = 4096  # bytes
_SQL_TYPES = {str: "TEXT", float: "REAL", int: "INTEGER", bool: "INTEGER"}


@dataclass(frozen=True)
class ForeignKey:
    column: str
    parent: str  # a table
    cascades: bool  # the row goes with its parent


def version(store: Store) -> int:
    return int(store.value("PRAGMA user_version"))


def is_current(store: Store) -> bool:
    return version(store) == VERSION and {*TRAITS, *LOOK_TRAITS} <= set(columns(store, "pages"))


def create(store: Store) -> None:
    """Make all the tables and views. Needs a transaction."""
    for statement in _statements():
        store.run(statement)
    _add_traits(store)
    store.run(f"PRAGMA user_version = {VERSION}")


def migrate(store: Store) -> None:
    """Bring the file up to date. Foreign keys must not be enforced on this connection yet.

    A migration only has to put the data under the right names. It is then copied into the tables of
    schema.sql, so an upgraded file is just like a new one.
    """
    from pageshape.store.migrations import TO_FORMAT

    with store.erasing(), store.transaction():
        if (earlier := version(store)) == VERSION:
            _add_traits(store)
            return
        views = store.pairs("SELECT name, sql FROM sqlite_master WHERE type = 'view'")
        _drop_all(store, "view", views)
        _drop_all(store, "trigger", ["page", "page_text"])
        for later in range(earlier + 1, VERSION + 1):
            TO_FORMAT[later].apply(store.as_sqlite_utils())
        _rebuild(store)
        for name in views.keys() - store.column("SELECT name FROM sqlite_master"):  # the user's own
            store.run(views[name])
        store.run(f"PRAGMA user_version = {VERSION}")


def tables(store: Store) -> list[str]:
    """Return our own tables, without those of SQLite and of the full-text index."""
    sql = """SELECT name FROM main.sqlite_master WHERE type = 'table'
        AND name NOT GLOB '*sqlite_*' AND name NOT GLOB 'page_text_fts*' ORDER BY rowid"""
    return store.column(sql)


def columns(store: Store, table: str) -> list[str]:
    return store.column("SELECT name FROM pragma_table_info(?, 'main')", [table])


def foreign_keys(store: Store, table: str) -> list[ForeignKey]:
    sql = """SELECT "from" AS column, "table" AS parent, on_delete = 'CASCADE' AS cascades
        FROM pragma_foreign_key_list(?, 'main') ORDER BY id DESC"""
    return store.records(ForeignKey, sql, [table])


def drop_dangling(store: Store) -> None:
    """Treat each reference to a row that does not exist as if that row had just been deleted."""
    sql = """SELECT DISTINCT broken."table", key."from", key."table", coalesce(key."to", 'id'), on_delete
        FROM pragma_foreign_key_check(NULL, 'main') AS broken
        JOIN pragma_foreign_key_list(broken."table", 'main') AS key ON key.id = broken.fkid"""
    while broken := store.rows(sql):
        for table, column, parent, key, action in broken:
            change = (
                f"DELETE FROM main.{table}"
                if action == "CASCADE"
                else f"UPDATE main.{table} SET {column} = NULL"
            )
            store.run(
                f"{change} WHERE {column} NOT NULL AND {column} NOT IN (SELECT {key} FROM main.{parent})"
            )


def _statements() -> Iterator[str]:
    statement = ""
    for line in resources.files(__package__).joinpath("schema.sql").read_text("utf-8").splitlines(True):
        statement += "" if line.startswith("--") else line
        if sqlite3.complete_statement(statement):
            yield statement.strip()
            statement = ""


def _rebuild(store: Store) -> None:
    """Copy each table into the one of schema.sql. Triggers come last, so that they count nothing twice."""
    statements = {one: one.split()[2] if one.startswith("CREATE TABLE") else "" for one in _statements()}
    old_tables = set(tables(store)).intersection(statements.values())
    given_ids = store.pairs("SELECT name, seq FROM sqlite_sequence")
    _drop_all(store, "index", old_tables)
    store.run("PRAGMA legacy_alter_table = ON")  # or references would follow a table to its new name
    for statement, table in statements.items():
        if table in old_tables:
            store.run(f"ALTER TABLE {table} RENAME TO old")
            store.run(statement)
            shared = ", ".join(sorted({*columns(store, table)} & {*columns(store, "old")}))
            store.run(f"INSERT INTO {table} ({shared}) SELECT {shared} FROM old")
            store.run("DROP TABLE old")
        elif table:
            store.run(statement)
    store.run("PRAGMA legacy_alter_table = OFF")
    for statement in (one for one, table in statements.items() if not table):
        store.run(statement)
    store.run("DELETE FROM sqlite_sequence")
    store.run_many("INSERT INTO sqlite_sequence VALUES (?, ?)", given_ids.items())
    _add_traits(store)
    peaks.note(store)
    drop_dangling(store)


def _drop_all(store: Store, kind: str, on_tables: Collection[str]) -> None:
    """Drop these views, or the indexes or triggers on these tables."""
    from sqlite_utils.db import quote_identifier  # not at the top, because it brings numpy

    sql = f"SELECT name FROM sqlite_master WHERE type = ? AND sql NOT NULL AND tbl_name {IN_LIST}"
    for name in store.column(sql, [kind, as_list(on_tables)]):
        store.run(f"DROP {kind} {quote_identifier(name)}")


def _add_traits(store: Store) -> None:
    """Give each newly declared trait a column, at the end of `pages`. It is null until a page is reprocessed."""
    shown = columns(store, "pages")
    for name in [name for name in TRAITS if name not in columns(store, "page")]:
        store.run(f"ALTER TABLE page ADD COLUMN {name} NUMERIC")
    for name in [name for name in (*LOOK_TRAITS, *UNLISTED) if name not in columns(store, "look")]:
        kind = LOOK_TRAITS[name].type if name in LOOK_TRAITS else float
        store.run(f"ALTER TABLE look ADD COLUMN {name} {_SQL_TYPES[kind]}")
    values = {name: f"page.{name}" for name in TRAITS} | {
        name: f"look.{name}" if trait.is_frame else f"iif(page.look, look.{name}, NULL)"
        for name, trait in LOOK_TRAITS.items()
    }
    if added := "".join(f", {value} AS {name}" for name, value in values.items() if name not in shown):
        view = store.value("SELECT sql FROM sqlite_master WHERE name = 'pages'")
        store.run("DROP VIEW pages")
        store.run(view.replace(" FROM page LEFT JOIN", f"{added} FROM page LEFT JOIN"))
