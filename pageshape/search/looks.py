"""What a search asks of a page's drawing: finding such phrases, and what each one means."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

from pageshape.features.visual.traits import AIRY, DENSE
from pageshape.search import vocabulary as known
from pageshape.store.conditions import Bound, Shows

_NUMBERS = known.NUMBERS | {"single": 1, "double": 2, "triple": 3}
_COLOURS = {"gray": "grey", "navy": "blue", "violet": "purple", "cream": "beige"}
_WORDING = {">": "more than ", ">=": "at least ", "<": "fewer than ", "<=": "at most ", "=": ""}
_BIG_TABLE = 15  # rows
_LONG_PAGE, _SHORT_PAGE = 6, 1.5  # screens
_GALLERY = 6  # pictures
_TRUSTED_AGAINST = (
    "dark",
    "big_table",
    "gallery",
    "top_picture",
    "mostly_pictures",
    "grid_columns",
    "sidebar_both",
)


@dataclass(frozen=True)
class Asked:
    name: str  # a key of `looks` in looks.toml
    operator: str = "="
    number: int = 0
    colour: str = ""
    words: str = ""

    @property
    def is_everyday(self) -> bool:
        """Whether it is as likely to be about something else."""
        return (
            self.words.isalpha()
            or self.name in ("colour", "monochrome")
            or (self.name == "table_rows" and "table" not in self.words)
        )


@dataclass(frozen=True)
class Look:
    """`guess` is a search that suggests it on pages that have no drawing."""

    text: str
    shows: Shows
    guess: str = ""


def is_trusted(asked: Asked, negated: bool) -> bool:
    """Whether the guess is right four times in five, as `benchmarks/searching.py` measures, and so makes a match."""
    if asked.name == "table_rows":
        return ">" in asked.operator
    return asked.name in (_TRUSTED_AGAINST if negated else ("light", "big_table"))


@cache
def _file() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("looks.toml").read_text("utf-8"))


def words() -> set[str]:
    """Those that are worth a correction."""
    return set(_file()["spelled"].split())


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    file = _file()

    def compiled(phrase: str) -> re.Pattern[str]:
        whole = re.sub("|".join(file["parts"]), lambda part: file["parts"][part[0]], phrase)
        return re.compile(whole.replace(" ", "[ -]") + r"(?![\w])", re.IGNORECASE)

    return [(name, compiled(phrase)) for name, phrases in file["looks"].items() for phrase in phrases]


def phrase_at(text: str, start: int) -> tuple[Asked, int] | None:
    """The longest phrase that begins there, and where it ends.

    >>> phrase_at("a three-column blog", 2)
    (Asked(name='columns', operator='=', number=3, colour='', words='three-column'), 14)
    """
    found = [(name, match) for name, pattern in _patterns() if (match := pattern.match(text, start))]
    if not found:
        return None
    name, match = max(found, key=lambda pair: pair[1].end())
    parts = {
        key: (value or "").casefold().replace("-", " ").strip() for key, value in match.groupdict().items()
    }
    number, colour = parts.get("number", "0"), parts.get("colour", "")
    operator = next(
        (sign for sign, words in known.BEFORE_NUMBER.items() if parts.get("operator") in words.split(", ")),
        ">=" if parts.get("or_more") else "=",
    )
    value = int(number) if number.isdecimal() else _NUMBERS.get(number, 0)
    return Asked(name, operator, value, _COLOURS.get(colour, colour), match[0].lower()), match.end()


def meaning(asked: Asked) -> Look:
    return _MEASURED[asked.name](asked) if asked.name in _MEASURED else _PLAIN[asked.name]


def _shows(column: str, operator: str, value: float | str, by: str = "", typical: float = 1.0) -> Shows:
    return Shows((Bound(column, operator, value),), by, typical)


def _own(shows: Shows) -> Shows:
    """What differs too much from page to page for the template's drawing to tell."""
    return Shows(shows.bounds, shows.by, shows.typical, is_inherited=False)


def _amount(asked: Asked, noun: str) -> str:
    return f"{_WORDING[asked.operator]}{asked.number} {noun}{'s' * (asked.number != 1)}"


def _columns(asked: Asked) -> Look:
    how = _WORDING[asked.operator] or ("at least " if asked.number > 2 else "exactly ")
    sidebars = f"{how}{asked.number - 1} sidebars"
    guess = (
        "without sidebars" if (asked.operator, asked.number) == ("=", 1) else sidebars if asked.number else ""
    )
    return Look(
        _amount(asked, "column"), _shows("columns", asked.operator, asked.number, "columns_strength"), guess
    )


def _grid(asked: Asked) -> Look:
    bounds = Bound("grid_columns", asked.operator, asked.number), Bound("grid_columns", ">", 0)
    return Look(f"{_amount(asked, 'card')} across", Shows(bounds, "grid_strength"), "with cards")


