"""Writing and reading pages."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby, product
from operator import attrgetter
from typing import Any, Literal

from pageshape.core import urls
from pageshape.core.items import PageItem
from pageshape.features.traits import TRAITS
from pageshape.features.visual.traits import LOOK_TRAITS
from pageshape.records import Page
from pageshape.store import links, peaks
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.links import PackedLinks
from pageshape.store.rows import HtmlId, LookId, PageId, TemplateId, plain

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
    fits_no_kind: bool
    labelled: bool
    model_version: int | None
    evidence: str | None
    pools: bool
    site_scores: bytes | None
    site_size: int | None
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
    fits_no_kind: bool = False  # it is `other`, or far from every category
    labelled: bool = False
    distance: float | None = None
    structure: float | None = None
    content: float | None = None
    model_version: int | None = None
    evidence: str | None = None  # its own likeliest categories as JSON, whatever its template says
    shape: bytes | None = None  # see `similarity.shapes`
    shape_key: int | None = None
    pools: bool = True  # whether it shares that with its template
    site_scores: bytes | None = None  # see `classifier.sites`
    site_size: int | None = None  # when it got those: 0 while it waits for them, and None if it needs none
    scores: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class PageData:
    """What was extracted from a real page, in the form in which it is stored."""

    digest: int
    steady_digest: int
    wording: int
    main_words: int
    language: str | None
    canonical_url: str | None
    traits: tuple[float, ...]  # in the order of `TRAITS`
    features: bytes
    tag_counts: str  # JSON
    layout: bytes  # shingles
    simhash: bytes
    links: PackedLinks
    text: tuple[str, str, str, str]  # for the index: title, headings, emphasis and body


@dataclass(frozen=True)
class Reading:
    """What a fetch of a page was read as."""

    page: int
    item: PageItem
    data: PageData | None
    template: int | None
    features_version: int


@dataclass(frozen=True)
class NewVersion:
    """A page that is new, or has changed."""

    reading: Reading
    assignment: Assignment
    at: str
    html: int | None
    source: int | None


@dataclass(frozen=True)
class ComparedPage(StoredPage):
    """A page with all that a new fetch of it is compared with."""

    html_checksum: int | None
    features: bytes | None
    layout: bytes | None
    signature: bytes | None
    member_of: TemplateId | None  # its template, also while it fails
    is_described: bool  # that template is
    is_in_backlog: bool


_ASSIGNED = [field.name for field in fields(Assignment) if field.name != "scores"]
_READ = [
    *("state", "detail", "redirect", "title", "truncated", "template", "features_version"),
    *("digest", "steady_digest", "wording", "main_words", "language", "canonical_url", *TRAITS),
]
_REPLACED = [*"canonical site is_entry status html source changed_at fetched_at".split(), *_READ, *_ASSIGNED]
_UPSERT = f"""INSERT INTO page (id, url, first_seen_at, {", ".join(_REPLACED)})
    VALUES ({", ".join("?" * (len(_REPLACED) + 3))}) ON CONFLICT (id) DO UPDATE SET
    {", ".join(f"{name} = excluded.{name}" for name in _REPLACED)}"""
_NOT_READ = (0, None, 0, *[None] * (3 + len(TRAITS)))
_assigned_values = attrgetter(*_ASSIGNED)
_EXPORTED_AT_ONCE = 2000
_TEXTS_AT_ONCE = 500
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
    """Return the page that a URL ends at, in any spelling and after stored redirects."""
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
    """Return the URL without what looks like a session id, unless that tells stored pages apart on its path."""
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


def to_compare(store: Store, wanted: Iterable[str]) -> dict[str, ComparedPage]:
    """Return those of these URLs' pages that are stored."""
    sql = f"""SELECT page.*, html.checksum AS html_checksum, CAST(page_features.data AS BLOB) AS features,
        layout, signature, coalesce(member.template, page.template) AS member_of,
        coalesce((SELECT name NOT NULL FROM template WHERE id = page.template), 1) AS is_described,
        EXISTS (SELECT 1 FROM backlog WHERE backlog.page = page.id) AS is_in_backlog
        FROM page LEFT JOIN html ON html.id = page.html LEFT JOIN page_features ON page_features.id = page.id
        LEFT JOIN page_shape ON page_shape.id = page.id LEFT JOIN member ON member.page = page.id
        WHERE url {IN_LIST}"""
    return {page.url: page for page in store.each_record(ComparedPage, sql, [as_list(wanted)])}


