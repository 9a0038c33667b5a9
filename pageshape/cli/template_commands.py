"""Commands about sites, their templates, and the selectors that are watched on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import click

from pageshape.cli import terminal
from pageshape.cli.logs import safe
from pageshape.cli.options import with_database, with_formats
from pageshape.cli.output import as_dict, emit, table
from pageshape.cli.terminal import count, say
from pageshape.core import doubt
from pageshape.database import Database
from pageshape.records import SiteProfile, Template, WatchedSelector

_NOTES_SHOWN = 3
_TRAITS_SHOWN = "words links images headings tables lists forms code_blocks cards".split()


@click.command()
@click.argument("site", required=False)
@click.option("--parts", is_flag=True, help="Show each one in full: its regex, examples and selectors.")
@click.option("--template", metavar="ID|NAME", help="Only this one, in full. A former id will do.")
@click.option(
    "--rename", metavar="NAME", help="Give that one a name of your own. An empty one takes it back."
)
@click.option("--spider", is_flag=True, help="Print a Scrapy spider for that one.")
@with_formats
@with_database
def templates(
    db: Database,
    form: str,
    site: str | None,
    parts: bool,
    template: str | None,
    rename: str | None,
    spider: bool,
) -> None:
    """Show each site's designs, with their URL patterns and the CSS selectors of their parts."""
    if rename is not None:
        if template is None:
            raise click.UsageError("say which to rename, as in --template 3 --rename news")
        renamed = db.rename_template(template, rename, site=site)
        say(f"Template {renamed.template} of {renamed.site} is now called {renamed.name}.")
        return
    found = db.templates(site) if template is None else [db.template(template, site=site)]
    if spider:
        if len(found) != 1:
            raise click.UsageError("say which the spider is for, as in --template product --spider")
        print(db.spider(found[0].template), end="")
        if found[0].note:
            say(found[0].note)
        return
    if form != "table":
        emit(found, form, Template)
    elif parts or template:
        for place, one in enumerate(found):
            print(end="\n" if place else "")
            _print_in_full(one)
    else:
        _print_table(found, with_site=site is None)
    noted = [one for one in found if one.note]
    shown = noted if parts else noted[:_NOTES_SHOWN]
    for one in shown:
        say(f"{one.name} (#{one.template}): {one.note}")
    if rest := len(noted) - len(shown):
        say(f"The same goes for {count(rest, 'more template')}.")
    hint = (
        " Add --parts for their selectors." if found and form == "table" and not (parts or template) else ""
    )
    say(f"{count(sum(one.pages for one in found), 'page')} in {count(len(found), 'template')}.{hint}")


def _print_table(found: Sequence[Template], with_site: bool) -> None:
    columns = [
        "template",
        *(["site"] if with_site else []),
        "name",
        "pages",
        "category",
        "pattern",
        "regex_f1",
        "example",
    ]
    table([as_dict(one) | {"category": doubt.of_template(one)} for one in found], columns)


def _print_in_full(one: Template) -> None:
    version = f", version {one.version} since {one.changed_at}" if one.changed_at else ""
    former = f" (formerly {', '.join(f'#{old}' for old in one.former_ids)})" if one.former_ids else ""
    kind = doubt.of_template(one) if one.unsure else f"mostly {one.category}"
    lines = [
        f"#{one.template} {one.name}{former}: {count(one.pages, 'page')} of {one.site}, {kind}{version}",
        f"Pattern   {one.pattern}",
        f"Regex     {one.regex}   (F1 {one.regex_f1:.2f})",
        *(f"{'' if place else 'Examples':10}{url}" for place, url in enumerate(one.examples)),
    ]
    print("\n".join(map(safe, lines)))
    rows = [
        {"part": role, **as_dict(part), "coverage": f"{part.coverage:.0%} of {part.pages:,}"}
        for role, part in one.parts.items()
    ]
    table(rows, ["part", "selector", "coverage", "sample"])
    if not rows:
        print(
            "Its parts are not known: its pages were stored by an earlier release. Fetch or ingest them again."
        )


