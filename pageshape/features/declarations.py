"""The types that numeric features are declared with. The declarations are in `traits` and `measures`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a search reads the declarations, and should not wait for numpy
    from pageshape.features.parsed import ParsedPage


class Transform(Enum):
    """How a measure is rescaled for the learner."""

    LOG = auto()  # log(1 + x), for counts
    SQRT = auto()  # 4 · √x, for shares from 0 to 1


@dataclass(frozen=True)
class Measure:
    """One number for each page, which the learner reads.

    Parameters
    ----------
    slot
        Its position in stored features. Take the next free one, and never change or reuse it.
    name
        Also the salt of its place in a model, so it is fixed too.
    meaning
        What it counts.
    compute
        Gives a number, 0 or more. Three decimals are kept.
    version
        The features version in which it was added or last changed. One above the highest so far
        makes every stored page outdated, so that it is reprocessed.
    """

    slot: int
    name: str
    meaning: str
    compute: Callable[[ParsedPage], Any]
    transform: Transform = Transform.LOG
    _: KW_ONLY
    version: int = 1


@dataclass(frozen=True, kw_only=True)
class Trait(Measure):
    """A measure that is also a column of the `pages` view, and that people can search by.

    Parameters
    ----------
    words
        What people call it in a search: phrases in the singular, separated by commas.
    noun
        What is counted, as a search echoes it. The default is the name.
    presence
        What a page with any "has", if that is not the noun.
    least
        The count from which a page has any.
    length
        The trait that "long" and "short" refer to, as in "long lists".
    mostly
        The quality that "mostly" turns it into, as in "mostly images".
    is_flag
        It is 0 or 1, so amounts do not apply.
    """

    words: str = ""
    noun: str = ""
    presence: str = ""
    least: int = 1
    length: str = ""
    mostly: str = ""
    is_flag: bool = False
