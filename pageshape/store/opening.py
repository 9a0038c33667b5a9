"""Opening, creating and refusing database files."""

from __future__ import annotations

import logging
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from pageshape.core.files import PRIVATE, UPLOADS
from pageshape.errors import PageshapeError
from pageshape.store import locking, receivers, schema
from pageshape.store.connection import BUSY_SECONDS, LockedError, Store, uri_of

log = logging.getLogger("pageshape")
OLDEST_SQLITE = (3, 35)  # for RETURNING and MATERIALIZED
UNUSED_BACKUP = "is_unused_backup"  # a setting


def default_path(path: str | os.PathLike[str] | None = None) -> Path:
    return Path(path or os.environ.get("PAGESHAPE_DB") or "pageshape.db").expanduser()


def exists(path: Path) -> bool:
    """Return True if there is a database at this path. An empty file, as `touch` leaves, is none."""
    try:
        return path.stat().st_size > 0 or not path.is_file()
    except OSError:
        return False


def wal_of(path: Path) -> Path:
    return Path(f"{path.resolve()}-wal")


def uploads_of(path: Path) -> Path:
    """Return the folder in which uploads wait until they have been read."""
    return Path(f"{path.resolve()}{UPLOADS}")


def open_store(path: Path) -> Store:
    """Open and migrate. A foreign file, or one from a newer release, is refused untouched."""
    store = open_as_it_is(path)
    try:
        if store.is_read_only:
            store = store if schema.is_current(store) else _upgraded_copy(store)
            store.run("PRAGMA query_only = ON")
        else:
            if store.setting(UNUSED_BACKUP):  # before there is a log, so that it reaches the file itself
                store.set_setting(UNUSED_BACKUP, False)
            with suppress(LockedError):  # a later opening will manage it
                store.run("PRAGMA journal_mode = WAL")  # which a copy made with VACUUM INTO has lost
            if not schema.is_current(store):
                _upgrade(store)
        store.tune()
    except BaseException:
        store.close()
        raise
    return store


@contextmanager
def open_to_merge(path: Path, target: Path) -> Iterator[Store]:
    """Open a source of a merge. If its format is old a copy is upgraded, because a shard may still be in use."""
    if not exists(path):
        raise PageshapeError(
            f"cannot merge {path}: no such file. The database to merge into is named by --db"
        )
    if not is_ours(path):
        raise PageshapeError(f"cannot merge {path}: it is not a pageshape database")
    if exists(target) and path.samefile(target):
        raise PageshapeError(
            f"{path} is the database that would be merged into; name the others, or another --db"
        )
    with ExitStack() as stack:
        store = stack.enter_context(closing(open_as_it_is(path)))
        if not schema.is_current(store):
            near = next(filter(Path.is_dir, target.resolve().parents))
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=".pageshape-", dir=near))
            store = _upgraded_copy(store, uri_of(Path(folder, "copy.db")))
            stack.callback(store.close)
        store.tune()
        yield store


def open_as_it_is(path: Path) -> Store:
    """Open a file of this format or an earlier one, and change nothing in it."""
    _check_sqlite()
    if not exists(path):
        raise PageshapeError(
            f"no database at {path}. Make one with `pageshape crawl URL`, or name one with --db"
        )
    if not is_ours(path):
        raise PageshapeError(
            f"{path} is not a pageshape database, and was not changed. Name another file with --db"
        )
    real = path.resolve()
    if wal_of(path).exists() and _is_unused_backup(path):
        raise PageshapeError(
            f"{path} is a backup, and {real}-wal and -shm were left by the database that it replaced."
            " Stop what still uses that, and remove those two files. The backup was not changed"
        )
    store = (
        Store(path) if os.access(real, os.W_OK) and os.access(real.parent, os.W_OK) else _open_read_only(path)
    )
    if (version := schema.version(store)) > schema.VERSION:
        store.close()
        raise PageshapeError(
            f"{path} was written by a newer pageshape (format {version}; this release reads up"
            f" to {schema.VERSION}). Upgrade pageshape; the file was not changed"
        )
    return store


