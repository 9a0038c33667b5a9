"""Writing and reading pages."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any

from pageshape.core import urls
from pageshape.features.traits import TRAITS
from pageshape.features.visual.traits import LOOK_TRAITS
from pageshape.records import Page
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import (
    HtmlId,
    LookId,
    PageId,
    TemplateId,
    plain,
)

BLOCK_PAGES = 2048  # in one row of `simhash_block`


@dataclass(frozen=True)
class StoredPage:
    """A page's latest record, with only the commonest of its traits."""

    id: PageId
    url: str
    canonical: str | None  # its URL's usual spelling, if it was saved under another
    site: str
    is_entry: bool
    state: str
    detail: str
    status: int | None
    redirect: str | None
    title: str
    language: str | None
    truncated: bool
    category: str | None
    confidence: float | None
    unsure: bool | None
    labelled: bool
    model_version: int | None
    evidence: str | None
    pools: bool
    shape: bytes | None
    template: TemplateId | None
    first_seen_at: str
    changed_at: str
    fetched_at: str
    digest: int
    steady_digest: int | None
    wording: int
    features_version: int
    html: HtmlId | None
    look: LookId | None
    source: int | None
    words: int | None
    links: int | None
    images: int | None


@dataclass(frozen=True)
class Namesake:
    """A page that shares a canonical URL, its `original`, with others."""

    id: PageId
    title: str
    original: str
    copy_group: int | None


@dataclass(frozen=True)
class PackedFeatures:
    id: PageId
    url: str
    data: bytes


@dataclass(frozen=True)
class Assignment:
    """What a model made of a page."""

    category: str | None = None
    confidence: float | None = None
    unsure: bool | None = None
    labelled: bool = False
    distance: float | None = None
    structure: float | None = None
    content: float | None = None
    model_version: int | None = None
    evidence: str | None = None  # its own likeliest categories as JSON, whatever its template says
    shape: bytes | None = None  # see `similarity.shapes`
    shape_key: int | None = None
    pools: bool = True  # whether it shares that with its template
    scores: tuple[tuple[str, float], ...] = ()


_ASSIGNED = [field.name for field in fields(Assignment) if field.name != "scores"]
_EXTRACTED = [
    *"state detail redirect title language truncated template digest wording features_version".split(),
    "canonical_url",
    "steady_digest",
    *TRAITS,
]
_COLUMNS = [*"canonical site is_entry status html changed_at fetched_at".split(), *_EXTRACTED, *_ASSIGNED]
_EXPORTED_AT_ONCE = 2000
_UPSERT = f"""INSERT INTO page (url, first_seen_at, {", ".join(_COLUMNS)})
    VALUES ({", ".join("?" * (len(_COLUMNS) + 2))}) ON CONFLICT (url) DO UPDATE SET
    {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)}"""
_FLAGS = (
    "unsure",
    "labelled",
    "truncated",
    "is_entry",
    "has_html",
    *(n for n, t in LOOK_TRAITS.items() if t.type is bool),
)


def find(store: Store, url: str) -> StoredPage | None:
    return store.record(StoredPage, "SELECT * FROM page WHERE url = ?", [url])


def final(store: Store, url: str) -> StoredPage | None:
    """The page that a URL ends at, in any spelling and after stored redirects."""
    canonical = urls.normalize(url) or url
    row = find(store, url) or find(store, canonical)
    row = row or store.record(StoredPage, "SELECT * FROM page WHERE canonical = ?", [canonical])
    row = row or find(store, without_session(store, canonical))
    for _ in range(20):
        if row is None or not row.redirect:
            break
        row = find(store, row.redirect)
    return row


def without_session(store: Store, url: str) -> str:
    """The URL without what looks like a session id, unless that tells stored pages apart on its path."""
    if not urls.session_parameter(url):
        return url
    path = url.partition("?")[0]
    others = store.each("SELECT url FROM page WHERE url > ?1 || '?' AND url < ?1 || '@' LIMIT 1000", [path])
    return url if any(urls.session_parameter(row["url"]) for row in others) else urls.without_session(url)


def by_ids(store: Store, ids: Iterable[int]) -> dict[int, StoredPage]:
    return {
        row.id: row
        for row in store.each_record(StoredPage, f"SELECT * FROM page WHERE id {IN_LIST}", [as_list(ids)])
    }


def sites_of(store: Store, wanted: Iterable[str]) -> dict[str, str]:
    return store.pairs(f"SELECT url, site FROM page WHERE url {IN_LIST}", [as_list(wanted)])


