"""The pages that the Teach screen offers next."""

from __future__ import annotations

import time
from collections.abc import Collection

from pageshape.browsing import StoredPage
from pageshape.database import Database

_AHEAD = 30  # suggestions worked out at once
_REUSE = 200  # times as long as that took, so that a large database spends little time on it


class Suggestions:
    """A list stays in use for a while, without the pages and templates that have been labelled since."""

    def __init__(self) -> None:
        self._listed: dict[int, int] = {}  # each page, and how many labels its template had
        self._good_until = 0.0

    def next_pages(self, db: Database, skipped: Collection[int], count: int) -> list[StoredPage]:
        found = self._still_wanted(db, skipped) if time.monotonic() < self._good_until else []
        if len(found) < count:
            started = time.monotonic()
            rows = (db.browse.pages.find(page.url) for page in db.suggest(limit=len(skipped) + _AHEAD))
            self._listed = {row.id: db.browse.labels.count_beside(row) for row in rows if row}
            self._good_until = started + _REUSE * (time.monotonic() - started)
            found = self._still_wanted(db, skipped)
        return found[:count]

    def _still_wanted(self, db: Database, skipped: Collection[int]) -> list[StoredPage]:
        listed = self._listed
        stored = db.browse.pages.by_ids(listed)
        rows = (stored[page] for page in listed if page in stored and page not in skipped)
        return [
            row
            for row in rows
            if row.state == "ok" and not row.labelled and db.browse.labels.count_beside(row) <= listed[row.id]
        ]