def states_of(store: Store, wanted: Iterable[str]) -> list[str]:
    """Return a value that changes whenever anyone stores a fetch of one of these URLs."""
    sql = f"""SELECT json_array(id, fetched_at, digest, html, (SELECT max(id) FROM capture WHERE page = page.id))
        FROM page WHERE url {IN_LIST}"""
    return store.column(sql, [as_list(wanted)])


def save_versions(store: Store, versions: Sequence[NewVersion]) -> None:
    """Add pages, or replace their latest records."""
    store.run_many(_UPSERT, map(_version_values, versions))
    _save_scores(store, {one.reading.page: one.assignment for one in versions})
    _save_data(store, [one.reading for one in versions])


def save_readings(store: Store, readings: Sequence[Reading]) -> None:
    """Replace what was extracted from pages whose same content has been read again."""
    sql = f"UPDATE page SET {', '.join(f'{name} = ?' for name in _READ)} WHERE id = ?"
    store.run_many(sql, ((*_read_values(one), one.page) for one in readings))
    _save_data(store, readings)


def _version_values(new: NewVersion) -> tuple[Any, ...]:
    item, at = new.reading.item, new.at
    canonical = urls.other_spelling(item.url) if item.copy_id else None
    is_entry = urls.is_web(item.url) and urls.is_entry(item.url)
    return (
        *(new.reading.page, item.url, at, canonical, item.site, is_entry, item.status),
        *(new.html, new.source, at, at),
        *_read_values(new.reading),
        *_assigned_values(new.assignment),
    )


def _read_values(reading: Reading) -> tuple[Any, ...]:
    item, data = reading.item, reading.data
    own = item.state.value, item.detail, item.redirect or None, item.title, item.truncated, reading.template
    if data is None:
        return *own, reading.features_version, *_NOT_READ
    of_words = data.digest, data.steady_digest, data.wording, data.main_words
    return *own, reading.features_version, *of_words, data.language, data.canonical_url, *data.traits


def _save_data(store: Store, readings: Iterable[Reading]) -> None:
    """Store the features, shape, links and text of real pages. One that is no longer real keeps its last."""
    real = sorted((one.page, one.data) for one in readings if one.data)
    store.run_many("REPLACE INTO page_features VALUES (?, ?)", [(page, data.features) for page, data in real])
    store.run_many(
        "REPLACE INTO page_shape VALUES (?, ?, ?)", [(page, one.tag_counts, one.layout) for page, one in real]
    )
    links.save(store, {page: data.links for page, data in real})
    peaks.note(store, [page for page, _ in real])
    save_simhashes(store, {page: data.simhash for page, data in real})
    if real:
        store.run(f"DELETE FROM page_text WHERE id {IN_LIST}", [as_list(page for page, _ in real)])
    for start in range(0, len(real), _TEXTS_AT_ONCE):  # FTS5 writes a new segment for every statement
        part = real[start : start + _TEXTS_AT_ONCE]
        places = ", ".join(["(?, ?, ?, ?, ?)"] * len(part))
        store.run(
            f"INSERT INTO page_text VALUES {places}",
            [value for page, data in part for value in (page, *data.text)],
        )


def spelled_like(store: Store, url: str) -> list[str]:
    """Return the stored URLs that differ from this one only in their scheme, a "www." or a last slash."""
    rest = url.partition("://")[2].removeprefix("www.").removesuffix("/")
    parts = product(("http://", "https://"), ("", "www."), [rest], ("", "/"))
    others = {"".join(spelling) for spelling in parts} - {url}
    return store.column(f"SELECT url FROM page WHERE url {IN_LIST} ORDER BY url", [as_list(others)])


def with_namesakes(store: Store, ids: Iterable[int]) -> list[Namesake]:
    """Return those of these pages that name another URL as their original, are so named, or were."""
    sql = f"""SELECT id, title, copy_group, coalesce(canonical_url, url) AS original FROM page AS own WHERE id {IN_LIST}
        AND (canonical_url NOT NULL OR copy_group OR EXISTS (SELECT 1 FROM page WHERE canonical_url = own.url))"""
    return store.records(Namesake, sql, [as_list(ids)])