def create_store(path: Path, fill: Callable[[Store], None]) -> Store:
    """Build the file aside and move it into place, so that a half-made one is never seen."""
    _check_sqlite()
    draft = path.with_name(f".{path.name}.{os.getpid()}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(PRIVATE)  # SQLite gives its -wal and -shm files the same permissions
        with closing(Store(path, uri_of(draft))) as store:
            store.run(f"PRAGMA page_size = {schema.PAGE_SIZE}")
            store.tune()
            store.run(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            with store.transaction():
                schema.create(store)
                fill(store)
            store.run("PRAGMA journal_mode = WAL")
        if not exists(path):
            for leftover in ("-wal", "-shm"):  # a deleted database's would corrupt this one
                Path(f"{path}{leftover}").unlink(missing_ok=True)
            draft.replace(path)
    except OSError as error:
        raise PageshapeError(f"cannot create {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()
    return open_store(path)


def is_ours(path: Path) -> bool:
    # Read through SQLite: closing a second descriptor of the file would drop this process's locks.
    try:
        with closing(sqlite3.connect(uri_of(path, "immutable=1"), uri=True)) as probe:
            probe.execute("PRAGMA writable_schema = ON")  # a checkpoint may be half done
            return bool(probe.execute("PRAGMA application_id").fetchone()[0] == schema.APPLICATION_ID)
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_CANTOPEN" and path.is_file():
            raise PageshapeError(f"{path} cannot be opened: check its permissions") from None
        return False


def _is_unused_backup(path: Path) -> bool:
    """Tell from its bytes whether a file is an untouched backup. Opening it would apply any log beside it."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri_of(path, "immutable=1"), uri=True)) as probe:
        sql = "SELECT 1 FROM setting WHERE key = ? AND value = 'true'"
        return probe.execute(sql, [UNUSED_BACKUP]).fetchone() is not None
    return False


def _upgrade(store: Store) -> None:
    with store.transaction():
        if schema.is_current(store):  # another process got there first
            return
        if locking.is_crawling(store):
            raise PageshapeError(
                f"{store.path} needs upgrading, and a crawler of an earlier release is running on it."
                " Stop that, and run this again"
            )
        earlier = schema.version(store)
        schema.migrate(store)
        if receivers.listed(store):
            store.make_private()
    store.empty_log()
    if earlier != schema.VERSION:
        _repack(store)
        log.warning("upgraded %s from format %d to %d", store.path, earlier, schema.VERSION)


def _repack(store: Store) -> None:
    """Free the room of the old tables, at today's page size. That takes a moment with no other connection."""
    store.run("PRAGMA busy_timeout = 0")
    with suppress(PageshapeError):
        store.run("PRAGMA journal_mode = DELETE")
        store.run(f"PRAGMA page_size = {schema.PAGE_SIZE}")
        store.run("VACUUM")
    store.run(f"PRAGMA busy_timeout = {int(1000 * BUSY_SECONDS)}")
    store.run("PRAGMA journal_mode = WAL")


def _open_read_only(path: Path) -> Store:
    """Open a file in a folder that cannot be written, where SQLite cannot create the log's index."""
    if wal_of(path).exists() and Path(f"{path.resolve()}-shm").exists():
        store = Store(path, uri_of(path, "mode=ro"))
    else:
        if wal_of(path).exists():  # it may hold commits, so it is indexed in memory
            store = Store(path, uri_of(path, "mode=ro&vfs=unix-none"))
            store.run("PRAGMA locking_mode = EXCLUSIVE")
        else:
            store = Store(path, uri_of(path, "immutable=1"))
        store.is_stale = _notices_changes(path)
    store.is_read_only = True
    return store


def _upgraded_copy(original: Store, uri: str = "") -> Store:
    """Return an upgraded copy. With no `uri`, SQLite picks a file and deletes it on closing."""
    log.warning("%s is of an earlier format and stays so; an upgraded copy of it is read", original.path)
    copy = Store(original.path, uri)
    copy.is_read_only, copy.is_stale = True, _notices_changes(original.path)
    with closing(original):
        original.copy_to(copy)
    schema.migrate(copy)
    return copy


def _notices_changes(path: Path) -> Callable[[], bool]:
    """Return a test of whether the file has changed, for a connection that takes no locks."""

    def modified() -> list[int]:
        try:
            return [file.stat().st_mtime_ns for file in (path, wal_of(path)) if file.exists()]
        except OSError:
            return []

    opened = modified()
    return lambda: modified() != opened


def _check_sqlite() -> None:
    oldest = ".".join(map(str, OLDEST_SQLITE))
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise PageshapeError(
            f"pageshape needs SQLite {oldest} or later, and this Python has {sqlite3.sqlite_version}."
            " Use a Python with a newer one, such as those from python.org, uv or conda-forge"
        )
    if not _has_extensions():
        raise PageshapeError(
            "pageshape needs SQLite's FTS5 and JSON, and this Python's was built without them"
        )


@cache
def _has_extensions() -> bool:
    with closing(sqlite3.connect(":memory:")) as probe:
        try:
            probe.execute("CREATE VIRTUAL TABLE probe USING fts5 (text)")
            probe.execute("SELECT json('1')")
        except sqlite3.OperationalError:
            return False
    return True
