"""What a module in `formats` declares as its `READER`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pageshape.items import PageItem
from pageshape.registry import declared_in


@dataclass(frozen=True, kw_only=True)
class Reader:
    """
    Parameters
    ----------
    extensions
        A regular expression for what follows the dot in a file's name. Case is ignored.
    recognises
        Says by its content whether a file with another name is of this format.
    """

    extensions: str
    recognises: Callable[[Path], bool] = lambda path: False

    def has_name(self, path: Path) -> bool:
        return bool(re.search(rf"\.(?:{self.extensions})$", path.name, re.IGNORECASE))


@dataclass(frozen=True, kw_only=True)
class PageReader(Reader):
    """For files that hold one page. They are read in the workers.

    Parameters
    ----------
    unwrap
        From the file's bytes to the HTML, its content type and its URL. The last two may be empty.
    """

    unwrap: Callable[[bytes], tuple[bytes, str, str]]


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


@cache
def _readers() -> list[Reader]:
    return declared_in("pageshape.readers.formats", "READER")


def collection_readers() -> list[CollectionReader]:
    return [reader for reader in _readers() if isinstance(reader, CollectionReader)]


def page_readers() -> list[PageReader]:
    return [reader for reader in _readers() if isinstance(reader, PageReader)]
