"""Bringing stored pages up to date after a label, in a thread that gives way to requests and to a crawl."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pageshape.browsing import LockedError
from pageshape.browsing.labels import Aim
from pageshape.database import Database

log = logging.getLogger("pageshape")
BATCH = 20  # pages, some 40 ms: the longest that a request shares the interpreter with this
_LONGEST_PAUSE = 1.0  # seconds for requests, of which there may be no end
_CRAWL_POLL_SECONDS = 1.0
_PROMPTLY_MOVED = 40  # pages of one label, beside a crawl
_SHARE_BESIDE_CRAWL = 0.03  # of the time, for the rest of them


class CatchingUp:
    """What labels are aimed at comes first. The other pages are left to a crawl, while one is running."""

    def __init__(self, path: Path) -> None:
        self._db = Database(path)
        self._aims: deque[Aim] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._requests, self._has_news, self._is_closed = 0, False, False

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Pause the catching up while one request is answered."""
        with self._changed:
            self._requests += 1
        try:
            yield
        finally:
            with self._changed:
                self._requests -= 1
                self._changed.notify_all()

    def start(self, aim: Aim | None = None) -> None:
        with self._changed:
            if aim:
                self._aims.append(aim)
            self._has_news = True
            self._changed.notify_all()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._is_closed, thread = True, self._thread
            self._changed.notify_all()
        if thread:
            thread.join()
        self._db.close()

    def _run(self) -> None:
        while True:
            with self._changed:
                if self._is_closed or not self._has_news:
                    self._thread = None
                    return
                self._has_news = False
            try:
                for _ in self._steps():
                    with self._changed:
                        self._changed.wait_for(lambda: not self._requests or self._is_closed, _LONGEST_PAUSE)
                    if self._is_closed:
                        break
            except LockedError:
                self._has_news = True
            except Exception as error:  # the next label starts it again
                log.warning("stored pages could not be brought up to date: %s", error)

    def _steps(self) -> Iterator[int]:
        browse, rest = self._db.browse, None
        reclassifier = browse.labels.reclassifier(BATCH)
        begun: list[tuple[Iterator[int], int]] = []  # aims, each with the pages done; the newest goes first
        while self._aims or begun or rest or not browse.labels.is_caught_up():
            while self._aims:
                begun.append((self._aims.popleft().steps(reclassifier), 0))
            started, is_crawling = time.monotonic(), browse.crawl.is_running()
            if begun:
                steps, done = begun.pop()
                if (count := next(steps, None)) is not None:
                    begun.append((steps, done + count))
                if is_crawling and done >= _PROMPTLY_MOVED:
                    self._rest((time.monotonic() - started) / _SHARE_BESIDE_CRAWL)
            elif is_crawling:
                rest = None
                self._rest(_CRAWL_POLL_SECONDS)
            else:
                rest = rest or reclassifier.steps()
                if next(rest, None) is None:
                    return
            yield 0

    def _rest(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._aims or self._is_closed, seconds)
