"""Commands about the model."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import click

from pageshape.cli import terminal
from pageshape.cli.logs import safe
from pageshape.cli.options import POSITIVE, UNREAD, dry_run_option, with_database, with_formats
from pageshape.cli.output import as_dict, emit, table
from pageshape.cli.terminal import count, say
from pageshape.core import doubt
from pageshape.database import Database
from pageshape.records import Category, Classification, Evaluation, Status

_METHOD = click.Choice(["default", "tfda", "papers", "structure", "content", "tags"])


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@click.option(
    "--method", type=_METHOD, default="default", help="`tags`, `tfda` and `papers` use no learned terms."
)
@click.option("--explain", is_flag=True, help="Say why, in plain words.")
@with_formats
@with_database
def classify(db: Database, form: str, targets: tuple[str, ...], method: str, explain: bool) -> None:
    """Classify pages without storing them."""
    states = set()

    def results() -> Iterator[Classification]:
        for result in db.classify(*targets, method=method, explain=explain):
            states.add(result.state)
            yield result

    if explain and form == "table":
        for result in results():
            kind = doubt.worded(result.category, result.unsure)
            verdict = f"{kind} ({result.confidence:.0%})" if result.category else result.state
            print(safe(f"{result.url}: {verdict}"))
            print("".join(f"  {safe(line)}\n" for line in (result.explanation or result.detail).split("\n")))
    else:
        emit(results(), form, "url state category confidence unsure distance structure content".split())
    sys.exit(int(UNREAD.issuperset(states)))


@click.command()
@click.argument("name", required=False)
@click.option("--matrix", is_flag=True, help="Show the TFDA distance between every two categories.")
@with_formats
@with_database
def categories(db: Database, form: str, name: str | None, matrix: bool) -> None:
    """Show the categories, or one category's tag means, deviations and weights."""
    found = db.categories(name)
    if matrix:
        distances = db.category_distances()
        emit(
            ({"category": c.category, **distances[c.category]} for c in found), form, ["category", *distances]
        )
    elif form != "table":
        emit(found, form, Category)
    elif not found:
        say("No categories yet. Teach one with `pageshape learn CATEGORY PAGE`.")
    else:
        table(
            list(map(as_dict, found)),
            ["category", "stored", "unsure", "labelled", "self_assigned", "description"],
        )
        if name:
            tags = sorted(found[0].tags.items(), key=lambda item: -item[1]["mean"])
            print()
            table(
                [{"tag": tag, **values} for tag, values in tags if values["mean"] >= 0.01],
                ["tag", "mean", "deviation", "weight"],
            )


@click.group()
def category() -> None:
    """Rename, merge, remove or describe a category, or give it a synonym."""


@category.command()
@click.argument("old")
@click.argument("new")
@with_database
def rename(db: Database, old: str, new: str) -> None:
    """Give a category a new name."""
    db.rename_category(old, new)
    say(f"Renamed {old} to {new}.")
    terminal.note_outdated(db)


def _pages_displaced(before: Status, after: Status) -> int:
    """Count the pages that were in a category which has since gone."""
    return sum(pages for name, pages in before.categories.items() if name not in after.categories)


@category.command()
@click.argument("old")
@click.argument("into")
@with_database
def merge(db: Database, old: str, into: str) -> None:
    """Fold one category into another."""
    before = db.status()
    db.rename_category(old, into, merge=True)
    say(f"Merged {old} into {into}, with {count(_pages_displaced(before, db.status()), 'page')}.")
    terminal.note_outdated(db)


@category.command()
@click.argument("name")
@with_database
def remove(db: Database, name: str) -> None:
    """Remove a category and its labels."""
    before = db.status()
    db.remove_category(name)
    after = db.status()
    say(f"Removed {name}, with {count(before.labels - after.labels, 'label')} of yours.")
    if moved := _pages_displaced(before, after):
        say(f"{count(moved, 'page')} moved to the next nearest category.")
    terminal.note_outdated(db)


