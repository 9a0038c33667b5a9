"""From what the user typed to the pages that it stands for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pageshape import urls
from pageshape.errors import PageshapeError
from pageshape.pipeline.extraction import Capture, Source
from pageshape.readers import folders
from pageshape.readers.formats import archives
from pageshape.readers.formats.html import Item, missing
from pageshape.readers.formats.manifests import read_manifest

Target = str | os.PathLike[str]
_FILE_NAME = re.compile(r"\.(?:x?html?|mhtml?|gz|csv|tsv|txt|w?arc|wacz|zip|md|py|sh)$", re.IGNORECASE)


def expand(targets: Iterable[Target], by_date: bool = False) -> Iterator[Item | Capture]:
    """`by_date` replays each manifest in the order of its dates."""
    for target in (os.fspath(one) for one in targets):
        path = Path(target)
        if "://" in target[:10]:  # never a path, whatever folders happen to exist
            yield (
                Item(Source(url, target))
                if (url := _as_url(target))
                else missing(target, "not an http(s) URL")
            )
        elif os.path.isdir(target):
            yield from _folder(path)
        elif os.path.exists(target):
            yield from _file(path, by_date)
        elif url := _as_url(target):
            yield Item(Source(url, target))
        else:
            yield missing(target, "no such file or folder")


def _as_url(target: str) -> str | None:
    """A mistyped file name must not turn into a request, so a bare domain has to be plain to see."""
    if "://" in target:
        return target if target.startswith("file://") else urls.as_written(target)
    url = urls.from_user(target)
    if url is None or _FILE_NAME.search(target.partition("/")[0]):
        return None
    return url if urls.has_public_suffix(url) or url.startswith("http:") else None


def _file(path: Path, by_date: bool) -> Iterator[Item | Capture]:
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv", ".xlsx", ".xls", ".ods") or (suffix == ".txt" and not _is_markup(path)):
        try:
            rows = read_manifest(path)
        except PageshapeError as error:
            where, _, reason = str(error).partition(": ")
            rows = [missing(where, reason)]
        yield from sorted(rows, key=lambda row: row.source.at or float("inf")) if by_date else rows
    elif path.is_file() and archives.is_archive(path):
        yield from archives.read_archive(path)
    else:
        yield Item(folders.file_source(path), path)


def _is_markup(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b"<" in file.read(200)
    except OSError:
        return False


def _folder(folder: Path) -> Iterator[Item | Capture]:
    empty = True
    for path in folders.walk(folder):
        if archives.has_archive_name(path):
            yield from archives.read_archive(path)
        elif folders.is_page(path):
            yield Item(folders.file_source(path, folder), path)
        else:
            continue
        empty = False
    if empty:
        yield missing(str(folder), "no HTML files or archives in this folder")
