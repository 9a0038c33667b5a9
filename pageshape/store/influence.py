"""Which unlabelled pages have moved which category's profile, so that it can be capped and undone."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator

from pageshape.core.items import PageItem
from pageshape.core.times import DAY, to_iso
from pageshape.store.connection import IN_LIST, Store, as_list

PAGES_PER_SITE = 15  # that may move one category's profile in a period
_PERIOD = 30 * DAY
_PERIODS_KEPT = 12


def claim(store: Store, page: int, item: PageItem, category: str, moment: float) -> bool:
    """Whether this version of a page may move a profile: once only, and within its site's allowance."""
    period, tags = int(moment // _PERIOD), json.dumps(item.tag_counts, separators=(",", ":"))
    cursor = store.run(
        """INSERT OR IGNORE INTO influence SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7 WHERE
        (SELECT count(*) FROM influence WHERE site = ?1 AND +category = ?3 AND period = ?4) < ?8""",
        [item.site, item.digest, category, period, to_iso(moment)[:10], page, tags, PAGES_PER_SITE],
    )
    if cursor.rowcount:
        store.run("DELETE FROM influence WHERE site = ? AND period < ?", [item.site, period - _PERIODS_KEPT])
    return cursor.rowcount > 0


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
    """The tag counts of the last pages behind a profile, in the order that they were stored."""
    sql = "SELECT tags FROM influence WHERE category = ? AND tags NOT NULL ORDER BY id DESC LIMIT ?"
    return [json.loads(tags) for tags in reversed(store.column(sql, [category, limit]))]


def by_day(store: Store, category: str) -> Iterator[tuple[str, dict[str, int]]]:
    """The day and the tag counts of each page behind a profile."""
    sql = "SELECT day, tags FROM influence WHERE category = ? AND tags NOT NULL ORDER BY day, id"
    return ((day, json.loads(tags)) for day, tags in store.each(sql, [category]))
