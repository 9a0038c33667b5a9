"""The pages that stray from their template, by its means and deviations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pageshape.features.arrays import Floats
from pageshape.records import Outlier, Template
from pageshape.store import templates, whole_sites
from pageshape.store.connection import Store
from pageshape.templates.marks import MarkSource
from pageshape.templates.profile import Profile
from pageshape.templates.signatures import Signature

LEAST_PAGES = 4  # of a template, before anything is usual for it
_DEVIATIONS = 3.5
_LEAST_DEVIATION = 0.15  # of a count's logarithm, since pages that happen to agree prove no rule
_LESS, _MORE = 4, 20  # times the usual count
_NEARLY_EMPTY = 10  # words
_USUAL = 0.9  # the share of pages that have a mark of the design
_LACKED, _LEAST_LACKED = 0.3, 6  # of those marks: the share, and the number
_DESIGN = range(MarkSource.CLASS, MarkSource.SPINE + 1)  # outside the frame and authors' text
# By column: what it counts, with room for a plural, and the least usual number at which having far fewer tells.
_COUNTS = {
    "main_words": ("word{} of its own", 20),
    "links": ("link{}", 10),
    "images": ("picture{}", 4),
    "headings": ("heading{}", 3),
    "elements": ("HTML element{}", 40),
}


def of_templates(store: Store, found: Sequence[Template]) -> dict[int, Outlier]:
    """Return the outliers among these templates' pages, by page id, the furthest first.

    A page may be too bare to have joined its template. So those of a template that is too small to have a mean are
    measured against a larger one whose URLs have the same shape, but only for their words.
    """
    large = {one.template: one for one in found if one.pages >= LEAST_PAGES}
    guests: dict[int, list[Sequence[Any]]] = {}
    for one in found:
        hosts = [large[other] for other in one.overlaps if other in large]
        if one.template not in large and hosts:
            host = max(hosts, key=lambda other: other.pages).template
            guests.setdefault(host, []).extend(whole_sites.measured(store, one.template, list(_COUNTS)))
    strays = [pair for one in large for pair in _of_template(store, one, guests.get(one, []))]
    return dict(sorted(strays, key=lambda pair: (-pair[1].deviations, pair[1].url)))


def _of_template(store: Store, template: int, guests: list[Sequence[Any]]) -> Iterator[tuple[int, Outlier]]:
    own = whole_sites.measured(store, template, list(_COUNTS))
    if len(own) < LEAST_PAGES:
        return
    rows = [*own, *guests]
    counts = np.array([row[3:] for row in rows], dtype=float)  # NaN where an earlier release did not count
    mean, deviation = trimmed_moments(np.log1p(counts[: len(own)]))
    usual, distances = np.expm1(mean), (np.log1p(counts) - mean) / np.maximum(deviation, _LEAST_DEVIATION)
    has_less = (_LESS * counts <= usual) & (usual >= [least for _, least in _COUNTS.values()])
    has_more = counts >= _MORE * np.maximum(usual, 3)
    strays = (has_less | has_more) & (np.abs(distances) >= _DEVIATIONS)
    strays[:, 0] |= has_less[:, 0] & (counts[:, 0] < _NEARLY_EMPTY)  # however much the others vary
    strays[len(own) :, 1:] = False
    strays[len(own) :, 0] &= counts[len(own) :, 0] < _COUNTS["main_words"][1]
    lacked = _lacked_shares(store, template, [row[2] for row in own]) + [0.0] * len(guests)
    nouns = [noun for noun, _ in _COUNTS.values()]
    for place in np.flatnonzero(strays.any(axis=1) | (np.array(lacked) >= _LACKED)).tolist():
        columns = np.flatnonzero(strays[place])[:2].tolist()
        reasons = [
            f"{has:,.0f} {nouns[one].format('' if has == 1 else 's')} (usually {usual[one]:,.0f})"
            for one, has in zip(columns, counts[place, columns], strict=True)
        ]
        if lacked[place] >= _LACKED:
            reasons.append(f"lacks {lacked[place]:.0%} of the design's building blocks")
        furthest = np.abs(distances[place, columns]).max(initial=_DEVIATIONS)
        page, url = rows[place][:2]
        yield page, Outlier(url, template, "; ".join(reasons), round(float(furthest), 1))


def trimmed_moments(values: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and deviation, with the tenth at each end drawn in, so that outliers do not hide.

    >>> [one.round(1).tolist() for one in trimmed_moments(np.array([[0.0], [5], [6], [5], [6]]))]
    [[5.4], [0.5]]
    """
    ordered, known = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    ends, columns = np.ceil(known / 10).astype(int), np.arange(values.shape[1])
    drawn_in = np.ma.masked_invalid(
        np.clip(values, ordered[ends, columns], ordered[known - 1 - ends, columns])
    )
    mean = np.where(known >= LEAST_PAGES, drawn_in.mean(axis=0).filled(np.nan), np.nan)
    return mean, drawn_in.std(axis=0).filled(np.nan)


def _lacked_shares(store: Store, template: int, signatures: Sequence[bytes | None]) -> list[float]:
    """Return, for each page, the share that it lacks of the marks which nearly all the others have."""
    profile = (
        Profile.from_bytes(data)
        if (data := templates.profiles(store, [template]).get(template))
        else Profile()
    )
    marks, shares = profile.usual(_DESIGN)
    usual = set(
        marks[shares * profile.pages >= min(_USUAL * profile.pages, profile.pages - 1) - 1e-6].tolist()
    )
    lacking = (
        len(usual.difference(Signature.from_bytes(one).marks.tolist())) if one else 0 for one in signatures
    )
    return [number / len(usual) if number >= _LEAST_LACKED else 0.0 for number in lacking]
