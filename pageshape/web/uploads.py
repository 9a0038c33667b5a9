"""Receiving files. Each is a request's whole body."""

from __future__ import annotations

import hashlib
import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Request

from pageshape.browsing.uploads import check_upload
from pageshape.errors import PageshapeError, UsageError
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
        check_upload(file, name)
        queue.add(file, digest.hexdigest(), look)
    except BaseException as error:
        queue.discard_partial()
        if isinstance(error, OSError):
            raise PageshapeError(f"{name} could not be saved beside the database: {error.strerror}") from None
        raise
    finally:
        queue.is_receiving = False
