"""Commands about drift and alerts."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Sequence

import click

from pageshape.cli import terminal
from pageshape.cli.logs import safe
from pageshape.cli.options import with_database, with_formats
from pageshape.cli.output import as_dict, emit, table
from pageshape.cli.terminal import count, say
from pageshape.database import Database
from pageshape.records import Change, Event, Receiver, Trend

NEW_EVENTS_STATUS = 3


def _sparkline(levels: Sequence[float]) -> str:
    return "".join("▁▂▃▄▅▆▇█"[min(int(level * 7), 7)] for level in levels[-24:])


def _period(text: str) -> tuple[str, str]:
    start, dots, end = text.partition("..")
    if not dots:
        raise click.BadParameter(f"{text!r} is not a period, such as 2025-01-01..2025-04-01")
    return start, end


def print_events(found: Sequence[Event]) -> None:
    width = shutil.get_terminal_size((100, 20)).columns - 1
    for event in found:
        notes = [f"began {event.began_at}", f"detected {event.detected_at}"]
        if event.ended_at and event.kind != "recovered":
            notes.append(f"ended {event.ended_at}")
        notes += [name for name in ("seen", "accepted") if getattr(event, name)]
        about = event.host or event.site or (event.kind == "profile" and event.category) or "several sites"
        print(safe(f"#{event.id} {event.kind}, {event.severity}: {about} ({', '.join(notes)})"))
        untold = [
            one["summary"]
            for one in event.details.get("changes", [])
            if one["summary"][1:] not in event.summary
        ]
        for paragraph in (event.summary, *(f"Also: {one}" for one in untold), *_typical_pages(event)):
            for line in textwrap.wrap(
                safe(paragraph), width - 3, break_long_words=False, break_on_hyphens=False
            ):
                print(f"   {line}")
        example = (event.details.get("examples") or [{}])[0]
        if "moved_to" in example:
            print(safe(f"   now at {example['moved_to']}"))
        for side in ("before", "after"):
            if side in example:
                html = safe(example[side])
                print(f"   {side:7}{html if len(html) <= 2 * width else html[: 2 * width] + '…'}")


def _typical_pages(event: Event) -> list[str]:
    before, after = (event.details.get("typical", {}).get(side, []) for side in ("before", "after"))
    sides = (
        {"Typical pages": after} if before == after else {"Typical before": before, "Typical after": after}
    )
    return [f"{name}: {' '.join(found)}" for name, found in sides.items() if found]


def _mark(db: Database, accept: Sequence[int], seen: Sequence[int], undo: bool) -> None:
    for number in seen:
        db.mark_seen(number, undo=undo)
        say(f"Marked event {number} as {'not ' if undo else ''}seen.")
    for number in accept:
        before = db.trends()
        db.accept(number, undo=undo)
        say(
            f"Event {number} is no longer accepted."
            if undo
            else f"Accepted event {number}. To take that back, add --undo."
        )
        if not undo and any(one.id == number and one.ended_at for one in db.drift()):
            say("It had already ended, so no reference has changed.")
        for trend in db.trends():
            if trend.state == "collecting" and trend not in before:
                say(f"For {trend.category}, {trend.note}.")


@click.command()
@click.option(
    "--since", metavar="TIME", help="Only events detected since a date, or within 7d, 12h and so on."
)
@click.option("--site", metavar="SITE", help="Only this site's events, or this host's.")
@click.option(
    "--fail-on-new",
    is_flag=True,
    help="For cron: show only events of high severity not yet shown this way, and exit 3 if there are any.",
)
@click.option("--all", "everything", is_flag=True, help="With --fail-on-new: those of low severity too.")
@click.option("--trends", is_flag=True, help="List each category's state in place of the events.")
@click.option(
    "--compare", nargs=2, metavar="FROM..TO FROM..TO", help="Compare two periods in place of listing events."
)
@click.option(
    "--accept", type=int, multiple=True, metavar="ID", help="Take an event's change as the new reference."
)
@click.option(
    "--seen", type=int, multiple=True, metavar="ID", help="Mark an event as seen, and change nothing else."
)
@click.option("--undo", is_flag=True, help="With --accept or --seen: take that back.")
@with_formats
@with_database
def drift(
    db: Database,
    form: str,
    since: str | None,
    site: str | None,
    fail_on_new: bool,
    everything: bool,
    trends: bool,
    compare: tuple[str, str] | None,
    accept: tuple[int, ...],
    seen: tuple[int, ...],
    undo: bool,
) -> None:
    """Show what has changed: templates' parts, category profiles, the mix, redesigns, new layouts, outages."""
    if accept or seen:
        _mark(db, accept, seen, undo)
        return
    if undo:
        raise click.UsageError("say what to undo, as in --undo --accept 3")
    if compare:
        emit(db.compare_periods(_period(compare[0]), _period(compare[1])), form, Change)
        return
    if form == "table" and not (fail_on_new or site):
        rows = [as_dict(trend) | {"trend": _sparkline(trend.levels)} for trend in db.trends()]
        shown = [row for row in rows if trends or row["sites"] or row["levels"]] or rows
        table(shown, ["category", "state", "sites", "level", "trend", "note"])
        if len(shown) < len(rows):
            print(f"Categories with no site to judge by: {len(rows) - len(shown)}. --trends lists them.")
        print()
    elif trends:
        emit(db.trends(), form, Trend)
    if trends:
        return

    def show(found: list[Event]) -> None:
        if form == "table":
            print_events(found)
        else:
            emit(found, form, Event)
        sys.stdout.flush()

    found = db.drift(since=since, site=site, new=fail_on_new, everything=everything, show=show)
    if not fail_on_new:
        print(
            f"{'' if found else 'No drift events. '}{terminal.age(db.status())}",
            file=sys.stdout if form == "table" else sys.stderr,
        )
    sys.exit(NEW_EVENTS_STATUS if fail_on_new and found else 0)


@click.group()
def alerts() -> None:
    """Choose where drift events are sent."""


@alerts.command("add")
@click.argument("url")
@click.option("--all", "everything", is_flag=True, help="Send events of low severity too.")
@with_database
def add_receiver(db: Database, url: str, everything: bool) -> None:
    """Send future events to a JSON webhook, to the URL that a chat hands out, or to an Apprise URL."""
    db.add_receiver(url, everything=everything)
    say(
        f"It will get {'all events' if everything else 'events of high severity'}. `pageshape alerts test` tries it."
    )


@alerts.command("test")
@click.argument("receiver", type=int, required=False, metavar="[ID]")
@with_database
def test_receivers(db: Database, receiver: int | None) -> None:
    """Send a sample alert to one receiver, or to all."""
    tried = db.test_receivers(receiver)
    for one in tried:
        say(
            f"Receiver {one.id}, {one.address}: {f'failed ({one.problem})' if one.problem else 'it took the sample'}."
        )
    sys.exit(int(any(one.problem for one in tried)))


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


COMMANDS = [drift, alerts]
