"""Commands about what is stored: reading, reprocessing, deleting and copying it."""

from __future__ import annotations

import re
import sys
from pathlib import Path

import click

from pageshape.cli import terminal
from pageshape.cli.logs import with_logging
from pageshape.cli.options import POSITIVE, with_database, workers_option
from pageshape.cli.terminal import count, say, tally
from pageshape.database import Database
from pageshape.records import Deletion

# What a terminal would act on. A character reference means the same to a browser.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NAMED = 5  # sites or seeds


@click.command()
@click.argument("url")
@click.option("--before", type=POSITIVE, metavar="EVENT", help="The version before this event's change.")
@click.option("--after", type=POSITIVE, metavar="EVENT", help="The version after it.")
@click.option("--raw", is_flag=True, help="The bytes as they were served, in place of UTF-8 text.")
@with_database
def html(db: Database, url: str, before: int | None, after: int | None, raw: bool) -> None:
    """Print a stored page's kept HTML."""
    if raw and sys.stdout.isatty():
        raise click.UsageError("--raw may hold control characters; send it to a file or a pipe")
    if raw:
        data = db.html(url, before=before, after=after, raw=True)
    else:
        text = db.html(url, before=before, after=after)
        data = _CONTROLS.sub(lambda control: f"&#{ord(control[0])};", text).encode("utf-8", "replace")
    click.echo(data, nl=sys.stdout.isatty())


@click.command()
@click.option("--all", "everything", is_flag=True, help="Every page, outdated or not.")
@workers_option
@with_logging
@with_database
def reprocess(db: Database, everything: bool, workers: int | None) -> None:
    """Compute outdated features again from kept HTML, without fetching."""
    with terminal.live("Reprocessing…") as update:
        done = db.reprocess(
            all=everything,
            workers=workers,
            progress=lambda so_far: update(f"Reprocessing: {count(so_far.pages, 'page')}"),
        )
    if done.pages or done.failed or everything:
        say(f"Reprocessed {count(done.pages, 'page')}; {done.changed:,} changed category or state.")
    else:
        say("No page with kept HTML is outdated. Add --all to reprocess them anyway.")
    if done.failed:
        say(f"Could not read {count(done.failed, 'page')}.")
    if done.without_html:
        say(f"No HTML is kept of {count(done.without_html, 'page')}: `crawl --refresh` or `ingest` adds it.")
    terminal.note_outdated(db)
    sys.exit(int(done.failed > 0 and not done.pages))


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--site", metavar="SITE", help="All of this site, or of this host within a site.")
@click.option(
    "--older-than", metavar="TIME", help="Only pages last fetched before a date, or over 90d ago and so on."
)
@click.option("--keep-labels", is_flag=True, help="Leave your labels of these pages, each with its copy.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@with_database
def delete(
    db: Database,
    urls: tuple[str, ...],
    site: str | None,
    older_than: str | None,
    keep_labels: bool,
    yes: bool,
) -> None:
    """Remove pages and all that was derived from them, leaving no trace in the file."""

    def confirm(planned: Deletion) -> bool:
        _explain(planned, db, keep_labels)
        try:
            return yes or click.confirm("Delete them? This cannot be undone", err=True)
        except click.Abort:
            say()
            say("There was no answer. To delete without being asked, add --yes.")
            return False

    done = db.delete(*urls, site=site, older_than=older_than, keep_labels=keep_labels, confirm=confirm)
    if done is None:
        say("Nothing was deleted.")
        sys.exit(1)
    if not done.has_anything:
        say("No stored page fits, so nothing was deleted. No trace of earlier deletions is in the file.")
        return
    labels = f" and {count(sum(done.labels.values()), 'label')}" if done.labels and not keep_labels else ""
    say(
        f"Deleted {count(done.pages, 'page')}{labels}. The file is {terminal.size(done.freed_bytes)} smaller."
    )
    if not done.before:
        say(
            "That stays out of later crawls and ingests, until you name it as a seed or in `pageshape readmit`."
        )
    terminal.note_outdated(db)


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--site", metavar="SITE", help="This site, or this host within a site.")
@with_database
def readmit(db: Database, urls: tuple[str, ...], site: str | None) -> None:
    """Let deleted pages or a deleted site be stored again."""
    if not db.readmit(*urls, site=site):
        say("No deletion keeps that out.")
        sys.exit(1)
    say(
        "It will be stored when a crawl or an ingest next comes to it. To fetch it now, use `crawl --refresh`."
    )


def _explain(planned: Deletion, db: Database, keep_labels: bool) -> None:
    where = f" of {_some(planned.sites)}" if planned.sites else ""
    if planned.before:
        where += f", last fetched before {planned.before}"
    say(
        f"To be deleted from {db.path}: {count(planned.pages, 'page')}{where}, with HTML, history and events."
    )
    for url in planned.examples:
        say(f"  {url}")
    if planned.pages > len(planned.examples):
        say(f"  and {planned.pages - len(planned.examples):,} more")
    if planned.seeds:
        say(f"Seeds that go too: {_some(planned.seeds)}.")
        say("  A site that is left with no seed is no longer crawled; `seeds add URL` gives it another.")
    if planned.queued:
        say(f"Also {count(planned.queued, 'queued URL')}.")
    if not planned.labels:
        say("Labels: none of these pages has one.")
    elif keep_labels:
        say(f"Labels ({tally(planned.labels)}) stay, and each keeps its copy of the page.")
    else:
        say(f"Labels ({tally(planned.labels)}) go too, and the model forgets them. --keep-labels keeps them.")


def _some(names: list[str]) -> str:
    listed = ", ".join(names[:_NAMED])
    return listed if len(names) <= _NAMED else f"{listed} and {len(names) - _NAMED:,} more"


@click.command()
@click.argument("file", type=Path)
@with_database
def backup(db: Database, file: Path) -> None:
    """Copy the database to one file, also while a crawl runs."""
    db.backup(file)
    say(f"Wrote {file} ({terminal.size(file.stat().st_size)}).")


@click.command()
@click.argument("sources", nargs=-1, required=True, type=Path, metavar="DATABASE...")
@with_logging
@with_database
def merge(db: Database, sources: tuple[Path, ...]) -> None:
    """Add other databases to this one, such as the shards of a crawl."""
    with terminal.live("Merging…"):
        merged = db.merge(*sources)
    for one in merged:
        say(
            f"Added {count(one.pages, 'page')} and {count(one.labels, 'label')} from {one.source} to {db.path}."
        )
        if one.shared_sites:
            say(
                f"  Both had {_some(one.shared_sites)}. There, each page has both histories, and the newer state."
            )
        if one.left_out:
            say(f"  Left out {count(one.left_out, 'page')} that you had deleted from {db.path}.")


COMMANDS = [html, reprocess, delete, readmit, backup, merge]
