"""What the user has deleted, so that it stays out. Only salted hashes are kept, so nothing can be listed.

A merge brings in the hashes of other databases, which is why there can be several salts.
"""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping

from pageshape.core import urls
from pageshape.store.connection import Store


def record(store: Store, pages: Iterable[str], sites: Iterable[str]) -> None:
    """Keep out the pages at these URLs, and these sites or hosts."""
    keys = [*map(_page_key, pages), *map(_site_key, sites)]
    if keys and not _salts(store):
        store.run("INSERT INTO deletion_salt VALUES (?)", [secrets.token_bytes(16)])
    hashes = ((_hash(salt, key),) for salt in _salts(store)[:1] for key in keys)
    store.run_many("INSERT OR IGNORE INTO deletion_hash VALUES (?)", hashes)


def readmit(store: Store, pages: Iterable[str], sites: Iterable[str] = ()) -> int:
    """End the deletions that keep out these pages or sites, and return how many there were."""
    if not (salts := _salts(store)):
        return 0
    keys = {*(key for url in pages for key in _keys(url, "")), *map(_site_key, sites)}
    sql = "DELETE FROM deletion_hash WHERE hash = ?"
    return sum(store.run(sql, [_hash(salt, key)]).rowcount for key in keys for salt in salts)


def among(store: Store, pages: Collection[str], sites: Mapping[str, str] | None = None) -> set[str]:
    """Return those of these URLs that are kept out. `sites` gives the site of any whose URL does not."""
    if not (pages and (salts := _salts(store))):
        return set()
    sql = "SELECT 1 FROM deletion_hash WHERE hash = ?"
    keys = {url: list(_keys(url, (sites or {}).get(url, ""))) for url in pages}
    distinct = {key for own in keys.values() for key in own}
    found = {key for key in distinct for salt in salts if store.value(sql, [_hash(salt, key)])}
    return {url for url, own in keys.items() if not found.isdisjoint(own)}


def has_any(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM deletion_hash LIMIT 1"))


def _salts(store: Store) -> list[bytes]:
    return store.column("SELECT salt FROM deletion_salt")


def _hash(salt: bytes, key: str) -> bytes:
    return hashlib.blake2b(key.encode("utf-8", "replace"), digest_size=16, key=salt).digest()


def _keys(url: str, site: str) -> Iterator[str]:
    """Yield every key under which this page may have been deleted: its own, its site's, and its hosts'."""
    yield _page_key(url)
    if site:
        yield _site_key(site)
    if urls.is_web(url):
        yield _site_key(site := urls.site_of(url))
        host = urls.hostname(url)
        while host.endswith(f".{site}"):
            yield _site_key(host)
            host = host.partition(".")[2]


def _site_key(name: str) -> str:
    return f"site {name}"


def _page_key(url: str) -> str:
    """Return one key for the spellings under which links may bring a page back.

    >>> {_page_key(url) for url in ("https://www.a.example/ann/?b=2&a=1", "http://a.example/ann?a=1&b=2")}
    {'page a.example/ann?a=1&b=2'}
    """
    url = urls.normalize(url) or url
    path, mark, query = (urls.sorted_query(url) or url).partition("://")[2].partition("?")
    return f"page {path.removeprefix('www.').rstrip('/')}{mark}{query}"
