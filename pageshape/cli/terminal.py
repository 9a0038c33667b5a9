"""Standard error: messages, warnings and live progress. Text from pages stays text."""

from __future__ import annotations

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from pageshape.database import Database
from pageshape.records import Summary

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LOG_SECONDS = 10.0  # between progress lines when standard error is not a terminal


def safe(text: object) -> str:
    """One line, with nothing that a terminal would act on."""
    return _UNSAFE.sub(" ", str(text))


def say(text: str = "") -> None:
    print(safe(text), file=sys.stderr)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_warnings() -> None:
    logger = logging.getLogger("pageshape")
    logger.handlers, logger.propagate = [_Warnings(logging.WARNING)], False


def count(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"


def size(number: int) -> str:
    return f"{number / 1e3:,.0f} kB" if number < 1e6 else f"{number / 1e6:,.1f} MB"


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{n:,} {name}" for name, n in sorted(counts.items(), key=lambda item: -item[1]))


@contextmanager
def live(start: str) -> Iterator[Callable[[str], None]]:
    """A line that is redrawn on a terminal, and repeated now and then in a log."""
    if sys.stderr.isatty():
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
            update(f"{verb}: {count(summary.total, 'page')}{waiting}. {tally(summary.categories)}")

        yield show


def summarise(summary: Summary, started: float) -> None:
    seconds = time.monotonic() - started
    kinds = f": {tally(summary.categories)}" if summary.categories else ""
    say(f"Stored {count(summary.pages, 'new or changed page')} in {seconds:.1f} s{kinds}.")
    if summary.unchanged:
        say(f"{summary.unchanged:,} unchanged.")
    if summary.skipped:
        say(f"Skipped {sum(summary.skipped.values()):,}: {tally(summary.skipped)}.")
    if summary.events:
        say(f"{count(summary.events, 'new drift event')}: see `pageshape drift`.")
    if summary.waiting or summary.interrupted:
        sentences = ["Stopped."] if summary.interrupted else []
        if summary.waiting:
            sentences.append(f"{count(summary.waiting, 'URL')} still waiting.")
        say(" ".join([*sentences, "Run it again to go on."]))


def note_outdated(db: Database) -> None:
    if outdated := db.status().outdated:
        say(
            f"{count(outdated, 'stored page')} still to update: run `pageshape reclassify`, or"
            " let a crawl do it."
        )