@click.command()
@click.argument("name", metavar="SITE")
@with_formats
@with_database
def site(db: Database, form: str, name: str) -> None:
    """Show a site's categories, templates, traits and similar sites."""
    profile = db.site(name)
    if form != "table":
        emit([profile], form, SiteProfile)
        return
    traits = ", ".join(
        count(round(profile.traits[k]), k.replace("_", " ").removesuffix("s"))
        for k in _TRAITS_SHOWN
        if profile.traits.get(k, 0) > 0.5
    )
    print(safe(f"{profile.site}: {count(profile.pages, 'page')}, entered at {profile.entry}"))
    print(safe(f"Categories: {terminal.categories(profile.categories, profile.unsure)}"))
    print(f"An average page: {traits}\n\nTemplates:")
    _print_table(profile.templates, with_site=False)
    print(safe(f"`pageshape templates {profile.site} --parts` shows their regexes and selectors."))
    audit = db.audit(name)
    amiss = [count(len(audit.broken_links), "broken link"), count(len(audit.outliers), "outlier")]
    print(safe(f"\n{' and '.join(amiss)}. `pageshape report --site {audit.site}` tells of them, and more."))
    if profile.similar:
        print("\nSimilar sites:")
        table(list(map(as_dict, profile.similar)), ["site", "score", "pages", "why"])


@click.group()
def selectors() -> None:
    """Watch your own CSS selectors, name fields of your own, and correct parts."""


@selectors.command("add")
@click.argument("selector", required=False)
@click.option("--template", metavar="ID|NAME", help="Watch it on this template's pages.")
@click.option("--site", metavar="SITE", help="Or on all of this site's. With --template, where that name is.")
@click.option("--name", metavar="NAME", help="Make it a field of `scrape`, or correct the part of this name.")
@click.option(
    "--example", metavar="VALUE", help="In place of a selector: a value as one of the pages shows it."
)
@click.option("--on-change", is_flag=True, help="Raise an event whenever a page's value changes.")
@with_database
def add_selector(db: Database, selector: str | None, **options: Any) -> None:
    """Watch a selector. It is run on the kept HTML now, and on every page that is fetched from now on."""
    added = db.add_selector(selector, **options)
    what = f"Watching selector {added.id}{f' as {added.name}' if added.name else ''}"
    what += "" if added.selector == selector else f": {added.selector}"
    if added.selector == "none" and added.name:
        say(
            f"The {added.name} is turned off. To take that back, run `pageshape selectors remove {added.id}`."
        )
    elif added.coverage is None:
        say(f"{what}. No HTML is kept, so its coverage is learned at the next visit.")
    else:
        samples = f", with values such as “{'”, “'.join(added.samples)}”" if added.samples else ""
        say(f"{what}. It matches {added.coverage:.0%} of {count(added.pages, 'page')}{samples}.")


@selectors.command("mute")
@click.argument("selector")
@click.option("--template", metavar="ID|NAME", help="Mute it on this template's pages.")
@click.option("--site", metavar="SITE", help="Or on all of this site's. With --template, where that name is.")
@with_database
def mute_selector(db: Database, selector: str, template: str | None, site: str | None) -> None:
    """Raise no more events for a selector, such as a banner that comes and goes."""
    muted = db.mute_selector(selector, template=template, site=site)
    say(f"Muted. To take that back, run `pageshape selectors remove {muted.id}`.")


@selectors.command("list")
@with_formats
@with_database
def list_selectors(db: Database, form: str) -> None:
    """Show the watched and muted selectors, and their coverage now."""
    columns = [field.name for field in fields(WatchedSelector) if form != "table" or field.name != "samples"]
    emit(found := db.selectors(), form, columns)
    if not found:
        say("No selector is watched. Add one with `pageshape selectors add`.")


@selectors.command("remove")
@click.argument("number", type=int, metavar="ID")
@with_database
def remove_selector(db: Database, number: int) -> None:
    """Stop watching or muting a selector."""
    db.remove_selector(number)


COMMANDS = [templates, site, selectors]
