"""Seed lists: a URL or domain a line, a `rank,domain` list, or a CSV with a URL column."""

from __future__ import annotations

import csv
import logging
import re
from pathlib import Path

from pageshape import urls
from pageshape.errors import InputError
from pageshape.readers.tables import clean, read_table
from pageshape.textfiles import read_text

log = logging.getLogger("pageshape")
_COLUMNS = "url urls address link website seed seeds origin domain domains host site".split()


def read_seeds(path: Path) -> list[str]:
    """The seeds as written. A line with none is named in a warning."""
    text = read_text(path)
    table = read_table(path, text, _COLUMNS)
    if table is None:
        lines = [(n, clean(line)) for n, line in enumerate(text.split("\n"), 1)]
        lines = [
            (n, line) for n, line in lines if line.strip(",;| \t") and not line.startswith(("#", "sep="))
        ]
        commas = len(lines) > 1 and all("," in line for _, line in lines)
        found = [(n, line, _in_line(line, commas)) for n, line in lines]
    else:
        cells = [(line, next((line.cells[c] for c in _COLUMNS if line.cells.get(c)), "")) for line in table]
        found = [
            (line.number, line.problem or cell, None if line.problem else _in_line(cell, False))
            for line, cell in cells
        ]
    seeds = [seed for _, _, seed in found if seed]
    if not seeds:
        raise InputError(path, "no URL or domain name in it")
    for number, line, seed in found:
        if not seed:
            log.warning("skipped %s line %d: no URL or domain name (%s)", path, number, line[:100])
    return list(dict.fromkeys(seeds))


def _in_line(line: str, has_columns: bool) -> str | None:
    whole = line.split()[0].strip("<>").rstrip(",;") if line else ""
    if not has_columns and not re.search(r"[;|][^=]*$|^\d+,", whole) and urls.from_user(whole):
        return whole
    cells = next(csv.reader([re.sub(r"[;\t| ]", ",", line[:10_000])]), [])
    return next((cell for cell in map(clean, cells) if urls.from_user(cell)), None)
