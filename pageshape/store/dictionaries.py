"""Each site's compression dictionaries.

A site's HTML is stored as it came until there are enough pages to make a dictionary of. That serves
a bounded number of pages, so that it follows redesigns and is cheap to replace. It has to be
replaced when a page that went into it is deleted, because it holds that page's text.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress

from pageshape.store import compression
from pageshape.store.compression import Dictionary
from pageshape.store.connection import IN_LIST, Row, Store, as_list

_SAMPLES = 8
_MAX_BYTES = 512 * 1024
_MAX_USES = 1000
_CACHED = 16

# An id is a hash of the content, so this is right for any database and after any rollback.
_cache: dict[int, Dictionary] = {}


def pack(store: Store, site: str, compressed: bytes) -> tuple[int | None, bytes]:
    """From HTML that was compressed alone to the `dictionary` and `data` of its row."""
    sql = "UPDATE site_dictionary SET uses = uses + 1 WHERE site = ? AND uses < ? RETURNING dictionary"
    if (number := store.value(sql, [site, _MAX_USES])) is None:
        return None, compressed
    try:
        dictionary = _load(store, number)
    except ValueError:  # it is damaged, so the site gets another
        store.run("DELETE FROM site_dictionary WHERE site = ?", [site])
        return None, compressed
    return number, min(
        compression.compress(compression.decompress(compressed), dictionary), compressed, key=len
    )


def unpack(store: Store, row: Row) -> bytes:
    """The body in an `html` row. Raises ValueError if it is damaged."""
    number = row["dictionary"]
    return compression.decompress(row["data"], None if number is None else _load(store, number))


def build_if_due(store: Store, site: str) -> None:
    alone = store.column("SELECT id FROM html WHERE site = ? AND dictionary IS NULL", [site])
    if len(alone) >= _SAMPLES:
        number = _repack(store, alone)
        store.run("REPLACE INTO site_dictionary VALUES (?, ?, ?)", [site, number, len(alone)])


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
        new = _repack(store, store.column("SELECT id FROM html WHERE dictionary = ?", [old]))
        store.run("UPDATE site_dictionary SET dictionary = ? WHERE dictionary = ?", [new, old])
        drop_unused(store, [old])


def _repack(store: Store, versions: Sequence[int]) -> int:
    """Make a dictionary of the newest of these versions, and compress them all with it."""
    samples, sources = b"", []
    for version in sorted(versions)[-_SAMPLES:]:
        row = _row(store, version)
        if len(samples) < _MAX_BYTES:
            with suppress(ValueError):
                samples += unpack(store, row)
                sources.append(row["page"])
    # The prefix gives each site's dictionary an id of its own, and the 8 bytes that zstandard needs.
    samples = f"<!-- {row['site']} -->".encode() + samples[:_MAX_BYTES]
    number = int.from_bytes(hashlib.blake2b(samples, digest_size=7).digest())
    store.run(
        "INSERT INTO dictionary VALUES (?1, ?2) ON CONFLICT DO UPDATE SET data = ?2",
        [number, compression.compress(samples)],
    )
    store.run_many(
        "INSERT OR IGNORE INTO dictionary_source VALUES (?, ?)", [(page, number) for page in sources]
    )
    for version in versions:
        row = _row(store, version)
        try:
            data = compression.compress(unpack(store, row), _load(store, number))
        except ValueError:  # it stays as damaged as it was
            data = row["data"]
        store.update("html", version, {"dictionary": number, "data": data})
    return number


def _row(store: Store, version: int) -> Row:
    return store.rows("SELECT * FROM html WHERE id = ?", [version])[0]


def _load(store: Store, number: int) -> Dictionary:
    dictionary = _cache.pop(number, None)
    if dictionary is None:
        data = store.value("SELECT data FROM dictionary WHERE id = ?", [number])
        dictionary = Dictionary(compression.decompress(data))
    _cache[number] = dictionary
    for least_recent in list(_cache)[:-_CACHED]:
        _cache.pop(least_recent, None)
    return dictionary
