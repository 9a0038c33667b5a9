"""Work on the file as a whole: copying it, and rewriting it without what has been deleted."""

from __future__ import annotations

import stat
from contextlib import closing
from pathlib import Path

from pageshape.core.files import make_private, replacing
from pageshape.errors import PageshapeError
from pageshape.store import deletion, opening, schema
from pageshape.store.connection import Store


def backup(source: Path, target: Path) -> None:
    """Copy a database into one consistent file, in its own format. A crawl may go on meanwhile."""
    with closing(opening.open_as_it_is(source)) as store:
        if opening.wal_of(target).exists() and not (target.exists() and target.samefile(source)):
            raise PageshapeError(
                f"{target} is in use, or was not closed: it has a -wal file. Name another file"
            )
        if opening.exists(target):
            _check_is_backup(target, source)
        make_private(target)  # its replacement gets its permissions
        with replacing(target) as draft:
            try:
                store.run("VACUUM INTO ?", [str(draft)])
                with closing(Store(draft)) as copy:
                    copy.set_setting("backup_of", str(source.resolve()))
                    # An earlier release would use such a file without clearing the mark.
                    copy.set_setting(opening.UNUSED_BACKUP, schema.version(copy) > 1)
            except PageshapeError as error:
                raise PageshapeError(f"cannot write {target} ({error})") from None
            draft.chmod(stat.S_IMODE(source.stat().st_mode) | stat.S_IWUSR)
            make_private(draft)  # it holds the same secrets


def _check_is_backup(target: Path, source: Path) -> None:
    """Refuse to overwrite a file that is no backup, as when the two names were mixed up."""
    if target.samefile(source):
        raise PageshapeError(f"{target} is the database itself; name another file")
    if not target.is_file() or not opening.is_ours(target):
        raise PageshapeError(f"{target} exists and is not a pageshape database; name another file")
    with closing(opening.open_as_it_is(target)) as earlier:
        if earlier.setting("backup_of") != str(source.resolve()):
            raise PageshapeError(
                f"{target} exists and is not a backup of {source}; remove it, or name another file"
            )


def needs_compacting(store: Store) -> bool:
    """Return True if anything was deleted since the last `compact` that finished."""
    return bool(deletion.count(store) > store.setting("compacted_at_deletions", 0))


def compact(store: Store) -> None:
    """Drop the traces of deleted text from the index's old segments, from free pages and from the log."""
    deletions = deletion.count(store)
    try:
        with store.transaction():
            store.run("INSERT INTO page_text_fts (page_text_fts) VALUES ('optimize')")
        store.run("PRAGMA temp_store = FILE")  # VACUUM builds a whole copy
        store.run("VACUUM")
        reason = "" if store.empty_log() else f"another program is reading {store.path}"
    except PageshapeError as error:
        reason = str(error)
    finally:
        store.tune()
    if reason:
        raise PageshapeError(
            f"the pages are deleted, but traces of them are still in the file: {reason}."
            " Run the same command again to remove those"
        )
    store.set_setting("compacted_at_deletions", deletions)


def size(store: Store) -> int:
    """Return the file's size in bytes, counting what is committed and still in the log."""
    return int(store.value("PRAGMA page_count") * store.value("PRAGMA page_size"))
