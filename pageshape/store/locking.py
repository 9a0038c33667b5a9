"""One crawler for each database. The system frees the lock however the process ends."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from pageshape.core.times import from_iso
from pageshape.errors import PageshapeError
from pageshape.store.connection import Store

_SILENT_SECONDS = 60


@contextmanager
def _held(store: Store, wait: float) -> Iterator[bool]:
    from filelock import FileLock, Timeout

    lock = FileLock(f"{store.path.resolve()}.lock")
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        yield False
    except OSError as error:
        raise PageshapeError(f"cannot lock {store.path}: {error.strerror}") from None
    else:
        try:
            yield True
        finally:
            lock.release()


@contextmanager
def sole_crawler(store: Store) -> Iterator[None]:
    if store.is_read_only:
        raise store.read_only_error()
    with _held(store, wait=0.5) as ours:  # `status` holds it for an instant
        if not ours:
            raise PageshapeError(
                f"another crawler (process {store.setting('crawler', {}).get('pid', 'unknown')}) is"
                f" already running on {store.path}. Give it more seeds with `pageshape seeds add`,"
                " or use another --db"
            )
        if is_asked_to_stop(store):  # that was meant for the one before
            store.set_setting("stop_crawl", False)
        yield


def ask_to_stop(store: Store) -> None:
    """Ask the crawler to stop. It sees that at its next commit, even in another container or as another user."""
    store.set_setting("stop_crawl", True)


def is_asked_to_stop(store: Store) -> bool:
    """Return True if a stop has been asked for since the latest crawler started."""
    return bool(store.setting("stop_crawl"))


def is_crawling(store: Store) -> bool:
    crawler = store.setting("crawler", {})
    if not crawler.get("running"):
        return False
    if store.is_read_only:  # the lock cannot be tried, so the heartbeat has to tell
        return time.time() - from_iso(crawler["heartbeat_at"]) < _SILENT_SECONDS
    with _held(store, wait=0) as ours:
        return not ours
