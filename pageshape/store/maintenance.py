"""Work on the file as a whole: copying it, and rewriting it without what has been deleted."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from pageshape.errors import PageshapeError
from pageshape.outfiles import replacing
from pageshape.store import opening
from pageshape.store.connection import Store

_UNCOMPACTED = "uncompacted"


def backup(source: Path, target: Path) -> None:
    """One consistent file, in the source's own format. A crawl may go on meanwhile."""
    with closing(opening.open_as_it_is(source)) as store:
        if opening.exists(target):
            if target.samefile(source):
                raise PageshapeError(f"{target} is the database itself; name another file")
            if not target.is_file() or not opening.is_ours(target):
                raise PageshapeError(f"{target} exists and is not a pageshape database; name another file")
        if opening.wal_of(target).exists():
            raise PageshapeError(
                f"{target} is in use, or was not closed: it has a -wal file. Name another file"
            )
        with replacing(target) as draft:
            try:
                store.run("VACUUM INTO ?", [str(draft)])
            except PageshapeError as error:
                raise PageshapeError(f"cannot write {target} ({error})") from None


def note_deletion(store: Store) -> None:
    """Call it in the deleting transaction, so that a kill before `compact` has finished is not forgotten."""
    store.set_setting(_UNCOMPACTED, True)


def needs_compacting(store: Store) -> bool:
    return bool(store.setting(_UNCOMPACTED))


def compact(store: Store) -> None:
    """Deleted text lingers in the index's old segments, in free pages and in the log. This drops all three."""
    try:
        with store.transaction():
            store.run("INSERT INTO page_text_fts (page_text_fts) VALUES ('optimize')")
        store.run("PRAGMA temp_store = FILE")  # VACUUM builds a whole copy
        store.run("VACUUM")
        is_blocked = store.value("PRAGMA wal_checkpoint(TRUNCATE)")
        reason = f"another program is reading {store.path}" if is_blocked else ""
    except PageshapeError as error:
        reason = str(error)
    finally:
        store.tune()
    if reason:
        raise PageshapeError(
            f"the pages are deleted, but traces of them are still in the file: {reason}."
            " Run the same command again to remove those"
        )
    store.set_setting(_UNCOMPACTED, False)


def size(store: Store) -> int:
    """In bytes, with all that is committed counted as part of the file."""
    return int(store.value("PRAGMA page_count") * store.value("PRAGMA page_size"))
