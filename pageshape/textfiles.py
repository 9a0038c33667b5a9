"""Text files as editors and spreadsheets save them."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from pageshape.errors import PageshapeError


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or Windows-1252, with or without a byte order mark, with any line ending."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise PageshapeError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise PageshapeError(f"{path}: this is a workbook or a zip file; save the sheet as CSV")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    elif data[:100].count(0) > len(data[:100]) // 3:
        text = data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    else:
        try:
            text = data.decode("utf-8")
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    if "\x00" in text:
        raise PageshapeError(f"{path}: binary data, where text was expected")
    return re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