def _table(column: str, noun: str) -> Callable[[Asked], Look]:
    def look(asked: Asked) -> Look:
        bounds = Bound(column, asked.operator, asked.number), Bound(column, ">", 0)
        guess = (
            f"{_WORDING[asked.operator]}{asked.number} table rows" if noun == "row" else "with data tables"
        )
        return Look(f"a table of {_amount(asked, noun)}", _own(Shows(bounds, column, 20)), guess)

    return look


# What a drawing says of the traits that are otherwise counted in the HTML, where a search only asks for any.
ANY = {
    "sidebars": _shows("sidebar", "in", "left right both", "columns_strength"),
    "cards": _shows("grid_columns", ">", 0, "grid_strength"),
    "gallery_images": _shows("gallery_pictures", ">=", _GALLERY, "gallery_pictures", 12),
}
# And those that it counts better.
COUNTED = {"images": "shown_pictures", "gallery_images": "gallery_pictures"}
_MEASURED: dict[str, Callable[[Asked], Look]] = {
    "columns": _columns,
    "grid_columns": _grid,
    "table_rows": _table("table_rows", "row"),
    "table_columns": _table("table_columns", "column"),
    "background": lambda asked: Look(f"{asked.colour} background", _shows("colours", "starts", asked.colour)),
    "colour": lambda asked: Look(f"{asked.colour} among its colours", _shows("colours", "has", asked.colour)),
}
_PLAIN = {
    "dark": Look("dark", _shows("dark", "=", 1, "dark_strength"), "with dark markup"),
    "light": Look("light", _shows("dark", "=", 0, "-dark_strength"), "without dark markup"),
    "sidebar_left": Look(
        "sidebar on the left", _shows("sidebar", "in", "left both", "columns_strength"), "with sidebars"
    ),
    "sidebar_right": Look(
        "sidebar on the right", _shows("sidebar", "in", "right both", "columns_strength"), "with sidebars"
    ),
    "sidebar_both": Look(
        "sidebars on both sides", _shows("sidebar", "=", "both", "columns_strength"), "more than 1 sidebar"
    ),
    "sidebar_either": Look("has a sidebar", ANY["sidebars"], "with sidebars"),
    "sidebar_not_left": Look(
        "sidebar only on the right", _shows("sidebar", "=", "right", "columns_strength"), "with sidebars"
    ),
    "sidebar_not_right": Look(
        "sidebar only on the left", _shows("sidebar", "=", "left", "columns_strength"), "with sidebars"
    ),
    "gallery": Look("has gallery", ANY["gallery_images"], "with gallery"),
    "one_column": _columns(Asked("columns", number=1)),
    "several_columns": Look("several columns", _shows("columns", ">", 1, "columns", 2), "with sidebars"),
    "top_picture": Look(
        "large picture at the top", _shows("top_picture", "=", 1, "top_picture_strength"), "with images"
    ),
    "mostly_pictures": Look(
        "first screen is mostly pictures", _shows("picture_share", ">=", 0.5, "picture_share"), "image-heavy"
    ),
    "big_table": Look(
        f"a table of {_BIG_TABLE} rows or more",
        _own(_shows("table_rows", ">=", _BIG_TABLE, "table_rows", 30)),
        f"at least {_BIG_TABLE} table rows",
    ),
    "small_table": Look(
        f"a table of under {_BIG_TABLE} rows",
        _own(Shows((Bound("table_rows", "<", _BIG_TABLE), Bound("table_rows", ">", 0)), "-table_rows", 5)),
        "with data tables",
    ),
    "colourful": Look("colourful", _shows("hues", ">=", 3, "hues", 3)),
    "monochrome": Look(
        "monochrome", Shows((Bound("hues", "=", 0), Bound("picture_share", "<", 0.1)), "-picture_share")
    ),
    **{
        font: Look(f"{font} type", _shows("font", "=", font, "text_density", 0.1))
        for font in ("serif", "sans", "mono")
    },
    "dense": Look("dense", _shows("text_density", ">=", DENSE, "text_density", DENSE), "many links"),
    "airy": Look("airy", _shows("text_density", "<=", AIRY, "-picture_share", 0.2), "minimal"),
    "fixed_header": Look("fixed header", _shows("fixed_header", "=", 1)),
    "long_page": Look(
        f"{_LONG_PAGE} screens long or more",
        _own(_shows("screens", ">=", _LONG_PAGE, "screens", 10)),
        "at least 1500 words",
    ),
    "short_page": Look(
        f"at most {_SHORT_PAGE} screens long",
        _own(_shows("screens", "<=", _SHORT_PAGE, "-screens")),
        "at most 200 words",
    ),
}
