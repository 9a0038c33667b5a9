"""Drawings of pages. `page.look` names a page's own, and `template.look` the one that its other pages inherit."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from pageshape.features.visual.traits import LOOK_TRAITS, UNLISTED
from pageshape.store import mentions
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.pages import StoredPage
from pageshape.store.rows import CaptureId, LookId, PageId, TemplateId

_PACKED_TRAITS = "json_object({})".format(
    ", ".join(f"'{name}', look.{name}" for name in (*LOOK_TRAITS, *UNLISTED))
)
_WITH_VECTOR = f"look.*, url, {_PACKED_TRAITS} AS packed_traits, vector, page.id AS shown_for"


@dataclass(frozen=True)
class Look:
    """A drawing of the page at `url`, without its screenshot and boxes."""

    id: LookId
    page: PageId
    url: str
    capture: CaptureId
    digest: int  # of the page as it was drawn
    shows_at: str
    checked_at: str
    outcome: str
    problem: str
    styles: int  # a hash of its CSS rules
    stylesheets: str  # JSON
    packed_traits: str

    @cached_property
    def traits(self) -> dict[str, Any]:
        """Return the look traits by name. All are None unless it was drawn with its styles."""
        return dict(json.loads(self.packed_traits))


@dataclass(frozen=True)
class LookVector(Look):
    """A drawing with the grid that it is compared by, and the page that it is `shown_for`."""

    shown_for: PageId
    vector: bytes


@dataclass(frozen=True)
class SiteLook:
    page: PageId
    outcome: str
    template: TemplateId | None
    is_entry: bool


class Outcome(StrEnum):
    DRAWN = "drawn"
    UNSTYLED = "unstyled"  # its stylesheets could not be had, so it has no traits
    FAILED = "failed"


def joined(page: str) -> str:
    """Return SQL that joins each real page to its own or inherited drawing, as `look`."""
    inherited = f"(SELECT look FROM template WHERE id = {page}.template)"
    return f"LEFT JOIN look ON look.id = iif({page}.state = 'ok', coalesce({page}.look, {inherited}), NULL)"


def any_drawn(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM look WHERE outcome = 'drawn' LIMIT 1"))


def get(store: Store, look: int | None) -> Look | None:
    """Return a drawing, with the URL of its page."""
    sql = f"""SELECT look.*, url, {_PACKED_TRAITS} AS packed_traits FROM look JOIN page
        ON page.id = look.page WHERE look.id = ?"""
    return store.record(Look, sql, [look if isinstance(look, int) and abs(look) < 2**62 else None])


def shown_for(store: Store, page: StoredPage) -> Look | None:
    """Return the page's own drawing, or else its template's."""
    return get(store, store.value(f"SELECT look.id FROM page {joined('page')} WHERE page.id = ?", [page.id]))


def latest(store: Store, page: int) -> Look | None:
    """Return the page's newest drawing, even if the page has since changed too much for it."""
    return get(store, store.value("SELECT max(id) FROM look WHERE page = ?", [page]))


def around(store: Store, page: int, capture: int) -> tuple[Look | None, Look | None]:
    """Return the page's last drawing before this fetch, and its first from then on."""
    sql = "SELECT {}(id) FROM look WHERE page = ? AND capture {} ? AND outcome = 'drawn'"
    before, after = (store.value(sql.format(*how), [page, capture]) for how in (("max", "<"), ("min", ">=")))
    return get(store, before), get(store, after)


def around_time(store: Store, page: int, at: str) -> tuple[Look | None, Look | None]:
    """Return the page's last drawing before a moment, and its first from then on."""
    capture = store.value(
        "SELECT id FROM capture WHERE page = ? AND fetched_at >= ? ORDER BY fetched_at LIMIT 1", [page, at]
    )
    return around(store, page, capture) if capture else (None, None)


def screenshot(store: Store, look: int) -> bytes:
    return bytes(store.value("SELECT screenshot FROM look_data WHERE id = ?", [look]) or b"")


def boxes(store: Store, look: int) -> bytes:
    return bytes(store.value("SELECT boxes FROM look_data WHERE id = ?", [look]) or b"")


def vector(store: Store, look: int) -> bytes:
    return bytes(store.value("SELECT vector FROM look_data WHERE id = ?", [look]) or b"")


def vectors(store: Store) -> Iterator[LookVector]:
    """Yield the vector and the traits of every drawn page."""
    return store.each_record(
        LookVector,
        f"""SELECT {_WITH_VECTOR} FROM page INDEXED BY page_by_look CROSS JOIN look ON look.id = page.look
        CROSS JOIN look_data ON look_data.id = look.id WHERE page.look NOT NULL AND outcome = 'drawn'""",
    )


