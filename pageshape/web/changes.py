"""Drift as the screens and the report show it: events with their pictures, time lines, and each category's level."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pageshape.browsing import EventLine
from pageshape.browsing.events import OVERALL
from pageshape.database import Database
from pageshape.records import Event, Trend
from pageshape.web import charts, pictures

_LEAST_SHARE_MOVE = 0.02


@dataclass(frozen=True)
class EventView:
    event: Event
    pair: pictures.Pair | None
    pages: list[str]  # the stored ones that it names
    shares: list[tuple[str, float, float]]  # the categories whose share moved, with that before and after


def event_views(
    db: Database, numbers: Iterable[int], embedded: bool = False, pictured: int = 100
) -> list[EventView]:
    """Return these events as they are shown. The first `pictured` that can have pictures get them."""
    views = []
    for event in filter(None, (db.browse.events.get(number) for number in numbers)):
        stored = db.browse.events.stored_pages(event)
        pair = pictures.before_and_after(db, event, embedded) if pictured else None
        pictured -= bool(pair)
        views.append(EventView(event, pair, stored, _shares(event.details) if event.kind == "mix" else []))
    return views


def _shares(details: dict[str, Any]) -> list[tuple[str, float, float]]:
    found = [(name, old, details["after"].get(name, 0)) for name, old in details.get("before", {}).items()]
    moved = [one for one in found if abs(one[2] - one[1]) >= _LEAST_SHARE_MOVE]
    return sorted(moved, key=lambda one: -abs(one[2] - one[1]))


def templates_of(event: Event) -> set[int]:
    details = event.details
    parts = [
        details,
        details.get("selector", {}),
        *details.get("templates", ()),
        *details.get("examples", ()),
    ]
    return {part["template"] for part in parts if part.get("template")}


@dataclass(frozen=True)
class TimeLines:
    axis: charts.TimeAxis
    by_site: dict[str, list[EventLine]]  # the site with the newest event first


def time_lines(outlines: Sequence[EventLine]) -> TimeLines | None:
    by_site: dict[str, list[EventLine]] = {}
    for row in outlines:
        if row.site:
            by_site.setdefault(row.site, []).append(row)
    times = [at for rows in by_site.values() for row in rows for at in (row.began_at, row.detected_at)]
    return TimeLines(charts.TimeAxis(times), by_site) if times else None


@dataclass(frozen=True)
class TrendView:
    trend: Trend
    chart: charts.LineChart | None  # None until it has been measured

    @property
    def is_overall(self) -> bool:
        return self.trend.category == OVERALL


def trend_views(db: Database) -> list[TrendView]:
    """Return each category's drift with its chart, the highest level first."""
    views = []
    for trend in sorted(db.trends(), key=lambda one: -(one.level or 0)):
        levels = db.browse.events.levels(trend.category)
        views.append(TrendView(trend, charts.line_chart({"level": levels}, threshold=1) if levels else None))
    return views
