"""The pages that the Teach screen offers next."""

from __future__ import annotations

import time
from collections.abc import Collection

from pageshape.store import pages, verdicts
from pageshape.store.pages import StoredPage
from pageshape.web.connections import WebDatabase

_AHEAD = 30  # suggestions worked out at once
_REUSE = 200  # times as long as that took, so that a large database spends little time on it


class Suggestions:
    """A list stays in use for a while, without the pages and templates that have been labelled since."""

    def __init__(self) -> None:
        self._listed: dict[int, int] = {}  # each page, and how many labels its template had
        self._good_until = 0.0

    def next_pages(self, db: WebDatabase, skipped: Collection[int], count: int) -> list[StoredPage]:
        found = self._still_wanted(db, skipped) if time.monotonic() < self._good_until else []
        if len(found) < count:
            started = time.monotonic()
            rows = (pages.find(db.store, page.url) for page in db.suggest(limit=len(skipped) + _AHEAD))
            self._listed = {row.id: _labels_beside(db, row) for row in rows if row}
            self._good_until = started + _REUSE * (time.monotonic() - started)
            found = self._still_wanted(db, skipped)
        return found[:count]

    def _still_wanted(self, db: WebDatabase, skipped: Collection[int]) -> list[StoredPage]:
        listed = self._listed
        stored = pages.by_ids(db.store, listed)
        rows = (stored[page] for page in listed if page in stored and page not in skipped)
        return [
            row
            for row in rows
            if row.state == "ok" and not row.labelled and _labels_beside(db, row) <= listed[row.id]
        ]


def _labels_beside(db: WebDatabase, page: StoredPage) -> int:
    return len(verdicts.labelled(db.store, page.template or 0))
