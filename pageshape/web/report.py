"""An overview as one HTML file that needs no server and loads nothing."""

from __future__ import annotations

from importlib import resources
from pathlib import Path

from markupsafe import Markup

from pageshape.browsing.wireframe import KEY
from pageshape.database import Database
from pageshape.web import changes, pictures
from pageshape.web.rendering import environment
from pageshape.web.wording import findings

_SITES = 12
_PICTURED = 50  # events, for the size of the file


def render_report(path: Path) -> str:
    with Database(path) as db, db.browse.snapshot():
        return _render(db)


def _render(db: Database) -> str:
    now, outlines = db.status(), db.browse.events.outlines()
    first, last = db.browse.events.period()
    examples = {hit.category: hit for hit in db.browse.categories.one_of_each()}
    largest = db.browse.sites.listed("", "", "pages", _SITES)
    fronts = db.browse.sites.fronts(row.site for row in largest)
    events = changes.event_views(db, (row.id for row in outlines), True, _PICTURED)
    has_revisits = db.browse.events.has_revisits()
    real_sites = db.browse.sites.count_real()
    return environment.get_template("report.html").render(
        style=Markup(resources.files(__package__).joinpath("static/style.css").read_text("utf-8")),
        now=now,
        period=(first, last),
        findings=findings(now, real_sites, (first, last), [view.event for view in events], has_revisits)
        if first and last
        else [],
        events=events,
        wireframe_key=KEY,
        pictured=_PICTURED,
        lines=changes.time_lines(outlines),
        trends=changes.trend_views(db),
        names=db.browse.categories.names(),
        examples=examples,
        largest=largest,
        fronts=fronts,
        pictures=pictures.of_pages(db, [*(hit.url for hit in examples.values()), *fronts.values()], True),
        database=db.path.resolve(),
        standalone=True,
        read_only=True,
        here="",
    )