def namesakes(store: Store, row: Namesake, limit: int) -> list[Namesake]:
    """Return a page's original and the other pages that name it, those with the same title first."""
    sql = """SELECT *, ?1 AS original FROM (SELECT id, title, copy_group FROM page WHERE url = ?1
        AND canonical_url IS NULL
        UNION ALL SELECT * FROM (SELECT id, title, copy_group FROM page WHERE canonical_url = ?1 LIMIT 200))
        WHERE id != ?2 ORDER BY title != ?3 LIMIT ?4"""
    return store.records(Namesake, sql, [row.original, row.id, row.title, limit])


def new_copy_group(store: Store, page: int) -> int:
    """Put a page in a new group of copies. The number is below 0, so that it is no page's id."""
    number = int(store.value("SELECT min(copy_group) FROM page WHERE copy_group NOT NULL") or 0) - 1
    store.update("page", page, {"copy_group": number})
    return number


def first(store: Store, limit: int) -> list[int]:
    return store.column("SELECT id FROM page WHERE state = 'ok' LIMIT ?", [limit])


def sent_to_sign_in(store: Store, since: str) -> list[str]:
    """Return the URLs fetched since then that redirect temporarily to a page with a password field."""
    sql = """SELECT asked.url FROM page AS asked CROSS JOIN page AS target ON target.url = asked.redirect
        WHERE asked.fetched_at >= ? AND asked.status IN (302, 303, 307) AND target.login_forms > 0"""
    return store.column(sql, [since])


def html_id(store: Store, page: int) -> int | None:
    found: int | None = store.value("SELECT html FROM page WHERE id = ?", [page])
    return found


def set_column(
    store: Store, column: Literal["html", "source", "fetched_at"], by_page: Mapping[int, Any]
) -> None:
    store.run_many(f"UPDATE page SET {column} = ?2 WHERE id = ?1 AND {column} IS NOT ?2", by_page.items())


def add_steady_digests(store: Store, by_page: Mapping[int, int]) -> None:
    store.run_many(
        "UPDATE page SET steady_digest = ?2 WHERE id = ?1 AND steady_digest IS NULL", by_page.items()
    )


def assign(store: Store, by_page: Mapping[int, Assignment]) -> None:
    sql = f"UPDATE page SET {', '.join(f'{name} = ?' for name in _ASSIGNED)} WHERE id = ?"
    store.run_many(sql, ((*_assigned_values(one), page) for page, one in by_page.items()))
    _save_scores(store, by_page)


def _save_scores(store: Store, by_page: Mapping[int, Assignment]) -> None:
    if by_page:
        store.run(f"DELETE FROM page_score WHERE page {IN_LIST}", [as_list(by_page)])
        rows = [(page, *score) for page, one in by_page.items() for score in one.scores]
        store.run_many("INSERT INTO page_score VALUES (?, ?, ?)", rows)


