"""The history of pages' fetches: the `capture` table."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import CaptureId, PageId

_HAD_CONTENT = "(checksum NOT NULL OR state = 'ok')"  # a capture may have no checksum


@dataclass(frozen=True)
class Capture:
    """One fetch of a page."""

    id: CaptureId
    page: PageId
    fetched_at: str
    status: int | None
    state: str
    detail: str
    category: str | None
    confidence: float | None
    changed: bool
    origin: int | None  # identifies a saved copy; None for a live fetch
    checksum: int | None  # of the body
    payload: int | None  # a hash of the digest that an archive stated
    etag: int | None  # a hash
    layout: bytes | None  # None if it repeats the capture before, or is no real page


@dataclass(frozen=True)
class NewCapture:
    id: int
    page: int
    fetched_at: str
    status: int | None
    state: str
    detail: str
    category: str | None
    confidence: float | None
    unsure: bool | None
    model_version: int | None
    changed: bool
    origin: int | None
    checksum: int | None
    payload: int | None
    etag: int | None
    has_current_layout: bool
    layout: bytes | None
    skeleton: bytes | None
    title: str | None
    main_words: int | None
    noindex_tag: bool | None
    noindex_header: bool | None


def add_all(store: Store, rows: Sequence[NewCapture]) -> None:
    store.insert_all("capture", rows)


def retire_layouts(store: Store, layouts: Iterable[tuple[int, bytes, bytes | None]]) -> None:
    """Give the captures whose layout is being replaced their own copy. Each is a page, its layout and any skeleton."""
    sql = "UPDATE capture SET layout = ?2, skeleton = ?3, has_current_layout = 0 WHERE page = ?1 AND has_current_layout"
    store.run_many(sql, layouts)


def near_copies(store: Store, pages: Collection[int], since: str, origins: Collection[int]) -> list[Capture]:
    """Return these pages' captures that a batch of saved copies may repeat or come before."""
    sql = f"SELECT * FROM capture WHERE page {IN_LIST} AND (fetched_at >= ? OR origin {IN_LIST})"
    return store.records(Capture, sql, [as_list(pages), since, as_list(origins)]) if pages else []


def mark_repeats(store: Store, page: int) -> None:
    """Mark as unchanged each capture that equals the one before it, once earlier captures have joined."""
    store.run(
        """UPDATE capture SET changed = 0 WHERE changed AND id IN (
            SELECT id FROM (
                SELECT id, content = lag(content) OVER (ORDER BY fetched_at, id) AS is_repeat
                FROM (SELECT id, fetched_at, coalesce(checksum, nullif(detail, '')) AS content
                    FROM capture WHERE page = ?))
            WHERE is_repeat)""",
        [page],
    )


def prune(store: Store, page: int, keep: int) -> None:
    """Keep a crawled page's first fetch and its newest; repeats of an unchanged page go first."""
    store.run(
        """DELETE FROM capture WHERE id IN (
            SELECT id FROM (
                SELECT id, changed, row_number() OVER (ORDER BY fetched_at DESC, id DESC) AS age,
                    count(*) OVER () AS total
                FROM capture WHERE page = :page AND origin IS NULL)
            ORDER BY age <= (:keep + 1) / 2 OR age = total DESC, changed DESC, age
            LIMIT -1 OFFSET :keep)""",
        {"page": page, "keep": keep},
    )


def of_page(store: Store, page: int, limit: int | None = None) -> list[Capture]:
    """Return a page's newest `limit` captures, oldest first."""
    sql = """SELECT iif(has_current_layout, (SELECT layout FROM page_shape WHERE id = ?1), layout) AS layout, *
        FROM capture WHERE page = ?1 ORDER BY fetched_at DESC, id DESC LIMIT ?2"""
    return store.records(Capture, sql, [page, limit or -1])[::-1]


def layout(store: Store, capture: int) -> bytes | None:
    sql = """SELECT iif(has_current_layout, (SELECT layout FROM page_shape WHERE id = page), layout)
        FROM capture WHERE id = ?"""
    found: bytes | None = store.value(sql, [capture])
    return found


def last_with_layout(store: Store, page: int, until: str) -> CaptureId | None:
    """Return the capture that holds the layout which a page had at this time."""
    sql = """SELECT id FROM capture WHERE page = ? AND fetched_at <= ? AND (layout NOT NULL OR has_current_layout)
        ORDER BY fetched_at DESC, id DESC LIMIT 1"""
    return next(map(CaptureId, store.column(sql, [page, until])), None)


def skeleton(store: Store, capture: int) -> bytes | None:
    found: bytes | None = store.value("SELECT skeleton FROM capture WHERE id = ?", [capture])
    return found


def with_payload(store: Store, payload: int) -> Capture | None:
    return store.record(
        Capture, "SELECT * FROM capture WHERE payload = ? AND checksum NOT NULL LIMIT 1", [payload]
    )


def with_etag(store: Store, page: int, etag: int, until: str) -> Capture | None:
    """Return the newest capture with this ETag up to a time, or else the first after it."""
    sql = """SELECT * FROM capture WHERE page = ?1 AND etag = ?2 AND checksum NOT NULL
        ORDER BY iif(fetched_at <= ?3, fetched_at, '') DESC, fetched_at, id DESC LIMIT 1"""
    return store.record(Capture, sql, [page, etag, until])


def repeat_latest(store: Store, page: int, at: str) -> None:
    """Make the captures after a time repeats of the one at that time."""
    columns = "state, detail, category, confidence, unsure, model_version, checksum"
    store.run(
        f"""UPDATE capture SET ({columns}) = (SELECT {columns} FROM capture WHERE page = ?1 AND fetched_at = ?2
        ORDER BY id DESC LIMIT 1) WHERE page = ?1 AND fetched_at > ?2""",
        [page, at],
    )


def last_content(store: Store, page: int, until: str) -> Capture | None:
    """Return the newest capture up to this time that brought any HTML."""
    sql = f"""SELECT * FROM capture WHERE page = ? AND fetched_at <= ? AND {_HAD_CONTENT}
        ORDER BY fetched_at DESC, id DESC LIMIT 1"""
    return store.record(Capture, sql, [page, until])


def failure_at(store: Store, page: int, at: str) -> Capture | None:
    sql = f"SELECT * FROM capture WHERE page = ? AND fetched_at = ? AND NOT {_HAD_CONTENT}"
    return store.record(Capture, sql, [page, at])


def newest(store: Store, page: int) -> Capture:
    return store.records(
        Capture, "SELECT * FROM capture WHERE page = ? ORDER BY fetched_at DESC, id DESC LIMIT 1", [page]
    )[0]


def has_changed_since(store: Store, capture: Capture) -> bool:
    sql = "SELECT 1 FROM capture WHERE page = ? AND changed AND (fetched_at, id) > (?, ?)"
    return bool(store.value(sql, [capture.page, capture.fetched_at, capture.id]))


def bring_back(store: Store, page: int, now: str) -> None:
    """Move a page's dates that lie in the future back to `now`."""
    times = ("fetched_at", "changed_at", "first_seen_at")
    store.run(f"UPDATE page SET {', '.join(f'{t} = min({t}, ?2)' for t in times)} WHERE id = ?1", [page, now])
    for table, column in (("capture", "fetched_at"), ("html", "fetched_at"), ("observation", "at")):
        store.run(f"UPDATE {table} SET {column} = ?2 WHERE page = ?1 AND {column} > ?2", [page, now])
