"""Standard error: messages, warnings and live progress. Text from pages stays text."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from pageshape.cli.logs import is_interactive, log, safe
from pageshape.core import doubt
from pageshape.core.times import describe
from pageshape.database import Database
from pageshape.records import Move, Status, Summary

_MOVES_SHOWN = 12  # lines
_LOG_SECONDS = 10.0  # between progress lines when standard error is not a terminal


def say(text: str = "") -> None:
    log.info("%s", text)


def count(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"


def size(number: int) -> str:
    return f"{number / 1e3:,.0f} kB" if number < 1e6 else f"{number / 1e6:,.1f} MB"


def age(status: Status) -> str:
    if status.age_seconds is None:
        return "No pages are stored yet."
    return f"The newest capture is from {status.newest_fetch}, {describe(status.age_seconds)} ago."


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{n:,} {name}" for name, n in sorted(counts.items(), key=lambda item: -item[1]))


def categories(counts: Mapping[str, int], unsure: Mapping[str, int]) -> str:
    """Word the pages of each category, with the guesses apart.

    >>> categories({"gallery": 17, "forum": 5}, {"gallery": 15})
    '5 forum, 2 gallery; probably 15 gallery'
    """
    sure = tally({name: pages for name, pages, _ in doubt.apart(counts, unsure) if pages})
    return "; ".join(filter(None, (sure, f"probably {tally(unsure)}" if unsure else "")))


@contextmanager
def live(start: str) -> Iterator[Callable[[str], None]]:
    """A line that is redrawn on a terminal, and repeated now and then in a log."""
    if is_interactive():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(start) as status:
            yield lambda text: status.update(Text(safe(text), no_wrap=True, overflow="ellipsis"))
        return
    said, last = time.monotonic(), ""

    def update(text: str) -> None:
        nonlocal said, last
        if time.monotonic() - said > _LOG_SECONDS and text != last:
            said, last = time.monotonic(), text
            say(text)

    yield update


@contextmanager
def progress(verb: str) -> Iterator[Callable[[Summary], None]]:
    with live(f"{verb}…") as update:

        def show(summary: Summary) -> None:
            waiting = f", {summary.waiting:,} waiting" if summary.waiting else ""
            looked = f", {sum(summary.looked.values()):,} looked at" if summary.looked else ""
            update(
                f"{verb}: {count(summary.total, 'page')}{waiting}{looked}. {tally(summary.categories)}".strip()
            )

        yield show


def summarise(summary: Summary, started: float) -> None:
    seconds = time.monotonic() - started
    kinds = f": {tally(summary.categories)}" if summary.categories else ""
    stored = count(summary.pages, "new or changed page")
    log.info("Stored %s in %.1f s%s.", stored, seconds, kinds, extra={"summary": vars(summary)})
    if summary.unsure:
        say(f"For {summary.unsure:,} of them the category is a guess: see `pageshape search unsure`.")
    if summary.resumed:
        say(f"Passed over {count(summary.resumed, 'archive')}, as far as an unfinished run had read.")
    if summary.unchanged:
        say(f"{summary.unchanged:,} unchanged.")
    if summary.skipped:
        say(f"Skipped {sum(summary.skipped.values()):,}: {tally(summary.skipped)}.")
    if summary.left_out:
        say(f"Links not followed: {tally(summary.left_out)}.")
    show_findings(summary)
    if summary.waiting or summary.interrupted:
        sentences = ["Stopped."] if summary.interrupted else []
        if summary.waiting:
            sentences.append(f"{count(summary.waiting, 'URL')} still waiting.")
        say(" ".join([*sentences, "Run it again to go on."]))


def fail_if_unread(summary: Summary) -> None:
    """Exit with 1 if something that the user named was not taken. A warning has said why."""
    if summary.unread:
        others = f" and {len(summary.unread) - 1:,} more" if len(summary.unread) > 1 else ""
        log.error("Error: left out %s%s", summary.unread[0], others)
        sys.exit(1)


def show_findings(summary: Summary) -> None:
    if summary.looked:
        say(f"Looked at {count(sum(summary.looked.values()), 'page')}: {tally(summary.looked)}.")
    for note in summary.notes:
        log.warning("%s", note)
    if summary.events:
        say(f"{count(summary.events, 'new drift event')}: see `pageshape drift`.")


def show_stats(summary: Summary) -> None:
    if len(summary.stats) > 1:
        listed = ", ".join(f"{name}={value}" for name, value in sorted(summary.stats.items()))
        log.info("Scrapy stats: %s", listed, extra={"stats": summary.stats})


def note_outdated(db: Database) -> None:
    if outdated := db.status().outdated:
        say(
            f"{count(outdated, 'stored page')} still to update: run `pageshape reclassify`, or"
            " let a crawl do it."
        )


def show_moves(db: Database, moves: Sequence[Move], dry_run: bool) -> None:
    """A line for each pair of categories, with its sites."""
    steps: dict[tuple[str, str], Counter[str]] = {}
    examples: dict[tuple[str, str], str] = {}
    for move in moves:
        step = move.old or "no category", move.new or "no category"
        examples.setdefault(step, move.example)
        steps.setdefault(step, Counter())[move.site] += move.pages
    total = count(sum(move.pages for move in moves), "stored page")
    say(f"{total} {'would move' if dry_run else 'moved'}{':' if moves else '.'}")
    ranked = sorted(steps.items(), key=lambda step: -step[1].total())
    for (old, new), sites in ranked[:_MOVES_SHOWN]:
        others = f", and {count(len(sites) - 3, 'more site')}" if len(sites) > 3 else ""
        largest = ", ".join(f"{number:,} on {site}" for site, number in sites.most_common(3))
        say(f"  {sites.total():,} from {old} to {new}: {largest}{others}; such as {examples[old, new]}")
    if rest := ranked[_MOVES_SHOWN:]:
        say(f"  {sum(sites.total() for _, sites in rest):,} between other categories")
    if dry_run:
        say("Nothing was changed.")
    else:
        note_outdated(db)
