"""An overview, or the report of one site, as one HTML file that needs no server and loads nothing."""

from __future__ import annotations

from importlib import resources
from pathlib import Path
from typing import Any

from markupsafe import Markup

from pageshape.browsing.wireframe import KEY
from pageshape.database import Database
from pageshape.web import changes, findings, pictures
from pageshape.web.rendering import environment

_SITES, _TEMPLATES = 12, 100
_MOVED = 0.1  # the level from which a category gets a chart
_PICTURED = 50  # events, for the size of the file


def render_report(path: Path, site: str | None = None) -> str:
    with Database(path) as db, db.browse.snapshot():
        name, values = (
            ("report.html", _overview(db)) if site is None else ("site_report.html", _of_site(db, site))
        )
        return environment.get_template(name).render(
            values,
            style=Markup(resources.files(__package__).joinpath("static/style.css").read_text("utf-8")),
            wireframe_key=KEY,
            pictured=_PICTURED,
            names=db.browse.categories.names(),
            database=db.path.resolve(),
            standalone=True,
            read_only=True,
            here="",
        )


def _of_site(db: Database, name: str) -> dict[str, Any]:
    profile = db.site(name)
    audit, found = db.audit(profile.site), db.drift(site=profile.site)[::-1]
    period, has_revisits = db.browse.sites.history(profile.site)
    shown = profile.templates[:_TEMPLATES]
    examples = db.browse.sites.one_of_each_category(profile.site, profile.categories)
    drawn = [*(one.example for one in shown), *examples.values()]
    return {
        "profile": profile,
        "audit": audit,
        "period": period,
        "findings": findings.of_site(profile, audit, found, has_revisits) if profile.pages else [],
        "shown": shown,
        "examples": examples,
        "events": changes.event_views(db, (event.id for event in found), True, _PICTURED),
        "pictures": pictures.of_pages(db, drawn, True),
    }


def _overview(db: Database) -> dict[str, Any]:
    now, outlines = db.status(), db.browse.events.outlines()
    first, last = db.browse.events.period()
    examples = {hit.category: hit for hit in db.browse.categories.one_of_each()}
    largest = [row for row in db.browse.sites.listed("", "", "pages", _SITES) if row.pages]
    fronts = db.browse.sites.fronts(row.site for row in largest)
    events = changes.event_views(db, (row.id for row in outlines), True, _PICTURED)
    has_revisits = db.browse.events.has_revisits()
    real_sites = db.browse.sites.count_real()
    told = [view.event for view in events]
    return {
        "now": now,
        "period": (first, last),
        "findings": findings.overall(now, real_sites, (first, last), told, has_revisits)
        if first and last
        else [],
        "events": events,
        "lines": changes.time_lines(outlines),
        "trends": [one for one in changes.trend_views(db) if max(one.trend.levels[1:], default=0) >= _MOVED],
        "examples": examples,
        "largest": largest,
        "sites": real_sites,
        "fronts": fronts,
        "pictures": pictures.of_pages(db, [*(hit.url for hit in examples.values()), *fronts.values()], True),
    }
