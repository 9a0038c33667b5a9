"""Versions of pages' HTML. `page.html` names the one that the page's record was made from."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from pageshape.core.items import PageItem, PageState
from pageshape.store import dictionaries, mentions
from pageshape.store.captures import Capture
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import (
    CaptureId,
    HtmlId,
)


@dataclass(frozen=True)
class VersionOutline:
    """A version without its data. `capture` first saw it."""

    id: HtmlId
    capture: CaptureId
    fetched_at: str
    is_real: bool  # it is no error page or other junk


@dataclass(frozen=True)
class Version:
    body: bytes
    content_type: str
    fetched_at: str


def add(store: Store, page: int, capture: int, at: str, item: PageItem) -> int:
    """`capture` is the row of history that first saw it."""
    dictionary, data = dictionaries.pack(store, item.site, item.html)
    is_real = item.state is PageState.OK
    number: int = store.value(
        "INSERT INTO html VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        [page, item.site, capture, at, is_real, item.checksum, item.content_type, dictionary, data],
    )
    if dictionary is None:
        dictionaries.build_if_due(store, item.site)
    return number


def read(store: Store, version: int | None) -> Version | None:
    """None if it is not kept. Raises ValueError if it is damaged."""
    with store.snapshot():  # its dictionary may be being replaced
        row = store.row("SELECT * FROM html WHERE id = ?", [version])
        return (
            None
            if row is None
            else Version(dictionaries.unpack(store, row), row["content_type"], row["fetched_at"])
        )


def checksum(store: Store, version: int | None) -> int | None:
    found: int | None = store.value("SELECT checksum FROM html WHERE id = ?", [version])
    return found


def versions(store: Store, page: int) -> list[VersionOutline]:
    """Oldest first, without their data."""
    sql = "SELECT id, capture, fetched_at, is_real FROM html WHERE page = ? ORDER BY fetched_at, capture, id"
    return store.records(VersionOutline, sql, [page])


def real_version_between(store: Store, page: int, first: Capture, last: Capture) -> HtmlId | None:
    """The newest version that is no junk, among those seen from one fetch to another."""
    start, end = ((fetch.fetched_at, fetch.id) for fetch in (first, last))
    seen = [one for one in versions(store, page) if start <= (one.fetched_at, one.capture) <= end]
    return next((one.id for one in reversed(seen) if one.is_real), None)


def remove_unmentioned(store: Store, unwanted: Collection[int]) -> None:
    """Remove those of these versions that no event or detector needs."""
    if unwanted:
        remove(store, set(unwanted).difference(mentions.among(store, "html", unwanted)))


def remove(store: Store, unwanted: Collection[int]) -> None:
    used = store.column(f"DELETE FROM html WHERE id {IN_LIST} RETURNING dictionary", [as_list(unwanted)])
    dictionaries.drop_unused(store, set(used) - {None})


def remove_pages(store: Store, pages: Collection[int]) -> None:
    remove(store, store.column(f"SELECT id FROM html WHERE page {IN_LIST}", [as_list(pages)]))
    dictionaries.purge(store, pages)


def with_checksum(store: Store, page: int, wanted: int) -> int | None:
    found: int | None = store.value("SELECT id FROM html WHERE page = ? AND checksum = ?", [page, wanted])
    return found