def save(store: Store, url: str, at: str, values: Mapping[str, Any], assignment: Assignment) -> int:
    """Replace the page's latest record. Columns missing from `values` become NULL."""
    merged = {**values, **vars(assignment), "changed_at": at, "fetched_at": at}
    store.run(_UPSERT, [url, at, *map(merged.get, _COLUMNS)])
    page: int = store.value("SELECT id FROM page WHERE url = ?", [url])
    _save_scores(store, page, assignment)
    return page


def update_extracted(store: Store, page: int, values: Mapping[str, Any]) -> None:
    """The same fetch has been read again. Columns missing from `values` become NULL."""
    store.update("page", page, {name: values.get(name) for name in _EXTRACTED})


def spelled_like(store: Store, url: str) -> list[str]:
    """The stored URLs that differ from this one only in their scheme, a "www." or a last slash."""
    rest = url.partition("://")[2].removeprefix("www.").removesuffix("/")
    parts = product(("http://", "https://"), ("", "www."), [rest], ("", "/"))
    others = {"".join(spelling) for spelling in parts} - {url}
    return store.column(f"SELECT url FROM page WHERE url {IN_LIST} ORDER BY url", [as_list(others)])


def with_namesakes(store: Store, ids: Iterable[int]) -> list[Namesake]:
    """Those of these pages that name another URL as their original, are so named, or were."""
    sql = f"""SELECT id, title, copy_group, coalesce(canonical_url, url) AS original FROM page AS own WHERE id {IN_LIST}
        AND (canonical_url NOT NULL OR copy_group OR EXISTS (SELECT 1 FROM page WHERE canonical_url = own.url))"""
    return store.records(Namesake, sql, [as_list(ids)])


def namesakes(store: Store, row: Namesake, limit: int) -> list[Namesake]:
    """The original, and other pages that name it; those with the same title first."""
    sql = """SELECT *, ?1 AS original FROM (SELECT id, title, copy_group FROM page WHERE url = ?1
        AND canonical_url IS NULL
        UNION ALL SELECT * FROM (SELECT id, title, copy_group FROM page WHERE canonical_url = ?1 LIMIT 200))
        WHERE id != ?2 ORDER BY title != ?3 LIMIT ?4"""
    return store.records(Namesake, sql, [row.original, row.id, row.title, limit])


def new_copy_group(store: Store, page: int) -> int:
    """Below 0, so that it is no page's id."""
    number = int(store.value("SELECT min(copy_group) FROM page WHERE copy_group NOT NULL") or 0) - 1
    store.update("page", page, {"copy_group": number})
    return number


def first(store: Store, limit: int) -> list[int]:
    return store.column("SELECT id FROM page WHERE state = 'ok' LIMIT ?", [limit])


def sent_to_sign_in(store: Store, since: str) -> list[str]:
    """The URLs fetched since then that redirect temporarily to a page with a password field."""
    sql = """SELECT asked.url FROM page AS asked CROSS JOIN page AS target ON target.url = asked.redirect
        WHERE asked.fetched_at >= ? AND asked.status IN (302, 303, 307) AND target.login_forms > 0"""
    return store.column(sql, [since])


def html_id(store: Store, page: int) -> int | None:
    found: int | None = store.value("SELECT html FROM page WHERE id = ?", [page])
    return found


def set_steady_digest(store: Store, page: int, digest: int) -> None:
    store.update("page", page, {"steady_digest": digest})


def set_html(store: Store, page: int, version: int | None) -> None:
    store.update("page", page, {"html": version})


def assign(store: Store, page: int, assignment: Assignment) -> None:
    store.update("page", page, {name: getattr(assignment, name) for name in _ASSIGNED})
    _save_scores(store, page, assignment)


def _save_scores(store: Store, page: int, assignment: Assignment) -> None:
    store.run("DELETE FROM page_score WHERE page = ?", [page])
    for category, score in assignment.scores:
        store.run("INSERT INTO page_score VALUES (?, ?, ?)", [page, category, score])


def save_shape(
    store: Store, page: int, features: bytes, tags: Mapping[str, int], layout: bytes, simhash: bytes
) -> None:
    store.run("REPLACE INTO page_features VALUES (?, ?)", [page, features])
    counts = json.dumps(tags, separators=(",", ":"))
    store.run("REPLACE INTO page_shape VALUES (?, ?, ?)", [page, counts, layout])
    save_simhash(store, page, simhash)


