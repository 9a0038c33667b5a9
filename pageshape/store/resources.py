"""Stylesheets and images: a cache for each crawled site, and a scratch copy of those in archives."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from pageshape.core.items import Original
from pageshape.core.messages import Message, Resource
from pageshape.store import compression
from pageshape.store.connection import IN_LIST, Store, as_list

_SCRATCH_BYTES = 1 << 30  # past this, the archive that was read first is dropped


@dataclass(frozen=True)
class CachedResource:
    fetched_at: float
    status: int | None
    problem: str
    headers: str
    body: bytes


def cached(store: Store, site: str, url: str) -> CachedResource | None:
    return store.record(CachedResource, "SELECT * FROM resource WHERE site = ? AND url = ?", [site, url])


def message_of(row: CachedResource) -> Message:
    return Message(row.status or 0, json.loads(row.headers), compression.decompress(row.body))


def save(
    store: Store, site: str, url: str, is_image: bool, at: float, message: Message, problem: str
) -> None:
    values = [
        message.status or None,
        problem,
        json.dumps(message.headers),
        compression.compress(message.body),
    ]
    store.run("REPLACE INTO resource VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [site, url, is_image, at, *values])


def touch(store: Store, site: str, url: str, at: float) -> None:
    store.run("UPDATE resource SET fetched_at = ? WHERE site = ? AND url = ?", [at, site, url])


def trim(store: Store, site: str, unused_since: float, largest_image: int) -> None:
    store.run(
        "DELETE FROM resource WHERE site = ? AND (fetched_at < ? OR (is_image AND length(body) > ?))",
        [site, unused_since, largest_image],
    )


def remove_sites(store: Store, sites: Collection[str]) -> None:
    store.run(f"DELETE FROM resource WHERE site {IN_LIST}", [as_list(sites)])


class Scratch:
    """Archives can only be read from end to end, so their resources are copied to a temporary database."""

    def __init__(self) -> None:
        self._store = Store(Path("a temporary file"), uri="")
        self._store.run(
            "CREATE TABLE copy (archive, url, at, status, headers, body, digest, original, original_at)"
        )
        self._store.run("CREATE INDEX copy_by_url ON copy (archive, url)")
        self._store.run("CREATE INDEX copy_by_digest ON copy (archive, digest)")
        self._held: dict[Path, tuple[int, int]] = {}  # each archive's number, and its bytes
        self._numbers = 0

    def __contains__(self, archive: Path) -> bool:
        return archive in self._held

    def add(self, archive: Path, found: Iterable[Resource]) -> None:
        self._numbers += 1
        number, size = self._numbers, 0
        with self._store.transaction():
            while len(self._held) > 1 and sum(held for _, held in self._held.values()) > _SCRATCH_BYTES:
                oldest, _ = self._held.pop(next(iter(self._held)))
                self._store.run("DELETE FROM copy WHERE archive = ?", [oldest])
            for url, at, message, digest, repeats in found:
                original = (repeats.url or url, repeats.fetched_at or at) if repeats else (None, None)
                values = [
                    number,
                    url,
                    at,
                    message.status,
                    json.dumps(message.headers),
                    message.body,
                    digest,
                    *original,
                ]
                self._store.run("INSERT INTO copy VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
                size += len(message.body)
        self._held[archive] = number, size

    def find(self, archive: Path, url: str, at: float) -> Resource | None:
        """Return the archive's copy of a URL that is nearest to this time."""
        return self._first(archive, "url = ? ORDER BY status >= 400, abs(at - ?), rowid DESC", [url, at])

    def find_original(self, archive: Path, revisit: Resource) -> Resource | None:
        """Return the copy that a revisit repeats: by its digest, or without one by its URL and date."""
        if revisit.digest and (
            found := self._first(archive, "digest = ? AND original IS NULL", [revisit.digest])
        ):
            return found
        assert revisit.repeats
        named = "url = ? AND at <= ? + 1 AND original IS NULL AND '' IN (digest, ?) ORDER BY at DESC"
        return self._first(archive, named, [revisit.repeats.url, revisit.repeats.fetched_at, revisit.digest])

    def _first(self, archive: Path, condition: str, values: list[object]) -> Resource | None:
        self._held[archive] = self._held.pop(archive)  # it is the last to be dropped now
        sql = f"SELECT * FROM copy WHERE archive = ? AND {condition} LIMIT 1"
        if (row := self._store.row(sql, [self._held[archive][0], *values])) is None:
            return None
        message = Message(row["status"], json.loads(row["headers"]), row["body"])
        repeats = Original(row["original"], row["original_at"]) if row["original"] else None
        return Resource(row["url"], row["at"], message, row["digest"], repeats)

    def close(self) -> None:
        self._store.close()
