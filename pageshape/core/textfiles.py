"""Text files as editors and spreadsheets save them."""

from __future__ import annotations

import gzip
import io
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import charset_normalizer

from pageshape.core.codings import GZIP_MAGIC
from pageshape.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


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
