"""Routes for monitors: Prometheus metrics, and a health check."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from pageshape.core.metrics import health_answer, metric, of_status
from pageshape.web import openapi
from pageshape.web.shared import shared

router = APIRouter()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> str:
    """Gauges in the Prometheus text format."""
    with shared(request).reading() as db:
        now, trends = db.status(), db.trends()
    levels = {trend.category: trend.level for trend in trends if trend.level is not None}
    about = "Distance from the reference; 1 raises an event."
    return of_status(now) + metric("drift_level", about, levels, "category")


@router.get(
    "/healthz",
    response_class=PlainTextResponse,
    responses={503: openapi.text_answer("What is wrong, a line each.")},
)
def healthz(request: Request, max_age: str | None = None) -> PlainTextResponse:
    """Status 503, with the reasons, if the crawler is dead or the data is stale."""
    with shared(request).reading() as db:
        status, text = health_answer(db.check(max_age=max_age))
    return PlainTextResponse(text, status)
