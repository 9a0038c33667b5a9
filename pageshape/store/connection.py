"""A connection: statements, transactions, and errors in plain words."""

from __future__ import annotations

import json
import logging
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pageshape.core import files
from pageshape.core.times import Clock
from pageshape.errors import PageshapeError
from pageshape.store.rows import as_records

if TYPE_CHECKING:
    import sqlite_utils

log = logging.getLogger("pageshape")

Values = Sequence[Any] | Mapping[str, Any]
Row = sqlite3.Row  # only for use inside the store, which hands out records
T = TypeVar("T")
BUSY_SECONDS = 30.0
_TURN_MILLISECONDS = 3
_TRIES = 3  # without the lock
_QUIET_WAIT_SECONDS = 5.0
_ADVICE = {
    "SQLITE_BUSY": "is locked by another program. Close that and run this again; nothing was lost",
    "SQLITE_FULL": "cannot grow: the disk is full. Free some space and run this again to resume",
    "SQLITE_IOERR": "could not be written or read: the disk may be full. Run this again to resume",
    "SQLITE_READONLY": "is read-only: changing it needs write access to the file and to its folder",
    "SQLITE_CANTOPEN": "cannot be opened: check the permissions of the file and of its folder",
    "SQLITE_CORRUPT": "is damaged. Restore a backup, or salvage it with sqlite3's .recover",
    "SQLITE_NOTADB": "is damaged. Restore a backup, or salvage it with sqlite3's .recover",
}


class LockedError(PageshapeError):
    """Another connection held the write lock for longer than this one would wait."""


class _OutdatedError(Exception):
    """What `Store.optimistically` has computed from has changed."""


