"""Geometry for the charts. The templates draw them, and escape their labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pageshape.times import from_iso


def positions(times: Sequence[str], among: Sequence[str], width: float) -> list[float]:
    """Where these times fall on an axis that spans `among`."""
    moments = [
        from_iso(time if "T" in time else f"{time}T00:00:00Z") for time in (*times, min(among), max(among))
    ]
    start, end = moments[-2:]
    return [
        round(width * ((moment - start) / (end - start) if end > start else 0.5), 1)
        for moment in moments[:-2]
    ]


def polyline(
    series: Sequence[tuple[str, float]], among: Sequence[str], width: float, height: float, top: float
) -> str:
    """The `points` of a line. A series with one time is drawn level across the chart."""
    xs = positions([time for time, _ in series], among, width)
    ys = [round(height * (1 - min(value / top, 1)), 1) for _, value in series]
    if xs[0] == xs[-1]:
        ys = ys * 2 if len(ys) == 1 else ys
        xs = [round(width * place / (len(ys) - 1), 1) for place in range(len(ys))]
    return " ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))


def heat(matrix: Mapping[str, Mapping[str, float]]) -> dict[float, int]:
    """A step from 0 (farthest) to 5 (nearest) for each distance, by rank."""
    values = sorted({value for row in matrix.values() for value in row.values()}, reverse=True)
    return {value: 6 * place // len(values) for place, value in enumerate(values)}
