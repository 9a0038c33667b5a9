"""Standard output: one set of formats for every command that lists."""

from __future__ import annotations

import csv
import dataclasses
import json
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from pageshape.cli.logs import safe
from pageshape.core.files import as_spreadsheet_text, replacing
from pageshape.errors import PageshapeError

_SHORTENED = (
    "title",
    "why",
    "detail",
    "pattern",
    "sample",
    "description",
)  # to fit a terminal; URLs never are
_LEAST_WIDTH = 24
_ROWS_AT_ONCE = 20_000


def as_dict(record: Any) -> dict[str, Any]:
    if isinstance(record, Mapping):
        return dict(record)
    return {name: _plain(value) for name, value in vars(record).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return as_dict(value) if dataclasses.is_dataclass(value) else value


def emit(records: Iterable[Any], form: str, columns: Sequence[str] | type) -> None:
    """Machine formats stream every field. A table shows `columns`, or all those of a record type."""
    names = [f.name for f in dataclasses.fields(columns)] if isinstance(columns, type) else list(columns)
    rows = map(as_dict, records)
    if form == "nl":
        for row in rows:
            print(json.dumps(row))
    elif form == "json":
        opening = "["
        for row in rows:
            print(opening + json.dumps(row), end="")
            opening = ",\n "
        print("[]" if opening == "[" else "]")
    elif form == "csv":
        _csv(rows, names)
    else:
        table(list(rows), names)


def _csv(rows: Iterable[dict[str, Any]], names: list[str]) -> None:
    writer, started = csv.writer(sys.stdout, lineterminator="\n"), False
    for row in rows:
        if not started:
            writer.writerow(map(_csv_cell, row))
            started = True
        writer.writerow(map(_csv_cell, row.values()))
    if not started:
        writer.writerow(names)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | list | bool):
        return json.dumps(value)
    return as_spreadsheet_text("\n".join(map(safe, value.split("\n")))) if isinstance(value, str) else value


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        return f"{value:,.3f}" if abs(value) < 100 else f"{value:,.0f}"
    return "" if value is None else safe(value)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def table(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> None:
    if not rows:
        return
    lines = [[safe(name) for name in names], *([_cell(row.get(name)) for name in names] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    on_terminal = sys.stdout.isatty()
    excess = sum(widths) + 2 * len(widths) - shutil.get_terminal_size().columns if on_terminal else 0
    for place, name in enumerate(names):
        if name in _SHORTENED:
            fitted = min(widths[place], 70, max(_LEAST_WIDTH, widths[place] - excess))
            excess, widths[place] = excess - (widths[place] - fitted), fitted
    numeric = [any(type(row.get(name)) in (int, float) for row in rows) for name in names]
    for number, line in enumerate(lines):
        text = "  ".join(map(_fitted, line, widths, numeric)).rstrip()
        print(f"\x1b[1m{text}\x1b[0m" if on_terminal and number == 0 else text)


def _fitted(text: str, width: int, right: bool) -> str:
    if _width(text) > width:
        text = text[:width]
        while _width(text) >= width:
            text = text[:-1]
        text += "…"
    padding = " " * (width - _width(text))
    return padding + text if right else text + padding


def write_parquet(path: Path, rows: Iterator[dict[str, Any]], columns: Mapping[str, type]) -> int:
    """Returns the number of rows. The types are given, since a column may hold only nulls."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise PageshapeError(
            'Parquet needs the `parquet` extra: in the checkout, pip install ".[parquet]"'
        ) from None
    if path.is_file() and path.suffix.lower() not in (".parquet", ".pq"):
        raise PageshapeError(f"{path} exists and is not a Parquet file; name another")
    types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
    schema, written = pyarrow.schema([(name, types[kind]) for name, kind in columns.items()]), 0
    with replacing(path) as draft, pyarrow.parquet.ParquetWriter(draft, schema) as writer:
        while part := list(islice(rows, _ROWS_AT_ONCE)):
            writer.write_table(pyarrow.Table.from_pylist(part, schema))
            written += len(part)
    return written
