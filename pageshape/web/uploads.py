"""Receiving files. Each is a request's whole body."""

from __future__ import annotations

import hashlib
import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from pageshape.errors import PageshapeError, UsageError
from pageshape.readers.reader import CollectionReader, collection_readers, page_readers, reader_for
from pageshape.web.shared import shared

_MAX_PICTURE, _MAX_ARCHIVE = 20 << 20, 4096 << 20
_LONGEST_NAME = 60  # characters, from its end


async def limited(request: Request, limit: int, what: str) -> AsyncIterator[bytes]:
    """The body in parts."""
    refusal = UsageError(f"{what} can be at most {limit >> 20:,} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    async for part in request.stream():
        if (limit := limit - len(part)) < 0:
            raise refusal
        yield part


async def _picture(request: Request) -> bytes:
    return b"".join([part async for part in limited(request, _MAX_PICTURE, "a screenshot")])


Picture = Annotated[bytes, Depends(_picture)]


async def ingest_archive(request: Request, name: str, look: bool) -> None:
    """It is kept beside the database until it has been read."""
    queue, digest = shared(request).uploads, hashlib.blake2b(digest_size=6)
    if queue.is_busy:
        raise PageshapeError("another upload is still being read; send this one when that is done")
    queue.is_receiving = True
    try:
        file = queue.new_file(re.sub(r"[^\w.-]+", "_", name)[-_LONGEST_NAME:].lstrip(".") or "upload")
        with file.open("wb") as saved:
            async for part in limited(request, _MAX_ARCHIVE, "an upload"):
                saved.write(part)
                digest.update(part)
        _check(file, name)
        queue.add(file, digest.hexdigest(), look)
    except BaseException as error:
        queue.discard_partial()
        if isinstance(error, OSError):
            raise PageshapeError(f"{name} could not be saved beside the database: {error.strerror}") from None
        raise
    finally:
        queue.is_receiving = False


def _check(file: Path, name: str) -> None:
    if not file.stat().st_size:
        raise UsageError(f"{name} is empty")
    reader = reader_for(file, collection_readers()) or reader_for(file, page_readers())
    if isinstance(reader, CollectionReader) and reader.is_listing:  # it could name any file of this machine
        raise UsageError(
            f"{name} is a list, and holds no pages itself. Paste its addresses into the box to crawl them"
        )
    if reader is None:
        raise UsageError(f"{name} is not a WARC, ARC, WACZ, HAR, MHTML, Safari archive or HTML file")
