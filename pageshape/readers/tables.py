"""Rows of a CSV file, whatever its separator and whatever stands above its header."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pageshape.errors import InputError

_SEPARATORS = ",;\t|"
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")  # and not a spreadsheet's error value
_HEADER_WITHIN = 30  # lines


@dataclass(frozen=True)
class Line:
    number: int
    cells: dict[str, str]
    problem: str = ""


def clean(cell: str) -> str:
    """Without padding, invisible marks, or a spreadsheet's ways of forcing text."""
    cell = re.sub("[\u200b\u200e\u200f\ufeff]", "", cell).strip()
    quoted = re.fullmatch(r'=?"(.*)"|“(.*)”|\'(.*?)\'?', cell)
    return cell if quoted is None else (quoted[quoted.lastindex or 0] or "").strip()


def read_table(
    path: Path, text: str, keys: Collection[str], others: Collection[str] = ()
) -> list[Line] | None:
    """The rows under the first line that names one of `keys`, or None if no line does."""
    lines = text.split("\n")
    for start, line in enumerate(lines[:_HEADER_WITHIN]):
        found = [(names, sep) for sep in _SEPARATORS if set(keys) & set(names := _header(line, sep))]
        if found:
            names, separator = max(found, key=lambda pair: sum(n in keys or n in others for n in pair[0]))
            if len(names) == 1:
                separator = "\0"  # a lone column of URLs may hold commas
            for name in (*keys, *others):
                if names.count(name) > 1:
                    raise InputError(f"{path} line {start + 1}", f"two columns are named {name}")
            return _rows(path, "\n".join(lines[start + 1 :]), start + 1, names, separator)
    return None


def _header(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
    return [clean(cell).lower().lstrip("# ").rstrip(":* ") for cell in cells]


def _rows(path: Path, text: str, offset: int, names: list[str], separator: str) -> list[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows: list[Line] = []
    number = offset + 1
    try:
        for raw in reader:
            cells = [clean(cell) for cell in raw]
            if any(cells) and not _COMMENT.match(cells[0]) and [c.lower() for c in cells] != names:
                problem = ""
                if any(cells[len(names) :]):
                    problem = (
                        f"more cells than the header has; put a value that holds {separator!r} in quotes"
                    )
                elif len(cells) < len(names) and any("\n" in cell for cell in cells):
                    raise csv.Error("a quote is opened and never closed")
                rows.append(Line(number, dict(zip(names, cells, strict=False)), problem))
            number = offset + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path} line {number}", str(error)) from None
    return rows
