"""Commands that give what the templates know: pages' data, and what differs between two hosts or dates."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from itertools import chain, groupby

import click

from pageshape.cli.drift_commands import NEW_EVENTS_STATUS
from pageshape.cli.logs import safe
from pageshape.cli.options import with_database, with_formats
from pageshape.cli.output import emit, table
from pageshape.cli.terminal import count, say
from pageshape.database import Database
from pageshape.records import Difference

_HEADINGS = {
    "missing": "Missing",
    "gutted": "Lost most of their text",
    "noindex": "Now noindex",
    "title": "Lost their title",
    "part": "Lost their {what}",
    "renamed": "Renamed {what} to {after}",
    "removed": "No longer have {what}",
    "kind": "Changed in kind",
    "look": "Changed in look",
    "moved": "Moved, {what}",
    "unchecked": "Not crawled on {what}",
    "new": "New",
}
_PARTS = {
    "record": "list of items",
    "link": "items' links",
    "main": "main text",
    "next": "link to the next page",
}
_PATHS_SHOWN = 10
_TEXT_SHOWN = 60  # characters


@click.command()
@click.argument("site", required=False)
@click.option("--template", metavar="ID|NAME", help="Only this template's pages.")
@click.option("--records", is_flag=True, help="A row for each record of a listing.")
@with_formats
@with_database
def scrape(db: Database, form: str, site: str | None, template: str | None, records: bool) -> None:
    """Give each stored page's title, date, author, price and text, from its kept HTML."""
    from pageshape.templates.scraping import PAGE_COLUMNS, RECORD_COLUMNS

    rows = db.scrape(site, template=template, records=records)
    if (first := next(rows, None)) is None:
        hint = "If a page has some, name them with `pageshape selectors add CSS --name record`."
        say(f"No listing with records is stored there. {hint}" if records else "No pages are stored there.")
        emit([], form, RECORD_COLUMNS if records else PAGE_COLUMNS)
    elif form == "table":
        _print_rows(chain([first], rows))
    else:
        emit(chain([first], rows), form, list(first))


def _print_rows(rows: Iterable[dict[str, object]]) -> None:
    """Show the start of each text, and leave out the columns that are empty."""
    shown = [{name: _short(name, value) for name, value in row.items()} for row in rows]
    table(shown, [name for name in shown[0] if any(row[name] is not None for row in shown)])
    say(f"{count(len(shown), 'row')}. Add --csv or --json for the whole text.")


def _short(name: str, value: object) -> object:
    if isinstance(value, float):
        return f"{value:,.2f}"
    if (
        isinstance(value, str)
        and name not in ("url", "link")
        and len(value := " ".join(value.split())) > _TEXT_SHOWN
    ):
        return f"{value[:_TEXT_SHOWN]}…"
    return value


@click.command()
@click.argument("a")
@click.argument("b")
@click.option(
    "--ignore",
    multiple=True,
    type=click.Choice(list(_HEADINGS), case_sensitive=False),
    help="Leave out one sort of change; repeatable.",
)
@click.option(
    "--fail", is_flag=True, help=f"Exit with status {NEW_EVENTS_STATUS} if anything differs but new pages."
)
@with_formats
@with_database
def diff(db: Database, form: str, a: str, b: str, ignore: tuple[str, ...], fail: bool) -> None:
    """Show how B differs from A, page by page. Each is a host, or one at a date: example.com@2025-03-01."""
    found = db.diff(a, b)
    rows = [one for one in found.differences if one.change not in ignore]
    if form == "table":
        _print_differences(rows)
    else:
        emit(rows, form, Difference)
    differing = len({one.path for one in rows})
    outcome = (
        f"{count(differing, 'page')} {'differs' if differing == 1 else 'differ'}"
        if rows
        else "No differences"
    )
    say(
        f"From {found.first} to {found.second}: compared {count(found.compared, 'page')} that both have. {outcome}."
    )
    for note in found.notes:
        say(note)
    sys.exit(NEW_EVENTS_STATUS if fail and any(one.change != "new" for one in rows) else 0)


def _print_differences(rows: Sequence[Difference]) -> None:
    def heading(row: Difference) -> str:
        return _HEADINGS[row.change].format(
            what=_PARTS.get(row.what, row.what) if row.change == "part" else row.what, after=row.after
        )

    order = list(dict.fromkeys(map(heading, rows)))
    for text, group in groupby(sorted(rows, key=lambda one: order.index(heading(one))), heading):
        own = list(group)
        templates = list(dict.fromkeys(one.template for one in own if one.template))
        named = ", ".join([*templates[:4], *(["…"] if templates[4:] else [])])
        print(safe(f"{text}: {count(len(own), 'page')}{f' ({named})' if named else ''}"))
        shown = own[: 3 if own[0].change in ("renamed", "removed") else _PATHS_SHOWN]
        for one in shown:
            print(safe(f"  {one.path}  {_detail(one)}".rstrip()))
        print(f"  and {len(own) - len(shown):,} more; --csv lists them all\n" if own[len(shown) :] else "")


def _detail(row: Difference) -> str:
    before, after = (_short("", one) for one in (row.before, row.after))
    match row.change:
        case "renamed" | "noindex":
            return ""
        case "removed":
            return f"“{before}”" if before else ""
        case "missing" | "look" | "new" | "unchecked":
            return row.after
        case "moved":
            return f"→ {row.after}"
        case "title":
            return f"“{before}” → “{after}”"
    return f"{before} → {after}"


COMMANDS = [scrape, diff]