class Store:
    """One connection to a pageshape database. `opening` checks and migrates a file before making one.

    Parameters
    ----------
    path
        The file, as messages name it.
    uri
        What to connect to, if that is not simply the file.
    """

    def __init__(self, path: Path, uri: str | None = None) -> None:
        self.path, self._uri = path, uri_of(path) if uri is None else uri
        self.is_read_only = False
        self.clock: Clock = time.time
        self.meanwhile: Callable[[], None] = lambda: None  # see `filling_waits`
        self._computed_from: list[str] | None = None  # the revision that `optimistically` is reading
        self.is_stale: Callable[[], bool] = lambda: False  # if so, opening the file again would show more
        self._stop_waiting: threading.Event | None = None
        with self._explained():
            self._connection = sqlite3.connect(
                self._uri,
                BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        self._connection.create_function("regexp", 2, lambda pattern, text: bool(re.search(pattern, text)))

    def tune(self) -> None:
        self.run("PRAGMA foreign_keys = ON")
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA cache_size = -40000")
        self.run("PRAGMA temp_store = MEMORY")
        self.run("PRAGMA wal_autocheckpoint = 16000")
        self.run("PRAGMA journal_size_limit = 67108864")

    def close(self) -> None:
        self._connection.close()

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    def read_only_error(self) -> PageshapeError:
        return PageshapeError(f"{self.path} {_ADVICE['SQLITE_READONLY']}")

    def read_only_uri(self) -> str:
        """Return a URI by which another connection can attach this database."""
        return self._uri if self.is_read_only else uri_of(self.path, "mode=ro")

    def as_sqlite_utils(self) -> sqlite_utils.Database:
        import sqlite_utils  # it brings numpy, which most commands need not wait for

        return sqlite_utils.Database(self._connection, execute_plugins=False)

    def copy_to(self, other: Store) -> None:
        with self._explained():
            self._connection.backup(other._connection)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write all or nothing. The lock is taken at once, because a deferred one can fail without waiting."""
        expected = self._computed_from
        if self._connection.in_transaction and expected is None:
            yield
            return
        self._computed_from = None
        self._connection.rollback()  # the snapshot, if there is one
        self._begin_when_free(self._stop_waiting)
        try:
            if expected is not None and self._revision() != expected:
                raise _OutdatedError
            yield
            if expected is not None:
                self.revise()
                expected = self._revision()
            self.run("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise
        if expected is not None:
            self.run("BEGIN")
            self._computed_from = expected

    def optimistically(self, work: Callable[[], T]) -> T:
        """Run `work`, which computes on a snapshot and makes its writes in short transactions.

        Each of those first checks that nobody else has revised what upkeep works on, or changed the model. If
        someone has, `work` starts again, and in the end under the lock. New fetches are no such revision.
        """
        for _ in range(0 if self._connection.in_transaction else _TRIES):
            self.run("BEGIN")
            try:
                self._computed_from = self._revision()
                return work()
            except _OutdatedError:
                continue
            finally:
                self._computed_from = None
                self._connection.rollback()
        if self._computed_from is not None:
            return work()
        with self.transaction():
            self.revise()
            return work()

    def revise(self) -> None:
        """Make the work that others are doing `optimistically` start again. Needs a transaction."""
        self.run("INSERT INTO setting VALUES ('revision', 1) ON CONFLICT DO UPDATE SET value = value + 1")

    def _revision(self) -> list[str]:
        return self.column(
            "SELECT value FROM setting WHERE key IN ('model_version', 'revision') ORDER BY key"
        )

    @contextmanager
    def erasing(self) -> Iterator[None]:
        """Overwrite in the file whatever is deleted or moved within this block."""
        before = self.value("PRAGMA secure_delete")
        self.run("PRAGMA secure_delete = ON")
        try:
            yield
        finally:
            self.run(f"PRAGMA secure_delete = {before}")

    def checkpoint(self) -> None:
        """Copy the write-ahead log into the file. If nobody is reading, the next write starts the log afresh."""
        self.value("PRAGMA wal_checkpoint(PASSIVE)")

    def empty_log(self) -> bool:
        """Move the write-ahead log into the file, and with it drop old copies of pages. False if a reader needs it."""
        deadline = time.monotonic() + BUSY_SECONDS
        # SQLite waits for readers by itself, but gives up at once if another connection is checkpointing.
        while is_busy := self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                break
            time.sleep(0.05)
        return not is_busy

    def make_private(self) -> None:
        """Call this before storing a secret, or pages that took one to fetch."""
        for ending in ("", "-wal", "-shm"):
            files.make_private(Path(f"{self.path.resolve()}{ending}"))

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Make the reads in this block see one state of the database. It holds nobody up."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    @contextmanager
    def waiting_for_locks(self, stop: threading.Event) -> Iterator[None]:
        """Make the transactions in this block wait for the write lock until `stop` is set."""
        self._stop_waiting = stop
        try:
            yield
        finally:
            self._stop_waiting = None

    @contextmanager
    def filling_waits(self, work: Callable[[], None]) -> Iterator[None]:
        """Make `work` this connection's `meanwhile`, which long jobs and waits for the lock call often.

        It may read the database, and must not write to it.
        """
        before, self.meanwhile = self.meanwhile, work
        try:
            yield
        finally:
            self.meanwhile = before

    def _begin_when_free(self, stop: threading.Event | None) -> None:
        """Take the write lock in short tries.

        SQLite's long waits miss the gaps between batches, and hold up signals.
        """
        started, warned = time.monotonic(), False
        self.run(f"PRAGMA busy_timeout = {_TURN_MILLISECONDS}")
        try:
            while True:
                try:
                    self.run("BEGIN IMMEDIATE")
                    return
                except LockedError:
                    if stop.is_set() if stop else time.monotonic() - started > BUSY_SECONDS:
                        raise
                self.meanwhile()
                if stop and not warned and time.monotonic() - started > _QUIET_WAIT_SECONDS:
                    log.warning("%s is locked by another program; waiting for it", self.path)
                    warned = True
        finally:
            self.run(f"PRAGMA busy_timeout = {int(1000 * BUSY_SECONDS)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._plain(error) from None

    def _plain(self, error: sqlite3.Error) -> Exception:
        name = "_".join((getattr(error, "sqlite_errorname", None) or "").split("_")[:2])
        kind = LockedError if name == "SQLITE_BUSY" else PageshapeError
        return kind(f"{self.path} {_ADVICE[name]}") if name in _ADVICE else error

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

    def each_record(self, record: type[T], sql: str, values: Values = ()) -> Iterator[T]:
        with self._explained():
            yield from as_records(record, self._connection.execute(sql, values))

    def records(self, record: type[T], sql: str, values: Values = ()) -> list[T]:
        return list(self.each_record(record, sql, values))

    def record(self, record: type[T], sql: str, values: Values = ()) -> T | None:
        return next(iter(self.records(record, sql, values)), None)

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

    def insert_all(self, table: str, rows: Sequence[Any]) -> None:
        """Insert records of one type, whose fields are named as the table's columns."""
        if rows:
            names = list(vars(rows[0]))
            sql = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
            self.run_many(sql, [tuple(vars(row).values()) for row in rows])

    def next_id(self, table: str) -> int:
        """Return the id that a table's next row would get. Needs a transaction."""
        given = self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", [table])
        return int(max(given or 0, self.value(f"SELECT max(id) FROM {table}") or 0)) + 1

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


def uri_of(path: Path, options: str = "") -> str:
    return f"{path.resolve().as_uri()}?{options}"


def as_list(values: Iterable[Any]) -> str:
    """Pack any number of values into one parameter, for `IN_LIST`."""
    return json.dumps(list(values))


IN_LIST = "IN (SELECT value FROM json_each(?))"
