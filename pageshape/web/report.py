"""An overview as one HTML file that needs no server and loads nothing."""

from __future__ import annotations

from importlib import resources
from pathlib import Path

from markupsafe import Markup

from pageshape.store import browsing, sites
from pageshape.store.browsing import EventFilter
from pageshape.web import changes, pictures, views, wireframe
from pageshape.web.connections import WebDatabase
from pageshape.web.rendering import environment
from pageshape.web.wording import findings

_SITES = 12
_PICTURED = 50  # events, for the size of the file


def render_report(path: Path) -> str:
    with WebDatabase(path) as db, db.store.snapshot():
        return _render(db)


def _render(db: WebDatabase) -> str:
    now, outlines = db.status(), browsing.event_outlines(db.store, EventFilter())
    first, last = browsing.capture_range(db.store)
    examples = {hit.category: hit for hit in views.one_of_each(db, 1)}
    largest = browsing.sites(db.store, "", "", "pages", _SITES)
    fronts = views.site_fronts(db, (row.site for row in largest))
    events = changes.event_views(db, (row.id for row in outlines), True, _PICTURED)
    has_revisits = browsing.has_revisits(db.store)
    real_sites = sites.count_real(db.store)
    return environment.get_template("report.html").render(
        style=Markup(resources.files(__package__).joinpath("static/style.css").read_text("utf-8")),
        now=now,
        period=(first, last),
        findings=findings(now, real_sites, (first, last), [view.event for view in events], has_revisits)
        if first and last
        else [],
        events=events,
        wireframe_key=wireframe.KEY,
        pictured=_PICTURED,
        lines=changes.time_lines(outlines),
        trends=changes.trend_views(db),
        names=views.category_names(db),
        examples=examples,
        largest=largest,
        fronts=fronts,
        pictures=pictures.of_pages(db, [*(hit.url for hit in examples.values()), *fronts.values()], True),
        database=db.path.resolve(),
        standalone=True,
        read_only=True,
        here="",
    )
