"""From what the user typed to the pages that it stands for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pageshape.core import credentials, urls
from pageshape.core.items import PageItem, SavedIn, missing, unread
from pageshape.errors import InputError, UsageError
from pageshape.readers import folders
from pageshape.readers.files import load
from pageshape.readers.formats.archives import READER as ARCHIVES
from pageshape.readers.reader import CollectionReader, Reader, collection_readers, page_readers, reader_for
from pageshape.readers.spans import Planner, is_remote_archive

Target = str | os.PathLike[str]
_FILE_NAME = re.compile(
    r"\.(?:x?html?|mhtml?|gz|csv|tsv|txt|w?arc|wacz|har|webarchive|zip|md|py|sh)$", re.IGNORECASE
)
_PACKED = re.compile(r"\.(?:zip|tar|tgz|7z|rar|(?:tar|html?|w?arc)\.(?:gz|bz2|xz|zst))$", re.IGNORECASE)


def expand(targets: Iterable[Target], planner: Planner | None = None) -> Iterator[PageItem]:
    """The items, not yet read. With a `planner`, the archives that it takes give spans in place of pages."""
    for target in (os.fspath(one) for one in targets):
        has_scheme = "://" in target[:10]  # then it is never a path, whatever folders happen to exist
        if planner and is_remote_archive(target):
            yield from planner.spans(target)
        elif is_remote_archive(target):
            yield unread(credentials.public_name(target), "only `ingest` reads an archive at a URL")
        elif not has_scheme and os.path.isdir(target):
            yield from _folder(Path(target), planner)
        elif not has_scheme and os.path.exists(target):
            yield from _file(Path(target), planner)
        elif url := _as_url(target):
            login = credentials.login_of(target)
            yield PageItem(url, url if login else target, login=login)
        else:
            is_one_page = any(reader.has_name(Path(target)) for reader in page_readers())
            reason = "not an http(s) URL" if has_scheme else "no such file or folder"
            yield missing(target, reason) if is_one_page else unread(target, reason)


def named_directly(targets: Iterable[Target]) -> tuple[list[str], list[str]]:
    """Return the URLs of the targets that are one page, and the names of those that are a site's folder."""
    pages, sites = [], []
    for target in (os.fspath(one) for one in targets):
        if os.path.isdir(target):
            sites.append(Path(os.path.abspath(target)).name.lower().removeprefix("www."))
        elif not (is_remote_archive(target) or reader_for(Path(target), collection_readers())):
            pages.append(url_of(target))
    return pages, sites


def url_of(target: Target) -> str:
    """The URL that one page is stored under. A file may name its own, or be gone."""
    text = os.fspath(target)
    if "://" in text[:10]:
        return urls.as_written(text) or credentials.hide(text)
    if os.path.isfile(text):
        return load(folders.file_item(Path(text))).url
    text = credentials.hide(text)
    if os.path.isdir(text) and not _as_url(text):
        raise UsageError(f"{text} is a folder; name a page by its URL or its file")
    is_file_name = _FILE_NAME.search(text.partition("/")[0])
    return (None if is_file_name else urls.from_user(text)) or Path(os.path.abspath(text)).as_uri()


def _as_url(target: str) -> str | None:
    """A mistyped file name must not turn into a request, so a bare domain has to be plain to see."""
    if "://" in target:
        return target if target.startswith("file://") else urls.as_written(target)
    url = urls.from_user(target)
    if url is None or _FILE_NAME.search(target.partition("/")[0]):
        return None
    return url if urls.has_public_suffix(url) or url.startswith("http:") else None


def _file(path: Path, planner: Planner | None) -> Iterator[PageItem]:
    """A file that no collection's reader takes is one page, whatever its name."""
    reader = reader_for(path, collection_readers())
    if reader is None:
        yield folders.file_item(path)
    else:
        yield from _collection(reader, path, planner)


def _collection(reader: CollectionReader, path: Path, planner: Planner | None) -> Iterator[PageItem]:
    full = Path(os.path.abspath(path))
    if planner and planner.takes_files and reader is ARCHIVES and path.is_file():
        yield from planner.spans(str(full))
        return
    try:
        for item in reader.read(path):
            yield item if reader.is_listing else replace(item, saved_in=SavedIn(full, full.parent))
    except InputError as error:
        yield unread(error.where, error.reason)


def _folder(folder: Path, planner: Planner | None) -> Iterator[PageItem]:
    archives = [reader for reader in collection_readers() if not reader.is_listing]
    readers: list[Reader] = [*archives, *page_readers()]
    empty = True
    for path in folders.walk(folder):
        reader = reader_for(path, readers)
        if isinstance(reader, CollectionReader):
            yield from _collection(reader, path, planner)
        elif reader:
            yield folders.file_item(path, folder)
        elif _PACKED.search(path.name):
            yield missing(str(path), "packed files are not looked into; unpack it if it holds pages")
        empty = empty and reader is None
    if empty:
        yield unread(str(folder), "no HTML files or archives in this folder")
