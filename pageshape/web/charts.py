"""Geometry for the charts, in percent of their size, so that their text is as large on a phone as anywhere.

The templates draw them as SVG, which needs no script and so serves the report too.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pageshape.core.times import DAY, from_iso, to_iso
from pageshape.web import wording

Series = Sequence[tuple[str, float]]  # times, or days, with their values


class Tick(NamedTuple):
    place: float
    text: str


class Point(NamedTuple):
    x: float
    y: float  # from the top
    time: str
    value: float


def _moment(time: str) -> float:
    return from_iso(time if "T" in time else f"{time}T00:00:00Z")


class TimeAxis:
    """Spans some times. If they are all the same, that is its middle."""

    def __init__(self, times: Iterable[str]) -> None:
        given = list(times)
        self._start, self._end = _moment(min(given)), _moment(max(given))
        self._is_in_days = self._end - self._start >= 2 * DAY or "T" not in given[0]

    def place(self, time: str) -> float:
        length = self._end - self._start
        return round(100 * (_moment(time) - self._start) / length, 2) if length else 50.0

    @property
    def ticks(self) -> list[Tick]:
        start, end = to_iso(self._start), to_iso(self._end)
        times = [start, end]
        if self._end - self._start >= 14 * DAY:
            times.insert(1, to_iso(round((self._start + self._end) / 2 / DAY) * DAY))
        return [Tick(self.place(time), self._text(time)) for time in dict.fromkeys(times)]

    def _text(self, time: str) -> str:
        return wording.day(time) if self._is_in_days else f"{wording.day(time)} {time[11:16]}"


@dataclass(frozen=True)
class LineChart:
    axis: TimeAxis
    series: dict[str, list[Point]]
    steps: list[Tick]  # of the vertical axis
    threshold: float | None  # its place
    marks: list[Tick]  # moments on the time axis


def line_chart(
    series: Mapping[str, Series],
    threshold: float | None = None,
    marks: Sequence[tuple[str, str]] = (),
    top: float = 0,
) -> LineChart:
    """From zero to a round number that no value passes, nor `top`. `marks` are times, each with what happened then."""
    highest = (
        max([top, 1.1 * (threshold or 0), *(value for points in series.values() for _, value in points)]) or 1
    )
    step = _round_step(highest / 4)
    top = step * math.ceil(highest / step)
    axis = TimeAxis(time for points in (*series.values(), marks) for time, _ in points)

    def height(value: float) -> float:
        return round(100 * (1 - value / top), 2)

    return LineChart(
        axis,
        {
            name: [Point(axis.place(time), height(value), time, value) for time, value in sorted(points)]
            for name, points in series.items()
        },
        [Tick(height(n * step), f"{n * step:g}") for n in range(round(top / step) + 1)],
        None if threshold is None else height(threshold),
        [Tick(axis.place(time), f"{text}, {wording.day(time)}") for time, text in sorted(marks)],
    )


def _round_step(least: float) -> float:
    """
    >>> [_round_step(least) for least in (0.3, 1, 12)]
    [0.5, 1.0, 20.0]
    """
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def heat(matrix: Mapping[str, Mapping[str, float]]) -> dict[float, int]:
    """A step from 0 (farthest) to 5 (nearest) for each distance, by rank."""
    values = sorted({value for row in matrix.values() for value in row.values()}, reverse=True)
    return {value: 6 * place // len(values) for place, value in enumerate(values)}
