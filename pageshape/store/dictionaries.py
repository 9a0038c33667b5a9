"""Each site's compression dictionaries.

A site's HTML is stored as it came until there are enough pages to make a dictionary of. That serves
a bounded number of pages, so that it follows redesigns and is cheap to replace. It has to be
replaced when a page that went into it is deleted, because it holds that page's text.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pageshape.store import compression
from pageshape.store.compression import Dictionary
from pageshape.store.connection import IN_LIST, Row, Store, as_list

_SAMPLES = 8
_MAX_BYTES = 512 * 1024
MAX_USES = 1000
_PACKED_AT_ONCE = 64
_TRIED_FIRST = 4  # of those
_WORTH_IT = 0.9  # of its size without a dictionary
_CACHED = 16

# An id is a hash of the content, so this is right for any database and after any rollback.
_cache: dict[int, Dictionary] = {}


def sites_to_pack(store: Store, among: Collection[str] | None = None) -> list[str]:
    """Return the sites that have HTML which a dictionary can be used or made for; with None, of all."""
    chosen = "" if among is None else f"AND site {IN_LIST}"
    sql = f"""SELECT site FROM html LEFT JOIN site_dictionary USING (site)
        WHERE html.dictionary IS NULL AND id > coalesce(last_html, 0) {chosen}
        GROUP BY site HAVING count(*) >= {_SAMPLES} OR uses < {MAX_USES}"""
    return store.column(sql, [] if among is None else [as_list(among)])


def pack(store: Store, site: str) -> None:
    """Compress with a dictionary the site's HTML that is still compressed alone. Call this `optimistically`."""
    state = "SELECT dictionary, uses, last_html FROM site_dictionary WHERE site = ?"
    waiting = "SELECT id FROM html WHERE site = ? AND dictionary IS NULL AND id > ? ORDER BY id LIMIT ?"
    while True:
        number, uses, last = store.row(state, [site]) or (0, MAX_USES, 0)
        is_new = uses >= MAX_USES or not _is_whole(store, number)
        ids = store.column(
            waiting, [site, last, _SAMPLES if is_new else min(_PACKED_AT_ONCE, MAX_USES - uses)]
        )
        if len(ids) < (_SAMPLES if is_new else 1):
            return
        made = _make(store, _rows(store, ids)) if is_new else None
        number, uses = (made.id, 0) if made else (number, uses)
        dictionary = made.dictionary if made else _load(store, number)
        packed = _packed(store, _rows(store, ids[:_TRIED_FIRST]), dictionary)
        if packed or made:  # else its pages have little in common
            packed |= _packed(store, _rows(store, ids[_TRIED_FIRST:]), dictionary)
        with store.transaction():
            if made:
                _save(store, made)
            elif not store.value("SELECT 1 FROM dictionary WHERE id = ?", [number]):  # its last user has gone
                continue
            _replace(store, number, packed)
            store.run(
                "REPLACE INTO site_dictionary VALUES (?, ?, ?, ?)", [site, number, uses + len(ids), ids[-1]]
            )


def unpack(store: Store, row: Row) -> bytes:
    """Return the body in a row of `html` and `html_data`. Raises ValueError if it is damaged."""
    number = row["dictionary"]
    return compression.decompress(row["data"], None if number is None else _load(store, number))


def drop_unused(store: Store, numbers: Collection[int]) -> None:
    for number in numbers:
        if not store.value("SELECT 1 FROM html WHERE dictionary = ? LIMIT 1", [number]):
            store.run("DELETE FROM dictionary WHERE id = ?", [number])


def purge(store: Store, pages: Collection[int]) -> None:
    """Replace the dictionaries that hold these pages, whose own HTML has been removed."""
    of_pages = f"FROM dictionary_source WHERE page {IN_LIST}"
    tainted = store.column(f"SELECT DISTINCT dictionary {of_pages}", [as_list(pages)])
    store.run(f"DELETE {of_pages}", [as_list(pages)])
    for old in tainted:
        versions = store.column("SELECT id FROM html WHERE dictionary = ? ORDER BY id", [old])
        _save(store, made := _make(store, _rows(store, versions[-_SAMPLES:])))
        for start in range(0, len(versions), _PACKED_AT_ONCE):
            rows = _rows(store, versions[start : start + _PACKED_AT_ONCE])
            _replace(store, made.id, _packed(store, rows, made.dictionary))
        store.run("UPDATE site_dictionary SET dictionary = ? WHERE dictionary = ?", [made.id, old])
        drop_unused(store, [old])


@dataclass(frozen=True)
class _Made:
    id: int
    dictionary: Dictionary
    data: bytes  # its samples, compressed
    pages: list[int]  # that those are of


def _make(store: Store, rows: Sequence[Row]) -> _Made:
    samples, pages = b"", []
    for row in rows:
        if len(samples) < _MAX_BYTES:
            with suppress(ValueError):
                samples += unpack(store, row)
                pages.append(row["page"])
    # The prefix gives each site's dictionary an id of its own, and the 8 bytes that zstandard needs.
    samples = f"<!-- {rows[0]['site']} -->".encode() + samples[:_MAX_BYTES]
    number = int.from_bytes(hashlib.blake2b(samples, digest_size=7).digest())
    return _Made(number, Dictionary(samples), compression.compress(samples), pages)


def _save(store: Store, made: _Made) -> None:
    store.run(
        "INSERT INTO dictionary VALUES (?1, ?2) ON CONFLICT DO UPDATE SET data = ?2", [made.id, made.data]
    )
    store.run_many(
        "INSERT OR IGNORE INTO dictionary_source VALUES (?, ?)", [(made.id, page) for page in made.pages]
    )


def _packed(store: Store, rows: Sequence[Row], dictionary: Dictionary) -> dict[int, bytes]:
    """Return the new data of the versions that gain by this dictionary, or have to leave another."""
    found = {}
    for row in rows:
        try:
            data = compression.compress(unpack(store, row), dictionary)
        except ValueError:  # it is damaged, and stays so
            data = row["data"]
        if row["dictionary"] or len(data) < _WORTH_IT * len(row["data"]):
            found[row["id"]] = data
    return found


def _replace(store: Store, number: int, packed: Mapping[int, bytes]) -> None:
    store.run(f"UPDATE html SET dictionary = ? WHERE id {IN_LIST}", [number, as_list(packed)])
    store.run_many(
        "REPLACE INTO html_data (html, data) SELECT id, ?2 FROM html WHERE id = ?1", packed.items()
    )


def _rows(store: Store, versions: Collection[int]) -> list[Row]:
    return store.rows(
        f"SELECT * FROM html JOIN html_data ON html = id WHERE id {IN_LIST} ORDER BY id", [as_list(versions)]
    )


def _is_whole(store: Store, number: int) -> bool:
    try:
        _load(store, number)
    except ValueError:
        return False
    return True


def _load(store: Store, number: int) -> Dictionary:
    dictionary = _cache.pop(number, None)
    if dictionary is None:
        data = store.value("SELECT data FROM dictionary WHERE id = ?", [number])
        dictionary = Dictionary(compression.decompress(data))
    _cache[number] = dictionary
    for least_recent in list(_cache)[:-_CACHED]:
        _cache.pop(least_recent, None)
    return dictionary