def save_simhashes(store: Store, by_page: Mapping[int, bytes]) -> None:
    """Store the pages' simhashes, with one write for each run of consecutive ids."""
    ordered = enumerate(sorted(by_page))
    for (block, _), run in groupby(ordered, lambda pair: (pair[1] // BLOCK_PAGES, pair[1] - pair[0])):
        ids = [page for _, page in run]
        size = len(by_page[ids[0]])
        if not store.value("SELECT 1 FROM simhash_block WHERE id = ?", [block]):
            store.run("INSERT INTO simhash_block VALUES (?, zeroblob(?))", [block, BLOCK_PAGES * size])
        bits = b"".join(map(by_page.__getitem__, ids))
        store.write_into("simhash_block", "bits", block, ids[0] % BLOCK_PAGES * size, bits)


def clear_simhashes(store: Store, ids: Iterable[int]) -> None:
    sizes = store.pairs("SELECT id, length(bits) / ? FROM simhash_block", [BLOCK_PAGES])
    for page in ids:
        block, place = divmod(page, BLOCK_PAGES)
        if size := sizes.get(block):
            store.write_into("simhash_block", "bits", block, place * size, bytes(size))


def seen_earlier(store: Store, by_page: Mapping[int, str]) -> None:
    store.run_many("UPDATE page SET first_seen_at = min(first_seen_at, ?2) WHERE id = ?1", by_page.items())


def count_duplicates(
    store: Store, site: str, url: str, wording: int, digest: int, most: int
) -> tuple[bool, int]:
    """Return whether an older page of the site has the same words, and how many, up to `most`, are identical."""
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
    """Return the page's distinct words, those of its headings first."""
    sql = "SELECT headings || ' ' || emphasis || ' ' || body FROM page_text WHERE id = ?"
    return str(store.value(sql, [page]) or "").split()


def layouts(store: Store, ids: Iterable[int]) -> dict[int, bytes]:
    return store.pairs(f"SELECT id, layout FROM page_shape WHERE id {IN_LIST}", [as_list(ids)])


def shapes(store: Store, ids: Iterable[int]) -> dict[int, bytes]:
    return store.pairs(f"SELECT id, shape FROM page WHERE id {IN_LIST} AND shape NOT NULL", [as_list(ids)])


def near_in_shape(store: Store, key: int, count: int, but_site: str) -> list[int]:
    """Return the `count` pages of other sites on each side of this shape key."""
    sides = (("shape_key >= ?1", "shape_key"), ("shape_key < ?1", "shape_key DESC"))
    sql = "SELECT id FROM page INDEXED BY page_by_shape WHERE {} AND site != ?2 ORDER BY {} LIMIT ?3"
    return [page for side in sides for page in store.column(sql.format(*side), [key, but_site, count])]


def simhash_blocks(store: Store) -> Iterator[tuple[int, bytes]]:
    return ((block, bits) for block, bits in store.each("SELECT id, bits FROM simhash_block ORDER BY id"))


def outdated(store: Store, version: int, limit: int) -> list[int]:
    """Return the pages that a model before this version classified; with a `limit` of -1, all of them."""
    return store.column("SELECT id FROM page WHERE model_version < ? LIMIT ?", [version, limit])


def count_outdated(store: Store, version: int) -> int:
    return int(store.value("SELECT count(*) FROM page WHERE model_version < ?", [version]))


def with_html(store: Store, version: int, after: int, limit: int) -> list[StoredPage]:
    """Return pages with kept HTML whose features have this version, in order from the id `after`."""
    sql = "SELECT * FROM page WHERE html NOT NULL AND features_version = ? AND id > ? ORDER BY id LIMIT ?"
    return store.records(StoredPage, sql, [version, after, limit])


def count_with_html(store: Store, below: int) -> int:
    """Count the pages with kept HTML whose features have a lower version than this."""
    return int(store.value("SELECT count(*) FROM page WHERE html NOT NULL AND features_version < ?", [below]))


def count_real(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM page WHERE state = 'ok'"))


def count_unsure(store: Store, after: int) -> int:
    """Count the unsure pages that were first stored after the page with this id."""
    return int(store.value("SELECT count(*) FROM page WHERE id > ? AND unsure", [after]))


def real_urls(store: Store) -> Iterator[str]:
    return (row["url"] for row in store.each("SELECT url FROM page WHERE state = 'ok'"))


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
    """Yield the rows of the `pages` view, with the fields of a `Page` first.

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
    """Return the rows of the `pages` view for those of these URLs that are stored, in the same order."""
    names, found = list(view_columns(store)), {}
    for row in store.each(f"SELECT {', '.join(names)} FROM pages WHERE url {IN_LIST}", [as_list(wanted)]):
        found[row["url"]] = _with_flags(dict(zip(names, row, strict=True)))
    return [found[url] for url in wanted if url in found]


def view_columns(store: Store) -> dict[str, type]:
    """Return the names and types of the `pages` view's columns, in the order of an export."""
    declared = store.pairs("SELECT name, type FROM pragma_table_info('pages')")
    types = {"TEXT": str, "REAL": float, "NUMERIC": float}
    names = [*(field.name for field in fields(Page)), *declared]
    found = {name: bool if name in _FLAGS else types.get(declared[name], int) for name in names}
    return found | {"look": str, "look_detail": str} | {name: one.type for name, one in LOOK_TRAITS.items()}


def last_id(store: Store) -> int:
    return int(store.value("SELECT max(id) FROM page") or 0)


def most_typical(store: Store, category: str, limit: int) -> list[StoredPage]:
    """Return a category's surest pages, those that have been drawn first."""
    drawn = """SELECT * FROM page INDEXED BY page_by_look WHERE look NOT NULL AND category = ?
        ORDER BY confidence DESC LIMIT ?"""
    others = """SELECT page.* FROM page_score CROSS JOIN page ON page.id = page_score.page
        WHERE page_score.category = ?1 AND page.category = ?1 AND look IS NULL ORDER BY score DESC LIMIT ?2"""
    return [row for sql in (drawn, others) for row in store.records(StoredPage, sql, [category, limit])][
        :limit
    ]
