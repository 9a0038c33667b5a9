"""Commands that bring pages in."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Any

import click

from pageshape.cli import terminal
from pageshape.cli.logs import with_logging
from pageshape.cli.options import (
    POSITIVE,
    UNREAD,
    cluster_option,
    with_database,
    with_formats,
    workers_option,
)
from pageshape.cli.output import emit
from pageshape.cli.terminal import count, say
from pageshape.database import Database
from pageshape.records import Seed, Summary

_SCOPE = click.Choice(["host", "site", "web"])
_adapt = click.option(
    "--adapt/--no-adapt", default=None, help="Let confident pages move the profiles.  [default: on]"
)
_keep_html = click.option(
    "--keep-html/--no-keep-html", default=None, help="Keep each page's HTML.  [default: on]"
)
_look = click.option("--look", is_flag=True, default=None, help="Draw a page of each template in Chromium.")
_seed_file = click.option(
    "--seeds", "seed_file", type=Path, metavar="FILE", help="A list of URLs or domains."
)


def _seeds(given: tuple[str, ...], file: Path | None) -> list[str]:
    from pageshape.readers.seeds import read_seeds

    return [*given, *(read_seeds(file) if file else [])]


def _read_nothing(summary: Summary) -> bool:
    return not (
        summary.pages or summary.unchanged or summary.interrupted or summary.resumed
    ) and UNREAD.issuperset(summary.skipped)


@click.command()
@click.option("--empty", is_flag=True, help="Leave out the starter model.")
@with_database
def init(db: Database, empty: bool) -> None:
    """Create a database."""
    if db.init(empty=empty):
        say(f"Created {db.path} {'with no categories' if empty else 'with the starter model'}.")
    else:
        say(f"{db.path} exists already, and was left as it is.")


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@_seed_file
@click.option("--config", type=Path, metavar="FILE", help="Settings in TOML; options override it.")
@click.option("--depth", type=click.IntRange(0), metavar="N", help="Follow links this far from a seed.")
@click.option("--max-pages", type=POSITIVE, metavar="N", help="Stop after this many pages.")
@click.option(
    "--delay",
    metavar="SECONDS",
    help="Between requests to a host; 0 leaves only the site's own pace.  [default: 1]",
)
@click.option("--scope", type=_SCOPE, help="How far links may lead.  [default: site]")
@click.option("--include", multiple=True, metavar="REGEX", help="Follow only URLs that match.")
@click.option("--exclude", multiple=True, metavar="REGEX", help="Never follow URLs that match.")
@click.option("--shard", metavar="K/N", help="Crawl only the Kth of N shares of the sites.")
@click.option("--focus", metavar="WORDS", help="Prefer links likely to lead to pages like this.")
@click.option(
    "--template", metavar="ID|NAME", help="Prefer URLs of this template, and pages that lead to them."
)
@click.option(
    "--forget-settings",
    is_flag=True,
    default=None,
    help="Drop the settings stored with the seeds, and go without their passwords.",
)
@click.option("--refresh", is_flag=True, default=None, help="Make every page due.")
@click.option("--watch", is_flag=True, default=None, help="Run until stopped, revisiting what falls due.")
@click.option("--min-interval", metavar="TIME", help="Shortest time between visits.  [default: 1h]")
@click.option("--max-interval", metavar="TIME", help="Longest time between visits.  [default: 30d]")
@click.option(
    "--retention", metavar="TIME", help="Delete pages and history older than this.  [default: keep]"
)
@click.option("--render", is_flag=True, default=None, help="Run pages' scripts in Chromium.")
@_look
@click.option("--warc", metavar="FILE", help="Also append the responses to a WARC file.")
@click.option("--user-agent", metavar="TEXT", help="How the crawler names itself.")
@click.option(
    "--obey-nofollow/--ignore-nofollow",
    default=None,
    help="Ignore it only on your own site.  [default: obey]",
)
@click.option("--cookies/--no-cookies", default=None, help="Keep each site's cookies.  [default: on]")
@click.option(
    "--probe-404/--no-probe-404",
    default=None,
    help="Learn each host's error page from a URL that cannot exist.  [default: on]",
)
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve /metrics and /healthz meanwhile.")
@_adapt
@_keep_html
@workers_option
@cluster_option
@with_logging
@with_database
def crawl(db: Database, urls: tuple[str, ...], seed_file: Path | None, **options: Any) -> None:
    """Crawl the seeds' sites. Run again, it resumes and revisits what is due."""
    started, seeds = time.monotonic(), _seeds(urls, seed_file)
    given = {name: value for name, value in options.items() if value != ()}
    with terminal.progress("Crawling") as progress:
        summary = db.crawl(*seeds, progress=progress, **given)
    terminal.show_stats(summary)
    if summary.total or summary.waiting or summary.interrupted or "downloader/request_count" in summary.stats:
        terminal.summarise(summary, started)
    elif not summary.unread:
        is_empty = next(db.export(), None) is None
        say(
            "Nothing to crawl."
            if is_empty
            else "Nothing is due yet. Add --refresh to visit every page again."
        )
        terminal.show_findings(summary)
    terminal.fail_if_unread(summary)
    has_only_skipped = summary.skipped and _read_nothing(summary)
    if has_only_skipped and ("error" in summary.skipped or not any(one.state == "ok" for one in db.export())):
        sys.exit(1)


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@click.option(
    "--list", "is_list", is_flag=True, help="Each TARGET is a file that lists archives, a path or URL a line."
)
@click.option("--prefix", metavar="URL", help="What the relative lines of such a list follow.")
@_adapt
@_keep_html
@_look
@workers_option
@cluster_option
@with_logging
@with_database
def ingest(
    db: Database,
    targets: tuple[str, ...],
    is_list: bool,
    prefix: str | None,
    adapt: bool | None,
    keep_html: bool | None,
    look: bool | None,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Classify and store saved pages: files, folders, archives and manifests."""
    from pageshape.readers.archive_lists import read_archive_list

    if prefix is not None and not is_list:
        raise click.UsageError("--prefix is for the lines of a --list")
    lists = [read_archive_list(one, prefix) for one in targets if is_list]
    if is_list:
        targets = tuple(name for one in lists for name in one.archives)
    started = time.monotonic()
    with terminal.progress("Ingesting") as progress:
        summary = db.ingest(
            *targets,
            adapt=adapt is not False,
            keep_html=keep_html is not False,
            look=bool(look),
            workers=workers,
            cluster=cluster,
            progress=progress,
        )
    summary.unread += [line for one in lists for line in one.unread]
    terminal.summarise(summary, started)
    terminal.fail_if_unread(summary)
    sys.exit(int(_read_nothing(summary)))


@click.group()
def seeds() -> None:
    """List or change the seeds, also while a crawl runs."""


@seeds.command("add")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@_seed_file
@click.option("--scope", type=_SCOPE, default="site", show_default=True, help="How far links may lead.")
@click.option("--depth", type=click.IntRange(0), metavar="N", help="Follow links this far.")
@with_database
def add_seeds(
    db: Database, urls: tuple[str, ...], seed_file: Path | None, scope: str, depth: int | None
) -> None:
    """Queue seeds. A running crawl picks them up."""
    if not urls and not seed_file:
        raise click.UsageError("give at least one URL, or --seeds FILE")
    given = _seeds(urls, seed_file)
    added = db.add_seeds(*given, scope=scope, depth=depth)
    say(f"Added {count(len(added), 'seed')}.")
    if added and (shard := db.status().crawler["shard"]):
        say(f"This database is shard {shard}, so it crawls only its share of the sites.")
    sys.exit(int(len(added) < len(given)))


@seeds.command("remove")
@click.argument("url")
@with_database
def remove_seed(db: Database, url: str) -> None:
    """Stop crawling from a seed. Its pages stay."""
    db.remove_seed(url)


@seeds.command("list")
@with_formats
@with_database
def list_seeds(db: Database, form: str) -> None:
    """Show the seeds."""
    emit(db.seeds(), form, Seed)


COMMANDS = [init, crawl, ingest, seeds]
