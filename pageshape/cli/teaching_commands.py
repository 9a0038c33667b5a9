"""Commands about the user's labels."""

from __future__ import annotations

import sys
from functools import partial

import click

from pageshape.cli import terminal
from pageshape.cli.logs import log
from pageshape.cli.options import dry_run_option, with_database, with_formats
from pageshape.cli.output import emit
from pageshape.cli.terminal import count, say, tally
from pageshape.database import Database


@click.command()
@click.argument("arguments", nargs=-1, metavar="[CATEGORY TARGET...]")
@click.option("--from", "manifest", metavar="MANIFEST", help="Take pages and labels from a CSV file.")
@click.option("--template", is_flag=True, help="Label each page's whole template, whatever its pages hold.")
@click.option("--only-page", is_flag=True, help="Let the labels reach no other page.")
@dry_run_option
@with_database
def learn(
    db: Database,
    arguments: tuple[str, ...],
    manifest: str | None,
    template: bool,
    only_page: bool,
    dry_run: bool,
) -> None:
    """Teach or correct the model. A new name makes a new category."""
    if len(arguments) == 1 or bool(arguments) == bool(manifest):
        raise click.UsageError("give a CATEGORY and at least one TARGET, or --from MANIFEST")
    if template and only_page:
        raise click.UsageError("choose one of --template and --only-page")
    reach = "template" if template else "page" if only_page else "similar"
    teach = partial(db.learn_from, manifest) if manifest else partial(db.learn, *arguments)
    with terminal.progress("Learning") as progress:
        summary = teach(progress=progress, reach=reach, dry_run=dry_run)
    for note in summary.notes:
        log.warning("%s", note)
    say(
        f"{'Would learn' if dry_run else 'Learned'} {count(summary.pages, 'page')}: {tally(summary.categories)}."
    )
    if summary.skipped:
        say(f"Skipped {sum(summary.skipped.values()):,}: {tally(summary.skipped)}.")
    terminal.show_moves(db, summary.moves, dry_run)
    terminal.fail_if_unread(summary)


@click.command()
@click.argument("category", required=False)
@with_formats
@with_database
def labels(db: Database, form: str, category: str | None) -> None:
    """List your labels, the newest first."""
    found = db.labels(category)
    emit(found, form, ["url", "category", "reach", "taught_at", "template", "title"])
    if not found and form == "table":
        say("No labels yet. `pageshape suggest` lists the pages most worth one.")


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@with_database
def forget(db: Database, targets: tuple[str, ...]) -> None:
    """Take labels back, leaving no trace of them in the model."""
    forgotten = db.forget(*targets)
    say(f"Forgot {count(forgotten, 'label')}.")
    terminal.note_outdated(db)
    sys.exit(int(not forgotten))


@click.command()
@click.option(
    "--limit", type=click.IntRange(1, 5000), default=10, show_default=True, metavar="N", help="How many."
)
@with_formats
@with_database
def suggest(db: Database, form: str, limit: int) -> None:
    """List the pages most worth labelling."""
    emit(db.suggest(limit=limit), form, ["url", "category", "confidence", "unsure", "template", "title"])


COMMANDS = [learn, labels, forget, suggest]
