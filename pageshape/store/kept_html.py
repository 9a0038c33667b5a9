"""Versions of pages' HTML. `page.html` names the one that the page's record was made from."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pageshape.store import dictionaries, mentions
from pageshape.store.captures import Capture
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import CaptureId, HtmlId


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


@dataclass(frozen=True)
class NewHtml:
    """A version that is compressed alone. Upkeep packs it with its site's dictionary."""

    id: int
    page: int
    site: str
    capture: int  # that first saw it
    fetched_at: str
    is_real: bool
    checksum: int
    content_type: str
    data: bytes


def add_all(store: Store, rows: Sequence[NewHtml]) -> None:
    store.run_many(
        """INSERT INTO html (id, page, site, capture, fetched_at, is_real, checksum, content_type)
        VALUES (:id, :page, :site, :capture, :fetched_at, :is_real, :checksum, :content_type)""",
        map(vars, rows),
    )
    store.run_many("INSERT INTO html_data (html, data) VALUES (:id, :data)", map(vars, rows))


def prune(store: Store, page: int, keep_previous: bool) -> None:
    """Keep the page's own version, its last that is no junk, and those that events refer to.

    `keep_previous` also keeps the real one before that, for a redesign that is yet to be confirmed.
    """
    if len(kept := versions(store, page)) < 2:
        return
    own = store.value("SELECT html FROM page WHERE id = ?", [page])
    # An older capture may have been first seen later than it.
    kept.sort(key=lambda version: version.id == own)
    real = [version.id for version in kept if version.is_real]
    wanted = real[-2:] if keep_previous else real[-1:]
    remove_unmentioned(store, [one.id for one in kept[:-1] if one.id not in wanted])


def discard(store: Store, page: int) -> None:
    """Remove the versions of a page that has changed while its HTML is not being kept. They would mislead."""
    store.update("page", page, {"html": None})
    remove_unmentioned(store, [version.id for version in versions(store, page)])


def read(store: Store, version: int | None) -> Version | None:
    """Return a version, or None if it is not kept. Raises ValueError if it is damaged."""
    with store.snapshot():  # its dictionary may be being replaced
        row = store.row("SELECT * FROM html JOIN html_data ON html = id WHERE id = ?", [version])
        return (
            None
            if row is None
            else Version(dictionaries.unpack(store, row), row["content_type"], row["fetched_at"])
        )


def checksum(store: Store, version: int | None) -> int | None:
    found: int | None = store.value("SELECT checksum FROM html WHERE id = ?", [version])
    return found


def versions(store: Store, page: int) -> list[VersionOutline]:
    """Return a page's versions without their data, oldest first."""
    sql = "SELECT id, capture, fetched_at, is_real FROM html WHERE page = ? ORDER BY fetched_at, capture, id"
    return store.records(VersionOutline, sql, [page])


def real_version_between(store: Store, page: int, first: Capture, last: Capture) -> HtmlId | None:
    """Return the newest version that is no junk, among those seen from one fetch to another."""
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
