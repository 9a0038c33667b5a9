"""The user's labels, and the lessons that the model has drawn from them.

Any process may reclassify a page, and long after a label, so which label moved it is kept with the page. There
a label is known by its category and the model version that it made. Labels given together share one.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from pageshape.core import urls
from pageshape.records import Label
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.pages import StoredPage

_LABELS = "SELECT id, url, category, reach, digest, model_version, html IS NULL AS lacks_html FROM label"
_MOVED = "FROM page INDEXED BY page_by_mover WHERE moved_by = ? AND category = ? AND NOT labelled"


@dataclass(frozen=True)
class StoredLabel:
    """A label without its copy of the page."""

    id: int
    url: str
    category: str
    reach: str
    digest: int
    model_version: int | None
    lacks_html: bool


@dataclass(frozen=True)
class LabelCopy:
    """A label with the page as it was when it was given."""

    id: int
    url: str
    category: str
    reach: str
    taught_at: str
    digest: int
    features: bytes
    html: bytes | None


@dataclass(frozen=True)
class StoredLesson:
    url: str
    category: str
    data: bytes


def of(store: Store, url: str) -> StoredLabel | None:
    sql = f"{_LABELS} WHERE url = ?1 OR canonical = ?1 ORDER BY url = ?1 DESC LIMIT 1"
    return store.record(StoredLabel, sql, [url])


def among(store: Store, wanted: Iterable[str]) -> dict[str, StoredLabel]:
    """Return the labels of those of these URLs that have one, as `of` does."""
    sql = """SELECT value FROM json_each(?) WHERE value IN (SELECT url FROM label)
        OR EXISTS (SELECT 1 FROM label WHERE canonical = value)"""
    return {url: label for url in store.column(sql, [as_list(wanted)]) if (label := of(store, url))}


def category_of(store: Store, url: str) -> str | None:
    return label.category if (label := of(store, url)) else None


def page_of(store: Store, url: str) -> StoredPage | None:
    """Return the real page that a label for this URL is on."""
    sql = "SELECT * FROM page WHERE url IN (?, ?) AND state = 'ok' ORDER BY url = ?1 DESC LIMIT 1"
    return store.record(StoredPage, sql, [url, urls.other_spelling(url)])


def with_copies(store: Store) -> Iterator[LabelCopy]:
    return store.each_record(LabelCopy, "SELECT * FROM label ORDER BY id")


def index(store: Store) -> list[StoredLabel]:
    """Return all labels without their contents, oldest first."""
    return store.records(StoredLabel, f"{_LABELS} ORDER BY id")


def listed(store: Store, category: str | None) -> list[Label]:
    """Return the labels of a category, or of all, newest first."""
    sql = """SELECT label.url, label.category, reach, taught_at, title, template FROM label
        LEFT JOIN page ON page.url = label.url WHERE ?1 IS NULL OR label.category = ?1 ORDER BY label.id DESC"""
    return store.records(Label, sql, [category])


def latest_features(store: Store, category: str, limit: int) -> list[LabelCopy]:
    sql = "SELECT * FROM label WHERE category = ? AND reach != 'page' ORDER BY id DESC LIMIT ?"
    return store.records(LabelCopy, sql, [category, limit])


def taught_names(store: Store) -> set[str]:
    return set(store.column("SELECT DISTINCT category FROM label"))


def of_files(store: Store) -> Iterator[LabelCopy]:
    return store.each_record(LabelCopy, "SELECT * FROM label WHERE url LIKE 'file:%'")


def count(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM label"))


def save(
    store: Store,
    url: str,
    category: str,
    reach: str,
    at: str,
    digest: int,
    features: bytes,
    html: bytes | None,
) -> None:
    store.run(
        """REPLACE INTO label (url, category, taught_at, digest, features, canonical, reach, html) VALUES
        (?1, ?2, ?3, ?4, ?5, ?7, ?8, coalesce(?6, (SELECT html FROM label WHERE url = ?1 AND digest = ?4)))""",
        [url, category, at, digest, features, html, urls.other_spelling(url), reach],
    )


def restore(store: Store, earlier: LabelCopy) -> None:
    """Store a label again from its `contents`. It gets its id back if that is free, since order can matter."""
    kept = ("url", "category", "reach", "taught_at", "digest", "features", "html")
    save(store, *(getattr(earlier, name) for name in kept))
    store.run("UPDATE OR IGNORE label SET id = ? WHERE url = ?", [earlier.id, earlier.url])


def update(
    store: Store, url: str, features: bytes, digest: int | None = None, html: bytes | None = None
) -> None:
    """Replace a label's features, digest or HTML. What is None stays as it is."""
    sql = (
        "UPDATE label SET features = ?, digest = coalesce(?, digest), html = coalesce(?, html) WHERE url = ?"
    )
    store.run(sql, [features, digest, html, url])


def contents(store: Store, url: str) -> LabelCopy:
    return store.records(LabelCopy, "SELECT * FROM label WHERE url = ?", [url])[0]


def delete(store: Store, url: str) -> None:
    store.run("DELETE FROM label WHERE url = ?", [url])


def lessons(store: Store) -> list[StoredLesson]:
    """Return the stored lessons. A label without one has been trained into the margins."""
    sql = "SELECT url, category, CAST(data AS BLOB) AS data FROM label JOIN lesson USING (url) ORDER BY label.id"
    return store.records(StoredLesson, sql)


def save_lessons(store: Store, found: Mapping[str, bytes], are_all: bool) -> None:
    if are_all:
        store.run("DELETE FROM lesson")
    store.run_many("REPLACE INTO lesson VALUES (?, ?)", found.items())


def stamp(store: Store, urls: Collection[str], version: int | None) -> None:
    store.run(f"UPDATE label SET model_version = ? WHERE url {IN_LIST}", [version, as_list(urls)])


def note_move(store: Store, page: StoredPage, category: str | None, version: int | None) -> None:
    """Record that a page has moved to a category, crediting that category's latest label if the page predates it."""
    store.run(
        """UPDATE page SET moved_by = (SELECT max(model_version) FROM label
        WHERE category = ?1 AND (model_version > ?2 OR model_version = ?3)) WHERE id = ?4""",
        [category, page.model_version, version, page.id],
    )


def moved_by(store: Store, label: StoredLabel, limit: int = -1, offset: int = 0) -> list[int]:
    sql = f"SELECT id {_MOVED} ORDER BY id LIMIT ? OFFSET ?"
    return store.column(sql, [label.model_version, label.category, limit, offset])


def count_moved(store: Store, label: StoredLabel) -> dict[str, int]:
    """Count the pages that a label has moved on each site, the largest count first."""
    sql = f"SELECT site, count(*) {_MOVED} GROUP BY site ORDER BY 2 DESC, 1"
    return store.pairs(sql, [label.model_version, label.category])
