"""Opening, creating and refusing database files; transactions; errors in plain words."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlite_utils

from pageshape.errors import PageshapeError
from pageshape.store import schema

Values = Sequence[Any] | Mapping[str, Any]
Row = sqlite3.Row
BUSY_SECONDS = 30.0
_ADVICE = {
    "SQLITE_BUSY": "is locked by another program. Close that and run this again; nothing was lost",
    "SQLITE_FULL": "cannot grow: the disk is full. Free some space and run this again to resume",
    "SQLITE_IOERR": "could not be written or read: the disk may be full. Run this again to resume",
    "SQLITE_READONLY": "is read-only",
    "SQLITE_CANTOPEN": "cannot be opened: check the permissions of the file and of its folder",
    "SQLITE_CORRUPT": "is damaged. Restore a backup, or salvage it with sqlite3's .recover",
    "SQLITE_NOTADB": "is damaged. Restore a backup, or salvage it with sqlite3's .recover",
}


class Store:
    """One connection to a pageshape database."""

    def __init__(self, path: Path, shown: Path | None = None) -> None:
        self.path = shown or path
        with self._explained():
            self._connection = sqlite3.connect(
                path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = NORMAL")
            self._connection.execute("PRAGMA cache_size = -40000")
            self._connection.execute("PRAGMA temp_store = MEMORY")
            self._connection.execute("PRAGMA wal_autocheckpoint = 16000")
            self._connection.execute("PRAGMA journal_size_limit = 67108864")

    @classmethod
    def open(cls, path: Path) -> Store:
        """Open and migrate. A foreign file, or one from a newer release, is refused untouched."""
        if not exists(path):
            raise PageshapeError(
                f"no database at {path}. Make one with `pageshape crawl URL`, or name one with --db"
            )
        _check_header(path)
        store = cls(path)
        version = store.value("PRAGMA user_version")
        if version > schema.VERSION:
            store.close()
            raise PageshapeError(
                f"{path} was written by a newer pageshape (format {version}; this release reads up"
                f" to {schema.VERSION}). Upgrade pageshape; the file was not changed"
            )
        if version < schema.VERSION:
            store._migrate()
        return store

    @classmethod
    def create(cls, path: Path, fill: Callable[[Store], None]) -> Store:
        """Build the file aside and move it into place, so that a half-made one is never seen."""
        draft = path.with_name(f".{path.name}.{os.getpid()}.new")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            store = cls(draft, path)
            try:
                store.run("PRAGMA page_size = 2048")  # rows of a few kB leave less unused
                store.run(f"PRAGMA application_id = {schema.APPLICATION_ID}")
                store._migrate()
                with store.transaction():
                    fill(store)
                store.run("PRAGMA journal_mode = WAL")
            finally:
                store.close()
            if not exists(path):
                for leftover in ("-wal", "-shm"):  # a deleted database's would corrupt this one
                    Path(f"{path}{leftover}").unlink(missing_ok=True)
                draft.replace(path)
        except OSError as error:
            raise PageshapeError(f"cannot create {path}: {error.strerror}") from None
        finally:
            with suppress(OSError):
                draft.unlink()
        return cls.open(path)

    def _migrate(self) -> None:
        db = sqlite_utils.Database(self._connection, execute_plugins=False)
        with self.transaction():
            schema.migrations.apply(db)
            self.run(f"PRAGMA user_version = {schema.VERSION}")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. The write lock is taken at once: a deferred one can fail without waiting."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._plain(error) from None

    def _plain(self, error: sqlite3.Error) -> Exception:
        name = "_".join((getattr(error, "sqlite_errorname", None) or "").split("_")[:2])
        return PageshapeError(f"{self.path} {_ADVICE[name]}") if name in _ADVICE else error

    def run(self, sql: str, values: Values = ()) -> sqlite3.Cursor:
        try:
            return self._connection.execute(sql, values)
        except sqlite3.Error as error:
            raise self._plain(error) from None

    def run_many(self, sql: str, rows: Iterable[Values]) -> None:
        with self._explained():
            self._connection.executemany(sql, rows)

    def each(self, sql: str, values: Values = ()) -> Iterator[Row]:
        cursor = self._connection.cursor()
        cursor.row_factory = Row
        with self._explained():
            yield from cursor.execute(sql, values)

    def rows(self, sql: str, values: Values = ()) -> list[Row]:
        return list(self.each(sql, values))

    def row(self, sql: str, values: Values = ()) -> Row | None:
        return next(iter(self.rows(sql, values)), None)

    def column(self, sql: str, values: Values = ()) -> list[Any]:
        with self._explained():
            return [row[0] for row in self._connection.execute(sql, values)]

    def value(self, sql: str, values: Values = ()) -> Any:
        return next(iter(self.column(sql, values)), None)

    def pairs(self, sql: str, values: Values = ()) -> dict[Any, Any]:
        with self._explained():
            return dict(self._connection.execute(sql, values))

    def update(self, table: str, row: int, values: Mapping[str, object]) -> None:
        changes = ", ".join(f"{name} = ?" for name in values)
        self.run(f"UPDATE {table} SET {changes} WHERE id = ?", [*values.values(), row])

    def write_into(self, table: str, column: str, row: int, offset: int, data: bytes) -> None:
        """Overwrite part of a blob without rewriting the rest."""
        with self._explained(), self._connection.blobopen(table, column, row) as blob:
            blob.seek(offset)
            blob.write(data)

    def setting(self, key: str, default: Any = None) -> Any:
        value = self.value("SELECT value FROM setting WHERE key = ?", [key])
        return default if value is None else json.loads(value)

    def set_setting(self, key: str, value: Any) -> None:
        self.run("REPLACE INTO setting VALUES (?, ?)", [key, json.dumps(value)])


def default_path(path: str | os.PathLike[str] | None = None) -> Path:
    return Path(path or os.environ.get("PAGESHAPE_DB") or "pageshape.db").expanduser()


def exists(path: Path) -> bool:
    """An empty file, as `touch` or `mktemp` leaves, counts as no database."""
    try:
        return path.stat().st_size > 0 or not path.is_file()
    except OSError:
        return False


def as_list(values: Iterable[Any]) -> str:
    """Any number of values as one parameter, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(list(values))


IN_LIST = "IN (SELECT value FROM json_each(?))"


def _check_header(path: Path) -> None:
    # Read through SQLite: closing a second descriptor of the file would drop this process's locks.
    try:
        probe = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)
        try:
            probe.execute("PRAGMA writable_schema = ON")  # a checkpoint may be half done
            ours = probe.execute("PRAGMA application_id").fetchone()[0] == schema.APPLICATION_ID
        finally:
            probe.close()
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_CANTOPEN" and path.is_file():
            raise PageshapeError(f"{path} {_ADVICE['SQLITE_CANTOPEN']}") from None
        ours = False
    if not ours:
        raise PageshapeError(
            f"{path} is not a pageshape database, and was not changed. Name another file with --db"
        )
