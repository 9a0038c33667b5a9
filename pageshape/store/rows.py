"""Rows as typed records.

A record is a frozen dataclass whose fields are named as the columns. An id keeps the name of its table, so that
wherever it is put in an event or in a detector's state, `mentions` can tell what it refers to.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import lru_cache
from typing import Any, ClassVar, TypeVar, get_args, get_type_hints

T = TypeVar("T")


class RowId(int):
    """The id of a row of `table`."""

    table: ClassVar[str]


class PageId(RowId):
    table = "page"


class CaptureId(RowId):
    table = "capture"


class HtmlId(RowId):
    table = "html"


class LookId(RowId):
    table = "look"


class TemplateId(RowId):
    table = "template"


class EventId(RowId):
    table = "event"


class SelectorId(RowId):
    table = "selector"


def plain(number: RowId | None) -> int | None:
    """Return an id as the public API gives it. Some libraries refuse a subclass of int."""
    return None if number is None else int(number)


def as_records(record: type[T], cursor: sqlite3.Cursor) -> Iterator[T]:
    """Yield a record for each row. Other columns are passed over, and of two with one name the first counts."""
    places, conversions = _reading(record, tuple(column[0] for column in cursor.description))  # type: ignore[arg-type]
    for row in cursor:
        values = [row[place] for place in places]
        for index, convert in conversions:
            if values[index] is not None:
                values[index] = convert(values[index])
        yield record(*values)


@lru_cache(maxsize=512)
def _reading(
    record: Any, columns: tuple[str, ...]
) -> tuple[list[int], list[tuple[int, Callable[[Any], Any]]]]:
    """Return each field's column, and the fields that SQLite's plain numbers have to be converted for."""
    names, hints = [field.name for field in fields(record)], get_type_hints(record)
    conversions: list[tuple[int, Callable[[Any], Any]]] = [
        (index, kind)
        for index, name in enumerate(names)
        for kind in get_args(hints[name]) or [hints[name]]
        if kind is bool or kind in RowId.__subclasses__()
    ]
    return list(map(columns.index, names)), conversions
