"""Writing files: whole or not at all, and privately if they can hold secrets."""

from __future__ import annotations

import logging
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pageshape.errors import PageshapeError

log = logging.getLogger("pageshape")

PRIVATE = 0o600


def make_private(path: Path) -> None:
    """Close a file that everyone can read to all but its owner. One that is shared with a group alone stays so."""
    try:
        if path.is_file() and (mode := path.stat().st_mode) & stat.S_IROTH:
            path.chmod(mode & stat.S_IRWXU)
    except OSError as error:
        log.warning("%s can hold secrets, and stays readable by every user: %s", path, error.strerror)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to. If that goes well, the file takes the place of `path`."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            yield path
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(prefix=".pageshape-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise PageshapeError(f"cannot write {path}: {error.strerror}") from None


def as_spreadsheet_text(text: str) -> str:
    """Return a CSV cell that a spreadsheet shows, and does not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
