"""Commands that show pageshape at work: the demo, the web interface and the report."""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click

from pageshape.cli import terminal
from pageshape.cli.drift_commands import print_events
from pageshape.cli.logs import is_interactive, with_logging
from pageshape.cli.options import with_database
from pageshape.cli.output import emit
from pageshape.cli.terminal import count, say, tally
from pageshape.core.files import replacing
from pageshape.database import Database
from pageshape.errors import NotFoundError, PageshapeError
from pageshape.records import Summary

_DEMO_QUERIES = (
    "looks like a newspaper",
    "just a collection of links",
    "forum about tomatoes",
    "docs with code blocks",
)
_LOOK_QUERIES = ("dark with a sidebar on the left", "a big picture at the top")


@click.command()
@with_database
def demo(db: Database) -> None:
    """Crawl sample sites served on this machine, search them, and catch a redesign."""
    from pageshape.browsing.crawl import why_not_looking
    from pageshape.demo import SampleWeb, demo_database

    look = not why_not_looking()
    if not look:
        print(f"No page will be drawn. {why_not_looking()}\n")
    with demo_database(db) as own, SampleWeb() as web:

        def crawl(*seeds: str) -> Summary:
            with terminal.progress("Crawling") as progress:
                return own.crawl(*seeds, delay=0, refresh=True, look=look, progress=progress)

        print(f"1. Crawling {len(web.seeds)} sample sites on this machine")
        summary = crawl(*web.seeds)
        print(f"   {count(summary.pages, 'page')}: {tally(summary.categories)}")
        if look:
            print(f"   In Chromium, about one of each template: {tally(summary.looked) or 'none drawn'}")
        for note in summary.notes:
            print(f"   {note}")
        print("\n2. Searching by look")
        for query in (*_DEMO_QUERIES, *(_LOOK_QUERIES if look else ())):
            print(f'\n$ pageshape search "{query}"')
            emit(own.search(query, limit=3).pages, "table", ["score", "url", "title", "why"])
        print("\n3. The newspaper changes its layout, and is crawled twice more")
        if look:
            print("   The forum changes only its stylesheet")
        crawl(web.redesign(), *([web.restyle()] if look else []))
        crawl(web.redesign())
        print("\n$ pageshape drift")
        print_events(own.drift())
        print(f"\nTo see the results in a browser: pageshape serve --db {shlex.quote(str(own.path))}")


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8377,
    show_default=True,
    metavar="N",
    help="0 picks a free one.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other address needs a token.")
@click.option("--token", envvar="PAGESHAPE_TOKEN", help="Require this secret.  [default: $PAGESHAPE_TOKEN]")
@click.option("--read-only", is_flag=True, help="Refuse every change.")
@click.option(
    "--public-url",
    metavar="URL",
    help="The address that others use, for the links in alerts. Beyond loopback it needs --token.",
)
@click.option("--allow-private", is_flag=True, help="Beyond loopback too, take private addresses as seeds.")
@click.option("--config", type=Path, metavar="FILE", help="Settings in TOML for the crawls that it starts.")
@with_logging
@with_database
def serve(db: Database, port: int, host: str, token: str | None, read_only: bool, **options: Any) -> None:
    """Open the web interface."""
    from pageshape.web.server import run

    def announce(url: str) -> None:
        say(f"Serving {db.path} at {url} (Ctrl-C stops it)")
        if token and is_interactive():  # a log is kept, and read by others
            click.echo(f"This link signs you in: {url}?{urlencode({'token': token})}", err=True)

    # click takes an empty variable for none, which would leave the server open.
    token = os.environ.get("PAGESHAPE_TOKEN") if token is None else token
    run(db, host, port, token, read_only, announce, **options)


@click.command()
@click.argument("file", type=Path, default="report.html")
@click.option("--site", metavar="SITE", help="Report on this site: its designs, broken links and outliers.")
@with_database
def report(db: Database, file: Path, site: str | None) -> None:
    """Write an overview, or the report of one site, as one self-contained HTML file."""
    from pageshape.web.report import render_report

    if file.suffix.lower() not in (".html", ".htm"):
        if file.is_file():
            raise PageshapeError(f"{file} exists and is not an HTML file; name another")
        with suppress(NotFoundError):
            if site is None and (found := db.templates(str(file))):
                raise click.UsageError(
                    f"{file} would be the file to write; for that site, add --site {found[0].site}"
                )
    html = render_report(db.path, site)
    with replacing(file) as draft:
        draft.write_text(html, encoding="utf-8")
    say(f"Wrote {file}.")


COMMANDS = [demo, serve, report]
