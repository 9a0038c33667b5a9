"""Commands that search and compare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pageshape.cli.logs import safe
from pageshape.cli.options import POSITIVE, Weights, with_database, with_formats
from pageshape.cli.output import emit
from pageshape.cli.terminal import count, say
from pageshape.core import doubt, urls
from pageshape.database import Database
from pageshape.records import Distance, Hit, NeighbourScore, SiteHit

_MAIN_MEASURES = {
    "layout": "how their elements are arranged, up to 1",
    "content": "their words, up to 1",
    "tfda": "how much they use each tag, up to 10,000",
}


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--sites", is_flag=True, help="Rank whole sites.")
@click.option("--limit", type=POSITIVE, default=20, show_default=True, metavar="N", help="How many.")
@click.option("--near", is_flag=True, help="Go on with the near misses.")
@click.option("--sql", is_flag=True, help="Print the SQL in place of the results.")
@with_formats
@with_database
def search(
    db: Database, form: str, words: tuple[str, ...], sites: bool, limit: int, near: bool, sql: bool
) -> None:
    """Find pages by how they look, such as "like a newspaper but without video"."""
    results = db.search(" ".join(words), sites=sites, limit=limit, near=near)
    if results.reading:
        say(f"Read as: {' AND '.join(f'[{clause.text}]' for clause in results.reading)}")
    for note in results.notes:
        say(note)
    if sql:
        print("\n".join(map(safe, results.sql.split("\n"))) + ";")
        return
    hits: Sequence[Hit | SiteHit] = results.sites if sites else results.pages
    columns = ["site", "score", "pages", "why"] if sites else ["score", "url", "title", "why"]
    _show(hits, form, SiteHit if sites and form != "table" else columns, "near misses")
    if results.total and form == "table":
        shown = sum(not hit.near for hit in hits)
        total = f"{'About ' * results.is_estimate}{count(results.total, 'site' if sites else 'page')}"
        more = (
            ("; this is the first." if shown == 1 else f"; these are the first {shown:,}.")
            if shown < results.total
            else "." + " `--near` adds near misses." * (not near)
        )
        say(f"{total} {'matches' if results.total == 1 else 'match'}{more}")


def _worded(hit: Hit | SiteHit) -> Hit | SiteHit:
    return replace(hit, category=doubt.worded(hit.category, hit.unsure)) if isinstance(hit, Hit) else hit


def _show(hits: Sequence[Hit | SiteHit], form: str, columns: list[str] | type, line: str) -> None:
    """In a table, a line parts the matches from those that only come close."""
    matches, rest = [hit for hit in hits if not hit.near], [hit for hit in hits if hit.near]
    if form == "table":
        matches, rest = (list(map(_worded, part)) for part in (matches, rest))
    emit(matches if form == "table" else hits, form, columns)
    if rest and form == "table":
        print(f"{'-' * 20} {line} {'-' * 20}")
        emit(rest, form, columns)


@click.command()
@click.argument("target")
@click.option(
    "--by",
    type=click.Choice(["layout", "look", "content", "both"]),
    default="layout",
    show_default=True,
    help="What must be alike.",
)
@click.option(
    "--query", default="", metavar="WORDS", help="Favour pages that share these words with the target."
)
@click.option("--measure", metavar="M", help="Any one measure of `compare`, in place of --by.")
@click.option("--weights", type=Weights(), help="Your own mix of sources, in place of --by.")
@click.option("--where", default="", metavar="WORDS", help="Only pages that fit, as in `search`.")
@click.option("--one-per-site", is_flag=True, help="Only each site's nearest page.")
@click.option("--one-per-template", is_flag=True, help="Only each template's nearest page.")
@click.option("--other-sites", is_flag=True, help="Leave out the target's own site.")
@click.option("--limit", type=POSITIVE, default=10, show_default=True, metavar="N", help="How many.")
@with_formats
@with_database
def similar(db: Database, form: str, target: str, **options: Any) -> None:
    """Find the stored pages nearest to a page, or to a screenshot."""
    hits = db.similar(target, **options)
    if not hits:
        say("Nothing stored is alike.")
    elif hits[0].near:
        say("Nothing stored is really alike. These come nearest.")
    _show(hits, form, ["score", "url", "category", "title"], "not really alike")


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--measure", "measures", multiple=True, metavar="M", help="Only this one; repeatable.")
@click.option(
    "--weights",
    type=Weights(),
    help="For the formulas (len, lef, sum, ave, pmseq, depth), or sources to mix.",
)
@click.option("--query", default="", metavar="WORDS", help="Adds the query-sensitive measures.")
@click.option("--all", "everything", is_flag=True, help="Show every measure in the table.")
@with_formats
@with_database
def compare(db: Database, form: str, a: str, b: str, everything: bool, **options: Any) -> None:
    """Show the distance between two pages. Either may be category:NAME."""
    is_short = form == "table" and not (everything or any(options.values())) and "category:" not in f"{a} {b}"
    if is_short:
        options["measures"] = list(_MAIN_MEASURES)
    found = db.compare(a, b, **options)
    emit(
        [replace(one, note=_MAIN_MEASURES[one.measure]) for one in found] if is_short else found,
        form,
        Distance,
    )
    if is_short:
        say("0 means the same. `--all` adds the other measures.")
    if hosts := [
        one
        for one in (a, b)
        if not Path(one).exists() and (url := urls.from_user(one)) and urls.is_entry(url)
    ]:
        say(
            f"Only the front page of {' and of '.join(hosts)} was compared. `pageshape diff` compares whole hosts."
        )


@click.command()
@click.argument("manifest")
@click.option(
    "--weights",
    "mixes",
    type=Weights(),
    multiple=True,
    help="A mix to test; repeatable.  [default: each source]",
)
@click.option(
    "--size", type=POSITIVE, default=5, show_default=True, metavar="N", help="Neighbours of each page."
)
@with_formats
@with_database
def neighbours(
    db: Database, form: str, manifest: str, mixes: tuple[dict[str, float], ...], size: int
) -> None:
    """Run the nearest-neighbour test on pages labelled with their query."""
    from pageshape.operations.evaluate import neighbour_test

    emit(neighbour_test(manifest, mixes=mixes, neighbours=size), form, NeighbourScore)


COMMANDS = [search, similar, compare, neighbours]
