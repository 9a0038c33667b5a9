"""The command line: a thin face on `pageshape.Database`."""

from __future__ import annotations

import os
import sys

import click

from pageshape import __version__
from pageshape.cli import (
    audit_commands,
    crawl_commands,
    drift_commands,
    logs,
    look_commands,
    model_commands,
    search_commands,
    status_commands,
    storage_commands,
    teaching_commands,
    template_commands,
    web_commands,
)
from pageshape.core import credentials
from pageshape.core.workers.processes import collect_garbage_rarely
from pageshape.errors import PageshapeError, UsageError

_JOBS = {
    "Get pages": "demo crawl ingest seeds look status",
    "Find and read them": "serve search similar site templates scrape export html screenshot",
    "Watch for changes": "drift alerts selectors diff report",
    "Teach the model": "categories classify suggest groups learn labels forget category model",
    "Look after the database": "init backup merge delete readmit reclassify reprocess",
    "Research": "compare evaluate neighbours",
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by job, each with the whole of its first sentence."""
        for job, names in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{name:10}", self.commands[name].get_short_help_str(200)) for name in names.split()]
                )

    def invoke(self, ctx: click.Context) -> object:
        """Keep passwords out of click's own errors, which quote the arguments."""
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise click.UsageError(credentials.hide(error.format_message()), error.ctx) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="pageshape")
def cli() -> None:
    """Crawl the web, classify pages by their layout, and search and monitor them by how they look.

    Start with `pageshape demo`, or `pageshape crawl https://example.com`. A TARGET is a URL, an
    HTML file, a folder, a web archive or a CSV manifest.
    """


for _module in (
    crawl_commands,
    look_commands,
    storage_commands,
    model_commands,
    teaching_commands,
    search_commands,
    template_commands,
    audit_commands,
    drift_commands,
    status_commands,
    web_commands,
):
    for _command in _module.COMMANDS:
        cli.add_command(_command)


def main() -> None:
    # Our vectors are small: a pool of BLAS threads only takes cores from the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_garbage_rarely()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    logs.configure()
    try:
        cli(prog_name="pageshape")
    except PageshapeError as error:
        logs.log.error("Error: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except UnicodeEncodeError:
        logs.log.error("Error: an argument is not valid text in this terminal's encoding")
        sys.exit(2)
    except OSError as error:
        logs.log.error("Error: %s", error)
        sys.exit(1)