def vectors_for(store: Store, pages: Collection[int]) -> list[LookVector]:
    """Return the vector and the traits of each page's own drawing, or else of its template's."""
    sql = f"""SELECT {_WITH_VECTOR} FROM page {joined("page")}
        CROSS JOIN look_data ON look_data.id = look.id WHERE page.id {IN_LIST} AND outcome = 'drawn'"""
    return store.records(LookVector, sql, [as_list(pages)])


def of_site(store: Store, site: str) -> list[SiteLook]:
    """Return the drawings that a site's real pages have of their own."""
    return store.records(
        SiteLook,
        """SELECT look.*, template, is_entry FROM page INDEXED BY page_by_look CROSS JOIN look ON look.id = page.look
        WHERE site = ? AND page.look NOT NULL AND state = 'ok'""",
        [site],
    )


def add(store: Store, values: Mapping[str, Any], vector: bytes, boxes: bytes, screenshot: bytes) -> int:
    """Store a drawing as its page's own, and return its id."""
    sql = f"INSERT INTO look ({', '.join(values)}) VALUES ({', '.join('?' * len(values))}) RETURNING id"
    look: int = store.value(sql, list(values.values()))
    store.run("INSERT INTO look_data VALUES (?, ?, ?, ?)", [look, vector, boxes, screenshot])
    store.update("page", values["page"], {"look": look})
    return look


def confirm(store: Store, look: int, at: str) -> None:
    """Record that the page still looked like this drawing at that time."""
    store.run("UPDATE look SET checked_at = max(checked_at, ?) WHERE id = ?", [at, look])


def outdate(store: Store, page: StoredPage) -> None:
    """Unlink a rebuilt page from its drawing, which is kept to show what it was."""
    store.update("page", page.id, {"look": None})
    share(store, page.site)


def share(store: Store, site: str) -> None:
    """Give each template the frame that most of its drawn pages have. An entry page is the last choice."""
    store.run("UPDATE template SET look = NULL WHERE site = ? AND look NOT NULL", [site])
    store.run(
        """WITH drawn AS (
            SELECT template, look.id, is_entry, count(*) OVER (PARTITION BY template, columns, sidebar, dark) AS alike
            FROM page INDEXED BY page_by_look CROSS JOIN look ON look.id = page.look
            WHERE site = ? AND page.look NOT NULL AND outcome = 'drawn'
        ), ranked AS (
            SELECT *, row_number() OVER (PARTITION BY template ORDER BY alike DESC, is_entry, id DESC) AS place
            FROM drawn)
        UPDATE template SET look = ranked.id FROM ranked WHERE place = 1 AND template.id = ranked.template""",
        [site],
    )


def offer(store: Store, page: StoredPage, look: int) -> None:
    """Give a drawing to the page's template, if that has none or one of the same page. `share` decides later."""
    store.run(
        """UPDATE template SET look = ?1 WHERE id = (SELECT template FROM page WHERE id = ?2)
        AND (look IS NULL OR look IN (SELECT id FROM look WHERE page = ?2))""",
        [look, page.id],
    )


def prune(store: Store, page: int) -> None:
    """Keep the page's newest drawing, the last good one before that, and those that events show."""
    found = store.pairs("SELECT id, outcome FROM look WHERE page = ? ORDER BY id DESC", [page])
    older = list(found)[1:]
    previous = next((look for look in older if found[look] == Outcome.DRAWN), None)
    remove(store, set(older) - {previous, *mentions.among(store, "look", older)})


def remove(store: Store, unwanted: Collection[int]) -> None:
    if not unwanted:
        return
    listed = [as_list(unwanted)]
    owners = f"SELECT page FROM look WHERE id {IN_LIST}"
    sites = store.column(f"SELECT DISTINCT site FROM page WHERE id IN ({owners})", listed)
    store.run(f"DELETE FROM look WHERE id {IN_LIST}", listed)
    for site in sites:
        share(store, site)


def remove_pages(store: Store, pages: Collection[int]) -> None:
    remove(store, store.column(f"SELECT id FROM look WHERE page {IN_LIST}", [as_list(pages)]))


def counts(store: Store) -> dict[str, int]:
    """Count pages by the outcome of their own drawing."""
    return store.pairs(
        """SELECT outcome, count(*) FROM page INDEXED BY page_by_look CROSS JOIN look ON look.id = page.look
        WHERE page.look NOT NULL AND state = 'ok' GROUP BY outcome"""
    )
