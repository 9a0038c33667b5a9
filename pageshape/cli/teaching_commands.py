"""Commands about the user's labels."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

import click

from pageshape.cli import terminal
from pageshape.cli.logs import is_interactive, log, safe
from pageshape.cli.options import dry_run_option, with_database, with_formats
from pageshape.cli.output import emit
from pageshape.cli.terminal import count, say, tally
from pageshape.database import Database
from pageshape.records import Group, Summary

_EXAMPLES_SHOWN = 4


@click.command()
@click.argument("arguments", nargs=-1, metavar="[CATEGORY TARGET...]")
@click.option("--from", "manifest", metavar="MANIFEST", help="Take pages and labels from a CSV file.")
@click.option(
    "--pattern", metavar="PATTERN", help="Label the stored pages whose URLs match, as 'example.com/help/*'."
)
@click.option(
    "--group", type=int, metavar="ID", help="Label one of the groups that `pageshape groups` lists."
)
@click.option("--template", is_flag=True, help="Label each page's whole template, whatever its pages hold.")
@click.option("--only-page", is_flag=True, help="Let the labels reach no other page.")
@dry_run_option
@with_database
def learn(
    db: Database,
    arguments: tuple[str, ...],
    manifest: str | None,
    pattern: str | None,
    group: int | None,
    template: bool,
    only_page: bool,
    dry_run: bool,
) -> None:
    """Teach or correct the model. A new name makes a new category."""
    has_pages = len(arguments) > 1 or pattern is not None or group is not None
    if not (manifest and not (arguments or has_pages)) and not (arguments and has_pages and not manifest):
        raise click.UsageError(
            "give a CATEGORY and at least one TARGET, --pattern or --group; or --from MANIFEST"
        )
    if template and only_page:
        raise click.UsageError("choose one of --template and --only-page")
    reach = "template" if template else "page" if only_page else "similar"
    teach: Callable[..., Summary]
    if manifest:
        teach = partial(db.learn_from, manifest)
    else:
        teach = partial(db.learn, _category(db, arguments[0]), *arguments[1:], pattern=pattern, group=group)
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
    if reach == "similar" and sum(move.pages for move in summary.moves) > summary.pages:
        say("If some of those are wrong, label one of them too, or give these labels again with --only-page.")
    terminal.fail_if_unread(summary)


def _category(db: Database, name: str) -> str:
    """On a terminal, offer the categories that a search already reads a new name as."""
    meant = db.categories_meant(name) if sys.stdin.isatty() and is_interactive() else []
    if not meant:
        return name
    question = f"Search reads {name!r} as {' or '.join(meant)}. Use that, or make the new category?"
    return str(click.prompt(safe(question), meant[0], type=click.Choice([*meant, name]), err=True))


@click.command()
@with_formats
@with_database
def groups(db: Database, form: str) -> None:
    """List the groups of like pages that fit no category."""
    found = db.groups()
    if form != "table":
        emit(found, form, Group)
        return
    for one in found:
        where = one.sites[0] if len(one.sites) == 1 else count(len(one.sites), "site")
        print(safe(f"Group {one.group}: {count(one.pages, 'page')} on {where}. {', '.join(one.words)}"))
        print("".join(f"  {safe(url)}\n" for url in one.examples[:_EXAMPLES_SHOWN]), end="")
    hint = f" To name one: `pageshape learn NAME --group {found[0].group}`." if found else ""
    say(f"{count(len(found), 'group')} of like pages that fit no category.{hint}")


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
@click.option("--pattern", is_flag=True, help="Each TARGET is a pattern of URLs, as for `learn`.")
@with_database
def forget(db: Database, targets: tuple[str, ...], pattern: bool) -> None:
    """Take labels back, leaving no trace of them in the model."""
    forgotten = sum(db.forget(pattern=one) for one in targets) if pattern else db.forget(*targets)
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


COMMANDS = [learn, labels, forget, suggest, groups]
