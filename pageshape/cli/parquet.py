"""Rows as a Parquet file, with the `parquet` extra."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from pageshape.core.outfiles import replacing
from pageshape.errors import PageshapeError

_ROWS_AT_ONCE = 20_000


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
