"""Which unlabelled pages have moved which category's profile, so that it can be capped and undone."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from pageshape.core.times import DAY, to_iso
from pageshape.store.connection import IN_LIST, Store, as_list

PAGES_PER_SITE = 15  # that may move one category's profile in a period
_PERIOD = 30 * DAY
_PERIODS_KEPT = 12


@dataclass(frozen=True)
class Claim:
    """A version of a page that moves its category's profile."""

    site: str
    digest: int
    category: str
    period: int
    day: str
    tags: str  # its tag counts, as JSON


class Allowance:
    """Lets each version of a page move a profile once only, and each site only so far. It is for one batch."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._used: dict[tuple[str, str, int], int] = {}
        self._claimed: set[tuple[str, int]] = set()

    def claim(
        self, site: str, digest: int, category: str, moment: float, tags: Callable[[], Mapping[str, int]]
    ) -> Claim | None:
        key = site, category, int(moment // _PERIOD)
        if key not in self._used:
            sql = "SELECT count(*) FROM influence WHERE site = ? AND +category = ? AND period = ?"
            self._used[key] = self._store.value(sql, key)
        if self._used[key] >= PAGES_PER_SITE or (site, digest) in self._claimed:
            return None
        if self._store.value("SELECT 1 FROM influence WHERE site = ? AND digest = ?", [site, digest]):
            return None
        self._used[key] += 1
        self._claimed.add((site, digest))
        return Claim(
            site, digest, category, key[2], to_iso(moment)[:10], json.dumps(tags(), separators=(",", ":"))
        )


def add_all(store: Store, by_page: Mapping[int, Claim]) -> None:
    store.run_many(
        "INSERT INTO influence (page, site, digest, category, period, day, tags) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(page, *vars(claim).values()) for page, claim in by_page.items()],
    )
    oldest = {(claim.site, claim.period - _PERIODS_KEPT) for claim in by_page.values()}
    store.run_many("DELETE FROM influence WHERE site = ? AND period < ?", oldest)


def last_id(store: Store) -> int:
    return int(store.value("SELECT max(id) FROM influence") or 0)


def withdraw(store: Store, pages: Collection[int], sites: Collection[str]) -> list[tuple[str, str]]:
    """Returns the category and the day of each time that one of these pages moved a profile.

    On their `sites`, the rows whose page is not known go too.
    """
    rows = store.rows(
        f"""DELETE FROM influence WHERE site {IN_LIST} AND (page IS NULL OR page {IN_LIST})
        RETURNING category, day""",
        [as_list(sites), as_list(pages)],
    )
    return [(row["category"], row["day"]) for row in rows]


def latest(store: Store, category: str, limit: int) -> list[dict[str, int]]:
    """Return the tag counts of the last pages behind a profile, in the order that they were stored."""
    sql = "SELECT tags FROM influence WHERE category = ? AND tags NOT NULL ORDER BY id DESC LIMIT ?"
    return [json.loads(tags) for tags in reversed(store.column(sql, [category, limit]))]


def by_day(store: Store, category: str) -> Iterator[tuple[str, dict[str, int]]]:
    """Yield the day and the tag counts of each page behind a profile."""
    sql = "SELECT day, tags FROM influence WHERE category = ? AND tags NOT NULL ORDER BY day, id"
    return ((day, json.loads(tags)) for day, tags in store.each(sql, [category]))
