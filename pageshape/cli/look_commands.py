"""Commands that draw pages, and show the drawings."""

from __future__ import annotations

import io
import sys
from pathlib import Path
from typing import Any

import click

from pageshape.cli import terminal
from pageshape.cli.logs import with_logging
from pageshape.cli.options import POSITIVE, cluster_option, with_database, with_formats, workers_option
from pageshape.cli.output import emit
from pageshape.cli.terminal import say, tally
from pageshape.core.files import replacing
from pageshape.database import Database
from pageshape.errors import PageshapeError
from pageshape.records import Box

_FORMATS = {".webp": "WEBP", ".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


@click.command()
@click.argument("targets", nargs=-1, metavar="[SITE|URL]...")
@click.option("--all", is_flag=True, help="Every page of the sites, and not one of each template.")
@click.option("--refresh", is_flag=True, help="Check the stylesheets of drawn pages for changes.")
@click.option(
    "--search", default="", metavar="WORDS", help="The pages that may match this, once they are drawn."
)
@click.option("--config", type=Path, metavar="FILE", help="A crawl's settings, for fetching stylesheets.")
@click.option("--delay", metavar="SECONDS", help="Between requests to a host.  [default: 1]")
@click.option("--user-agent", metavar="TEXT", help="How the crawler names itself.")
@workers_option
@cluster_option
@with_logging
@with_database
def look(db: Database, targets: tuple[str, ...], **options: Any) -> None:
    """Draw stored pages in Chromium: those named, or one of each template of a site or of all."""
    with terminal.live("Looking…") as update:
        summary = db.look(
            *targets, progress=lambda so_far: update(f"Looking: {tally(so_far.looked)}"), **options
        )
    terminal.show_findings(summary)
    if summary.interrupted:
        say("Stopped. Run it again to go on.")
    elif not (summary.looked or summary.notes or summary.unread):
        say(
            "Every template has its drawing. Add --all to draw every page, or --refresh to check the stylesheets."
        )
    terminal.fail_if_unread(summary)
    sys.exit(int(set(summary.looked) == {"failed"}))


@click.command()
@click.argument("url")
@click.argument("file", type=Path, default="screenshot.webp")
@click.option("--before", type=POSITIVE, metavar="EVENT", help="The drawing before this event's change.")
@click.option("--after", type=POSITIVE, metavar="EVENT", help="The drawing after it.")
@click.option("--boxes", is_flag=True, help="List its boxes, and write no file.")
@with_formats
@with_database
def screenshot(
    db: Database, form: str, url: str, file: Path, before: int | None, after: int | None, boxes: bool
) -> None:
    """Write a drawn page's screenshot to a WebP, PNG or JPEG file."""
    lists = boxes or form != "table"
    if not lists and file.suffix.lower() not in _FORMATS:
        raise click.UsageError(f"name the file {file.stem}.webp, .png or .jpg")
    shot = db.screenshot(url, before=before, after=after)
    if shot.inherited:
        say(f"This page has not been drawn. The picture is of {shot.url}, which has the same template.")
    if shot.unstyled:
        say("Its stylesheets could not be had, so this is not what a visitor sees.")
    if lists:
        emit(shot.boxes, form, Box)
        return
    with replacing(file) as draft:
        draft.write_bytes(_converted(shot.webp, _FORMATS[file.suffix.lower()]))
    say(f"Wrote {file}: the page as fetched at {shot.shows_at}.")


def _converted(webp: bytes, form: str) -> bytes:
    if form == "WEBP":
        return webp
    try:
        from PIL import Image
    except ImportError:
        raise PageshapeError(f"{form} needs the `render` extra; a .webp file does not") from None
    Image.open(io.BytesIO(webp)).convert("RGB").save(converted := io.BytesIO(), form)
    return converted.getvalue()


COMMANDS = [look, screenshot]