@category.command()
@click.argument("name")
@click.argument("words", nargs=-1, required=True)
@with_database
def describe(db: Database, name: str, words: tuple[str, ...]) -> None:
    """Say in one line what a category is. An empty line takes that back."""
    db.describe_category(name, " ".join(words))


@category.command()
@click.argument("name")
@click.argument("words", nargs=-1, required=True)
@click.option("--remove", "undo", is_flag=True, help="Take the synonym back.")
@with_database
def synonym(db: Database, name: str, words: tuple[str, ...], undo: bool) -> None:
    """Make `search` read WORDS as the category NAME."""
    db.set_synonym(" ".join(words), None if undo else name)


@click.group()
def model() -> None:
    """Export, import, rebuild or tune the model."""


@model.command("export")
@click.argument("file")
@with_database
def export_model(db: Database, file: str) -> None:
    """Write the model to a file."""
    db.export_model(file)
    say(f"Wrote {file}.")


@model.command("import")
@click.argument("file")
@dry_run_option
@with_database
def import_model(db: Database, file: str, dry_run: bool) -> None:
    """Use an exported model in place of the starter."""
    terminal.show_moves(db, db.import_model(file, dry_run=dry_run), dry_run)


@model.command()
@with_database
def rebuild(db: Database) -> None:
    """Build the model again from the labels."""
    db.rebuild_model()
    terminal.note_outdated(db)


@model.command()
@click.argument("value")
@with_database
def alpha(db: Database, value: str) -> None:
    """Pin the weight of structure from 0 to 1, or `auto` to learn it."""
    db.pin_alpha(None if value == "auto" else click.FLOAT(value))
    terminal.note_outdated(db)


@click.command()
@with_database
def reclassify(db: Database) -> None:
    """Bring stored pages up to date with the model, without fetching."""
    with terminal.live("Reclassifying…") as update:
        done = db.reclassify(progress=lambda pages: update(f"Reclassifying: {count(pages, 'page')}"))
    say(f"Reclassified {count(done, 'page')}.")


@click.command()
@click.argument("manifest")
@click.option(
    "--method", "methods", type=_METHOD, multiple=True, help="Repeatable.  [default: default, tfda, papers]"
)
@click.option(
    "--folds", type=click.IntRange(2), default=5, show_default=True, metavar="N", help="Groups of sites."
)
@click.option(
    "--passes", type=POSITIVE, default=3, show_default=True, metavar="N", help="1 is purely online."
)
@click.option("--hide-url", is_flag=True, help="Keep the URL from the model.")
@with_formats
@with_database
def evaluate(
    db: Database, form: str, manifest: str, methods: tuple[str, ...], folds: int, passes: int, hide_url: bool
) -> None:
    """Cross-validate by site on labelled pages, from an empty model."""
    from pageshape.operations import evaluate as measuring

    with terminal.live("Evaluating…") as update:
        results = measuring.evaluate(
            manifest,
            methods=methods or measuring.METHODS,
            folds=folds,
            passes=passes,
            hide_url=hide_url,
            progress=update,
        )
    first = results[0]
    if first.folds < folds:
        say(f"There are only {first.folds} sites, so there are {first.folds} folds.")
    if len(first.categories) == 1:
        say("Every page has the same label, so the scores say nothing.")
    emit(results, form, "method accuracy macro_f1 confident_accuracy calibration_error pages".split())
    if form == "table":
        _details(first)


def _details(result: Evaluation) -> None:
    print(f"\nBy category ({result.method}):")
    table(
        [{"category": name, **scores} for name, scores in result.categories.items()],
        ["category", "pages", "precision", "recall", "f1"],
    )
    print("\nConfusion (a row for each true label):")
    table([{"": name, **row} for name, row in result.confusion.items()], ["", *result.confusion])
    print("\nLearning curve (test, then train, a site at a time):")
    table(result.curve, ["pages", "accuracy"])


COMMANDS = [classify, categories, category, model, reclassify, evaluate]
