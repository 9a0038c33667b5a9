"""Filtered lists for the screens, a part at a time, each with its whole count."""

from __future__ import annotations

from dataclasses import dataclass

from pageshape.features.traits import TRAITS
from pageshape.store.connection import Store
from pageshape.store.events import IS_OPEN
from pageshape.store.labels import StoredLabel
from pageshape.store.pages import StoredPage
from pageshape.store.rows import EventId
from pageshape.store.sites import is_stored

SITE_ORDERS = {
    "pages": "pages DESC",
    "name": "site",
    "fetched": "fetched_at DESC",
    "events": "events DESC, pages DESC",
}
EVENT_STATES = {"open": IS_OPEN, "seen": "seen", "accepted": "accepted", "ended": "ended_at NOT NULL"}
_AVERAGED = 2000  # pages


@dataclass(frozen=True)
class SiteLine:
    site: str
    pages: int
    fetched_at: str | None
    events: int  # that are open
    total: int  # sites in the whole list


@dataclass(frozen=True)
class LabelLine(StoredLabel):
    """`title`, `site` and `state` are None unless its page is stored."""

    taught_at: str
    title: str | None
    site: str | None
    state: str | None
    total: int  # labels in the whole list


@dataclass(frozen=True)
class EventLine:
    id: EventId
    kind: str
    site: str | None
    category: str | None
    began_at: str
    detected_at: str
    is_open: bool
    host: str | None
    severity: str


@dataclass(frozen=True)
class DayOfCategory:
    day: str
    category: str
    pages: int  # that are surely of it
    unsure: int


def sites(store: Store, name: str, category: str, order: str, limit: int, offset: int = 0) -> list[SiteLine]:
    """List the sites whose name holds `name`, and that have pages of `category` if one is given."""
    newest = (
        "(SELECT max(fetched_at) FROM page WHERE page.site = found.site)" if order == "fetched" else "NULL"
    )
    found = "site_tally AS found WHERE category = ?2 AND (?1 = '' OR instr(lower(site), ?1))"
    return store.records(
        SiteLine,
        f"""SELECT site, pages, {newest} AS fetched_at, (SELECT count(*) FROM {found}) AS total,
        (SELECT count(*) FROM event WHERE event.site = found.site AND {IS_OPEN}) AS events
        FROM {found} ORDER BY {SITE_ORDERS[order]}, site LIMIT ?3 OFFSET ?4""",
        [name, category, limit, offset],
    )


def newest_pages(store: Store, limit: int) -> list[StoredPage]:
    sql = "SELECT * FROM page INDEXED BY page_by_time WHERE state = 'ok' ORDER BY fetched_at DESC, id DESC LIMIT ?"
    return store.records(StoredPage, sql, [limit])


def pages_of_template(store: Store, template: int, limit: int, offset: int) -> list[StoredPage]:
    return store.records(
        StoredPage,
        "SELECT * FROM page WHERE template = ? ORDER BY id LIMIT ? OFFSET ?",
        [template, limit, offset],
    )


def least_sure(store: Store, category: str, limit: int) -> list[StoredPage]:
    """Return the category's least sure unlabelled pages, one for each template."""
    sql = """SELECT *, min(confidence) FROM page WHERE id IN
        (SELECT page FROM page_score WHERE category = ?1 LIMIT ?3) AND category = ?1 AND NOT labelled
        GROUP BY template ORDER BY confidence LIMIT ?2"""
    return store.records(StoredPage, sql, [category, limit, _AVERAGED])


def mean_traits(store: Store, category: str) -> dict[str, float]:
    """Return each trait's mean over the category's 2,000 most typical pages."""
    means = ", ".join(f"avg({name}) AS {name}" for name in TRAITS)
    sql = f"""SELECT {means} FROM page WHERE category = ?1 AND id IN
        (SELECT page FROM page_score WHERE category = ?1 ORDER BY score DESC LIMIT ?2)"""
    row = store.rows(sql, [category, _AVERAGED])[0]
    return {name: value for name, value in dict(row).items() if value is not None}


def capture_range(store: Store) -> tuple[str | None, str | None]:
    """Return the times of the first and the last capture."""
    first, last = store.rows("SELECT min(fetched_at), max(fetched_at) FROM capture")[0]
    return first, last


def has_revisits(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM capture GROUP BY page HAVING count(*) > 1 LIMIT 1"))


def labels(store: Store, category: str, words: str, limit: int, offset: int) -> list[LabelLine]:
    """List the labels that match, newest first."""
    return store.records(
        LabelLine,
        """SELECT label.id, label.url, label.category, reach, label.digest, label.model_version, taught_at,
        label.html IS NULL AS lacks_html, title, site, state, count(*) OVER () AS total
        FROM label LEFT JOIN page ON page.url = label.url
        WHERE ?1 IN ('', label.category) AND instr(lower(label.url || ' ' || coalesce(title, '')), lower(?2))
        ORDER BY label.id DESC LIMIT ?3 OFFSET ?4""",
        [category, words, limit, offset],
    )


def label_counts(store: Store) -> dict[str, int]:
    return store.pairs("SELECT category, count(*) FROM label GROUP BY 1 ORDER BY 1")


@dataclass(frozen=True)
class EventFilter:
    """An empty field lets every event through. `site` is a stored site, or else any part of a host's name."""

    kind: str = ""
    site: str = ""
    category: str = ""
    state: str = ""
    severity: str = ""


def event_outlines(store: Store, wanted: EventFilter) -> list[EventLine]:
    """List the events that pass the filter, newest first and without their details."""
    return store.records(
        EventLine,
        f"""SELECT id, kind, site, host, severity, category, began_at, detected_at, {IS_OPEN} AS is_open FROM event
        WHERE ?1 IN ('', kind) AND iif(?4, site = ?2, instr(lower(coalesce(host, site, '')), ?2))
        AND ?3 IN ('', category) AND ?5 IN ('', severity)
        AND {EVENT_STATES.get(wanted.state, "1")} ORDER BY detected_at DESC, id DESC""",
        [wanted.kind, wanted.site, wanted.category, is_stored(store, wanted.site), wanted.severity],
    )


def category_mix(store: Store) -> list[DayOfCategory]:
    return store.records(DayOfCategory, "SELECT * FROM category_mix ORDER BY day, category")
