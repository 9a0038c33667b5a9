"""Standard error as a log: plain on a terminal, with times and levels elsewhere, or as JSON."""

from __future__ import annotations

import functools
import json
import logging
import re
import sys
from collections.abc import Callable
from typing import Any

import click

from pageshape.core.times import to_iso

log = logging.getLogger("pageshape")
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FIELDS = ("url", "state", "summary", "stats")  # that a record may have, for the JSON form


def safe(text: object) -> str:
    """One line, with nothing that a terminal would act on."""
    return _UNSAFE.sub(" ", str(text))


class _Lines(logging.Handler):
    def __init__(self, form: str) -> None:
        super().__init__()
        self.form = form

    def emit(self, record: logging.LogRecord) -> None:
        line, at = record.getMessage(), to_iso(record.created)
        if self.form == "json":
            fields = {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
            line = json.dumps({"time": at, "level": record.levelname.lower(), "message": line, **fields})
        elif self.form == "text":
            line = f"{at} {record.levelname} {line}"
        print(safe(line), file=sys.stderr)


def configure(form: str = "plain", level: int = logging.INFO) -> None:
    log.handlers, log.propagate = [_Lines(form)], False
    log.setLevel(level)


def is_interactive() -> bool:
    """Whether a line that is redrawn would be seen, and wanted."""
    is_plain = all(getattr(handler, "form", "plain") == "plain" for handler in log.handlers)
    return sys.stderr.isatty() and is_plain and log.isEnabledFor(logging.INFO)


def with_logging(function: Callable[..., Any]) -> Callable[..., Any]:
    """For commands that run long: adds --quiet, --verbose and --log-format."""

    @click.option("--quiet", "-q", is_flag=True, help="Log only warnings and errors.")
    @click.option("--verbose", "-v", is_flag=True, help="Log every page.")
    @click.option(
        "--log-format",
        type=click.Choice(["plain", "text", "json"]),
        envvar="PAGESHAPE_LOG_FORMAT",
        help="`text` has times and levels.  [default: plain on a terminal, else text]",
    )
    @functools.wraps(function)
    def command(quiet: bool, verbose: bool, log_format: str | None, **arguments: Any) -> Any:
        if quiet and verbose:
            raise click.UsageError("choose one of --quiet and --verbose")
        level = logging.WARNING if quiet else logging.DEBUG if verbose else logging.INFO
        configure(log_format or ("plain" if sys.stderr.isatty() else "text"), level)
        return function(**arguments)

    return command
