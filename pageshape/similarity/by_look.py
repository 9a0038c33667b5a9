"""The drawn pages that look most like a page, or like a screenshot."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from pageshape.errors import InputError, NotFoundError, PageshapeError
from pageshape.features.visual import glance, vectors
from pageshape.features.visual.drawings import WIDTH
from pageshape.records import Hit
from pageshape.similarity.nearest import Narrowing, hits_of
from pageshape.store import looks, pages
from pageshape.store.connection import Store
from pageshape.store.looks import Look, LookVector, Outcome
from pageshape.store.pages import StoredPage

log = logging.getLogger("pageshape")
_PICTURES = (".png", ".jpg", ".jpeg", ".webp")
_FORMATS = ("PNG", "JPEG", "WEBP")
_MAX_PIXELS = 60_000_000
_LEAST_WIDTH = 200
# In a wider window than ours most pages stay as wide as they were, in its middle.
_MIDDLES = [WIDTH / window for window in (WIDTH, 1536, 1920)]
_AT_ONCE = 2000
_SAME_DESIGN = (
    0.8  # by the picture alone. Below that, a score does not tell that two pages share their columns
)
# What is lost for each trait that differs.
_TRAITS = {
    "dark": 0.2,
    "sidebar": 0.12,
    "columns": 0.08,
    "top_picture": 0.08,
    "grid_columns": 0.08,
    "font": 0.03,
}


@dataclass(frozen=True)
class Wanted:
    vectors: list[bytes]  # of each way to read it
    look: Look | None = None  # with the traits, which a bare picture does not have
    url: str = ""
    glanced: Mapping[str, int] = field(default_factory=dict)  # the traits that a bare picture seems to have


def is_picture(target: str | os.PathLike[str]) -> bool:
    name = os.fspath(target)
    return "://" not in name and name.lower().endswith(_PICTURES)


def of_picture(file: Path | IO[bytes], name: str) -> Wanted:
    """A screenshot of a page from its top, as wide as the window, without the browser's own bars."""
    try:
        from PIL import Image, UnidentifiedImageError
    except ImportError:
        raise PageshapeError(
            'screenshots need the `render` extra: in the checkout, pip install ".[render]"'
        ) from None
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > _MAX_PIXELS or image.width < _LEAST_WIDTH:
                raise InputError(name, f"{image.width} by {image.height} pixels is no size for a screenshot")
            return Wanted(
                [vectors.of_image(_middle(image, share)) for share in _MIDDLES], glanced=glance.traits(image)
            )
    except UnidentifiedImageError:
        raise InputError(name, "not a PNG, JPEG or WebP picture") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            name, (getattr(error, "strerror", None) or f"a damaged picture ({error})").lower()
        ) from None


def _middle(image: Any, share: float) -> Any:
    margin = round(image.width * (1 - share) / 2)
    return image.crop((margin, 0, image.width - margin, image.height))


def of_page(store: Store, url: str) -> Wanted:
    if (page := pages.final(store, url)) is None:
        raise NotFoundError(f"{url} is not a stored page; add it with `pageshape ingest --look`")
    if (look := looks.shown_for(store, page)) is None:
        raise NotFoundError(f"{url} has not been drawn; `pageshape look {url}` does that")
    if look.outcome != Outcome.DRAWN:
        raise NotFoundError(f"the look of {url} is not known: {look.problem}")
    if look.page != page.id:
        log.warning("%s has not been drawn, so %s of the same template stands for it", url, look.url)
    return Wanted([looks.vector(store, look.id)], look, page.url)


def similar(store: Store, wanted: Wanted, narrowing: Narrowing, limit: int) -> list[Hit]:
    """For a bare picture, all but the pages of its very design are `near`. One that shows no page has no hits."""
    scores: dict[int, float] = {}
    drawn = looks.vectors(store)
    while part := list(islice(drawn, _AT_ONCE)):
        scores.update(zip((row.page for row in part), _scores(wanted, part), strict=True))
    if not scores:
        raise NotFoundError("no page has been drawn yet; `pageshape look` does that")
    if not (wanted.look or wanted.glanced):
        return []
    least = 0 if wanted.look else _SAME_DESIGN
    return list(islice(hits_of(store, scores, narrowing, lambda row: row.url == wanted.url, least), limit))


def to_pages(store: Store, page: StoredPage, others: Sequence[int]) -> dict[int, float]:
    """For those of the others that have a drawing, or whose templates have; if the page has one too."""
    look = looks.shown_for(store, page)
    if look is None or look.outcome != Outcome.DRAWN or not (rows := looks.vectors_for(store, others)):
        return {}
    scores = _scores(Wanted([looks.vector(store, look.id)], look), rows)
    return dict(zip((row.shown_for for row in rows), scores, strict=True))


def _scores(wanted: Wanted, rows: Sequence[LookVector]) -> list[float]:
    others = [row.vector for row in rows]
    alike = np.max([vectors.similarities(vector, others) for vector in wanted.vectors], axis=0)
    if wanted.look:
        alike *= np.array([_agreement(wanted.look, row) for row in rows])
    for name, value in wanted.glanced.items():
        differs = np.array([min(3, row.traits[name]) != value for row in rows])
        alike *= np.where(differs & (alike < _SAME_DESIGN), 0.75, 1)
    return list(alike.tolist())


def _agreement(one: Look, other: LookVector) -> float:
    def differs(name: str) -> bool:
        ours, theirs = one.traits[name], other.traits[name]
        return bool(ours) != bool(theirs) if name == "grid_columns" else bool(ours != theirs)

    return 1 - sum(loss for name, loss in _TRAITS.items() if differs(name))
