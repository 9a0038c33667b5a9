"""Which uploaded files may be ingested."""

from __future__ import annotations

from pathlib import Path

from pageshape.errors import UsageError
from pageshape.readers.reader import CollectionReader, collection_readers, page_readers, reader_for


def check_upload(file: Path, name: str) -> None:
    if not file.stat().st_size:
        raise UsageError(f"{name} is empty")
    reader = reader_for(file, collection_readers()) or reader_for(file, page_readers())
    if isinstance(reader, CollectionReader) and reader.is_listing:  # it could name any file of this machine
        raise UsageError(
            f"{name} is a list, and holds no pages itself. Paste its addresses into the box to crawl them"
        )
    if reader is None:
        raise UsageError(f"{name} is not a WARC, ARC, WACZ, HAR, MHTML, Safari archive or HTML file")
