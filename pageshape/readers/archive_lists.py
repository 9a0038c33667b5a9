"""A list of archives, as Common Crawl's `warc.paths.gz` is: a path or a URL a line."""

from __future__ import annotations

import logging
import os
import re
from pathlib import Path
from typing import NamedTuple

from pageshape.core import credentials
from pageshape.core.files import read_text
from pageshape.errors import InputError, UnreadableError
from pageshape.readers.formats import archives
from pageshape.readers.locations import downloaded, is_remote

log = logging.getLogger("pageshape")

_LIKE_A_FILE = re.compile(r"://|\.(?:w?arc|wacz|gz|zst|zip|har)\b", re.IGNORECASE)


class ArchiveList(NamedTuple):
    archives: list[str]
    unread: list[str]  # lines that seem meant to name one, and do not


def read_archive_list(path: str, prefix: str | None) -> ArchiveList:
    """`path` may be a URL. Relative lines follow the `prefix`, a folder or a URL; or else lie beside the list."""
    shown = credentials.public_name(path)
    if archives.READER.has_name(Path(shown)):
        raise InputError(shown, "it is an archive, and not a list of them; leave out --list")
    if prefix and not is_remote(prefix) and not os.path.isdir(prefix):
        raise InputError(prefix, "no such folder; a prefix that is a URL needs its scheme, such as https://")
    try:
        with downloaded(path) as copy:
            text = read_text(copy)
    except UnreadableError as error:
        raise InputError(shown, f"it could not be read ({error})") from None
    except InputError as error:
        raise InputError(shown, error.reason) from None
    prefix = prefix or os.path.dirname(path.partition("?")[0] if is_remote(path) else path)
    found, unread = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip(",;| \t") or line.lstrip().startswith("#"):
            continue
        if name := _archive_in(line):
            found.append(_located(name, prefix))
            continue
        where = f"{shown} line {number}"
        log.warning(
            "skipped %s: it names no WARC, ARC or WACZ file (%s)", where, credentials.public_name(line)[:100]
        )
        if _LIKE_A_FILE.search(line):
            unread.append(where)
    if not found:
        raise InputError(shown, "no WARC, ARC or WACZ file is named in it")
    return ArchiveList(list(dict.fromkeys(found)), unread)


def _archive_in(line: str) -> str | None:
    cells = [cell.strip().strip("\"'") for cell in (line, *re.split("[,;\t|]", line))]
    names = [cell for cell in cells if archives.READER.has_name(Path(cell.partition("?")[0]))]
    return names[0] if names and is_remote(names[0]) else min(names, key=len, default=None)


def _located(name: str, prefix: str) -> str:
    if is_remote(name):
        return name
    if not is_remote(prefix):
        return os.path.abspath(Path(prefix, name.replace("\\", "/")))
    folder, mark, query = prefix.partition("?")  # a signature for the whole folder
    return f"{folder.rstrip('/')}/{name.lstrip('/')}{'' if '?' in name else mark + query}"
