"""Reading text files as editors and spreadsheets save them, and writing files whole and privately."""

from __future__ import annotations

import gzip
import io
import logging
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import charset_normalizer

from pageshape.core.codings import GZIP_MAGIC
from pageshape.errors import InputError, PageshapeError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
log = logging.getLogger("pageshape")

PRIVATE = 0o600

UPLOADS = ".upload"  # after a database's name, that of the folder in which uploads wait


def read_text(path: Path) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, with any byte order mark and line ending; gzipped, zipped or not."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(path, (error.strerror or "cannot be read").lower()) from None
    try:
        data = gzip.decompress(data) if data.startswith(GZIP_MAGIC) else data
    except (OSError, EOFError, zlib.error):
        raise InputError(path, "its gzip data is cut short or damaged") from None
    data = _only_member(data) if data.startswith(_WORKBOOKS[0]) else data
    if data.startswith(_WORKBOOKS):
        raise InputError(
            path, "this is a workbook, or a ZIP file that is not of one list; save the sheet as CSV"
        )
    # Lists of URLs are mostly punctuation, which the default threshold would take for noise.
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf")).best()
    if match is None or "\x00" in (text := str(match)):
        raise InputError(path, "not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff").rstrip("\x1a"))


def _only_member(data: bytes) -> bytes:
    """Return the one file in a ZIP file, or the data as it is if it holds anything else."""
    with (
        suppress(zipfile.BadZipFile, RuntimeError, zlib.error, EOFError),
        zipfile.ZipFile(io.BytesIO(data)) as package,
    ):
        names = [name for name in package.namelist() if not re.search(r"/$|^__MACOSX/|(?:^|/)\.", name)]
        if len(names) == 1:
            return package.read(names[0])
    return data


def make_private(path: Path) -> None:
    """Close a file that everyone can read to all but its owner. One that is shared with a group alone stays so."""
    try:
        if path.is_file() and (mode := path.stat().st_mode) & stat.S_IROTH:
            path.chmod(mode & stat.S_IRWXU)
    except OSError as error:
        log.warning("%s can hold secrets, and stays readable by every user: %s", path, error.strerror)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to. If that goes well, the file takes the place of `path`."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            yield path
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(prefix=".pageshape-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise PageshapeError(f"cannot write {path}: {error.strerror}") from None


def as_spreadsheet_text(text: str) -> str:
    """Return a CSV cell that a spreadsheet shows, and does not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
