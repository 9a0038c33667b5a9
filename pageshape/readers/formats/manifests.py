"""Manifests: CSV files that list pages by `path`, `url` or both."""

from __future__ import annotations

import os
import re
from pathlib import Path

from pageshape.core import credentials, times, urls
from pageshape.core.files import read_text
from pageshape.core.items import PageItem, SavedIn, missing
from pageshape.errors import InputError
from pageshape.readers.folders import file_item
from pageshape.readers.reader import CollectionReader
from pageshape.readers.tables import Line, read_table

_OPTIONAL = ("label", "category", "site", "date", "status")
_BLANKS = ("", "-", "na", "n/a", "#n/a", "null", "none", "nan")


def read_manifest(path: Path, need_labels: bool = False) -> list[PageItem]:
    """A row that cannot be used becomes a `missing` item that names its line."""
    lines = read_table(path, text := read_text(path), ("path", "url"), _OPTIONAL)
    if lines is None:
        advice = "; a list of archives needs `ingest --list`" if ".warc" in text[:2000].lower() else ""
        raise InputError(path, f"no header row with a `path` or `url` column{advice}")
    if not lines:
        raise InputError(path, "no rows under the header")
    if need_labels and not any({"label", "category"} & line.cells.keys() for line in lines):
        raise InputError(path, "no `label` column")
    orders = {times.day_first(line.cells.get("date", "")) for line in lines} - {None}
    days_first = orders.pop() if len(orders) == 1 else None
    found: list[PageItem] = []
    for line in lines:
        where = f"{path} line {line.number}"
        try:
            found.append(_item(path.parent, where, line, days_first))
        except times.AmbiguousDateError as error:
            raise InputError(where, str(error)) from None
        except ValueError as error:
            found.append(missing(where, str(error)))
    return found


def _item(folder: Path, where: str, line: Line, days_first: bool | None) -> PageItem:
    if line.problem:
        raise ValueError(line.problem)
    cells = {name: cell for name, cell in line.cells.items() if cell.lower() not in _BLANKS}
    url = urls.as_written(cells["url"]) if "url" in cells else ""
    if url is None:
        raise ValueError(f"{cells['url']!r} is not an http(s) URL")
    status = re.fullmatch(r"([1-5][0-9][0-9])(?:[.,]0+| .*)?", cells.get("status", "200"))
    if status is None:
        raise ValueError(f"{cells['status']!r} is not an HTTP status")
    file = _locate(folder, cells["path"]) if "path" in cells else None
    code = int(status[1]) if "status" in cells else None
    failed = bool(url) and code is not None and code >= 300
    if file is None and not url:
        raise ValueError("neither a path nor a URL")
    if file is not None and not os.path.isfile(file) and not failed:
        raise ValueError(f"no file at {cells['path']} (paths are relative to the CSV)")
    own = file_item(file) if file and not url else PageItem(url)
    return PageItem(
        own.url,
        f"{where} ({cells.get('path', url)})",
        cells.get("site", own.given_site).lower(),
        fetched_at=times.parse_time(cells["date"], days_first) if "date" in cells else None,
        status=code,
        label=line.cells.get("label", line.cells.get("category", "")),
        copy_id=where,
        login=credentials.login_of(cells.get("url", "")),
        body=b"" if failed and file is None else None,
        path=file,
        saved_in=_saved_in(file, folder) if file else None,
    )


def _saved_in(file: Path, folder: Path) -> SavedIn:
    full, top = Path(os.path.abspath(file)), Path(os.path.abspath(folder))
    return SavedIn(full, top if full.is_relative_to(top) else full.parent)


def _locate(folder: Path, written: str) -> Path:
    exact = folder / written
    return exact if os.path.exists(exact) else folder / os.path.expanduser(written.replace("\\", "/"))


def _is_plain_text(path: Path, start: bytes) -> bool:
    return path.suffix.lower() == ".txt" and b"<" not in start[:200]


# Workbooks are taken so that they are refused by name.
READER = CollectionReader(
    extensions="csv|tsv|xlsx?|ods", recognises=_is_plain_text, read=read_manifest, is_listing=True
)