def save_simhash(store: Store, page: int, simhash: bytes) -> None:
    block, place = divmod(page, BLOCK_PAGES)
    if not store.value("SELECT 1 FROM simhash_block WHERE id = ?", [block]):
        size = BLOCK_PAGES * len(simhash)
        store.run("INSERT INTO simhash_block VALUES (?, zeroblob(?))", [block, size])
    store.write_into("simhash_block", "bits", block, place * len(simhash), simhash)


def clear_simhashes(store: Store, ids: Iterable[int]) -> None:
    sizes = store.pairs("SELECT id, length(bits) / ? FROM simhash_block", [BLOCK_PAGES])
    for page in ids:
        block, place = divmod(page, BLOCK_PAGES)
        if size := sizes.get(block):
            store.write_into("simhash_block", "bits", block, place * size, bytes(size))


def save_texts(store: Store, texts: Mapping[int, Sequence[str]]) -> None:
    """Index a batch in one statement: FTS5 writes a new segment for every statement."""
    store.run(f"DELETE FROM page_text WHERE id {IN_LIST}", [as_list(texts)])
    rows = [(page, *text) for page, text in sorted(texts.items())]
    for start in range(0, len(rows), 500):
        part = rows[start : start + 500]
        places = ", ".join(["(?, ?, ?, ?, ?)"] * len(part))
        store.run(f"INSERT INTO page_text VALUES {places}", [value for row in part for value in row])


def touch(store: Store, page: int, at: str) -> None:
    store.run("UPDATE page SET fetched_at = ? WHERE id = ?", [at, page])


def seen_earlier(store: Store, page: int, at: str) -> None:
    store.run("UPDATE page SET first_seen_at = min(first_seen_at, ?) WHERE id = ?", [at, page])


def count_duplicates(
    store: Store, site: str, url: str, wording: int, digest: int, most: int
) -> tuple[bool, int]:
    """Whether an older page of the site has the same words, and how many, up to `most`, are the same throughout."""
    alike = """SELECT 1 FROM page INDEXED BY page_by_wording
        WHERE site = ?1 AND wording = ?3 AND id < (SELECT id FROM page WHERE url = ?2)"""
    row = store.run(
        f"SELECT EXISTS ({alike}), (SELECT count(*) FROM ({alike} AND digest = ?4 LIMIT ?5))",
        [site, url, wording, digest, most],
    ).fetchone()
    return row[0], row[1]


def features(store: Store, ids: Iterable[int]) -> Iterator[PackedFeatures]:
    sql = f"SELECT id, url, data FROM page_features JOIN page USING (id) WHERE id {IN_LIST}"
    return store.each_record(PackedFeatures, sql, [as_list(ids)])


def packed_features(store: Store, page: int) -> bytes:
    return bytes(store.value("SELECT CAST(data AS BLOB) FROM page_features WHERE id = ?", [page]) or b"")


def tag_counts(store: Store, page: int) -> dict[str, int]:
    return dict(json.loads(store.value("SELECT tags FROM page_shape WHERE id = ?", [page])))


def words(store: Store, page: int) -> list[str]:
    """The page's distinct words, those of its headings first."""
    sql = "SELECT headings || ' ' || emphasis || ' ' || body FROM page_text WHERE id = ?"
    return str(store.value(sql, [page]) or "").split()


def layouts(store: Store, ids: Iterable[int]) -> dict[int, bytes]:
    return store.pairs(f"SELECT id, layout FROM page_shape WHERE id {IN_LIST}", [as_list(ids)])


def shapes(store: Store, ids: Iterable[int]) -> dict[int, bytes]:
    return store.pairs(f"SELECT id, shape FROM page WHERE id {IN_LIST} AND shape NOT NULL", [as_list(ids)])


def near_in_shape(store: Store, key: int, count: int, but_site: str) -> list[int]:
    """This many on each side of the key."""
    sides = (("shape_key >= ?1", "shape_key"), ("shape_key < ?1", "shape_key DESC"))
    sql = "SELECT id FROM page INDEXED BY page_by_shape WHERE {} AND site != ?2 ORDER BY {} LIMIT ?3"
    return [page for side in sides for page in store.column(sql.format(*side), [key, but_site, count])]


def simhash_blocks(store: Store) -> Iterator[tuple[int, bytes]]:
    return ((block, bits) for block, bits in store.each("SELECT id, bits FROM simhash_block ORDER BY id"))


