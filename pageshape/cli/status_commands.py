"""Commands that show what a database holds, and whether all is well."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from pageshape.cli import terminal
from pageshape.cli.logs import safe
from pageshape.cli.options import with_database, with_formats
from pageshape.cli.output import emit, table, write_parquet
from pageshape.cli.terminal import count, say, tally
from pageshape.database import Database
from pageshape.records import Status

_SHOWN = "url site state category confidence unsure title template fetched_at".split()


@click.command()
@click.option("--site", metavar="SITE", help="Only this site.")
@click.option("--category", metavar="NAME", help="Only this category.")
@click.option("--template", metavar="ID|NAME", help="Only this template.")
@click.option("--parquet", type=Path, metavar="FILE", help="Write a Parquet file.")
@with_formats
@with_database
def export(
    db: Database,
    form: str,
    site: str | None,
    category: str | None,
    template: str | None,
    parquet: Path | None,
) -> None:
    """List every page's latest record, failures included."""
    if parquet and form != "table":
        raise click.UsageError("choose one of --json, --nl, --csv and --parquet")
    rows = db.rows(site=site, category=category, template=template)
    if parquet:
        say(f"Wrote {count(write_parquet(parquet, rows, db.columns()), 'row')} to {parquet}.")
    elif form == "table":
        table([{name: row[name] for name in _SHOWN} for row in rows], _SHOWN)
    else:
        emit(rows, form, list(db.columns()))


@click.command()
@click.option("--check", is_flag=True, help="Exit with 1 if the crawler is dead or the data stale.")
@click.option(
    "--max-age", metavar="TIME", help="Data is stale after this long; implies --check.  [default: 1d]"
)
@with_formats
@with_database
def status(db: Database, form: str, check: bool, max_age: str | None) -> None:
    """Show counts, the frontier, errors by host, and the age of the data."""
    if not check and max_age is None:
        _show_status(db, form)
        return
    problems = db.check(max_age=max_age)
    if form == "table":
        for line in problems or ["ok"]:
            print(safe(line))
    else:
        emit([{"ok": not problems, "problems": problems}], form, [])
    sys.exit(int(bool(problems)))


def _crawler(crawler: Mapping[str, Any]) -> str:
    if crawler["running"]:
        return (
            f"running as process {crawler['pid']}, {crawler['pages_per_second']:g} pages a second,"
            f" last heard at {crawler['heartbeat_at']}"
        )
    if crawler["died"]:
        return f"not running; it died after {crawler['heartbeat_at']}. `pageshape crawl` resumes"
    return "not running"


def _show_status(db: Database, form: str) -> None:
    now = db.status()
    if form != "table":
        emit([now], form, Status)
        return
    frontier = now.frontier
    model = f"version {now.model_version}, {count(now.labels, 'label')} of yours"
    if now.outdated:
        model += f", {count(now.outdated, 'page')} to reclassify"
    events = count(now.open_events, "open event")
    if now.unsent_alerts:
        events += f", {count(now.unsent_alerts, 'unsent alert')}"
    upgrades = {"outdated, for `reprocess`": now.to_reprocess, "without kept HTML": now.without_html}
    lines = {
        "Pages": f"{now.pages:,} on {count(now.sites, 'site')}",
        "Categories": terminal.categories(now.categories, now.unsure),
        "Not pages": tally({state: n for state, n in now.states.items() if state != "ok"}),
        "Features": ", ".join(f"{count(pages, 'page')} {what}" for what, pages in upgrades.items() if pages),
        "Looks": tally(now.looks),
        "Model": model,
        "Crawler": _crawler(now.crawler),
        "Shard": now.crawler["shard"],
        "Frontier": f"{frontier['due']:,} due, {frontier['later']:,} later, from"
        f" {count(frontier['seeds'], 'seed')}",
        "Drift": events,
        "Data": terminal.age(now),
    }
    for label, text in lines.items():
        if text:
            print(safe(f"{label + ':':12}{text}"))
    if now.errors:
        print()
        table(now.errors[:30], ["host", "state", "pages", "reason", "example"])


COMMANDS = [export, status]
