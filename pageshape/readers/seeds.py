"""Seed lists: a URL or domain a line, a `rank,domain` list, or a CSV with a URL column."""

from __future__ import annotations

import csv
import logging
import re
from pathlib import Path

from pageshape import urls
from pageshape.errors import InputError
from pageshape.readers.tables import Line, clean, read_table
from pageshape.textfiles import read_text

log = logging.getLogger("pageshape")
_COLUMNS = """url urls link links website web homepage webpage seed seeds origin domain domains host hostname
site address""".split()
_SEPARATORS = re.compile(r"\s+|[,;|](?=\s|$|[\"<]?https?://|www\.)", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)#.*")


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
        found = [
            (line.number, line.problem or ", ".join(line.cells.values()), _in_row(line)) for line in table
        ]
    seeds = [seed for _, _, in_line in found for seed in in_line]
    if not seeds:
        raise InputError(path, "no URL or domain name in it")
    for number, line, in_line in found:
        if not in_line:
            log.warning("skipped %s line %d: no URL or domain name (%s)", path, number, line[:100])
    return list(dict.fromkeys(seeds))


def _in_row(line: Line) -> list[str]:
    """From the first URL column that has any. A name or a street may be under "site" or "address"."""
    if line.problem:
        return []
    named = [_in_line(line.cells[name], False) for name in _COLUMNS if line.cells.get(name)]
    in_full = [seeds for seeds in named if _in_full(seeds)]
    return next(filter(None, [*in_full, *named]), []) or _in_full(
        _in_line(" ".join(line.cells.values()), False)
    )


def _in_line(line: str, has_columns: bool) -> list[str]:
    """Beside a whole URL, what merely looks like a domain is a name."""
    line = _COMMENT.sub("", line[:100_000])
    words = [word.strip("<>\"'").rstrip(",;") for word in _SEPARATORS.split(line)]
    is_plain = not has_columns and not any(re.search(r"[;|][^=]*$|^\d+,", word) for word in words)
    if not (is_plain and any(map(urls.from_user, words))):
        words = list(map(clean, next(csv.reader([re.sub(r"[;\t| ]", ",", line)]), [])))
    seeds = [word for word in words if urls.from_user(word)]
    only_seeds = len(seeds) == len(list(filter(None, words)))
    in_full = _in_full(seeds)
    return seeds if only_seeds and (not in_full or seeds[0] in in_full) else in_full or seeds


def _in_full(seeds: list[str]) -> list[str]:
    return [seed for seed in seeds if "://" in seed or seed.lower().startswith("www.")]
