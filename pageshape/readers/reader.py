"""What a module in `formats` declares as its `READER`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from pageshape.core import codings
from pageshape.core.items import PageItem
from pageshape.core.messages import Resource
from pageshape.core.registry import declared_in

START_BYTES = 4096
R = TypeVar("R", bound="Reader")


@dataclass(frozen=True, kw_only=True)
class Reader:
    """
    Parameters
    ----------
    extensions
        A regular expression for what follows the dot in a file's name. Case is ignored.
    recognises
        Says by its path and its first bytes, after any gzip, whether a file with another name is of this format.
    resources
        Yields the stylesheets and images in a file, for drawing its pages. None if they lie beside it, or nowhere.
    """

    extensions: str
    recognises: Callable[[Path, bytes], bool] = lambda path, start: False
    resources: Callable[[Path], Iterable[Resource]] | None = None

    def has_name(self, path: Path) -> bool:
        return bool(re.search(rf"\.(?:{self.extensions})$", path.name, re.IGNORECASE))


@dataclass(frozen=True)
class SavedPage:
    """The HTML in a file, and what else the file says of it."""

    body: bytes
    content_type: str = ""
    url: str = ""
    date: str = ""


@dataclass(frozen=True, kw_only=True)
class PageReader(Reader):
    """For files that hold one page. They are read in the workers.

    Parameters
    ----------
    unwrap
        Takes the file's bytes, after any gzip. It raises ValueError if they hold no page.
    """

    unwrap: Callable[[bytes], SavedPage]


@dataclass(frozen=True, kw_only=True)
class CollectionReader(Reader):
    """For files that hold or list many pages.

    Parameters
    ----------
    read
        Yields an item for each page, and `items.missing` for each part that cannot be read.
        It raises `InputError` if the file as a whole cannot.
    is_listing
        It only names pages. It is then left out of folders, and `ingest` takes its rows by date.
    """

    read: Callable[[Path], Iterable[PageItem]]
    is_listing: bool = False


def reader_for(path: Path, readers: Sequence[R]) -> R | None:
    """By the file's name, and else by its first bytes."""
    if named := next((one for one in readers if one.has_name(path)), None):
        return named
    start = first_bytes(path)
    return next((one for one in readers if one.recognises(path, start)), None)


def first_bytes(path: Path) -> bytes:
    """Empty if the file cannot, or must not, be looked into."""
    # Opening and closing a file of a live SQLite database would drop this process's locks on it.
    in_use = path.name.endswith(("-wal", "-shm", ".lock")) or os.path.exists(f"{path}-wal")
    if in_use or not path.is_file():  # looking into a pipe would use it up
        return b""
    try:
        with path.open("rb") as file:
            return codings.gunzip(file.read(START_BYTES), START_BYTES).body
    except (OSError, ValueError):
        return b""


@cache
def _readers() -> list[Reader]:
    return declared_in("pageshape.readers.formats", "READER")


def collection_readers() -> list[CollectionReader]:
    return [reader for reader in _readers() if isinstance(reader, CollectionReader)]


def page_readers() -> list[PageReader]:
    return [reader for reader in _readers() if isinstance(reader, PageReader)]
