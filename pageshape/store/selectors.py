"""The selectors that the user watches, and what each found on each page."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from pageshape.records import WatchedSelector
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import EventId, HtmlId, PageId, SelectorId, TemplateId, plain

_SELECTORS = """SELECT selector.id, css, selector.site, event, muted, selector.name, on_change, of_records,
    coalesce(merged_into, template.id) AS template
    FROM selector LEFT JOIN template ON template.id = selector.template"""
# Pages that fail, or that have left the template, are not counted.
_COUNTED = """selector_page AS seen JOIN page ON page.id = seen.page
    WHERE seen.selector = :id AND page.template NOT NULL AND page.template = coalesce(:template, page.template)"""


@dataclass(frozen=True)
class StoredSelector:
    id: SelectorId
    css: str
    site: str
    template: TemplateId | None  # None if it is watched on the whole site
    event: EventId | None  # that is open about it
    muted: bool
    name: str | None  # of a part or a field
    on_change: bool
    of_records: bool


@dataclass(frozen=True)
class Result:
    """What a selector found on a page when it was last run there."""

    expected: bool
    is_gain: bool  # it did not match there at first
    found: bool
    checked_at: str
    html_before: HtmlId | None  # the last version in which it was found
    misses: int  # in a row
    value: str  # the last that was not blank


@dataclass(frozen=True)
class PageResult(Result):
    url: str
    html_after: HtmlId | None


def add(
    store: Store, css: str, site: str, template: int | None, muted: bool, of_records: bool = False
) -> int:
    sql = "INSERT INTO selector (css, site, template, muted, of_records) VALUES (?, ?, ?, ?, ?) RETURNING id"
    return int(store.value(sql, [css, site, template, muted, of_records]))


def set_options(store: Store, number: int, name: str | None, on_change: bool) -> None:
    store.update("selector", number, {"name": name, "on_change": on_change})


def get(store: Store, number: int) -> StoredSelector | None:
    return store.record(StoredSelector, f"{_SELECTORS} WHERE selector.id = ?", [max(0, min(number, 2**62))])


def remove(store: Store, number: int) -> None:
    store.run("DELETE FROM selector WHERE id = ?", [number])


def remove_sites(store: Store, sites: Collection[str]) -> None:
    store.run(f"DELETE FROM selector WHERE site {IN_LIST}", [as_list(sites)])


def of_site(store: Store, site: str) -> list[StoredSelector]:
    return store.records(StoredSelector, f"{_SELECTORS} WHERE selector.site = ?", [site])


def superseded(store: Store) -> list[StoredSelector]:
    """Return the selectors whose field has another, which has been run on a later fetch or else was there first."""
    last_run = "(SELECT max(checked_at) FROM selector_page WHERE selector_page.selector = selector.id)"
    sql = f"{_SELECTORS} WHERE selector.name NOT NULL ORDER BY {last_run} DESC, selector.id"
    kept: dict[object, StoredSelector] = {}
    found = store.records(StoredSelector, sql)
    return [one for one in found if kept.setdefault((one.site, one.template, one.name), one) is not one]


def listed(store: Store) -> list[WatchedSelector]:
    found = []
    for row in store.records(StoredSelector, f"{_SELECTORS} ORDER BY selector.id"):
        pages, matching = coverage(store, row)
        share = round(matching / pages, 3) if pages else None
        found.append(
            WatchedSelector(
                *(int(row.id), row.css, row.site, plain(row.template), share, pages, plain(row.event)),
                *(row.muted, row.name, row.on_change, _samples(store, row)),
            )
        )
    return found


def _samples(store: Store, selector: StoredSelector) -> list[str]:
    sql = f"SELECT DISTINCT substr(value, 1, 60) FROM {_COUNTED} AND found AND value != '' LIMIT 3"
    return store.column(sql, vars(selector))


def coverage(store: Store, selector: StoredSelector) -> tuple[int, int]:
    """Return how many pages a selector has been run on, and how many of them it matches."""
    pages, matching = store.rows(f"SELECT count(*), total(found) FROM {_COUNTED}", vars(selector))[0]
    return pages, int(matching)


def result(store: Store, selector: int, page: int) -> Result | None:
    return store.record(
        Result, "SELECT * FROM selector_page WHERE selector = ? AND page = ?", [selector, page]
    )


def save_result(store: Store, selector: int, page: int, result: Result) -> None:
    """Store what a selector found on a page. An `html_before` that is no longer kept is left out."""
    store.run(
        """REPLACE INTO selector_page VALUES (:selector, :page, :expected, :is_gain, :found, :misses, :checked_at,
        (SELECT id FROM html WHERE id = :html_before), :value)""",
        {"selector": selector, "page": page, **vars(result)},
    )


def results_in(store: Store, selector: int, template: int, limit: int) -> list[int]:
    """Return, for some pages of a template, whether the selector is expected there."""
    sql = """SELECT expected AND NOT is_gain FROM page CROSS JOIN selector_page ON selector = ?
        AND selector_page.page = page.id
        WHERE template = ? LIMIT ?"""
    return store.column(sql, [selector, template, limit])


def latest_expected(store: Store, selector: StoredSelector, limit: int) -> list[PageResult]:
    """Return the newest results on the pages where the selector should match."""
    sql = f"""SELECT url, seen.*, html AS html_after FROM {_COUNTED}
        AND expected ORDER BY checked_at DESC, found LIMIT :limit"""
    return store.records(PageResult, sql, {**vars(selector), "limit": limit})


def count_expected(store: Store, selector: int, up_to: int) -> int:
    """Count the pages where the selector should match, including those that are failing."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM selector_page WHERE selector = ? AND expected LIMIT ?)"
    return int(store.value(sql, [selector, up_to]))


def set_event(store: Store, selector: int, event: int | None) -> None:
    store.update("selector", selector, {"event": event})


def expect_only_found(store: Store, selector: int) -> list[PageId]:
    """Returns the pages where it is no longer expected."""
    sql = """UPDATE selector_page SET expected = 0, is_gain = 0 WHERE selector = ? AND expected
        AND NOT found RETURNING page"""
    return list(map(PageId, store.column(sql, [selector])))


def expect(store: Store, selector: int, pages: list[int]) -> None:
    sql = "UPDATE selector_page SET expected = 1 WHERE selector = ? AND page = ?"
    store.run_many(sql, ((selector, page) for page in pages))
