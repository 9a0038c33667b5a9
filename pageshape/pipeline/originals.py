"""What an answer of "unchanged" stands for: an HTTP 304, or an archive's revisit record."""

from __future__ import annotations

import hashlib
import re
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace

from pageshape.core.items import Original, PageState
from pageshape.core.times import to_iso
from pageshape.pipeline.prepare import Record, prepare
from pageshape.store import captures, compression, kept_html, pages
from pageshape.store.captures import Capture
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage

_REMEMBERED_BYTES = 64 << 20


def payload_key(item: Record) -> int | None:
    return _key(item.payload_digest.lower())


def etag_key(item: Record) -> int | None:
    """Hash an ETag so that weak and strong forms match, as do those with the name of a compression added."""
    return _key(re.sub(r'^W/|"|-(?:gzip|br|zstd)(?="?$)', "", item.etag))


def _key(text: str) -> int | None:
    data = text.encode("utf-8", "replace")
    return int.from_bytes(hashlib.blake2b(data, digest_size=7).digest()) if data else None


class Originals:
    """The original need not be the page as it is now: it may precede a failure, or be another URL's.

    Its HTML comes from the database, or from the latest archived pages of this run.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._size = store, 0
        self._recent: OrderedDict[int, tuple[bytes, str]] = OrderedDict()  # by checksum

    def remember(self, item: Record) -> None:
        if item.html and item.copy_id and item.fetched_at is not None and item.checksum not in self._recent:
            self._recent[item.checksum] = item.html, item.content_type
            self._size += len(item.html)
            while self._size > _REMEMBERED_BYTES:
                self._size -= len(self._recent.popitem(last=False)[1][0])

    def resolve(self, item: Record, old: StoredPage | None, moment: float) -> Record | None:
        """Return the item if it repeats the stored page, or else the whole original again. None if none is known."""
        at, repeats = to_iso(moment), item.repeats or Original()
        if item.status is None and (failure := self._named_failure(item, repeats)):
            return replace(item, status=failure.status).failed(PageState(failure.state), failure.detail)
        if (original := self._capture(item, repeats, at)) is None:
            return None
        is_current = old is not None and self._is_current(original, old)
        if old is None or not is_current or at < old.fetched_at:
            if found := self._html(original):
                body, content_type = found
                whole = replace(
                    item, state=PageState.PENDING, detail="", status=200, body=body, content_type=content_type
                )
                return replace(prepare(whole), status=item.status, repeats=repeats)
            if not is_current:
                return item.failed(
                    PageState.MISSING,
                    f"it repeats a capture of {original.fetched_at[:10]} whose HTML is not kept;"
                    " ingest the archive that holds it together with this one",
                )
        return replace(item, checksum=original.checksum or 0, etag=item.etag if original.etag else "")

    def _named_failure(self, item: Record, repeats: Original) -> Capture | None:
        """Return the stored error page that a revisit record without HTTP headers repeats, if any."""
        page = pages.find(self._store, repeats.url or item.url)
        if page is None or repeats.fetched_at is None:
            return None
        return captures.failure_at(self._store, page.id, to_iso(repeats.fetched_at))

    def _capture(self, item: Record, repeats: Original, at: str) -> Capture | None:
        payload = payload_key(item)
        if payload and (same := captures.with_payload(self._store, payload)):
            return same
        page = pages.find(self._store, repeats.url or item.url)
        until = at if repeats.fetched_at is None else to_iso(repeats.fetched_at)
        last = captures.last_content(self._store, page.id, until) if page else None
        if page and item.copy_id and item.status == 304 and (etag := etag_key(item)):
            if tagged := captures.with_etag(self._store, page.id, etag, until):
                return tagged
            if last and last.etag:  # it confirms another version, which a later archive may bring
                return None
        is_named = last is not None and repeats.fetched_at is not None and last.fetched_at == until
        return None if last and payload and last.payload and not is_named else last

    def _is_current(self, original: Capture, page: StoredPage) -> bool:
        if original.checksum and original.checksum == captures.newest(self._store, page.id).checksum:
            return True
        return original.page == page.id and not captures.has_changed_since(self._store, original)

    def _html(self, original: Capture) -> tuple[bytes, str] | None:
        if original.checksum is None:
            return None
        if recent := self._recent.get(original.checksum):
            self._recent.move_to_end(original.checksum)
            return compression.decompress(recent[0]), recent[1]
        version = kept_html.with_checksum(self._store, original.page, original.checksum)
        with suppress(ValueError):
            if kept := kept_html.read(self._store, version):
                return kept.body, kept.content_type
        return None
