"""Drift as the screens and the report show it: events with their pictures, time lines, and each category's level."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pageshape.browsing import EventLine
from pageshape.browsing.events import OVERALL
from pageshape.core import urls
from pageshape.database import Database
from pageshape.records import Event, Template, Trend
from pageshape.web import charts, pictures

_LEAST_SHARE_MOVE = 0.02
_MIX_CHARTS = 7


@dataclass(frozen=True)
class EventView:
    event: Event
    pair: pictures.Pair | None
    pages: list[str]  # the stored ones that it names
    typical: dict[str, list[str]]  # stored pages "before" and "after", if those are other ones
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
        typical = event.details.get("typical", {}) if "examples" not in event.details else {}
        shares = _shares(event.details) if event.kind == "mix" else []
        views.append(EventView(event, pair, stored, typical, shares))
    return views


def _shares(details: dict[str, Any]) -> list[tuple[str, float, float]]:
    found = [(name, old, details["after"].get(name, 0)) for name, old in details.get("before", {}).items()]
    moved = [one for one in found if abs(one[2] - one[1]) >= _LEAST_SHARE_MOVE]
    return sorted(moved, key=lambda one: -abs(one[2] - one[1]))


def is_about(event: Event, template: Template) -> bool:
    """Return True if the event names the template, or is an outage of its whole host."""
    details = event.details
    parts = [
        details,
        details.get("selector", {}),
        *details.get("templates", ()),
        *details.get("examples", ()),
    ]
    named = {part["template"] for part in parts if part.get("template")}
    named |= {number for change in details.get("changes", ()) for number in change["templates"]}
    if event.kind in ("unavailable", "redesign") and not named:
        return event.host == urls.host_of(template.example, template.site)
    return not named.isdisjoint([template.template, *template.former_ids])


@dataclass(frozen=True)
class TimeLines:
    axis: charts.TimeAxis
    by_site: dict[str, list[EventLine]]  # by host, that with the newest event first


def time_lines(outlines: Sequence[EventLine]) -> TimeLines | None:
    by_site: dict[str, list[EventLine]] = {}
    for row in outlines:
        if row.site:
            by_site.setdefault(row.host or row.site, []).append(row)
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
        marks = [
            (at, f"event {number} {what}") for at, what, number in db.browse.events.marks(trend.category)
        ]
        views.append(TrendView(trend, charts.line_chart({"level": levels}, 1, marks) if levels else None))
    return views


@dataclass(frozen=True)
class MixView:
    """Each of the larger categories' shares of the sure pages, and the share of all pages that are unsure."""

    by_category: dict[str, charts.LineChart]
    unsure: charts.LineChart
    others: int  # categories


def mix_view(db: Database) -> MixView | None:
    """Return None unless pages were captured on several days."""
    rows = db.browse.events.category_mix()
    sure, unsure, sizes = Counter[str](), Counter[str](), Counter[str]()
    for row in rows:
        sure[row.day] += row.pages
        unsure[row.day] += row.unsure
    if len(days := list(+sure)) < 2:
        return None
    shares = {(row.category, row.day): 100 * row.pages / sure[row.day] for row in rows if row.pages}
    for (name, _), share in shares.items():
        sizes[name] = max(sizes[name], round(share * 100))
    marks = [(at, f"event {number} {what}") for at, what, number in db.browse.events.marks(OVERALL)]

    def chart(name: str, values: list[float]) -> charts.LineChart:
        return charts.line_chart(
            {name: list(zip(days, values, strict=True))}, marks=marks, top=max(shares.values())
        )

    names = [name for name, _ in sizes.most_common(_MIX_CHARTS)]
    guessed = [100 * unsure[day] / (sure[day] + unsure[day]) for day in days]
    by_name = {name: chart(name, [shares.get((name, day), 0) for day in days]) for name in names}
    return MixView(by_name, chart("unsure", guessed), len(sizes) - len(names))
