"""Commands about drift, alerts and the state of things."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Sequence

import click

from pageshape.cli.options import with_database, with_formats
from pageshape.cli.output import as_dict, emit, table
from pageshape.cli.terminal import count, safe, say, tally
from pageshape.database import Database
from pageshape.records import Change, Event, Receiver, Status, Trend
from pageshape.times import describe

NEW_EVENTS_STATUS = 3


def _sparkline(levels: Sequence[float]) -> str:
    return "".join("▁▂▃▄▅▆▇█"[min(int(level * 7), 7)] for level in levels[-24:])


def _period(text: str) -> tuple[str, str]:
    start, dots, end = text.partition("..")
    if not dots:
        raise click.BadParameter(f"{text!r} is not a period, such as 2025-01-01..2025-04-01")
    return start, end


def _age(status: Status) -> str:
    if status.age_seconds is None:
        return "No pages are stored yet."
    return f"The newest capture is from {status.newest_fetch}, {describe(status.age_seconds)} ago."


def print_events(found: Sequence[Event]) -> None:
    for event in found:
        dates = f"began {event.began_at}, detected {event.detected_at}"
        if event.accepted:
            dates += ", accepted"
        print(safe(f"#{event.id} {event.kind}: {event.site or event.category or 'several sites'} ({dates})"))
        width = shutil.get_terminal_size((100, 20)).columns - 1
        print(
            textwrap.fill(
                safe(event.summary),
                width,
                initial_indent="   ",
                subsequent_indent="   ",
                break_long_words=False,
                break_on_hyphens=False,
            )
        )


@click.command()
@click.option(
    "--since", metavar="TIME", help="Only events detected since a date, or within 7d, 12h and so on."
)
@click.option("--site", metavar="SITE", help="Only this site's events.")
@click.option(
    "--fail-on-new",
    is_flag=True,
    help="For cron: show only events not yet shown this way, and exit 3 if there are any.",
)
@click.option("--trends", is_flag=True, help="List each category's state in place of the events.")
@click.option(
    "--compare", nargs=2, metavar="FROM..TO FROM..TO", help="Compare two periods in place of listing events."
)
@click.option(
    "--accept", type=int, multiple=True, metavar="ID", help="Take an event's change as the new reference."
)
@with_formats
@with_database
def drift(
    db: Database,
    form: str,
    since: str | None,
    site: str | None,
    fail_on_new: bool,
    trends: bool,
    compare: tuple[str, str] | None,
    accept: tuple[int, ...],
) -> None:
    """Show what has changed: category profiles, the mix, redesigns, new layouts, outages."""
    for number in accept:
        db.accept(number)
        say(f"Accepted event {number}.")
    if accept:
        return
    if compare:
        emit(db.compare_periods(_period(compare[0]), _period(compare[1])), form, Change)
        return
    if form == "table" and not (fail_on_new or site):
        rows = [as_dict(trend) | {"trend": _sparkline(trend.levels)} for trend in db.trends()]
        table(rows, ["category", "state", "sites", "level", "trend"])
        print()
    elif trends:
        emit(db.trends(), form, Trend)
    if trends:
        return
    found = db.drift(since=since, site=site, new=fail_on_new)
    if form == "table":
        print_events(found)
    else:
        emit(found, form, Event)
    if not fail_on_new:
        print(
            f"{'' if found else 'No drift events. '}{_age(db.status())}",
            file=sys.stdout if form == "table" else sys.stderr,
        )
    sys.exit(NEW_EVENTS_STATUS if fail_on_new and found else 0)


@click.group()
def alerts() -> None:
    """Choose where drift events are sent."""


@alerts.command("add")
@click.argument("url")
@with_database
def add_receiver(db: Database, url: str) -> None:
    """Send future events to a JSON webhook, or to an Apprise URL."""
    db.add_receiver(url)


@alerts.command("remove")
@click.argument("receiver", metavar="ID")
@with_database
def remove_receiver(db: Database, receiver: str) -> None:
    """Stop sending to a receiver, and drop what is queued for it."""
    db.remove_receiver(receiver)


@alerts.command("list")
@with_formats
@with_database
def list_receivers(db: Database, form: str) -> None:
    """Show the receivers, and what is queued for each."""
    emit(db.receivers(), form, Receiver)


@alerts.command()
@with_database
def send(db: Database) -> None:
    """Try the queued alerts now."""
    sent, failed = db.send_alerts()
    say(f"Sent {count(sent, 'alert')}; {failed:,} still queued.")
    sys.exit(int(failed > 0))


@click.command()
@click.option("--site", metavar="SITE", help="Only this site.")
@click.option("--category", metavar="NAME", help="Only this category.")
@with_formats
@with_database
def export(db: Database, form: str, site: str | None, category: str | None) -> None:
    """List every page's latest record, failures included."""
    emit(
        db.export(site=site, category=category),
        form,
        "url site state category confidence title template fetched_at".split(),
    )


@click.command()
@with_formats
@with_database
def status(db: Database, form: str) -> None:
    """Show counts, the frontier, errors by host, and the age of the data."""
    now = db.status()
    if form != "table":
        emit([now], form, Status)
        return
    crawler, frontier = now.crawler, now.frontier
    alive = (
        f"running as process {crawler['pid']}, {crawler['pages_per_second']:g} pages a second,"
        f" last heard at {crawler['heartbeat_at']}"
        if crawler["running"]
        else "not running"
    )
    model = f"version {now.model_version}, {count(now.labels, 'label')} of yours"
    if now.outdated:
        model += f", {count(now.outdated, 'page')} to reclassify"
    events = count(now.open_events, "open event")
    if now.unsent_alerts:
        events += f", {count(now.unsent_alerts, 'unsent alert')}"
    upgrades = {"outdated, for `reprocess`": now.to_reprocess, "without kept HTML": now.without_html}
    lines = {
        "Pages": f"{now.pages:,} on {count(now.sites, 'site')}",
        "Categories": tally(now.categories),
        "Not pages": tally({state: n for state, n in now.states.items() if state != "ok"}),
        "Features": ", ".join(f"{count(pages, 'page')} {what}" for what, pages in upgrades.items() if pages),
        "Model": model,
        "Crawler": alive,
        "Frontier": f"{frontier['due']:,} due, {frontier['later']:,} later, from"
        f" {count(frontier['seeds'], 'seed')}",
        "Drift": events,
        "Data": _age(now),
    }
    for label, text in lines.items():
        if text:
            print(safe(f"{label + ':':12}{text}"))
    if now.errors:
        print()
        table(now.errors[:30], ["host", "state", "pages", "reason", "example"])


COMMANDS = [drift, alerts, export, status]
