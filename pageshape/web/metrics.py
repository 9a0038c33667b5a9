"""Prometheus metrics."""

from collections.abc import Iterator, Mapping

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from pageshape.web.rendering import shared

router = APIRouter()


def _gauge(
    name: str, about: str, values: Mapping[str, float] | float | None, label: str = ""
) -> Iterator[str]:
    yield f"# HELP pageshape_{name} {about}\n# TYPE pageshape_{name} gauge\n"
    if isinstance(values, Mapping):
        for key, value in values.items():
            escaped = key.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            yield f'pageshape_{name}{{{label}="{escaped}"}} {value}\n'
    elif values is not None:
        yield f"pageshape_{name} {float(values)}\n"


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> str:
    """Gauges in the Prometheus text format."""
    with shared(request).reading() as db:
        now, trends = db.status(), db.trends()
    levels = {trend.category: trend.level for trend in trends if trend.level is not None}
    return "".join(
        [
            *_gauge("pages", "Stored pages by state.", now.states, "state"),
            *_gauge("category_pages", "Stored pages by category.", now.categories, "category"),
            *_gauge("sites", "Sites with a stored page.", now.sites),
            *_gauge(
                "frontier_urls",
                "URLs by when they are due.",
                {k: now.frontier[k] for k in ("due", "later")},
                "when",
            ),
            *_gauge("crawler_up", "Whether a crawler is running.", now.crawler["running"]),
            *_gauge("data_age_seconds", "Time since the newest capture.", now.age_seconds),
            *_gauge("drift_level", "Distance from the reference; 1 raises an event.", levels, "category"),
            *_gauge("open_events", "Drift events not yet accepted.", now.open_events),
            *_gauge("unsent_alerts", "Alerts still queued.", now.unsent_alerts),
        ]
    )
