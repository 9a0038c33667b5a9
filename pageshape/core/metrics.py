"""What monitors are answered: metrics in Prometheus's text format, and health."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pageshape.records import Status


def metric(name: str, about: str, values: Mapping[str, float] | float | None, label: str = "") -> str:
    """A counter if the name ends in `_total`, and else a gauge."""
    kind = "counter" if name.endswith("_total") else "gauge"
    lines = [f"# HELP pageshape_{name} {about}", f"# TYPE pageshape_{name} {kind}"]
    if isinstance(values, Mapping):
        for key, value in values.items():
            escaped = key.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            lines.append(f'pageshape_{name}{{{label}="{escaped}"}} {value}')
    elif values is not None:
        lines.append(f"pageshape_{name} {float(values)}")
    return "\n".join(lines) + "\n"


def of_status(now: Status) -> str:
    frontier = {when: now.frontier[when] for when in ("due", "later")}
    return "".join(
        [
            metric("pages", "Stored pages by state.", now.states, "state"),
            metric("category_pages", "Stored pages by category.", now.categories, "category"),
            metric("sites", "Sites with a stored page.", now.sites),
            metric("frontier_urls", "URLs by when they are due.", frontier, "when"),
            metric("crawler_up", "Whether a crawler is running.", now.crawler["running"]),
            metric("data_age_seconds", "Time since the newest capture.", now.age_seconds),
            metric("open_events", "Drift events that are not seen, accepted or ended.", now.open_events),
            metric("unsent_alerts", "Alerts still queued.", now.unsent_alerts),
        ]
    )


def health_answer(problems: Sequence[str]) -> tuple[int, str]:
    """The status and body of /healthz."""
    return 503 if problems else 200, "\n".join(problems or ["ok"]) + "\n"
