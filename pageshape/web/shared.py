"""One open database, shared by the request threads."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pageshape.database import Database
from pageshape.errors import PageshapeError

log = logging.getLogger("pageshape")
_UPDATED_IN_REQUEST = 200  # stored pages; the rest follow in the background


class Shared:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._catching_up = threading.Lock()
        db._updated_at_once = _UPDATED_IN_REQUEST

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._lock:
            yield self._db

    @contextmanager
    def teaching(self) -> Iterator[Database]:
        with self._lock:
            yield self._db
            behind = self._db._outdated()
        if behind:
            threading.Thread(target=self._catch_up, daemon=True).start()

    def _catch_up(self) -> None:
        with self._catching_up, Database(self._db.path) as own:
            try:
                own.reclassify()
            except PageshapeError as error:
                log.warning("%s", error)