def outdated(store: Store, version: int, limit: int) -> list[StoredPage]:
    return store.records(StoredPage, "SELECT * FROM page WHERE model_version < ? LIMIT ?", [version, limit])


def outdate(store: Store, ids: Sequence[int]) -> None:
    if ids:
        store.run(f"UPDATE page SET model_version = model_version - 1 WHERE id {IN_LIST}", [as_list(ids)])


def count_outdated(store: Store, version: int) -> int:
    return int(store.value("SELECT count(*) FROM page WHERE model_version < ?", [version]))


def with_html(store: Store, version: int, after: int, limit: int) -> list[StoredPage]:
    """Pages with kept HTML whose features have this version, in order from the id `after`."""
    sql = "SELECT * FROM page WHERE html NOT NULL AND features_version = ? AND id > ? ORDER BY id LIMIT ?"
    return store.records(StoredPage, sql, [version, after, limit])


def count_with_html(store: Store, below: int) -> int:
    """Those whose features have a lower version than this."""
    return int(store.value("SELECT count(*) FROM page WHERE html NOT NULL AND features_version < ?", [below]))


def count_real(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM page WHERE state = 'ok'"))


def count_without_html(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM page WHERE state = 'ok' AND html IS NULL"))


def to_record(page: StoredPage) -> Page:
    values = {field.name: getattr(page, field.name) for field in fields(Page)}
    return replace(Page(**values), template=plain(page.template))


def traits(store: Store, ids: Iterable[int]) -> dict[int, dict[str, float | None]]:
    """Return each page's traits by name. One that is newer than the page's features is None."""
    rows = store.each(f"SELECT id, {', '.join(TRAITS)} FROM page WHERE id {IN_LIST}", [as_list(ids)])
    return {page: dict(zip(TRAITS, values, strict=True)) for page, *values in rows}


def _with_flags(values: dict[str, Any]) -> dict[str, Any]:
    return values | {flag: bool(values[flag]) for flag in _FLAGS if values.get(flag) is not None}


def export(
    store: Store, site: str | None = None, category: str | None = None, template: int | None = None
) -> Iterator[dict[str, Any]]:
    """The `pages` view, with the fields of a `Page` first.

    It is read in parts, so that a slow consumer holds no read lock, and may change the database.
    """
    chosen = """id > ?4 AND (?1 IS NULL OR site = ?1) AND (?2 IS NULL OR category = ?2)
        AND (?3 IS NULL OR template = ?3)"""
    sql = f"SELECT id, url FROM page WHERE {chosen} ORDER BY id LIMIT {_EXPORTED_AT_ONCE}"
    after = 0
    while found := store.pairs(sql, [site, category, template, after]):
        yield from view_rows(store, list(found.values()))
        after = max(found)


def view_rows(store: Store, wanted: Sequence[str]) -> list[dict[str, Any]]:
    """The rows of the `pages` view for those of these URLs that are stored, in the same order."""
    names, found = list(view_columns(store)), {}
    for row in store.each(f"SELECT {', '.join(names)} FROM pages WHERE url {IN_LIST}", [as_list(wanted)]):
        found[row["url"]] = _with_flags(dict(zip(names, row, strict=True)))
    return [found[url] for url in wanted if url in found]


def view_columns(store: Store) -> dict[str, type]:
    """The names and types of the `pages` view's columns, in the order of an export."""
    declared = store.pairs("SELECT name, type FROM pragma_table_info('pages')")
    types = {"TEXT": str, "REAL": float, "NUMERIC": float}
    names = [*(field.name for field in fields(Page)), *declared]
    found = {name: bool if name in _FLAGS else types.get(declared[name], int) for name in names}
    return found | {"look": str, "look_detail": str} | {name: one.type for name, one in LOOK_TRAITS.items()}


def last_id(store: Store) -> int:
    return int(store.value("SELECT max(id) FROM page") or 0)


def most_typical(store: Store, category: str, limit: int) -> list[StoredPage]:
    """Those that have been drawn come first."""
    drawn = """SELECT * FROM page INDEXED BY page_by_look WHERE look NOT NULL AND category = ?
        ORDER BY confidence DESC LIMIT ?"""
    others = """SELECT page.* FROM page_score CROSS JOIN page ON page.id = page_score.page
        WHERE page_score.category = ?1 AND page.category = ?1 AND look IS NULL ORDER BY score DESC LIMIT ?2"""
    return [row for sql in (drawn, others) for row in store.records(StoredPage, sql, [category, limit])][
        :limit
    ]
