"""What a search can ask of a page."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class InCategory:
    """It ranks by the page's closeness."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Assigned:
    """The same, but all sure pages rank alike."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Bound:
    column: str
    operator: str  # or for words: "in" a list of them, "has" this one, "starts" with it
    value: float | str


@dataclass(frozen=True)
class HasTraits:
    """All bounds must hold. Pages rank by the first one's column."""

    bounds: tuple[Bound, ...]
    typical: float = 1.0


@dataclass(frozen=True)
class Shows:
    """Bounds on the look traits. A page's own drawing ranks first, then its template's, then a trusted `guess`."""

    bounds: tuple[Bound, ...]
    by: str = ""  # the column that ranks; after a minus sign, less is better
    typical: float = 1.0
    is_inherited: bool = True  # the template's drawing counts
    guess: Condition | None = None  # for pages with no drawing that counts
    is_negated: bool = False
    is_trusted: bool = False  # the guess makes a match; else it only orders the near misses


@dataclass(frozen=True)
class Undrawn:
    """It has no drawing that counts for this look."""

    look: Shows


@dataclass(frozen=True)
class Drawable:
    """It has its HTML and has not been tried, and no page of its template has lacked its stylesheets."""


@dataclass(frozen=True)
class IsUnsure:
    """Its category is only a guess."""


@dataclass(frozen=True)
class HasWords:
    words: tuple[str, ...]
    in_title: bool = False


@dataclass(frozen=True)
class InLanguage:
    code: str


@dataclass(frozen=True)
class InState:
    """Where this is required, pages need not be real."""

    states: tuple[str, ...]


@dataclass(frozen=True)
class OnSite:
    site: str


@dataclass(frozen=True)
class Since:
    time: str


@dataclass(frozen=True)
class Among:
    scores: tuple[tuple[int, float], ...]  # by page id
    least: float = 0.0  # a page that scores less is a near miss


@dataclass(frozen=True)
class Worth:
    condition: Condition
    share: float  # of its score


@dataclass(frozen=True)
class Not:
    condition: Condition


@dataclass(frozen=True)
class AnyOf:
    conditions: tuple[Condition, ...]


Filter = Assigned | InLanguage | InState | OnSite | Since | Undrawn | Drawable | IsUnsure  # these hardly rank
Condition = Filter | InCategory | HasTraits | Shows | HasWords | Among | Worth | Not | AnyOf


@dataclass(frozen=True)
class Request:
    """A page matches if all conditions hold. One that fails only some of the `wanted` is a near miss."""

    required: tuple[Condition, ...] = ()
    wanted: tuple[Condition, ...] = ()
    hints: tuple[str, ...] = ()  # words that raise the score of a page that has any
